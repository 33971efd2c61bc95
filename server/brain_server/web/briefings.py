"""A briefing, ready for `briefing.html`: its items nested, and what agents wrote turned into HTML."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from time import thread_time

from markupsafe import Markup

from brain_server.memory.briefing import Briefing, Item, Kind, Section
from brain_server.web.highlighting import UNMARKED, Marker
from brain_server.web.markdown import rendered

_SECONDS = 0.3  # of CPU, for the Markdown of all its quotes
_MARKDOWN = (Kind.MARKDOWN, Kind.CLOSING)


@dataclass(frozen=True)
class Quote:
    item: Item
    html: Markup | None  # for Markdown
    beneath: list["Quote"] = field(default_factory=list)


@dataclass(frozen=True)
class Block:
    section: Section
    quotes: list[Quote]


def blocks(briefing: Briefing, marked: Marker = UNMARKED) -> list[Block]:
    deadline = thread_time() + _SECONDS
    found = (Block(section, _nested(section.items, deadline, marked)) for section in briefing.sections)
    return [block for block in found if block.quotes]


def _nested(items: Iterable[Item], deadline: float, marked: Marker) -> list[Quote]:
    top, quotes = list[Quote](), dict[Item, Quote]()
    for item in items:
        if item.label or item.text:
            quotes[item] = Quote(
                item, rendered(item.text, deadline, marked) if item.kind in _MARKDOWN else None
            )
            (quotes[item.under].beneath if item.under in quotes else top).append(quotes[item])
    return top
