"""Writing sessions, and telling a publisher what is missing."""

import copy
import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

import msgspec
from sqlalchemy import Connection, bindparam, select

from brain_server.store import bodies as body_store
from brain_server.store.copies import as_stored
from brain_server.store.database import AnyRow, Database, chunks, insert_rows
from brain_server.store.forgetting import Forgetting, Identity, remove_session
from brain_server.store.forks import ForgottenMarks
from brain_server.store.growing import Growth, insert_files, stored_entries, with_files
from brain_server.store.incoming import EntryRow, Incoming, Packed
from brain_server.store.log import ChangeKind, Log, Write
from brain_server.store.names import Names
from brain_server.store.rights import Rights
from brain_server.store.schema import entries, sessions
from brain_server.store.titles import title_after
from brain_sync.format import times
from brain_sync.format.archive import ArchivedSession
from brain_sync.format.protocol import SessionVersion, Uploaded
from brain_sync.format.sessions import DOCUMENT, SessionHeader

SessionState = Literal["missing", "current", "forgotten"]

_BODIES_PER_WRITE = 4_000
_BYTES_PER_WRITE = 16 << 20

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
    packed: Packed
    forgotten: ForgottenMarks | None
    result: Uploaded = field(default_factory=Uploaded)
    waiting: dict[int, list[EntryRow]] = field(default_factory=dict)  # by session id

    def merge(self, incoming: Incoming, session: AnyRow | None) -> None:
        if session and session.id in self.waiting:  # a second slice must see the first
            self.flush()
        replaces = incoming.line.replace
        if session and session.version and session.source == DOCUMENT and not replaces:
            # Two versions of a document do not add up, so the later one stands.
            replaces = (
                incoming.header.version != session.version and incoming.header.ended_at > session.ended_at
            )
            if not replaces:
                return
        stored = stored_entries(self.write.connection, session.id) if session else {}
        if not replaces:
            incoming = as_stored(incoming, stored)
        if self.forgotten:
            incoming = self.forgotten.removed_from(incoming, stored, self.packed)
        if session and replaces:
            remove_session(self.write, session.id)
        if session and not replaces:
            growth = Growth(self.write, session, stored, incoming, self.packed)
            growth.apply()
            self._add(session.id, growth.new)
        elif incoming.entries:
            self._create(incoming, session)
        else:
            self.result.forgotten += 1

    def flush(self) -> None:
        digests = dict.fromkeys(row.body for rows in self.waiting.values() for row in rows)
        ids = body_store.ensure(self.write.connection, digests, self.packed)
        insert_rows(
            self.write.connection,
            entries,
            [(id_, *row[:5], ids[row.body], *row[6:]) for id_, rows in self.waiting.items() for row in rows],
        )
        self.waiting = {}

    def _create(self, incoming: Incoming, replaced: AnyRow | None) -> None:
        header, rows, session_id = incoming.header, incoming.rows({}), self.write.log(ChangeKind.SESSION)
        published_at = min(incoming.published_at or times.LATEST, times.now())
        values = msgspec.structs.asdict(header) | {
            "id": session_id,
            "public_id": replaced.public_id
            if replaced
            else public_id(self.owner, header.source, header.uuid),
            "owner": replaced.owner if replaced else self.owner,
            "title": title_after(replaced.title, header.title) if replaced and header.title else header.title,
            "started_at": min(header.started_at, published_at),
            "ended_at": min(header.ended_at, published_at),
            "published_at": published_at,
            "entry_count": len(rows),
            "revision": 0,
            "position": session_id,
        }
        del values["other_repositories"], values["erases_undone"], values["read_at"]
        self.write.connection.execute(sessions.insert(), values)
        insert_files(self.write.connection, session_id, with_files({}, incoming.line.files, rows))
        self._add(session_id, rows)

    def _add(self, session_id: int, rows: list[EntryRow]) -> None:
        self.waiting[session_id] = rows
        self.result.sessions += 1
        self.result.entries += len(rows)


def public_id(owner: str, source: str, uuid: str) -> str:
    """The same wherever the session is stored, so that links survive a restore, an import or a move."""
    return "s_" + hashlib.sha256(f"{owner}\0{source}\0{uuid}".encode()).hexdigest()[:16]


class Merging:
    def __init__(self, database: Database, log: Log, names: Names, forgetting: Forgetting) -> None:
        self._database, self._log, self._names, self._forgetting = database, log, names, forgetting

    def limited_to(self, rights: Rights) -> Self:
        """For a publisher to whom their own sessions in a hidden repository are absent, and closed."""
        limited = copy.copy(self)
        limited._names = self._names.limited_to(rights)
        return limited

    def states(self, owner: str, asked: Sequence[SessionVersion]) -> list[SessionState]:
        owners = self._names.people.spellings(owner)
        query = select(sessions.c.source, sessions.c.uuid, sessions.c.version).where(
            sessions.c.owner.in_(owners), self._names.visible(sessions.c.repository)
        )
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
        theirs = sessions.c.owner.in_(self._names.people.spellings(owner))
        holders = theirs & self._names.visible(sessions.c.repository)
        with self._database.read() as connection:
            return body_store.held_by(connection, holders, digests)

    def held_as_traffic(self, digests: Collection[str]) -> Iterator[tuple[str, bytes]]:
        with self._database.read() as connection:
            yield from body_store.held_as_traffic(connection, digests)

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
        with self._log.write(scrubs_known) as write:
            buried = self._forgetting.buried(write.connection, owner)
            forgotten = ForgottenMarks(write.connection, self._names.people.spellings(owner))
            writing = _Batch(write, owner, packed, forgotten if buried else None)
            for incoming in map(Incoming.of, batch):
                header = incoming.header
                row = self._stored_row(write.connection, owner, header)
                if {(header.source, header.uuid), (header.source, header.parent_uuid)} & buried:
                    self._forgetting.bury(write, Identity(owner, header.source, header.uuid))
                    buried.add((header.source, header.uuid))
                    writing.result.forgotten += 1
                elif row and not self._names.is_visible(row.repository):
                    writing.result.refused += 1
                else:
                    writing.merge(incoming, row)
            writing.flush()
        return writing.result

    def _stored_row(self, connection: Connection, owner: str, header: SessionHeader) -> AnyRow | None:
        owners = self._names.people.spellings(owner)
        return connection.execute(
            _STORED, {"uuid": header.uuid, "source": header.source, "owners": owners}
        ).first()
