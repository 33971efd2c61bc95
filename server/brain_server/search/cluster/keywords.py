"""BM25 over one kind of document, in OpenSearch's query language."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from brain_server.search.backend import KeywordIndex, TermCounts
from brain_server.search.cluster.connection import Cluster, Json
from brain_server.search.cluster.queries import clauses, place_of, returning
from brain_server.search.filters import IndexFilter
from brain_server.search.kinds import CHAPTERS, DocumentKind
from brain_server.search.places import PLACE_COLUMNS, Place, Scored
from brain_server.search.query import Term

_SCALE = 2.2  # k1 + 1, which Lucene leaves out of BM25 and ranking expects in it


class ClusterKeywords(KeywordIndex):
    """It remembers what it has counted, so it serves one question."""

    def __init__(self, cluster: Cluster, index: str, kind: DocumentKind) -> None:
        self.index = index
        self.kind = kind
        # Of documents: those that hold a term, and under None all.
        self.frequencies: dict[Term | None, int] = {}
        self._cluster = cluster

    @property
    def size(self) -> int:
        return self.frequency(None)

    def holding(self, term: Term | None) -> Json:
        """Matches the documents that `frequencies` has under this key."""
        if term is None:
            return {"match_all": {}}
        return {"term": {"words": self.kind.spelling(term)}}

    def count_many(self, terms: Collection[Term]) -> None:
        """Fill `frequencies` from each shard's dictionary, which takes one request however many terms there are."""
        body = {"doc": {"words": " ".join(map(self.kind.spelling, terms))}, "term_statistics": True}
        shards = self._cluster.request("GET", f"/{self.index}/_search_shards")["shards"]
        totals = Counter[str]()
        for shard in range(len(shards)):
            reply = self._cluster.request(
                "POST", f"/{self.index}/_termvectors", body, preference=f"_shards:{shard}", realtime="false"
            )
            found = reply["term_vectors"].get("words", {}).get("terms", {})
            totals.update({word: about.get("doc_freq", 0) for word, about in found.items()})
        self.frequencies.update({term: totals[self.kind.spelling(term)] for term in terms})

    def frequency(self, term: Term | None) -> int:
        if term not in self.frequencies:
            self.frequencies[term] = self._cluster.count([(self.index, self.holding(term))])[0]
        return self.frequencies[term]

    def any_of(self, weights: Mapping[Term, float]) -> Json:
        return self.either(
            {"bool": {"must": self.holding(term), "boost": _SCALE * weight / self.rarity(term)}}
            for term, weight in weights.items()
        )

    def any_word(self, spelled: Iterable[str]) -> Json:
        return {"terms": {"words": list(spelled)}}

    def starting_with(self, spelled: str) -> Json:
        return {"prefix": {"words": spelled}}

    def spelled_like(self, spelled: str, edits: int) -> Json:
        # By default it takes the 50 nearest words, which could all be in sessions that the filter leaves out.
        return {"fuzzy": {"words": {"value": spelled, "fuzziness": edits, "rewrite": "constant_score"}}}

    def phrase(self, text: str) -> Json | None:
        tokens, are_adjacent = self.kind.phrase_words(text)
        if not tokens:
            return None
        if are_adjacent:
            return {"match_phrase": {"words": " ".join(tokens)}}
        return {"match": {"words": {"query": " ".join(tokens), "operator": "and"}}}

    def either(self, matches: Iterable[Json]) -> Json:
        choices = list(matches)
        return {"bool": {"should": choices}} if choices else {"match_none": {}}

    def both(self, first: Json, second: Json) -> Json:
        return {"bool": {"must": [first, second]}}

    def scored_by(self, required: Json, scoring: Json) -> Json:
        return {"bool": {"filter": required, "should": scoring}}

    def search(self, match: Json, where: IndexFilter, limit: int, offset: int = 0) -> list[Scored]:
        hits = self.hits(match, where, returning(*PLACE_COLUMNS) | {"size": limit, "from": offset})
        return [(place_of(hit), hit["_score"]) for hit in hits]

    def in_time_order(self, match: Json, where: IndexFilter, limit: int, *, newest: bool) -> list[Place]:
        order = {"size": limit, "sort": {"at": "desc" if newest else "asc"}}
        return list(map(place_of, self.hits(match, where, returning(*PLACE_COLUMNS) | order)))

    def counts(self, terms: Sequence[Term], where: IndexFilter) -> TermCounts:
        asked = [(self.index, self._narrowed(self.holding(term), where)) for term in (None, *terms)]
        documents, *holding = self._cluster.count(asked)
        return TermCounts(documents, dict(zip(terms, holding, strict=True)))

    def hits(self, match: Json, where: IndexFilter, options: Json) -> list[Json]:
        """As OpenSearch gives them."""
        if not where.roles & self.kind.roles:
            return []
        reply = self._cluster.search(
            self.index,
            {"query": self._narrowed(match, where)} | options,
            search_type="dfs_query_then_fetch",  # or each shard would have its own idea of what is rare
            filter_path="hits.hits._score,hits.hits.fields",
        )
        hits: list[Json] = reply["hits"]["hits"] if reply else []
        return hits

    def _narrowed(self, match: Json, where: IndexFilter) -> Json:
        of_entries = self.kind is not CHAPTERS
        required = clauses(where, of_entries=of_entries)
        if of_entries and not where.roles >= self.kind.roles:
            required.append({"terms": {"role": where.role_bits}})
        return {"bool": {"must": match, "filter": required}}
