"""What the two models make of a query."""

from concurrent.futures import Executor, Future

import numpy as np

from brain_server.search.backend import SearchIndex
from brain_server.search.embedding import Vectors, unit_vectors
from brain_server.search.filters import IndexFilter
from brain_server.search.finding.candidates import Candidate, Candidates
from brain_server.search.models import Models
from brain_server.search.places import Place, Scored
from brain_server.search.query import Query
from brain_server.search.sentences import sentences

_BY_STATIC = 50  # passages that are asked for
_BY_ENCODER = 50
_ON_A_SECOND_LOOK = 1_000  # by signs alone, so these hold most of the few hundred that are truly nearest
_NEIGHBOURS = 30  # by which a candidate's crowding is judged
# Closeness by the sentence encoder.
_RELATED = 0.6  # enough to be a candidate, with no word in common
_NEAR_PARAPHRASE = 0.7  # enough to count as a good match


class Meaning:
    """Without a model, or for a query that it cannot read, that model finds nothing."""

    def __init__(self, index: SearchIndex, models: Models, query: Query, helpers: Executor) -> None:
        self._index = index
        self._embedder = models.static
        self._encoder = models.sentence
        self._static: Vectors | None = None
        self._sentence: Future[Vectors] | None = None
        self._codes: dict[int, bytes] = {}  # the encoder's vectors of the candidates, by digest
        if query.phrases or not self._embedder:
            return
        # A name that a model can only spell out would match other such names.
        is_readable = any(self._embedder.knows(term.word) for term in query.terms)
        if self._encoder and (is_readable or any(self._encoder.knows(term.word) for term in query.terms)):
            self._sentence = helpers.submit(self._encoder.encode, [query.text])
        if is_readable:
            self._static = self._embedder.encode([query.text])[0]

    def find_by_static(self, where: IndexFilter) -> list[Scored]:
        """The nearest passages, with their cosines."""
        if not self._embedder or self._embedder.fingerprint != self._index.generation.model:
            return []
        if self._static is None or not self._static.any():
            return []
        return self._index.nearest(self._static, where, _BY_STATIC)

    def find_by_encoder(self, where: IndexFilter, limit: int = _BY_ENCODER) -> list[Place]:
        """About the nearest of the passages that the sentence encoder has read."""
        if not self._sentence:
            return []
        return self._index.nearest_by_encoder(self._sentence.result()[0], where, limit)

    def add_static(self, found: Candidates, hits: list[Scored]) -> None:
        """Score what `find_by_static` found."""
        if not self._embedder or not hits:
            return
        closeness = self._embedder.closeness(np.array([cosine for _, cosine in hits], np.float32)).tolist()
        # Passages past the cut get no credit, so credit starts from what the last one inside it has.
        floor = closeness[-1] if len(hits) == _BY_STATIC else 0
        chance = self._embedder.chance(self._index.prose.size)
        for (place, _), close in zip(hits, closeness, strict=True):
            candidate = found.at(place)
            candidate.static = max(close - floor, 0)
            candidate.means_it = close >= chance

    def add_sentence(self, found: Candidates, nearest: list[Place]) -> None:
        """Add what `find_by_encoder` found, and score every passage that the encoder has read."""
        if not self._encoder or not self._sentence:
            return
        digests = {place.digest for place in (*found.by_place, *nearest)} - {0}
        self._codes |= self._index.sentence_vectors(self._encoder, digests - self._codes.keys())
        query = self._sentence.result()[0]
        cosines = unit_vectors(list(self._codes.values()), len(query)) @ query
        closeness = dict(zip(self._codes, self._encoder.closeness(cosines).tolist(), strict=True))
        for place in nearest:
            close = closeness.get(place.digest, 0)
            if close >= _RELATED:
                candidate = found.at(place)
                candidate.by_encoder_alone |= not candidate.matches
                candidate.means_it |= close >= _NEAR_PARAPHRASE
        for place, candidate in found.by_place.items():
            candidate.sentence = closeness.get(place.digest)

    def look_again(self, found: Candidates, where: IndexFilter) -> None:
        """Add many more of the encoder's candidates, and measure how crowded each candidate is."""
        if not self._encoder or not self._sentence:
            return
        self.add_sentence(found, self.find_by_encoder(where, _ON_A_SECOND_LOOK))
        read = [candidate for candidate in found.by_place.values() if candidate.sentence is not None]
        if len(read) <= _NEIGHBOURS:
            return
        codes = [self._codes[candidate.place.digest] for candidate in read]
        vectors = unit_vectors(codes, len(codes[0]))
        to_neighbours = self._encoder.closeness(_cosines_to_neighbours(read, vectors))
        above_typical = to_neighbours - np.median(to_neighbours)
        for candidate, crowding in zip(read, above_typical.tolist(), strict=True):
            candidate.crowding = crowding

    def closest_sentence(self, text: str) -> int:
        """Where the sentence that is nearest to the query in meaning starts."""
        spans = list(sentences(text))
        if not self._embedder or self._static is None or not spans:
            return 0
        cosines = self._embedder.encode([text[start:end] for start, end in spans]) @ self._static
        return spans[int(cosines.argmax())][0]


def _cosines_to_neighbours(candidates: list[Candidate], vectors: Vectors) -> Vectors:
    """For each candidate, the mean of its cosines to the nearest ones in other sessions."""
    sessions = np.array([candidate.place.session for candidate in candidates])
    cosines = vectors @ vectors.T
    cosines[sessions[:, None] == sessions] = 0  # a session may well keep to its subject
    cosines.partition(-_NEIGHBOURS, axis=1)
    means: Vectors = cosines[:, -_NEIGHBOURS:].mean(axis=1)
    return means
