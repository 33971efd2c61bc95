"""Texts, each stored once, compressed, under its SHA-256."""

import threading
from collections.abc import Callable, Collection, Sequence

import zstandard
from sqlalchemy import Connection, bindparam, exists, func, select

from brain_server.store.database import chunks, insert_rows
from brain_server.store.schema import bodies, entries, sessions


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


_ASKED = bodies.c.digest.in_(bindparam("digests", expanding=True))
_IDS = select(bodies.c.digest, bodies.c.id).where(_ASKED)
_HELD = select(bodies.c.digest).where(
    _ASKED,
    exists().where(
        entries.c.body_id == bodies.c.id,
        # A subquery, so that no planner starts from all of the owner's sessions.
        select(sessions.c.owner)
        .where(sessions.c.id == entries.c.session_id)
        .correlate(entries)
        .scalar_subquery()
        .in_(bindparam("owners", expanding=True)),
    ),
)


def held_by(connection: Connection, owners: Sequence[str], digests: Collection[str]) -> set[str]:
    """Those that these owners' own sessions hold. Other people's text does not count as present."""
    held: set[str] = set()
    for some in chunks(sorted(map(bytes.fromhex, digests))):
        held.update(digest.hex() for digest in connection.scalars(_HELD, {"digests": some, "owners": owners}))
    return held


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
