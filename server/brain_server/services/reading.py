"""Listing sessions, and reading one by pages that join exactly."""

from collections.abc import Collection

from msgspec.structs import asdict

from brain_server.access.caller import Caller
from brain_server.paging import REPLY_CHARS, cost, fitting, make_cursor, read_cursor
from brain_server.search.places import PROSE_ROLES, ROLE_BITS
from brain_server.services.learning import Learning
from brain_server.services.views import Views
from brain_server.store import Store
from brain_server.store.sessions import Filters, StoredEntry, StoredSession
from brain_sync.format import times
from brain_sync.format.errors import InvalidError
from brain_sync.format.replies import BrowseReply, Entry, SessionDetail, SessionPage
from brain_sync.format.sessions import Role

_LIST_CHARS = 1_500  # for each of a session's lists of files and subagents
_ENTRY_FRAME_CHARS = 100
_FETCHED_AT_ONCE = 25  # an entry can be 1 MiB, and a page holds few of those


class Reading:
    def __init__(self, store: Store, views: Views, learning: Learning) -> None:
        self._sessions, self._views, self._learning = store.sessions, views, learning

    def browse(self, caller: Caller, filters: Filters, limit: int, cursor: str = "") -> BrowseReply:
        ended_at, session_id = read_cursor(cursor, 2) if cursor else (0, 0)
        stored = self._sessions.browse(filters, limit + 1, (ended_at, session_id) if cursor else None)
        shown = fitting(self._views.sessions(stored[:limit]))
        last = stored[len(shown) - 1] if len(stored) > len(shown) else None
        return BrowseReply(sessions=shown, next_cursor=make_cursor(last.ended_at, last.id) if last else None)

    def open(self, caller: Caller, reference: str) -> StoredSession:
        """Find a session for someone who is about to read it."""
        session = self._sessions.find(reference, caller.actor)
        self._learning.note_read(caller, session)
        return session

    def detail(self, caller: Caller, session: StoredSession) -> SessionDetail:
        touches = self._sessions.files(session.id)[::-1]
        return SessionDetail(
            **asdict(self._views.sessions([session])[0]),
            model=session.model,
            parent_uuid=session.parent_uuid or None,
            files_edited=fitting((touch.path for touch in touches if touch.edited), _LIST_CHARS),
            files_read=fitting((touch.path for touch in touches if not touch.edited), _LIST_CHARS // 2),
            subagents=fitting((child.public_id for child in self._sessions.subagents(session)), _LIST_CHARS),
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
        session = self.open(caller, reference)
        detail = self.detail(caller, session)
        page = _Page(REPLY_CHARS - cost(detail), limit or 50)
        seq, offset, role_bits = read_cursor(cursor, 3) if cursor else (0, 0, 0)
        roles = roles or [role for role, bit in ROLE_BITS.items() if bit & role_bits] or PROSE_ROLES
        if around is not None and not cursor:
            seq = around
            self._add_lead_up(page, session, around, roles)
        rest = self._fill(page, session, seq, offset, roles, exact=bool(cursor) or around is not None)
        following = make_cursor(*rest, sum(ROLE_BITS[role] for role in set(roles))) if rest else None
        return SessionPage(session=detail, entries=page.entries, next_cursor=following)

    def _add_lead_up(
        self, page: "_Page", session: StoredSession, around: int, roles: Collection[Role]
    ) -> None:
        if around >= session.entry_count:
            raise InvalidError(
                f"This session's seq runs from 0 to {session.entry_count - 1}, not to {around}."
            )
        room, before = page.room // 3, list[StoredEntry]()
        most = min((page.limit - 1) // 2, _FETCHED_AT_ONCE)
        for entry in self._sessions.entries(session.id, around - 1, most, roles, backwards=True):
            room -= cost(entry.text) + _ENTRY_FRAME_CHARS
            if room < 0:
                break
            before.append(entry)
        for entry in reversed(before):
            page.add(entry, 0)

    def _fill(
        self,
        page: "_Page",
        session: StoredSession,
        seq: int,
        offset: int,
        roles: Collection[Role],
        *,
        exact: bool,
    ) -> tuple[int, int] | None:
        """Add entries until the page is full, and say where the next one starts.

        An `exact` seq is shown whatever its role: it was asked for, or was cut by the last page.
        """
        batch = self._sessions.entries(
            session.id, seq, 1 if exact else _FETCHED_AT_ONCE, None if exact else roles
        )
        while batch:
            for entry in batch:
                reached = page.add(entry, offset)
                if reached is not None:
                    return entry.seq, reached
                offset = 0
            batch = self._sessions.entries(session.id, batch[-1].seq + 1, _FETCHED_AT_ONCE, roles)
        return None


class _Page:
    def __init__(self, room: int, limit: int) -> None:
        self.room, self.limit = room, limit
        self.entries: list[Entry] = []

    def add(self, entry: StoredEntry, offset: int) -> int | None:
        """Add the entry's text from `offset` on. Returns None if it all fitted, or else where the rest starts."""
        room = self.room - _ENTRY_FRAME_CHARS
        text = entry.text[offset : offset + max(room, 0)]
        while text and (needed := cost(text)) > room:
            text = text[: max(len(text) * room // needed - 1, 0)]
        whole = offset + len(text) >= len(entry.text)
        # An entry is not split just to fill the end of a page.
        if len(self.entries) == self.limit or (not whole and self.entries and room < REPLY_CHARS // 2):
            return offset
        self.entries.append(Entry(seq=entry.seq, role=entry.role, timestamp=times.iso(entry.at), text=text))
        self.room = room - cost(text)
        return None if whole else offset + len(text)
