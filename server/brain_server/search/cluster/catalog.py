"""Which indexes a Brain has in the cluster, what their fields are, and how far they have followed the log."""

import secrets
from collections.abc import Collection

import msgspec
from msgspec import Struct

from brain_server.search.cluster.connection import Cluster, Json
from brain_server.search.embedded.folders import LAYOUT
from brain_server.search.embedded.keywords import KINDS, DocumentKind

_FIELDS_VERSION = 1  # raise it when the fields below change
CURRENT_LAYOUT = (LAYOUT, _FIELDS_VERSION)

_SETTINGS = {
    "auto_expand_replicas": "0-1",
    "refresh_interval": -1,  # a step refreshes as it ends, so a session that it rewrites is never seen half done
    "merge.policy.expunge_deletes_allowed": 0,  # by default, a segment may keep a tenth of its documents deleted
    "max_result_window": 1_000_000,
    "max_terms_count": 1_000_000,
}
_NUMBER = {"type": "long"}
_NAME = {"type": "keyword", "doc_values": False, "ignore_above": 8_000}  # Lucene would refuse a longer one
_BYTES = {"type": "binary", "doc_values": True}
_LABELS = dict.fromkeys(("repository", "owner", "source", "branch"), _NAME) | {
    "is_subagent": {"type": "boolean"},
    "session": _NUMBER,
    "at": _NUMBER,
    "last_at": _NUMBER,
}
_PROGRESS = _LABELS | {
    "entries": _NUMBER,
    "passages": _NUMBER,
    "refined": {"properties": {"encoder": _NAME, "passages": _NUMBER, "is_done": {"type": "boolean"}}},
}
_SENTENCES = {"session": _NUMBER, "digest": _NUMBER, "encoder": _NAME, "vector": _BYTES}
_BEHIND_ALIAS = "-0"  # every index is used through an alias, since a write never creates one of those


class Generation(Struct, frozen=True):
    """A whole index: one OpenSearch index for each kind of document, and one of sessions."""

    name: str  # how the names of its indexes begin
    layout: tuple[int, int]
    model: str  # the fingerprint of the model that made its vectors; empty if it has none
    position: int = 0
    lacks_vectors: bool = False  # a server without that model has written to it

    def index(self, kind: DocumentKind) -> str:
        return f"{self.name}-{kind.name}"

    @property
    def sessions(self) -> str:
        return f"{self.name}-sessions"

    @property
    def indexes(self) -> list[str]:
        return [*map(self.index, KINDS), self.sessions]


class State(Struct, frozen=True):
    live: Generation
    erased_through: int  # no segment holds text that was erased at or before this log position
    next: Generation | None = None  # being built, to replace the live one

    @property
    def generations(self) -> list[Generation]:
        return [self.live, self.next] if self.next else [self.live]


class Catalog:
    """Names hold the store's epoch, so Brains can share a cluster, and a restored one starts afresh."""

    def __init__(self, cluster: Cluster, epoch: str) -> None:
        self.cluster, self.prefix = cluster, f"brain-{epoch}"
        self.sentences = f"{self.prefix}-sentences"  # slow to make, so they outlive generations
        self._state = f"{self.prefix}-state"
        self._version: Json = {}

    def load(self) -> State | None:
        found = self.cluster.find(f"/{self._state}/_doc/state")
        self._version = _version_of(found) if found else {"op_type": "create"}
        return msgspec.convert(found["_source"], State) if found else None

    def save(self, state: State) -> None:
        """Fails if another process has saved since this one loaded."""
        path = f"/{self._state}/_doc/state"
        self._version = _version_of(
            self.cluster.request("PUT", path, state, require_alias="true", **self._version)
        )

    def request_rebuild(self) -> None:
        self.cluster.request("PUT", f"/{self._state}/_doc/rebuild", {}, require_alias="true")

    def is_rebuild_requested(self) -> bool:
        return self.cluster.find(f"/{self._state}/_doc/rebuild") is not None

    def clear_request(self) -> None:
        self.cluster.request("DELETE", f"/{self._state}/_doc/rebuild")

    def create_generation(self, model: str, shards: int) -> Generation:
        existing = self.existing()
        if self._state not in existing:
            self._create(self._state, {}, 1, keeps_source=True)
        if self.sentences not in existing:
            self._create(self.sentences, _SENTENCES, shards)
        generation = Generation(f"{self.prefix}-{secrets.token_hex(3)}", CURRENT_LAYOUT, model)
        for kind in KINDS:
            self._create(generation.index(kind), _fields(kind), shards)
        self._create(generation.sessions, _PROGRESS, shards, keeps_source=True)
        return generation

    def existing(self) -> set[str]:
        found = self.cluster.request("GET", f"/{self.prefix}-*/_alias")
        return {name.removesuffix(_BEHIND_ALIAS) for name in found}

    def needed(self, state: State) -> set[str]:
        return {self._state, self.sentences, *(name for one in state.generations for name in one.indexes)}

    def drop(self, indexes: Collection[str]) -> None:
        if indexes:
            self.cluster.request("DELETE", "/" + ",".join(name + _BEHIND_ALIAS for name in indexes))

    def size(self) -> int:
        """In bytes, with replicas."""
        totals = self.cluster.request("GET", f"/{self.prefix}-*/_stats/store")["_all"]["total"]
        return int(totals["store"]["size_in_bytes"]) if totals else 0

    def _create(self, name: str, fields: Json, shards: int, *, keeps_source: bool = False) -> None:
        body = {
            "aliases": {name: {}},
            "settings": _SETTINGS | {"number_of_shards": shards},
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
    return _LABELS | {"words": words, "seq": _NUMBER, "role": _NAME, "place": _BYTES, "vector": _BYTES}


def _version_of(reply: Json) -> Json:
    return {"if_seq_no": reply["_seq_no"], "if_primary_term": reply["_primary_term"]}
