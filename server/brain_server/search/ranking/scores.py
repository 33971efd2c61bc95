"""Scores for passages and sessions. docs/accuracy.md says how the weights were chosen."""

import math
from operator import attrgetter
from statistics import median

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from brain_server.search.finding.candidates import Candidate, Candidates

_EXACTNESS_WEIGHT = 2.0
_STATIC_WEIGHT = 0.15
# A session is sought in other words than it used. A passage is quoted, so it had better name the thing.
_SENTENCE_WEIGHT, _SENTENCE_WEIGHT_IN_QUOTES = 1.0, 0.5
_CHAPTER_WEIGHT, _CHAPTER_WEIGHT_IN_QUOTES = 1.0, 0.2
_OPENING_BONUS = 0.1  # the first request says what a session is about
_FURTHER_PASSAGES = (0.3, 0.1)  # so that more of the same adds little
_ORDINARY_ENTRIES = 64
_SIZE_PENALTY = 0.06  # for each doubling
_LEAST = 0.01  # scores get multiplied, so they must be positive
_WEAK = 0.35


class Ranked(Struct, gc=False):
    candidate: Candidate
    score: float


class RankedSession(Struct, gc=False):
    passages: list[Ranked]  # best first
    score: float


def rank_passages(found: Candidates) -> list[Ranked]:
    """For quoting in a briefing, best first."""
    ranked = _scored(found, _SENTENCE_WEIGHT_IN_QUOTES)
    for one in ranked:
        chapter = found.chapters.get(one.candidate.place.session, 0)
        one.score = max(one.score + _CHAPTER_WEIGHT_IN_QUOTES * chapter, _LEAST)
    return _best_first(ranked)


def rank_sessions(found: Candidates) -> dict[int, RankedSession]:
    ranked = _scored(found, _SENTENCE_WEIGHT)
    for one in ranked:
        one.score += _OPENING_BONUS * one.candidate.place.opens
    typical = median(one.score for one in ranked) if ranked else 0
    sessions: dict[int, RankedSession] = {}
    for one in _best_first(ranked):
        if not (session := sessions.get(id_ := one.candidate.place.session)):
            sessions[id_] = RankedSession([one], one.score + _CHAPTER_WEIGHT * found.chapters.get(id_, 0))
            continue
        if len(session.passages) <= len(_FURTHER_PASSAGES):
            session.score += _FURTHER_PASSAGES[len(session.passages) - 1] * max(one.score - typical, 0)
        session.passages.append(one)
    for session in sessions.values():
        session.score = max(session.score, _LEAST)
    return sessions


def size_factor(entry_count: int) -> float:
    """A long session has more chances to hold any given words, so the same evidence says less of it."""
    return 1 / (1 + _SIZE_PENALTY * max(math.log2(entry_count / _ORDINARY_ENTRIES), 0))


def is_weak(session: RankedSession) -> bool:
    candidates = (one.candidate for one in session.passages)
    return not any(one.means_it or one.words + one.verbatim >= _WEAK for one in candidates)


def _scored(found: Candidates, sentence_weight: float) -> list[Ranked]:
    candidates = list(found.by_place.values())
    first = np.array([_by_words(one) + _STATIC_WEIGHT * one.static for one in candidates])
    scores = first + sentence_weight * _sentence_scores(candidates, first)
    return [Ranked(one, score) for one, score in zip(candidates, scores.tolist(), strict=True) if one.matches]


def _by_words(candidate: Candidate) -> float:
    """Some of the query word for word is a hint. All of it, as with a pasted error, outweighs any meaning."""
    return candidate.words + candidate.verbatim + _EXACTNESS_WEIGHT * candidate.verbatim**2


def _sentence_scores(candidates: list[Candidate], first: NDArray[np.float64]) -> NDArray[np.float64]:
    """How much closer than the typical candidate each one is. Tool text, which is not encoded, is typical."""
    scores = np.array([one.sentence for one in candidates], np.float64)
    encoded, is_prose = ~np.isnan(scores), np.array([one.place.digest != 0 for one in candidates], bool)
    if not encoded.any():
        return np.zeros(len(candidates))
    # A passage that is not encoded yet must be neither favoured nor buried. So it stands as high among the
    # encoder's scores as it does among the others.
    waiting = is_prose & ~encoded
    scores[waiting] = np.interp(first[waiting], np.sort(first[encoded]), np.sort(scores[encoded]))
    return np.where(is_prose, scores - np.median(scores[is_prose]), 0)


def _best_first(ranked: list[Ranked]) -> list[Ranked]:
    """Equal scores come in the order of their places."""
    return sorted(sorted(ranked, key=attrgetter("candidate.place")), key=attrgetter("score"), reverse=True)
