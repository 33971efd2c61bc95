"""Lays a briefing out within its budget. What matters most is placed first, and nothing is reworded."""

import re
from dataclasses import dataclass, field
from itertools import groupby

from brain_sync.format.errors import InvalidError
from brain_sync.format.replies import Briefing, Signal
from brain_sync.format.text import NOTICE

CHARS_PER_TOKEN = 4
MOST_TOKENS = 7_500  # leaves room for the rest of the reply

_CUT = "More was left out to fit the budget."
_SHORTEST_QUOTE = 60
_BACKTICKS = re.compile(r"`{3,}")


@dataclass(eq=False)
class Line:
    label: str  # Brain's own words
    quote: str = ""  # stored text
    source: str = ""
    full_source: str = ""  # used instead where there is room
    rank: int = 5  # the lowest are placed first
    order: tuple[int, int] = (0, 0)  # of its record, for a section that is in order of time
    width: int = 0  # how much of the quote is shown
    in_full: bool = False

    def render(self) -> str:
        source = self.full_source if self.in_full and self.full_source else self.source
        source = f" ({source})" if source else ""
        quote = self.quote if self.width >= len(self.quote) else self.quote[: self.width].rstrip() + "…"
        if not quote:
            return f"- {self.label}{source}"
        if len(rows := quote.splitlines()) == 1:
            return f"- {self.label}: “{rows[0]}”{source}"
        # Fenced and indented, so that no line of it can pass for one of ours.
        fence = "`" * (1 + max(map(len, _BACKTICKS.findall(quote)), default=2))
        return "\n".join([f"- {self.label}{source}:", *(f"  {row}" for row in (fence, *rows, fence))])


@dataclass
class Page:
    title: str
    budget: int
    signals: set[Signal] = field(default_factory=set)
    sections: dict[str, list[Line]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.budget * CHARS_PER_TOKEN < len(NOTICE):
            raise InvalidError("budget is too small to hold anything. 150 tokens give a brief.")

    def add(self, heading: str, line: Line) -> None:
        self.sections.setdefault(heading, []).append(line)

    def reserve(self, *headings: str) -> None:
        """Fix the order of sections. An empty one is never shown."""
        for heading in headings:
            self.sections.setdefault(heading, [])

    def insert(self, place: str, other: "Page") -> None:
        """Put another page's sections where a heading was reserved."""
        headings = list(self.sections)
        before = {heading: self.sections[heading] for heading in headings[: headings.index(place)]}
        self.sections = before | other.sections | self.sections

    @property
    def is_empty(self) -> bool:
        return not any(self.sections.values())

    def finish(self, anchor: str) -> Briefing:
        room = min(self.budget, MOST_TOKENS) * CHARS_PER_TOKEN - len(NOTICE)
        layout = _Layout(self.sections, room)
        if layout.is_cut:
            self.signals.add(Signal.TRUNCATED)
            room -= len(_CUT) + 2 if room > 10 * len(_CUT) else 0
            layout = _Layout(self.sections, room)
        blocks = [f"# {self.title}\n{NOTICE}" if layout.take(len(self.title) + 3) else NOTICE]
        layout.cite_in_full()
        blocks += layout.blocks()
        markdown = "\n\n".join(blocks)
        if (
            Signal.TRUNCATED in self.signals
            and len(markdown) + len(_CUT) + 2 <= min(self.budget, MOST_TOKENS) * CHARS_PER_TOKEN
        ):
            markdown += f"\n\n{_CUT}"
        return Briefing(markdown=markdown, signals=[s for s in Signal if s in self.signals], anchor=anchor)


class _Layout:
    def __init__(self, sections: dict[str, list[Line]], room: int) -> None:
        self._sections, self._left = sections, room
        self._placed: dict[Line, int] = {}  # with its length
        self._opened: set[str] = set()
        lines = sorted(
            ((line, heading) for heading in sections for line in sections[heading]),
            key=lambda pair: pair[0].rank,
        )
        for _, group in groupby(lines, key=lambda pair: pair[0].rank):
            tier = list(group)
            for line, heading in tier:
                self._place(line, heading, max(2 * _SHORTEST_QUOTE, min(room // 4, self._left // len(tier))))
            for line, _ in tier:
                self._widen(line, room // 3)  # so that one long text leaves room for the next rank
        for line in self._placed:
            self._widen(line, room)
        self.is_cut = len(self._placed) < len(lines) or any(
            line.width < len(line.quote) for line in self._placed
        )

    def take(self, length: int) -> bool:
        fits = length <= self._left
        self._left -= length if fits else 0
        return fits

    def cite_in_full(self) -> None:
        for line, length in self._placed.items():
            line.in_full = True
            line.in_full = self.take(len(line.render()) + 1 - length)

    def blocks(self) -> list[str]:
        shown = {
            h: [line.render() for line in lines if line in self._placed]
            for h, lines in self._sections.items()
        }
        return [
            "\n".join([f"## {heading}", *rows] if heading else rows)
            for heading, rows in shown.items()
            if rows
        ]

    def _place(self, line: Line, heading: str, width: int) -> None:
        opening = 0 if heading in self._opened else len(heading) + 5
        length = self._fit(line, width, self._left - opening)
        # A stub of a minor line is noise, but half of the next step is better than none.
        enough = line.width >= min(
            len(line.quote), _SHORTEST_QUOTE if line.rank > 1 else _SHORTEST_QUOTE // 3
        )
        if enough and self.take(opening + length):
            self._placed[line] = length
            self._opened.add(heading)

    def _widen(self, line: Line, width: int) -> None:
        if line in self._placed and line.width < min(width, len(line.quote)):
            before, length = line.width, self._fit(line, width, self._placed[line] + self._left)
            if line.width > before and self.take(length - self._placed[line]):
                self._placed[line] = length
            else:
                line.width = before

    def _fit(self, line: Line, width: int, room: int) -> int:
        """Narrow the quote until the line fits, if it can. Returns the line's length."""
        line.width, line.in_full = min(width, len(line.quote)), False
        while (length := len(line.render()) + 1) > room and line.width > 0:
            line.width = max(0, line.width - max(2, (length - room) // 3, min(length - room, 40)))
        return length
