"""A briefing, ready for `briefing.html`: its items nested, nothing cited twice, and Markdown turned into HTML."""

import re
from dataclasses import dataclass, field
from time import thread_time

from markupsafe import Markup

from brain_server.memory.briefing import Briefing, Detail, Item, Kind, Section, Source
from brain_server.memory.tasks import Progress
from brain_server.web.markdown import rendered
from brain_server.web.marking import UNMARKED, Marker
from brain_sync.format.replies import Signal

_SECONDS = 0.3  # of CPU, for the Markdown of all its quotes
_MARKDOWN = (Kind.MARKDOWN, Kind.CLOSING)


@dataclass(frozen=True)
class Quote:
    item: Item
    html: Markup | None  # for Markdown
    needs_byline: bool  # false if the reader has just been told who said it, and when
    details: list[Detail]  # of its source, less those that they have just been told
    beneath: list["Quote"] = field(default_factory=list)

    @property
    def is_lesson(self) -> bool:
        return any(lower.item.kind is Kind.QUOTATION for lower in self.beneath)


@dataclass(frozen=True)
class Block:
    section: Section
    quotes: list[Quote]
    names: list[Item]  # that can be asked about in turn

    @property
    def anchor(self) -> str:
        """Names it in an address."""
        return "-".join(re.findall(r"\w+", self.section.heading.lower()))

    @property
    def length(self) -> int:
        return len(self.quotes) + self.section.more

    @property
    def is_open_task(self) -> bool:
        return bool(self.section.source) and self.section.heading == Progress.OPEN.value

    @property
    def is_of_repository(self) -> bool:
        sources = (quote.item.source for quote in self.quotes)
        return any(source and source.repository == self.section.subject != "" for source in sources)


@dataclass(frozen=True)
class Presented:
    blocks: list[Block]
    signals: set[Signal]
    partial: str  # says so, if only some of what there is was read

    @property
    def chapters(self) -> list[Block]:
        return [block for block in self.blocks if block.section.heading]

    @property
    def remarks(self) -> list[Block]:
        """Brain's own words on the whole."""
        return [block for block in self.blocks if not block.section.heading]


def presented(briefing: Briefing, marked: Marker = UNMARKED) -> Presented:
    """Without its empty sections, and without what only an agent can use."""
    deadline = thread_time() + _SECONDS
    blocks = [_block(briefing, section, deadline, marked) for section in briefing.sections]
    filled = [block for block in blocks if block.quotes or block.names]
    return Presented(filled, briefing.signals, briefing.partial)


def _block(briefing: Briefing, section: Section, deadline: float, marked: Marker) -> Block:
    block = Block(section, [], [])
    quotes: dict[Item, Quote] = {}
    for item in section.items:
        if item.kind is Kind.HINT or (item.under and item.under not in quotes):
            continue
        if item.kind is Kind.NAME and not (item.source or item.label):
            block.names.append(item)
            continue
        above = item.under.source if item.under and item.under.source else section.source
        needs_byline = not _is_cited(briefing, item.source, above)
        html = marked(rendered(item.text, deadline)) if item.kind in _MARKDOWN else None
        quotes[item] = Quote(item, html, needs_byline, _details(item, section, above, needs_byline))
        siblings = quotes[item.under].beneath if item.under else block.quotes
        siblings.append(quotes[item])
    return block


def _is_cited(briefing: Briefing, source: Source | None, above: Source | None) -> bool:
    """Sessions of one person on one day count as one source. Each quote's label still leads to its own."""
    if not source:
        return True
    if not above or source.author != above.author:
        return False
    if source.is_record or above.is_record:
        return source.id == above.id
    return source.id == above.id or briefing.day(source.at) == briefing.day(above.at)


def _details(item: Item, section: Section, above: Source | None, needs_byline: bool) -> list[Detail]:
    if not item.source:
        return []
    details = list(item.source.details)
    told: list[Detail] = []
    if needs_byline:
        details += item.source.extras
    elif above:
        told = [*above.details, *above.extras]
    named = {section.subject, item.under.text if item.under else ""} - {""}
    return [detail for detail in details if detail not in told and detail.value not in named]
