"""When something was last taken back from a session that lives on, or may come back.

That is when it was replaced or withdrawn, had text corrected, or lost readers. A backup or an export that
does not know of a retraction holds what was taken back, so its copy of that session is not used.
"""

from collections.abc import Iterator

from sqlalchemy import Connection, inspect, select

from brain_server.store.schema import retractions
from brain_sync.format import times


def note_retraction(connection: Connection, session: str) -> None:
    """Note one now, for the session with this public id. It is later than the last, whatever the clock says."""
    previous = _last_retraction(connection, session)
    _set(connection, session, max(times.now(), previous + 1))


def adopt_retraction(connection: Connection, session: str, at: int) -> None:
    """Take in what another copy of the store knows."""
    if at > _last_retraction(connection, session):
        _set(connection, session, at)


def all_retractions(connection: Connection) -> Iterator[tuple[str, int]]:
    """Each session's public id with the time. The database may be of any version."""
    if inspect(connection).has_table(retractions.name):
        query = select(retractions.c.session, retractions.c.at)
        yield from sorted((session, at) for session, at in connection.execute(query))


def _last_retraction(connection: Connection, session: str) -> int:
    return connection.scalar(select(retractions.c.at).where(retractions.c.session == session)) or 0


def _set(connection: Connection, session: str, at: int) -> None:
    connection.execute(retractions.delete().where(retractions.c.session == session))
    connection.execute(retractions.insert(), {"session": session, "at": at})
