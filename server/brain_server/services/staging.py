"""Texts on their way into the store, and the server's own pass over Brain's traffic among them."""

from collections.abc import Sequence
from typing import IO

from brain_server.store.bodies import pack, unpack
from brain_server.store.incoming import Incoming
from brain_sync.format.archive import ArchivedSession
from brain_sync.format.errors import UnavailableError
from brain_sync.format.sessions import body_digest
from brain_sync.format.traffic import Traffic, fact_of, has_signs, may_be_ours


class Staged:
    """Verified, compressed texts in a scratch file, waiting for their sessions to be stored."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._end, self._is_at_end = file, 0, True
        self._places: dict[str, tuple[int, int]] = {}
        self._with_signs: set[str] = set()

    def add(self, digest: str, text: bytes) -> None:
        if digest in self._places:
            return
        if not self._is_at_end:
            self._file.seek(self._end)
            self._is_at_end = True
        length = self._file.write(pack(text))
        self._places[digest] = (self._end, length)
        self._end += length
        if has_signs(text.decode()):
            self._with_signs.add(digest)

    def sizes(self, sessions: Sequence[ArchivedSession]) -> dict[str, int]:
        places = self._places
        return {ref.body: places[ref.body][1] for s in sessions for ref in s.entries if ref.body in places}

    def packed(self, digest: str) -> bytes:
        if digest not in self._places:
            raise UnavailableError(
                "Text that this upload relied on has just been erased. Sync again to send it."
            )
        offset, length = self._places[digest]
        self._file.seek(offset)
        self._is_at_end = False
        return self._file.read(length)

    def find_traffic(self, session: ArchivedSession) -> set[int]:
        """The keys of the entries that are Brain's own traffic."""
        telling = [ref for ref in session.entries if ref.body in self._with_signs]
        if not (telling or any(map(may_be_ours, {ref.tool for ref in session.entries}))):
            return set()
        traffic = Traffic()
        for ref in telling:
            traffic.learn(ref.role, ref.tool, self._text(ref.body))
        return {
            ref.key
            for ref in session.entries
            if traffic.includes(ref.role, ref.tool, self._text(ref.body), ref.call)
        }

    def without_traffic(self, session: ArchivedSession) -> Incoming:
        """A publisher of the first release sends it whole."""
        keys = self.find_traffic(session)
        for ref in session.entries if keys else ():
            if ref.key in keys:
                fact = fact_of(ref.role, ref.tool, self._text(ref.body)).encode()
                ref.body = body_digest(fact)
                self.add(ref.body, fact)
        # A message that had a briefing cut out of it is ordinary now.
        return Incoming(session.line, session.entries, self.find_traffic(session) if keys else keys)

    def _text(self, digest: str) -> str:
        return unpack(self.packed(digest)) if digest in self._with_signs else ""
