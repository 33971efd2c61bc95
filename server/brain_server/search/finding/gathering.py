"""Asks each part of the index for its best passages, and puts their scores on one scale."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from brain_server.search.backend import KeywordIndex, Match
from brain_server.search.filters import IndexFilter
from brain_server.search.finding.candidates import Candidates
from brain_server.search.finding.looking import Look
from brain_server.search.finding.meaning import Meaning
from brain_server.search.finding.weights import Weights
from brain_server.search.models import Models
from brain_server.search.places import Scored
from brain_server.search.query import Query, terms_of
from brain_server.store.database import chunks

# How many of each are asked for.
_PASSAGES = 150
_TOOL_PIECES = 60
_BY_RUN = 30
_CHAPTERS = 40
_FURTHER_PASSAGES = 50  # of the sessions that only a chapter turned up

_LEADING_CHAPTERS = 10
_TOOL_RUN_WEIGHT = 0.8
_COMMON_IN_A_RUN = 8_000  # documents that hold a word
_MAIN_RUN = 0.6  # of the query
_ROUNDS = 6
_CHECKED_AT_ONCE = 24  # hits for a phrase; reading them from the store costs more than finding them
_LARGEST_PAGE = 2_000
_LARGE_HISTORY = 500  # passages
_STRAY_WORDS = 0.25  # of the query

# Tantivy, NumPy and ONNX let go of the interpreter while they work, so one search can use several cores.
_helpers = ThreadPoolExecutor(thread_name_prefix="search")


class _Run(NamedTuple):
    """A stretch of the query to seek as it is, as a pasted error or a path would stand in a text."""

    text: str
    keywords: KeywordIndex
    share: float  # of the query's weight
    most: float  # what a text of this kind can earn from all runs together


class _WordHits(NamedTuple):
    hits: list[Scored]
    has_more: bool


class Gatherer:
    """One query against one generation of the index."""

    def __init__(self, look: Look, models: Models, query: Query) -> None:
        self._look = look
        self._index = look.index
        self._query = query
        self._embedder = models.static
        self.meaning = Meaning(look.index, models, query, _helpers)
        self.weights = Weights(look, query, self._embedder)

    def gather(self, where: IndexFilter, sessions: int) -> Candidates:
        """Candidates from at least so many sessions, if so many match."""
        self._look.deadline.check()
        by_static = _helpers.submit(self.meaning.find_by_static, where)
        by_encoder = _helpers.submit(self.meaning.find_by_encoder, where)
        by_run = {run: _helpers.submit(self._find_run, run, where) for run in self._runs()}
        found = Candidates()
        self._add_words_until(found, where, sessions)
        chapters = self._find_chapters(where)
        found.chapters = {place.session: score for place, score in reversed(chapters)}
        self.meaning.add_static(found, by_static.result())
        for run, hits in by_run.items():
            for place, _ in hits.result():
                candidate = found.at(place)
                candidate.verbatim = min(candidate.verbatim + run.share * run.most, run.most)
        promising = {place.session for place, _ in chapters[:_LEADING_CHAPTERS]}
        if unscored := promising - found.sessions():
            self._add_words(found, self._index.prose, where.only(unscored), _FURTHER_PASSAGES)
        self.meaning.add_sentence(found, by_encoder.result())
        return found

    def is_only_noise(self, found: Candidates, where: IndexFilter) -> bool:
        """Whether all that was found is a stray everyday word or two, which a large history always has."""
        embedder = self._embedder
        if not embedder or self._query.phrases or self._index.prose.size < _LARGE_HISTORY:
            return False
        if any(candidate.is_stronger_than(_STRAY_WORDS) for candidate in found.by_place.values()):
            return False
        # A rare name is never a coincidence. One that only hidden sessions hold must make no difference.
        names = [term for term in self.weights.by_term if not embedder.knows(term.word)]
        return all(self.weights.is_absent(name, where) for name in names)

    def _add_words_until(self, found: Candidates, where: IndexFilter, sessions: int) -> None:
        for _ in range(_ROUNDS):
            has_more_prose = self._add_words(found, self._index.prose, where, _PASSAGES)
            has_more_tools = self._add_words(found, self._index.tools, where, _TOOL_PIECES)
            if not (has_more_prose or has_more_tools) or len(found.sessions()) >= sessions:
                break
            # A few huge sessions can fill every list, so the search goes on without them.
            where = where.without(found.sessions())

    def _add_words(self, found: Candidates, keywords: KeywordIndex, where: IndexFilter, limit: int) -> bool:
        """Returns whether the index had more to give."""
        self._look.deadline.check()
        if not self.weights.by_term:
            return False
        match = keywords.any_of(self.weights.for_index(keywords))
        if self._query.phrases:
            hits, has_more = self._with_phrases(keywords, match, where, limit)
        else:
            hits = keywords.search(match, where, limit)
            has_more = len(hits) == limit
        for place, score in hits:
            found.at(place).words = score / self.weights.full_score
        return has_more

    def _with_phrases(
        self, keywords: KeywordIndex, match: Match, where: IndexFilter, limit: int
    ) -> _WordHits:
        """The index stems and ignores punctuation, so what it offers is checked against the stored text."""
        # Only the longest is looked up, since the others may be in other passages of the entry.
        longest_first = sorted((phrase.text for phrase in self._query.phrases), key=len, reverse=True)
        if phrase := next(filter(None, map(keywords.phrase, longest_first)), None):
            match = keywords.scored_by(phrase, match)
        enough = limit // 4
        accepted: list[Scored] = []
        verdicts: dict[tuple[int, int], bool] = {}
        offset = 0
        page = limit
        while len(accepted) < enough:
            hits = keywords.search(match, where, page, offset)
            for some in chunks(hits, _CHECKED_AT_ONCE):
                if len(accepted) >= enough:
                    return _WordHits(accepted, has_more=True)
                unchecked = {(place.session, place.seq) for place, _ in some} - verdicts.keys()
                for entry in self._look.sessions.stream_at(list(unchecked)):
                    self._look.deadline.check()
                    verdicts[entry.session_id, entry.seq] = self._query.accepts(entry.text)
                accepted += [
                    (place, score) for place, score in some if verdicts.get((place.session, place.seq))
                ]
            if len(hits) < page:
                return _WordHits(accepted, has_more=False)
            offset += page
            page = min(4 * page, _LARGEST_PAGE)
        return _WordHits(accepted, has_more=True)

    def _runs(self) -> Iterator[_Run]:
        if self._query.phrases:
            return
        weights = self.weights.by_term
        for text in self._query.runs():
            terms = terms_of(text)
            if not all(term in weights for term in terms):
                continue
            share = sum(weights[term] for term in terms) / self.weights.full_score
            for keywords, most in ((self._index.prose, 1.0), (self._index.tools, _TOOL_RUN_WEIGHT)):
                rarest = min(map(keywords.frequency, terms), default=0)
                # One of only common words is slow to seek, and is worth that only as the most of a query.
                if rarest and (rarest < _COMMON_IN_A_RUN or share >= _MAIN_RUN):
                    yield _Run(text, keywords, share, most)

    def _find_run(self, run: _Run, where: IndexFilter) -> list[Scored]:
        self._look.deadline.check()
        phrase = run.keywords.phrase(run.text)
        return run.keywords.search(phrase, where, _BY_RUN) if phrase else []

    def _find_chapters(self, where: IndexFilter) -> list[Scored]:
        """Whole stretches of talk, each scored by how far it leads those that missed the cut."""
        chapters = self._index.chapters
        weights = {term: chapters.rarity(term) for term in self.weights.by_term if chapters.frequency(term)}
        if self._query.phrases or not weights:
            return []
        scored = chapters.search(chapters.any_of(weights), where, _CHAPTERS)
        floor = scored[-1][1] if len(scored) == _CHAPTERS else 0
        scale = self.weights.known_share / sum(weights.values())
        return [(place, (score - floor) * scale) for place, score in scored]
