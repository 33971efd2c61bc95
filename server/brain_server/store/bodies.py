"""Texts, each stored once, compressed, under its SHA-256."""

import hashlib
import threading
from collections.abc import Callable, Collection

import zstandard
from sqlalchemy import ColumnElement, Connection, bindparam, exists, func, select

from brain_server.store.database import chunks, insert_rows, placeholders
from brain_server.store.schema import bodies, entries, sessions

Packed = Callable[[str], bytes]  # gives a packed body by its digest

# What a damaged frame raises. Its header may claim any size, hence the last.
UNREADABLE_BODY = (zstandard.ZstdError, UnicodeDecodeError, TypeError, MemoryError)

_DATA = select(bodies.c.data).where(bodies.c.digest == bindparam("digest"))


class _Codec(threading.local):
    """zstd contexts are costly to make and unsafe to share."""

    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(level=1).compress
        self.decompress = zstandard.ZstdDecompressor().decompress


_codec = _Codec()


def pack(text: bytes) -> bytes:
    """A body's UTF-8 as it is stored."""
    return _codec.compress(text)


def unpack(data: bytes) -> str:
    """The inverse of `pack`, decoded."""
    return _codec.decompress(data).decode()


def is_sound(digest: bytes, data: bytes) -> bool:
    """Whether a stored body can be read, and matches its hash."""
    try:
        return hashlib.sha256(unpack(data).encode()).digest() == digest
    except UNREADABLE_BODY:
        return False


def held_by(connection: Connection, holders: ColumnElement[bool], digests: Collection[str]) -> set[str]:
    """Those that are in a session of which `holders` is true."""
    stored = [bytes.fromhex(digest) for digest in _stored_ids(connection, digests)]
    # A subquery, so that no planner starts from all of those sessions.
    holds = select(holders).where(sessions.c.id == entries.c.session_id).correlate(entries).scalar_subquery()
    is_held = exists().where(entries.c.body_id == bodies.c.id, holds)
    held: set[str] = set()
    for some in chunks(stored):
        query = select(bodies.c.digest).where(bodies.c.digest.in_(some), is_held)
        held.update(digest.hex() for digest in connection.scalars(query))
    return held.intersection(digests)


def read_body(connection: Connection, digest: str, packed: Packed) -> str:
    """From the store, or else from `packed`."""
    stored = connection.scalar(_DATA, {"digest": bytes.fromhex(digest)})
    return unpack(stored or packed(digest))


def ensure(connection: Connection, digests: Collection[str], packed: Packed) -> dict[str, int]:
    """The id of each body, storing `packed(digest)` for those that are new. Needs the write lock."""
    ids = _stored_ids(connection, digests)
    last_id = connection.scalar(select(func.max(bodies.c.id))) or 0
    rows = []
    for digest in digests:
        if digest not in ids:
            last_id += 1
            ids[digest] = last_id
            rows.append((last_id, bytes.fromhex(digest), packed(digest)))
    insert_rows(connection, bodies, rows)
    return ids


def _stored_ids(connection: Connection, digests: Collection[str]) -> dict[str, int]:
    """In plain SQL, since SQLAlchemy takes longer to list a hash than the database takes to look it up."""
    ids = {}
    for some in chunks(sorted(map(bytes.fromhex, digests))):
        query = f"SELECT digest, id FROM bodies WHERE digest IN ({placeholders(connection, len(some))})"
        for digest, body_id in connection.exec_driver_sql(query, tuple(some)):
            ids[digest.hex()] = body_id
    return ids
