"""The `search` tool's reply: sessions with excerpts, and the records that match."""

from msgspec.structs import asdict

from brain_server.access.caller import Caller
from brain_server.memory import Memory
from brain_server.paging import REPLY_CHARS, cost, fitting
from brain_server.search.searcher import Page, Search, Searcher
from brain_server.services.learning import Learning
from brain_server.services.views import Views
from brain_server.settings import Settings
from brain_sync.format import times
from brain_sync.format.errors import InvalidError, LimitError
from brain_sync.format.replies import FoundSession, Hit, SearchReply

_EXCERPT_CHARS = 280
_RECORDS = 5
_RECORDS_CHARS = 4_000


def check_query(settings: Settings, text: str, name: str = "query") -> None:
    if len(text) > settings.max_query_chars:
        raise LimitError(
            f"The {name} is over the limit of {settings.max_query_chars:,} characters "
            "(BRAIN_MAX_QUERY_CHARS). Keep its most telling part."
        )
    if not text.strip():
        raise InvalidError(f"The {name} is empty. Say in a few words what you are looking for.")


class Finding:
    def __init__(
        self, settings: Settings, searcher: Searcher, memory: Memory, views: Views, learning: Learning
    ) -> None:
        self._settings, self._searcher, self._memory = settings, searcher, memory
        self._views, self._learning = views, learning

    def search(self, caller: Caller, search: Search) -> SearchReply:
        check_query(self._settings, search.query)
        page = self._searcher.search(search, self._learning.boosts(search.query))
        records = fitting(
            self._memory.matching(caller, search.query, search.filters, _RECORDS), _RECORDS_CHARS
        )
        sessions, room, note = self._sessions(page), REPLY_CHARS - cost(records), None
        if cost(sessions) > room:
            sessions = _shortened(sessions, room)
            note = "Some hits were left out to keep this reply short. Add a filter, or lower `limit`."
        elif page.weak:
            note = "No session matches well: these share only a word or two with the query."
        elif not sessions:
            note = (
                f"No session matches{'' if records else ', and no record does'}. "
                "Try other words, fewer filters, or no quotes."
            )
        self._learning.note_search(caller, search, [session.session_id for session in sessions])
        return SearchReply(sessions=sessions, records=records, note=note)

    def _sessions(self, page: Page) -> list[FoundSession]:
        found = []
        for result, session in zip(
            page.results, self._views.sessions([r.session for r in page.results]), strict=True
        ):
            hits = [
                Hit(
                    seq=entry.seq,
                    role=entry.role,
                    timestamp=times.iso(entry.at),
                    text=page.highlighter.excerpt(entry.text, _EXCERPT_CHARS, offset),
                    url=self._views.url(session.session_id, entry.seq),
                )
                for entry, _, offset in result.hits
            ]
            found.append(FoundSession(**asdict(session), hits=hits))
        return found


def _shortened(sessions: list[FoundSession], room: int) -> list[FoundSession]:
    """Give up each session's weaker hits before giving up a session."""
    while cost(sessions) > room and (most := max(len(session.hits) for session in sessions)) > 1:
        for session in sessions:
            del session.hits[most - max(1, most // 4) :]
    return fitting(sessions, room)
