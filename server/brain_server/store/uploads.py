"""Who is uploading, and when each publisher last succeeded."""

import secrets
from typing import Literal, NamedTuple

from sqlalchemy import func, select

from brain_server.store.database import Database
from brain_server.store.log import Log
from brain_server.store.names import Names
from brain_server.store.schema import publishers, uploads
from brain_sync.format import times
from brain_sync.format.errors import LimitError
from brain_sync.format.protocol import Uploaded
from brain_sync.format.text import size

UploadStatus = Literal["pending", "stored", "failed"]

# A live upload renews its row well inside this, so one that has not has lost its server.
ABANDONED_AFTER = 2 * times.MINUTE
_KEPT_FOR = 7 * times.DAY


class Upload(NamedTuple):
    """A row of `uploads`."""

    id: str
    person: str
    bytes: int
    status: UploadStatus
    sessions: int
    entries: int
    started_at: int
    updated_at: int


class LastSuccess(NamedTuple):
    """When one laptop last finished a sync."""

    person: str
    machine: str
    version: str
    at: int


class Uploads:
    def __init__(self, database: Database, log: Log, names: Names) -> None:
        self._database = database
        self._log = log
        self._names = names

    def begin(self, person: str, length: int, allowance: int) -> str:
        """Reserve room for an upload within this person's allowance, and return its id."""
        now = times.now()
        upload_id = secrets.token_hex(8)
        live = (uploads.c.status == "pending", uploads.c.updated_at > now - ABANDONED_AFTER)
        with self._log.write() as write:
            pending = write.connection.scalar(
                select(func.sum(uploads.c.bytes)).where(uploads.c.person == person, *live)
            )
            if (pending or 0) + length > allowance:
                raise LimitError(
                    f"Your pending uploads would be over the limit of {size(allowance)} "
                    "(BRAIN_MAX_PENDING_BYTES). Let the others finish, then try again."
                )
            write.connection.execute(
                uploads.insert(), Upload(upload_id, person, length, "pending", 0, 0, now, now)._asdict()
            )
        return upload_id

    def renew(self, upload_id: str) -> None:
        """Show that it is not abandoned."""
        self._update(upload_id)

    def finish(self, upload_id: str, stored: Uploaded | None) -> None:
        """None means that it failed."""
        if stored:
            self._update(upload_id, status="stored", sessions=stored.sessions, entries=stored.entries)
        else:
            self._update(upload_id, status="failed")

    def tidy(self, abandoned_before: int) -> None:
        """Mark silent uploads as failed, and drop old rows."""
        with self._database.write() as connection:
            silent = uploads.update().where(
                uploads.c.status == "pending", uploads.c.updated_at < abandoned_before
            )
            connection.execute(silent.values(status="failed"))
            connection.execute(uploads.delete().where(uploads.c.updated_at < times.now() - _KEPT_FOR))

    def recent(self, limit: int) -> list[Upload]:
        query = select(uploads).order_by(uploads.c.updated_at.desc()).limit(limit)
        with self._database.read() as connection:
            return [Upload(*row) for row in connection.execute(query)]

    def note_success(self, person: str, machine: str, version: str) -> None:
        identity = {"person": person, "machine": machine}
        with self._log.write() as write:
            write.connection.execute(publishers.delete().filter_by(**identity))
            write.connection.execute(
                publishers.insert(), identity | {"version": version, "last_success_at": times.now()}
            )

    def last_successes(self) -> list[LastSuccess]:
        """Most recent first."""
        with self._database.read() as connection:
            rows = connection.execute(select(publishers).order_by(publishers.c.last_success_at)).all()
        found = (LastSuccess(self._names.people.current(person), *rest) for person, *rest in rows)
        latest = {(success.person, success.machine): success for success in found}
        return sorted(latest.values(), key=lambda success: -success.at)

    def _update(self, upload_id: str, **values: object) -> None:
        with self._database.write() as connection:
            connection.execute(
                uploads.update().where(uploads.c.id == upload_id).values(updated_at=times.now(), **values)
            )
