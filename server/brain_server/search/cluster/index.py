"""One generation in the cluster, open for one question."""

from collections.abc import Collection
from functools import lru_cache

import numpy as np

from brain_server.search import words
from brain_server.search.backend import Generation, SearchIndex
from brain_server.search.cluster.catalog import Catalog, index_of, sessions_of
from brain_server.search.cluster.connection import FRESHEST, Cluster, Json
from brain_server.search.cluster.keywords import ClusterKeywords
from brain_server.search.cluster.queries import all_of, clauses, place_of, returning, vector_of
from brain_server.search.cluster.refining import known_vectors
from brain_server.search.embedding import Embedder, SentenceEncoder, Vectors, unit_vectors
from brain_server.search.filters import IndexFilter
from brain_server.search.kinds import CHAPTERS, KINDS, PROSE, TOOLS, DocumentKind
from brain_server.search.places import PLACE_COLUMNS, Place, Scored
from brain_server.search.query import Term

_FEW_TERMS = 32  # these are counted in one request, at the price of a search each
_RELATED_WORDS = 40
_RESCORED = 3  # candidates, for each passage that is asked for
_MOST_AUDIENCES = 60_000  # about as many as OpenSearch will list; the sessions of any more stay hidden


class ClusterIndex(SearchIndex):
    def __init__(self, catalog: Catalog, generation: Generation, embedder: Embedder | None) -> None:
        self.generation = generation
        self._catalog = catalog
        self._cluster = catalog.cluster
        self._embedder = embedder
        self._keywords = {
            kind: ClusterKeywords(self._cluster, index_of(generation, kind), kind) for kind in KINDS
        }

    def keywords(self, kind: DocumentKind) -> ClusterKeywords:
        return self._keywords[kind]

    def audiences(self) -> frozenset[str]:
        return _audiences_in(self._cluster, self.generation)

    def entries(self, where: IndexFilter) -> int:
        return self.total("entries", where)

    def total(self, field: str, where: IndexFilter, *more: Json) -> int:
        """The sum of a field of `Progress` over the filter's sessions."""
        query = all_of(*clauses(where, of_entries=False), *more)
        body = {"query": query, "size": 0, "aggs": {"total": {"sum": {"field": field}}}}
        reply = self._cluster.search(sessions_of(self.generation), body)
        return int(reply["aggregations"]["total"]["value"])

    def expect(self, terms: Collection[Term]) -> None:
        indexes = [self.keywords(kind) for kind in (PROSE, TOOLS, CHAPTERS)]
        if len(terms) > _FEW_TERMS:
            for keywords in indexes:
                keywords.count_many(terms)
        asked = [
            (keywords, term)
            for keywords in indexes
            for term in (None, *terms)
            if term not in keywords.frequencies
        ]
        if not asked:
            return
        counts = self._cluster.count([(keywords.index, keywords.holding(term)) for keywords, term in asked])
        for (keywords, term), count in zip(asked, counts, strict=True):
            keywords.frequencies[term] = count

    def nearest(self, vector: Vectors, where: IndexFilter, limit: int) -> list[Scored]:
        """A static vector is the mean of its words' vectors, so a close passage holds words that are close.

        Those words find the candidates, and their stored vectors rank them. Nothing scans every vector.
        """
        if not self._embedder:
            return []
        prose = self.keywords(PROSE)
        related = vocabulary_of(self._embedder).nearest(vector)
        match = prose.either(
            {"term": {"words": {"value": stem, "boost": cosine}}} for stem, cosine in related.items()
        )
        hits = prose.hits(match, where, returning(*PLACE_COLUMNS, "vector") | {"size": _RESCORED * limit})
        hits = [hit for hit in hits if "vector" in hit["fields"]]
        cosines = unit_vectors(list(map(vector_of, hits)), len(vector)) @ vector
        scored = zip(map(place_of, hits), cosines.tolist(), strict=True)
        return sorted(scored, key=lambda hit: -hit[1])[:limit]

    def nearest_by_encoder(self, vector: Vectors, where: IndexFilter, limit: int) -> list[Place]:
        """None, since that needs a scan of every vector. Here the encoder only scores what was found."""
        return []

    def sentence_vectors(self, encoder: SentenceEncoder, digests: Collection[int]) -> dict[int, bytes]:
        return known_vectors(self._catalog, encoder.fingerprint, digests)


class Vocabulary:
    """The whole words that a static model knows."""

    def __init__(self, embedder: Embedder) -> None:
        tokens = (token.lstrip("▁Ġ") for token in embedder.vocabulary())  # some models mark a word's start
        self._words = sorted({word for word in tokens if word.isalpha()} - words.STOPWORDS)
        self._vectors = embedder.encode(self._words)

    def nearest(self, vector: Vectors) -> dict[str, float]:
        """The stems of the closest words, with their cosines."""
        cosines = self._vectors @ vector
        best = np.argsort(cosines)[-_RELATED_WORDS:]
        return {
            stem: float(cosines[number])
            for number in best[cosines[best] > 0]
            for stem in words.STEMMED.analyze(self._words[number])
        }


vocabulary_of = lru_cache(1)(Vocabulary)


@lru_cache(1)
def _audiences_in(cluster: Cluster, generation: Generation) -> frozenset[str]:
    """Asked again only when the generation's position has moved."""
    body = {"size": 0, "aggs": {"all": {"terms": {"field": "audience", "size": _MOST_AUDIENCES}}}}
    reply = cluster.search(sessions_of(generation), body, preference=FRESHEST)
    return frozenset(bucket["key"] for bucket in reply["aggregations"]["all"]["buckets"])
