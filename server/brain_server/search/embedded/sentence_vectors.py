"""The sentence encoder's vectors. They are slow to make, so they outlive the index's generations."""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import apsw

from brain_server.search.embedded.damage import reading_files
from brain_server.search.embedded.vectors import VECTORS_FILE
from brain_server.search.embedding import SentenceEncoder

# With no write-ahead log and with `secure_delete`, a deleted vector is gone from the disk when it commits.
_OPEN = """
    PRAGMA synchronous=OFF; PRAGMA secure_delete=ON;
    CREATE TABLE IF NOT EXISTS vectors (digest INTEGER PRIMARY KEY, model TEXT, vector BLOB);
"""
_KNOWN = "SELECT digest, vector FROM vectors WHERE digest IN (SELECT value FROM json_each(?)) AND model = ?"


class SentenceVectors:
    """Keyed by the digest of a passage's text. Any thread or process may use it."""

    def __init__(self, index_dir: Path) -> None:
        self._path = index_dir / "sentences.sqlite"

    def known(self, encoder: SentenceEncoder, digests: Collection[int]) -> dict[int, bytes]:
        """The 8-bit vectors of those of the passages that have been encoded."""
        if not self._path.exists():  # opening would make it, and a search must work on a full disk
            return {}
        asked = (json.dumps(list(digests)), encoder.fingerprint)
        with reading_files(), self._connection() as db:
            rows: list[Any] = db.execute(_KNOWN, asked).fetchall()
        return dict(rows)

    def add(self, encoder: SentenceEncoder, codes: Mapping[int, bytes]) -> None:
        """Keep these vectors, in place of any by another encoder."""
        rows = [(digest, encoder.fingerprint, code) for digest, code in codes.items()]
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
        if not self._path.exists():
            return
        try:
            with self._connection() as db:
                verdict = db.execute("PRAGMA quick_check(1)").get
            if verdict != "ok":
                raise apsw.CorruptError(verdict)
        except (apsw.CorruptError, apsw.NotADBError):
            self._path.unlink()
            raise

    @contextmanager
    def _connection(self) -> Iterator[apsw.Connection]:
        with closing(apsw.Connection(str(self._path))) as db:
            db.set_busy_timeout(10_000)
            db.execute(_OPEN).fetchall()
            yield db
