"""The sentence encoder's vectors. Each session has its own copies, so that they are erased with it."""

from collections.abc import Collection, Mapping

from brain_server.search.cluster.catalog import Catalog
from brain_server.search.cluster.connection import Write
from brain_server.search.cluster.fields import bytes_of, cosines_of, returning
from brain_server.search.embedding import SentenceEncoder, Vectors


class ClusterSentences:
    def __init__(self, catalog: Catalog) -> None:
        self._cluster, self._index = catalog.cluster, catalog.sentences

    def cosines(self, encoder: SentenceEncoder, digests: Collection[int], query: Vectors) -> dict[int, float]:
        codes = self.known(encoder, digests)
        return dict(zip(codes, cosines_of(codes.values(), query), strict=True))

    def known(self, encoder: SentenceEncoder, digests: Collection[int]) -> dict[int, bytes]:
        """The vectors of those passages that have been encoded, in whichever session."""
        if not digests:
            return {}
        required = [{"terms": {"digest": list(digests)}}, {"term": {"encoder": encoder.fingerprint}}]
        body = {
            "query": {"bool": {"filter": required}},
            "size": len(digests),
            "collapse": {"field": "digest"},
        }
        reply = self._cluster.search(self._index, body | returning("vector"), filter_path="hits.hits.fields")
        hits = reply["hits"]["hits"] if reply else []
        return {hit["fields"]["digest"][0]: bytes_of(hit, "vector") for hit in hits}

    def writes(self, encoder: SentenceEncoder, session: int, codes: Mapping[int, bytes]) -> list[Write]:
        same = {"session": session, "encoder": encoder.fingerprint}
        return [
            Write(self._index, f"{session}-{digest}", session, same | {"digest": digest, "vector": code})
            for digest, code in codes.items()
        ]

    def erase(self, sessions: Collection[int]) -> None:
        self._cluster.refresh([self._index])
        self._cluster.delete([self._index], {"terms": {"session": list(sessions)}})
        self._cluster.refresh([self._index])
