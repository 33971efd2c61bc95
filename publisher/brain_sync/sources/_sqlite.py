"""Reading a database that its application is writing."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from brain_sync.sources._disk import file_at
from brain_sync.sources.base import Damage

_BUSY_SECONDS = 5


def database_stamp(path: Path, damage: Damage) -> str:
    """Changes with every commit, which may touch only the write-ahead log. Empty if there is no database."""
    main = file_at(path, damage)
    log = main and file_at(Path(f"{path}-wal"), damage)
    return "+".join(file.stamp for file in (main, log) if file)


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """A read-only connection that sees the write-ahead log. Text arrives as bytes, as it may be damaged."""
    try:
        with ExitStack() as stack:
            yield stack.enter_context(closing(_open(path, stack)))
    except UnicodeDecodeError as error:  # from `sqlite3`, when SQLite's own message quotes broken bytes
        raise sqlite3.DatabaseError("the database's schema is damaged") from error


def failed_with(error: Exception, *codes: int) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in codes


def tables(database: sqlite3.Connection) -> set[str]:
    return {text(name) for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


def text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else ""


def _open(path: Path, stack: ExitStack) -> sqlite3.Connection:
    try:
        return _connect(path, "mode=ro")
    except sqlite3.OperationalError as error:
        if not failed_with(error, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
            raise
    logs = [log for log in (Path(f"{path}-wal"), Path(f"{path}-journal")) if log.exists()]
    if not logs:  # it was closed cleanly, in a folder where SQLite may not make its lock file
        return _connect(path, "mode=ro&immutable=1")
    # Recovery after a crash has to write, so it is done on a private copy.
    scratch = Path(stack.enter_context(TemporaryDirectory(prefix="brain-sync-")))
    for file in (path, *logs):
        shutil.copyfile(file, scratch / file.name)
    return _connect(scratch / path.name, "mode=rw")


def _connect(path: Path, options: str) -> sqlite3.Connection:
    uri = f"{path.absolute().as_uri()}?{options}"
    database = sqlite3.connect(uri, uri=True, timeout=_BUSY_SECONDS, isolation_level=None)
    database.text_factory = bytes
    try:
        tables(database)  # SQLite opens a file only when it is first read
    except (sqlite3.Error, UnicodeDecodeError):
        database.close()
        raise
    return database
