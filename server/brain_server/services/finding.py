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
from brain_sync.format.replies import FoundSession, Hit, Record, SearchReply

_EXCERPT_CHARS = 240
_SHORT_REPLY_CHARS = 6_300  # for sessions and records, when no `limit` is given
_FEWEST_SESSIONS = 5
_HIT_RANKS = 4  # in a short reply, a session's next hit is worth as much as a session so many places down
_RECORDS = 5
_RECORDS_CHARS = _SHORT_REPLY_CHARS // 4
_KNOWN_ERROR_TOKENS = 350
_MOST_SHOWN = 300  # sessions, over all of one search's pages


def check_query(settings: Settings, text: str, name: str = "query") -> None:
    """Refuse one that is empty or over the limit. `name` is the argument that held it."""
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
        self._settings = settings
        self._searcher = searcher
        self._memory = memory
        self._views = views
        self._learning = learning

    def search(self, caller: Caller, search: Search) -> SearchReply:
        """One page. Only the first has records, and what got past a pasted error."""
        check_query(self._settings, search.query)
        view = View(self._views.store, caller)
        shown = _already_shown(search)
        page = self._searcher.search(view, search, self._learning.boosts(search.query), shown)
        reply = SearchReply(sessions=[], records=[])
        if not shown:
            reply.known_error = self._known_error(caller, search)
            reply.records = self._records(caller, search)
        room = REPLY_CHARS if search.limit else _SHORT_REPLY_CHARS
        room -= len(reply.known_error or "") + cost(reply.records)
        reply.sessions, is_whole = self._sessions(view, page, room, search.limit or _FEWEST_SESSIONS)
        self._learning.note_search(caller, search, [session.session_id for session in reply.sessions])

        shown += [result.session.id for result in page.results[: len(reply.sessions)]]
        notes = _remarks_on(page) if shown else [_nothing_found(reply)]
        if search.limit and not is_whole:
            notes.append(
                "Some hits were left out to keep this reply short. Add a filter, or ask for fewer sessions."
            )
        has_more = page.more or len(reply.sessions) < len(page.results)
        if has_more and len(shown) < _MOST_SHOWN:
            reply.next_cursor = make_cursor(_checksum(search), *shown)
        elif has_more:
            notes.append(f"A search gives its best {_MOST_SHOWN} sessions. Add a filter or rarer words.")
        reply.note = " ".join(notes) or None
        return reply

    def _records(self, caller: Caller, search: Search) -> list[Record]:
        matching = listing.matching(self._memory.knowledge(caller), search.query, search.filters, _RECORDS)
        return fitting(matching, _RECORDS_CHARS)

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
        kept: list[FoundSession] = []
        for rank, number in _hits_by_worth(page, fewest):
            is_first = number == 0
            session = FoundSession(**asdict(sessions[rank]), hits=[]) if is_first else kept[rank]
            entry = page.results[rank].hits[number].entry
            shown = shown_entry(entry, page.highlighter.excerpt(entry.text, _EXCERPT_CHARS))
            hit = Hit(**asdict(shown), url=self._views.url(session.session_id, entry.seq))
            if _repeats(hit, session.hits):
                continue
            room -= cost(hit)
            if is_first:
                room -= cost(session)
            is_always_shown = is_first and rank < _FEWEST_SESSIONS
            if room < 0 and not is_always_shown:
                return kept, False
            session.hits.append(hit)
            if is_first:
                kept.append(session)
        return kept, True


def _hits_by_worth(page: Page, fewest: int) -> list[tuple[int, int]]:
    """The rank of each hit's session and its number there, in the order in which they are given room."""
    ordered = []
    for rank, result in enumerate(page.results):
        for number in range(len(result.hits)):
            can_wait = number > 0 or rank >= fewest
            ordered.append((can_wait, rank + _HIT_RANKS * number, rank, number))
    return [(rank, number) for *_, rank, number in sorted(ordered)]


def _repeats(hit: Hit, earlier: list[Hit]) -> bool:
    """A plan comes back in the call that saves it, and again in that call's result."""
    middle = hit.text[len(hit.text) // 4 : -len(hit.text) // 4]
    if len(middle) < _EXCERPT_CHARS // 4:
        return False
    return any(middle in other.text and other.role != hit.role for other in earlier)


def _remarks_on(page: Page) -> list[str]:
    remarks = [
        f"No session has “{typed}”, so this also sought “{meant}”." for typed, meant in page.respelled.items()
    ]
    if page.results and all(result.is_weak for result in page.results):
        remarks.append("No session matches well: these share only a word or two with the query.")
    return remarks


def _nothing_found(reply: SearchReply) -> str:
    lacking = "No session matches" if reply.records else "No session matches, and no record does"
    return f"{lacking}. Try other words, fewer filters, or no quotes."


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
