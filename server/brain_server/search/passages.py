"""The passages that a briefing can quote, and whether they bear on its question at all."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from brain_server.search import words
from brain_server.search.places import Place
from brain_server.search.query import Term
from brain_server.store.sessions import Sessions, StoredEntry, StoredSession

_QUESTION_TERMS = 8  # no passage is expected to hold more of a long task's words than of a question's
_UNKNOWN_NAME = 0.3
_SMALL_BAR, _LARGE_BAR = 1.1, 1.28
_SMALL_HISTORY, _LARGE_HISTORY = 30, 1_500  # entries


@dataclass(frozen=True)
class Passage:
    session: StoredSession
    entry: StoredEntry
    start: int
    end: int
    text: str  # entry.text[start:end], in whole sentences
    score: float  # comparable only within one answer
    coverage: float  # the share of the question's words that it holds, from 0 to 1; rare words count more


@dataclass(frozen=True)
class Passages:
    found: list[Passage]  # best first
    bears: bool  # false when even the best of them is not about what was asked


def load_passages(
    sessions: Sessions, scores: Mapping[Place, float], rarity: Mapping[Term, float]
) -> dict[Place, Passage]:
    """Those that the store still holds, in the order given."""
    stored = sessions.by_ids({place.session for place in scores})
    entries = sessions.entries_at(list({(place.session, place.seq) for place in scores}))
    passages, whole = {}, sum(rarity.values()) or 1.0
    for place, score in scores.items():
        session, entry = stored.get(place.session), entries.get((place.session, place.seq))
        if session and entry and not entry.is_traffic and (text := entry.text[place.start : place.end]):
            stems = set(words.stems(text) if rarity else ())
            coverage = sum(weight for term, weight in rarity.items() if term.stem in stems) / whole
            passages[place] = Passage(
                session, entry, place.start, place.start + len(text), text, score, coverage
            )
    return passages


def bears(
    best: Sequence[tuple[Passage, float]],
    rarity: Mapping[Term, float],
    absent: Collection[Term],
    names: Collection[Term],
    entries: int,
) -> bool:
    """Whether any of the best passages, each given with its closeness in meaning, is about the question.

    The evidence for it is one passage that both holds the question's words and means much the same. Against
    it are words that are `absent` from all the `entries` searched, and `names` that no passage here has.
    """
    if not best:
        return False
    length = max(len(rarity) / _QUESTION_TERMS, 1)
    evidence = max(min(passage.coverage * length, 1) + closeness for passage, closeness in best)
    held = {stem for passage, _ in best for stem in words.stems(passage.text)} if names else ()
    if any(name.stem not in held for name in names):
        evidence -= _UNKNOWN_NAME / length
    # A small history lacks most words, and has few passages that could match by chance.
    size = min(math.log(max(entries / _SMALL_HISTORY, 1), _LARGE_HISTORY / _SMALL_HISTORY), 1)
    evidence -= size * sum(rarity[term] for term in absent) / (sum(rarity.values()) or 1) / length
    return evidence >= _SMALL_BAR + size * (_LARGE_BAR - _SMALL_BAR)
