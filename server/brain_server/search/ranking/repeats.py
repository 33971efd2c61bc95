"""Keeps a page from saying one thing many times: forks, near-duplicates, and one parent's subagents."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from brain_server.search import words
from brain_server.store.sessions import StoredEntry, StoredSession

_FAMILY_DISCOUNT = 0.8
_REPEAT_DISCOUNT = 0.5
_NEARLY_THE_SAME = 0.8
_COMPARED_CHARS = 1_500


class Hit(NamedTuple):
    entry: StoredEntry  # with its text cut down to the passage that matched
    score: float


@dataclass
class Result:
    session: StoredSession
    hits: list[Hit]  # best first
    score: float
    is_weak: bool = False  # it shares only a small part of the query


class Copies:
    """Leaves an entry that a fork copied to the session that it came from, and repeats to their first."""

    def __init__(self) -> None:
        self._originals: set[tuple[str, int, int]] = set()
        self._texts: dict[tuple[str, str], set[int]] = {}

    def left_out_of(self, results: list[Result]) -> list[Result]:
        """The results that have a hit of their own, each scored by the best that it has left."""
        for result in sorted(results, key=lambda result: _lineage(result.session)):
            own = self._own_hits(result.session, result.hits)
            if own and result.hits[0].score > 0:
                result.score *= max(own[0].score, 0) / result.hits[0].score
            result.hits = own
        return [result for result in results if result.hits]

    def _own_hits(self, session: StoredSession, hits: list[Hit]) -> list[Hit]:
        own = []
        seen = set(self._texts.get((session.owner, session.forked_from), ()))
        for hit in hits:
            identity = (session.owner, hit.entry.key, hit.entry.body_id)
            if identity not in self._originals and hit.entry.body_id not in seen:
                own.append(hit)
            self._originals.add(identity)
            seen.add(hit.entry.body_id)
        self._texts[session.owner, session.uuid] = seen
        return own


def spread_out(results: list[Result]) -> Iterator[Result]:
    """Best first, where each pick lowers the claim of its relatives and its look-alikes."""
    wording = {result.session.id: _wording(result.hits[0].entry.text) for result in results}
    claims = {result.session.id: result.score for result in results}
    while results:
        pick = max(results, key=lambda result: claims[result.session.id])
        yield pick
        results = [result for result in results if result is not pick]
        for other in results:
            if _family(other.session) == _family(pick.session):
                claims[other.session.id] *= _FAMILY_DISCOUNT
            if _alike(wording[other.session.id], wording[pick.session.id]):
                claims[other.session.id] *= _REPEAT_DISCOUNT


def _lineage(session: StoredSession) -> tuple[bool, int, int]:
    return bool(session.forked_from), session.started_at, session.ended_at


def _family(session: StoredSession) -> tuple[str, str]:
    return session.owner, session.parent_uuid or session.forked_from or session.uuid


def _wording(text: str) -> frozenset[str]:
    return frozenset(words.spaced(text[:_COMPARED_CHARS]).lower().split())


def _alike(first: frozenset[str], second: frozenset[str]) -> bool:
    needed = _NEARLY_THE_SAME * max(len(first), len(second))
    return min(len(first), len(second)) >= needed and len(first & second) >= needed
