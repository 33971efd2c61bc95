"""The `search` tool's reply: sessions with excerpts, and the records that match."""

import zlib

from msgspec.structs import asdict, replace

from brain_server.access.caller import Caller
from brain_server.access.view import View
from brain_server.memory import Memory
from brain_server.paging import REPLY_CHARS, cost, fitting, make_cursor, read_cursor
from brain_server.search.searcher import Page, Search, Searcher
from brain_server.services.learning import Learning
from brain_server.services.views import Views, shown_entry
from brain_server.settings import Settings
from brain_sync.format.errors import InvalidError, LimitError
from brain_sync.format.replies import FoundSession, Hit, SearchReply

_EXCERPT_CHARS = 240
_SHORT_REPLY_CHARS = 6_300  # for sessions and records, when no `limit` is given
_FEWEST_SESSIONS = 5
_HIT_RANKS = 4  # in a short reply, a session's next hit is worth as much as a session so many places down
_RECORDS = 5
_MOST_SHOWN = 300  # sessions, over all of one search's pages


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
        view, shown = View(self._views.store, caller), _already_shown(search)
        page = self._searcher.search(view, search, self._learning.boosts(search.query), shown)
        room = REPLY_CHARS if search.limit else _SHORT_REPLY_CHARS
        matching = [] if shown else self._memory.matching(caller, search.query, search.filters, _RECORDS)
        records = fitting(matching, _SHORT_REPLY_CHARS // 4)
        found = self._sessions(view, page)
        sessions = _shortened(found, room - cost(records), search.limit or _FEWEST_SESSIONS)
        self._learning.note_search(caller, search, [session.session_id for session in sessions])
        reply = SearchReply(sessions=sessions, records=records)
        shown += [result.session.id for result in page.results[: len(sessions)]]
        more = page.more or len(sessions) < len(found)
        if more and len(shown) < _MOST_SHOWN:
            reply.next_cursor = make_cursor(_checksum(search), *shown)
        elif more:
            reply.note = f"A search gives its best {_MOST_SHOWN} sessions. Add a filter or rarer words."
        if search.limit and sessions != found:
            reply.note = "Some hits were left out to keep this reply short. Add a filter, or lower `limit`."
        elif sessions and all(result.is_weak for result in page.results):
            reply.note = "No session matches well: these share only a word or two with the query."
        elif not shown:
            reply.note = (
                f"No session matches{'' if records else ', and no record does'}. "
                "Try other words, fewer filters, or no quotes."
            )
        return reply

    def _sessions(self, view: View, page: Page) -> list[FoundSession]:
        found = []
        for result, session in zip(
            page.results, self._views.sessions([r.session for r in page.results], view), strict=True
        ):
            hits = [
                Hit(
                    **asdict(shown_entry(entry, page.highlighter.excerpt(entry.text, _EXCERPT_CHARS))),
                    url=self._views.url(session.session_id, entry.seq),
                )
                for entry, _ in result.hits
            ]
            found.append(FoundSession(**asdict(session), hits=hits))
        return found


def _already_shown(search: Search) -> list[int]:
    """A cursor names the sessions so far, so that none is repeated or skipped if scores have since moved."""
    if not search.cursor:
        return []
    checksum, *shown = read_cursor(search.cursor, min(search.cursor.count(".") + 1, 2 * _MOST_SHOWN))
    if checksum != _checksum(search):
        raise InvalidError(
            "The cursor belongs to another search. Repeat that query with it, or leave it out."
        )
    return shown


def _checksum(search: Search) -> int:
    return zlib.crc32(search.query.strip().encode(errors="replace")) % 10_000


def _shortened(sessions: list[FoundSession], room: int, fewest: int) -> list[FoundSession]:
    """As many hits as fit. The first `fewest` sessions get theirs before any session gets a second."""
    hits = [(rank, number) for rank, session in enumerate(sessions) for number in range(len(session.hits))]
    hits.sort(key=lambda hit: (hit[1] > 0 or hit[0] >= fewest, hit[0] + _HIT_RANKS * hit[1]))
    kept: list[FoundSession] = []
    for rank, number in hits:
        hit = sessions[rank].hits[number]
        session = kept[rank] if number else replace(sessions[rank], hits=[])
        room -= cost(hit) + (0 if number else cost(session))
        if room < 0 and (number or rank >= _FEWEST_SESSIONS):
            break
        session.hits.append(hit)
        if not number:
            kept.append(session)
    return kept
