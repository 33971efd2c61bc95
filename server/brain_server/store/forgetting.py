"""Taking sessions back: hidden at once, kept out by a tombstone, and erased by the next purge."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, exists, func, select

from brain_server.store import forks
from brain_server.store.database import AnyRow, Database, chunks
from brain_server.store.lessons import recheck_lessons
from brain_server.store.log import ChangeKind, Log, Write
from brain_server.store.names import Names
from brain_server.store.retractions import note_retraction
from brain_server.store.schema import (
    bodies,
    entries,
    remembered_searches,
    session_files,
    sessions,
    state,
    tombstones,
)
from brain_sync.format import times
from brain_sync.format.protocol import ForgottenEntries
from brain_sync.format.sessions import DOCUMENT

_ROWS_PER_WRITE = 2_000  # short writes, so that a checkpoint never waits long behind a purge
_BODIES_PER_WRITE = 500
_SESSIONS_PER_WRITE = 20


class Identity(NamedTuple):
    """What tells one session from every other."""

    owner: str
    source: str
    uuid: str


def remove_session(write: Write, session: AnyRow) -> None:
    """Hide a session. Its entries go at the next purge."""
    write.connection.execute(sessions.delete().where(sessions.c.id == session.id))
    write.connection.execute(session_files.delete().where(session_files.c.session_id == session.id))
    write.log(ChangeKind.SESSION, session.id)
    write.log(ChangeKind.ERASURE, session.id)


def withdraw(write: Write, session: AnyRow) -> None:
    """Remove a session with no tombstone, so that it can be published again. No restore brings this one back."""
    remove_session(write, session)
    recheck_lessons(write, session.public_id)
    note_retraction(write.connection, session.public_id)


class Forgetting:
    """It checks no rights; services/forgetting.py does."""

    def __init__(self, database: Database, log: Log, names: Names) -> None:
        self._database = database
        self._log = log
        self._names = names

    def forget(self, identities: Sequence[Identity]) -> list[int]:
        """Forget these sessions, stored or not, and their subagents. Returns the ids that were removed."""
        removed = []
        for some in chunks(identities, _SESSIONS_PER_WRITE):
            with self._log.write() as write:
                for identity in some:
                    removed += self.bury(write, identity)
        return removed

    def bury(self, write: Write, root: Identity) -> list[int]:
        """Forget one session and its subagents, inside a write. Returns the ids that were removed."""
        connection = write.connection
        owners = self._names.people.spellings(root.owner)
        same_client = (sessions.c.source == root.source, sessions.c.owner.in_(owners))
        removed = []
        waiting = [root.uuid]
        while waiting:
            uuid = waiting.pop()
            stone = {"owner": root.owner, "source": root.source, "uuid": uuid}
            if not connection.execute(select(tombstones).filter_by(**stone)).first():
                connection.execute(tombstones.insert(), stone | {"at": times.now()})
            stored = select(sessions).where(sessions.c.uuid == uuid, *same_client)
            for session in connection.execute(stored).all():
                forks.mark_forgotten(connection, session)
                remove_session(write, session)
                recheck_lessons(write, session.public_id)
                connection.execute(remembered_searches.delete().filter_by(session=session.public_id))
                removed.append(session.id)
            waiting += connection.scalars(
                select(sessions.c.uuid).where(sessions.c.parent_uuid == uuid, *same_client)
            )
        return removed

    def buried(self, connection: Connection, owner: str) -> set[tuple[str, str]]:
        """The source and uuid of each of this person's tombstones."""
        owners = self._names.people.spellings(owner)
        query = select(tombstones.c.source, tombstones.c.uuid).where(tombstones.c.owner.in_(owners))
        return {(source, uuid) for source, uuid in connection.execute(query)}

    def mark_entries(self, owner: str, forgotten: ForgottenEntries) -> None:
        """Keep these entries out of later forks, if their session really was forgotten."""
        with self._log.write() as write:
            if (forgotten.source, forgotten.uuid) in self.buried(write.connection, owner):
                forks.mark_entries(write.connection, owner, forgotten.source, forgotten.entries)

    def tombstones(self) -> list[Identity]:
        query = select(tombstones.c.owner, tombstones.c.source, tombstones.c.uuid)
        with self._database.read() as connection:
            return sorted(Identity(*row) for row in connection.execute(query))

    def holding_copies(self, session_ids: Collection[int]) -> set[int]:
        """The other sessions that hold copies of these sessions' entries."""
        with self._database.read() as connection:
            return forks.holding_copies(connection, session_ids)

    def expire(self, before: int) -> int:
        """Forget sessions whose last entry is older than this.

        A subagent lives as long as its parent. A document holds until it is replaced, so it never expires.
        """
        parent = sessions.alias("parent")
        has_parent = exists().where(
            parent.c.uuid == sessions.c.parent_uuid, parent.c.owner == sessions.c.owner
        )
        query = select(sessions.c.owner, sessions.c.source, sessions.c.uuid).where(
            sessions.c.source != DOCUMENT
        )
        with self._database.read() as connection:
            rows = connection.execute(query.where(sessions.c.ended_at < before, ~has_parent))
            expired = [Identity(*row) for row in rows]
        return len(self.forget(expired))

    def purge(self) -> bool:
        """Erase from the database's files all text that no session holds. False means: call again."""
        head = self._log.head()
        for change in self._log.after(ChangeKind.ERASURE, head.purged_through):
            self._drop_entries(change.subject)
        self._drop_unheld_bodies()
        if not self._database.flush_deleted():
            return False
        with self._log.write() as write:
            behind = state.update().where(state.c.purged_through < head.position)
            write.connection.execute(behind.values(purged_through=head.position))
        return True

    def _drop_entries(self, session_id: int) -> None:
        orphaned = (entries.c.session_id == session_id, ~exists().where(sessions.c.id == session_id))
        with self._database.read() as connection:
            last = connection.scalar(select(func.max(entries.c.seq)).where(*orphaned))
        if last is None:
            return
        for first in range(0, last + 1, _ROWS_PER_WRITE):
            with self._log.write() as write:
                write.connection.execute(
                    entries.delete().where(*orphaned, entries.c.seq < first + _ROWS_PER_WRITE)
                )

    def _drop_unheld_bodies(self) -> None:
        # A sweep, not a list: it also finds what an upload stored just before it was cut off.
        unheld = ~exists().where(entries.c.body_id == bodies.c.id)
        with self._database.read() as connection:
            ids = connection.scalars(select(bodies.c.id).where(unheld)).all()
        for some in chunks(ids, _BODIES_PER_WRITE):
            with self._log.write() as write:
                write.connection.execute(bodies.delete().where(bodies.c.id.in_(some), unheld))
