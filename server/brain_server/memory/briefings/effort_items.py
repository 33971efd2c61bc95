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
from brain_server.store.sessions import StoredEntry, StoredSession
from brain_sync.format import times
from brain_sync.format.replies import Signal
from brain_sync.format.text import count

_REPLIES_READ, _SESSIONS_READ, _MOST_ABANDONED = 12, 2, 2
_QUOTE_CHARS, _SAME_START = 240, 30


def add_effort(items: RecordItems, section: Section, effort: Effort, rank: int) -> Item:
    if effort.checkpoint:
        return items.add_task_title(
            section, effort.checkpoint, rank, _tally(effort.sessions, effort.checkpoint.author)
        )
    titles, last = [session.title for session in effort.sessions], effort.sessions[-1]
    source = session_items.source_of(items.knowledge, last)
    source = replace(source, details=(*_tally(effort.sessions, last.owner, least=2), *source.details))
    title = next((title for title in titles if not title.endswith("…")), titles[0])
    section.items.append(
        Item("Worked on" if effort.place.merged_at is None else "Merged", title, source, rank)
    )
    items.briefing.signals.add(Signal.INFERRED)
    return section.items[-1]


def add_outcome(items: RecordItems, section: Section, effort: Effort, line: Item) -> None:
    """From its checkpoint, or else a sentence each of why it was begun, what was given up and how it ended."""
    knowledge, sessions = items.knowledge, items.knowledge.view.sessions
    if latest := effort.checkpoint:
        parts = Part.STATE if knowledge.tasks.progress(latest) is Progress.OPEN else Part.STATE | Part.NEXT
        for statement in filter(knowledge.stands, knowledge.records.statements(latest, parts)):
            items.add(section, statement, line.rank + 2, under=line)
        return
    goal = outlines.goal(sessions, effort.sessions[0])
    if (
        goal
        and (reason := next(telling_lines(goal.text), ""))
        and not reason.startswith(line.text[:_SAME_START])
    ):
        add_quote(
            items,
            section,
            line,
            "Why" if goal.tool == outlines.PLAN else "Asked",
            effort.sessions[0],
            goal,
            reason,
            3,
        )
    by_id = {session.id: session for session in effort.sessions[-_SESSIONS_READ:]}
    said = [
        entry for session in by_id.values() for entry in outlines.replies(sessions, session, _REPLIES_READ)
    ]
    for entry, sentence in outlines.abandoned(said)[-_MOST_ABANDONED:]:
        add_quote(items, section, line, "Ruled out", by_id[entry.session_id], entry, sentence, 1)
    if found := outlines.gist(((entry, entry.text) for entry in said), effort.title.terms):
        add_quote(items, section, line, "Agent said", by_id[found[0].session_id], *found, 2)


def add_quote(
    items: RecordItems,
    section: Section,
    line: Item,
    label: str,
    session: StoredSession,
    entry: StoredEntry,
    text: str,
    lower: int,
) -> None:
    source = replace(
        session_items.source_of(items.knowledge, session, entry.seq, entry.at), details=(), extras=()
    )
    section.add(Item(label, first_words(text, _QUOTE_CHARS), source, line.rank + lower, Kind.MARKDOWN, line))


def _tally(sessions: list[StoredSession], author: str, least: int = 1) -> list[Detail]:
    if len(sessions) < least:
        return []
    others = sorted({session.owner for session in sessions} - {author})
    since = Detail(f"{count(len(sessions), 'session')} since {times.day(sessions[0].started_at)}")
    return [*(Detail("with", name) for name in others[:3]), since]
