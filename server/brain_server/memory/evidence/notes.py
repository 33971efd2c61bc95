"""The notes that were jotted down after a checkpoint."""

from itertools import takewhile

from brain_server.memory.evidence.knowledge import Knowledge
from brain_server.memory.records.index import Scope
from brain_server.memory.records.statements import Part, Statement, order
from brain_server.store.records import StoredRecord


def since(
    knowledge: Knowledge, project: str, branch: str, checkpoint: StoredRecord | None, limit: int
) -> list[Statement]:
    """Newest first."""
    start = order(checkpoint) if checkpoint else (0, 0)
    found = knowledge.records.shared.newest(Scope([project], Part.NOTE, start[0]), 5 * limit)
    later = (note for note in found if order(note.record) > start)
    return [note for note in later if knowledge.places.is_work_on(note.record, branch)][:limit]


def is_uncommitted(knowledge: Knowledge, note: StoredRecord) -> bool:
    """Whether no checkpoint on its branch, and no merge of it, has followed it."""
    checkpoints = reversed(knowledge.records.snapshot(note).checkpoints)
    later = takewhile(lambda checkpoint: order(checkpoint) > order(note), checkpoints)
    followed = any(knowledge.places.is_work_on(checkpoint, note.content.branch) for checkpoint in later)
    return not followed and knowledge.places.of(note).merged_at is None
