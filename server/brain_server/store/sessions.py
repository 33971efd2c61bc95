"""Reading sessions. Whatever these return has not been forgotten."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from msgspec import Struct
from sqlalchemy import ColumnElement, and_, bindparam, func, or_, select, tuple_

from brain_server.store import bodies as body_store
from brain_server.store.database import AnyRow, Database, chunks
from brain_server.store.names import Names
from brain_server.store.schema import bodies, entries, session_files, sessions
from brain_sync.format.errors import InvalidError, NotFoundError
from brain_sync.format.paths import file_name, same_file
from brain_sync.format.sessions import Role, source_name
from brain_sync.format.text import one_line

_ROLES = {role.value: role for role in Role}


class StoredSession(Struct, gc=False):
    """A row of `sessions`, with `owner` and `repository` under today's names."""

    id: int
    public_id: str
    owner: str
    source: str
    uuid: str
    repository: str
    title: str
    branch: str
    model: str
    started_at: int
    ended_at: int
    entry_count: int
    is_subagent: bool
    parent_uuid: str
    forked_from: str
    version: str
    reader_version: str
    redactor_version: str
    revision: int
    position: int


class StoredEntry(Struct, gc=False):
    session_id: int
    seq: int
    key: int
    role: Role
    at: int
    tool: str
    body_id: int
    text: str


class FileTouch(NamedTuple):
    session_id: int
    path: str
    edited: bool
    seq: int


class Span(NamedTuple):
    session_id: int
    started_at: int
    ended_at: int


class Tally(NamedTuple):
    name: str
    sessions: int
    entries: int
    ended_at: int


@dataclass(frozen=True)
class Filters:
    """Narrows sessions. Names are as a caller typed them; a session is in a date range if it overlaps it."""

    repository: str = ""
    person: str = ""
    source: str = ""
    branch: str = ""
    file: str = ""
    since: int | None = None
    until: int | None = None
    include_subagents: bool = True


_ENTRIES = select(entries, bodies.c.data).join(bodies, bodies.c.id == entries.c.body_id)
_FORWARDS, _BACKWARDS = (
    _ENTRIES.where(entries.c.session_id == bindparam("session"), bound)
    .order_by(order)
    .limit(bindparam("limit"))
    for bound, order in (
        (entries.c.seq >= bindparam("start"), entries.c.seq),
        (entries.c.seq <= bindparam("start"), entries.c.seq.desc()),
    )
)
_BY_IDS = select(sessions).where(sessions.c.id.in_(bindparam("ids", expanding=True)))
_TOUCHES = select(
    session_files.c.session_id, session_files.c.path, session_files.c.edited, session_files.c.seq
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


class Sessions:
    def __init__(self, database: Database, names: Names) -> None:
        self._database, self._names = database, names

    def by_ids(self, ids: Collection[int]) -> dict[int, StoredSession]:
        with self._database.read() as connection:
            rows = [
                row for some in chunks(list(ids)) for row in connection.execute(_BY_IDS, {"ids": some}).all()
            ]
        return {row.id: self._session(row) for row in rows}

    def find(self, reference: str, prefer_owner: str = "") -> StoredSession:
        """The session with this `sessionId`, or the one whose `uuid` is or starts with this."""
        text = reference.strip()
        found = self._where(or_(sessions.c.public_id == text, sessions.c.uuid == text))
        if not found and len(text) >= 4:
            found = self._where(func.lower(sessions.c.uuid).startswith(text.lower(), autoescape=True), 20)
            found = [session for session in found if not session.is_subagent] or found
        if len({session.uuid for session in found}) == 1:
            found = [session for session in found if session.owner == prefer_owner] or found
        if not found:
            raise NotFoundError(
                f"There is no session {one_line(text, 80)!r}. It may have been forgotten; "
                "`search` and `browse` give current ids."
            )
        if len(found) > 1:
            choices = ", ".join(f"{session.public_id} ({session.owner})" for session in found[:5])
            raise InvalidError(f"{text!r} fits several sessions. Give one sessionId: {choices}.")
        return found[0]

    def browse(
        self, filters: Filters, limit: int | None, after: tuple[int, int] | None = None
    ) -> list[StoredSession]:
        """Newest first by `(ended_at, id)`; `after` is that pair for the previous page's last session."""
        query = select(sessions).order_by(sessions.c.ended_at.desc(), sessions.c.id.desc()).limit(limit)
        if after:
            query = query.where(tuple_(sessions.c.ended_at, sessions.c.id) < after)
        query = query.where(*self._conditions(filters))
        with self._database.read() as connection:
            return [self._session(row) for row in connection.execute(query)]

    def spans(self, filters: Filters) -> list[Span]:
        query = select(sessions.c.id, sessions.c.started_at, sessions.c.ended_at).where(
            *self._conditions(filters)
        )
        with self._database.read() as connection:
            return [Span(*row) for row in connection.execute(query).all()]

    def uuids_of(self, owner: str, uuids: Sequence[str]) -> set[str]:
        """Those of the uuids that this person has published."""
        theirs = sessions.c.owner.in_(self._names.people.spellings(owner))
        return {s.uuid for some in chunks(uuids) for s in self._where(theirs & sessions.c.uuid.in_(some))}

    def subagents(self, parent: StoredSession) -> list[StoredSession]:
        return self._where(and_(sessions.c.parent_uuid == parent.uuid, self._same_client(parent)))

    def parents(self, children: Sequence[StoredSession]) -> dict[int, StoredSession]:
        """Each subagent's parent, by the subagent's id, where it is stored."""
        uuids = sorted({child.parent_uuid for child in children} - {""})
        found = [parent for some in chunks(uuids) for parent in self._where(sessions.c.uuid.in_(some))]
        known = {(parent.owner, parent.source, parent.uuid): parent for parent in found}
        wanted = {child.id: (child.owner, child.source, child.parent_uuid) for child in children}
        return {child: known[identity] for child, identity in wanted.items() if identity in known}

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
        query = _BACKWARDS if backwards else _FORWARDS
        if roles is not None:
            query = query.where(entries.c.role.in_([role.value for role in roles]))
        with self._database.read() as connection:
            rows = connection.execute(query, {"session": session_id, "start": start, "limit": limit}).all()
        return [_entry(row) for row in rows]

    def stream(self, session: StoredSession, start: int = 0) -> Iterator[StoredEntry]:
        """The entries that `session` counts, from `start` on, in bounded memory."""
        for first in range(start, session.entry_count, 128):
            yield from self.entries(session.id, first, min(128, session.entry_count - first))

    def entries_at(self, places: Sequence[tuple[int, int]]) -> dict[tuple[int, int], StoredEntry]:
        """Entries by `(session id, seq)`. The caller checks that their sessions are still there."""
        found = {}
        with self._database.read() as connection:
            for some in chunks(places, _PLACES):
                values = {}
                for n, (session_id, seq) in enumerate([*some, *[(0, 0)] * (_PLACES - len(some))]):
                    values[f"s{n}"], values[f"q{n}"] = session_id, seq
                for row in connection.execute(_AT_PLACES, values).all():
                    found[row[0], row[1]] = _entry(row)
        return found

    def files(self, session_id: int) -> list[FileTouch]:
        """What the session read and edited, in the order it last did."""
        query = _TOUCHES.where(session_files.c.session_id == session_id)
        with self._database.read() as connection:
            return [FileTouch(*row) for row in connection.execute(query.order_by("seq", "path", "edited"))]

    def touches(self, path: str, repository: str = "") -> list[FileTouch]:
        """Every reading and edit of a file, matched by whole segments from the end."""
        query = _TOUCHES.where(session_files.c.name == file_name(path))
        if repository:
            query = query.join(sessions, sessions.c.id == session_files.c.session_id)
            query = query.where(*self._conditions(Filters(repository=repository)))
        with self._database.read() as connection:
            found = [FileTouch(*row) for row in connection.execute(query).all()]
        matching = {other for other in {touch.path for touch in found} if same_file(path, other)}
        return [touch for touch in found if touch.path in matching]

    def tallies(self, by: Literal["owner", "repository"]) -> list[Tally]:
        """Most sessions first."""
        column, aliases = sessions.c[by], self._names.people if by == "owner" else self._names.repositories
        query = select(column, func.count(), func.sum(sessions.c.entry_count), func.max(sessions.c.ended_at))
        merged: dict[str, Tally] = {}
        with self._database.read() as connection:
            for stored_name, count, total, ended_at in connection.execute(query.group_by(column)):
                name = aliases.current(stored_name)
                old = merged.get(name, Tally(name, 0, 0, 0))
                merged[name] = Tally(
                    name, old.sessions + count, old.entries + int(total), max(old.ended_at, ended_at)
                )
        return sorted(merged.values(), key=lambda tally: (-tally.sessions, tally.name))

    def _conditions(self, filters: Filters) -> list[ColumnElement[bool]]:
        conditions: list[ColumnElement[bool]] = []
        if filters.repository:
            conditions.append(
                sessions.c.repository.in_(self._names.repositories_matching(filters.repository))
            )
        if filters.person:
            conditions.append(sessions.c.owner.in_(self._names.people_matching(filters.person)))
        if filters.source:
            conditions.append(sessions.c.source == source_name(filters.source))
        if filters.branch:
            conditions.append(sessions.c.branch == filters.branch.strip())
        if filters.file:
            ids = sorted({touch.session_id for touch in self.touches(filters.file)})
            # Written into the statement, since there can be more than a statement takes parameters.
            conditions.append(
                sessions.c.id.in_(bindparam("touching", ids, expanding=True, literal_execute=True))
            )
        if filters.since is not None:
            conditions.append(sessions.c.ended_at >= filters.since)
        if filters.until is not None:
            conditions.append(sessions.c.started_at <= filters.until)
        if not filters.include_subagents:
            conditions.append(~sessions.c.is_subagent)
        return conditions

    def _same_client(self, session: StoredSession) -> ColumnElement[bool]:
        owners = self._names.people.spellings(session.owner)
        return and_(sessions.c.source == session.source, sessions.c.owner.in_(owners))

    def _where(self, condition: ColumnElement[bool], limit: int | None = None) -> list[StoredSession]:
        with self._database.read() as connection:
            rows = connection.execute(select(sessions).where(condition).limit(limit)).all()
        return sorted(map(self._session, rows), key=lambda session: (session.started_at, session.id))

    def _session(self, row: AnyRow) -> StoredSession:
        session = StoredSession(*row)
        session.owner = self._names.people.current(session.owner)
        session.repository = self._names.repositories.current(session.repository)
        return session


def _entry(row: AnyRow) -> StoredEntry:
    session_id, seq, key, role, at, tool, body_id, data = row
    return StoredEntry(session_id, seq, key, _ROLES[role], at, tool, body_id, body_store.unpack(data))
