"""Putting another store's copy of a session in the place of this one's, as a restore does after a retraction."""

from sqlalchemy import Connection, select

from brain_server.store import bodies as body_store
from brain_server.store.audiences import audience_of, narrow_records
from brain_server.store.copying import FEW, batches
from brain_server.store.database import AnyRow, insert_rows
from brain_server.store.forgetting import remove_session
from brain_server.store.lessons import recheck_lessons
from brain_server.store.log import ChangeKind, Write
from brain_server.store.schema import bodies, entries, session_files, sessions
from brain_sync.format.errors import UnavailableError


def overwrite_session(write: Write, source: Connection, public_id: str) -> bool:
    """Make a stored session what it is in `source`, which may lack it. Returns whether one was stored.

    Raises:
        UnavailableError: The source's copy is damaged.
    """
    same = select(sessions).where(sessions.c.public_id == public_id)
    ours = write.connection.execute(same).first()
    if not ours:
        return False
    theirs = source.execute(same).first()
    remove_session(write, ours)
    if theirs:
        _copy(write, source, theirs, distilled=min(ours.distilled, theirs.distilled))
        narrow_records(write, public_id, audience_of(theirs))
    recheck_lessons(write, public_id)
    return True


def _copy(write: Write, source: Connection, session: AnyRow, distilled: int) -> None:
    session_id = write.log(ChangeKind.SESSION)
    row = session._asdict() | {"id": session_id, "position": session_id, "distilled": distilled}
    write.connection.execute(sessions.insert(), row)
    files = source.execute(select(session_files).where(session_files.c.session_id == session.id))
    insert_rows(write.connection, session_files, [(session_id, *file[1:]) for file in files])

    query = select(entries, bodies.c.digest, bodies.c.data).join(bodies, bodies.c.id == entries.c.body_id)
    copied = 0
    for batch in batches(source, query.where(entries.c.session_id == session.id), FEW):
        packed = {
            entry.digest.hex(): entry.data for entry in batch if body_store.is_sound(entry.digest, entry.data)
        }
        body_ids = body_store.ensure(write.connection, packed, packed.__getitem__)
        for entry in batch:
            body_id = body_ids.get(entry.digest.hex())
            if body_id:
                values = {column.name: getattr(entry, column.name) for column in entries.c}
                write.connection.execute(
                    entries.insert(), values | {"session_id": session_id, "body_id": body_id}
                )
                copied += 1
    if copied != session.entry_count:
        raise UnavailableError(f"Session {session.public_id} is damaged.")
