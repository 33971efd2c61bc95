"""A record taken apart into the things it says, each of which can be found and replaced on its own."""

from collections.abc import Iterator
from enum import IntFlag, auto

from brain_server.store.records import StoredRecord


class Part(IntFlag):
    FACT = auto()  # people and preferences too
    DECISION = auto()
    NOTE = auto()
    TASK = auto()
    STATE = auto()
    NEXT = auto()
    QUESTION = auto()
    FAILED = auto()


def order(record: StoredRecord) -> tuple[int, int]:
    """What "later" means everywhere: by the time recorded, then by the place in the log."""
    return record.recorded_at, record.id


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
