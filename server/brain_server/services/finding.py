"""The `search` tool's reply: sessions with excerpts, and the records that match."""

import zlib

from msgspec.structs import asdict

from brain_server.access.caller import Caller
from brain_server.access.view import View
from brain_server.memory import Memory, listing
from brain_server.memory.draft import Draft
from brain_server.memory.markdown import as_reply
from brain_server.memory.run_items import add_known_error
from brain_server.paging import REPLY_CHARS, cost, fitting, make_cursor, read_cursor
from brain_server.search.runs import error_lines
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
_KNOWN_ERROR_TOKENS = 350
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
        known_error = None if shown else self._known_error(caller, search)
        room = (REPLY_CHARS if search.limit else _SHORT_REPLY_CHARS) - len(known_error or "")
        matching = (
            []
            if shown
            else listing.matching(self._memory.knowledge(caller), search.query, search.filters, _RECORDS)
        )
        records = fitting(matching, _SHORT_REPLY_CHARS // 4)
        sessions, is_whole = self._sessions(
            view, page, room - cost(records), search.limit or _FEWEST_SESSIONS
        )
        self._learning.note_search(caller, search, [session.session_id for session in sessions])
        reply = SearchReply(known_error=known_error, sessions=sessions, records=records)
        shown += [result.session.id for result in page.results[: len(sessions)]]
        more = page.more or len(sessions) < len(page.results)
        if more and len(shown) < _MOST_SHOWN:
            reply.next_cursor = make_cursor(_checksum(search), *shown)
        elif more:
            reply.note = f"A search gives its best {_MOST_SHOWN} sessions. Add a filter or rarer words."
        if search.limit and not is_whole:
            reply.note = "Some hits were left out to keep this reply short. Add a filter, or lower `limit`."
        elif sessions and all(result.is_weak for result in page.results):
            reply.note = "No session matches well: these share only a word or two with the query."
        elif not shown:
            reply.note = (
                f"No session matches{'' if records else ', and no record does'}. "
                "Try other words, fewer filters, or no quotes."
            )
        return reply

    def _known_error(self, caller: Caller, search: Search) -> str | None:
        """What got past the error in the query, if it has one that is on record."""
        if not error_lines(search.query, has_failed=False):
            return None
        draft = Draft(self._memory.knowledge(caller), "Search")
        if not add_known_error(draft, search.query, filters=search.filters):
            return None
        return as_reply(draft.finish(), self._settings.base_url, _KNOWN_ERROR_TOKENS).markdown

    def _sessions(self, view: View, page: Page, room: int, fewest: int) -> tuple[list[FoundSession], bool]:
        """As many hits as fit, and whether that is all. The first `fewest` sessions get one before any gets two."""
        sessions = self._views.sessions([result.session for result in page.results], view)
        hits = [
            (rank, number) for rank, result in enumerate(page.results) for number in range(len(result.hits))
        ]
        hits.sort(key=lambda hit: (hit[1] > 0 or hit[0] >= fewest, hit[0] + _HIT_RANKS * hit[1]))
        kept: list[FoundSession] = []
        for rank, number in hits:
            session = kept[rank] if number else FoundSession(**asdict(sessions[rank]), hits=[])
            entry = page.results[rank].hits[number].entry
            shown = shown_entry(entry, page.highlighter.excerpt(entry.text, _EXCERPT_CHARS))
            hit = Hit(**asdict(shown), url=self._views.url(session.session_id, entry.seq))
            if _repeats(hit, session.hits):
                continue
            room -= cost(hit) + (0 if number else cost(session))
            if room < 0 and (number or rank >= _FEWEST_SESSIONS):
                return kept, False
            session.hits.append(hit)
            if not number:
                kept.append(session)
        return kept, True


def _repeats(hit: Hit, earlier: list[Hit]) -> bool:
    """A plan comes back in the call that saves it, and again in that call's result."""
    middle = hit.text[len(hit.text) // 4 : -len(hit.text) // 4]
    return len(middle) >= _EXCERPT_CHARS // 4 and any(
        middle in one.text and one.role != hit.role for one in earlier
    )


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
