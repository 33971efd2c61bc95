"""What a write amounts to, given what is already on record."""

from msgspec.structs import replace

from brain_server.memory import scoring
from brain_server.memory.knowledge import Knowledge
from brain_server.memory.listing import listed_briefly
from brain_server.memory.statements import Part, Scope, Statement, tag_key, wording
from brain_server.store.records import Content, StoredRecord
from brain_sync.format.replies import Receipt

_MOST_CLOSE = 3
_STATEMENTS_COMPARED = 10
_COPIES_READ = 10
_SETTLE = "If this replaces it, `remember` this again with that id as `supersedes`."


def duplicate_of(knowledge: Knowledge, new: StoredRecord) -> StoredRecord | None:
    """Its author's record that says the same and is still the last word, or this very write sent a second time."""
    snapshot = knowledge.records.snapshot(new)
    theirs = (
        held for held in reversed(snapshot.records) if (held.author, held.kind) == (new.author, new.kind)
    )
    if new.recorded_at != new.received_at:  # it brought its own time
        for record in snapshot.between(new.recorded_at, new.recorded_at):
            if (record.author, record.kind, record.content) == (new.author, new.kind, new.content):
                return record

    if new.kind in ("checkpoint", "note"):
        held = next((held for held in theirs if held.content.branch == new.content.branch), None)
        is_same = held and _substance(held.content) == _substance(new.content)
    else:
        copies = reversed(snapshot.same_wording(new))
        held = next((held for held in copies if _is_from_same_source(held, new)), None)
        is_same = held and not _adds_to(new.content, held.content)
    return held if held and is_same and _is_last_word(knowledge, held) else None


def receipt(knowledge: Knowledge, public_id: str) -> Receipt:
    """For a record that was just stored."""
    record = knowledge.records.get(public_id)
    if not record:  # it is forgotten already
        return Receipt(outcome="stored", record_id=public_id)
    currency = knowledge.currency
    statements = knowledge.records.statements(record, Part.ASSERTING | Part.STRIKE)[:_STATEMENTS_COMPARED]
    replaced = [old for statement in statements for old in _newly_replaced(knowledge, statement)]
    rivals = [other for statement in statements for other in currency.rivals(statement)]
    earlier = [old for statement in statements for old in currency.earlier_on_subject(statement)]
    is_memory = record.kind not in ("checkpoint", "note")
    close = _close_memories(knowledge, statements[0]) if is_memory else []
    agreeing = [other for other in close if _corroborates(statements[0], other)]
    earlier = [old for old in earlier if knowledge.stands(old) and old not in agreeing]

    reply = Receipt(outcome="stored", record_id=public_id, project=record.project or None)
    notes = []
    if replaced:
        reply.outcome = "stored" if record.kind == "checkpoint" else "superseded"
        notes.append(f"It replaces {_named(replaced)}. If that is wrong, `forget` this record.")
    elif agreeing:
        reply.outcome = "corroborated"
        notes.append(f"It agrees with {_named(agreeing)}.")
    if rivals:
        notes.append(f"It conflicts with {_named(rivals)}. Briefings show both until one is superseded.")
    if earlier:
        notes.append(f"Earlier on this subject, and still shown beneath it: {_named(earlier)}. {_SETTLE}")
    if is_memory and currency.of(statements[0]).is_over:
        ending = currency.of(statements[0]).endings[-1]
        notes.append(f"It was already {ending.effect.value} by {_named([ending.new])}, so it is not shown.")

    others = [other for other in close if other.wording != wording(record.content.text)]
    offered = list(dict.fromkeys([*rivals, *earlier, *others]))
    reply.close_records = [listed_briefly(knowledge, statement) for statement in offered[:_MOST_CLOSE]]
    reply.note = " ".join(notes) or None
    return reply


def _substance(content: Content) -> Content:
    return replace(content, text=wording(content.text), agent="")


def _is_from_same_source(held: StoredRecord, new: StoredRecord) -> bool:
    """The same lesson from another session is no duplicate."""
    quotation = new.content.quotation
    is_same_session = not quotation or quotation.session == held.session
    return (held.author, held.kind) == (new.author, new.kind) and is_same_session


def _adds_to(new: Content, held: Content) -> bool:
    adds_tags = not set(map(tag_key, new.tags)) <= set(map(tag_key, held.tags))
    return adds_tags or new.supersedes not in ("", held.supersedes) or not set(new.ends) <= set(held.ends)


def _is_last_word(knowledge: Knowledge, record: StoredRecord) -> bool:
    if record.kind == "checkpoint":
        return any(knowledge.tasks.each([record])) and knowledge.places.of(record).merged_at is None
    statement = knowledge.records.statements(record)[0]
    return not knowledge.currency.of(statement).endings and not knowledge.currency.later_on_subject(statement)


def _newly_replaced(knowledge: Knowledge, new: Statement) -> list[Statement]:
    content = new.record.content
    found = []
    for verdict in knowledge.currency.replaced_by(new):
        status = knowledge.currency.of(verdict.old)
        was_over = status.is_over and status.endings[0].new is not new
        if not was_over or content.supersedes or content.ends:
            found.append(verdict.old)
    return found


def _close_memories(knowledge: Knowledge, new: Statement) -> list[Statement]:
    """The standing ones that say the same or much the same, best first."""
    record = new.record
    sought = knowledge.sought(new.text)
    scope = Scope({record.project, ""}, Part.LASTING)
    candidates = knowledge.records.statements_in(
        knowledge.records.snapshot(record).same_wording(record)[-_COPIES_READ:]
    )
    candidates += knowledge.records.beside(record).best(sought.weights, scope, 2 * _MOST_CLOSE + 1)
    memories = (other for other in candidates if other is not new and other.record.kind != "checkpoint")
    close = (match.statement for match in sought.matches(memories) if match.score >= scoring.ANSWERS)
    return list(filter(knowledge.stands, close))


def _corroborates(new: Statement, old: Statement) -> bool:
    """Whether another person or session has it in the same words, or with the same terms and amounts."""
    if (new.record.author, new.record.session) == (old.record.author, old.record.session):
        return False
    is_reworded = bool(new.amounts) and (new.terms, new.amounts) == (old.terms, old.amounts)
    return is_reworded or new.wording == old.wording


def _named(statements: list[Statement]) -> str:
    """By the ids that `supersedes` takes."""
    names = []
    for statement in statements:
        record = statement.record
        names.append(
            f"{statement.id if record.kind == 'checkpoint' else record.public_id} by {record.author}"
        )
    return ", ".join(list(dict.fromkeys(names))[:_MOST_CLOSE])
