"""Asks each part of the index for its best passages, and puts their scores on one scale."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from brain_server.search.backend import KeywordIndex, Match, SearchIndex
from brain_server.search.embedding import Vectors
from brain_server.search.filters import IndexFilter
from brain_server.search.models import Models
from brain_server.search.places import Place, Scored
from brain_server.search.query import Query, Term
from brain_server.search.sentences import sentences
from brain_server.store.database import chunks
from brain_server.store.sessions import Sessions
from brain_sync.format.errors import LimitError

_MOST_TERMS = 48
_TOOL_WEIGHT = 0.6
_TOOL_RUN_WEIGHT = 0.8
# How many of each are asked for.
_BY_WORDS, _TOOL_PIECES, _BY_RUN, _CHAPTERS, _BY_MEANING = 150, 60, 30, 40, 100
_ROUNDS = 6
_CHECKED_AT_ONCE = 24  # hits for a phrase; reading them from the store costs more than finding them
_LARGE_HISTORY = 500  # passages
_STRAY_WORDS = 0.25
_COMMON, _SPARED_SHARE = 20_000, 0.2  # documents that hold a word; of the weight of a query

# Tantivy, NumPy and ONNX let go of the interpreter while they work, so one search can use several cores.
_helpers = ThreadPoolExecutor(thread_name_prefix="search")


class Candidate(Struct, gc=False):
    """What is known of one passage, or one piece of tool text. Each score is near 1 for a full match."""

    place: Place
    words: float = 0
    verbatim: float = 0  # how much of the query it holds word for word
    static: float = 0  # closeness by the static model, beyond that of the passages which missed the cut
    means_it: bool = False  # the static model puts it closer than chance would
    sentence: float | None = None  # closeness by the sentence encoder, once that has read it

    @property
    def matches(self) -> bool:
        return bool(self.words or self.verbatim or self.means_it)


@dataclass
class Candidates:
    by_place: dict[Place, Candidate] = field(default_factory=dict)
    chapters: dict[int, float] = field(default_factory=dict)  # by session, the score of its best

    def at(self, place: Place) -> Candidate:
        return self.by_place.get(place) or self.by_place.setdefault(place, Candidate(place))

    def sessions(self) -> set[int]:
        return {place.session for place in self.by_place}


class _Run(NamedTuple):
    """A stretch of the query to seek as it is, as a pasted error or a path would stand in a text."""

    text: str
    keywords: KeywordIndex
    share: float  # of the query's weight
    most: float  # what a text of this kind can earn from all runs together


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._seconds, self._end = seconds, time.monotonic() + seconds

    def check(self) -> None:
        if time.monotonic() > self._end:
            raise LimitError(
                f"The search ran past its limit of {self._seconds:g} s (BRAIN_SEARCH_TIMEOUT_SECONDS). "
                "Use rarer words or add a filter."
            )


class Gatherer:
    """One query against one generation of the index."""

    def __init__(
        self, index: SearchIndex, sessions: Sessions, models: Models, query: Query, deadline: Deadline
    ) -> None:
        self._index, self._sessions, self._query, self._deadline = index, sessions, query, deadline
        self._embedder, self._encoder = embedder, encoder = models.static, models.sentence
        # A name that a model can only spell out would match other such names.
        has_meaning = embedder and not query.phrases and any(embedder.knows(t.word) for t in query.terms)
        self._sentence = _helpers.submit(encoder.encode, [query.text]) if encoder and has_meaning else None
        self._static: Vectors | None = embedder.encode([query.text])[0] if embedder and has_meaning else None
        index.expect(query.terms)
        self.rarity = rarity = {term: index.prose.rarity(term) for term in query.terms}
        indexed = [term for term in rarity if index.prose.frequency(term) or index.tools.frequency(term)]
        # A pasted page has more words than are worth asking about, and the rare ones say the most.
        self.weights = {
            term: rarity[term] for term in sorted(indexed, key=lambda t: -rarity[t])[:_MOST_TERMS]
        }
        # Words that occur nowhere count too, so that a score says how much of the query was found.
        self._full_score = sum(sorted(rarity.values())[-_MOST_TERMS:]) or 1.0
        self._known_share = sum(self.weights.values()) / self._full_score

    def gather(self, where: IndexFilter, sessions: int) -> Candidates:
        """Candidates from at least so many sessions, if so many match."""
        self._deadline.check()
        found = Candidates()
        nearest = _helpers.submit(self._find_nearest, where)
        runs = [(run, _helpers.submit(self._find_run, run, where)) for run in self._runs()]
        self._add_words_until(found, where, sessions)
        chapters = self._find_chapters(where)
        self._add_static(found, nearest.result())
        for run, hits in runs:
            for place, _ in hits.result():
                candidate = found.at(place)
                candidate.verbatim = min(candidate.verbatim + run.share * run.most, run.most)
        self._add_chapters(found, chapters, where)
        self._add_sentence(found)
        return found

    def is_only_noise(self, found: Candidates, where: IndexFilter) -> bool:
        """Whether all that was found is a stray everyday word or two, which a large history always has."""
        embedder = self._embedder
        if not embedder or self._query.phrases or self._index.vectors < _LARGE_HISTORY:
            return False
        if any(one.means_it or one.words + one.verbatim >= _STRAY_WORDS for one in found.by_place.values()):
            return False
        # A rare name is never a coincidence. One that only hidden sessions hold must make no difference.
        return all(embedder.knows(term.word) or self.is_absent(term, where) for term in self.weights)

    def is_absent(self, term: Term, where: IndexFilter) -> bool:
        """Whether the filter's sessions lack the word altogether, in prose and in tool text."""
        indexes, sessions = (self._index.prose, self._index.tools), where.whole_sessions()
        if term not in self.weights:  # it is nowhere, or is one of a long query's commonest words
            return not any(keywords.frequency(term) for keywords in indexes)
        return not any(keywords.search(keywords.any_of({term: 1}), sessions, 1) for keywords in indexes)

    def closest_sentence(self, text: str) -> int:
        """Where the sentence that is nearest to the query in meaning starts."""
        if not self._embedder or self._static is None or not (spans := list(sentences(text))):
            return 0
        cosines = self._embedder.encode([text[start:end] for start, end in spans]) @ self._static
        return spans[int(cosines.argmax())][0]

    def _add_words_until(self, found: Candidates, where: IndexFilter, sessions: int) -> None:
        for _ in range(_ROUNDS):
            crowded = self._add_words(found, self._index.prose, where, _BY_WORDS)
            crowded |= self._add_words(found, self._index.tools, where, _TOOL_PIECES)
            if not crowded or len(found.sessions()) >= sessions:
                break
            # A few huge sessions can fill every list, so the search goes on without them.
            where = where.without(found.sessions())

    def _add_words(self, found: Candidates, keywords: KeywordIndex, where: IndexFilter, limit: int) -> bool:
        """Returns whether the index had more to give."""
        self._deadline.check()
        if not (match := self._match(keywords)):
            return False
        if self._query.phrases:
            hits, more = self._with_phrases(keywords, match, where, limit)
        else:
            hits = keywords.search(match, where, limit)
            more = len(hits) == limit
        for place, score in hits:
            found.at(place).words = score / self._full_score
        return more

    def _match(self, keywords: KeywordIndex) -> Match | None:
        weights: dict[Term, float] = self.weights
        if keywords is self._index.tools:
            weights = {term: min(one, keywords.rarity(term)) * _TOOL_WEIGHT for term, one in weights.items()}
        if not weights:
            return None
        any_word = keywords.any_of(_without_commonest(weights, keywords))
        # Only the longest is looked up, since the others may be in other passages of the entry.
        longest_first = sorted((phrase.text for phrase in self._query.phrases), key=len, reverse=True)
        if not (phrase := next(filter(None, map(keywords.phrase, longest_first)), None)):
            return any_word
        return keywords.scored_by(phrase, any_word)

    def _with_phrases(
        self, keywords: KeywordIndex, match: Match, where: IndexFilter, limit: int
    ) -> tuple[list[Scored], bool]:
        """The index stems and ignores punctuation, so what it offers is checked against the stored text."""
        accepted: list[Scored] = []
        verdicts: dict[tuple[int, int], bool] = {}
        offset, page = 0, limit
        while len(accepted) < limit // 4:
            hits = keywords.search(match, where, page, offset)
            for some in chunks(hits, _CHECKED_AT_ONCE):
                if len(accepted) >= limit // 4:
                    return accepted, True
                unchecked = {(place.session, place.seq) for place, _ in some} - verdicts.keys()
                for entry in self._sessions.stream_at(list(unchecked)):
                    self._deadline.check()
                    verdicts[entry.session_id, entry.seq] = self._query.accepts(entry.text)
                accepted += [(at, score) for at, score in some if verdicts.get((at.session, at.seq))]
            if len(hits) < page:
                return accepted, False
            offset, page = offset + page, min(2 * page, 2_000)
        return accepted, True

    def _runs(self) -> Iterator[_Run]:
        for text in () if self._query.phrases else self._query.runs():
            terms = Query.parse(text).terms
            if all(term in self.weights for term in terms):
                share = sum(self.weights[term] for term in terms) / self._full_score
                yield _Run(text, self._index.prose, share, 1.0)
                yield _Run(text, self._index.tools, share, _TOOL_RUN_WEIGHT)

    def _find_run(self, run: _Run, where: IndexFilter) -> list[Scored]:
        self._deadline.check()
        phrase = run.keywords.phrase(run.text)
        return run.keywords.search(phrase, where, _BY_RUN) if phrase else []

    def _find_chapters(self, where: IndexFilter) -> list[Scored]:
        """Whole stretches of talk, each scored by how far it leads those that missed the cut."""
        chapters = self._index.chapters
        if self._query.phrases or not self.weights:
            return []
        weights = {term: chapters.rarity(term) for term in self.weights if chapters.frequency(term)}
        scored = chapters.search(chapters.any_of(weights), where, _CHAPTERS)
        floor = scored[-1][1] if len(scored) == _CHAPTERS else 0
        return [(at, (score - floor) / sum(weights.values()) * self._known_share) for at, score in scored]

    def _add_chapters(self, found: Candidates, chapters: list[Scored], where: IndexFilter) -> None:
        """With passages for the sessions that only they turned up."""
        if new := {place.session for place, _ in chapters[: _CHAPTERS // 4]} - found.sessions():
            self._add_words(found, self._index.prose, where.only(new), _BY_WORDS // 3)
        found.chapters = {place.session: score for place, score in reversed(chapters)}

    def _find_nearest(self, where: IndexFilter) -> list[Scored]:
        return [] if self._static is None else self._index.nearest(self._static, where, _BY_MEANING)

    def _add_static(self, found: Candidates, hits: list[Scored]) -> None:
        if not self._embedder:
            return
        closeness = self._embedder.closeness(np.array([score for _, score in hits], np.float32)).tolist()
        # Passages past the cut get no credit, so credit starts from what the last one inside it has.
        floor = closeness[-1] if len(hits) == _BY_MEANING else 0
        chance = self._embedder.chance(self._index.vectors)
        for (place, _), close in zip(hits, closeness, strict=True):
            candidate = found.at(place)
            candidate.static, candidate.means_it = max(close - floor, 0), close >= chance

    def _add_sentence(self, found: Candidates) -> None:
        if not (self._encoder and self._sentence):
            return
        digests = {place.digest for place in found.by_place} - {0}
        cosines = self._index.sentence_vectors.cosines(self._encoder, digests, self._sentence.result()[0])
        closeness = self._encoder.closeness(np.array(list(cosines.values()), np.float32)).tolist()
        by_digest = dict(zip(cosines, closeness, strict=True))
        for place, candidate in found.by_place.items():
            candidate.sentence = by_digest.get(place.digest)


def _without_commonest(weights: dict[Term, float], keywords: KeywordIndex) -> dict[Term, float]:
    """In a large index, the words that take longest to look up say least. A little of the query is spared."""
    kept, spare = dict(weights), _SPARED_SHARE * sum(weights.values())
    for term in sorted(weights, key=weights.__getitem__):
        if weights[term] <= spare and keywords.frequency(term) > _COMMON:
            spare -= kept.pop(term)
    return kept
