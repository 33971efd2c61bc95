"""One line for each task that was worked on, with how it came out beneath it."""

from dataclasses import replace

from brain_server.memory.briefing import Detail, Item, Kind, Section
from brain_server.memory.briefings import session_items
from brain_server.memory.briefings.record_items import RecordItems
from brain_server.memory.evidence import outlines
from brain_server.memory.evidence.efforts import Effort
from brain_server.memory.quoting import gist
from brain_server.memory.records.statements import Part
from brain_server.memory.records.tasks import Progress
from brain_server.store.sessions import StoredSession
from brain_sync.format import times
from brain_sync.format.replies import Signal
from brain_sync.format.text import count

_OUTCOME_CHARS, _REPLIES_READ, _SESSIONS_READ, _MOST_ABANDONED = 260, 10, 2, 2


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
    first, last = effort.sessions[0], effort.sessions[-1]
    source = session_items.source_of(knowledge, last)
    source = replace(source, details=(*_tally(effort.sessions, last.owner, least=2), *source.details))
    line = Item("Worked on" if effort.place.merged_at is None else "Merged", first.title, source, rank)
    section.items.append(line)
    items.briefing.signals.add(Signal.INFERRED)
    if with_outcome:
        _add_outcome(items, section, effort.sessions, line)
    return line


def _add_outcome(items: RecordItems, section: Section, sessions: list[StoredSession], line: Item) -> None:
    knowledge, by_id = items.knowledge, {session.id: session for session in sessions}
    said = [
        entry
        for session in sessions[-_SESSIONS_READ:]
        for entry in outlines.replies(knowledge.view.sessions, session, _REPLIES_READ)
    ]
    substantial = [entry for entry in said if len(entry.text) >= outlines.SUBSTANTIAL_CHARS]
    quoted = [("Outcome", entry, gist(entry.text, _OUTCOME_CHARS), 2) for entry in (substantial or said)[-1:]]
    quoted += [("Ruled out", *found, 1) for found in outlines.abandoned(said)[-_MOST_ABANDONED:]]
    for label, entry, text, lower in quoted:
        source = session_items.source_of(knowledge, by_id[entry.session_id], entry.seq, entry.at)
        source = replace(source, details=(), extras=())
        section.items.append(Item(label, text, source, line.rank + lower, Kind.MARKDOWN, line))


def _tally(sessions: list[StoredSession], author: str, least: int = 1) -> list[Detail]:
    if len(sessions) < least:
        return []
    others = sorted({session.owner for session in sessions} - {author})
    since = Detail(f"{count(len(sessions), 'session')} since {times.day(sessions[0].started_at)}")
    return [*(Detail("with", name) for name in others[:3]), since]
