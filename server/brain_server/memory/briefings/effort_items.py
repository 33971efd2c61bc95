"""One line for each task that was worked on, with how it came out beneath it."""

from dataclasses import replace

from brain_server.memory.briefing import Detail, Kind, Section
from brain_server.memory.briefings.draft import Draft
from brain_server.memory.briefings.session_items import cite_session
from brain_server.memory.evidence.efforts import Effort
from brain_server.memory.evidence.transcripts import PLAN, abandoned, gist
from brain_server.memory.quoting import first_words, telling_lines
from brain_server.memory.records.statements import Part
from brain_server.store.sessions import StoredEntry, StoredSession
from brain_sync.format import times
from brain_sync.format.text import count

_REPLIES_READ, _SESSIONS_READ, _MOST_ABANDONED = 12, 2, 2
_QUOTE_CHARS, _SAME_START = 240, 30


class EffortLine:
    def __init__(self, draft: Draft, section: Section, effort: Effort, rank: int) -> None:
        self._draft, self._section, self._effort = draft, section, effort
        if latest := effort.checkpoint:
            tally = _tally(effort.sessions, latest.author, least=1)
            self.item = draft.add_task_title(section, latest, rank, *tally)
            return
        titles, source = [one.title for one in effort.sessions], cite_session(draft, effort.sessions[-1])
        source = replace(source, details=(*_tally(effort.sessions, source.author, 2), *source.details))
        title = next((title for title in titles if not title.endswith("…")), titles[0])
        label = "Worked on" if effort.place.merged_at is None else "Merged"
        self.item = section.add(label, title, source, rank)

    def add_outcome(self) -> None:
        """From its checkpoint, or else a sentence each of why it was begun, what was given up and how it ended."""
        knowledge, effort = self._draft.knowledge, self._effort
        if latest := effort.checkpoint:
            parts = Part.STATE if knowledge.tasks.is_open(latest) else Part.STATE | Part.NEXT
            found = knowledge.records.statements(latest, parts)
            self._draft.add_standing(self._section, found, self.item.rank + 2, self.item)
            return
        transcripts = list(map(knowledge.transcript, effort.sessions))
        reason = next(telling_lines(goal.text), "") if (goal := transcripts[0].goal) else ""
        if goal and reason and not reason.startswith(self.item.text[:_SAME_START]):
            self.add_quote("Why" if goal.tool == PLAN else "Asked", goal, reason, 3)
        said = [entry for one in transcripts[-_SESSIONS_READ:] for entry in one.replies(_REPLIES_READ)]
        for entry, sentence in abandoned(said)[-_MOST_ABANDONED:]:
            self.add_quote("Ruled out", entry, sentence, 1)
        if outcome := gist(((entry, entry.text) for entry in said), effort.title.terms):
            self.add_quote("Agent said", *outcome, 2)

    def add_quote(self, label: str, entry: StoredEntry, text: str, lower: int) -> None:
        session = next(one for one in self._effort.sessions if one.id == entry.session_id)
        source = replace(cite_session(self._draft, session, entry.seq, entry.at), details=(), extras=())
        quote = first_words(text, _QUOTE_CHARS)
        self._section.add(label, quote, source, self.item.rank + lower, Kind.MARKDOWN, self.item)


def _tally(sessions: list[StoredSession], author: str, least: int) -> list[Detail]:
    if len(sessions) < least:
        return []
    others = sorted({session.owner for session in sessions} - {author})
    since = Detail(f"{count(len(sessions), 'session')} since {times.day(sessions[0].started_at)}")
    return [*(Detail("with", name) for name in others[:3]), since]
