"""Lets one process at a time write to an index that several share."""

from contextlib import ExitStack

from filelock import FileLock, Timeout
from sqlalchemy import Connection, exc

from brain_server.store.database import Database
from brain_sync.format.errors import UnavailableError

_TRY_LOCK = f"SELECT pg_try_advisory_lock({int.from_bytes(b'brainidx')})"
# A leader that freezes or is cut off must lose the lead. One that works confirms it far more often.
_LIMIT_SILENCE = "SET idle_session_timeout = '120s'"


class Leadership:
    """An advisory lock on PostgreSQL, and a lock file beside SQLite. Either is freed if its process dies."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._file = FileLock(database.path.with_name("leader.lock"), timeout=0) if database.path else None
        self._connection: Connection | None = None
        self._holding = ExitStack()

    @property
    def is_held(self) -> bool:
        return self._file.is_locked if self._file else self._connection is not None

    def take(self) -> bool:
        """False if another process leads."""
        if self._file:
            try:
                self._file.acquire()
            except Timeout:
                return False
            return True
        with ExitStack() as stack:
            connection = stack.enter_context(self._database.read())
            if connection.exec_driver_sql(_TRY_LOCK).scalar():
                stack.callback(connection.invalidate)  # back in the pool, it would keep the lock
                connection.exec_driver_sql(_LIMIT_SILENCE)
                self._connection = connection
                self._holding = stack.pop_all()
        return self.is_held

    def confirm(self) -> None:
        """Raises if the lead has been lost, which it is with the connection that took it."""
        try:
            if self._connection:
                self._connection.exec_driver_sql("SELECT 1")
        except exc.DBAPIError as error:
            raise UnavailableError("The connection to the database was lost.") from error

    def resign(self) -> None:
        """Give up the lead, if it is held."""
        if self._file:
            self._file.release()
        self._connection = None
        self._holding.close()
