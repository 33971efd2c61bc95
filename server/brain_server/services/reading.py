"""Listing sessions, and reading one by pages that join exactly."""

from collections.abc import Collection, Iterator

from msgspec.structs import asdict

from brain_server.access.caller import Caller
from brain_server.access.view import View
from brain_server.paging import REPLY_CHARS, cost, fitting, make_cursor, read_cursor
from brain_server.search.places import PROSE_ROLES, ROLE_BITS
from brain_server.services.learning import Learning
from brain_server.services.views import Views, shown_entry
from brain_server.store import Store
from brain_server.store.sessions import Filters, Sessions, StoredEntry, StoredSession
from brain_sync.format.errors import InvalidError
from brain_sync.format.replies import BrowseReply, Entry, SessionDetail, SessionPage
from brain_sync.format.sessions import Role

_LIST_CHARS = 1_500  # for each of a session's lists of files and subagents
_ENTRY_FRAME_CHARS = 130
_USUAL_ENTRIES = 50
# `around` with no `limit` is a glance at a search hit, and its cursor reads on.
_GLANCE_ENTRIES, _GLANCE_CHARS, _GLANCE_LIST_CHARS = 5, 2_400, 120
_FETCHED_AT_ONCE = 25  # an entry can be 1 MiB, and a page holds few of those


class Reading:
    def __init__(self, store: Store, views: Views, learning: Learning) -> None:
        self._store, self._views, self._learning = store, views, learning

    def browse(self, caller: Caller, filters: Filters, limit: int, cursor: str = "") -> BrowseReply:
        view = View(self._store, caller)
        ended_at, session_id = read_cursor(cursor, 2) if cursor else (0, 0)
        stored = view.sessions.browse(filters, limit + 1, (ended_at, session_id) if cursor else None)
        shown = fitting(self._views.sessions(stored[:limit], view))
        last = stored[len(shown) - 1] if len(stored) > len(shown) else None
        return BrowseReply(sessions=shown, next_cursor=make_cursor(last.ended_at, last.id) if last else None)

    def open(self, caller: Caller, reference: str) -> StoredSession:
        """Find a session for someone who is about to read it."""
        session = View(self._store, caller).sessions.find(reference, caller.actor)
        self._learning.note_read(caller, session)
        return session

    def detail(self, caller: Caller, session: StoredSession, list_chars: int = _LIST_CHARS) -> SessionDetail:
        view = View(self._store, caller)
        touches = view.sessions.files(session.id)[::-1]
        return SessionDetail(
            **asdict(self._views.sessions([session], view)[0]),
            model=session.model,
            parent_uuid=session.parent_uuid or None,
            files_edited=fitting((touch.path for touch in touches if touch.edited), list_chars),
            files_read=fitting((touch.path for touch in touches if not touch.edited), list_chars // 2),
            subagents=fitting((child.public_id for child in view.sessions.subagents(session)), list_chars),
        )

    def read(
        self,
        caller: Caller,
        reference: str,
        *,
        roles: Collection[Role] = (),
        around: int | None = None,
        limit: int | None = None,
        cursor: str = "",
    ) -> SessionPage:
        session, sessions = self.open(caller, reference), View(self._store, caller).sessions
        if around is not None and not (limit or cursor):
            detail, page = (
                self.detail(caller, session, _GLANCE_LIST_CHARS),
                _Page(_GLANCE_CHARS, _GLANCE_ENTRIES),
            )
        else:
            detail = self.detail(caller, session)
            page = _Page(REPLY_CHARS - cost(detail), limit or _USUAL_ENTRIES)
        start, offset, role_bits = read_cursor(cursor, 3) if cursor else (around, 0, 0)
        roles = roles or [role for role, bit in ROLE_BITS.items() if bit & (role_bits or 0)] or PROSE_ROLES
        if around is not None and not cursor:
            _add_lead_up(page, sessions, session, around, roles)
        rest = _fill(page, _entries_from(sessions, session, start, roles), offset or 0)
        following = make_cursor(*rest, sum(ROLE_BITS[role] for role in set(roles))) if rest else None
        return SessionPage(session=detail, entries=page.entries, next_cursor=following)


def _add_lead_up(
    page: "_Page", sessions: Sessions, session: StoredSession, around: int, roles: Collection[Role]
) -> None:
    if around >= session.entry_count:
        raise InvalidError(f"This session's seq runs from 0 to {session.entry_count - 1}, not to {around}.")
    room, before = page.room // 3, list[StoredEntry]()
    most = min((page.limit - 1) // 2, _FETCHED_AT_ONCE)
    for entry in sessions.transcript(session.id, around, most + 1, roles, backwards=True):
        if entry.seq != around:
            room -= cost(entry.text) + _ENTRY_FRAME_CHARS
            if room < 0 or len(before) == most:
                break
            before.append(entry)
    for entry in reversed(before):
        page.add(entry, 0)


def _entries_from(
    sessions: Sessions, session: StoredSession, start: int | None, roles: Collection[Role]
) -> Iterator[StoredEntry]:
    """As they happened. The one at `start` comes whatever its role: it was asked for, or the last page cut it."""
    if start is not None:
        yield from sessions.transcript(session.id, start, 1)
    while batch := [
        entry
        for entry in sessions.transcript(session.id, start, _FETCHED_AT_ONCE, roles)
        if entry.seq != start
    ]:
        yield from batch
        start = batch[-1].seq


def _fill(page: "_Page", entries: Iterator[StoredEntry], offset: int) -> tuple[int, int] | None:
    """Add entries until the page is full, and say where the next page starts."""
    for entry in entries:
        if (reached := page.add(entry, offset)) is not None:
            return entry.seq, reached
        offset = 0
    return None


class _Page:
    def __init__(self, room: int, limit: int) -> None:
        self.room, self.limit, self._size = room, limit, room
        self.entries: list[Entry] = []

    def add(self, entry: StoredEntry, offset: int) -> int | None:
        """Add the entry's text from `offset` on. Returns None if it all fitted, or else where the rest starts."""
        room = self.room - _ENTRY_FRAME_CHARS
        text = entry.text[offset : offset + max(room, 0)]
        while text and (needed := cost(text)) > room:
            text = text[: max(len(text) * room // needed - 1, 0)]
        whole = offset + len(text) >= len(entry.text)
        # An entry is not split just to fill the end of a page.
        if len(self.entries) == self.limit or (not whole and self.entries and room < self._size // 2):
            return offset
        self.entries.append(shown_entry(entry, text))
        self.room = room - cost(text)
        return None if whole else offset + len(text)
