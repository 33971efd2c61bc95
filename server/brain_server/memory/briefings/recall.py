"""The tools that take a question: `recall`, `context` and `before_you_try`."""

from brain_server.memory.briefing import Briefing
from brain_server.memory.briefings.draft import CHANGED, DISPUTED, Draft, required
from brain_server.memory.briefings.session_items import add_passages, cite_session
from brain_server.memory.currency.failures import is_dead_end, states_dead_end
from brain_server.memory.evidence import hops, passages
from brain_server.memory.evidence.dead_ends import DeadEnds
from brain_server.memory.evidence.knowledge import Knowledge
from brain_server.memory.evidence.question import Question
from brain_server.memory.records.statements import Part, Statement, order
from brain_server.store.records import StoredRecord
from brain_server.store.sessions import Filters
from brain_sync.format.replies import Signal

_KNOWN = "On record"
_NOTHING = "Nothing on record covers this. `search` looks through tool calls and their output too."
_MOST_STATEMENTS, _MOST_DEAD_ENDS, _MOST_SESSIONS, _EXPLAINED = 50, 5, 16, 3
_MOST_TRIED, _MOST_RELATED = 8, 3
_EVENTS = Part.NOTE | Part.TASK | Part.STATE


def recall(knowledge: Knowledge, query: str, project: str = "") -> Briefing:
    draft = Draft(knowledge.of(project), "What is known")
    asked = Question(draft.knowledge, required(query, "query"))
    _add_statements(draft, asked, found := asked.statements())
    return _finish(draft, asked, found)


def context(knowledge: Knowledge, task: str, project: str = "") -> Briefing:
    draft = Draft(knowledge := knowledge.of(project), "What bears on this task")
    asked = Question(knowledge, required(task, "task"), is_task=True)
    found = asked.statements()
    tasks = [] if asked.is_by_time else asked.tasks(found)
    for n, latest in enumerate(tasks):
        draft.add_task(latest, rank=2 * n, most=3 if n else 10)
    _add_statements(draft, asked, found)
    for statement in DeadEnds(knowledge, asked.subject, knowledge.projects).tried()[:_MOST_DEAD_ENDS]:
        draft.add(draft.section("Dead ends"), statement, 3)
    if tasks:
        _add_notes(draft, tasks[0])
    if any(map(is_dead_end, draft.shown)):
        draft.signals.add(Signal.TRIED)
    return _finish(draft, asked, found)


def before_you_try(knowledge: Knowledge, approach: str, project: str = "") -> Briefing:
    draft = Draft(knowledge := knowledge.of(project), "Before you try")
    recorded = DeadEnds(knowledge, required(approach, "approach"), None)
    tried = recorded.tried()
    standing = list(filter(knowledge.stands, tried))
    standing.sort(key=lambda statement: knowledge.is_elsewhere(statement.record.project))
    for n, statement in enumerate(draft.at_most(standing, _MOST_TRIED)):
        draft.add(draft.section("Tried before: evidence, not a veto"), statement, n)
    draft.add_standing(draft.section("May be related"), recorded.related(tried)[:_MOST_RELATED], _MOST_TRIED)
    quoted = passages.from_any_repository(knowledge, approach, passages.room_beside(draft.shown))
    add_passages(draft, quoted, rank=_MOST_TRIED + 1)
    if standing or any(states_dead_end(approach, passage.text) for passage in quoted):
        draft.signals.add(Signal.TRIED)
    if any(map(knowledge.is_elsewhere, draft.repositories)):
        draft.signals.add(Signal.OTHER_PROJECT)
    return draft.finish("No dead end and no session on record bears on this, in any repository.")


def _add_statements(draft: Draft, asked: Question, found: list[Statement]) -> None:
    knowledge, by_time = draft.knowledge, asked.is_by_time
    _, section, _ = map(draft.section, (DISPUTED, "Oldest first" if by_time else _KNOWN, CHANGED))
    places = {statement: n for n, statement in enumerate(draft.at_most(found, _MOST_STATEMENTS))}
    for statement in sorted(places, key=lambda one: order(one.record)) if by_time else places:
        record, rank = statement.record, 1 + min(places[statement] // 3, 5)
        if by_time and statement.part in _EVENTS and not knowledge.currency.is_superseded(record):
            draft.add_as_written(section, statement, statement.text, rank)
        elif not knowledge.is_outdated(statement):
            if draft.add(section, statement, rank) and places[statement] < _EXPLAINED:
                draft.tell_what_it_replaced(statement)
            if statement.part in Part.STATE | Part.NEXT:
                draft.signal_if_stale(record)
        elif statement.part is Part.STATE:  # the task has moved on, so say where to
            for newer in knowledge.records.statements(knowledge.tasks.latest(record), Part.TASK | Part.STATE):
                draft.add(section, newer, rank)
    if by_time:  # a replacement was put in the place of what it replaced
        section.items.sort(key=lambda item: item.source.at if item.source else 0)


def _add_notes(draft: Draft, latest: StoredRecord) -> None:
    knowledge = draft.knowledge
    about = {term for statement in knowledge.records.statements(latest) for term in statement.terms}
    for note in knowledge.notes_since(latest, latest.content.branch, 20):
        if note.record.author == latest.author or len(about.intersection(note.terms)) >= 2:
            draft.add(draft.section(_KNOWN), note, 5)
    if any(one.part is Part.NOTE and knowledge.is_uncommitted(one.record) for one in draft.shown):
        draft.signals.add(Signal.UNCOMMITTED)


def _finish(draft: Draft, asked: Question, found: list[Statement]) -> Briefing:
    """Add what is one step on from the records, and then what sessions say."""
    knowledge = draft.knowledge
    if not asked.is_by_time:
        start = sorted(draft.shown, key=lambda one: found.index(one) if one in found else len(found))
        draft.add_standing(draft.section("Linked by a name, file or tag"), hops.linked(knowledge, start), 7)
    if asked.subject:
        quoted = passages.for_question(knowledge, asked, passages.room_beside(draft.shown), draft.ended)
        add_passages(draft, quoted, rank=7 if draft.shown else 0)
    elif period := asked.period:
        filters = Filters(knowledge.project, since=period.since, until=period.until, include_subagents=False)
        section = draft.section("Sessions, inferred")
        for session in reversed(knowledge.view.sessions.browse(filters, _MOST_SESSIONS)):
            if knowledge.transcript(session).holds_work():
                section.add("Session", session.title, cite_session(draft, session), 7)
    return draft.finish(_NOTHING)
