"""A briefing as data: sections of cited items. Markdown and HTML are two renderings of it."""

from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from enum import StrEnum
from typing import NamedTuple

from brain_server.links import record_link, session_link
from brain_server.zones import day_in
from brain_sync.format.replies import Signal


class Detail(NamedTuple):
    """Something more that is known of a source, such as `on` and its branch."""

    label: str  # Brain's own words
    value: str = ""  # stored text
    is_hint: bool = False  # it tells an agent which tool to call, so a page leaves it out


@dataclass(frozen=True)
class Source:
    """Who said something, when, and where to read on."""

    author: str  # empty where names are left out
    at: int
    id: str  # of a record or a session
    seq: int | None = None  # of the entry, in a session
    repository: str = ""  # empty for a team-wide memory
    details: tuple[Detail, ...] = ()  # needed to read the item rightly, such as "unmerged"
    extras: tuple[Detail, ...] = ()  # given where there is room
    statement_id: str = ""  # of one statement in a record, for a page's actions
    failure_key: str = ""  # of an error that is on record, for the link to its page

    @property
    def is_record(self) -> bool:
        return self.id.startswith("r_")

    @property
    def link(self) -> str:
        return record_link(self.id) if self.is_record else session_link(self.id, self.seq)


class Kind(StrEnum):
    """What an item's text is, for a renderer that can do more than quote it."""

    WORDS = "words"  # a record's or a person's, as typed
    MARKDOWN = "markdown"  # an agent's
    CLOSING = "closing"  # an agent's last word, in Markdown: what was done comes first, and what is left last
    OPEN_TASK = "open task"
    CONFLICT = "conflict"  # one side of it; the other is under it
    EARLIER = "earlier"  # it may have been replaced by the item that it is under
    HINT = "hint"  # it has no text, and its label tells an agent which tool to call
    QUOTATION = "quotation"  # the words on which the lesson above it rests
    CODE = "code"
    NAME = "name"  # one that `about` can be asked about


@dataclass(eq=False)
class Item:
    label: str  # Brain's own words
    text: str = ""  # stored text, verbatim
    source: Source | None = None
    rank: int = 5  # within a budget, the lowest are placed first
    kind: Kind = Kind.WORDS
    under: "Item | None" = None  # the item that it adds to, without which it is not shown

    def is_within(self, other: "Item") -> bool:
        """Whether it is that item, or is under it at any depth."""
        return self is other or (self.under is not None and self.under.is_within(other))


@dataclass(eq=False)
class Section:
    heading: str  # Brain's own words
    subject: str = ""  # stored text that follows them, such as a session's title
    source: Source | None = None  # of its items, when they are of one checkpoint or session
    items: list[Item] = field(default_factory=list)
    more: int = 0  # so many more exist than are among its items

    def add(
        self,
        label: str,
        text: str = "",
        source: Source | None = None,
        rank: int = 5,
        kind: Kind = Kind.WORDS,
        under: Item | None = None,
    ) -> Item:
        """At the end, or after the last of those that are under the same item."""
        item = Item(label, text, source, rank, kind, under)
        place = len(self.items)
        if under:
            family = (index for index, other in enumerate(self.items) if other.is_within(under))
            place = max(family, default=place - 1) + 1
        self.items.insert(place, item)
        return item


@dataclass
class Briefing:
    title: str  # Brain's own words
    subject: str  # the repository, file or name that it is about
    now: int
    anchor: str = ""
    sections: list[Section] = field(default_factory=list)  # a renderer leaves out the empty ones
    signals: set[Signal] = field(default_factory=set)
    activity: list[int] = field(default_factory=list)  # when its subject was worked on, for a chart
    partial: str = ""  # Brain's own words, if it read only some of what there is
    zone: tzinfo = UTC  # the reader's
    next_cursor: str | None = None  # if it is one page of several

    def day(self, moment: int) -> str:
        """The date on the reader's calendar."""
        return day_in(self.zone, moment)

    def section(self, heading: str, subject: str = "", source: Source | None = None) -> Section:
        """The section with this heading, added at the end if it is new."""
        for section in self.sections:
            if (section.heading, section.subject, section.source) == (heading, subject, source):
                return section
        self.sections.append(Section(heading, subject, source))
        return self.sections[-1]

    def remark(self, words: str, rank: int = 0, kind: Kind = Kind.WORDS) -> None:
        """Say something that cites nobody."""
        self.sections.append(Section("", items=[Item(words, rank=rank, kind=kind)]))

    def say_partial(self, sentence: str) -> None:
        """Say that it has read, or shows, only some of what there is."""
        self.partial = f"{self.partial} {sentence}".strip()

    @property
    def is_empty(self) -> bool:
        return not any(section.items for section in self.sections)

    @property
    def repositories(self) -> list[str]:
        """Those that it cites."""
        sources = [section.source for section in self.sections]
        sources += [item.source for section in self.sections for item in section.items]
        return sorted({source.repository for source in sources if source} - {""})
