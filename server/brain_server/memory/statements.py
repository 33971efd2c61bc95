"""A record taken apart into the things that it says, each of which can be found and replaced on its own."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from enum import IntFlag, auto
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from msgspec import Struct

from brain_server.memory import rules
from brain_server.memory.terms import READ_CHARS, Token, places_in, terms, tokens
from brain_server.search.sentences import sentences
from brain_server.store.records import StoredRecord
from brain_sync.format.paths import file_name
from brain_sync.format.times import LATEST

_TITLE_CHARS = 500
_GIST_CHARS = 300
_SHORTEST_ATTEMPT = 12
_END_OF_ATTEMPT = re.compile(r"[:;.,]\s|\s(?:[—–-]|but|because|so)\s")
_SAYS_NOTHING_OF_A_TASK = terms(
    "fix finish continue complete implement work add make investigate wrap up wip done task plan"
)
_TICKET = re.compile(
    r"(?<![\w-])(?!(?:UTF|SHA|ISO|RFC|AES|RSA|TLS|HTTP|GPT)-)[A-Z][A-Z0-9]{1,9}-\d{1,7}\b|(?<![\w&])#\d{1,7}\b"
)

# What "later" means everywhere: by the time recorded, and then by the place in the log.
order = attrgetter("recorded_at", "id")


class Part(IntFlag):
    """Which part of a record a statement is."""

    FACT = auto()  # people and preferences too
    DECISION = auto()
    RULE = auto()
    NOTE = auto()
    TASK = auto()
    STATE = auto()
    NEXT = auto()
    QUESTION = auto()
    FAILED = auto()
    STRIKE = auto()  # it takes another statement back, and says nothing itself

    LASTING = FACT | DECISION | RULE
    PASSING = NOTE | STATE
    ASSERTING = LASTING | PASSING
    ANY = ASSERTING | TASK | NEXT | QUESTION | FAILED


_PART_OF_KIND = {"note": Part.NOTE, "decision": Part.DECISION, "rule": Part.RULE}


class Scope(NamedTuple):
    """Which statements to look among."""

    projects: Collection[str] | None = None  # None for all; "" is the whole team
    parts: Part = Part.ANY
    since: int = 0
    until: int = LATEST


@dataclass(frozen=True, eq=False)
class Statement:
    """What is worked out from its text is kept with it, and so leaves memory when its record is erased."""

    record: StoredRecord
    number: int  # among its record's
    part: Part
    text: str

    @property
    def id(self) -> str:
        """As `r_0a1b2c3d4e5f.2`. One more number after it names one of its sentences."""
        return f"{self.record.public_id}.{self.number}"

    @property
    def label(self) -> str:
        """What a reader is told that it is."""
        if self.is_dead_end:
            return "Dead end"
        if self.part is Part.NEXT:
            return "Follow-up" if self.record.content.done else "Next step"
        if self.part is Part.QUESTION:
            return "Open question"
        if self.part is Part.FACT:
            return self.record.kind.capitalize()
        return str(self.part.name).capitalize()

    @cached_property
    def terms(self) -> frozenset[str]:
        return terms(self.text)

    @cached_property
    def wording(self) -> str:
        return wording(self.text)

    @cached_property
    def context(self) -> frozenset[str]:
        """The terms of its record's task, tags, files and author."""
        content = self.record.content
        labels = [
            login_name(self.record.author),
            content.task,
            *content.tags,
            *map(file_name, content.files[:20]),
        ]
        return terms(" ".join(labels)[:_TITLE_CHARS])

    @cached_property
    def gist(self) -> str:
        """What stands for it when meanings are compared. A dead end is like a plan only in what was tried."""
        text = self.text[:_GIST_CHARS]
        end = _END_OF_ATTEMPT.search(text, _SHORTEST_ATTEMPT) if self.is_dead_end else None
        text = text[: end.start()] if end else text
        task = self.record.content.task[:_GIST_CHARS]
        return f"{task}: {text}" if task and self.part is not Part.TASK else text

    @cached_property
    def tokens(self) -> list[Token]:
        return tokens(self.text)

    @cached_property
    def sentences(self) -> list[str]:
        """They cover its text, each with the space that follows it."""
        return [self.text[start:end] for start, end in sentences(self.text)]

    @cached_property
    def by_sentence(self) -> list["Statement"]:
        """Each of its sentences, as if that were all that it said."""
        return [
            Statement(self.record, self.number, self.part, sentence.strip()) for sentence in self.sentences
        ]

    @cached_property
    def places(self) -> list[tuple[str, str]]:
        return places_in(self.tokens)

    @cached_property
    def amounts(self) -> set[rules.Amount]:
        return rules.amounts(self.text[:READ_CHARS])

    @cached_property
    def reading(self) -> rules.Reading:
        return rules.Reading(self.text[:READ_CHARS])

    @cached_property
    def is_dead_end(self) -> bool:
        """Whether it tells of something that was tried in vain. Outside a checkpoint's `failed`, that is a guess."""
        if self.part not in Part.NOTE | Part.FACT | Part.DECISION or self.record.kind == "preference":
            return self.part is Part.FAILED
        return rules.reports_failure(self.text[:READ_CHARS])


class Title(Struct, frozen=True, gc=False):
    """What a task's title comes to, once the wording that agents vary is set aside."""

    terms: frozenset[str]
    tickets: frozenset[str]

    @classmethod
    def of(cls, text: str) -> "Title":
        text = text[:_TITLE_CHARS]
        tickets = frozenset(_TICKET.findall(text) if "-" in text or "#" in text else ())
        said = terms(_TICKET.sub(" ", text) if tickets else text)
        telling = said - _SAYS_NOTHING_OF_A_TASK
        return cls(telling or tickets or said or frozenset({text.casefold()}), tickets)


def parts_in(record: StoredRecord) -> int:
    """The parts that it has, as one number."""
    if record.kind == "checkpoint" or record.content.ends:
        return sum({int(part) for part, _ in _parts_of(record)})
    return _PART_OF_KIND.get(record.kind, Part.FACT)


def statements_of(record: StoredRecord) -> list[Statement]:
    """A checkpoint's first is its task. Their numbers are stored in corrections, so their order must not change."""
    return [Statement(record, number, part, text) for number, (part, text) in enumerate(_parts_of(record))]


def _parts_of(record: StoredRecord) -> Iterator[tuple[Part, str]]:
    """Each text of a record, with the part that it is."""
    content = record.content
    if record.kind == "note" and content.ends:
        yield Part.STRIKE, content.text
    elif record.kind != "checkpoint":
        yield _PART_OF_KIND.get(record.kind, Part.FACT), content.text
    else:
        yield Part.TASK, content.task
        if content.state:
            yield Part.STATE, content.state
        if content.next:
            yield Part.NEXT, content.next
        for text in content.decisions:
            yield Part.DECISION, text
        for text in content.failed:
            yield Part.FAILED, text
        for text in content.open_questions:
            yield Part.QUESTION, text


def newest_first(statements: Iterable[Statement]) -> list[Statement]:
    return sorted(statements, key=lambda statement: order(statement.record), reverse=True)


def tag_key(tag: str) -> str:
    """Equal for `#PCI` and `pci`."""
    return tag.strip().lstrip("#").casefold()


def wording(text: str) -> str:
    """Equal for texts that differ only in case, spacing or a final full stop."""
    return " ".join(text.casefold().split()).rstrip(".")


def login_name(login: str) -> str:
    """The `ana` of `ana@example.com`, and the `ci` of `workload:ci`."""
    return login.removeprefix("workload:").partition("@")[0]


def names_person(spelling: str, login: str) -> bool:
    """Two logins at different domains are two people, whatever comes before the `@`."""
    return spelling.casefold().removeprefix("@") in (login, login_name(login))
