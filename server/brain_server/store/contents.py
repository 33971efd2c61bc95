"""A store's contents as they were written, with no rename applied, for taking to another store."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Column, ColumnElement, Connection, Table, inspect, select

from brain_server.store.audiences import others_in
from brain_server.store.audit import AuditRecord, audit_record
from brain_server.store.bodies import UNREADABLE_BODY
from brain_server.store.copying import FEW, stream
from brain_server.store.records import Content, StoredRecord
from brain_server.store.schema import (
    entries,
    records,
    requests,
    session_files,
    sessions,
    tombstones,
    write_ids,
)
from brain_server.store.sessions import StoredSession, stored_session
from brain_server.store.transcripts import WITH_TEXT, StoredEntry, stored_entry
from brain_sync.format.errors import UnavailableError
from brain_sync.format.sessions import FileRef


class Tombstone(NamedTuple):
    """Keeps a forgotten session out for good."""

    uuid: str
    source: str
    owner: str
    at: int


def all_sessions(connection: Connection) -> list[StoredSession]:
    return [stored_session(row) for row in stream(connection, select(sessions).order_by(sessions.c.id))]


def entries_of(connection: Connection, session: StoredSession) -> Iterator[StoredEntry]:
    """By `seq`. It raises if one is damaged or missing."""
    query = WITH_TEXT.where(entries.c.session_id == session.id).order_by(entries.c.seq)
    damaged = UnavailableError(f"Session {session.public_id} is damaged. `brain verify` says how.")
    read = 0
    for row in stream(connection, query, FEW):
        try:
            entry = stored_entry(row)
        except UNREADABLE_BODY:
            raise damaged from None
        yield entry
        read += 1
    if read != session.entry_count:
        raise damaged


def files_of(connection: Connection, session: StoredSession) -> list[FileRef]:
    """What it read and edited, as an archive would name them."""
    at_entry = (entries.c.session_id == session_files.c.session_id) & (entries.c.seq == session_files.c.seq)
    query = select(
        session_files.c.path, session_files.c.edited, entries.c.key, session_files.c.repository
    ).join(entries, at_entry)
    rows = connection.execute(query.where(session_files.c.session_id == session.id))
    return [FileRef(*row) for row in sorted(map(tuple, rows))]


def all_records(connection: Connection, *conditions: ColumnElement[bool]) -> Iterator[StoredRecord]:
    """In the order of the log."""
    query = select(*_present_columns(connection, records)).where(*conditions).order_by(records.c.id)
    for row in stream(connection, query, FEW):
        try:
            content = Content() if row.erased else msgspec.json.decode(row.content, type=Content)
        except msgspec.DecodeError:
            raise UnavailableError(f"Record {row.public_id} is damaged. `brain verify` says how.") from None
        fields: dict[str, Any] = row._asdict() | {"content": content}
        fields["other_repositories"] = others_in(fields.get("other_repositories", ""))
        yield StoredRecord(**fields)


def erased_records(connection: Connection) -> Iterator[StoredRecord]:
    return all_records(connection, records.c.erased)


def cut_titles(connection: Connection) -> Iterator[tuple[str, str]]:
    """Each after its session's public id."""
    query = select(sessions.c.public_id, sessions.c.title).where(sessions.c.title.endswith("…"))
    return ((public_id, title) for public_id, title in stream(connection, query))


def all_tombstones(connection: Connection) -> Iterator[Tombstone]:
    return (Tombstone(*row) for row in stream(connection, select(tombstones)))


def all_write_ids(connection: Connection) -> Iterator[tuple[str, str]]:
    """Each digest of a client's write, with the public id of its record."""
    if inspect(connection).has_table(write_ids.name):
        yield from sorted((digest, record) for digest, record in stream(connection, select(write_ids)))


def all_requests(connection: Connection) -> Iterator[AuditRecord]:
    query = select(*_present_columns(connection, requests)).order_by(requests.c.id)
    return (audit_record(row._asdict()) for row in stream(connection, query))


def _present_columns(connection: Connection, table: Table) -> list[Column[Any]]:
    """The database may be of any version, since a restore does not migrate the one that it replaces."""
    present = {column["name"] for column in inspect(connection).get_columns(table.name)}
    return [column for column in table.c if column.name in present]
