"""Scores for entries and sessions. docs/performance.md has the measurements behind the weights."""

from brain_server.search.candidates import Candidate, SessionCandidates

_BEST_ENTRIES = (1.0, 0.3, 0.1)  # so that more of the same adds little, and size alone wins nothing
_CHAPTER_WEIGHT = 0.6
_MEANING_WEIGHT = 0.25
_BY_MEANING_ALONE = 0.7  # the closeness that an entry needs if it has none of the query's words


def is_match(entry: Candidate) -> bool:
    return entry.words > 0 or entry.meaning >= _BY_MEANING_ALONE


def entry_score(entry: Candidate) -> float:
    return entry.words + _MEANING_WEIGHT * entry.meaning


def best_entries(session: SessionCandidates) -> list[Candidate]:
    return sorted(
        filter(is_match, session.entries.values()), key=lambda entry: (-entry_score(entry), entry.seq)
    )


def session_score(session: SessionCandidates) -> float:
    """0 if none of its entries matches."""
    best = best_entries(session)
    if not best:
        return 0
    entries = sum(weight * entry_score(entry) for weight, entry in zip(_BEST_ENTRIES, best, strict=False))
    return entries + _CHAPTER_WEIGHT * session.chapter
