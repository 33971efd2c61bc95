"""An edit as the lines that it removed and added."""

import html
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby, takewhile
from time import thread_time
from typing import Literal, NamedTuple

from markupsafe import Markup

from brain_sync.format.edits import Edit

_CONTEXT = 3
_MOST_PAIRS = 40_000  # of old and new lines. At worst, matching them takes cubic time.
_LINE_CHARS = 10  # what a line counts for beside its text, so that blank ones are not free
_TAGS = {"+": "ins", "-": "del"}


class Line(NamedTuple):
    sign: Literal["+", "-", " ", "…"]  # the last stands for lines that are left out
    text: str = ""


@dataclass
class Diff:
    path: str
    lines: list[Line]
    is_deletion: bool
    added: int
    removed: int
    left_out: int = 0  # lines at its end that found no room

    @property
    def size(self) -> int:
        return sum(len(line.text) + _LINE_CHARS for line in self.lines)

    @property
    def html(self) -> Markup:
        """Not made in a template, where a page's thousands of lines would take most of its time."""
        rows = []
        for sign, text in self.lines:
            tag = _TAGS.get(sign, "span")
            rows.append(f"<{tag}>{sign} {html.escape(text)}\n</{tag}>")
        return Markup("".join(rows))

    def keep(self, room: int, first_line: int = 0) -> None:
        """Keep as many lines as fit in `room` characters, starting no later than at `first_line`."""
        if self.size <= room:
            return
        kept = [Line("…")] if first_line else []
        for position, line in enumerate(self.lines[first_line:], first_line):
            room -= len(line.text) + _LINE_CHARS
            if room < 0:
                self.left_out = len(self.lines) - position
                break
            kept.append(line)
        self.lines = kept


def diffs(edits: Iterable[Edit], deadline: float, *, whole: bool) -> list[Diff]:
    """One for each file. Unless `whole`, unchanged lines that are far from a change are left out."""
    found = []
    for path, of_file in groupby(edits, lambda edit: edit.path):
        lines: list[Line] = []
        for edit in of_file:
            if lines:
                lines.append(Line("…"))
            changed = list(_compared(_lines(edit.old), _lines(edit.new), deadline))
            lines += changed if whole else _condensed(changed)
        signs = [line.sign for line in lines]
        found.append(Diff(path, lines, edit.kind == "delete", signs.count("+"), signs.count("-")))
    return found


def _lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def _compared(old: list[str], new: list[str], deadline: float) -> Iterator[Line]:
    head = _shared_length(old, new)
    tail = _shared_length(old[head:][::-1], new[head:][::-1])
    before = old[head : len(old) - tail]
    after = new[head : len(new) - tail]
    changes: Sequence[tuple[str, int, int, int, int]] = [("replace", 0, len(before), 0, len(after))]
    if len(before) * len(after) <= _MOST_PAIRS and thread_time() < deadline:
        changes = SequenceMatcher(None, before, after).get_opcodes()
    yield from (Line(" ", text) for text in old[:head])
    for change, old_start, old_end, new_start, new_end in changes:
        if change == "equal":
            yield from (Line(" ", text) for text in before[old_start:old_end])
        else:
            yield from (Line("-", text) for text in before[old_start:old_end])
            yield from (Line("+", text) for text in after[new_start:new_end])
    yield from (Line(" ", text) for text in old[len(old) - tail :])


def _shared_length(old: Sequence[str], new: Sequence[str]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False)))


def _condensed(lines: list[Line]) -> list[Line]:
    runs = [list(run) for _, run in groupby(lines, lambda line: line.sign == " ")]
    for position, run in enumerate(runs):
        if run[0].sign == " ":
            after_change = run[:_CONTEXT] if position else []
            before_change = run[-_CONTEXT:] if position < len(runs) - 1 else []
            if len(run) > len(after_change) + len(before_change) + 1:
                gap = [Line("…")] if after_change and before_change else []
                run[:] = after_change + gap + before_change
    return [line for run in runs for line in run]
