"""What transcripts add to a briefing. Each line says that it is inferred, and points at its entry."""

from dataclasses import dataclass

from brain_server.memory import mentions
from brain_server.memory.briefings.citing import name
from brain_server.memory.briefings.page import Line, Page
from brain_server.memory.briefings.work import list_of
from brain_server.memory.meaning import Meaning
from brain_server.memory.relevance import Inquiry
from brain_server.memory.transcripts import Ending, Transcripts
from brain_server.store.sessions import Filters, StoredEntry, StoredSession
from brain_sync.format import times
from brain_sync.format.replies import Signal
from brain_sync.format.sessions import Role
from brain_sync.format.text import count

_SESSIONS_TRIED, _EARLIER_SESSIONS, _MOST_EDITS, _MOST_PASSAGES = 8, 4, 6, 4
_ASKED_CHARS, _SAID_CHARS = 700, 2000


@dataclass(frozen=True)
class Inferrer:
    page: Page
    transcripts: Transcripts
    meaning: Meaning
    project: str
    base_url: str
    now: int

    def latest_session(self, filters: Filters, exclude: str, newer_than: int, after: int, rank: int) -> None:
        """`newer_than` is a moment, and `after` a log position."""
        recent = self.transcripts.recent(filters, exclude, _SESSIONS_TRIED)
        recent = [session for session in recent if session.ended_at > newer_than and session.position > after]
        endings = (self.transcripts.ending(session) for session in recent)
        ending = next((one for one in endings if one.last_said or one.edited or one.last_asked), None)
        if not ending:
            return
        self._show_ending(ending, rank)
        for session in recent[recent.index(ending.session) + 1 :][:_EARLIER_SESSIONS]:
            if asked := self.transcripts.first_request(session):
                self._add("Earlier sessions, inferred", "Asked", session, asked, name(asked.text, 200), 8)

    def sessions_in(self, filters: Filters) -> None:
        for session in reversed(self.transcripts.recent(filters, "", 2 * _SESSIONS_TRIED)):
            if asked := self.transcripts.first_request(session):
                self._add("Sessions, inferred", "Asked", session, asked, name(asked.text, 240), 7)

    def edits(self, file: str) -> None:
        edits, more = self.transcripts.edits(file, self.project, _MOST_EDITS)
        for n, (session, touch, began, asked, said) in enumerate(edits):
            verb = "Edited" if touch.edited else "Read"
            heading = f"{verb} in a session, inferred: {self._about(session)}"
            link = self._link(session, touch.seq)
            self.page.add(
                heading,
                Line(verb, name(touch.path, 200), f"seq {touch.seq}", f"seq {touch.seq}, {link}", 3 + n),
            )
            self.page.signals.add(Signal.INFERRED)
            if began and asked and began.seq < asked.seq:
                self._quote(heading, "First asked", session, began, name(began.text, 300), 5 + n)
            if asked:
                self._quote(heading, "Asked", session, asked, _start_of(asked.text, _ASKED_CHARS), 3 + n)
            if said and touch.edited:
                self._quote(heading, "Agent said", session, said, _start_of(said.text, _ASKED_CHARS), 4 + n)
        if more > 0:
            self.page.add("More", Line(f"`browse` with `file` lists {count(more, 'older session')}", rank=9))

    def failures(self, inquiry: Inquiry) -> None:
        for session, entry, text in mentions.failures(self.transcripts, self.meaning, inquiry, self.project):
            self._add("Mentioned in a session, inferred", "Dead end", session, entry, text, 9)
            self.page.signals.add(Signal.TRIED)
            if self.project and session.repository != self.project:
                self.page.signals.add(Signal.OTHER_PROJECT)

    def passages(
        self, inquiry: Inquiry, filters: Filters, least: float, outdated: list[frozenset[str]]
    ) -> None:
        for session, entry, text in mentions.passages(self.transcripts, inquiry, filters, least, outdated):
            speaker = "User said" if entry.role is Role.USER else "Agent said"
            self._add("From sessions, inferred, oldest first", speaker, session, entry, text, 7)

    def _show_ending(self, ending: Ending, rank: int) -> None:
        session, first, last = ending.session, ending.first_asked, ending.last_asked
        heading = f"Latest session, inferred: {self._about(session)}"
        if first and last and first.seq < last.seq:
            self._quote(heading, "First asked", session, first, _start_of(first.text, _ASKED_CHARS), rank + 2)
        if last:
            self._quote(heading, "Last asked", session, last, _start_of(last.text, _ASKED_CHARS), rank)
        if said := ending.last_said:
            label = "Stopped mid-turn; the agent last said" if ending.unfinished else "Ended with"
            self._quote(heading, label, session, said, _both_ends(said.text, _SAID_CHARS), rank)
        if ending.edited:
            self.page.add(heading, Line("Edited", list_of(ending.edited), rank=rank + 1))
        for _, entry, text in ending.failures[:3]:
            self._quote(heading, "Possible dead end", session, entry, text, rank + 3)

    def _about(self, session: StoredSession) -> str:
        details = [
            name(session.owner),
            times.age(session.ended_at, self.now),
            f"on {name(session.branch)}" if session.branch else "",
            f"in {name(session.repository, 200)}" if session.repository != self.project else "",
        ]
        return f"{', '.join(filter(None, details))} ({session.public_id})"

    def _link(self, session: StoredSession, seq: int) -> str:
        return f"{self.base_url}/sessions/{session.public_id}?seq={seq}#e{seq}"

    def _quote(
        self, heading: str, label: str, session: StoredSession, entry: StoredEntry, text: str, rank: int
    ) -> None:
        """Under a heading that names the session."""
        source = f"seq {entry.seq}"
        self.page.add(heading, Line(label, text, source, f"{source}, {self._link(session, entry.seq)}", rank))
        self.page.signals.add(Signal.INFERRED)

    def _add(
        self, heading: str, label: str, session: StoredSession, entry: StoredEntry, text: str, rank: int
    ) -> None:
        if session.repository != self.project:
            label += f" in {name(session.repository, 200)}"
        age = times.age(entry.at or session.ended_at, self.now)
        source = f"{name(session.owner)}, {age}, {session.public_id} seq {entry.seq}"
        self.page.add(heading, Line(label, text, source, f"{source}, {self._link(session, entry.seq)}", rank))
        self.page.signals.add(Signal.INFERRED)


def _start_of(text: str, width: int) -> str:
    text = text.strip()
    return text if len(text) <= width else f"{text[:width].rsplit(maxsplit=1)[0]} […]"


def _both_ends(text: str, width: int) -> str:
    """A closing message starts with what was done and ends with what is left."""
    text = text.strip()
    if len(text) <= width:
        return text
    return f"{_start_of(text, width // 2)}\n{text[-width // 2 :].split(maxsplit=1)[-1]}"
