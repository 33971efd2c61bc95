"""A record taken apart into the things it says, each of which can be found and replaced on its own."""

from collections.abc import Collection, Iterable, Iterator
from enum import IntFlag, auto
from itertools import chain, repeat
from typing import NamedTuple

from msgspec import Struct

from brain_server.memory.terms import terms
from brain_server.store.records import StoredRecord
from brain_sync.format.paths import file_name
from brain_sync.format.times import LATEST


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

    LASTING = FACT | DECISION | RULE
    ASSERTING = LASTING | NOTE | STATE
    ANY = ASSERTING | TASK | NEXT | QUESTION | FAILED

    @property
    def label(self) -> str:
        return "Open question" if self is Part.QUESTION else str(self.name).capitalize()


_LABEL_CHARS, _MOST_CONTEXT = 500, 40
_PARTS = {"note": Part.NOTE, "decision": Part.DECISION, "rule": Part.RULE}


class Statement(Struct, frozen=True, eq=False, gc=False):
    record: StoredRecord
    part: Part
    text: str
    terms: tuple[str, ...]  # a set would take four times the memory
    context: tuple[str, ...]  # the terms and keys of its record's task, tags, files and author


class Scope(NamedTuple):
    """Which statements to look among."""

    projects: Collection[str] | None = None  # None for all; "" is the whole team
    parts: Part = Part.ANY
    since: int = 0
    until: int = LATEST


def statements_of(record: StoredRecord) -> tuple[Statement, ...]:
    """Only the first has all of a large record's context, or a hundred decisions would each have a hundred files."""
    content = record.content
    labels = terms(" ".join([content.task, *content.tags, *map(file_name, content.files)])[:_LABEL_CHARS])
    keys = (author_key(record.author), *map(tag_key, content.tags))
    context = (*keys, *sorted(labels), *map(file_key, content.files))
    parts, contexts = _parts(record), chain([context], repeat(context[:_MOST_CONTEXT]))
    return tuple(Statement(record, part, text, (*terms(text),), next(contexts)) for part, text in parts)


def _parts(record: StoredRecord) -> Iterator[tuple[Part, str]]:
    content = record.content
    if record.kind != "checkpoint":
        yield _PARTS.get(record.kind, Part.FACT), content.text
        return
    yield Part.TASK, content.task
    single = [(Part.STATE, content.state), (Part.NEXT, content.next)]
    yield from ((part, text) for part, text in single if text)
    yield from ((Part.DECISION, text) for text in content.decisions)
    yield from ((Part.FAILED, text) for text in content.failed)
    yield from ((Part.QUESTION, text) for text in content.open_questions)


# No term has a space in it, so these keys share an index with terms.
def tag_key(tag: str) -> str:
    return f"tag {tag.strip().lstrip('#').casefold()}"


def file_key(path: str) -> str:
    return f"file {file_name(path)}"


def author_key(person: str) -> str:
    return f"by {person.partition('@')[0].casefold()}"


def order(record: StoredRecord) -> tuple[int, int]:
    """What "later" means everywhere: by the time recorded, then by the place in the log."""
    return record.recorded_at, record.id


def newest_first(statements: Iterable[Statement]) -> list[Statement]:
    return sorted(statements, key=lambda one: order(one.record), reverse=True)


def wording(text: str) -> str:
    """Equal for texts that differ only in case, spacing or a final full stop."""
    return " ".join(text.casefold().split()).rstrip(".")
