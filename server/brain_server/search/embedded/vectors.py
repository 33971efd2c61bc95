"""The durable static vectors, which sqlite-vec can search, with how far the index has got. The two commit together."""

import json
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple

import apsw
import numpy as np
import sqlite_vec
from numpy.typing import NDArray

from brain_server.search.embedded.sessions import Selection
from brain_server.search.filters import IndexFilter
from brain_server.search.places import LAST_SEQ, PLACE_COLUMNS, SEQ_BITS, Place, Row, Scored, entry_number

VECTORS_FILE = "vectors.sqlite"

_READ_AT_ONCE = 16_384
_COLUMNS = ", ".join(Row._fields)
_TABLES = f"""
    PRAGMA page_size=16384;
    PRAGMA journal_mode=WAL;
    CREATE TABLE followed (position INTEGER NOT NULL, vectors INTEGER NOT NULL);
    INSERT INTO followed VALUES (0, 0);
    CREATE TABLE indexed (session INTEGER PRIMARY KEY, revision INTEGER, entries INTEGER);
    CREATE TABLE passages (id INTEGER PRIMARY KEY, {_COLUMNS}, checksum, vector BLOB);
    CREATE INDEX passages_by_entry ON passages (entry);
"""
_INSERT = f"INSERT INTO passages ({_COLUMNS}, checksum, vector) VALUES ({'?, ' * len(Row._fields)} ?, ?)"
_READ = (
    f"SELECT id, {_COLUMNS}, checksum, vector FROM passages WHERE id > ? ORDER BY id LIMIT {_READ_AT_ONCE}"
)
_NEAREST = f"""
    SELECT {", ".join(PLACE_COLUMNS)}, 1 - vec_distance_cosine(vec_int8(vector), vec_int8(:vector)) AS cosine
    FROM passages WHERE role & :roles AND at BETWEEN :since AND :until
    AND (:sessions IS NULL OR entry >> {SEQ_BITS} IN (SELECT value FROM json_each(:sessions)))
    AND entry >> {SEQ_BITS} NOT IN (SELECT value FROM json_each(:excluded))
    ORDER BY cosine DESC LIMIT :limit
"""


class PassageVectors(NamedTuple):
    rows: NDArray[np.int64]  # with the columns of a Row
    codes: NDArray[np.int8]


class Indexed(NamedTuple):
    """How much of a session the index holds."""

    revision: int
    entries: int


class Followed(NamedTuple):
    position: int  # in the log
    vectors: int  # how many the file holds


class VectorFile:
    """Opened with apsw, as many Python builds cannot load an extension into `sqlite3`."""

    def __init__(self, generation: Path, *, create: bool = False) -> None:
        flags = apsw.SQLITE_OPEN_READWRITE | (apsw.SQLITE_OPEN_CREATE if create else 0)
        self._db = apsw.Connection(str(generation / VECTORS_FILE), flags)
        self._db.set_busy_timeout(10_000)
        self._db.enable_load_extension(True)
        self._db.load_extension(sqlite_vec.loadable_path())
        self._rows("PRAGMA synchronous=NORMAL; PRAGMA journal_size_limit=8388608")
        if create:
            self._rows(_TABLES)

    def followed(self) -> Followed:
        """As of the last commit."""
        return Followed(*self._rows("SELECT position, vectors FROM followed")[0])

    def indexed(self, sessions: Collection[int]) -> dict[int, Indexed]:
        """For those of the sessions that it knows."""
        query = "SELECT * FROM indexed WHERE session IN (SELECT value FROM json_each(?))"
        return {
            session: Indexed(*rest) for session, *rest in self._rows(query, (json.dumps(list(sessions)),))
        }

    def transaction(self) -> AbstractContextManager[object]:
        """What is written inside it is committed when it ends, unless it raises."""
        return self._db

    def write(
        self,
        position: int,
        indexed: Mapping[int, Indexed],
        dropped: Collection[int],
        outdated: Collection[int],
        added: Sequence[PassageVectors],
    ) -> None:
        """Drop some sessions and entries, add vectors and move on in the log, all in one transaction."""
        with self._db:
            count = self.followed().vectors
            for session in dropped:
                count -= self._drop(entry_number(session, 0), entry_number(session, LAST_SEQ))
                self._rows("DELETE FROM indexed WHERE session = ?", (session,))
            for entry in outdated:
                count -= self._drop(entry, entry)
            for passages in added:
                self._insert(passages)
                count += len(passages.rows)
            progress = [(session, *held) for session, held in indexed.items()]
            self._db.executemany("INSERT OR REPLACE INTO indexed VALUES (?, ?, ?)", progress)
            self._rows("UPDATE followed SET position = ?, vectors = ?", (position, count))

    def read(self) -> Iterator[PassageVectors]:
        """All of them. Raises ValueError if one has changed or gone, which SQLite's own check would not notice."""
        last_id = 0
        expected = self.followed().vectors
        while found := self._rows(_READ, (last_id,)):
            ids, *columns, checksums, vectors = zip(*found, strict=True)
            codes = np.frombuffer(b"".join(vectors), np.int8).reshape(len(found), -1)
            passages = PassageVectors(np.column_stack(columns).astype(np.int64), codes)
            if _checksums(passages) != list(checksums):
                raise ValueError("a vector does not match its checksum")
            yield passages
            last_id = ids[-1]
            expected -= len(found)
        if expected:
            raise ValueError("vectors are missing")

    def nearest(
        self, code: NDArray[np.int8], where: IndexFilter, selection: Selection, limit: int
    ) -> list[Scored]:
        """The exact answer, by reading every vector."""
        values = {
            "vector": code.tobytes(),
            "limit": limit,
            "roles": sum(where.role_bits),
            "since": where.since,
            "until": where.until,
            "sessions": None if selection.sessions is None else json.dumps(selection.sessions.tolist()),
            "excluded": json.dumps(list(selection.excluded)),
        }
        return [(Place.unpacked(*place), cosine) for *place, cosine in self._rows(_NEAREST, values)]

    def check(self) -> None:
        """Raises if SQLite finds the file damaged."""
        verdict = self._rows("PRAGMA quick_check(1)")[0][0]
        if verdict != "ok":
            raise ValueError(verdict)

    def close(self) -> None:
        self._db.close()

    def _drop(self, first_entry: int, last_entry: int) -> int:
        self._rows("DELETE FROM passages WHERE entry BETWEEN ? AND ?", (first_entry, last_entry))
        return self._db.changes()

    def _insert(self, passages: PassageVectors) -> None:
        columns = passages.rows.T.tolist()
        vectors = _each_row(passages.codes)
        self._db.executemany(_INSERT, zip(*columns, _checksums(passages), vectors, strict=True))

    def _rows(self, sql: str, values: Any = None) -> list[Any]:
        return self._db.execute(sql, values).fetchall()


def _checksums(passages: PassageVectors) -> list[int]:
    return list(map(zlib.crc32, _each_row(np.hstack([passages.rows.view(np.int8), passages.codes]))))


def _each_row(table: NDArray[np.int8]) -> list[bytes]:
    rows: list[bytes] = table.view(f"V{table.shape[1]}").ravel().tolist()
    return rows
