"""Picks the passages for a question, and judges whether they bear on it at all."""

import math
from collections.abc import Collection, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from brain_server.search import words
from brain_server.search.embedding import Embedder
from brain_server.search.finding.gathering import Gatherer
from brain_server.search.finding.looking import Look
from brain_server.search.models import Models
from brain_server.search.passages import Passages, load_passages
from brain_server.search.query import Query, Term
from brain_server.search.ranking.scores import Ranked, rank_passages

_JUDGED = 12  # the passages that decide whether anything bears on a question
_UNREAD_CLOSENESS = 0.9  # assumed until the sentence encoder has read a passage: what a near miss gets
_QUESTION_TERMS = 8  # no passage is expected to hold more of a long task's words than of a question's
# Evidence is a share of the question's words plus a closeness, so a paraphrase with all of them has 2.
_UNKNOWN_NAME = 0.3
_ABSENT_WORDS = 0.5
_SMALL_BAR = 1.1
_LARGE_BAR = 1.3
_SMALL_HISTORY = 30  # entries
_LARGE_HISTORY = 1_500


class _Judged(NamedTuple):
    stems: frozenset[str]
    closeness: float


def best_passages(look: Look, models: Models, query: Query, limit: int) -> Passages:
    """A text that several sessions hold is given once."""
    gatherer = Gatherer(look, models, query)
    rarity = gatherer.weights.rarity
    found = gatherer.gather(look.where, 1)
    distinct: dict[int, Ranked] = {}
    for ranked in rank_passages(found):
        distinct.setdefault(ranked.candidate.place.digest, ranked)
    best = islice(distinct.values(), max(limit, _JUDGED))
    passages = load_passages(look.sessions, {ranked.candidate.place: ranked.score for ranked in best}, rarity)
    stems = {place: frozenset(words.stems(passage.text)) for place, passage in passages.items()}
    judged = []
    for place, passage in islice(passages.items(), _JUDGED):
        closeness = found.at(place).sentence
        if closeness is None:
            closeness = _unread_closeness(models.static, query.text, passage.text)
        judged.append(_Judged(stems[place], closeness))
    held = frozenset().union(*stems.values())
    absent = [
        term for term in rarity if term.stem not in held and gatherer.weights.is_absent(term, look.where)
    ]
    names = query.names()
    unknown = frozenset(term.stem for term in (*absent, *names))
    return Passages(
        found=list(passages.values())[:limit],
        margin=_margin(judged, rarity, absent, names, look.index.entries(look.where)),
        unknown=unknown.difference(*(passage.stems for passage in judged)),
    )


def _unread_closeness(embedder: Embedder | None, question: str, passage: str) -> float:
    if not embedder:
        return _UNREAD_CLOSENESS
    # A static model can tell that a text is far from the question, but not that it is close.
    vectors = embedder.encode([question, passage])
    return min(float(embedder.closeness(vectors[1:] @ vectors[0])[0]), _UNREAD_CLOSENESS)


def _margin(
    best: Sequence[_Judged],
    rarity: Mapping[Term, float],
    absent: Collection[Term],
    names: Collection[Term],
    entries: int,
) -> float:
    """The evidence that one of the best passages is about the question, less the bar that it must reach.

    For it is one passage that both holds the question's words and means much the same. Against it are words
    that are `absent` from all the `entries` searched, and `names` that no passage here has.
    """
    if not best:
        return -_LARGE_BAR
    # A word that is rare in a history is often just an unusual choice of an everyday word, so rarity is damped.
    weights = {term.stem: math.sqrt(weight) for term, weight in rarity.items()}
    whole = sum(weights.values()) or 1.0
    length = max(len(weights) / _QUESTION_TERMS, 1)

    def share_held(passage: _Judged) -> float:
        held = sum(weight for stem, weight in weights.items() if stem in passage.stems)
        return min(length * held / whole, 1)

    evidence = max(share_held(passage) + passage.closeness for passage in best)
    if any(all(name.stem not in passage.stems for passage in best) for name in names):
        evidence -= _UNKNOWN_NAME / length
    # A small history lacks most words, and has few passages that could match by chance.
    size = min(math.log(max(entries / _SMALL_HISTORY, 1), _LARGE_HISTORY / _SMALL_HISTORY), 1)
    evidence -= size * _ABSENT_WORDS * sum(weights[term.stem] for term in absent) / whole / length
    return evidence - (_SMALL_BAR + size * (_LARGE_BAR - _SMALL_BAR))
