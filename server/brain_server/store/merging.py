"""Writing sessions. A new version adds the entries that are not stored yet, and erases none."""

import hashlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from sqlalchemy import Connection, bindparam, select

from brain_server.store import bodies as body_store
from brain_server.store.database import AnyRow, Database, chunks, insert_rows
from brain_server.store.forgetting import Forgetting, Identity, remove_session
from brain_server.store.log import ChangeKind, Log, Write
from brain_server.store.names import Names
from brain_server.store.schema import bodies, entries, session_files, sessions
from brain_server.store.scrubbed import MARK
from brain_sync.format.archive import ArchivedSession
from brain_sync.format.paths import file_name
from brain_sync.format.protocol import SessionVersion, Uploaded
from brain_sync.format.sessions import EntryRef, SessionHeader

Packed = Callable[[str], bytes]  # a body's compressed text, by digest
SessionState = Literal["missing", "current", "forgotten"]

_BODIES_PER_WRITE = 4_000
_BYTES_PER_WRITE = 16 << 20

_STORED = (
    select(sessions)
    .where(sessions.c.uuid == bindparam("uuid"), sessions.c.source == bindparam("source"))
    .where(sessions.c.owner.in_(bindparam("owners", expanding=True)))
    .order_by(sessions.c.id)
)
_FILES = select(session_files.c.path, session_files.c.edited, session_files.c.seq).where(
    session_files.c.session_id == bindparam("session")
)


class _Stored(NamedTuple):
    seq: int
    digest: str


@dataclass
class _Rows:
    """New entries, gathered so that a batch of sessions needs one insert."""

    waiting: list[tuple[int, int, EntryRef]] = field(default_factory=list)  # session id, seq, entry
    sessions: set[int] = field(default_factory=set)

    def flush(self, connection: Connection, packed: Packed) -> None:
        ids = body_store.ensure(connection, dict.fromkeys(ref.body for _, _, ref in self.waiting), packed)
        rows = [
            (session_id, seq, ref.key, ref.role.value, ref.at, ref.tool, ids[ref.body])
            for session_id, seq, ref in self.waiting
        ]
        insert_rows(connection, entries, rows)
        self.waiting, self.sessions = [], set()


def public_id(owner: str, source: str, uuid: str) -> str:
    """The same wherever the session is stored, so that links survive a restore, an import or a move."""
    return "s_" + hashlib.sha256(f"{owner}\0{source}\0{uuid}".encode()).hexdigest()[:16]


class Merging:
    def __init__(self, database: Database, log: Log, names: Names, forgetting: Forgetting) -> None:
        self._database, self._log, self._names, self._forgetting = database, log, names, forgetting

    def states(self, owner: str, asked: Sequence[SessionVersion]) -> list[SessionState]:
        owners = self._names.people.spellings(owner)
        query = select(sessions.c.source, sessions.c.uuid, sessions.c.version).where(
            sessions.c.owner.in_(owners)
        )
        with self._database.read() as connection:
            buried = self._forgetting.buried(connection, owner)
            stored = {
                tuple(row)
                for some in chunks([session.uuid for session in asked])
                for row in connection.execute(query.where(sessions.c.uuid.in_(some))).all()
            }

        # A subagent that was never published is forgotten with its parent all the same.
        while orphans := {(s.source, s.uuid) for s in asked if (s.source, s.parent_uuid) in buried} - buried:
            buried |= orphans

        def state(session: SessionVersion) -> SessionState:
            if (session.source, session.uuid) in buried:
                return "forgotten"
            return "current" if (session.source, session.uuid, session.version) in stored else "missing"

        return [state(session) for session in asked]

    def held(self, owner: str, digests: Collection[str]) -> set[str]:
        with self._database.read() as connection:
            return body_store.held_by(connection, self._names.people.spellings(owner), digests)

    def store_bodies(self, sizes: dict[str, int], packed: Packed, scrubs_known: int | None = None) -> None:
        """Store a large session's texts ahead of it, in short writes. Until `merge` they are unreachable."""
        batch, total = [], 0
        for number, (digest, size) in enumerate(sizes.items(), 1):
            batch.append(digest)
            total += size
            if len(batch) >= _BODIES_PER_WRITE or total >= _BYTES_PER_WRITE or number == len(sizes):
                with self._log.write(scrubs_known) as write:
                    body_store.ensure(write.connection, batch, packed)
                batch, total = [], 0

    def merge(
        self, owner: str, batch: Sequence[ArchivedSession], packed: Packed, scrubs_known: int | None = None
    ) -> Uploaded:
        """Store sessions in one transaction."""
        result, rows = Uploaded(), _Rows()
        with self._log.write(scrubs_known) as write:
            buried = self._forgetting.buried(write.connection, owner)
            for archived in batch:
                header = archived.line.session
                if {(header.source, header.uuid), (header.source, header.parent_uuid)} & buried:
                    self._forgetting.bury(write, Identity(owner, header.source, header.uuid))
                    buried.add((header.source, header.uuid))
                    result.forgotten += 1
                    continue
                row = self._stored_row(write.connection, owner, header)
                if row and row.id in rows.sessions:  # a second slice must see the first
                    rows.flush(write.connection, packed)
                if row and archived.line.replace:
                    remove_session(write, row.id)
                    added = self._create(write, row.owner, row.public_id, archived, rows)
                elif row:
                    added = _grow(write, row, archived, rows, packed)
                else:
                    identity = public_id(owner, header.source, header.uuid)
                    added = self._create(write, owner, identity, archived, rows)
                result.sessions += 1
                result.entries += added
            rows.flush(write.connection, packed)
        return result

    def _stored_row(self, connection: Connection, owner: str, header: SessionHeader) -> AnyRow | None:
        owners = self._names.people.spellings(owner)
        return connection.execute(
            _STORED, {"uuid": header.uuid, "source": header.source, "owners": owners}
        ).first()

    def _create(self, write: Write, owner: str, identity: str, archived: ArchivedSession, rows: _Rows) -> int:
        header, session_id = archived.line.session, write.log(ChangeKind.SESSION)
        values = {name: getattr(header, name) for name in header.__struct_fields__}
        values |= {"id": session_id, "public_id": identity, "owner": owner, "position": session_id}
        write.connection.execute(
            sessions.insert(), values | {"entry_count": len(archived.entries), "revision": 0}
        )
        rows.waiting += [(session_id, seq, ref) for seq, ref in enumerate(archived.entries)]
        rows.sessions.add(session_id)
        _note_files(
            write.connection, session_id, archived, {ref.key: n for n, ref in enumerate(archived.entries)}
        )
        return len(archived.entries)


def _grow(write: Write, row: AnyRow, archived: ArchivedSession, rows: _Rows, packed: Packed) -> int:
    connection, header = write.connection, archived.line.session
    query = select(entries.c.key, entries.c.seq, bodies.c.digest).join(
        bodies, bodies.c.id == entries.c.body_id
    )
    found = connection.execute(query.where(entries.c.session_id == row.id)).all()
    stored = {key: _Stored(seq, digest.hex()) for key, seq, digest in found}
    new = [ref for ref in archived.entries if ref.key not in stored]
    differing = [ref for ref in archived.entries if ref.key in stored and stored[ref.key].digest != ref.body]
    extended = [ref for ref in differing if _extend(connection, row.id, stored[ref.key], ref.body, packed)]

    values: dict[str, object] = {}
    if header.ended_at >= row.ended_at:  # an old archive rolls back no title or branch either
        described = (
            "title",
            "branch",
            "model",
            "repository",
            "ended_at",
            "reader_version",
            "redactor_version",
        )
        values = {name: getattr(header, name) for name in described if getattr(header, name)}
    if row.title.endswith(f"{MARK}…"):  # it was cut in mid-secret, and no fingerprint knows that half
        values.pop("title", None)
    values = {name: value for name, value in values.items() if value != getattr(row, name)}
    if new or extended or values:
        values |= {
            "started_at": min(row.started_at, header.started_at),
            "entry_count": row.entry_count + len(new),
            "revision": row.revision + bool(extended),
            "position": write.log(ChangeKind.SESSION, row.id),
        }
    connection.execute(
        sessions.update().where(sessions.c.id == row.id).values(version=header.version, **values)
    )

    placed = {ref.key: seq for seq, ref in enumerate(new, row.entry_count)}
    rows.waiting += [(row.id, placed[ref.key], ref) for ref in new]
    rows.sessions.add(row.id)
    _note_files(connection, row.id, archived, {key: entry.seq for key, entry in stored.items()} | placed)
    return len(new)


def _extend(connection: Connection, session_id: int, old: _Stored, digest: str, packed: Packed) -> bool:
    """Take the rest of a reply that was first published while the agent was still writing it."""

    def text(wanted: str) -> str:
        data = connection.scalar(select(bodies.c.data).where(bodies.c.digest == bytes.fromhex(wanted)))
        return body_store.unpack(data or packed(wanted))

    if not text(digest).startswith(text(old.digest)):
        return False
    body_id = body_store.ensure(connection, [digest], packed)[digest]
    at_place = entries.update().where(entries.c.session_id == session_id, entries.c.seq == old.seq)
    connection.execute(at_place.values(body_id=body_id))
    return True


def _note_files(
    connection: Connection, session_id: int, archived: ArchivedSession, seqs: dict[int, int]
) -> None:
    if not archived.line.files:
        return
    stored = {
        (path, edited): seq for path, edited, seq in connection.execute(_FILES, {"session": session_id})
    }
    latest = stored.copy()
    for file in archived.line.files:
        latest[file.path, file.edited] = max(seqs.get(file.key, 0), latest.get((file.path, file.edited), 0))
    if latest != stored:
        if stored:
            connection.execute(session_files.delete().where(session_files.c.session_id == session_id))
        rows = [(session_id, path, file_name(path), edited, seq) for (path, edited), seq in latest.items()]
        insert_rows(connection, session_files, rows)
