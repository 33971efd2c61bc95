"""Copying a whole store, table by table, from either kind of database to either."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, MetaData, Select, Table, exists, false, func, inspect, select

from brain_server.store import Store
from brain_server.store.database import AnyRow, Database
from brain_server.store.log import new_epoch
from brain_server.store.migrations import holds_brain, migrate
from brain_server.store.schema import (
    bodies,
    entries,
    records,
    requests,
    scrubbed,
    sessions,
    sign_ins,
    state,
    tombstones,
    trail,
    truth,
)
from brain_sync.format.errors import InvalidError
from brain_sync.format.text import count

AnySelect = Select[*tuple[Any, ...]]

FEW = 64  # rows at a time, where one can hold a megabyte
MANY = 2_000


class Totals(NamedTuple):
    """How much a store holds."""

    sessions: int
    entries: int
    records: int

    def __str__(self) -> str:
        entries = count(self.entries, "entry", "entries")
        return f"{count(self.sessions, 'session')}, {entries} and {count(self.records, 'record')}"


def totals(connection: Connection) -> Totals:
    held, length = connection.execute(select(func.count(), func.sum(sessions.c.entry_count))).one()
    return Totals(held, int(length or 0), connection.execute(select(func.count(records.c.id))).scalar_one())


def batches(connection: Connection, query: AnySelect, size: int = MANY) -> Iterator[Sequence[AnyRow]]:
    """A result of any length in bounded memory. On PostgreSQL it needs a snapshot or a write."""
    with connection.execute(query, execution_options={"yield_per": size}) as result:
        yield from result.partitions(size)


def stream(connection: Connection, query: AnySelect, size: int = MANY) -> Iterator[AnyRow]:
    """As `batches`, a row at a time."""
    return (row for batch in batches(connection, query, size) for row in batch)


def copy_tables(source: Connection, target: Connection, part: MetaData) -> None:
    """Into empty tables, leaving out what only waits to be purged."""
    for table in part.tables.values():
        for batch in _rows(source, table):
            names = batch[0]._fields
            target.execute(table.insert(), [dict(zip(names, row, strict=True)) for row in batch])


def copy_store(source: Store, target: Connection) -> None:
    """Make the tables in `target`, and fill them with the store as it is at one moment."""
    if target.dialect.name == "postgresql":  # it waits while the source is read, and holds up no server
        target.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
    migrate(target, ("truth", "trail"))
    for database, part in ((source.database, truth), (source.audit.database, trail)):
        with database.snapshot() as connection:
            copy_tables(connection, target, part)


def differing_tables(source: Store, copy: Connection) -> list[str]:
    """The names of those whose rows are not the same in both."""
    differing = []
    for database, part in ((source.database, truth), (source.audit.database, trail)):
        with database.snapshot() as original:
            differing += [
                name for name, table in part.tables.items() if _sum(original, table) != _sum(copy, table)
            ]
    return differing


def split_off_audit(store: Store) -> None:
    """A backup holds the audit beside the truth. A data folder keeps it in a file of its own."""
    with store.database.write() as both, store.audit.database.write() as audit:
        copy_tables(both, audit, trail)
        trail.drop_all(both, checkfirst=False)


def renew_epoch(connection: Connection) -> None:
    """Make every anchor and index foreign to this copy."""
    connection.execute(state.update().values(epoch=new_epoch()))


def is_unused(database: Database) -> bool:
    """Whether it has no tables, or only a Brain's in which nothing was ever stored."""
    with database.read() as connection:
        names = set(inspect(connection).get_table_names())
        if not (holds_brain(connection) and names <= {*truth.tables, *trail.tables, "alembic_version"}):
            return not names
        used = (select(state).where(state.c.position > 0), select(tombstones), select(scrubbed))
        return not any(connection.execute(query.limit(1)).first() for query in used)


def drop_tables(connection: Connection) -> None:
    """Make room for a Brain. Tables of the same names that are another program's are refused."""
    ours = {*truth.tables, *trail.tables, "alembic_version"}
    present = sorted(ours.intersection(inspect(connection).get_table_names()))
    if present and not holds_brain(connection):
        raise InvalidError(
            f"The database has tables that are not Brain's ({', '.join(present)}). Nothing was changed. "
            "Set BRAIN_DATABASE_URL to a database of Brain's own."
        )
    for name in present:
        connection.exec_driver_sql(f"DROP TABLE {name}")


def _rows(connection: Connection, table: Table) -> Iterator[Sequence[AnyRow]]:
    """Text that only waits to be purged is left out, so that no copy outlives the purge."""
    query: AnySelect = select(table)
    if table is entries:
        query = query.where(exists().where(sessions.c.id == entries.c.session_id))
    elif table is bodies:
        held = select(entries.c.seq).join(sessions, sessions.c.id == entries.c.session_id)
        query = query.where(held.where(entries.c.body_id == bodies.c.id).exists())
    elif table is sign_ins:  # an old copy must not undo a sign-out
        query = query.where(false())
    elif table is requests:  # the target numbers them itself, which keeps PostgreSQL's sequence right
        query = select(*(column for column in requests.c if column is not requests.c.id))
    return batches(
        connection, query.order_by(*table.primary_key), FEW if table in (bodies, records) else MANY
    )


def _sum(connection: Connection, table: Table) -> int:
    """A checksum that ignores the order of rows, since the two databases sort text differently."""
    rows = (row for batch in _rows(connection, table) for row in batch)
    return sum(int.from_bytes(hashlib.sha256(repr(tuple(row)).encode()).digest()) for row in rows)
