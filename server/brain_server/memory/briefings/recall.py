"""`recall`: what is known about a question. `context`: all that bears on a task."""

from brain_server.memory.briefing import Briefing, Item
from brain_server.memory.briefings import anchors, session_items
from brain_server.memory.briefings.record_items import CHANGED, DISPUTED, RecordItems
from brain_server.memory.currency import is_dead_end
from brain_server.memory.evidence import dead_ends, hops, notes, outlines, passages, question
from brain_server.memory.evidence.knowledge import Knowledge
from brain_server.memory.evidence.question import Question
from brain_server.memory.records.statements import Part, Statement, order
from brain_server.store.records import StoredRecord
from brain_server.store.sessions import Filters
from brain_sync.format.replies import Signal

_KNOWN, _IN_ORDER, _DEAD_ENDS, _LINKED = (
    "On record",
    "Oldest first",
    "Dead ends",
    "Linked by a name, file or tag",
)
_NOTHING = "Nothing on record covers this. `search` looks through tool calls and their output too."
_MOST_STATEMENTS, _MOST_DEAD_ENDS, _MOST_SESSIONS, _EXPLAINED = 50, 5, 16, 3
_EVENTS = Part.NOTE | Part.TASK | Part.STATE  # a later record does not undo their having happened


def recall(knowledge: Knowledge, text: str) -> Briefing:
    items = RecordItems(knowledge, Briefing("What is known", "", knowledge.now, anchors.anchor(knowledge)))
    asked = question.read(knowledge, text)
    found = question.statements(knowledge, asked)
    _add_statements(items, asked, found)
    return _finish(items, asked, found)


def context(knowledge: Knowledge, text: str) -> Briefing:
    briefing = Briefing("What bears on this task", "", knowledge.now, anchors.anchor(knowledge))
    items, asked = RecordItems(knowledge, briefing), question.read(knowledge, text, is_task=True)
    found = question.statements(knowledge, asked, is_task=True)
    tasks = [] if asked.in_order or asked.period else question.tasks(knowledge, asked, found)
    for n, latest in enumerate(tasks):
        items.add_task(latest, rank=2 * n, most=3 if n else 10)
    _add_statements(items, asked, found)
    for statement in dead_ends.tried(knowledge, asked.subject)[:_MOST_DEAD_ENDS]:
        items.add(briefing.section(_DEAD_ENDS), statement, 3)
    if tasks:
        _add_notes(items, tasks[0])
    if any(map(is_dead_end, items.shown)):
        briefing.signals.add(Signal.TRIED)
    return _finish(items, asked, found, is_task=True)


def _add_statements(items: RecordItems, asked: Question, found: list[Statement]) -> None:
    knowledge, by_time = items.knowledge, asked.in_order or bool(asked.period)
    _, section, _ = map(items.briefing.section, (DISPUTED, _IN_ORDER if by_time else _KNOWN, CHANGED))
    places = {statement: n for n, statement in enumerate(items.at_most(found, _MOST_STATEMENTS))}
    for statement in sorted(places, key=lambda one: order(one.record)) if by_time else places:
        record, rank = statement.record, 1 + min(places[statement] // 3, 5)
        if by_time and statement.part in _EVENTS and not knowledge.currency.is_superseded(record):
            items.add(section, statement, rank, as_written=True)
        elif not knowledge.is_outdated(statement):
            if items.add(section, statement, rank) and places[statement] < _EXPLAINED:
                items.tell_what_it_replaced(statement)
            if statement.part in Part.STATE | Part.NEXT and items.is_stale(record):
                items.briefing.signals.add(Signal.STALE)
        elif statement.part is Part.STATE:  # the task has moved on, so say where to
            for newer in knowledge.records.statements(knowledge.tasks.latest(record), Part.TASK | Part.STATE):
                items.add(section, newer, rank)
    if by_time:  # a replacement was put in the place of what it replaced
        section.items.sort(key=lambda item: item.source.at if item.source else 0)


def _add_notes(items: RecordItems, latest: StoredRecord) -> None:
    knowledge = items.knowledge
    about = {term for statement in knowledge.records.statements(latest) for term in statement.terms}
    for note in notes.since(knowledge, latest.project, latest.content.branch, latest, 20):
        if note.record.author == latest.author or len(about.intersection(note.terms)) >= 2:
            items.add(items.briefing.section(_KNOWN), note, 5)
    if any(one.part is Part.NOTE and notes.is_uncommitted(knowledge, one.record) for one in items.shown):
        items.briefing.signals.add(Signal.UNCOMMITTED)


def _finish(
    items: RecordItems, asked: Question, found: list[Statement], *, is_task: bool = False
) -> Briefing:
    """Add what is one step on from the records, and then what sessions say."""
    knowledge, briefing = items.knowledge, items.briefing
    if not (asked.in_order or asked.period):
        start = sorted(items.shown, key=lambda one: found.index(one) if one in found else len(found))
        for statement in filter(knowledge.stands, hops.linked(knowledge, start, asked.scope)):
            items.add(briefing.section(_LINKED), statement, 7)
    since, until = (asked.period.since, asked.period.until) if asked.period else (None, None)
    filters = Filters(knowledge.project, since=since, until=until)
    if asked.subject:
        room = max(passages.ROOM // 2, passages.ROOM - sum(len(one.text) for one in items.shown))
        answer = passages.search(knowledge, asked.subject, filters)
        quoted = passages.to_quote(knowledge, answer, room, items.ended)
        if not quoted and asked.period:  # the time words may be incidental: "what is the limit today?"
            undated = passages.search(knowledge, asked.subject, Filters(knowledge.project))
            quoted = passages.to_quote(knowledge, undated, room, items.ended)
        if not quoted and is_task and (known := passages.known_part(asked.subject, answer.unknown)):
            quoted = passages.to_quote(
                knowledge, passages.search(knowledge, known, filters), room, items.ended
            )
        session_items.add_passages(knowledge, briefing, quoted, rank=7 if items.shown else 0)
    elif asked.period:
        _add_sessions(
            knowledge, briefing, Filters(knowledge.project, since=since, until=until, include_subagents=False)
        )
    briefing.if_empty(_NOTHING)
    return briefing


def _add_sessions(knowledge: Knowledge, briefing: Briefing, filters: Filters) -> None:
    sessions = knowledge.view.sessions
    for session in reversed(sessions.browse(filters, _MOST_SESSIONS)):
        if outlines.holds_work(sessions, session):
            item = Item("Session", session.title, session_items.source_of(knowledge, session), 7)
            briefing.section("Sessions, inferred").items.append(item)
            briefing.signals.add(Signal.INFERRED)
