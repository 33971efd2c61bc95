"""Keeps a page from saying one thing many times: forks, near-duplicates, and one parent's subagents."""

from dataclasses import dataclass
from typing import NamedTuple

from brain_server.search import words
from brain_server.store.sessions import StoredEntry, StoredSession

_FAMILY_DISCOUNT = 0.8
_REPEAT_DISCOUNT = 0.5
_NEARLY_THE_SAME = 0.8
_COMPARED_CHARS = 1_500


class Hit(NamedTuple):
    entry: StoredEntry
    score: float
    offset: int  # where the passage that matched by meaning starts


@dataclass
class Result:
    session: StoredSession
    hits: list[Hit]  # best first
    score: float


def without_copies(results: list[Result]) -> list[Result]:
    """Leave an entry that a fork copied to the session that it came from, and repeats to their first."""
    originals: set[tuple[str, int, int]] = set()
    texts: dict[tuple[str, str], set[int]] = {}
    by_lineage = sorted(
        results, key=lambda r: (bool(r.session.forked_from), r.session.started_at, r.session.ended_at)
    )
    for result in by_lineage:
        owner, seen = (
            result.session.owner,
            set(texts.get((result.session.owner, result.session.forked_from), ())),
        )
        hits, result.hits = result.hits, []
        for hit in hits:
            copy = (owner, hit.entry.key, hit.entry.body_id)
            if copy not in originals and hit.entry.body_id not in seen:
                result.hits.append(hit)
            originals.add(copy)
            seen.add(hit.entry.body_id)
        texts[owner, result.session.uuid] = seen
        if result.hits and result.hits[0] is not hits[0]:
            result.score *= result.hits[0].score / (hits[0].score or 1)
    return [result for result in results if result.hits]


def varied(results: list[Result], limit: int) -> list[Result]:
    """The best, where each pick lowers the claim of its relatives and its look-alikes."""
    wording = {result.session.id: _wording(result.hits[0].entry.text) for result in results}
    claims = {result.session.id: result.score for result in results}
    waiting, page = results.copy(), list[Result]()
    while waiting and len(page) < limit:
        pick = max(waiting, key=lambda result: claims[result.session.id])
        page.append(pick)
        waiting = [result for result in waiting if result is not pick]
        for other in waiting:
            if _family(other.session) == _family(pick.session):
                claims[other.session.id] *= _FAMILY_DISCOUNT
            if _alike(wording[other.session.id], wording[pick.session.id]):
                claims[other.session.id] *= _REPEAT_DISCOUNT
    return page


def _family(session: StoredSession) -> tuple[str, str]:
    return session.owner, session.parent_uuid or session.forked_from or session.uuid


def _wording(text: str) -> frozenset[str]:
    return frozenset(words.spaced(text[:_COMPARED_CHARS]).lower().split())


def _alike(one: frozenset[str], other: frozenset[str]) -> bool:
    larger = max(len(one), len(other))
    return (
        min(len(one), len(other)) >= _NEARLY_THE_SAME * larger
        and len(one & other) >= _NEARLY_THE_SAME * larger
    )
