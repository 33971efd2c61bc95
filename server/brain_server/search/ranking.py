"""Scores for entries and sessions. docs/performance.md says how the weights were chosen."""

import math

from brain_server.search.candidates import Candidate, SessionCandidates

_MEANING_WEIGHT = 0.2
_BEST_ENTRIES = (1.0, 0.3, 0.1)  # so that more of the same adds little
_EXCHANGE_WEIGHT = 0.3
_CHAPTER_WEIGHT = 0.8
_ORDINARY_ENTRIES = 64
_SIZE_PENALTY = 0.06  # for each doubling
_WEAK = 0.35


def entry_score(entry: Candidate) -> float:
    return entry.words + entry.verbatim + _MEANING_WEIGHT * entry.meaning


def best_entries(session: SessionCandidates) -> list[Candidate]:
    matches = [entry for entry in session.entries.values() if entry.words or entry.verbatim or entry.means_it]
    return (
        sorted(matches, key=lambda entry: (-entry_score(entry), entry.seq)) if len(matches) > 1 else matches
    )


def session_score(session: SessionCandidates) -> float | None:
    """None if none of its entries matches."""
    if not (best := best_entries(session)):
        return None
    score, exchange = _CHAPTER_WEIGHT * session.chapter, 0.0
    for weight, entry in zip(_BEST_ENTRIES, best, strict=False):
        score += weight * entry_score(entry)
    for entry in best:
        # A question and its answer that both match are about the thing, not mentioning it in passing.
        if reply := session.entries.get(entry.seq + 1):
            exchange = max(exchange, min(entry.words, reply.words))
    return score + _EXCHANGE_WEIGHT * exchange


def size_factor(entry_count: int) -> float:
    """A long session has more chances to hold any given words, so the same evidence says less of it."""
    return 1 / (1 + _SIZE_PENALTY * max(math.log2(entry_count / _ORDINARY_ENTRIES), 0))


def is_weak(session: SessionCandidates) -> bool:
    return not any(
        entry.means_it or entry.words + entry.verbatim >= _WEAK for entry in session.entries.values()
    )
