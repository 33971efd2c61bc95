"""Scores for passages and sessions. The weights were chosen on real sessions and on LoCoMo together."""

import math
from operator import attrgetter

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from brain_server.search.finding.candidates import Candidate, Candidates
from brain_server.search.places import Voice

_EXACTNESS_WEIGHT = 2.0
_STATIC_WEIGHT = 0.15
_SMALL_HISTORY = 1_000  # entries
_LARGE_HISTORY = 1_000_000
# For sessions: in a small history, in one of about 30,000 entries, and in a large one.
_TRUSTS = (0, 0.5, 1)
_SENTENCE_WEIGHTS = (1.0, 2.2, 2.8)
_CHAPTER_WEIGHTS = (1.0, 0.9, 0.8)
# In a large history, many a session says a near miss several times.
_SECOND_PASSAGE_WEIGHTS = (0.3, 0.3, 0.15)
# A short passage comes close to a question by chance more often, so among very many it must come closer.
_LENGTH_WEIGHTS = (0, 0, 0.1)  # for each doubling
_USUAL_PASSAGE_CHARS = 400
_SHORTEST_PASSAGE_CHARS = 20
# When nothing matches well, a large history fills the list with passages that share a theme with the question and
# with each other. The one that is sought is less like the rest. When something matches well, the crowd may be right.
_CROWDING_WEIGHT = 0.6  # against closeness to the question
_MOST_CROWDING = 0.4  # either way, or beside a crowd of copies any stray passage would win
_MOST_DOUBTS = (0, 0, 1)  # at each of _TRUSTS
_POOR_MATCH = 1.3  # the share of the question's words, plus the closeness
_GOOD_MATCH = 1.9
# A session is sought in other words than it used. A passage is quoted, so it had better name the thing.
_SENTENCE_WEIGHT_IN_QUOTES = 0.5
_CHAPTER_WEIGHT_IN_QUOTES = 0.2
# About how the encoder's closeness rises with each of the other scores, on real sessions.
_CLOSENESS_PER_WORDS = 0.4
_CLOSENESS_PER_STATIC = 0.6
# What was asked for says what a session is about. An agent's remarks as it works touch on everything.
_VOICE_BONUSES: dict[int, float] = {
    Voice.OPENING: 0.3,
    Voice.REQUEST: 0.1,
    Voice.OTHER: 0,
    Voice.REMARK: -0.15,
}
_THIRD_PASSAGE_SHARE = 1 / 3  # of the second's weight, so that more of the same adds little
_ORDINARY_ENTRIES = 64
_SIZE_PENALTY = 0.05  # for each doubling
_LEAST = 0.01  # scores get multiplied, so they must be positive
_WEAK = 0.35  # of the query's words


class Ranked(Struct, gc=False):
    candidate: Candidate
    score: float


class RankedSession(Struct, gc=False):
    passages: list[Ranked]  # best first
    score: float

    @property
    def is_weak(self) -> bool:
        """Whether it shares only a small part of the query."""
        return not any(passage.candidate.is_stronger_than(_WEAK) for passage in self.passages)


def rank_passages(found: Candidates) -> list[Ranked]:
    """For quoting in a briefing, best first."""
    passages = _scored(found, _SENTENCE_WEIGHT_IN_QUOTES)
    for passage in passages:
        chapter = found.chapters.get(passage.candidate.place.session, 0)
        passage.score = max(passage.score + _CHAPTER_WEIGHT_IN_QUOTES * chapter, _LEAST)
    return _best_first(passages)


def doubt(found: Candidates, entries: int) -> float:
    """From 0 to 1, how far a search of so many entries should suspect that its best candidates are chance."""
    best = max(map(_match_strength, found.by_place.values()), default=0)
    most_doubt = np.interp(_trust_in_meaning(found, entries), _TRUSTS, _MOST_DOUBTS)
    return float(np.interp(best, (_POOR_MATCH, _GOOD_MATCH), (most_doubt, 0)))


def rank_sessions(found: Candidates, entries: int) -> dict[int, RankedSession]:
    """Each session scores by its best passage, its best chapter, and a little by its next passages.

    `entries` is how many were searched.
    """
    trust = _trust_in_meaning(found, entries)
    sentence_weight = float(np.interp(trust, _TRUSTS, _SENTENCE_WEIGHTS))
    chapter_weight = float(np.interp(trust, _TRUSTS, _CHAPTER_WEIGHTS))
    second_weight = float(np.interp(trust, _TRUSTS, _SECOND_PASSAGE_WEIGHTS))
    further_weights = (second_weight, _THIRD_PASSAGE_SHARE * second_weight)
    length_weight = float(np.interp(trust, _TRUSTS, _LENGTH_WEIGHTS))
    crowding_weight = _CROWDING_WEIGHT * sentence_weight * doubt(found, entries)
    passages = _scored(found, sentence_weight)
    if not passages:
        return {}
    for passage in passages:
        passage.score += _VOICE_BONUSES[passage.candidate.place.voice]
        passage.score += length_weight * _doublings(passage.candidate)
        passage.score -= crowding_weight * _bounded_crowding(passage.candidate)
    usual_scores = [passage.score for passage in passages if not passage.candidate.by_encoder_alone]
    typical = _median(np.array(usual_scores))
    by_session: dict[int, list[Ranked]] = {}
    for passage in _best_first(passages):
        by_session.setdefault(passage.candidate.place.session, []).append(passage)
    sessions = {}
    for session, its_passages in by_session.items():
        score = its_passages[0].score + chapter_weight * found.chapters.get(session, 0)
        for weight, passage in zip(further_weights, its_passages[1:], strict=False):
            score += weight * max(passage.score - typical, 0)
        sessions[session] = RankedSession(its_passages, max(score, _LEAST))
    return sessions


def size_factor(entry_count: int) -> float:
    """A long session has more chances to hold any given words, so the same evidence says less of it."""
    return 1 / (1 + _SIZE_PENALTY * max(math.log2(entry_count / _ORDINARY_ENTRIES), 0))


def _match_strength(candidate: Candidate) -> float:
    """What the encoder has not read is judged by its words alone."""
    by_words = candidate.words + candidate.verbatim
    return by_words + (by_words if candidate.sentence is None else candidate.sentence)


def _bounded_crowding(candidate: Candidate) -> float:
    return max(-_MOST_CROWDING, min(candidate.crowding, _MOST_CROWDING))


def _doublings(candidate: Candidate) -> float:
    """Of a passage's length, from the usual one. It counts only where the encoder has read the passage."""
    if candidate.sentence is None:
        return 0
    length = max(candidate.place.end - candidate.place.start, _SHORTEST_PASSAGE_CHARS)
    return math.log2(length / _USUAL_PASSAGE_CHARS)


def _trust_in_meaning(found: Candidates, entries: int) -> float:
    """From 0 to 1. The more entries are searched, the more of them share a question's words by chance."""
    if all(candidate.sentence is None for candidate in found.by_place.values()):
        return 0
    return min(math.log(max(entries / _SMALL_HISTORY, 1), _LARGE_HISTORY / _SMALL_HISTORY), 1)


def _scored(found: Candidates, sentence_weight: float) -> list[Ranked]:
    candidates = [candidate for candidate in found.by_place.values() if candidate.matches]
    quick = np.array([_by_words(candidate) + _STATIC_WEIGHT * candidate.static for candidate in candidates])
    scores = quick + sentence_weight * _sentence_scores(candidates)
    return list(map(Ranked, candidates, scores.tolist()))


def _by_words(candidate: Candidate) -> float:
    """Some of the query word for word is a hint. All of it, as with a pasted error, outweighs any meaning."""
    return candidate.words + candidate.verbatim + _EXACTNESS_WEIGHT * candidate.verbatim**2


def _sentence_scores(candidates: list[Candidate]) -> NDArray[np.float64]:
    """How much closer than the typical candidate each one is. Tool text, which is not encoded, is typical."""
    closeness = np.array([candidate.sentence for candidate in candidates], np.float64)
    is_read = ~np.isnan(closeness)
    if not is_read.any():
        return np.zeros(len(candidates))
    is_prose = np.array([candidate.place.digest != 0 for candidate in candidates])
    # Those that the encoder picked itself are close by that choice, and so not typical.
    is_typical = is_prose & ~np.array([candidate.by_encoder_alone for candidate in candidates])
    expected = np.array(list(map(_expected_closeness, candidates)))
    lead = closeness - _median(closeness[is_typical & is_read])
    expected_lead = expected - _median(expected[is_typical])
    return np.where(is_read, lead, np.where(is_prose, expected_lead, 0))


def _expected_closeness(candidate: Candidate) -> float:
    """For a passage that the encoder has yet to read, which must be neither favoured nor buried."""
    by_words = _CLOSENESS_PER_WORDS * (candidate.words + candidate.verbatim)
    return by_words + _CLOSENESS_PER_STATIC * candidate.static


def _median(values: NDArray[np.float64]) -> float:
    return float(np.median(values)) if len(values) else 0


def _best_first(ranked: list[Ranked]) -> list[Ranked]:
    """Equal scores come in the order of their places."""
    return sorted(sorted(ranked, key=attrgetter("candidate.place")), key=attrgetter("score"), reverse=True)
