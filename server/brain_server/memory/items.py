"""A record taken apart into the things it says, each of which can be found and replaced on its own."""

from collections.abc import Iterator
from enum import IntFlag, auto
from functools import lru_cache

from msgspec import Struct

from brain_server.memory.language.claims import Claim, claims, may_announce
from brain_server.memory.language.failures import reports_failure
from brain_server.memory.language.plans import Withdrawal, withdrawals
from brain_server.memory.language.terms import chunk_terms, stem, terms
from brain_server.store.records import StoredRecord
from brain_sync.format.paths import file_name


class Part(IntFlag):
    FACT = auto()  # people and preferences too
    DECISION = auto()
    NOTE = auto()
    TASK = auto()
    STATE = auto()
    NEXT = auto()
    QUESTION = auto()
    FAILED = auto()

    STATEMENT = FACT | DECISION | NOTE | STATE
    ANY = STATEMENT | TASK | NEXT | QUESTION | FAILED


_LABEL_CHARS, _MOST_CONTEXT = 500, 120
_PARTS = {"note": Part.NOTE, "decision": Part.DECISION}


class Item(Struct, eq=False, gc=False):
    """Its language is read on demand, since most items are never looked at closely."""

    record: StoredRecord
    part: Part
    text: str
    terms: tuple[str, ...]  # a set would take four times the memory
    context: tuple[str, ...]  # the terms and keys of its record's task, tags, files and author
    slot: int = -1  # in the index

    @property
    def claims(self) -> list[Claim]:
        return _claims(self.text)

    @property
    def withdrawals(self) -> list[Withdrawal]:
        return _withdrawals(self.text)

    @property
    def may_announce(self) -> bool:
        """False if none of its claims has word of a change. Far cheaper than reading them."""
        return _may_announce(self.text)

    @property
    def is_dead_end(self) -> bool:
        reported = self.part in Part.STATEMENT and self.record.kind != "preference"
        return self.part is Part.FAILED or (reported and _reports_failure(self.text))


_claims = lru_cache(maxsize=8192)(claims)
_withdrawals = lru_cache(maxsize=8192)(withdrawals)
_may_announce = lru_cache(maxsize=32_768)(may_announce)
_reports_failure = lru_cache(maxsize=32_768)(reports_failure)


def drop_readings() -> None:
    """After an erasure, so that nothing of the erased text stays in memory."""
    for cache in (_claims, _withdrawals, _may_announce, _reports_failure, stem, chunk_terms):
        cache.cache_clear()


def items(record: StoredRecord) -> tuple[Item, ...]:
    """Only the first has all of a large record's context, or a thousand decisions would each have a thousand files."""
    content = record.content
    context: tuple[str, ...] = (
        author_key(record.author),
        *map(tag_key, content.tags),
        *map(file_key, content.files),
    )
    if labels := " ".join([content.task, *content.tags, *map(file_name, content.files)]):
        context = (*terms(labels[:_LABEL_CHARS]), *context)
    some = context[:_MOST_CONTEXT]
    return tuple(
        Item(record, part, text, tuple(terms(text)), some if n else context)
        for n, (part, text) in enumerate(parts(record))
    )


def parts(record: StoredRecord) -> Iterator[tuple[Part, str]]:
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


def on_branch(record: StoredRecord, branch: str) -> bool:
    """A record that names no branch holds on all of them."""
    return not branch or record.content.branch in ("", branch)
