"""What the records add to a briefing that takes a question."""

from brain_server.memory.dead_ends import DeadEnds, is_dead_end
from brain_server.memory.draft import CHANGED, DISPUTED, Draft
from brain_server.memory.evidence import hops
from brain_server.memory.evidence.files import statements_about, without_line_numbers
from brain_server.memory.knowledge import Knowledge
from brain_server.memory.questions import Question
from brain_server.memory.statements import Part, Scope, Statement, newest_first, order, tag_key
from brain_server.memory.terms import terms
from brain_server.search import words
from brain_server.store.records import StoredRecord
from brain_sync.format.replies import Signal

__all__ = ["add_answers", "add_dead_ends", "statements_about", "statements_with", "without_line_numbers"]

_KNOWN = "On record"
_MOST_STATEMENTS, _MOST_DEAD_ENDS, _EXPLAINED = 50, 5, 3
_MOST_TRIED, _MOST_RELATED = 8, 3
_EVENTS = Part.NOTE | Part.TASK | Part.STATE


def add_answers(draft: Draft, asked: Question) -> None:
    """Add all that the records say to a question or a task, at ranks 0 to 7, with its signals."""
    knowledge, found = draft.knowledge, asked.statements()
    tasks = asked.tasks(found) if asked.is_task and not asked.is_by_time else []
    for n, latest in enumerate(tasks):
        draft.add_task(latest, rank=2 * n, most=3 if n else 10)
    _add_statements(draft, asked, found)
    if asked.is_task:
        for statement in DeadEnds(knowledge, asked.subject, knowledge.projects).tried()[:_MOST_DEAD_ENDS]:
            draft.add(draft.section("Dead ends"), statement, 3)
        if tasks:
            _add_notes(draft, tasks[0])
        if any(map(is_dead_end, draft.shown)):
            draft.signals.add(Signal.TRIED)
    if not asked.is_by_time:
        start = sorted(draft.shown, key=lambda one: found.index(one) if one in found else len(found))
        draft.add_standing(draft.section("Linked by a name, file or tag"), hops.linked(knowledge, start), 7)


def add_dead_ends(draft: Draft, approach: str) -> None:
    """Add the recorded dead ends of any repository that bear on an approach, at ranks 0 to 8, with `tried`."""
    knowledge = draft.knowledge
    recorded = DeadEnds(knowledge, approach, None)
    tried = recorded.tried()
    standing = list(filter(knowledge.stands, tried))
    standing.sort(key=lambda statement: knowledge.is_elsewhere(statement.record.project))
    for n, statement in enumerate(draft.at_most(standing, _MOST_TRIED)):
        draft.add(draft.section("Tried before: evidence, not a veto"), statement, n)
    draft.add_standing(draft.section("May be related"), recorded.related(tried)[:_MOST_RELATED], _MOST_TRIED)
    if standing:
        draft.signals.add(Signal.TRIED)


def statements_for_prompt(knowledge: Knowledge, prompt: str) -> list[Statement]:
    """The project's standing dead ends that a prompt surely bears on, best first."""
    return list(filter(knowledge.stands, DeadEnds(knowledge, prompt, knowledge.projects).tried()))


def statements_with(knowledge: Knowledge, name: str, limit: int = 200) -> list[Statement]:
    """Those that have the name's words, or are tagged with it. Newest first."""
    parts = terms(name)
    whole = [*terms("".join(words.WORD.findall(name))), tag_key(name)]
    weights = dict.fromkeys(parts, 1.0) | dict.fromkeys(whole, max(len(parts), 1.0))
    return newest_first(
        knowledge.records.best(weights, Scope(knowledge.projects), limit, max(len(parts) // 2, 1))
    )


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
