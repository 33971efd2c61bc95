"""What the cluster holds of each session: one small document, written after all that it vouches for."""

from collections.abc import Collection, Iterable
from typing import Self

import msgspec
from msgspec import Struct

from brain_server.search.backend import Generation
from brain_server.search.cluster.catalog import sessions_of
from brain_server.search.cluster.connection import Cluster, ClusterError, Json, Write
from brain_server.search.filters import Labels
from brain_server.search.places import digest_of
from brain_server.store.sessions import StoredSession


class Refined(Struct, frozen=True):
    """How far a sentence encoder has read."""

    encoder: str = ""
    passages: int = 0
    next: tuple[int, int] = (0, 0)  # a `seq`, and an offset in that entry
    is_done: bool = False


class Progress(Struct):
    session: int
    labels: Labels
    edition: int  # while this stays the same, the session has only grown
    at: int
    last_at: int
    entries: int = 0
    passages: int = 0
    refined: Refined = Refined()

    @classmethod
    def at_start(cls, session: StoredSession) -> Self:
        """For a session of which nothing is held. Each document has the labels, so they are in the edition."""
        labels = Labels.of(session)
        edition = digest_of(repr((labels, session.title, session.revision)))
        return cls(session.id, labels, edition, session.started_at, session.ended_at)

    @classmethod
    def of_hit(cls, hit: Json) -> Self:
        """As it was saved."""
        return msgspec.convert(hit["_source"], cls)


def load_progress(cluster: Cluster, generation: Generation, sessions: Collection[int]) -> dict[int, Progress]:
    """For those of the sessions that the generation holds something of."""
    if not sessions:
        return {}
    wanted = [{"_id": str(session), "routing": str(session)} for session in sessions]
    hits = cluster.request("POST", f"/{sessions_of(generation)}/_mget", {"docs": wanted})["docs"]
    if any("error" in hit for hit in hits):
        raise ClusterError.because("has shards that failed")
    return {int(hit["_id"]): Progress.of_hit(hit) for hit in hits if hit["found"]}


def save_progress(cluster: Cluster, generation: Generation, sessions: Iterable[Progress]) -> None:
    """Write it with the labels as fields of their own, which is how filters ask for them."""
    index = sessions_of(generation)
    for progress in sessions:
        document = msgspec.to_builtins(progress) | progress.labels._asdict()
        cluster.queue(Write(index, str(progress.session), progress.session, document))
    cluster.write(())
    cluster.refresh([index])
