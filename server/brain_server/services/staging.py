"""Texts on their way into the store."""

from typing import IO

from brain_server.store.bodies import pack
from brain_sync.format.archive import ArchivedSession
from brain_sync.format.errors import UnavailableError


class Staged:
    """Checked, packed texts in a scratch file, waiting for their sessions to be stored."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._end = 0
        self._is_at_end = True
        self._places: dict[str, tuple[int, int]] = {}  # the offset and the length, by digest

    def add(self, digest: str, text: bytes) -> None:
        """Pack a text and keep it, unless it is here already."""
        if digest in self._places:
            return
        if not self._is_at_end:
            self._file.seek(self._end)
            self._is_at_end = True
        length = self._file.write(pack(text))
        self._places[digest] = (self._end, length)
        self._end += length

    def sizes(self, session: ArchivedSession) -> dict[str, int]:
        """The packed size of each of its texts that is here, by digest."""
        places = self._places
        return {ref.body: places[ref.body][1] for ref in session.entries if ref.body in places}

    def packed(self, digest: str) -> bytes:
        """The store asks only for a text that it lacks."""
        if digest not in self._places:
            raise UnavailableError(
                "Text that this upload relied on has just been erased. Sync again to send it."
            )
        offset, length = self._places[digest]
        self._file.seek(offset)
        self._is_at_end = False
        return self._file.read(length)
