"""Connections and transactions, on SQLite or PostgreSQL."""

import secrets
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, Engine, Row, Table, create_engine, event, exc, make_url, text

from brain_sync.format.errors import InvalidError, UnavailableError

T = TypeVar("T")
AnyRow = Row[*tuple[Any, ...]]

_BUSY_SECONDS = 30
_BULK_KIB = 32 << 10
# Each write to SQLite rewrites most of the index of hashes, so it takes a publisher's usual upload in one.
_SQLITE_ENTRIES_PER_WRITE = 20_000
_POSTGRES_ENTRIES_PER_WRITE = 4_000
_PARAMETERS = 5_000  # well inside both databases' limits for one statement
# Writers take turns, so a server that freezes or is cut off in its turn must lose it.
_WRITE_LIMITS = (
    "SELECT set_config('idle_in_transaction_session_timeout', '20s', true), "
    f"set_config('lock_timeout', '{_BUSY_SECONDS}s', true)"
)
_PASSING_STATES = ("25P03", "25006")  # it has lost its turn; a failover has left it on a standby
_THIS_PROCESS = f"brain-{secrets.token_hex(4)}"  # its name among PostgreSQL's clients


def chunks(items: Sequence[T], size: int = _PARAMETERS) -> Iterator[Sequence[T]]:
    """The items in runs of `size`, which by default one statement can take."""
    return (items[start : start + size] for start in range(0, len(items), size))


def placeholders(connection: Connection, number: int) -> str:
    """A list of so many parameters, for a statement in the driver's own SQL."""
    placeholder = "?" if connection.dialect.paramstyle == "qmark" else "%s"
    return ", ".join([placeholder] * number)


def insert_rows(
    connection: Connection, table: Table, rows: Sequence[tuple[object, ...]], *, skip_existing: bool = False
) -> None:
    """Rows have the table's first columns, in order. SQLAlchemy spends more on a row than SQLite does."""
    if not rows:
        return
    columns = list(table.columns)[: len(rows[0])]
    names = ", ".join(f'"{column.name}"' for column in columns)
    statement = f"INSERT INTO {table.name} ({names}) VALUES ({placeholders(connection, len(columns))})"
    if skip_existing:
        statement += " ON CONFLICT DO NOTHING"
    connection.exec_driver_sql(statement, list(rows))


class Database:
    """Hands out transactions, and turns a database that is away or full into an UnavailableError."""

    def __init__(self, engine: Engine, path: Path | None) -> None:
        self.engine = engine
        self.path = path  # None on PostgreSQL
        # This process's writers queue here. On SQLite they would poll for its lock. On PostgreSQL they would
        # take every connection, and leave none for readers or for the writer whose turn it is.
        self._turn = threading.Semaphore(1 if path else 4)
        self.entries_per_write = _SQLITE_ENTRIES_PER_WRITE if path else _POSTGRES_ENTRIES_PER_WRITE

    @classmethod
    def sqlite(cls, path: Path, *, durable: bool = True) -> "Database":
        """One that is not `durable` may lose its last writes to a power cut."""
        if not path.exists():  # closing any handle on an open database would drop its locks
            path.touch(0o600)
        engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": _BUSY_SECONDS, "isolation_level": None},
            pool_size=8,
            max_overflow=-1,
            pool_use_lifo=True,
            hide_parameters=True,
        )

        @event.listens_for(engine, "connect")
        def configure(connection: sqlite3.Connection, _: object) -> None:
            connection.executescript(
                f"PRAGMA journal_mode=WAL; PRAGMA synchronous={'FULL' if durable else 'NORMAL'};"
                "PRAGMA secure_delete=ON; PRAGMA temp_store=MEMORY; PRAGMA journal_size_limit=33554432;"
            )

        return cls(engine, path)

    @classmethod
    def draft(cls, path: Path) -> "Database":
        """An SQLite file with no journal, for one that is thrown away if anything fails."""
        engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"isolation_level": None},
            hide_parameters=True,
        )

        @event.listens_for(engine, "connect")
        def configure(connection: sqlite3.Connection, _: object) -> None:
            connection.executescript("PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF;")

        return cls(engine, path)

    @classmethod
    def postgres(cls, url: str) -> "Database":
        """It connects at first use."""
        try:
            engine = create_engine(
                make_url(url).set(drivername="postgresql+psycopg"),
                connect_args={
                    "connect_timeout": 5,
                    "keepalives_idle": 15,
                    "tcp_user_timeout": 30_000,
                    "application_name": _THIS_PROCESS,
                },
                pool_size=8,
                max_overflow=8,
                pool_pre_ping=True,
                pool_use_lifo=True,
                hide_parameters=True,
            )
        except ImportError:
            raise InvalidError(
                "BRAIN_DATABASE_URL needs the PostgreSQL driver. Install brain-sync[postgres]."
            ) from None
        except (exc.ArgumentError, ValueError):
            raise InvalidError(
                "BRAIN_DATABASE_URL is wrong. Write it like postgresql://user:password@host:5432/brain."
            ) from None
        return cls(engine, None)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Each statement sees all that was committed before it."""
        with self._explained(), self.engine.connect() as connection:
            if not self.path:
                connection.execution_options(isolation_level="AUTOCOMMIT")  # spares two round trips
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """All statements see one moment."""
        with self._explained(), self.engine.connect() as connection:
            if self.path:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Durable once the block ends; rolled back if it raises."""
        with self._explained(), self._turn, self.engine.begin() as connection:
            if self.path:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.exec_driver_sql(_WRITE_LIMITS)
            yield connection

    def expect_bulk_writes(self) -> None:
        """Give SQLite a cache that holds the pages which one write changes, all over the index of hashes."""
        if self.path:
            event.listen(
                self.engine, "checkout", lambda raw, *_: raw.execute(f"PRAGMA cache_size=-{_BULK_KIB}")
            )

    def drop_caches(self) -> None:
        """Give back the memory of SQLite's connections, which are opened again when they are needed."""
        if self.path:
            self.engine.dispose()

    def flush_deleted(self) -> bool:
        """Clear deleted rows out of the files. False means that a reader is in the way: ask again."""
        with self.read() as connection:
            if not self.path:
                connection.exec_driver_sql(
                    "VACUUM bodies, entries, sessions, session_files, records, merges, useful_searches, requests"
                )
                return True
            # A truncating checkpoint holds up writers while it waits, so it may not wait long.
            connection.exec_driver_sql("PRAGMA busy_timeout=200")
            try:
                return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout={_BUSY_SECONDS * 1000}")

    def rebuild_file(self) -> None:
        """Write an SQLite file anew, with nothing in it but its rows. Other writers wait meanwhile."""
        with self._turn, self.read() as connection:
            for statement in ("PRAGMA temp_store=FILE", "VACUUM", "PRAGMA temp_store=MEMORY"):
                connection.exec_driver_sql(statement)

    def other_brains(self) -> int:
        """How many other processes of Brain are connected to this PostgreSQL database."""
        query = text(
            "SELECT count(DISTINCT application_name) FROM pg_stat_activity "
            "WHERE datname = current_database() AND application_name LIKE 'brain-%' AND application_name <> :own"
        )
        with self.read() as connection:
            return int(connection.execute(query, {"own": _THIS_PROCESS}).scalar_one())

    def size(self) -> int:
        """In bytes."""
        with self.read() as connection:
            if self.path:
                query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            else:
                query = "SELECT pg_database_size(current_database())"
            return int(connection.execute(text(query)).scalar_one())

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (exc.OperationalError, exc.InterfaceError, exc.TimeoutError) as error:
            raise _unavailable(error) from error
        except exc.DatabaseError as error:
            if getattr(error.orig, "sqlstate", None) in _PASSING_STATES:
                self.engine.dispose()
                raise _unavailable(error) from error
            if type(error.orig) is not sqlite3.DatabaseError:  # its subclasses are bugs, not damage
                raise
            raise UnavailableError(
                f"{self.path} is damaged ({error.orig}). Restore a backup with `brain restore`."
            ) from error


def _unavailable(error: exc.SQLAlchemyError) -> UnavailableError:
    reason = str(getattr(error, "orig", error)).partition("\n")[0]
    return UnavailableError(
        f"Brain's database is not available ({reason}). Nothing was lost: try again shortly, "
        "and tell its admin if this lasts."
    )
