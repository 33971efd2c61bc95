"""What a write amounts to, given what is already on record."""

from msgspec.structs import replace

from brain_server.memory.knowledge import Knowledge
from brain_server.memory.listing import listed_briefly
from brain_server.memory.statements import Part, Scope, Statement, tag_key, wording
from brain_server.memory.terms import GENERAL
from brain_server.store.records import Content, StoredRecord
from brain_sync.format.replies import Receipt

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
        quoted = content.quotation.session if content.quotation else held.session
        if (held.author, held.kind, held.session) == (draft.author, draft.kind, quoted):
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
    replaced = [old for old in earlier if not _was_over(knowledge, old, record)]
    rivals = [other for one in statements for other in currency.rivals(one)]
    close = [] if record.kind == "checkpoint" else _close(knowledge, statements[0])
    agreeing = [one for one in close if _corroborates(knowledge, statements[0], one)]
    reply, notes = Receipt(outcome="stored", record_id=public_id, project=record.project or None), []
    if replaced:
        reply.outcome = "stored" if record.kind == "checkpoint" else "superseded"
        notes.append(f"It replaces {_named(replaced)}. If that is wrong, `forget` this record.")
    elif agreeing:
        reply.outcome = "corroborated"
        notes.append(f"It agrees with {_named(agreeing)}.")
    if rivals:
        notes.append(f"It conflicts with {_named(rivals)}. Briefings show both until one is superseded.")
    memories = (one for one in close if record.kind != "note" and one.record.kind != "checkpoint")
    others = [one for one in memories if wording(one.text) != wording(record.content.text)]
    offered = list(dict.fromkeys(rivals + others))
    reply.close_records = [listed_briefly(knowledge, one) for one in offered[:_MOST_CLOSE]]
    reply.note = " ".join(notes) or None
    return reply


def _substance(content: Content) -> Content:
    return replace(content, text=wording(content.text), agent="")


def _stands(knowledge: Knowledge, record: StoredRecord) -> bool:
    if record.kind == "checkpoint":
        return any(knowledge.tasks.each([record])) and knowledge.places.of(record).merged_at is None
    return not knowledge.currency.of(knowledge.records.statements(record)[0]).endings


def _was_over(knowledge: Knowledge, old: Statement, record: StoredRecord) -> bool:
    status, is_named = knowledge.currency.of(old), record.content.supersedes == old.record.public_id
    return not is_named and status.is_over and status.endings[0].new.record is not record


def _close(knowledge: Knowledge, statement: Statement) -> list[Statement]:
    """The standing facts and decisions that share much of its wording."""
    record, weights = statement.record, dict.fromkeys(sorted(set(statement.terms) - GENERAL)[:40], 1.0)
    scope, least = Scope({record.project, ""}, Part.LASTING), max(1.5, 0.4 * len(weights))
    copies = knowledge.records.snapshot(record).same_wording(record)[-10:]
    found = [knowledge.records.statements(copy)[0] for copy in copies]
    found += knowledge.records.beside(record).best(weights, scope, 2 * _MOST_CLOSE + 1, least)
    return list(filter(knowledge.stands, found))


def _corroborates(knowledge: Knowledge, new: Statement, old: Statement) -> bool:
    """Whether someone else said it in the same words, or with the same terms and the same values."""
    ours, theirs = (
        [(c.value, c.is_negated) for c in knowledge.reader.claims(one.text)] for one in (new, old)
    )
    is_reworded = set(new.terms) == set(old.terms) and ours == theirs and any(value for value, _ in ours)
    is_other = (new.record.author, new.record.session) != (old.record.author, old.record.session)
    return is_other and (is_reworded or wording(new.text) == wording(old.text))


def _named(statements: list[Statement]) -> str:
    names = dict.fromkeys(f"{one.record.public_id} by {one.record.author}" for one in statements)
    return ", ".join(list(names)[:_MOST_CLOSE])
