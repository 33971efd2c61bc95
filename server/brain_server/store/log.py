"""The change log. A write commits its rows and its log entries together, and all else follows the log."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from brain_server.store.database import Database
from brain_server.store.schema import changes, scrubbed, state
from brain_sync.format.errors import UnavailableError
from brain_sync.format.replies import Mode


class ChangeKind(StrEnum):
    """What a follower must do about a change."""

    SESSION = "session"  # make this session's id match the store
    RECORD = "record"  # likewise, a record's
    BRANCHES = "branches"  # a branch has merged, or a repository's default branch has changed
    ERASURE = "erasure"  # a session's old text must leave the database's files and every index
    RECORD_ERASURE = "record-erasure"  # a record's text must leave the database's files


class Change(NamedTuple):
    """`subject` is the id of the session or record."""

    position: int
    subject: int


class Head(NamedTuple):
    """Where the log stands. Positions mean nothing in another epoch."""

    epoch: str
    mode: Mode
    position: int
    purged_through: int


class JustScrubbedError(UnavailableError):
    """The text in hand was censored before the latest scrub, so it must be censored again."""


@dataclass
class Write:
    """A transaction that holds the store's one write lock."""

    connection: Connection
    position: int

    def log(self, kind: ChangeKind, subject: int | None = None) -> int:
        """Log a change and return its position, which is also the id of a new subject."""
        self.position += 1
        row = {"position": self.position, "kind": kind.value, "subject": subject or self.position}
        self.connection.execute(changes.insert(), row)
        return self.position

    def log_again(self, session_id: int, last_position: int) -> int:
        """Log a stored session's change in place of its last one, so that the log does not grow with each.

        A change only says "make this session match the store", so a follower that had yet to read the
        old one loses nothing.
        """
        self.connection.execute(
            changes.delete().where(changes.c.position == last_position, changes.c.subject == session_id)
        )
        return self.log(ChangeKind.SESSION, session_id)


_HEAD = select(state.c.epoch, state.c.mode, state.c.position, state.c.purged_through)
_LATEST = select(func.max(changes.c.position)).where(changes.c.kind == bindparam("kind"))
_SCRUBS = select(func.count()).select_from(scrubbed)


def new_epoch() -> str:
    return secrets.token_hex(4)


class Log:
    """Reads the log, and hands out the writes that add to it."""

    def __init__(self, database: Database) -> None:
        self._database = database

    @contextmanager
    def write(self, scrubs_known: int | None = None) -> Iterator[Write]:
        """`scrubs_known` is how many scrubbed secrets the text to be written was checked for."""
        with self._database.write() as connection:
            # Holding this row until commit makes positions visible in order, so a follower skips none.
            start = connection.execute(select(state.c.position).with_for_update()).scalar_one()
            if scrubs_known is not None and scrubs_known != connection.scalar(_SCRUBS):
                raise JustScrubbedError("A secret was scrubbed just now. Nothing was lost: try again.")
            write = Write(connection, start)
            yield write
            if write.position != start:
                connection.execute(state.update().values(position=write.position))

    def head(self) -> Head:
        with self._database.read() as connection:
            return Head(*connection.execute(_HEAD).one())

    def brain_id(self) -> str:
        """What tells this Brain from any other, wherever it is restored or moved to."""
        with self._database.read() as connection:
            return str(connection.execute(select(state.c.brain_id)).scalar_one())

    def after(self, kind: ChangeKind, position: int, limit: int | None = None) -> list[Change]:
        """The changes of one kind past this position, oldest first."""
        query = (
            select(changes.c.position, changes.c.subject)
            .where(changes.c.kind == kind.value, changes.c.position > position)
            .order_by(changes.c.position)
            .limit(limit)
        )
        with self._database.read() as connection:
            return [Change(*row) for row in connection.execute(query)]

    def count_after(self, kind: ChangeKind, position: int) -> int:
        query = select(func.count()).where(changes.c.kind == kind.value, changes.c.position > position)
        with self._database.read() as connection:
            return connection.execute(query).scalar_one()

    def latest(self, kind: ChangeKind) -> int:
        """The position of the last change of this kind, or 0."""
        with self._database.read() as connection:
            return connection.scalar(_LATEST, {"kind": kind.value}) or 0

    def renew_epoch(self) -> None:
        """Make every anchor and index foreign."""
        with self.write() as write:
            write.connection.execute(state.update().values(epoch=new_epoch()))
