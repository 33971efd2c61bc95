"""What `resume` adds from the rest of the project: all that a newcomer needs, or only what is new."""

from brain_server.memory.briefings.record_items import RecordItems
from brain_server.memory.currency import is_dead_end
from brain_server.memory.evidence import question
from brain_server.memory.evidence.knowledge import Knowledge
from brain_server.memory.records.index import Scope
from brain_server.memory.records.statements import Part, Statement, order
from brain_server.memory.records.tasks import Progress
from brain_server.store.records import StoredRecord

NOTES = "Notes"

_DEAD_ENDS, _KNOWN, _YOURS = "Other dead ends", "Decisions and facts", "Your preferences"
_MOST, _MOST_DEAD_ENDS, _NOTES_READ, _MOST_NEW = 8, 20, 100, 30


def add_known(items: RecordItems, lead: StoredRecord | None) -> None:
    knowledge = items.knowledge
    _, _, yours = (items.briefing.section(heading) for heading in (_DEAD_ENDS, _KNOWN, _YOURS))
    _add_dead_ends(items)
    if lead and knowledge.tasks.progress(lead) is Progress.OPEN:
        task = question.read(knowledge, f"{lead.content.task}. {lead.content.next}", is_task=True)
        found = question.statements(knowledge, task, is_task=True, parts=Part.LASTING)
        for statement in [one for one in found if one.record.kind != "checkpoint"][:_MOST]:
            items.add(items.briefing.section(_heading(statement)), statement, 6)
    _add_latest(items, lead.recorded_at if lead else 0)
    for preference in filter(
        knowledge.stands, knowledge.records.own.newest(Scope(knowledge.projects), _MOST)
    ):
        items.add(yours, preference, 8)


def add_news(items: RecordItems, lead: StoredRecord | None, after: int) -> None:
    knowledge, records = items.knowledge, items.knowledge.records
    for statement in records.statements(lead, Part.NEXT | Part.STATE | Part.QUESTION) if lead else ():
        for ending in knowledge.currency.of(statement).endings:
            if ending.new.record.position > after:
                items.tell_of(ending)
    snapshots = [
        one for some in records.sets for one in some.snapshots(knowledge.projects) if one.position > after
    ]
    new = sorted(
        (record for one in snapshots for record in one.records if record.position > after), key=order
    )
    found = [one for record in new[: -2 * _MOST_NEW : -1] for one in records.statements(record)]
    found = [one for one in found if _heading(one) and one not in items.shown and _applies(knowledge, one)]
    for statement in items.at_most(found, _MOST_NEW):
        items.add(items.briefing.section(_heading(statement)), statement, 6)
    for statement in items.shown[:_MOST_NEW]:
        items.tell_what_it_replaced(statement)


def _heading(statement: Statement) -> str:
    """Empty for the parts of a checkpoint that mean nothing apart from it."""
    if statement.record.kind == "preference":
        return _YOURS
    others = {Part.FAILED: _DEAD_ENDS, Part.NOTE: NOTES}
    return _KNOWN if statement.part in Part.LASTING else others.get(statement.part, "")


def _add_dead_ends(items: RecordItems) -> None:
    knowledge, shared = items.knowledge, items.knowledge.records.shared
    found = shared.newest(Scope([knowledge.project], Part.FAILED), 4 * _MOST_DEAD_ENDS)
    found += filter(is_dead_end, shared.newest(Scope([knowledge.project], Part.NOTE), _NOTES_READ))
    found.sort(key=lambda statement: order(statement.record), reverse=True)
    applying = [one for one in found if one not in items.shown and _applies(knowledge, one)]
    for n, statement in enumerate(applying[:_MOST_DEAD_ENDS]):
        items.add(items.briefing.section(_DEAD_ENDS), statement, 6 if n < _MOST else 8)


def _add_latest(items: RecordItems, since: int) -> None:
    """The project's decisions, and the facts recorded `since`. An open task's decisions are its own."""
    knowledge, shared = items.knowledge, items.knowledge.records.shared
    decisions = shared.newest(Scope([knowledge.project], Part.DECISION), 8 * _MOST)
    decisions = [
        one for one in decisions if one.record.kind != "checkpoint" or _is_closed(knowledge, one.record)
    ]
    for statement in (
        *decisions[:_MOST],
        *shared.newest(Scope([knowledge.project], Part.FACT, since), _MOST),
    ):
        status, record = knowledge.currency.of(statement), statement.record
        if not status.is_over or status.endings[-1].new.record.recorded_at >= since:
            items.add(items.briefing.section(_KNOWN), statement, 7)
        if record.recorded_at >= since and (
            record.content.supersedes or knowledge.currency.announces_change(statement)
        ):
            items.tell_what_it_replaced(statement)


def _applies(knowledge: Knowledge, statement: Statement) -> bool:
    """What a finished task learned belongs to the whole project."""
    record = statement.record
    return (
        not knowledge.branch
        or knowledge.places.holds_on(record, knowledge.branch)
        or _is_closed(knowledge, record)
    )


def _is_closed(knowledge: Knowledge, record: StoredRecord) -> bool:
    tasks = knowledge.tasks
    return record.kind == "checkpoint" and tasks.progress(tasks.latest(record)) is not Progress.OPEN
