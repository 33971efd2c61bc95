"""BM25 over one kind of document, in OpenSearch's query language."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from brain_server.search.cluster.connection import Cluster, Json
from brain_server.search.cluster.fields import place_of, returning
from brain_server.search.cluster.filters import clauses
from brain_server.search.embedded.keywords import CHAPTERS, DocumentKind, phrase_words, rarity_of
from brain_server.search.filters import IndexFilter
from brain_server.search.places import Place, Scored
from brain_server.search.query import Term

_SCALE = 2.2  # k1 + 1, which Lucene leaves out of BM25 and ranking expects in it
_NOTHING: Json = {"match_none": {}}


class ClusterKeywords:
    """It remembers what it has counted, so it serves one question."""

    def __init__(self, cluster: Cluster, index: str, kind: DocumentKind) -> None:
        self._cluster, self.index, self._kind = cluster, index, kind
        self.counts: dict[Term | None, int] = {}  # of documents: those that hold a term, and under None all

    def holding(self, term: Term | None) -> Json:
        if term is None:
            return {"match_all": {}}
        return {"term": {"words": self._kind.spelling(term)}}

    def count_many(self, terms: Collection[Term]) -> None:
        """From each shard's dictionary, which takes one request however many terms there are."""
        body = {"doc": {"words": " ".join(map(self._kind.spelling, terms))}, "term_statistics": True}
        totals = Counter[str]()
        for shard in range(len(self._cluster.request("GET", f"/{self.index}/_search_shards")["shards"])):
            reply = self._cluster.request(
                "POST", f"/{self.index}/_termvectors", body, preference=f"_shards:{shard}", realtime="false"
            )
            found = reply["term_vectors"].get("words", {}).get("terms", {})
            totals.update({word: about.get("doc_freq", 0) for word, about in found.items()})
        self.counts.update({term: totals[self._kind.spelling(term)] for term in terms})

    def frequency(self, term: Term | None) -> int:
        if term not in self.counts:
            (self.counts[term],) = self._cluster.count([(self.index, self.holding(term))])
        return self.counts[term]

    def rarity(self, term: Term) -> float:
        return rarity_of(self.frequency(term), self.frequency(None))

    def any_of(self, weights: Mapping[Term, float]) -> Json:
        return self.either(
            {"bool": {"must": self.holding(term), "boost": _SCALE * weight / self.rarity(term)}}
            for term, weight in weights.items()
        )

    def any_word(self, spelled: Iterable[str]) -> Json:
        return {"terms": {"words": list(spelled)}}

    def phrase(self, text: str) -> Json | None:
        tokens, adjacent = phrase_words(self._kind, text)
        if adjacent:
            return {"match_phrase": {"words": " ".join(tokens)}}
        return {"match": {"words": {"query": " ".join(tokens), "operator": "and"}}} if tokens else None

    def either(self, matches: Iterable[Json]) -> Json:
        return {"bool": {"should": any_}} if (any_ := list(matches)) else _NOTHING

    def both(self, one: Json, other: Json) -> Json:
        return {"bool": {"must": [one, other]}}

    def scored_by(self, required: Json, scoring: Json) -> Json:
        return {"bool": {"filter": required, "should": scoring}}

    def search(self, match: Json, where: IndexFilter, limit: int, offset: int = 0) -> list[Scored]:
        hits = self.hits(match, where, returning("place") | {"size": limit, "from": offset})
        return [(place_of(hit), hit["_score"]) for hit in hits]

    def in_time_order(self, match: Json, where: IndexFilter, limit: int, *, newest: bool) -> list[Place]:
        order = {"size": limit, "sort": {"at": "desc" if newest else "asc"}}
        return list(map(place_of, self.hits(match, where, returning("place") | order)))

    def hits(self, match: Json, where: IndexFilter, options: Json) -> list[Json]:
        if not where.roles & self._kind.roles:
            return []
        of_entries = self._kind is not CHAPTERS
        required = clauses(where, of_entries=of_entries)
        if of_entries and not where.roles >= self._kind.roles:
            required.append({"terms": {"role": sorted(where.roles)}})
        reply = self._cluster.search(
            self.index,
            {"query": {"bool": {"must": match, "filter": required}}} | options,
            search_type="dfs_query_then_fetch",  # or each shard would have its own idea of what is rare
            filter_path="hits.hits._score,hits.hits.fields",
        )
        hits: list[Json] = reply["hits"]["hits"] if reply else []
        return hits
