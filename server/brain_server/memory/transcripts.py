"""Reading published sessions for evidence: what was asked, how it ended, and what was said of a topic."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from brain_server.memory.language.failures import gave_up
from brain_server.memory.language.terms import terms
from brain_server.memory.language.tokens import sentences
from brain_server.search.echoes import is_echo
from brain_server.search.searcher import Search, Searcher
from brain_server.store import Store
from brain_server.store.sessions import FileTouch, Filters, StoredEntry, StoredSession
from brain_sync.format.sessions import Role
from brain_sync.format.text import NOTICE

_PROSE = frozenset({Role.USER, Role.ASSISTANT, Role.SUMMARY})
_LOOK_BACK = 30  # entries
_READ_CHARS = 6000
_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_COMMAND = re.compile(r"/\S+|!.*")
_SMALL_TALK = terms(
    "continue proceed go ahead thanks great good nice cool perfect sure yep yeah sounds looks lgtm commit push try keep"
)


class Passage(NamedTuple):
    session: StoredSession
    entry: StoredEntry
    text: str


class Ending(NamedTuple):
    """How a session stood when it was last published."""

    session: StoredSession
    first_asked: StoredEntry | None
    last_asked: StoredEntry | None
    last_said: StoredEntry | None
    unfinished: bool  # the agent had not given its last word on the last request
    edited: list[str]
    failures: list[Passage]


class Edit(NamedTuple):
    session: StoredSession
    touch: FileTouch
    began: StoredEntry | None  # the session's first request
    asked: StoredEntry | None
    said: StoredEntry | None


class Transcripts:
    def __init__(self, store: Store, searcher: Searcher) -> None:
        self._sessions, self._searcher = store.sessions, searcher

    def recent(self, filters: Filters, exclude: str, limit: int) -> list[StoredSession]:
        found = self._sessions.browse(filters, limit + 1)
        return [s for s in found if not exclude or exclude not in (s.uuid, s.parent_uuid, s.public_id)][
            :limit
        ]

    def ending(self, session: StoredSession) -> Ending:
        last = session.entry_count - 1
        said = self._entries(session, last, Role.ASSISTANT, backwards=True)
        final = self._sessions.entries(session.id, last, 1, _PROSE | {Role.TOOL_CALL}, backwards=True)
        touches = [
            t
            for one in (session, *self._sessions.subagents(session)[-10:])
            for t in self._sessions.files(one.id)
        ]
        return Ending(
            session,
            first_asked=self.first_request(session),
            last_asked=_request(self._entries(session, last, Role.USER, backwards=True)),
            last_said=next(iter(said), None),
            unfinished=bool(final) and final[0].role in (Role.USER, Role.TOOL_CALL),
            edited=list(dict.fromkeys(touch.path for touch in reversed(touches) if touch.edited)),
            failures=[found for entry in said[1:] for found in failures(session, entry)],
        )

    def first_request(self, session: StoredSession) -> StoredEntry | None:
        return _request(self._entries(session, 0, Role.USER, limit=8))

    def edits(self, file: str, project: str, limit: int) -> tuple[list[Edit], int]:
        """The latest sessions that edited a file, or else read it, and how many more there are."""
        touches = self._sessions.touches(file, project)
        latest = {touch.session_id: touch for touch in [t for t in touches if t.edited] or touches}
        sessions = self._sessions.by_ids(sorted(latest)[-500:])
        chosen = sorted(sessions.values(), key=lambda session: -session.ended_at)[:limit]
        return [self._edit(s, latest[s.id]) for s in chosen], len(latest) - len(chosen)

    def hits(self, query: str, filters: Filters, limit: int) -> list[Passage]:
        """Whole entries. The query's quotation marks are dropped, since here they are not a demand."""
        search = Search(re.sub('["“”„]', " ", query), filters, _PROSE, limit, hits_per_session=3)
        results = self._searcher.search(search).results
        found = [
            Passage(result.session, hit.entry, hit.entry.text) for result in results for hit in result.hits
        ]
        return [passage for passage in found if _is_evidence(passage.entry)]

    def following(self, passage: Passage) -> list[StoredEntry]:
        """The next things said, which is where the outcome of an attempt is told."""
        found = self._sessions.entries(
            passage.session.id, passage.entry.seq + 1, 1, {Role.USER, Role.ASSISTANT}
        )
        return list(filter(_is_evidence, found))

    def _edit(self, session: StoredSession, touch: FileTouch) -> Edit:
        asked = _request(self._entries(session, touch.seq, Role.USER, backwards=True, limit=8))
        after = self._sessions.entries(session.id, touch.seq, _LOOK_BACK, {Role.USER, Role.ASSISTANT})
        turn = after[: next((n for n, entry in enumerate(after) if entry.role is Role.USER), len(after))]
        said = list(filter(_is_evidence, turn))[-1:] or self._entries(
            session, touch.seq, Role.ASSISTANT, backwards=True, limit=1
        )
        if not asked and session.is_subagent:
            asked = next(iter(self._entries(session, 0, Role.SYSTEM, limit=1)), None)
        return Edit(session, touch, self.first_request(session), asked, next(iter(said), None))

    def _entries(
        self,
        session: StoredSession,
        start: int,
        role: Role,
        *,
        backwards: bool = False,
        limit: int = _LOOK_BACK,
    ) -> list[StoredEntry]:
        return list(
            filter(
                _is_evidence, self._sessions.entries(session.id, start, limit, {role}, backwards=backwards)
            )
        )


def windows(text: str, size: int = 2) -> Iterator[str]:
    """Each run of up to `size` sentences of the prose, as written."""
    for prose in _CODE_BLOCK.split(text[:_READ_CHARS]):
        spans = list(sentences(prose))
        for n, (start, _) in enumerate(spans):
            for _, end in spans[n : n + size]:
                if end - start <= 700:
                    yield prose[start:end].strip()


def failures(session: StoredSession, entry: StoredEntry) -> list[Passage]:
    """Sentences in which an agent says that it gave an approach up."""
    found = (sentence for sentence in windows(entry.text, 1) if len(sentence) > 40 and gave_up(sentence))
    return [Passage(session, entry, sentence) for sentence in found]


def _is_evidence(entry: StoredEntry) -> bool:
    return (
        bool(entry.text.strip())
        and not is_echo(entry.role, entry.tool, entry.text)
        and NOTICE not in entry.text
    )


def _request(entries: list[StoredEntry]) -> StoredEntry | None:
    """The first that says what is wanted, as "go on" or a bare command does not."""
    typed = (entry for entry in entries if not _COMMAND.fullmatch(entry.text.strip()))
    telling = (entry for entry in typed if len(terms(entry.text[:300]) - _SMALL_TALK) >= 2)
    return next(telling, next(iter(entries), None))
