"""The durable vectors, in sqlite-vec, with how far the index has got. The two commit together."""

import json
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import apsw
import numpy as np
import sqlite_vec
from numpy.typing import NDArray

from brain_server.search.filters import IndexFilter
from brain_server.search.places import Place, Scored

VECTORS_FILE = "vectors.sqlite"

_TABLES = """
    PRAGMA journal_mode=WAL;
    CREATE TABLE followed (position INTEGER NOT NULL, vectors INTEGER NOT NULL);
    INSERT INTO followed VALUES (0, 0);
    CREATE TABLE indexed (session INTEGER PRIMARY KEY, revision INTEGER, entries INTEGER);
    CREATE TABLE passages (id INTEGER PRIMARY KEY, session, seq, start, end, digest, opens, role, at, checksum);
    CREATE INDEX passages_by_session ON passages (session);
"""
_NEAREST = """
    WITH nearest AS (
        SELECT rowid, distance FROM vectors
        WHERE vector MATCH vec_int8(:vector) AND k = :limit AND rowid IN (
            SELECT id FROM passages WHERE role & :roles AND at BETWEEN :since AND :until
            AND (:sessions IS NULL OR session IN (SELECT value FROM json_each(:sessions)))
            AND session NOT IN (SELECT value FROM json_each(:excluded))
        )
    )
    SELECT session, seq, start, end, digest, opens, 1 - distance
    FROM nearest JOIN passages ON id = nearest.rowid ORDER BY distance
"""


class PassageVectors(NamedTuple):
    rows: NDArray[np.int64]  # the fields of a Place, then the role's bit and the time
    codes: NDArray[np.int8]


class Indexed(NamedTuple):
    """How much of a session the index holds."""

    revision: int
    entries: int


class VectorFile:
    """Opened with apsw, as many Python builds cannot load an extension into `sqlite3`."""

    def __init__(self, generation: Path, *, create: bool = False) -> None:
        flags = apsw.SQLITE_OPEN_READWRITE | (apsw.SQLITE_OPEN_CREATE if create else 0)
        self._db = apsw.Connection(str(generation / VECTORS_FILE), flags)
        self._db.set_busy_timeout(10_000)
        self._db.enable_load_extension(True)
        self._db.load_extension(sqlite_vec.loadable_path())
        self._rows("PRAGMA synchronous=NORMAL; PRAGMA journal_size_limit=8388608")

    def create(self, dimensions: int) -> None:
        self._rows(_TABLES)
        self._rows(
            f"CREATE VIRTUAL TABLE vectors USING vec0(vector int8[{dimensions or 8}] distance_metric=cosine)"
        )

    def followed(self) -> tuple[int, int]:
        """The log position that the index has reached, and how many vectors it holds."""
        position, vectors = self._rows("SELECT position, vectors FROM followed")[0]
        return position, vectors

    def indexed(self, session: int) -> Indexed | None:
        rows = self._rows("SELECT revision, entries FROM indexed WHERE session = ?", (session,))
        return Indexed(*rows[0]) if rows else None

    def commit(
        self, position: int, indexed: Mapping[int, Indexed], dropped: list[int], added: list[PassageVectors]
    ) -> None:
        with self._db:
            count = self.followed()[1]
            for session in dropped:
                ids = self._rows("DELETE FROM passages WHERE session = ? RETURNING id", (session,))
                self._db.executemany("DELETE FROM vectors WHERE rowid = ?", ids)
                self._rows("DELETE FROM indexed WHERE session = ?", (session,))
                count -= len(ids)
            for rows, codes in added:
                self._insert(rows, codes)
                count += len(rows)
            self._db.executemany(
                "INSERT OR REPLACE INTO indexed VALUES (?, ?, ?)", [(s, *i) for s, i in indexed.items()]
            )
            self._rows("UPDATE followed SET position = ?, vectors = ?", (position, count))

    def read(self, batch: int = 16_384) -> Iterator[PassageVectors]:
        """Raises ValueError if one has changed or gone, which SQLite's own check would not notice."""
        query = """
            SELECT id, session, seq, start, end, digest, opens, role, at, checksum, vector
            FROM passages CROSS JOIN vectors ON vectors.rowid = id WHERE id > ? ORDER BY id LIMIT ?
        """
        last, expected = 0, self.followed()[1]
        while found := self._rows(query, (last, batch)):
            codes = np.frombuffer(b"".join(row[-1] for row in found), np.int8).reshape(len(found), -1)
            rows = np.array([row[1:-2] for row in found], np.int64)
            if _checksums(rows, codes) != [row[-2] for row in found]:
                raise ValueError("a vector does not match its checksum")
            yield PassageVectors(rows, codes)
            last, expected = found[-1][0], expected - len(found)
        if expected:
            raise ValueError("vectors are missing")

    def nearest(self, code: NDArray[np.int8], where: IndexFilter, limit: int) -> list[Scored]:
        """The exact answer, by reading every vector."""
        values = {
            "vector": code.tobytes(),
            "limit": limit,
            "roles": where.role_bits,
            "since": where.since,
            "until": where.until,
            "sessions": None if where.sessions is None else json.dumps(where.sessions.tolist()),
            "excluded": json.dumps(list(where.excluded)),
        }
        return [(Place(*place), cosine) for *place, cosine in self._rows(_NEAREST, values)]

    def check(self) -> None:
        if (verdict := self._rows("PRAGMA quick_check(1)")[0][0]) != "ok":
            raise ValueError(verdict)

    def close(self) -> None:
        self._db.close()

    def _insert(self, rows: NDArray[np.int64], codes: NDArray[np.int8]) -> None:
        first = (self._rows("SELECT max(id) FROM passages")[0][0] or 0) + 1
        checked = np.column_stack([rows, np.array(_checksums(rows, codes), np.int64)])
        self._db.executemany(
            "INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            ((n, *row) for n, row in enumerate(checked.tolist(), first)),
        )
        self._db.executemany(
            "INSERT INTO vectors (rowid, vector) VALUES (?, vec_int8(?))",
            ((n, code.tobytes()) for n, code in enumerate(codes, first)),
        )

    def _rows(self, sql: str, values: Any = None) -> list[Any]:
        return self._db.execute(sql, values).fetchall()


def _checksums(rows: NDArray[np.int64], codes: NDArray[np.int8]) -> list[int]:
    return [zlib.crc32(joined) for joined in np.hstack([rows.view(np.int8), codes])]
