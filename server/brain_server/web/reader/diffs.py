"""An edit as the lines that it removed and added."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby, takewhile
from time import thread_time
from typing import Literal, NamedTuple

from brain_sync.format.edits import Edit

_CONTEXT = 3
_MOST_PAIRS = 40_000  # of old and new lines. At worst, matching them takes cubic time.


class Line(NamedTuple):
    sign: Literal["+", "-", " ", "…"]  # the last stands for lines that are left out
    text: str = ""


@dataclass(frozen=True)
class Diff:
    path: str
    lines: list[Line]

    def count(self, sign: str) -> int:
        return sum(line.sign == sign for line in self.lines)


def diffs(edits: Iterable[Edit], deadline: float, *, whole: bool) -> list[Diff]:
    """One for each file. Unless `whole`, unchanged lines that are far from a change are left out."""
    found = []
    for path, of_file in groupby(edits, lambda edit: edit.path):
        lines: list[Line] = []
        for edit in of_file:
            changed = list(_compared(_lines(edit.old), _lines(edit.new), deadline))
            lines += [Line("…")] * bool(lines) + (changed if whole else _condensed(changed))
        found.append(Diff(path, lines))
    return found


def _lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def _compared(old: list[str], new: list[str], deadline: float) -> Iterator[Line]:
    head = _shared_length(old, new)
    tail = _shared_length(old[head:][::-1], new[head:][::-1])
    before, after = old[head : len(old) - tail], new[head : len(new) - tail]
    is_affordable = len(before) * len(after) <= _MOST_PAIRS and thread_time() < deadline
    changes = (
        SequenceMatcher(None, before, after).get_opcodes()
        if is_affordable
        else [("replace", 0, len(before), 0, len(after))]
    )
    yield from (Line(" ", text) for text in old[:head])
    for change, old_start, old_end, new_start, new_end in changes:
        yield from (Line(" " if change == "equal" else "-", text) for text in before[old_start:old_end])
        if change != "equal":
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
