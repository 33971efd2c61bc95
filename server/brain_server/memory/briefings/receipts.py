"""What a write amounts to, given what is already on record."""

from msgspec.structs import replace

from brain_server.memory.briefings.history import listed_briefly
from brain_server.memory.evidence import question
from brain_server.memory.evidence.knowledge import Knowledge
from brain_server.memory.records.statements import Part, Statement, tag_key, wording
from brain_server.store.records import Content, StoredRecord
from brain_sync.format.replies import Outcome, Receipt

_MOST_CLOSE = 3


def duplicate_of(knowledge: Knowledge, draft: StoredRecord) -> StoredRecord | None:
    """Its author's record that says the same and still stands, or this very write sent a second time."""
    snapshot, content = knowledge.records.snapshot(draft), draft.content
    theirs = [one for one in reversed(snapshot.by_author(draft.author)) if one.kind == draft.kind]
    if draft.recorded_at != draft.received_at:  # it brought its own time
        for held in theirs:
            if (held.recorded_at, held.content) == (draft.recorded_at, content):
                return held
    if draft.kind in ("checkpoint", "note"):
        latest = next((one for one in theirs if one.content.branch == content.branch), None)
        same = latest and _substance(latest.content) == _substance(content)
        return latest if latest and same and _stands(knowledge, latest) else None
    for held in reversed(snapshot.same_wording(draft)):
        if (held.author, held.kind) == (draft.author, draft.kind):
            adds_tags = not set(map(tag_key, content.tags)) <= set(map(tag_key, held.content.tags))
            adds_link = content.supersedes not in ("", held.content.supersedes)
            return held if _stands(knowledge, held) and not adds_tags and not adds_link else None
    return None


def receipt(knowledge: Knowledge, public_id: str) -> Receipt:
    """For a record that was just stored."""
    if not (record := knowledge.records.get(public_id)):  # forgotten already
        return Receipt(outcome="stored", record_id=public_id)
    currency, statements = knowledge.currency, knowledge.records.statements(record, Part.ASSERTING)[:10]
    earlier = [verdict.old for one in statements for verdict in currency.replaced_by(one)]
    replaced = {old.record.id: old.record for old in earlier if not _was_over(knowledge, old, record)}
    rivals = [other for one in statements for other in currency.rivals(one)]
    outcome: Outcome = "stored"
    notes = []
    if replaced:
        outcome = "superseded" if record.kind != "checkpoint" else outcome
        notes.append(
            f"It replaces {_named(list(replaced.values()))}. If that is wrong, `forget` this record."
        )
    elif record.kind != "checkpoint" and (agreeing := _agreeing(knowledge, statements[0])):
        outcome = "corroborated"
        notes.append(f"It agrees with {_named(agreeing)}.")
    if rivals:
        disputed = _named([rival.record for rival in rivals])
        notes.append(f"It conflicts with {disputed}. Briefings show both until one is superseded.")
    close = rivals if record.kind in ("checkpoint", "note") else [*rivals, *_close(knowledge, statements[0])]
    listed = [listed_briefly(knowledge, one) for one in list(dict.fromkeys(close))[:_MOST_CLOSE]]
    return Receipt(outcome=outcome, record_id=public_id, close_records=listed, note=" ".join(notes) or None)


def _substance(content: Content) -> Content:
    return replace(content, text=wording(content.text), agent="")


def _stands(knowledge: Knowledge, record: StoredRecord) -> bool:
    if record.kind == "checkpoint":
        return any(knowledge.tasks.each([record])) and knowledge.places.of(record).merged_at is None
    return not knowledge.currency.of(knowledge.records.statements(record)[0]).endings


def _was_over(knowledge: Knowledge, old: Statement, record: StoredRecord) -> bool:
    status, is_named = knowledge.currency.of(old), record.content.supersedes == old.record.public_id
    return not is_named and status.is_over and status.endings[0].new.record is not record


def _agreeing(knowledge: Knowledge, statement: Statement) -> list[StoredRecord]:
    record = statement.record
    copies = knowledge.records.snapshot(record).same_wording(record)[-10:]
    held = [*copies, *(other.record for other in knowledge.currency.confirmed_by(statement))]
    return list(
        {one.id: one for one in held if one.author != record.author and _stands(knowledge, one)}.values()
    )


def _close(knowledge: Knowledge, statement: Statement) -> list[Statement]:
    found = question.close_to(knowledge, statement, 2 * _MOST_CLOSE + 1)
    return [
        other for other in found if wording(other.text) != wording(statement.text) and knowledge.stands(other)
    ]


def _named(records: list[StoredRecord]) -> str:
    return ", ".join(f"{record.public_id} by {record.author}" for record in records[:_MOST_CLOSE])
