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
_FRAME_SHARE = 0.1  # of the room; a brief has too little to spend any on a title
_SHORTEST_QUOTE = 20
_FIRST_SHARE = 120  # characters that each item of a rank gets before any of them gets more
_SHORTEST_WITH_BOTH_ENDS = 360
_LEADING_RANK = 2  # up to here, half a sentence is better than none
_TOLD_BY_AGE = 30 * times.DAY  # an older session is cited by its date
_DETAIL_CHARS = 80
_TITLE_CHARS = 100
_SUBJECT_CHARS = 200

_BACKTICKS = re.compile(r"`{3,}")
_LIVE_MARKUP = re.compile(r"<[A-Za-z/!?]|\]\(|\[\[")
_PLAIN_NAME = re.compile(r"[\w@.:/+#-]+")


def room_in(budget: int) -> int:
    """How many characters of a briefing fit in so many tokens."""
    return min(budget, MOST_TOKENS) * CHARS_PER_TOKEN - len(NOTICE)


def as_reply(briefing: Briefing, base_url: str, budget: int = DEFAULT_BUDGET) -> replies.Briefing:
    """The briefing as a tool returns it, in at most `budget` tokens."""
    return _laid_out(briefing, base_url, budget, is_kept=False)


def as_file(briefing: Briefing, base_url: str, budget: int = DEFAULT_BUDGET) -> str:
    """The briefing for a file that is kept and rendered. It gives days in place of ages, and no live markup."""
    return _laid_out(briefing, base_url, budget, is_kept=True).markdown


def _laid_out(briefing: Briefing, base_url: str, budget: int, *, is_kept: bool) -> replies.Briefing:
    room = room_in(budget)
    if room < 0:
        raise InvalidError("budget is too small to hold anything. 150 tokens give a brief.")
    title = f"# {briefing.title} {_name(briefing.subject, _SUBJECT_CHARS)}".rstrip()
    frame = len(f"{title}\n\n\n{briefing.partial} {_CUT}")
    is_framed = frame < _FRAME_SHARE * room

    page = _Page(briefing, base_url, room - frame if is_framed else room, is_kept=is_kept)
    blocks = [NOTICE, *page.blocks()]
    if is_framed:
        blocks[0] = f"{title}\n{NOTICE}"
        blocks.append(f"{briefing.partial} {_CUT if page.is_cut else ''}".strip())

    signals = set(briefing.signals)
    if page.is_cut or briefing.partial or any(section.more for section in briefing.sections):
        signals.add(Signal.TRUNCATED)
    return replies.Briefing(
        markdown="\n\n".join(filter(None, blocks)),
        signals=[signal for signal in Signal if signal in signals],
        anchor=briefing.anchor,
        next_cursor=briefing.next_cursor,
    )


class _Page:
    """Items are placed briefly, by rank. With the room that is left, their sources are then cited in full."""

    def __init__(self, briefing: Briefing, base_url: str, room: int, *, is_kept: bool) -> None:
        self._is_kept = is_kept
        self._briefing = briefing
        self._base_url = base_url
        self._room_left = room
        self._sections = {item: section for section in briefing.sections for item in section.items}
        self._quotes: dict[Item, str] = {}
        self._lines: dict[Item | Section, str] = {}  # of all that is placed

        self._place_by_rank(room)
        self.is_cut = any(self._quotes.get(item) != _text_of(item) for item in self._sections)
        self._cite_in_full()

    def blocks(self) -> list[str]:
        """The text of each section that was given room."""
        blocks = []
        for section in self._briefing.sections:
            if section in self._lines:
                lines = [self._lines.get(item, "") for item in section.items]
                blocks.append("".join([self._lines[section], *lines]).strip("\n"))
        return blocks

    def _place_by_rank(self, room: int) -> None:
        by_rank = sorted(self._sections, key=lambda item: item.rank)
        for _, group in groupby(by_rank, lambda item: item.rank):
            items = list(group)
            share = max(_FIRST_SHARE, min(room // 4, self._room_left // len(items)))
            for width in (share, max(share, room // 3)):  # so that one long text leaves room for the rest
                for item in items:
                    self._fit(item, width)
        for item in list(self._quotes):
            self._fit(item, room)

    def _cite_in_full(self) -> None:
        """Headings, then items. A session's link and extras are given only where it is first cited."""
        linked = set()
        for section in self._briefing.sections:
            if section in self._lines and section.source:
                self._place({section: self._heading(section, in_full=True)})
                linked.add(section.source.id)
        for item in self._sections:
            source = item.source
            if source and item in self._quotes and (source.is_record or source.id not in linked):
                self._place({item: self._item(item, self._quotes[item], in_full=True)})
                linked.add(source.id)

    def _place(self, lines: Mapping[Item | Section, str]) -> int:
        """Put these in, or in the place of what was there, if they fit. Returns how much room is lacking."""
        growth = sum(len(line) - len(self._lines.get(part, "")) for part, line in lines.items())
        if growth > self._room_left:
            return growth - self._room_left
        self._room_left -= growth
        self._lines.update(lines)
        return 0

    def _fit(self, item: Item, width: int) -> None:
        """Place the item, or quote more of it, with at most `width` characters of its text."""
        text = _text_of(item)
        quoted = self._quotes.get(item)
        if quoted is not None and len(quoted) >= min(width, len(text)):
            return
        if self._room_left < _SHORTEST_QUOTE or (item.under and item.under not in self._quotes):
            return
        section = self._sections[item]
        heading = self._lines.get(section) or self._heading(section, in_full=False)
        while width >= _SHORTEST_QUOTE:
            quote = _shortened(item, width)
            if text and len(quote) <= len(quoted or ""):
                return
            lacking = self._place({section: heading, item: self._item(item, quote, in_full=False)})
            if not lacking:
                self._quotes[item] = quote
                return
            width = len(quote) - min(lacking, len(quote) // 2 + 1)

    def _heading(self, section: Section, *, in_full: bool) -> str:
        """With the blank line before it."""
        if not section.heading:
            return "\n"
        heading = f"## {section.heading}"
        if section.source:
            heading += f", {self._citation(section.source, in_full=in_full)}"
            if section.subject and in_full:
                title = printable(one_line(section.subject, _TITLE_CHARS))
                heading += f": {_name(title, _TITLE_CHARS)}" if self._must_fence(title) else f": “{title}”"
        elif section.subject:
            heading += f" {_name(section.subject, _SUBJECT_CHARS)}"
        if section.more:
            heading += f" ({section.more:,} more not shown)"
        return f"\n{heading}\n"

    def _item(self, item: Item, quote: str, *, in_full: bool) -> str:
        indent = "  " if item.under else ""
        if not item.label:
            return f"{indent}- {_name(quote, _SUBJECT_CHARS)}\n"
        lead = f"{indent}- {item.label}{self._byline(item, in_full=in_full)}"
        if not quote:
            return f"{lead}\n"
        rows = quote.splitlines()
        if len(rows) == 1 and item.kind is Kind.CODE and "`" not in quote:
            return f"{lead}: `{quote}`\n"
        if len(rows) == 1 and not self._must_fence(quote):
            return f"{lead}: “{quote}”\n"
        fence = "`" * (1 + max(map(len, _BACKTICKS.findall(quote)), default=2))
        fenced = (f"{indent}  {row}".rstrip(" ") for row in (fence, *rows, fence))
        return "\n".join([f"{lead}:", *fenced, ""])

    def _must_fence(self, text: str) -> bool:
        return self._is_kept and bool(_LIVE_MARKUP.search(text))

    def _byline(self, item: Item, *, in_full: bool) -> str:
        """What follows an item's label. It leaves out what the heading or the item above has just said."""
        if not item.source:
            return ""
        section = self._sections[item]
        source = item.source
        above = (item.under or section).source
        is_cited_above = above is not None and above.id == source.id
        told = above.details if above and is_cited_above else ()
        details = [detail for detail in source.details if detail not in told]
        details = [detail for detail in details if not detail.value or detail.value != section.subject]
        if not is_cited_above:
            return f", {self._citation(replace(source, details=(*details,)), in_full=in_full)}"
        parts = list(map(_detail, details))
        if in_full and source.is_record and source.author:
            parts.insert(0, _name(source.author))
        place = "" if source.seq is None else f" (seq {source.seq})"
        return "".join(f", {part}" for part in parts) + place

    def _citation(self, source: Source, *, in_full: bool) -> str:
        place = source.id if source.seq is None else f"{source.id} seq {source.seq}"
        if in_full and self._base_url and not source.is_record:
            place = f"[{place}]({self._base_url}{source.link})"
        when = self._when(source, in_full=in_full)
        details = (*source.details, *source.extras) if in_full else source.details
        parts = filter(None, [_name(source.author), when, *map(_detail, details)])
        return f"{', '.join(parts)} ({place})"

    def _when(self, source: Source, *, in_full: bool) -> str:
        day = self._briefing.day(source.at)
        age = times.age(source.at, self._briefing.now)
        if self._is_kept:
            return day
        if source.is_record:
            return age
        if self._briefing.now - source.at > _TOLD_BY_AGE:
            return day
        return f"{day}, {age}" if in_full else age


def _text_of(item: Item) -> str:
    if item.kind is Kind.EARLIER:  # all of it must stand on the line that has its label
        return " ".join(item.text.split())
    return item.text.strip()


def _shortened(item: Item, width: int) -> str:
    text = _text_of(item)
    if item.kind is Kind.CLOSING and width > _SHORTEST_WITH_BOTH_ENDS:
        quote = both_ends(text, width)
        if quote:
            return quote
    if item.rank <= _LEADING_RANK:
        return first_words(text, width)
    return opening(text, width)


def _name(text: str, width: int = _DETAIL_CHARS) -> str:
    """A stored name, such as a branch, among Brain's own words. It cannot close the marks round it."""
    line = printable(one_line(text, width))
    if not text or _PLAIN_NAME.fullmatch(line):
        return line
    return "`{}`".format(line.replace("`", "'"))


def _detail(detail: Detail) -> str:
    return f"{detail.label} {_name(detail.value)}" if detail.value else detail.label
