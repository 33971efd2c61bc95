"""Finding text in a whole session, as a browser finds it in one page."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from time import thread_time
from typing import NamedTuple

from brain_server.store.sessions import Sessions, StoredSession
from brain_server.web.highlighting import LiteralMarker
from brain_server.web.reader.entries import speaker_of
from brain_server.web.reader.scanning import scan
from brain_sync.format.text import one_line

_SECONDS = 3  # of CPU
_LEAD_CHARS, _EXCERPT_CHARS = 24, 90
_LISTED = 60


class Match(NamedTuple):
    order: tuple[int, int]
    seq: int
    speaker: str
    excerpt: str


@dataclass(frozen=True)
class Matches:
    """One for each entry that has the text, in order, and where the reader is among them."""

    found: list[Match]
    here: tuple[int, int]
    stopped_at: int | None = None  # the `seq` at which time ran out

    @property
    def number(self) -> int | None:
        return next((n for n, match in enumerate(self.found, 1) if match.order == self.here), None)

    @property
    def previous(self) -> Match:
        """Before the first comes the last."""
        return self.found[bisect_left(self.found, self.here, key=_order) - 1]

    @property
    def next(self) -> Match:
        return self.found[bisect_right(self.found, self.here, key=_order) % len(self.found)]

    @property
    def nearby(self) -> list[Match]:
        start = min(bisect_left(self.found, self.here, key=_order) - _LISTED // 2, len(self.found) - _LISTED)
        return self.found[max(0, start) :][:_LISTED]


def find(sessions: Sessions, session: StoredSession, marker: LiteralMarker, here: tuple[int, int]) -> Matches:
    found, deadline = list[Match](), thread_time() + _SECONDS
    for entry in scan(sessions, session):
        if thread_time() > deadline:
            return Matches(found, here, stopped_at=entry.seq)
        if (at := marker.first(entry.text)) >= 0:
            start = max(0, at - _LEAD_CHARS)
            excerpt = "…" * bool(start) + one_line(entry.text[start : at + 1000], _EXCERPT_CHARS)
            found.append(Match(entry.order, entry.seq, speaker_of(entry, session), excerpt))
    return Matches(found, here)


def _order(match: Match) -> tuple[int, int]:
    return match.order
