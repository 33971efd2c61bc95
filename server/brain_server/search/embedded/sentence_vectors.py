"""The sentence encoder's vectors. They are slow to make, so they outlive the index's generations."""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import apsw
import numpy as np

from brain_server.search.embedded.vectors import VECTORS_FILE
from brain_server.search.embedding import SentenceEncoder, Vectors, quantize

# With no write-ahead log and with `secure_delete`, a deleted vector is gone from the disk when it commits.
_OPEN = """
    PRAGMA synchronous=OFF; PRAGMA secure_delete=ON;
    CREATE TABLE IF NOT EXISTS vectors (digest INTEGER PRIMARY KEY, model TEXT, vector BLOB);
"""
_ASKED = "FROM vectors WHERE digest IN (SELECT value FROM json_each(?)) AND model = ?"


class SentenceVectors:
    """Keyed by the digest of a passage's text. Any thread or process may use it."""

    def __init__(self, index_dir: Path) -> None:
        self._path = index_dir / "sentences.sqlite"

    def cosines(self, encoder: SentenceEncoder, digests: Collection[int], query: Vectors) -> dict[int, float]:
        """For those of the passages that have been encoded."""
        if not (rows := self._select("digest, vector", encoder, digests)):
            return {}
        codes = np.frombuffer(b"".join(row[1] for row in rows), np.int8).reshape(len(rows), -1)
        vectors = codes.astype(np.float32)
        cosines = np.einsum("ij,j->i", vectors, query) / np.linalg.norm(vectors, axis=1)
        return dict(zip((row[0] for row in rows), cosines.tolist(), strict=True))

    def known(self, encoder: SentenceEncoder, digests: Collection[int]) -> set[int]:
        return {row[0] for row in self._select("digest, NULL", encoder, digests)}

    def add(self, encoder: SentenceEncoder, vectors: Mapping[int, Vectors]) -> None:
        rows = [(key, encoder.fingerprint, quantize(one[None]).tobytes()) for key, one in vectors.items()]
        with self._connection() as db, db:
            db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)

    def keep_only(self, generation: Path) -> None:
        """Erase the vectors of all passages that this generation does not hold."""
        if self._path.exists():
            with self._connection() as db:
                db.execute("ATTACH ? AS kept", (str(generation / VECTORS_FILE),))
                db.execute("DELETE FROM main.vectors WHERE digest NOT IN (SELECT digest FROM kept.passages)")

    def check(self) -> None:
        """Discard the file if it is damaged, and then raise."""
        try:
            if self._path.exists():
                with self._connection() as db:
                    if (verdict := db.execute("PRAGMA quick_check(1)").get) != "ok":
                        raise apsw.CorruptError(verdict)
        except (apsw.CorruptError, apsw.NotADBError):
            self._path.unlink()
            raise

    def _select(
        self, what: str, encoder: SentenceEncoder, digests: Collection[int]
    ) -> list[tuple[int, bytes]]:
        if not self._path.exists():  # opening would make it, and a search must work on a full disk
            return []
        with self._connection() as db:
            asked = (json.dumps(list(digests)), encoder.fingerprint)
            rows: list[Any] = db.execute(f"SELECT {what} {_ASKED}", asked).fetchall()
        return rows

    @contextmanager
    def _connection(self) -> Iterator[apsw.Connection]:
        with closing(apsw.Connection(str(self._path))) as db:
            db.set_busy_timeout(10_000)
            db.execute(_OPEN).fetchall()
            yield db
