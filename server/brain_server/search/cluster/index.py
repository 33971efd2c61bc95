"""One generation in the cluster, open for one question."""

from collections.abc import Collection
from functools import lru_cache

import numpy as np

from brain_server.search import words
from brain_server.search.cluster.catalog import Catalog, Generation
from brain_server.search.cluster.fields import bytes_of, cosines_of, place_of, returning
from brain_server.search.cluster.filters import ClusterSessions
from brain_server.search.cluster.keywords import ClusterKeywords
from brain_server.search.cluster.sentence_vectors import ClusterSentences
from brain_server.search.embedded.keywords import CHAPTERS, EDITS, PROSE, TOOLS
from brain_server.search.embedding import Embedder, Vectors
from brain_server.search.filters import IndexFilter
from brain_server.search.places import Scored
from brain_server.search.query import Term

_FEW_TERMS = 32  # these are counted in one request, at the price of a search each
_RELATED_WORDS = 40
_RESCORED = 3  # candidates, for each passage that is asked for


class ClusterIndex:
    def __init__(self, catalog: Catalog, generation: Generation, embedder: Embedder | None) -> None:
        self._cluster = cluster = catalog.cluster
        self._embedder = embedder if embedder and embedder.fingerprint == generation.model else None
        self.prose, self.tools, self.chapters, self.edits = (
            ClusterKeywords(cluster, generation.index(kind), kind) for kind in (PROSE, TOOLS, CHAPTERS, EDITS)
        )
        self.sessions = ClusterSessions(cluster, generation.sessions)
        self.sentence_vectors = ClusterSentences(catalog)

    @property
    def vectors(self) -> int:
        return self.prose.frequency(None) if self._embedder else 0

    def expect(self, terms: Collection[Term]) -> None:
        indexes = (self.prose, self.tools, self.chapters)
        for one in indexes if len(terms) > _FEW_TERMS else ():
            one.count_many(terms)
        asked = [(one, term) for one in indexes for term in (None, *terms) if term not in one.counts]
        counts = self._cluster.count([(one.index, one.holding(term)) for one, term in asked])
        for (one, term), count in zip(asked, counts, strict=True):
            one.counts[term] = count

    def nearest(self, vector: Vectors, where: IndexFilter, limit: int) -> list[Scored]:
        """A static vector is the mean of its words' vectors, so a close passage holds words that are close.

        Those words find the candidates, and their stored vectors rank them. Nothing scans every vector.
        """
        if not self._embedder or not vector.any():
            return []
        related = vocabulary_of(self._embedder).nearest(vector)
        match = self.prose.either(
            {"term": {"words": {"value": stem, "boost": cosine}}} for stem, cosine in related.items()
        )
        hits = self.prose.hits(match, where, returning("place", "vector") | {"size": _RESCORED * limit})
        hits = [hit for hit in hits if "vector" in hit["fields"]]
        cosines = cosines_of([bytes_of(hit, "vector") for hit in hits], vector)
        return sorted(zip(map(place_of, hits), cosines, strict=True), key=lambda hit: -hit[1])[:limit]


class Vocabulary:
    """The whole words that a static model knows."""

    def __init__(self, embedder: Embedder) -> None:
        tokens = (token.lstrip("▁Ġ") for token in embedder.vocabulary())  # some models mark a word's start
        self._words = sorted({word for word in tokens if word.isalpha()} - words.STOPWORDS)
        self._vectors = embedder.encode(self._words)

    def nearest(self, vector: Vectors) -> dict[str, float]:
        """The stems of the closest words, with their cosines."""
        cosines = np.einsum("ij,j->i", self._vectors, vector)
        best = np.argsort(cosines)[-_RELATED_WORDS:]
        return {
            stem: float(cosines[number])
            for number in best[cosines[best] > 0]
            for stem in words.STEMMED.analyze(self._words[number])
        }


vocabulary_of = lru_cache(1)(Vocabulary)
