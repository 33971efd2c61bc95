"""A briefing as Markdown within a budget. What matters most is placed first, and nothing is reworded.

Stored text comes last on its line, or is fenced and indented, so that none can pass for Brain's own words.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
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
    title = f"# {briefing.title} {_name(briefing.subject, 200)}".rstrip()
    frame = len(title) + len(_CUT) + 3
    is_framed = room > 10 * frame  # a brief spends nothing on a title
    page = _Page(briefing, base_url, room - frame * is_framed)
    blocks = [f"{title}\n{NOTICE}" if is_framed else NOTICE, *page.blocks()]
    signals = briefing.signals | ({Signal.TRUNCATED} if page.is_cut else set())
    return replies.Briefing(
        markdown="\n\n".join([*blocks, _CUT] if is_framed and page.is_cut else blocks),
        signals=[signal for signal in Signal if signal in signals],
        anchor=briefing.anchor,
    )


def _name(text: str, width: int = 80) -> str:
    """A stored name, such as a branch, among Brain's own words. It cannot close the marks round it."""
    line = printable(one_line(text, width))
    return line if not text or _PLAIN_NAME.fullmatch(line) else "`{}`".format(line.replace("`", "'"))


def _detail(detail: Detail) -> str:
    return f"{detail.label} {_name(detail.value)}" if detail.value else detail.label


class _Page:
    """Items are placed briefly, by rank. With the room that is left they are cited `in_full`, links included."""

    def __init__(self, briefing: Briefing, base_url: str, room: int) -> None:
        self._briefing, self._base_url, self._left = briefing, base_url, room
        self._sections = {item: section for section in briefing.sections for item in section.items}
        self._quotes: dict[Item, str] = {}
        self._lines: dict[Item | Section, str] = {}  # of all that is placed
        for _, group in groupby(sorted(self._sections, key=lambda item: item.rank), lambda item: item.rank):
            tier = list(group)
            share = max(_FIRST_SHARE, min(room // 4, self._left // len(tier)))
            for width in (share, max(share, room // 3)):  # so that one long text leaves room for the rest
                for item in tier:
                    self._fit(item, width)
        for item in list(self._quotes):
            self._fit(item, room)
        self.is_cut = any(self._quotes.get(item) != item.text.strip() for item in self._sections)
        for section in [one for one in self._lines if isinstance(one, Section)]:
            self._place({section: self._heading(section, in_full=True)})
        for item, quote in self._quotes.items():
            self._place({item: self._item(item, quote, in_full=True)})

    def blocks(self) -> list[str]:
        lines, shown = self._lines, (one for one in self._briefing.sections if one in self._lines)
        return ["".join([lines[one], *(lines.get(item, "") for item in one.items)])[1:-1] for one in shown]

    def _place(self, lines: Mapping[Item | Section, str]) -> int:
        """Put these in, or in the place of what was there, if they fit. Returns how much room is lacking."""
        growth = sum(len(line) - len(self._lines.get(part, "")) for part, line in lines.items())
        if growth > self._left:
            return growth - self._left
        self._left -= growth
        self._lines.update(lines)
        return 0

    def _fit(self, item: Item, width: int) -> None:
        """Place the item, or quote more of it, with at most `width` characters of its text."""
        section, before = self._sections[item], self._quotes.get(item)
        if before is not None and len(before) >= min(width, len(item.text.strip())):
            return
        if self._left < _SHORTEST_QUOTE or (item.under and item.under not in self._quotes):
            return
        heading = self._lines.get(section) or self._heading(section, in_full=False)
        while width >= _SHORTEST_QUOTE:
            quote = _quote(item, width)
            if item.text.strip() and len(quote) <= len(before or ""):
                return
            if not (lacking := self._place({section: heading, item: self._item(item, quote, in_full=False)})):
                self._quotes[item] = quote
                return
            width = len(quote) - min(lacking, len(quote) // 2 + 1)

    def _heading(self, section: Section, *, in_full: bool) -> str:
        """With the blank line before it."""
        if not section.heading:
            return "\n"
        if not (source := section.source):
            return f"\n## {section.heading} {_name(section.subject, 200)}".rstrip() + "\n"
        subject = f": “{printable(one_line(section.subject, 100))}”" if section.subject and in_full else ""
        return f"\n## {section.heading}, {self._cite(source, in_full)}{subject}\n"

    def _item(self, item: Item, quote: str, *, in_full: bool) -> str:
        section, indent, source = self._sections[item], "  " * bool(item.under), item.source
        if not item.label:
            return f"{indent}- {_name(quote, 200)}\n"
        if source and section.subject:  # which the heading has just named
            source = replace(source, details=tuple(d for d in source.details if d.value != section.subject))
        lead, above = f"{indent}- {item.label}", (item.under or section).source
        if source and above and source.id == above.id:
            who = [_name(source.author)] if in_full and source.is_record else []
            place = "" if source.seq is None else f" (seq {source.seq})"
            lead = ", ".join([lead, *who, *map(_detail, source.details)]) + place
        elif source:
            lead += f", {self._cite(source, in_full)}"
        if len(rows := quote.splitlines()) < 2:
            return f"{lead}: “{quote}”\n" if quote else f"{lead}\n"
        fence = "`" * (1 + max(map(len, _BACKTICKS.findall(quote)), default=2))
        return f"{lead}:\n" + "".join(f"{indent}  {row}".rstrip(" ") + "\n" for row in (fence, *rows, fence))

    def _cite(self, source: Source, in_full: bool) -> str:
        when, day = times.age(source.at, now := self._briefing.now), times.day(source.at)
        place = source.id if source.seq is None else f"{source.id} seq {source.seq}"
        if in_full and not source.is_record:
            when, place = f"{day}, {when}", f"[{place}]({self._base_url}{source.link})"
        elif not source.is_record and now - source.at > 30 * times.DAY:
            when = day
        details = map(_detail, (*source.details, *(source.extras if in_full else ())))
        return f"{', '.join([_name(source.author), when, *details])} ({place})"


def _quote(item: Item, width: int) -> str:
    if item.kind is Kind.CLOSING and width > 3 * _FIRST_SHARE and (quote := both_ends(item.text, width)):
        return quote
    return (first_words if item.rank <= _LEADING_RANK else opening)(item.text, width)
