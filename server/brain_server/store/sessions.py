"""Reading sessions. Whatever these return has not been forgotten, and ran only where `names` shows."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from msgspec import Struct
from sqlalchemy import Column, ColumnElement, and_, bindparam, case, func, or_, select, tuple_

from brain_server.store.audiences import others_in
from brain_server.store.database import AnyRow, chunks
from brain_server.store.schema import bodies, entries, merges, session_files, sessions
from brain_server.store.transcripts import NOBODY, WITH_TEXT, Origin, Transcripts, stored_entry
from brain_server.store.transcripts import StoredEntry as StoredEntry
from brain_sync.format import times
from brain_sync.format.errors import InvalidError, NotFoundError
from brain_sync.format.paths import file_name, same_file
from brain_sync.format.sessions import DOCUMENT, Role, source_name
from brain_sync.format.text import one_line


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
    published_at: int = 0  # when it last gained entries; it neither starts nor ends after this
    parent_call: int = 0
    other_repositories: tuple[str, ...] = ()  # that it or its parent ran in
    read_at: int = 0
    distilled: int = 0  # how many of its entries, by `seq`, someone has read through `distill`

    @property
    def audience(self) -> tuple[str, ...]:
        """Every repository that a reader must be allowed to see, sorted."""
        return tuple(sorted({self.repository, *self.other_repositories}))


def stored_session(row: AnyRow) -> StoredSession:
    """The session in a row of `sessions`, under the names that it is stored with."""
    session = StoredSession(*row)
    session.other_repositories = others_in(row.other_repositories)
    return session


class FileTouch(NamedTuple):
    """The last time that a session read, or edited, one file."""

    session_id: int
    path: str
    edited: bool
    seq: int
    repository: str = ""  # if the file is not in the session's own


class Span(NamedTuple):
    """When a session ran."""

    session_id: int
    started_at: int
    ended_at: int


class Tally(NamedTuple):
    """How much one person or repository has."""

    name: str
    sessions: int
    entries: int
    ended_at: int
    subagents: int = 0  # how many of the sessions are subagents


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
    include_documents: bool = True
    changed_after: int = 0  # a position in the log
    only_undistilled: bool = False  # those with entries that nobody has read through `distill`


_SHORTEST_PREFIX = 4
_PREFIX_MATCHES = 20
_CHOICES_NAMED = 5
_ENTRIES_PER_READ = 128

_BY_IDS = select(sessions).where(sessions.c.id.in_(bindparam("ids", expanding=True)))
_STRETCH = (
    WITH_TEXT.join(sessions, sessions.c.id == entries.c.session_id)  # which has no row once it is forgotten
    .where(entries.c.session_id == bindparam("session"))
    .where(entries.c.seq.between(bindparam("first"), bindparam("last")))
    .order_by(entries.c.seq)
)
_TOUCHES = select(
    session_files.c.session_id,
    session_files.c.path,
    session_files.c.edited,
    session_files.c.seq,
    session_files.c.repository,
).join(sessions, sessions.c.id == session_files.c.session_id)


class Sessions(Transcripts):
    """Finds sessions and their files, beside reading their entries."""

    def by_ids(self, ids: Collection[int]) -> dict[int, StoredSession]:
        """Those that are gone or hidden are left out."""
        with self._database.read() as connection:
            rows = [
                row for some in chunks(list(ids)) for row in connection.execute(_BY_IDS, {"ids": some}).all()
            ]
        return {row.id: self._session(row) for row in rows if self._is_visible(row)}

    def find(self, reference: str, prefer_owner: str = "") -> StoredSession:
        """The session with this `sessionId`, or the one whose `uuid` is or starts with this."""
        text = reference.strip()
        found = self._where(or_(sessions.c.public_id == text, sessions.c.uuid == text))
        if not found and len(text) >= _SHORTEST_PREFIX:
            starts = func.lower(sessions.c.uuid).startswith(text.lower(), autoescape=True)
            found = self._where(and_(starts, *self._conditions(Filters())), _PREFIX_MATCHES)
            found = [session for session in found if not session.is_subagent] or found
        if len({session.uuid for session in found}) == 1:
            found = [session for session in found if session.owner == prefer_owner] or found
        if not found:
            raise NotFoundError(
                f"There is no session {one_line(text, 80)!r}. It may have been forgotten; "
                "`search` and `browse` give current ids."
            )
        if len(found) > 1:
            choices = ", ".join(
                f"{session.public_id} ({session.owner})" for session in found[:_CHOICES_NAMED]
            )
            raise InvalidError(f"{text!r} fits several sessions. Give one sessionId: {choices}.")
        return found[0]

    def with_uuid(self, uuid: str) -> list[StoredSession]:
        """Everyone's sessions that have exactly this id from their client."""
        return self._where(sessions.c.uuid == uuid)

    def own(self, owner: str, reference: str) -> StoredSession | None:
        """This person's session with exactly this `sessionId` or `uuid`."""
        named = or_(sessions.c.public_id == reference.strip(), sessions.c.uuid == reference.strip())
        theirs = sessions.c.owner.in_(self._names.people.spellings(owner))
        return next(iter(self._where(named & theirs)), None)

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
        """In no set order. It is far quicker than `browse`."""
        query = select(sessions.c.id, sessions.c.started_at, sessions.c.ended_at).where(
            *self._conditions(filters)
        )
        with self._database.read() as connection:
            return [Span(*row) for row in connection.execute(query).all()]

    def latest_position(self, filters: Filters) -> int:
        """In the log, of the last change to these sessions or to their repositories' merges; else 0."""
        queries = (
            select(func.max(sessions.c.position)).where(*self._conditions(filters)),
            select(func.max(merges.c.position)).where(self._among(merges.c.repository, filters.repository)),
        )
        with self._database.read() as connection:
            return max(connection.scalar(query) or 0 for query in queries)

    def latest_by_week(self, now: int, weeks: int) -> dict[str, list[int]]:
        """For each repository, the last `ended_at` in each of the weeks before `now`, and in all time before."""
        ago = (now - sessions.c.ended_at) // (7 * times.DAY)
        dated = select(
            sessions.c.repository, sessions.c.ended_at, case((ago < weeks, ago), else_=weeks).label("week")
        )
        found = dated.where(*self._conditions(Filters(until=now, include_documents=False))).subquery()
        query = select(found.c.repository, func.max(found.c.ended_at)).group_by(
            found.c.repository, found.c.week
        )
        latest = defaultdict(list)
        with self._database.read() as connection:
            for repository, ended_at in connection.execute(query):
                latest[self._names.repositories.current(repository)].append(ended_at)
        return dict(latest)

    def uuids_of(self, owner: str, uuids: Sequence[str]) -> set[str]:
        """Those of the uuids that this person has published."""
        theirs = sessions.c.owner.in_(self._names.people.spellings(owner))
        found = (self._where(theirs & sessions.c.uuid.in_(some)) for some in chunks(uuids))
        return {session.uuid for some in found for session in some}

    def owned_by(self, owner: str, source: str = "") -> list[StoredSession]:
        """This person's sessions, or those of them from one source, oldest first."""
        theirs: ColumnElement[bool] = sessions.c.owner.in_(self._names.people.spellings(owner))
        if source:
            theirs &= sessions.c.source == source
        return self._where(theirs)

    def digests(self, session: StoredSession) -> list[str]:
        """The hashes of its entries' bodies, by `seq`."""
        query = select(bodies.c.digest).join(entries, entries.c.body_id == bodies.c.id)
        with self._database.read() as connection:
            found = connection.scalars(
                query.where(entries.c.session_id == session.id).order_by(entries.c.seq)
            )
            return [digest.hex() for digest in found]

    def subagents(self, parent: StoredSession) -> list[StoredSession]:
        """Its own, not theirs, oldest first."""
        return self._where(and_(sessions.c.parent_uuid == parent.uuid, self._same_client(parent)))

    def parents(self, children: Sequence[StoredSession]) -> dict[int, StoredSession]:
        """Each subagent's parent, by the subagent's id, where it is stored."""
        uuids = sorted({child.parent_uuid for child in children} - {""})
        found = [parent for some in chunks(uuids) for parent in self._where(sessions.c.uuid.in_(some))]
        known = {(parent.owner, parent.source, parent.uuid): parent for parent in found}
        wanted = {child.id: (child.owner, child.source, child.parent_uuid) for child in children}
        return {child: known[identity] for child, identity in wanted.items() if identity in known}

    def starting_calls(self, parent: StoredSession) -> dict[int, int]:
        """The seq of the call that started each of its subagents, by the subagent's id, where that is known."""
        wanted = {child.id: child.parent_call for child in self.subagents(parent) if child.parent_call}
        query = select(entries.c.call, entries.c.seq).where(
            entries.c.session_id == parent.id, entries.c.role == Role.TOOL_CALL.value
        )
        with self._database.read() as connection:
            seqs = {row.call: row.seq for row in connection.execute(query)} if wanted else {}
        return {child: seqs[call] for child, call in wanted.items() if call in seqs}

    def stream(self, session: StoredSession, start: int = 0, end: int | None = None) -> Iterator[StoredEntry]:
        """The entries from `start` up to `end`, or to the last that `session` counts, in bounded memory."""
        origin = Origin(session.owner, session.published_at, session.read_at, session.reader_version)
        end = session.entry_count if end is None else end
        # A statement that is built anew is also hashed anew, which takes as long as reading the stretch.
        is_unlimited = self._names.rights.is_everything
        query = _STRETCH if is_unlimited else _STRETCH.where(*self._conditions(Filters()))
        for first in range(start, end, _ENTRIES_PER_READ):
            stretch = {"session": session.id, "first": first, "last": min(first + _ENTRIES_PER_READ, end) - 1}
            with self._database.read() as connection:
                rows = connection.execute(query, stretch).all()
            for row in rows:
                yield self._as_seen(stored_entry(row), origin, NOBODY)

    def files(self, session_id: int) -> list[FileTouch]:
        """What the session read and edited, in the order it last did."""
        query = _TOUCHES.where(session_files.c.session_id == session_id).order_by("seq", "path", "edited")
        place = (sessions.c.repository.label("filed_under"), sessions.c.other_repositories)
        with self._database.read() as connection:
            rows = connection.execute(query.add_columns(*place)).all()
        if not rows or not self._names.shows(rows[0].filed_under, rows[0].other_repositories):
            return []
        return self._visible_touches(rows)

    def touches(self, path: str, repository: str = "") -> list[FileTouch]:
        """Every reading and edit of a file, matched by whole segments from the end.

        With a `repository`, only those of its files, whichever repository the session itself is in.
        """
        query = _TOUCHES.where(session_files.c.name == file_name(path), *self._conditions(Filters()))
        if repository:
            home = func.coalesce(func.nullif(session_files.c.repository, ""), sessions.c.repository)
            query = query.where(home.in_(self._names.repositories_matching(repository)))
        with self._database.read() as connection:
            found = self._visible_touches(connection.execute(query).all())
        matching = {other for other in {touch.path for touch in found} if same_file(path, other)}
        return [touch for touch in found if touch.path in matching]

    def tallies(self, by: Literal["owner", "repository"]) -> list[Tally]:
        """Most sessions first."""
        column = sessions.c[by]
        aliases = self._names.people if by == "owner" else self._names.repositories
        query = select(
            column,
            func.count(),
            func.sum(sessions.c.entry_count),
            func.max(sessions.c.ended_at),
            func.count().filter(sessions.c.is_subagent),
        ).where(*self._conditions(Filters()))
        merged: dict[str, Tally] = {}
        with self._database.read() as connection:
            for stored_name, count, total, ended_at, subagents in connection.execute(query.group_by(column)):
                name = aliases.current(stored_name)
                old = merged.get(name, Tally(name, 0, 0, 0))
                merged[name] = Tally(
                    name,
                    old.sessions + count,
                    old.entries + int(total),
                    max(old.ended_at, ended_at),
                    old.subagents + subagents,
                )
        return sorted(merged.values(), key=lambda tally: (-tally.sessions, tally.name))

    def _conditions(self, filters: Filters) -> list[ColumnElement[bool]]:
        conditions = [
            self._among(sessions.c.repository, filters.repository),
            self._names.others_visible(sessions),
        ]
        if filters.person:
            conditions.append(sessions.c.owner.in_(self._names.people_matching(filters.person)))
        if filters.source:
            conditions.append(sessions.c.source == source_name(filters.source))
        if filters.branch:
            conditions.append(sessions.c.branch == filters.branch.strip())
        if filters.file:
            ids = sorted({touch.session_id for touch in self.touches(filters.file, filters.repository)})
            # Written into the statement, since there can be more than a statement takes parameters.
            conditions.append(
                sessions.c.id.in_(bindparam("touching", ids, expanding=True, literal_execute=True))
            )
        if filters.since is not None:
            conditions.append(sessions.c.ended_at >= filters.since)
        if filters.until is not None:
            conditions.append(sessions.c.started_at <= filters.until)
        if filters.changed_after:
            conditions.append(sessions.c.position > filters.changed_after)
        if filters.only_undistilled:
            conditions.append(sessions.c.distilled < sessions.c.entry_count)
        if not filters.include_subagents:
            conditions.append(~sessions.c.is_subagent)
        if not filters.include_documents:
            conditions.append(sessions.c.source != DOCUMENT)
        return conditions

    def _among(self, column: Column[str], repository: str) -> ColumnElement[bool]:
        """The repositories that may be seen, or those of them that a filter names."""
        if repository:
            return column.in_(self._names.repositories_matching(repository))
        return self._names.visible(column)

    def _visible_touches(self, rows: Sequence[AnyRow]) -> list[FileTouch]:
        """A file in another repository is shown only to those who may see that one too."""
        current = self._names.repositories.current
        return [
            FileTouch(row.session_id, row.path, row.edited, row.seq, current(row.repository))
            for row in rows
            if not row.repository or self._names.is_visible(row.repository)
        ]

    def _same_client(self, session: StoredSession) -> ColumnElement[bool]:
        owners = self._names.people.spellings(session.owner)
        return and_(sessions.c.source == session.source, sessions.c.owner.in_(owners))

    def _where(self, condition: ColumnElement[bool], limit: int | None = None) -> list[StoredSession]:
        with self._database.read() as connection:
            rows = connection.execute(select(sessions).where(condition).limit(limit)).all()
        found = map(self._session, filter(self._is_visible, rows))
        return sorted(found, key=lambda session: (session.started_at, session.id))

    def _is_visible(self, row: AnyRow) -> bool:
        """For a few rows, this is quicker than listing what may be seen."""
        return self._names.shows(row.repository, row.other_repositories)

    def _session(self, row: AnyRow) -> StoredSession:
        session = stored_session(row)
        session.owner = self._names.people.current(session.owner)
        session.repository = self._names.repositories.current(session.repository)
        session.other_repositories = self._names.current_others(
            session.other_repositories, session.repository
        )
        return session
