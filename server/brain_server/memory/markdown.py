"""A briefing as Markdown within a budget. What matters most is placed first, and nothing is reworded.

Stored text comes last on its line, or is fenced and indented, so that none can pass for Brain's own words.
"""

import re
from dataclasses import dataclass, replace
from itertools import groupby

from brain_server.memory.briefing import Briefing, Detail, Item, Kind, Section, Source
from brain_server.memory.quoting import both_ends, first_words, opening
from brain_sync.format import replies, times
from brain_sync.format.errors import InvalidError
from brain_sync.format.replies import Signal
from brain_sync.format.text import NOTICE, one_line, printable

DEFAULT_BUDGET = 4_000
CHARS_PER_TOKEN = 4
MOST_TOKENS = 7_500  # leaves room for the rest of the reply

_CUT = "More was left out to fit the budget."
_SHORTEST_QUOTE = 20
_FIRST_SHARE = 120  # characters that each item of a rank gets before any of them gets more
_LEADING_RANK = 2  # up to here, half a sentence is better than none
_BACKTICKS = re.compile(r"`{3,}")
_PLAIN_NAME = re.compile(r"[\w@.:/+#-]+")


def room_in(budget: int) -> int:
    """How many characters of a briefing fit."""
    return min(budget, MOST_TOKENS) * CHARS_PER_TOKEN - len(NOTICE)


def as_reply(briefing: Briefing, base_url: str, budget: int = DEFAULT_BUDGET) -> replies.Briefing:
    room = room_in(budget)
    if room < 0:
        raise InvalidError("budget is too small to hold anything. 150 tokens give a brief.")
    writer = _Writer(briefing.now, base_url)
    title = f"# {briefing.title} {_name(briefing.subject, 200) if briefing.subject else ''}".rstrip()
    frame = len(title) + len(_CUT) + 3
    is_framed = room > 10 * frame  # a brief spends nothing on a title
    layout = _Layout(briefing.sections, writer, room - frame * is_framed)
    opening_block = f"{title}\n{NOTICE}" if is_framed else NOTICE
    ending = [_CUT] if is_framed and layout.is_cut else []
    layout.cite_in_full()
    signals = briefing.signals | ({Signal.TRUNCATED} if layout.is_cut else set())
    return replies.Briefing(
        markdown="\n\n".join([opening_block, *layout.blocks(), *ending]),
        signals=[signal for signal in Signal if signal in signals],
        anchor=briefing.anchor,
    )


def _name(text: str, width: int = 80) -> str:
    """A stored name, such as a branch, among Brain's own words. It cannot close the marks round it."""
    line = printable(one_line(text, width))
    return line if _PLAIN_NAME.fullmatch(line) else "`{}`".format(line.replace("`", "'"))


@dataclass(frozen=True)
class _Writer:
    """`in_full` adds what is good to have where there is room: links and lesser details."""

    now: int
    base_url: str

    def heading(self, section: Section, *, in_full: bool) -> str:
        if not section.heading:
            return ""
        if not (source := section.source):
            return (
                f"## {section.heading} {_name(section.subject, 200) if section.subject else ''}".rstrip()
                + "\n"
            )
        subject = f": “{printable(one_line(section.subject, 100))}”" if section.subject and in_full else ""
        return f"## {section.heading}, {self._cite(source, in_full)}{subject}\n"

    def item(self, item: Item, section: Section, quote: str, *, in_full: bool) -> str:
        indent, source, about = "  " * bool(item.under), item.source, item.under or section
        if source and section.subject:  # which the heading has just named
            source = replace(source, details=tuple(d for d in source.details if d.value != section.subject))
        lead = f"{indent}- {item.label}"
        if source and about.source and source.id == about.source.id:  # which is cited above it
            who = [_name(source.author)] if in_full and source.is_record else []
            place = "" if source.seq is None else f" (seq {source.seq})"
            lead = ", ".join([lead, *who, *map(_detail, source.details)]) + place
        elif source:
            lead += f", {self._cite(source, in_full)}"
        if not item.label:
            return f"{indent}- {_name(quote, 200)}\n"
        rows = quote.splitlines()
        if len(rows) < 2:
            return f"{lead}: “{quote}”\n" if quote else f"{lead}\n"
        fence = "`" * (1 + max(map(len, _BACKTICKS.findall(quote)), default=2))
        return "".join(
            [f"{lead}:\n", *(f"{indent}  {row}".rstrip(" ") + "\n" for row in (fence, *rows, fence))]
        )

    def _cite(self, source: Source, in_full: bool) -> str:
        age = times.age(source.at, self.now)
        when, day = age, times.day(source.at)
        if not source.is_record:
            when = f"{day}, {age}" if in_full else day if self.now - source.at > 30 * times.DAY else age
        details = map(_detail, (*source.details, *(source.extras if in_full else ())))
        place = source.id if source.seq is None else f"{source.id} seq {source.seq}"
        if in_full and not source.is_record:
            place = f"[{place}]({self.base_url}{source.link})"
        return f"{', '.join([_name(source.author), when, *details])} ({place})"


def _detail(detail: Detail) -> str:
    return f"{detail.label} {_name(detail.value)}" if detail.value else detail.label


@dataclass
class _Placed:
    section: Section
    quote: str
    line: str


class _Layout:
    def __init__(self, sections: list[Section], writer: _Writer, room: int) -> None:
        self._sections, self._writer, self._left = sections, writer, room
        self._placed: dict[Item, _Placed] = {}
        self._headings: dict[Section, str] = {}
        ranked = sorted(
            ((item, one) for one in sections for item in one.items), key=lambda pair: pair[0].rank
        )
        for _, group in groupby(ranked, key=lambda pair: pair[0].rank):
            tier = list(group)
            share = max(_FIRST_SHARE, min(room // 4, self._left // len(tier)))
            for item, section in tier:
                self._fit(item, section, share)
            for item, section in tier:
                self._fit(
                    item, section, max(share, room // 3)
                )  # so that one long text leaves room for the rest
        for item, placed in list(self._placed.items()):
            self._fit(item, placed.section, room)
        whole = (item for item, placed in self._placed.items() if placed.quote == item.text.strip())
        self.is_cut = sum(1 for _ in whole) < len(ranked)

    def take(self, length: int) -> bool:
        fits = length <= self._left
        self._left -= length if fits else 0
        return fits

    def cite_in_full(self) -> None:
        for section, heading in self._headings.items():
            if self.take(len(full := self._writer.heading(section, in_full=True)) - len(heading)):
                self._headings[section] = full
        for item, placed in self._placed.items():
            full = self._writer.item(item, placed.section, placed.quote, in_full=True)
            if self.take(len(full) - len(placed.line)):
                placed.line = full

    def blocks(self) -> list[str]:
        return [
            "".join([heading, *(self._placed[item].line for item in section.items if item in self._placed)])[
                :-1
            ]
            for section in self._sections
            if (heading := self._headings.get(section)) is not None
        ]

    def _fit(self, item: Item, section: Section, width: int) -> None:
        """Place the item, or quote more of it, with at most `width` characters of its text."""
        before = self._placed.get(item)
        if before and len(before.quote) >= min(width, len(item.text.strip())):
            return
        if self._left < _SHORTEST_QUOTE or (item.under and item.under not in self._placed):
            return
        heading = self._headings.get(section) or self._writer.heading(section, in_full=False)
        spent = len(before.line) if before else 0 if section in self._headings else -len(heading) - 1
        while width >= _SHORTEST_QUOTE:
            quote = _quote(item, width)
            if (item.text.strip() and not quote) or (before and len(quote) <= len(before.quote)):
                return
            line = self._writer.item(item, section, quote, in_full=False)
            if self.take(len(line) - spent):
                self._placed[item], self._headings[section] = _Placed(section, quote, line), heading
                return
            width = len(quote) - min(len(line) - spent - self._left, len(quote) // 2 + 1)


def _quote(item: Item, width: int) -> str:
    if item.kind is Kind.CLOSING and width > 3 * _FIRST_SHARE and (quote := both_ends(item.text, width)):
        return quote
    return (first_words if item.rank <= _LEADING_RANK else opening)(item.text, width)
