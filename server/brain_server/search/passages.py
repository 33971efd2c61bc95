"""The passages that a briefing can quote, and whether they bear on its question at all."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from brain_server.search import words
from brain_server.search.places import Place
from brain_server.search.query import Term
from brain_server.store.sessions import Sessions, StoredEntry, StoredSession

_QUESTION_TERMS = 8  # no passage is expected to hold more of a long task's words than of a question's
# Evidence is a share of the question's words plus a closeness, so a paraphrase with all of them has 2.
_UNKNOWN_NAME, _ABSENT_WORDS = 0.3, 0.5
_SMALL_BAR, _LARGE_BAR = 1.1, 1.3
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
    unknown: frozenset[str]  # the question's stems that no session has, and names that the best lack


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
    # A word that is rare in a history is often just an unusual choice of an everyday word, so rarity is damped.
    weights = {term.stem: math.sqrt(one) for term, one in rarity.items()}
    whole, length = sum(weights.values()) or 1.0, max(len(weights) / _QUESTION_TERMS, 1)
    held = [(weights.keys() & words.stems(passage.text), closeness) for passage, closeness in best]
    evidence = max(
        min(length * sum(map(weights.__getitem__, stems)) / whole, 1) + close for stems, close in held
    )
    if any(all(name.stem not in stems for stems, _ in held) for name in names):
        evidence -= _UNKNOWN_NAME / length
    # A small history lacks most words, and has few passages that could match by chance.
    size = min(math.log(max(entries / _SMALL_HISTORY, 1), _LARGE_HISTORY / _SMALL_HISTORY), 1)
    evidence -= size * _ABSENT_WORDS * sum(weights[term.stem] for term in absent) / whole / length
    return evidence >= _SMALL_BAR + size * (_LARGE_BAR - _SMALL_BAR)
