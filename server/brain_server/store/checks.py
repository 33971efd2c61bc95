"""Finding what is wrong in a store. A fault names ids, and never quotes stored text."""

from collections.abc import Iterator
from itertools import chain
from typing import get_args

import msgspec
from sqlalchemy import ColumnElement, Connection, Table, exists, func, inspect, select

from brain_server.store.bodies import is_sound
from brain_server.store.copying import FEW, stream
from brain_server.store.log import ChangeKind
from brain_server.store.records import Content
from brain_server.store.schema import (
    bodies,
    changes,
    entries,
    records,
    session_files,
    sessions,
    state,
    tombstones,
    truth,
)
from brain_sync.format.replies import RecordKind
from brain_sync.format.sessions import Role, Status
from brain_sync.format.text import count

_HOLDERS_NAMED = 5


def faults(connection: Connection) -> Iterator[str]:
    """All that is wrong with the truth. `connection` must see one moment."""
    missing = sorted(truth.tables.keys() - inspect(connection).get_table_names())
    if missing:
        return (f"The table {name} is missing." for name in missing)
    checks = (file_faults, _log, _bodies, _sessions, _references, _records)
    return chain.from_iterable(check(connection) for check in checks)


def file_faults(connection: Connection) -> Iterator[str]:
    """PostgreSQL has no such check of its own; reading every row stands in for it."""
    if connection.dialect.name == "sqlite":
        for finding in connection.exec_driver_sql("PRAGMA integrity_check(10)").scalars().all():
            if finding != "ok":
                yield f"SQLite's integrity check failed: {' '.join(finding.split())[:200]}."


def _log(connection: Connection) -> Iterator[str]:
    positions = connection.scalars(select(state.c.position)).all()
    last = connection.scalar(select(func.max(changes.c.position))) or 0
    if len(positions) != 1:
        yield f"The table state has {count(len(positions), 'row')}, not one."
    elif positions[0] != last:
        yield f"The change log should end at change {positions[0]:,}, but ends at {last:,}."
    for table, kind in ((sessions, ChangeKind.SESSION), (records, ChangeKind.RECORD)):
        for public_id in connection.scalars(select(table.c.public_id).where(~_is_logged(table, kind))).all():
            yield f"The change log lacks the latest change of {kind} {public_id}."


def _is_logged(table: Table, kind: ChangeKind) -> ColumnElement[bool]:
    return exists().where(
        changes.c.position == table.c.position, changes.c.subject == table.c.id, changes.c.kind == kind.value
    )


def _bodies(connection: Connection) -> Iterator[str]:
    for body_id, digest, data in stream(connection, select(bodies), FEW):
        if not is_sound(digest, data):
            yield f"Body {body_id} does not match its hash. It belongs to {_holders(connection, body_id)}."


def _holders(connection: Connection, body_id: int) -> str:
    query = select(sessions.c.public_id, entries.c.seq).join(entries, entries.c.session_id == sessions.c.id)
    found = connection.execute(query.where(entries.c.body_id == body_id).limit(_HOLDERS_NAMED))
    return ", ".join(f"session {public_id} (seq {seq})" for public_id, seq in found) or "no session"


def _sessions(connection: Connection) -> Iterator[str]:
    seq = entries.c.seq
    query = (
        select(sessions.c.public_id, sessions.c.entry_count)
        .add_columns(func.count(seq), func.min(seq), func.max(seq), func.count(entries.c.key.distinct()))
        .outerjoin(entries, entries.c.session_id == sessions.c.id)
        .group_by(sessions.c.id)
    )
    for public_id, expected, held, first, last, keys in stream(connection, query):
        if held != expected:
            yield f"Session {public_id} should have {count(expected, 'entry', 'entries')}, but has {held:,}."
        if held and (first, last) != (0, held - 1):
            yield f"Session {public_id} has a gap in its seq numbers."
        if keys != held:
            yield f"Session {public_id} has an entry twice."
    buried = exists().where(*(tombstones.c[name] == sessions.c[name] for name in ("uuid", "source", "owner")))
    for public_id in connection.scalars(select(sessions.c.public_id).where(buried)).all():
        yield f"Session {public_id} was forgotten, but is still stored."


def _references(connection: Connection) -> Iterator[str]:
    placed = select(sessions.c.public_id, entries.c.seq).join(entries, entries.c.session_id == sessions.c.id)
    for wrong, what in (
        (~exists().where(bodies.c.id == entries.c.body_id), "refers to a body that is missing"),
        (entries.c.role.not_in([role.value for role in Role]), "has an unknown role"),
        (entries.c.status.not_in(get_args(Status)), "has an unknown status"),
        (entries.c.answers >= sessions.c.entry_count, "answers a call that is missing"),
        (entries.c.follows >= entries.c.seq, "follows an entry that is missing"),
    ):
        for public_id, seq in stream(connection, placed.where(wrong)):
            yield f"Session {public_id} (seq {seq}) {what}."

    purged = select(func.max(state.c.purged_through)).scalar_subquery()
    awaiting_purge = select(changes.c.subject).where(
        changes.c.kind == ChangeKind.ERASURE.value, changes.c.position > purged
    )
    for table in (entries, session_files):
        owner = table.c.session_id
        strays = select(owner).where(~exists().where(sessions.c.id == owner), owner.not_in(awaiting_purge))
        for session_id in connection.scalars(strays.distinct()).all():
            yield f"The table {table.name} has rows of a session that is missing (number {session_id})."


def _records(connection: Connection) -> Iterator[str]:
    known = set(connection.scalars(select(records.c.public_id)))
    stored_sessions = set(connection.scalars(select(sessions.c.public_id)))
    for row in stream(connection, select(records), FEW):
        try:
            content = msgspec.json.decode(row.content, type=Content)
        except (msgspec.DecodeError, UnicodeDecodeError):
            yield f"Record {row.public_id} cannot be read."
            continue
        if row.kind not in get_args(RecordKind):
            yield f"Record {row.public_id} is of an unknown kind."
        if row.erased and (content != Content() or not row.forgotten):
            yield f"Record {row.public_id} was erased, but is still stored."
        if not row.erased and content == Content():
            yield f"Record {row.public_id} has lost its text."
        if content.supersedes and content.supersedes not in known:
            yield f"Record {row.public_id} supersedes a record that is missing."
        if content.quotation and content.quotation.session not in stored_sessions:
            yield f"Record {row.public_id} quotes a session that is missing."
