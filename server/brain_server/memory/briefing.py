"""A briefing as data: sections of cited items. Markdown and HTML are two renderings of it."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from brain_server.links import record_link, session_link
from brain_sync.format.replies import Signal


class Detail(NamedTuple):
    """Something more that is known of a source, such as `on` and its branch."""

    label: str  # Brain's own words
    value: str = ""  # stored text


@dataclass(frozen=True)
class Source:
    """Who said something, when, and where to read on."""

    author: str
    at: int
    id: str  # of a record or a session
    seq: int | None = None  # of the entry, in a session
    details: tuple[Detail, ...] = ()  # needed to read the item rightly, such as "unmerged"
    extras: tuple[Detail, ...] = ()  # given where there is room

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
    CODE = "code"
    NAME = "name"  # one that `about` can be asked about
    REPOSITORY = "repository"


@dataclass(frozen=True, eq=False)
class Item:
    label: str  # Brain's own words
    text: str = ""  # stored text, verbatim
    source: Source | None = None
    rank: int = 5  # within a budget, the lowest are placed first
    kind: Kind = Kind.WORDS
    under: "Item | None" = None  # the item that it adds to, without which it is not shown


@dataclass(eq=False)
class Section:
    heading: str  # Brain's own words
    subject: str = ""  # stored text that follows them, such as a session's title
    source: Source | None = None  # of its items, when they are of one checkpoint or session
    items: list[Item] = field(default_factory=list)


@dataclass
class Briefing:
    title: str  # Brain's own words
    subject: str  # the repository, file or name that it is about
    now: int
    anchor: str = ""
    sections: list[Section] = field(default_factory=list)  # a renderer leaves out the empty ones
    signals: set[Signal] = field(default_factory=set)

    def section(self, heading: str, subject: str = "", source: Source | None = None) -> Section:
        """The section with this heading, added at the end if it is new."""
        for section in self.sections:
            if (section.heading, section.subject, section.source) == (heading, subject, source):
                return section
        self.sections.append(Section(heading, subject, source))
        return self.sections[-1]

    def remark(self, words: str, rank: int = 0) -> None:
        """Say something that cites nobody."""
        self.section("").items.append(Item(words, rank=rank))

    @property
    def is_empty(self) -> bool:
        return not any(section.items for section in self.sections)
