"""One line for each task that was worked on, with how it came out beneath it."""

from dataclasses import replace

from brain_server.memory.briefing import Detail, Item, Kind, Section
from brain_server.memory.briefings import session_items
from brain_server.memory.briefings.record_items import RecordItems
from brain_server.memory.evidence import outlines
from brain_server.memory.evidence.efforts import Effort
from brain_server.memory.quoting import first_words, telling_lines
from brain_server.memory.records.statements import Part
from brain_server.memory.records.tasks import Progress
from brain_server.store.sessions import StoredSession
from brain_sync.format import times
from brain_sync.format.replies import Signal
from brain_sync.format.text import count

_REPLIES_READ, _SESSIONS_READ, _MOST_ABANDONED = 12, 2, 2
_QUOTE_CHARS, _SAME_START = 240, 30


def add_effort(
    items: RecordItems, section: Section, effort: Effort, rank: int, *, with_outcome: bool
) -> Item:
    """Returns its line. The outcome is its checkpoint's, or else what its last session ended with."""
    knowledge, latest = items.knowledge, effort.checkpoint
    if latest:
        line = items.add_task_title(section, latest, rank, _tally(effort.sessions, latest.author))
        is_open = knowledge.tasks.progress(latest) is Progress.OPEN
        for statement in knowledge.records.statements(
            latest, Part.STATE if is_open else Part.STATE | Part.NEXT
        ):
            if with_outcome and knowledge.stands(statement):
                items.add(section, statement, rank + 2, under=line)
        return line
    titles, last = [session.title for session in effort.sessions], effort.sessions[-1]
    source = session_items.source_of(knowledge, last)
    source = replace(source, details=(*_tally(effort.sessions, last.owner, least=2), *source.details))
    line = Item(
        "Worked on" if effort.place.merged_at is None else "Merged",
        next((title for title in titles if not title.endswith("…")), titles[0]),
        source,
        rank,
    )
    section.items.append(line)
    items.briefing.signals.add(Signal.INFERRED)
    if with_outcome:
        _add_outcome(items, section, effort, line)
    return line


def _add_outcome(items: RecordItems, section: Section, effort: Effort, line: Item) -> None:
    knowledge, sessions = items.knowledge, items.knowledge.view.sessions
    said = [
        one
        for session in effort.sessions[-_SESSIONS_READ:]
        for one in outlines.replies(sessions, session, _REPLIES_READ)
    ]
    quoted = [("Ruled out", found, 1) for found in outlines.abandoned(said)[-_MOST_ABANDONED:]]
    if outcome := outlines.gist(said, effort.title.terms):
        quoted.append(("Agent said", outcome, 2))
    goal = outlines.goal(sessions, effort.sessions[0])
    if (
        goal
        and (reason := next(telling_lines(goal.text), ""))
        and not reason.startswith(line.text[:_SAME_START])
    ):
        quoted.insert(0, ("Why" if goal.tool == outlines.PLAN else "Asked", (goal, reason), 3))
    by_id = {session.id: session for session in effort.sessions}
    for label, (entry, text), lower in quoted:
        source = session_items.source_of(knowledge, by_id[entry.session_id], entry.seq, entry.at)
        source = replace(source, details=(), extras=())
        section.items.append(
            Item(label, first_words(text, _QUOTE_CHARS), source, line.rank + lower, Kind.MARKDOWN, line)
        )


def _tally(sessions: list[StoredSession], author: str, least: int = 1) -> list[Detail]:
    if len(sessions) < least:
        return []
    others = sorted({session.owner for session in sessions} - {author})
    since = Detail(f"{count(len(sessions), 'session')} since {times.day(sessions[0].started_at)}")
    return [*(Detail("with", name) for name in others[:3]), since]
