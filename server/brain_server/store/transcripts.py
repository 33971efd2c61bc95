"""Reading sessions' entries, as far as one viewer may."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from msgspec import Struct
from sqlalchemy import CompoundSelect, Select, and_, bindparam, false, or_, select, tuple_, union_all

from brain_server.store.bodies import unpack
from brain_server.store.database import AnyRow, Database, chunks
from brain_server.store.incoming import version_number
from brain_server.store.names import Names
from brain_server.store.schema import bodies, entries, sessions
from brain_sync.format.bodies import Body
from brain_sync.format.edits import Edit
from brain_sync.format.flattened import command_in, edits_in
from brain_sync.format.sessions import Role, Status
from brain_sync.format.traffic import fact_of

_Roles = frozenset[str] | None
_ROLES = {role.value: role for role in Role}


class StoredEntry(Struct, gc=False):
    """A row of `entries`, with its body unpacked."""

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
    exit_code: int | None = None  # on a command's result, if its client wrote one
    undone: bool = False  # the person took this turn back
    command: str = ""  # the command line, on a shell call or on a person's own run
    edits: tuple[Edit, ...] = ()  # a call's happened unless its result has a status; a result's always did

    @property
    def order(self) -> tuple[int, int]:
        """Sorts a session's entries as they happened."""
        return self.seq if self.follows is None else self.follows, self.seq


class BodyPlace(NamedTuple):
    """One entry that has a body."""

    body_id: int
    session_id: int
    seq: int


class Viewer(NamedTuple):
    """Whose sessions show what an earlier release stored of Brain's own traffic."""

    person: str = ""
    is_admin: bool = False


class Origin(Struct, gc=False):
    """What its session says about how to read an entry."""

    owner: str
    published_at: int
    read_at: int
    reader_version: str


NOBODY = Viewer()

# The columns are in the order of StoredEntry's fields, with the packed body in place of the text.
_DATA_COLUMN = StoredEntry.__struct_fields__.index("text")
_COLUMNS = [*entries.c[:_DATA_COLUMN], bodies.c.data, *entries.c[_DATA_COLUMN:]]
_TEXT_COLUMNS = len(_COLUMNS)
WITH_TEXT = select(*_COLUMNS).select_from(entries).join(bodies, bodies.c.id == entries.c.body_id)
_ENTRIES = WITH_TEXT.join(sessions, sessions.c.id == entries.c.session_id).add_columns(
    sessions.c.repository,
    sessions.c.other_repositories,
    sessions.c.owner,
    sessions.c.published_at,
    sessions.c.read_at,
    sessions.c.reader_version,
)
_FOLLOWS = select(entries.c.follows).where(
    entries.c.session_id == bindparam("session"), entries.c.seq == bindparam("seq")
)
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
_EXIT_CODE = re.compile(r"^(?:Exit code:?|Process exited with code) (-?\d{1,10})$", re.MULTILINE)
_EXIT_CODE_WITHIN = 300  # characters of a result's start


class Transcripts:
    """Only `transcript` and `results` ever give more of Brain's own traffic than the fact of a call."""

    def __init__(self, database: Database, names: Names, viewer: Viewer = NOBODY) -> None:
        self._database = database
        self._names = names
        self.viewer = viewer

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
        query = _by_seq(_role_values(roles), backwards)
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
        with self._database.read() as connection:
            if start is None:
                start = _FAR if backwards else -1
                follows = None
            else:
                follows = connection.scalar(_FOLLOWS, {"session": session_id, "seq": start})
            place = start if follows is None else follows
            # A late entry comes after the one that it follows, so reading on from it passes that one over.
            first = place + (follows is not None and not backwards)
            values = {"session": session_id, "limit": limit, "start": first, "place": place, "seq": start}
            rows = connection.execute(_as_happened(_role_values(roles), backwards), values).all()
        return sorted(self._shown(rows, self.viewer), key=lambda entry: entry.order, reverse=backwards)[
            :limit
        ]

    def results(self, session_id: int, calls: Collection[int]) -> list[StoredEntry]:
        """The entries that answer the calls at these seqs, as `transcript` would show them."""
        own = _ENTRIES.where(entries.c.session_id == session_id)
        with self._database.read() as connection:
            asked = (own.where(entries.c.answers.in_(some)) for some in chunks(sorted(calls)))
            rows = [row for query in asked for row in connection.execute(query)]
        return sorted(self._shown(rows, self.viewer), key=lambda entry: entry.seq)

    def entries_of_role(self, session_ids: Collection[int], role: Role) -> list[StoredEntry]:
        """All of one role in these sessions, undone ones included: by session, and then as they happened."""
        of_role = _ENTRIES.where(entries.c.role == role.value)
        with self._database.read() as connection:
            asked = (of_role.where(entries.c.session_id.in_(some)) for some in chunks(sorted(session_ids)))
            rows = [row for query in asked for row in connection.execute(query)]
        return sorted(self._shown(rows, NOBODY), key=lambda entry: (entry.session_id, entry.order))

    def places_of(self, body_ids: Collection[int], role: Role) -> list[BodyPlace]:
        """Where the sessions that may be seen have these bodies in this role, in turns that were not undone."""
        query = (
            select(entries.c.body_id, entries.c.session_id, entries.c.seq)
            .add_columns(sessions.c.repository, sessions.c.other_repositories)
            .join(sessions, sessions.c.id == entries.c.session_id)
            .where(entries.c.role == role.value, ~entries.c.undone)
        )
        with self._database.read() as connection:
            asked = (query.where(entries.c.body_id.in_(some)) for some in chunks(sorted(body_ids)))
            rows = [row for part in asked for row in connection.execute(part)]
        return [
            BodyPlace(body_id, session_id, seq)
            for body_id, session_id, seq, repository, others in rows
            if self._names.shows(repository, others)
        ]

    def entries_at(self, places: Sequence[tuple[int, int]]) -> dict[tuple[int, int], StoredEntry]:
        """Entries by `(session id, seq)`, of those sessions that are still there."""
        return {(entry.session_id, entry.seq): entry for entry in self.stream_at(places)}

    def stream_at(self, places: Sequence[tuple[int, int]]) -> Iterator[StoredEntry]:
        """As `entries_at`, in no set order, unpacking one text at a time."""
        for some in chunks(places, _PLACES):
            padding = [(0, 0)] * (_PLACES - len(some))
            values = {}
            for n, (session_id, seq) in enumerate([*some, *padding]):
                values[f"s{n}"] = session_id
                values[f"q{n}"] = seq
            with self._database.read() as connection:
                rows = connection.execute(_AT_PLACES, values).all()
            yield from self._shown(rows, NOBODY)

    def _shown(self, rows: Sequence[AnyRow], viewer: Viewer) -> Iterator[StoredEntry]:
        shows = cache(self._names.shows)
        for row in rows:
            repository, others, owner, published_at, read_at, reader_version = row[_TEXT_COLUMNS:]
            if shows(repository, others):
                origin = Origin(owner, published_at, read_at, reader_version)
                yield self._as_seen(stored_entry(row[:_TEXT_COLUMNS]), origin, viewer)

    def _as_seen(self, entry: StoredEntry, origin: Origin, viewer: Viewer) -> StoredEntry:
        if entry.at > origin.published_at:
            entry.at = origin.published_at
        if entry.is_traffic:
            if not (viewer.is_admin or self._names.people.current(origin.owner) == viewer.person):
                entry.text = fact_of(entry.role, entry.tool, entry.text)
                entry.command = ""
                entry.edits = ()
        elif not origin.read_at or entry.reader < version_number(origin.reader_version):
            _fill_in_structure(entry)
        return entry


def stored_entry(row: Sequence[Any]) -> StoredEntry:
    """The entry in a row of WITH_TEXT, just as it is stored."""
    entry = StoredEntry(*row)
    entry.role = _ROLES[entry.role]
    entry.text, entry.command, entry.edits = Body.parse(unpack(row[_DATA_COLUMN]))
    return entry


def _fill_in_structure(entry: StoredEntry) -> None:
    """For an entry that was last read by 0.2.0 or earlier, which set no `read_at` and stored only text."""
    if entry.exit_code is None and entry.status == "failed":
        found = _EXIT_CODE.search(entry.text, 0, _EXIT_CODE_WITHIN)
        entry.exit_code = int(found[1]) if found else None
    if not (entry.command or entry.edits):
        entry.edits = tuple(edits_in(entry.role, entry.tool, entry.text))
        entry.command = command_in(entry.role, entry.tool, entry.text)


def _role_values(roles: Collection[Role] | None) -> _Roles:
    return None if roles is None else frozenset(role.value for role in roles)


# Building a statement takes longer than running it, so each of these is built once.
@cache
def _by_seq(roles: _Roles, backwards: bool) -> Select[*tuple[Any, ...]]:
    seq = entries.c.seq
    start = bindparam("start", type_=entries.c.seq.type)
    query = _of_session(roles).where(seq <= start if backwards else seq >= start)
    return query.order_by(seq.desc() if backwards else seq)


@cache
def _as_happened(roles: _Roles, backwards: bool) -> CompoundSelect[*tuple[Any, ...]]:
    """The next entries that came in order, and the next that were found late."""
    order = (entries.c.follows, entries.c.seq)
    origin = tuple_(*(bindparam(name, type_=entries.c.seq.type) for name in ("place", "seq")))
    late = (
        _of_session(roles)
        .where(
            entries.c.follows.is_not(None),
            tuple_(*order) <= origin if backwards else tuple_(*order) >= origin,
        )
        .order_by(*(column.desc() if backwards else column for column in order))
    )
    usual = _by_seq(roles, backwards).where(entries.c.follows.is_(None))
    return union_all(select(usual.subquery()), select(late.subquery()))


def _of_session(roles: _Roles) -> Select[*tuple[Any, ...]]:
    query = _ENTRIES.where(entries.c.session_id == bindparam("session")).limit(bindparam("limit"))
    if roles is None:
        return query
    return query.where(or_(false(), *(entries.c.role == role for role in sorted(roles))))
