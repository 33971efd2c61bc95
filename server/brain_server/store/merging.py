"""Writing sessions, and telling a publisher what is missing."""

import copy
import hashlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

import msgspec
from sqlalchemy import ColumnElement, Connection, bindparam, select

from brain_server.store import bodies as body_store
from brain_server.store.audiences import (
    audience_of,
    inherited_audience,
    narrow,
    narrow_records,
    narrow_subagents,
    others_column,
)
from brain_server.store.bodies import Packed
from brain_server.store.copies import as_stored
from brain_server.store.database import AnyRow, Database, chunks, insert_rows
from brain_server.store.forgetting import Forgetting, Identity, remove_session, withdraw
from brain_server.store.forks import ForgottenMarks
from brain_server.store.growing import Growth, insert_files, stored_entries, with_files
from brain_server.store.incoming import BODY_FIELD, EntryRow, Incoming
from brain_server.store.lessons import recheck_lessons
from brain_server.store.log import ChangeKind, Log, Write
from brain_server.store.names import Names
from brain_server.store.retractions import note_retraction
from brain_server.store.rights import Rights
from brain_server.store.schema import entries, remembered_searches, sessions
from brain_server.store.titles import title_after
from brain_sync.format import times
from brain_sync.format.archive import ArchivedSession
from brain_sync.format.protocol import Closed, Closing, SessionVersion, Uploaded
from brain_sync.format.sessions import DOCUMENT

SessionState = Literal["missing", "current", "forgotten"]

BYTES_PER_WRITE = 16 << 20

_BODIES_PER_WRITE = 4_000
_CLOSINGS_PER_WRITE = 50

_STORED = (
    select(sessions)
    .where(sessions.c.uuid == bindparam("uuid"), sessions.c.source == bindparam("source"))
    .where(sessions.c.owner.in_(bindparam("owners", expanding=True)))
    .order_by(sessions.c.id)
)


@dataclass
class _Batch:
    """One transaction's sessions. Their new entries are gathered, so that all need one insert."""

    write: Write
    owner: str
    owners: list[str]  # each name that the owner has had
    packed: Packed
    forgotten: ForgottenMarks | None
    result: Uploaded = field(default_factory=Uploaded)
    waiting: dict[int, list[EntryRow]] = field(default_factory=dict)  # by session id
    replaced: list[str] = field(default_factory=list)  # public ids

    def merge(self, incoming: Incoming, session: AnyRow | None) -> None:
        """Store one version. `session` is the row that is stored for it already."""
        if session and session.id in self.waiting:  # a second slice must see the first
            self.flush()
        replaces = incoming.line.replace
        if session and session.source == DOCUMENT and (session.version or replaces):
            # Two versions of a document do not add up, so the later one stands.
            replaces = _is_later_document(incoming, session)
            if not replaces:
                return
        stored = stored_entries(self.write.connection, session.id) if session else {}
        if not replaces:
            incoming = as_stored(incoming, stored)
        if self.forgotten:
            incoming = self.forgotten.removed_from(incoming, stored, self.packed)

        header = incoming.header
        audience = self._audience(incoming, session)
        narrow_subagents(self.write, self.owners, header.source, header.uuid, audience)
        if session and not replaces:
            self._grow(incoming, session, stored, audience)
            return
        if session:
            self._make_way(session, audience)
        if incoming.entries:
            self._create(incoming, session, audience)
        else:
            self.result.forgotten += 1

    def flush(self) -> None:
        """Store the entries that have been gathered."""
        digests = dict.fromkeys(row.body for rows in self.waiting.values() for row in rows)
        ids = body_store.ensure(self.write.connection, digests, self.packed)
        rows = [
            (session_id, *row[:BODY_FIELD], ids[row.body], *row[BODY_FIELD + 1 :])
            for session_id, waiting in self.waiting.items()
            for row in waiting
        ]
        insert_rows(self.write.connection, entries, rows)
        self.waiting = {}
        while self.replaced:
            recheck_lessons(self.write, self.replaced.pop())

    def _audience(self, incoming: Incoming, session: AnyRow | None) -> set[str]:
        """Only `--republish` is taken at its word. A document is replaced whenever it changes."""
        header = incoming.header
        audience = set(header.repositories)
        if incoming.line.replace and header.source != DOCUMENT:
            return audience
        if session:
            audience |= audience_of(session)
        return audience | inherited_audience(self.write.connection, self.owners, header)

    def _make_way(self, session: AnyRow, audience: set[str]) -> None:
        """Remove a session for its new version. Its lessons are checked once that version's entries are in."""
        remove_session(self.write, session)
        note_retraction(self.write.connection, session.public_id)
        narrow_records(self.write, session.public_id, audience)
        self.replaced.append(session.public_id)

    def _grow(
        self, incoming: Incoming, session: AnyRow, stored: dict[int, EntryRow], audience: set[str]
    ) -> None:
        if narrow(self.write, session, audience):
            session = self.write.connection.execute(select(sessions).where(sessions.c.id == session.id)).one()
        growth = Growth(self.write, session, stored, incoming, self.packed)
        growth.apply()
        self._add(session.id, growth.new)

    def _create(self, incoming: Incoming, replaced: AnyRow | None, audience: set[str]) -> None:
        header = incoming.header
        rows = incoming.rows({})
        session_id = self.write.log(ChangeKind.SESSION)
        published_at = min(incoming.published_at or times.LATEST, times.now())
        values = msgspec.structs.asdict(header) | {
            "id": session_id,
            "public_id": public_id(self.owner, header.source, header.uuid),
            "owner": self.owner,
            "other_repositories": others_column(audience, header.repository),
            "started_at": min(header.started_at, published_at),
            "ended_at": min(header.ended_at, published_at),
            "read_at": min(header.read_at, times.now()),
            "published_at": published_at,
            "entry_count": len(rows),
            "distilled": min(incoming.distilled, len(rows)),
            "revision": 0,
            "position": session_id,
        }
        del values["erases_undone"]
        if replaced:
            values["public_id"] = replaced.public_id
            values["owner"] = replaced.owner
            values["title"] = header.title and title_after(replaced.title, header.title)
        self.write.connection.execute(sessions.insert(), values)
        insert_files(self.write.connection, session_id, with_files({}, incoming.line.files, rows))
        self._add(session_id, rows)

    def _add(self, session_id: int, rows: list[EntryRow]) -> None:
        self.waiting[session_id] = rows
        self.result.sessions += 1
        self.result.entries += len(rows)


def _is_later_document(incoming: Incoming, stored: AnyRow) -> bool:
    """`brain-sync add` asks Git which is the later. An old archive or a vault is judged here."""
    header = incoming.header
    if incoming.line.replace:
        return bool(header.read_at >= stored.read_at)
    return bool(header.version != stored.version and header.ended_at > stored.ended_at)


def public_id(owner: str, source: str, uuid: str) -> str:
    """The same wherever the session is stored, so that links survive a restore, an import or a move."""
    return "s_" + hashlib.sha256(f"{owner}\0{source}\0{uuid}".encode()).hexdigest()[:16]


class Merging:
    """A version is stored whole or not at all, and storing it again changes nothing."""

    def __init__(self, database: Database, log: Log, names: Names, forgetting: Forgetting) -> None:
        self._database = database
        self._log = log
        self._names = names
        self._forgetting = forgetting

    def limited_to(self, rights: Rights) -> Self:
        """For a publisher to whom their own sessions in a hidden repository are absent, and closed."""
        limited = copy.copy(self)
        limited._names = self._names.limited_to(rights)
        return limited

    def states(self, owner: str, asked: Sequence[SessionVersion]) -> list[SessionState]:
        """For each version asked about, whether it is stored."""
        query = select(sessions.c.source, sessions.c.uuid, sessions.c.version).where(self._visible_of(owner))
        with self._database.read() as connection:
            buried = self._forgetting.buried(connection, owner)
            stored = {
                tuple(row)
                for some in chunks([session.uuid for session in asked])
                for row in connection.execute(query.where(sessions.c.uuid.in_(some))).all()
            }

        # A subagent that was never published is forgotten with its parent all the same.
        children = defaultdict(list)
        for session in asked:
            children[session.source, session.parent_uuid].append((session.source, session.uuid))
        waiting = list(buried)
        while waiting:
            orphans = children.pop(waiting.pop(), [])
            buried.update(orphans)
            waiting += orphans

        def state(session: SessionVersion) -> SessionState:
            if (session.source, session.uuid) in buried:
                return "forgotten"
            return "current" if (session.source, session.uuid, session.version) in stored else "missing"

        return [state(session) for session in asked]

    def held(self, owner: str, digests: Collection[str]) -> set[str]:
        """Those that this person's own sessions hold. Other people's text does not count as present."""
        holders = self._visible_of(owner)
        with self._database.read() as connection:
            return body_store.held_by(connection, holders, digests)

    def body(self, digest: str, packed: Packed) -> str:
        """A body from the store, or else from `packed`."""
        with self._database.read() as connection:
            return body_store.read_body(connection, digest, packed)

    def store_bodies(self, sizes: dict[str, int], packed: Packed, scrubs_known: int | None = None) -> None:
        """Store a large session's texts ahead of it, in short writes. Until `merge` they are unreachable."""
        batch = []
        total = 0
        for number, (digest, size) in enumerate(sizes.items(), 1):
            batch.append(digest)
            total += size
            if len(batch) >= _BODIES_PER_WRITE or total >= BYTES_PER_WRITE or number == len(sizes):
                with self._log.write(scrubs_known) as write:
                    body_store.ensure(write.connection, batch, packed)
                batch = []
                total = 0

    def merge(
        self, owner: str, batch: Sequence[ArchivedSession], packed: Packed, scrubs_known: int | None = None
    ) -> Uploaded:
        """Store sessions in one transaction."""
        owners = self._names.people.spellings(owner)
        with self._log.write(scrubs_known) as write:
            buried = self._forgetting.buried(write.connection, owner)
            forgotten = ForgottenMarks(write.connection, owners) if buried else None
            writing = _Batch(write, owner, owners, packed, forgotten)
            for incoming in map(Incoming.of, batch):
                header = incoming.header
                row = _stored_row(write.connection, owners, header.source, header.uuid)
                if {(header.source, header.uuid), (header.source, header.parent_uuid)} & buried:
                    self._forgetting.bury(write, Identity(owner, header.source, header.uuid))
                    buried.add((header.source, header.uuid))
                    writing.result.forgotten += 1
                elif row and not self._names.shows(row.repository, row.other_repositories):
                    writing.result.refused += 1
                else:
                    writing.merge(incoming, row)
            writing.flush()
        return writing.result

    def close(self, owner: str, closings: Sequence[Closing]) -> Closed:
        """Narrow or withdraw this person's stored sessions, each with its subagents."""
        owners = self._names.people.spellings(owner)
        closed = Closed()
        for some in chunks(closings, _CLOSINGS_PER_WRITE):
            with self._log.write() as write:
                for closing in some:
                    row = _stored_row(write.connection, owners, closing.source, closing.uuid)
                    if not row or not self._names.shows(row.repository, row.other_repositories):
                        continue
                    if closing.withdraw:
                        closed.withdrawn += _withdraw_with_subagents(write, owners, row)
                    elif narrow(write, row, closing.repositories):
                        narrow_subagents(write, owners, row.source, row.uuid, closing.repositories)
                        closed.narrowed.append(row.uuid)
        return closed

    def _visible_of(self, owner: str) -> ColumnElement[bool]:
        theirs = sessions.c.owner.in_(self._names.people.spellings(owner))
        return theirs & self._names.visible(sessions.c.repository) & self._names.others_visible(sessions)


def _stored_row(connection: Connection, owners: list[str], source: str, uuid: str) -> AnyRow | None:
    return connection.execute(_STORED, {"uuid": uuid, "source": source, "owners": owners}).first()


def _withdraw_with_subagents(write: Write, owners: list[str], root: AnyRow) -> list[str]:
    """Returns their uuids."""
    same_client = select(sessions).where(sessions.c.source == root.source, sessions.c.owner.in_(owners))
    withdrawn = []
    waiting = [root]
    while waiting:
        session = waiting.pop()
        withdraw(write, session)
        write.connection.execute(remembered_searches.delete().filter_by(session=session.public_id))
        withdrawn.append(session.uuid)
        waiting += write.connection.execute(same_client.where(sessions.c.parent_uuid == session.uuid))
    return withdrawn
