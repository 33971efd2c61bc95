"""What `resume` adds from the rest of the project: all that a newcomer needs, or only what is new."""

from itertools import islice

from brain_server.memory.draft import Draft
from brain_server.memory.knowledge import Knowledge
from brain_server.memory.questions import Question
from brain_server.memory.records.listing import Positions, Wanted
from brain_server.memory.statements import Part, Scope, Statement
from brain_server.store.records import StoredRecord

NOTES = "Notes"

_DEAD_ENDS, _KNOWN, _YOURS = "Other dead ends", "Decisions and facts", "Your preferences"
_HEADINGS = {Part.FAILED: _DEAD_ENDS, Part.NOTE: NOTES, Part.FACT: _KNOWN, Part.DECISION: _KNOWN}
_HEADINGS[Part.RULE] = _KNOWN
_MOST, _MOST_DEAD_ENDS, _REPORTS_READ, _MOST_NEW = 8, 20, 100, 30


def add_known(draft: Draft, lead: StoredRecord | None) -> None:
    knowledge, since = draft.knowledge, lead.recorded_at if lead else 0
    dead_ends, known, yours = map(draft.section, (_DEAD_ENDS, _KNOWN, _YOURS))
    failures = [one for one in knowledge.dead_ends(Part.NOTE, _REPORTS_READ) if _is_due(draft, one)]
    for n, statement in enumerate(failures[:_MOST_DEAD_ENDS]):
        draft.add(dead_ends, statement, 6 if n < _MOST else 8)
    if lead and knowledge.tasks.is_open(lead):
        task = Question(knowledge, f"{lead.content.task}. {lead.content.next}", is_task=True)
        found = task.statements(Part.LASTING, by_meaning=False)  # a background is not worth the time
        for statement in [one for one in found if one.record.kind != "checkpoint"][:_MOST]:
            draft.add(yours if statement.record.kind == "preference" else known, statement, 6)
    decisions = knowledge.newest(Part.DECISION, 8 * _MOST)
    decisions = [one for one in decisions if not _is_under_way(knowledge, one)]
    for statement in decisions[:_MOST] + knowledge.newest(Part.FACT, _MOST, since):
        status, record = knowledge.currency.of(statement), statement.record
        if not status.is_over or status.endings[-1].new.record.recorded_at >= since:
            draft.add(known, statement, 7)
        is_change = record.content.supersedes or knowledge.currency.announces_change(statement)
        if is_change and record.recorded_at >= since:
            draft.tell_what_it_replaced(statement)
    draft.add_standing(yours, knowledge.records.own.newest(Scope(knowledge.projects), _MOST), 8)


def add_news(draft: Draft, lead: StoredRecord | None, after: Positions) -> None:
    knowledge, records = draft.knowledge, draft.knowledge.records
    for statement in records.statements(lead, Part.NEXT | Part.STATE | Part.QUESTION) if lead else ():
        for ending in knowledge.currency.of(statement).endings:
            if ending.new.record.position > after.records:
                draft.tell_of(ending)
    new = islice(Wanted(after=after).among(records.snapshots(knowledge.projects)), 2 * _MOST_NEW)
    found = records.statements_in(new, Part.LASTING | Part.FAILED | Part.NOTE)
    for statement in draft.at_most([one for one in found if _is_due(draft, one)], _MOST_NEW):
        heading = _YOURS if statement.record.kind == "preference" else _HEADINGS[statement.part]
        draft.add(draft.section(heading), statement, 6)
    for statement in draft.shown[:_MOST_NEW]:
        draft.tell_what_it_replaced(statement)


def _is_due(draft: Draft, statement: Statement) -> bool:
    """Whether it applies here and is yet to be shown. What a finished task learned belongs to the whole project."""
    knowledge, record = draft.knowledge, statement.record
    holds = not knowledge.branch or knowledge.places.holds_on(record, knowledge.branch)
    is_learned = record.kind == "checkpoint" and not holds and not _is_under_way(knowledge, statement)
    return statement not in draft.shown and (holds or is_learned)


def _is_under_way(knowledge: Knowledge, statement: Statement) -> bool:
    """Whether it is part of an open task, and so that task's own."""
    record, tasks = statement.record, knowledge.tasks
    return record.kind == "checkpoint" and tasks.is_open(tasks.latest(record))
