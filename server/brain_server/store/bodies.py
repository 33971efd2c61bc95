"""Texts, each stored once, compressed, under its SHA-256."""

import hashlib
import threading
from collections.abc import Callable, Collection

import zstandard
from sqlalchemy import ColumnElement, Connection, Select, bindparam, exists, func, select

from brain_server.store.database import chunks, insert_rows
from brain_server.store.schema import bodies, entries, sessions

# What a damaged frame raises. Its header may claim any size, hence the last.
UNREADABLE_BODY = (zstandard.ZstdError, UnicodeDecodeError, TypeError, MemoryError)


class _Codec(threading.local):
    """zstd contexts are costly to make and unsafe to share."""

    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(level=1).compress
        self.decompress = zstandard.ZstdDecompressor().decompress


_codec = _Codec()


def pack(text: bytes) -> bytes:
    return _codec.compress(text)


def unpack(data: bytes) -> str:
    return _codec.decompress(data).decode()


def is_sound(digest: bytes, data: bytes) -> bool:
    """Whether a stored body can be read, and matches its hash."""
    try:
        return hashlib.sha256(unpack(data).encode()).digest() == digest
    except UNREADABLE_BODY:
        return False


_ASKED = bodies.c.digest.in_(bindparam("digests", expanding=True))
_IDS = select(bodies.c.digest, bodies.c.id).where(_ASKED)
_DATA = select(bodies.c.data).where(bodies.c.digest == bindparam("digest"))


def held_by(connection: Connection, holders: ColumnElement[bool], digests: Collection[str]) -> set[str]:
    """Those that are in a session of which `holders` is true."""
    # A subquery, so that no planner starts from all of those sessions.
    holds = select(holders).where(sessions.c.id == entries.c.session_id).correlate(entries).scalar_subquery()
    query = select(bodies.c.digest).where(_ASKED, exists().where(entries.c.body_id == bodies.c.id, holds))
    return _matching(connection, query, digests)


def read_body(connection: Connection, digest: str, packed: Callable[[str], bytes]) -> str:
    """From the store, or else from `packed`."""
    return unpack(connection.scalar(_DATA, {"digest": bytes.fromhex(digest)}) or packed(digest))


def _matching(connection: Connection, query: Select[bytes], digests: Collection[str]) -> set[str]:
    asked = chunks(sorted(map(bytes.fromhex, digests)))
    return {digest.hex() for some in asked for digest in connection.scalars(query, {"digests": some})}


def ensure(
    connection: Connection, digests: Collection[str], packed: Callable[[str], bytes]
) -> dict[str, int]:
    """The id of each body, storing `packed(digest)` for those that are new. Needs the write lock."""
    ids: dict[str, int] = {}
    for some in chunks(sorted(map(bytes.fromhex, digests))):
        ids.update((digest.hex(), number) for digest, number in connection.execute(_IDS, {"digests": some}))
    last = connection.scalar(select(func.max(bodies.c.id))) or 0
    new = {digest: number for number, digest in enumerate((d for d in digests if d not in ids), last + 1)}
    insert_rows(
        connection, bodies, [(id_, bytes.fromhex(digest), packed(digest)) for digest, id_ in new.items()]
    )
    return ids | new
