"""A briefing, ready for `briefing.html`: its items nested, nothing cited twice, and Markdown turned into HTML."""

from dataclasses import dataclass, field
from time import thread_time

from markupsafe import Markup

from brain_server.memory.briefing import Briefing, Detail, Item, Kind, Section, Source
from brain_server.memory.records.tasks import Progress
from brain_server.web.highlighting import UNMARKED, Marker
from brain_server.web.markdown import rendered
from brain_sync.format import times

_SECONDS = 0.3  # of CPU, for the Markdown of all its quotes
_MARKDOWN = (Kind.MARKDOWN, Kind.CLOSING)


@dataclass(frozen=True)
class Quote:
    item: Item
    html: Markup | None  # for Markdown
    needs_byline: bool  # false if the reader has just been told who said it, and when
    details: list[Detail]  # of its source, less those that they have just been told
    beneath: list["Quote"] = field(default_factory=list)


@dataclass(frozen=True)
class Block:
    section: Section
    quotes: list[Quote]
    names: list[Item]  # that can be asked about in turn

    @property
    def is_open_task(self) -> bool:
        return bool(self.section.source) and self.section.heading == Progress.OPEN.value

    @property
    def is_of_repository(self) -> bool:
        sources = (quote.item.source for quote in self.quotes)
        return any(source and source.repository == self.section.subject != "" for source in sources)


def blocks(briefing: Briefing, marked: Marker = UNMARKED) -> list[Block]:
    deadline = thread_time() + _SECONDS
    found = (_block(section, deadline, marked) for section in briefing.sections)
    return [block for block in found if block.quotes or block.names]


def _block(section: Section, deadline: float, marked: Marker) -> Block:
    block, quotes = Block(section, [], []), dict[Item, Quote]()
    for item in section.items:
        if item.kind is Kind.HINT or (item.under and item.under not in quotes):
            continue
        if item.kind is Kind.NAME and not (item.source or item.label):
            block.names.append(item)
            continue
        above = item.under.source if item.under and item.under.source else section.source
        needs_byline = not _is_cited(item.source, above)
        html = rendered(item.text, deadline, marked) if item.kind in _MARKDOWN else None
        quotes[item] = Quote(item, html, needs_byline, _details(item, section, above, needs_byline))
        (quotes[item.under].beneath if item.under else block.quotes).append(quotes[item])
    return block


def _is_cited(source: Source | None, above: Source | None) -> bool:
    """Sessions of one person on one day count as one source. Each quote's label still leads to its own."""
    if not (source and above):
        return not source
    is_same_day = times.day(source.at) == times.day(above.at)
    return source.author == above.author and (
        source.id == above.id or (is_same_day and not source.is_record and not above.is_record)
    )


def _details(item: Item, section: Section, above: Source | None, needs_byline: bool) -> list[Detail]:
    if not item.source:
        return []
    told = (*above.details, *above.extras) if above and not needs_byline else ()
    named = {section.subject, item.under.text if item.under else ""} - {""}
    details = (*item.source.details, *(item.source.extras if needs_byline else ()))
    return [detail for detail in details if detail not in told and detail.value not in named]
