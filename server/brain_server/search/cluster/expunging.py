"""Gets deleted documents off the cluster's disks. Lucene only marks them, until their segment is merged away."""

import time
from collections.abc import Collection
from typing import NamedTuple

from brain_server.search.cluster.connection import Cluster, ClusterError, Json

_POLL_SECONDS = 3.0


class _Shard(NamedTuple):
    index_name: str
    number: str


class _Segment(NamedTuple):
    shard: _Shard
    node: str
    name: str


def expunge(cluster: Cluster, indexes: Collection[str]) -> float:
    """Returns when no segment, on any node of the cluster, holds a document that is deleted now.

    Only segments that hold such a document are written anew. The result is how many seconds that took.
    """
    path = "/" + ",".join(indexes)
    _flush(cluster, path)
    shards = {segment.shard for segment in _with_deletions(cluster, path)}
    written = {
        shard: max(copy["seq_no"]["max_seq_no"] for copy in copies)
        for shard, copies in _copies(cluster, path).items()
        if shard in shards
    }
    # A shard keeps recent deletions through any merge, in case a replica needs them to catch up.
    while not _has_let_go(_copies(cluster, path), written):
        time.sleep(_POLL_SECONDS)
        _flush(cluster, path)
    doomed = {segment for segment in _with_deletions(cluster, path) if segment.shard in shards}
    started = time.monotonic()
    while doomed:
        holding = ",".join({segment.shard.index_name for segment in doomed})
        cluster.request("POST", f"/{holding}/_forcemerge", only_expunge_deletes="true")
        _flush(cluster, path)
        doomed &= _with_deletions(cluster, path)
        if doomed:
            time.sleep(_POLL_SECONDS)
    _flush(cluster, path)
    return time.monotonic() - started


def _flush(cluster: Cluster, path: str) -> None:
    """Lets go of merged segments, and of the transaction log, which holds the words of recent writes."""
    cluster.request("POST", f"{path}/_flush", force="true")
    cluster.request("POST", f"{path}/_refresh")


def _has_let_go(copies: dict[_Shard, list[Json]], written: dict[_Shard, int]) -> bool:
    """A merge that is under way may have begun while the deletions were still kept."""
    for shard, last_written in written.items():
        if shard not in copies:
            return False
        for copy in copies[shard]:
            first_kept = int(copy["commit"]["user_data"].get("min_retained_seq_no", 0))
            if first_kept <= last_written or copy["merges"]["current"]:
                return False
    return True


def _copies(cluster: Cluster, path: str) -> dict[_Shard, list[Json]]:
    return _by_shard(cluster.request("GET", f"{path}/_stats/merge", level="shards"))


def _with_deletions(cluster: Cluster, path: str) -> set[_Segment]:
    return {
        _Segment(shard, copy["routing"]["node"], name)
        for shard, copies in _by_shard(cluster.request("GET", f"{path}/_segments")).items()
        for copy in copies
        for name, segment in copy["segments"].items()
        if segment["deleted_docs"]
    }


def _by_shard(reply: Json) -> dict[_Shard, list[Json]]:
    if reply["_shards"]["successful"] < reply["_shards"]["total"]:
        raise ClusterError.because("has a copy of the index that is out of reach, so erasure must wait")
    return {
        _Shard(index, number): copies
        for index, about in reply["indices"].items()
        for number, copies in about["shards"].items()
    }
