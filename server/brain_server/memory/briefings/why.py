"""`why`: the decisions, dead ends and sessions behind a file."""

from brain_server.memory.briefing import Briefing, Item, Kind
from brain_server.memory.briefings import anchors, session_items
from brain_server.memory.briefings.record_items import CHANGED, DISPUTED, RecordItems
from brain_server.memory.currency import is_dead_end
from brain_server.memory.evidence import files, outlines
from brain_server.memory.evidence.knowledge import Knowledge
from brain_server.memory.quoting import first_words
from brain_server.memory.records.statements import Part, Statement
from brain_server.store.sessions import StoredSession
from brain_sync.format.paths import same_file, segments
from brain_sync.format.replies import Signal
from brain_sync.format.text import count

_DECISIONS, _DEAD_ENDS, _OTHER, _TASKS = "Decisions", "Dead ends", "Notes and facts", "Tasks that touched it"
_MOST_STATEMENTS, _MOST_SESSIONS = 30, 6
_GOAL_CHARS, _QUOTE_CHARS = 400, 700


def why_file(knowledge: Knowledge, file: str) -> Briefing:
    briefing = Briefing("The reasons behind", file, knowledge.now, anchors.anchor(knowledge))
    add_reasons(RecordItems(knowledge, briefing), files.statements_about(knowledge, file), rank=1)
    touches = knowledge.view.sessions.touches(file, knowledge.project)
    latest = {touch.session_id: touch for touch in [one for one in touches if one.edited] or touches}
    sessions = sorted(
        knowledge.view.sessions.by_ids(sorted(latest)[-500:]).values(), key=lambda one: -one.ended_at
    )
    for n, session in enumerate(sessions[:_MOST_SESSIONS]):
        touch = latest[session.id]
        heading = f"{'Edited' if touch.edited else 'Read'} in a session, inferred"
        add_occasion(
            knowledge,
            briefing,
            heading,
            session,
            touch.seq,
            touch.path,
            rank=3 + n,
            in_full=touch.edited and n < 3,
        )
    if (more := len(latest) - _MOST_SESSIONS) > 0:
        briefing.remark(f"`browse` with `file` lists {count(more, 'older session')}.", 9, Kind.HINT)
    briefing.if_empty("No record or session touches this file.")
    return briefing


def add_reasons(items: RecordItems, found: list[Statement], rank: int) -> None:
    briefing = items.briefing
    decisions, dead_ends, _, other, tasks, _ = map(
        briefing.section, (_DECISIONS, _DEAD_ENDS, DISPUTED, _OTHER, _TASKS, CHANGED)
    )
    found = sorted(
        found,
        key=lambda one: (one.part is not Part.DECISION and not is_dead_end(one), -one.record.recorded_at),
    )
    for statement in items.at_most(found, _MOST_STATEMENTS):
        if is_dead_end(statement):
            if items.add(dead_ends, statement, rank + 1):
                briefing.signals.add(Signal.TRIED)
        elif statement.part is Part.DECISION:
            items.add(decisions, statement, rank)
        elif statement.part is Part.TASK:
            items.add(tasks, statement, rank + 4)
        elif not items.knowledge.is_outdated(statement):
            items.add(other, statement, rank + 3)


def add_occasion(
    knowledge: Knowledge,
    briefing: Briefing,
    heading: str,
    session: StoredSession,
    seq: int,
    path: str,
    *,
    rank: int,
    in_full: bool,
) -> None:
    """What had been asked for when a session touched a file, and `in_full` what the agent said round it."""
    goal, request, before, after = outlines.occasion(knowledge.view.sessions, session, seq)
    section = session_items.section_of(knowledge, briefing, heading, session, seq)
    if not same_file(path, briefing.subject) or len(segments(briefing.subject)) == 1:
        section.items.append(Item("File", path, rank=rank + 1, kind=Kind.CODE))
    if goal and (not request or goal.seq != request.seq):
        session_items.quote(section, "Goal", goal, first_words(goal.text, _GOAL_CHARS), rank + bool(request))
    if request:
        session_items.quote(
            section,
            "Approved plan" if request.tool == outlines.PLAN else "Asked",
            request,
            first_words(request.text, _QUOTE_CHARS if in_full else _GOAL_CHARS),
            rank,
        )
    for label, entry in (("Agent, before the edit", before), ("Agent, afterwards", after)) if in_full else ():
        if entry:
            session_items.quote(section, label, entry, first_words(entry.text, _QUOTE_CHARS), rank + 1)
