"""A record taken apart into the things it says, each of which can be found and replaced on its own."""

from collections.abc import Iterator
from enum import IntFlag, auto

from msgspec import Struct

from brain_server.memory.terms import terms
from brain_server.store.records import StoredRecord
from brain_sync.format.paths import file_name


class Part(IntFlag):
    """Which part of a record a statement is."""

    FACT = auto()  # people and preferences too
    DECISION = auto()
    NOTE = auto()
    TASK = auto()
    STATE = auto()
    NEXT = auto()
    QUESTION = auto()
    FAILED = auto()

    LASTING = FACT | DECISION
    ASSERTING = LASTING | NOTE | STATE
    ANY = ASSERTING | TASK | NEXT | QUESTION | FAILED


_LABEL_CHARS, _MOST_CONTEXT = 500, 40
_PARTS = {"note": Part.NOTE, "decision": Part.DECISION}


class Statement(Struct, frozen=True, eq=False, gc=False):
    record: StoredRecord
    part: Part
    text: str
    terms: tuple[str, ...]  # a set would take four times the memory
    context: tuple[str, ...]  # the terms and keys of its record's task, tags, files and author


def statements_of(record: StoredRecord) -> tuple[Statement, ...]:
    """Only the first has all of a large record's context, or a hundred decisions would each have a hundred files."""
    content = record.content
    labels = " ".join([content.task, *content.tags, *map(file_name, content.files)])
    context = (
        author_key(record.author),
        *map(tag_key, content.tags),
        *sorted(terms(labels[:_LABEL_CHARS])),
        *map(file_key, content.files),
    )
    some = context[:_MOST_CONTEXT]
    return tuple(
        Statement(record, part, text, tuple(terms(text)), some if n else context)
        for n, (part, text) in enumerate(_parts(record))
    )


def _parts(record: StoredRecord) -> Iterator[tuple[Part, str]]:
    content = record.content
    if record.kind != "checkpoint":
        yield _PARTS.get(record.kind, Part.FACT), content.text
        return
    yield Part.TASK, content.task
    for part, texts in (
        (Part.STATE, [content.state]),
        (Part.NEXT, [content.next]),
        (Part.DECISION, content.decisions),
        (Part.FAILED, content.failed),
        (Part.QUESTION, content.open_questions),
    ):
        yield from ((part, text) for text in texts if text)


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


def wording(text: str) -> str:
    """Equal for texts that differ only in case, spacing or a final full stop."""
    return " ".join(text.casefold().split()).rstrip(".")
