"""Which indexes a Brain has in the cluster, what their fields are, and how far they have followed the log."""

import secrets
from collections.abc import Collection, Iterable

import msgspec

from brain_server.search.backend import Generation, State
from brain_server.search.cluster.configuration import most_replicas, read_configuration
from brain_server.search.cluster.connection import Cluster, Json
from brain_server.search.filters import Labels
from brain_server.search.kinds import KINDS, LAYOUT, DocumentKind
from brain_server.search.places import Row

CLUSTER_LAYOUT = (LAYOUT, 2)  # raise the second when the fields below change

_SETTINGS = {
    "refresh_interval": -1,  # a step refreshes as it ends, so a session that it rewrites is never seen half done
    "merge.policy.expunge_deletes_allowed": 0,  # by default, a segment may keep a tenth of its documents deleted
    "max_result_window": 1_000_000,
    "max_terms_count": 1_000_000,
}
_NUMBER = {"type": "long"}
_NAME = {"type": "keyword", "doc_values": False, "ignore_above": 8_000}  # Lucene would refuse a longer one
_BYTES = {"type": "binary", "doc_values": True}
_FILTERED = dict.fromkeys(Labels._fields, _NAME) | dict.fromkeys(("session", "at", "last_at"), _NUMBER)
_PROGRESS = _FILTERED | {
    "audience": _NAME | {"doc_values": True},  # so that they can be listed
    "entries": _NUMBER,
    "passages": _NUMBER,
    "refined": {"properties": {"encoder": _NAME, "passages": _NUMBER, "is_done": {"type": "boolean"}}},
}
_SENTENCES = {"session": _NUMBER, "digest": _NUMBER, "encoder": _NAME, "vector": _BYTES}
_BEHIND_ALIAS = "-0"  # every index is used through an alias, since a write never creates one of those


def index_of(generation: Generation, kind: DocumentKind) -> str:
    """The OpenSearch index with this generation's documents of one kind."""
    return f"{generation.name}-{kind.name}"


def sessions_of(generation: Generation) -> str:
    """The OpenSearch index that says how much of each session this generation holds."""
    return f"{generation.name}-sessions"


def indexes_of(generations: Iterable[Generation]) -> list[str]:
    """Every OpenSearch index of these generations."""
    indexes = []
    for generation in generations:
        indexes += [index_of(generation, kind) for kind in KINDS]
        indexes.append(sessions_of(generation))
    return indexes


class Catalog:
    """Names hold the store's epoch, so Brains can share a cluster, and a restored one starts afresh."""

    def __init__(self, cluster: Cluster, epoch: str) -> None:
        self.cluster = cluster
        self.epoch = epoch
        self.prefix = f"brain-{epoch}"
        self.sentences = f"{self.prefix}-sentences"  # slow to make, so they outlive generations
        self._state = f"{self.prefix}-state"
        self._version: Json = {}

    def load(self) -> State | None:
        """None until an index has been begun."""
        found = self.cluster.find(f"/{self._state}/_doc/state")
        if not found:
            self._version = {"op_type": "create"}
            return None
        self._version = _version_of(found)
        return msgspec.convert(found["_source"], State)

    def save(self, state: State) -> None:
        """Fails if another process has saved since this one loaded."""
        path = f"/{self._state}/_doc/state"
        reply = self.cluster.request("PUT", path, state, require_alias="true", **self._version)
        self._version = _version_of(reply)

    def request_rebuild(self) -> None:
        """Leave word for whichever server leads."""
        self.cluster.request("PUT", f"/{self._state}/_doc/rebuild", {}, require_alias="true")

    def is_rebuild_requested(self) -> bool:
        """Whether word has been left and not yet acted on."""
        return self.cluster.find(f"/{self._state}/_doc/rebuild") is not None

    def clear_request(self) -> None:
        """Take that word away."""
        self.cluster.request("DELETE", f"/{self._state}/_doc/rebuild")

    def create_generation(self, model: str, shards: int) -> Generation:
        """An empty generation, and whatever else is missing."""
        existing = self.existing()
        replicas = most_replicas(read_configuration(self.cluster))
        sizes = {"number_of_shards": shards, "auto_expand_replicas": f"0-{replicas}"}
        if self._state not in existing:
            self._create(self._state, {}, sizes | {"number_of_shards": 1}, keeps_source=True)
        if self.sentences not in existing:
            self._create(self.sentences, _SENTENCES, sizes)
        generation = Generation(f"{self.prefix}-{secrets.token_hex(3)}", CLUSTER_LAYOUT, model, self.epoch)
        for kind in KINDS:
            self._create(index_of(generation, kind), _fields(kind), sizes)
        self._create(sessions_of(generation), _PROGRESS, sizes, keeps_source=True)
        return generation

    def existing(self) -> set[str]:
        """The names of all of this Brain's indexes."""
        found = self.cluster.request("GET", f"/{self.prefix}-*/_alias")
        return {name.removesuffix(_BEHIND_ALIAS) for name in found}

    def needed(self, generations: Iterable[Generation]) -> set[str]:
        """The names of the indexes that these generations cannot do without."""
        return {self._state, self.sentences, *indexes_of(generations)}

    def drop(self, indexes: Collection[str]) -> None:
        """Delete these indexes."""
        if indexes:
            self.cluster.request("DELETE", "/" + ",".join(name + _BEHIND_ALIAS for name in indexes))

    def size(self) -> int:
        """In bytes, with replicas."""
        totals = self.cluster.request("GET", f"/{self.prefix}-*/_stats/store")["_all"]["total"]
        return int(totals["store"]["size_in_bytes"]) if totals else 0

    def _create(self, name: str, fields: Json, sizes: Json, *, keeps_source: bool = False) -> None:
        body = {
            "aliases": {name: {}},
            "settings": _SETTINGS | sizes,
            "mappings": {"dynamic": False, "_source": {"enabled": keeps_source}, "properties": fields},
        }
        self.cluster.request("PUT", f"/{name}{_BEHIND_ALIAS}", body)


def _fields(kind: DocumentKind) -> Json:
    # Brain splits and stems the words itself, so that both kinds of index hold the same terms.
    words = {
        "type": "text",
        "analyzer": "whitespace",
        "index_options": "positions" if kind.positions else "freqs",
    }
    return _FILTERED | dict.fromkeys(Row._fields, _NUMBER) | {"words": words, "vector": _BYTES}


def _version_of(reply: Json) -> Json:
    return {"if_seq_no": reply["_seq_no"], "if_primary_term": reply["_primary_term"]}
