"""What sessions add to a briefing. It is marked as inferred, dated, and points at the entry that it quotes."""

from dataclasses import replace

from brain_server.memory.briefing import Detail, Kind, Source
from brain_server.memory.briefings.draft import Draft
from brain_server.memory.evidence.transcripts import PLAN, Transcript
from brain_server.memory.quoting import both_ends, first_words, list_of
from brain_server.search.passages import Passage
from brain_server.store.sessions import StoredEntry, StoredSession
from brain_sync.format.replies import Signal
from brain_sync.format.sessions import DOCUMENT, Role
from brain_sync.format.text import one_line

_SPEAKERS = {Role.USER: "User", Role.THINKING: "Agent thought", Role.SUMMARY: "Recap"}
_GOAL_CHARS, _REQUEST_CHARS, _REPLY_CHARS, _OUTPUT_CHARS = 1_300, 350, 2_000, 600
_HOW_TO_READ_ON = (
    "Sessions are in order of time, and a later one may have gone another way. "
    "To read on, call `read_session` with the id, and the seq as `around`."
)


def cite_session(draft: Draft, session: StoredSession, seq: int | None = None, at: int = 0) -> Source:
    """Whatever cites a session was inferred from it."""
    draft.signals.add(Signal.INFERRED)
    repository, place = session.repository, draft.knowledge.places.of_session(session)
    details = (Detail("in", repository),) if repository != draft.knowledge.project else ()
    on = (Detail("on", session.branch),) if session.branch else ()
    extras = on if place.merged_at is None else (*on, Detail("merged"))
    return Source(session.owner, at or session.ended_at, session.public_id, seq, repository, details, extras)


class SessionSection:
    """A section for one session's items. Its link opens the session at `seq`."""

    def __init__(
        self, draft: Draft, heading: str, session: StoredSession, seq: int | None, at: int = 0
    ) -> None:
        self._source = cite_session(draft, session, seq, at)
        self.add = draft.section(heading, session.title, self._source).add

    def quote(self, label: str, entry: StoredEntry, text: str, rank: int, kind: Kind | None = None) -> None:
        source = replace(self._source, seq=entry.seq, at=entry.at, details=(), extras=())
        usual = Kind.WORDS if entry.role is Role.USER else Kind.MARKDOWN
        self.add(label, text, source, rank, kind or usual)

    def quote_start(self, label: str, entry: StoredEntry | None, width: int, rank: int) -> None:
        if entry:
            self.quote(label, entry, first_words(entry.text, width), rank)


def add_outline(draft: Draft, transcript: Transcript, rank: int) -> None:
    """The goal, then the last requests and replies in the order they were made, then what is left open."""
    section = SessionSection(draft, "Latest session, inferred", transcript.session, None)
    requests, replies, report, is_unfinished, failed_run, edited = transcript.outline()
    section.quote_start("Goal", transcript.goal, _GOAL_CHARS, rank)
    if not transcript.goal:
        section.add("Goal", transcript.session.title, rank=rank)
    for entry in sorted([*requests, *replies], key=lambda entry: entry.order):
        if entry in requests:
            label = "Then asked" if entry.role is Role.USER else speaker(entry)
            section.quote_start(label, entry, _REQUEST_CHARS, rank + (1 if entry is requests[-1] else 2))
        else:
            label = "Ended with" if entry is replies[-1] and not is_unfinished else "Agent said"
            text = both_ends(entry.text, _REPLY_CHARS) or first_words(entry.text, _REPLY_CHARS)
            lower = 0 if entry in (replies[-1], report) else 2
            section.quote(label, entry, text, rank + lower, Kind.CLOSING)
    if failed_run:
        command, result = failed_run
        if len(output := result.text.strip()) > _OUTPUT_CHARS:
            output = "…\n" + output[-_OUTPUT_CHARS:].split("\n", 1)[-1]
        text = f"$ {one_line(command, 160)}\n{output}"
        section.quote("The last run failed", result, text, rank + 1, Kind.CODE)
    if is_unfinished:
        section.add("It stopped mid-turn, before the agent's last word", rank=rank + 1)
    if edited:
        section.add("Edited", list_of(edited), rank=rank + (1 if len(edited) < 4 else 3))


def add_passages(draft: Draft, passages: list[Passage], rank: int) -> None:
    """They come best first, and are shown by session, oldest first, so that the reader sees what came later."""
    sections: dict[int, SessionSection] = {}
    for passage in sorted(passages, key=lambda one: (one.entry.at, one.entry.seq, one.start)):
        session, entry, label, text = passage.session, passage.entry, speaker(passage.entry), passage.text
        if session.id not in sections:
            heading = "Document" if session.source == DOCUMENT else "Session, inferred"
            sections[session.id] = SessionSection(draft, heading, session, entry.seq, entry.at)
        if session.source == DOCUMENT:
            label, title = "Section", entry.text.partition("\n")[0]
            text = f"{title}\n…\n{text}" if passage.start and title.startswith("#") else text
        sections[session.id].quote(label, entry, text, rank + passages.index(passage))
    if passages:
        draft.remark(_HOW_TO_READ_ON, rank + len(passages), Kind.HINT)


def speaker(entry: StoredEntry) -> str:
    return "Approved plan" if entry.tool == PLAN else _SPEAKERS.get(entry.role, "Agent")
