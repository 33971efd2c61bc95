"""A record taken apart into the things it says, each of which can be found and replaced on its own."""

from collections.abc import Iterator
from enum import IntFlag, auto

from brain_server.memory.language.claims import Claim, claims
from brain_server.memory.language.failures import reports_failure
from brain_server.memory.language.plans import Withdrawal, withdrawals
from brain_server.memory.language.terms import terms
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


class Item:
    """Its language is read on first use, since most items are never looked at closely."""

    __slots__ = ("_claims", "_dead_end", "_withdrawals", "context", "part", "record", "slot", "terms", "text")

    def __init__(self, record: StoredRecord, part: Part, text: str, context: tuple[str, ...]) -> None:
        self.record, self.part, self.text = record, part, text
        self.terms = tuple(terms(text))  # a set would take four times the memory
        self.context = context  # the terms of its record's task, tags, files and author
        self.slot = -1
        self._claims: list[Claim] | None = None
        self._dead_end: bool | None = None
        self._withdrawals: list[Withdrawal] | None = None

    @property
    def claims(self) -> list[Claim]:
        if self._claims is None:
            self._claims = claims(self.text)
        return self._claims

    @property
    def withdrawals(self) -> list[Withdrawal]:
        if self._withdrawals is None:
            self._withdrawals = withdrawals(self.text)
        return self._withdrawals

    @property
    def is_dead_end(self) -> bool:
        if self._dead_end is None:
            reported = self.part in Part.STATEMENT and self.record.kind != "preference"
            self._dead_end = self.part is Part.FAILED or (reported and reports_failure(self.text))
        return self._dead_end


def items(record: StoredRecord) -> list[Item]:
    content = record.content
    names = [file_name(path) for path in content.files]
    context = (
        *terms(" ".join([content.task, *content.tags, *names])),
        *map(tag_key, content.tags),
        *map(file_key, content.files),
        author_key(record.author),
    )
    return [Item(record, part, text, context) for part, text in parts(record)]


def parts(record: StoredRecord) -> Iterator[tuple[Part, str]]:
    content = record.content
    if record.kind != "checkpoint":
        yield {"note": Part.NOTE, "decision": Part.DECISION}.get(record.kind, Part.FACT), content.text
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
