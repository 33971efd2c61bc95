"""Asks each index for its best entries, on one scale, and gathers them by session."""

import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import numpy as np
from msgspec import Struct
from tantivy import Occur
from tantivy import Query as Match

from brain_server.search.embedding import Embedder, Vectors
from brain_server.search.index import Index
from brain_server.search.keywords import Keywords
from brain_server.search.places import Scored, Within
from brain_server.search.query import Query, Term
from brain_server.store.sessions import Sessions
from brain_sync.format.errors import LimitError

_MOST_TERMS = 48
_TOOL_WEIGHT = 0.6
_TOOL_RUN_WEIGHT = 0.8
_RUN_ENTRIES = 30
_ENTRIES, _TOOL_ENTRIES, _CHAPTERS, _PASSAGES = 150, 60, 40, 100
_ROUNDS = 6
_LARGE_HISTORY = 500  # passages
_STRAY_WORDS = 0.25

# Tantivy and NumPy let go of the interpreter while they scan, so one search can use several cores.
_helpers = ThreadPoolExecutor(thread_name_prefix="search")


class Candidate(Struct, gc=False):
    """What is known of one entry. Each score is near 1 for a full match."""

    seq: int
    words: float = 0
    verbatim: float = 0  # how much of the query it holds word for word
    meaning: float = 0
    means_it: bool = False  # closer in meaning than chance would bring
    offset: int = 0


@dataclass
class SessionCandidates:
    entries: dict[int, Candidate] = field(default_factory=dict)
    chapter: float = 0

    def entry(self, seq: int) -> Candidate:
        return self.entries.setdefault(seq, Candidate(seq))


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
        self, index: Index, sessions: Sessions, embedder: Embedder | None, query: Query, deadline: Deadline
    ) -> None:
        self._index, self._sessions, self._embedder = index, sessions, embedder
        self._query, self._deadline = query, deadline
        rarity = {term: index.prose.rarity(term) for term in query.terms}
        indexed = [term for term in rarity if index.prose.frequency(term) or index.tools.frequency(term)]
        # A pasted page has more words than are worth asking about, and the rare ones say the most.
        self.weights = {
            term: rarity[term] for term in sorted(indexed, key=lambda t: -rarity[t])[:_MOST_TERMS]
        }
        # Words that occur nowhere count too, so that a score says how much of the query was found.
        self._full_score = sum(sorted(rarity.values())[-_MOST_TERMS:]) or 1.0
        self._known_share = sum(self.weights.values()) / self._full_score
        self._vector = self._embed()
        self.found: dict[int, SessionCandidates] = defaultdict(SessionCandidates)

    def gather(self, within: Within, wanted: int) -> dict[int, SessionCandidates]:
        """Candidates from at least `wanted` sessions, if so many match."""
        depth = max(1, wanted // 10)
        runs = _helpers.submit(self._find_runs, within)
        nearest = _helpers.submit(self._find_nearest, within, _PASSAGES * depth)
        self._add_words_until(within, wanted, depth)
        self._add_meaning(nearest.result(), _PASSAGES * depth)
        for hit, most in runs.result():
            entry = self.found[hit.session].entry(hit.seq)
            entry.verbatim = min(entry.verbatim + hit.score, most)
        self._add_chapters(within)
        return self.found

    def is_only_noise(self) -> bool:
        """Whether all that was found is a stray everyday word or two, which a large history always has."""
        embedder, entries = self._embedder, [e for s in self.found.values() for e in s.entries.values()]
        if not embedder or self._query.phrases or self._index.vectors < _LARGE_HISTORY:
            return False
        if any(entry.means_it or entry.words + entry.verbatim >= _STRAY_WORDS for entry in entries):
            return False
        return all(embedder.knows(term.word) for term in self.weights)  # a rare name is never a coincidence

    def _add_words_until(self, within: Within, wanted: int, depth: int) -> None:
        for _ in range(_ROUNDS):
            crowded = self._add_words(self._index.prose, within, _ENTRIES * depth)
            crowded |= self._add_words(self._index.tools, within, _TOOL_ENTRIES * depth)
            if not crowded or len(self.found) >= wanted:
                break
            # A few huge sessions can fill every list, so the search goes on without them.
            within = replace(within, excluded=within.excluded.union(self.found))

    def _find_runs(self, within: Within) -> list[tuple[Scored, float]]:
        """Entries that hold stretches of the query as it is, as they do a pasted error or a path.

        Each comes with the most that an entry of its kind can earn that way.
        """
        found = []
        for run in () if self._query.phrases else self._query.runs():
            terms = Query.parse(run).terms
            if not all(term in self.weights for term in terms):
                continue
            share = sum(self.weights[term] for term in terms) / self._full_score
            for keywords, most in ((self._index.prose, 1.0), (self._index.tools, _TOOL_RUN_WEIGHT)):
                self._deadline.check()
                if phrase := keywords.phrase(run):
                    hits = keywords.search(phrase, within, _RUN_ENTRIES)
                    found += [(Scored(hit.session, hit.seq, share * most), most) for hit in hits]
        return found

    def _add_chapters(self, within: Within) -> None:
        """Score whole stretches of talk, and fetch entries for sessions that only they turned up."""
        chapters = self._index.chapters
        if self._query.phrases or not self.weights:
            return
        weights = {term: chapters.rarity(term) for term in self.weights if chapters.frequency(term)}
        scored = chapters.search(chapters.any_of(weights), within, _CHAPTERS)
        if new := sorted({hit.session for hit in scored[: _CHAPTERS // 4]} - self.found.keys()):
            self._add_words(self._index.prose, replace(within, sessions=new), _ENTRIES // 3)
        for hit in scored:
            if hit.session in self.found:
                found = self.found[hit.session]
                found.chapter = max(found.chapter, hit.score / sum(weights.values()) * self._known_share)

    def _embed(self) -> Vectors | None:
        # A name that the model can only spell out would match other such names.
        embedder = self._embedder
        if (
            not embedder
            or self._query.phrases
            or not any(embedder.knows(term.word) for term in self._query.terms)
        ):
            return None
        vector: Vectors = embedder.encode([self._query.text])[0]
        return vector

    def _add_words(self, keywords: Keywords, within: Within, limit: int) -> bool:
        """Returns whether the index had more to give."""
        self._deadline.check()
        if not (match := self._match(keywords)):
            return False
        if self._query.phrases:
            hits, more = self._with_phrases(keywords, match, within, limit)
        else:
            hits = keywords.search(match, within, limit)
            more = len(hits) == limit
        for hit in hits:
            self.found[hit.session].entry(hit.seq).words = hit.score / self._full_score
        return more

    def _match(self, keywords: Keywords) -> Match | None:
        weights: dict[Term, float] = self.weights
        scale = 1.0
        if keywords is self._index.tools:
            scale = _TOOL_WEIGHT
            weights = {term: min(weight, keywords.rarity(term)) * scale for term, weight in weights.items()}
        if not weights:
            return None
        phrases = filter(None, (keywords.phrase(phrase.text) for phrase in self._query.phrases))
        clauses = [(Occur.Must, Match.const_score_query(phrase, 0)) for phrase in phrases]
        any_word = keywords.any_of(weights)
        return Match.boolean_query([(Occur.Should, any_word), *clauses]) if clauses else any_word

    def _with_phrases(
        self, keywords: Keywords, match: Match, within: Within, limit: int
    ) -> tuple[list[Scored], bool]:
        """The index stems and ignores punctuation, so what it offers is checked against the stored text."""
        accepted: list[Scored] = []
        offset, page = 0, limit // 3
        while len(accepted) < limit // 4:
            self._deadline.check()
            hits = keywords.search(match, within, page, offset)
            entries = self._sessions.entries_at([(hit.session, hit.seq) for hit in hits])
            accepted += [
                hit
                for hit in hits
                if (entry := entries.get((hit.session, hit.seq))) and self._query.accepts(entry.text)
            ]
            if len(hits) < page:
                return accepted, False
            offset, page = offset + page, min(2 * page, 2_000)
        return accepted, True

    def _find_nearest(self, within: Within, limit: int) -> list[Scored]:
        return [] if self._vector is None else self._index.nearest(self._vector, within, limit)

    def _add_meaning(self, hits: list[Scored], limit: int) -> None:
        if not self._embedder:
            return
        closeness = self._embedder.closeness(np.array([hit.score for hit in hits], np.float32)).tolist()
        # Entries past the cut get no credit, so credit starts from what the last one inside it has.
        floor, chance = closeness[-1] if len(hits) == limit else 0, self._embedder.chance(self._index.vectors)
        for hit, close in reversed(list(zip(hits, closeness, strict=True))):  # an entry's best passage last
            entry = self.found[hit.session].entry(hit.seq)
            entry.meaning, entry.means_it, entry.offset = max(close - floor, 0), close >= chance, hit.offset
