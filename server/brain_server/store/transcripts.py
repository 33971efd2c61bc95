"""Reading sessions' entries, as far as one viewer may."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from msgspec import Struct
from sqlalchemy import Select, and_, bindparam, or_, select, tuple_

from brain_server.store.bodies import unpack
from brain_server.store.database import AnyRow, Database, chunks
from brain_server.store.names import Names
from brain_server.store.schema import bodies, entries, sessions
from brain_sync.format.sessions import Role, Status
from brain_sync.format.traffic import fact_of

_ROLES = {role.value: role for role in Role}


class StoredEntry(Struct, gc=False):
    session_id: int
    seq: int
    key: int
    role: Role
    at: int  # never later than its session was published
    tool: str
    body_id: int
    text: str
    call: int = 0
    answers: int | None = None  # the seq of the call, if this is a result and its client said
    status: Status = ""
    follows: int | None = None  # if a newer reader found it late, the seq after which it belongs
    reader: int = 1
    is_traffic: bool = False  # Brain's own, which is never a hit or evidence

    @property
    def order(self) -> tuple[int, int]:
        """Sorts a session's entries as they happened."""
        return self.seq if self.follows is None else self.follows, self.seq


class Viewer(NamedTuple):
    """Whose sessions show what an earlier release stored of Brain's own traffic."""

    person: str = ""
    is_admin: bool = False


NOBODY = Viewer()

WITH_TEXT = select(entries, bodies.c.data).join(bodies, bodies.c.id == entries.c.body_id)
_ENTRIES = WITH_TEXT.join(sessions, sessions.c.id == entries.c.session_id).add_columns(
    sessions.c.repository, sessions.c.owner, sessions.c.published_at
)
_OF_SESSION = _ENTRIES.where(entries.c.session_id == bindparam("session")).limit(bindparam("limit"))
_FORWARDS = _OF_SESSION.where(entries.c.seq >= bindparam("start")).order_by(entries.c.seq)
_BACKWARDS = _OF_SESSION.where(entries.c.seq <= bindparam("start")).order_by(entries.c.seq.desc())
_PLACES = 32  # a fixed number, so that the statement is compiled once
_AT_PLACES = _ENTRIES.where(
    or_(
        *(
            and_(entries.c.session_id == bindparam(f"s{n}"), entries.c.seq == bindparam(f"q{n}"))
            for n in range(_PLACES)
        )
    )
)
_FAR = 1 << 60


class Transcripts:
    """Only `transcript` and `results` ever give more of Brain's own traffic than the fact of a call."""

    def __init__(self, database: Database, names: Names, viewer: Viewer = NOBODY) -> None:
        self._database, self._names, self._viewer = database, names, viewer

    def entries(
        self,
        session_id: int,
        start: int = 0,
        limit: int = 200,
        roles: Collection[Role] | None = None,
        *,
        backwards: bool = False,
    ) -> list[StoredEntry]:
        """From `seq` `start` on, or with `backwards` from it down. `seq` counts from 0, without gaps."""
        query = _with_roles(_BACKWARDS if backwards else _FORWARDS, roles)
        with self._database.read() as connection:
            rows = connection.execute(query, {"session": session_id, "start": start, "limit": limit}).all()
        return list(self._shown(rows, NOBODY))

    def transcript(
        self,
        session_id: int,
        start: int | None = None,
        limit: int = 200,
        roles: Collection[Role] | None = None,
        *,
        backwards: bool = False,
    ) -> list[StoredEntry]:
        """Entries as they happened, from the one whose `seq` is `start`, or else from the session's edge.

        Their `seq` need not rise. To read on, pass the last one's and skip it, or ask for one more.
        """
        edge = _FAR if backwards else -1
        seq, late = entries.c.seq, tuple_(entries.c.follows, entries.c.seq)
        with self._database.read() as connection:
            at_start = select(entries.c.follows).where(entries.c.session_id == session_id, seq == start)
            follows = None if start is None else connection.scalar(at_start)
            start = edge if start is None else start
            origin = (start if follows is None else follows, start)
            if backwards:
                queries = (
                    _BACKWARDS.where(entries.c.follows.is_(None)),
                    _OF_SESSION.where(entries.c.follows.is_not(None), late <= origin).order_by(
                        entries.c.follows.desc(), seq.desc()
                    ),
                )
            else:
                queries = (
                    _FORWARDS.where(entries.c.follows.is_(None)),
                    _OF_SESSION.where(entries.c.follows.is_not(None), late >= origin).order_by(
                        entries.c.follows, seq
                    ),
                )
            first = origin[0] + (follows is not None and not backwards)
            values = {"session": session_id, "start": first, "limit": limit}
            rows = [row for query in queries for row in connection.execute(_with_roles(query, roles), values)]
        return sorted(self._shown(rows, self._viewer), key=lambda e: e.order, reverse=backwards)[:limit]

    def results(self, session_id: int, calls: Collection[int]) -> list[StoredEntry]:
        """The entries that answer the calls at these seqs, as `transcript` would show them."""
        own = _ENTRIES.where(entries.c.session_id == session_id)
        with self._database.read() as connection:
            asked = (own.where(entries.c.answers.in_(some)) for some in chunks(sorted(calls)))
            rows = [row for query in asked for row in connection.execute(query)]
        return sorted(self._shown(rows, self._viewer), key=lambda entry: entry.seq)

    def entries_at(self, places: Sequence[tuple[int, int]]) -> dict[tuple[int, int], StoredEntry]:
        """Entries by `(session id, seq)`, of those sessions that are still there."""
        return {(entry.session_id, entry.seq): entry for entry in self.stream_at(places)}

    def stream_at(self, places: Sequence[tuple[int, int]]) -> Iterator[StoredEntry]:
        """As `entries_at`, in no set order, unpacking one text at a time."""
        for some in chunks(places, _PLACES):
            values = {}
            for n, (session_id, seq) in enumerate([*some, *[(0, 0)] * (_PLACES - len(some))]):
                values[f"s{n}"], values[f"q{n}"] = session_id, seq
            with self._database.read() as connection:
                rows = connection.execute(_AT_PLACES, values).all()
            yield from self._shown(rows, NOBODY)

    def _shown(self, rows: Sequence[AnyRow], viewer: Viewer) -> Iterator[StoredEntry]:
        visible = set(filter(self._names.is_visible, {row[-3] for row in rows}))
        for *columns, repository, owner, published_at in rows:
            if repository in visible:
                entry = stored_entry(columns)
                entry.at = min(entry.at, published_at)
                if entry.is_traffic and not (
                    viewer.is_admin or self._names.people.current(owner) == viewer.person
                ):
                    entry.text = fact_of(entry.role, entry.tool, entry.text)
                yield entry


def stored_entry(row: Sequence[Any]) -> StoredEntry:
    """From a row of WITH_TEXT."""
    session_id, seq, key, role, at, tool, body_id, *more, data = row
    return StoredEntry(session_id, seq, key, _ROLES[role], at, tool, body_id, unpack(data), *more)


def _with_roles(query: Select[*tuple[Any, ...]], roles: Collection[Role] | None) -> Select[*tuple[Any, ...]]:
    return query if roles is None else query.where(entries.c.role.in_([role.value for role in roles]))
