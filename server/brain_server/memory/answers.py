"""What the records add to a briefing that takes a question, a task or an approach."""

from brain_server.memory import scoring
from brain_server.memory.briefing import Item
from brain_server.memory.draft import CHANGED, DISPUTED, Draft
from brain_server.memory.knowledge import Knowledge
from brain_server.memory.questions import Question
from brain_server.memory.related import linked
from brain_server.memory.scoring import Match
from brain_server.memory.statements import Part, Scope, Statement, order
from brain_server.memory.terms import SLIGHT
from brain_server.store.records import StoredRecord
from brain_sync.format.replies import Signal

_KNOWN = "On record"

_MOST_STATEMENTS = 50
_STATEMENTS_TO_A_RANK = 3
_EXPLAINED = 3  # of the best statements, it is told what they replaced
_MOST_DEAD_ENDS_OF_A_TASK = 5
_MOST_NOTES = 20
_FEWEST_SHARED_TERMS = 2  # for a note to be about a task

_CANDIDATES = 60  # records, for an approach
_MOST_TRIED = 8
_MOST_RELATED = 3

_EVENTS = Part.NOTE | Part.TASK | Part.STATE


def add_answers(draft: Draft, asked: Question) -> None:
    """Add all that the records say to a question or a task, at ranks 0 to 7, with its signals."""
    knowledge = draft.knowledge
    found = asked.statements()
    tasks = asked.tasks(found) if asked.is_task and not asked.is_by_time else []
    for place, latest in enumerate(tasks):
        draft.add_task(latest, rank=2 * place, most=3 if place else 10)
    _add_statements(draft, asked, found)

    if asked.is_task:
        matches = _dead_ends_like(knowledge, asked.subject, knowledge.projects)
        for statement in _tried(matches)[:_MOST_DEAD_ENDS_OF_A_TASK]:
            draft.add(draft.section("Dead ends"), statement, 3)
        if tasks:
            _add_notes(draft, tasks[0])
        if any(statement.is_dead_end for statement in draft.shown):
            draft.signals.add(Signal.TRIED)
    if not asked.is_by_time:
        best_first = [
            statement for statement in dict.fromkeys([*found, *draft.shown]) if statement in draft.shown
        ]
        draft.add_standing(draft.section("Linked by a name, file or tag"), linked(knowledge, best_first), 7)


def add_dead_ends(draft: Draft, approach: str) -> None:
    """Add the recorded dead ends of any repository that bear on an approach, at ranks 0 to 8, with `tried`."""
    knowledge = draft.knowledge
    matches = _dead_ends_like(knowledge, approach, None)
    tried = list(filter(knowledge.stands, _tried(matches)))
    tried.sort(key=lambda statement: knowledge.is_elsewhere(statement.record.project))
    for place, statement in enumerate(draft.at_most(tried, _MOST_TRIED)):
        draft.add(draft.section("Tried before: evidence, not a veto"), statement, place)
    if tried:
        draft.signals.add(Signal.TRIED)

    related = _others_on_approach(knowledge, approach)
    draft.add_standing(draft.section("May be related"), related[:_MOST_RELATED], _MOST_TRIED)


def _dead_ends_like(knowledge: Knowledge, approach: str, projects: list[str] | None) -> list[Match]:
    """The closest first. The project's own are looked up apart, so that others' cannot crowd them out."""
    shared = knowledge.records.shared
    sought = knowledge.sought(approach)
    candidates = shared.newest(Scope(knowledge.projects, Part.FAILED), _CANDIDATES)
    for whose in (knowledge.projects, projects):
        for parts in (Part.FAILED, Part.ASSERTING):
            candidates += shared.best(sought.weights, Scope(whose, parts), _CANDIDATES)
    matches = sought.matches((statement for statement in candidates if statement.is_dead_end), closely=True)
    return sorted(matches[:_MOST_TRIED], key=lambda match: match.as_approach, reverse=True)


def _others_on_approach(knowledge: Knowledge, approach: str) -> list[Statement]:
    """The project's statements on it in which no rule reads a failure. There may be one all the same."""
    sought = knowledge.sought(approach)
    found = knowledge.records.shared.best(
        sought.weights, Scope(knowledge.projects, Part.ASSERTING), _MOST_TRIED
    )
    matches = sought.matches((statement for statement in found if not statement.is_dead_end), closely=True)
    return [match.statement for match in matches if match.score >= scoring.ANSWERS]


def _tried(matches: list[Match]) -> list[Statement]:
    return [match.statement for match in matches if match.as_approach >= scoring.SAME_APPROACH]


def _add_statements(draft: Draft, asked: Question, found: list[Statement]) -> None:
    knowledge = draft.knowledge
    draft.section(DISPUTED)  # a section takes its place when it is first named
    section = draft.section("Oldest first" if asked.is_by_time else _KNOWN)
    draft.section(CHANGED)

    best_first = draft.at_most(found, _MOST_STATEMENTS)
    in_order = sorted(best_first, key=lambda statement: order(statement.record))
    for statement in in_order if asked.is_by_time else best_first:
        record = statement.record
        place = best_first.index(statement)
        rank = 1 + min(place // _STATEMENTS_TO_A_RANK, 5)
        is_event = (
            asked.is_by_time and statement.part in _EVENTS and not knowledge.currency.is_superseded(record)
        )
        if is_event and (asked.is_about_the_past or not asked.subject):
            draft.add_as_written(section, statement, rank)
        elif statement.part is Part.TASK:
            draft.add(section, statement, rank)
        elif not knowledge.is_outdated(statement):
            if draft.add(section, statement, rank) and place < _EXPLAINED:
                draft.tell_what_it_replaced(statement)
            if statement.part in Part.STATE | Part.NEXT:
                draft.signal_if_stale(record)
        elif statement.part is Part.STATE:  # the task has moved on, so say where to
            latest = knowledge.tasks.latest(record)
            draft.add_standing(section, knowledge.records.statements(latest, Part.TASK | Part.STATE), rank)
    if asked.is_by_time:  # a replacement was put in the place of what it replaced
        section.items.sort(key=_time_of_topmost)


def _time_of_topmost(item: Item) -> int:
    while item.under:
        item = item.under
    return item.source.at if item.source else 0


def _add_notes(draft: Draft, latest: StoredRecord) -> None:
    """Those since a task's latest checkpoint that are its author's, or are about it."""
    knowledge = draft.knowledge
    about = (
        frozenset().union(*(statement.terms for statement in knowledge.records.statements(latest))) - SLIGHT
    )
    for note in knowledge.notes_since(latest, latest.content.branch, _MOST_NOTES):
        if note.record.author == latest.author or len(about & note.terms) >= _FEWEST_SHARED_TERMS:
            draft.add(draft.section(_KNOWN), note, 5)
    notes = (statement.record for statement in draft.shown if statement.part is Part.NOTE)
    if any(map(knowledge.is_uncommitted, notes)):
        draft.signals.add(Signal.UNCOMMITTED)
