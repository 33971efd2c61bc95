"""What the cluster holds of each session: one small document, written after all that it vouches for."""

from collections.abc import Collection, Iterable
from typing import Self

import msgspec
from msgspec import Struct

from brain_server.search.cluster.catalog import Generation
from brain_server.search.cluster.connection import Cluster, ClusterError, Write
from brain_server.search.places import digest_of
from brain_server.store.sessions import StoredSession


class Labels(Struct):
    """What filters and rights ask of a session. Each of its documents has them."""

    session: int
    repository: str
    owner: str
    source: str
    branch: str
    is_subagent: bool


class Refined(Struct, frozen=True):
    """How far a sentence encoder has read."""

    encoder: str = ""
    passages: int = 0
    next: tuple[int, int] = (0, 0)  # a `seq`, and an offset in that entry
    is_done: bool = False


class Progress(Labels):
    edition: int  # while this stays the same, the session has only grown
    at: int
    last_at: int
    entries: int = 0
    passages: int = 0
    refined: Refined = Refined()

    @classmethod
    def at_start(cls, session: StoredSession) -> Self:
        labels = (session.id, session.repository, session.owner, session.source, session.branch)
        edition = digest_of(repr((labels, session.is_subagent, session.title, session.revision)))
        return cls(*labels, bool(session.is_subagent), edition, session.started_at, session.ended_at)

    def labels(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in Labels.__struct_fields__}


def load_progress(cluster: Cluster, generation: Generation, sessions: Collection[int]) -> dict[int, Progress]:
    wanted = [{"_id": str(session), "routing": str(session)} for session in sessions]
    found = (
        cluster.request("POST", f"/{generation.sessions}/_mget", {"docs": wanted})["docs"] if wanted else []
    )
    if any("error" in one for one in found):
        raise ClusterError.because("has shards that failed")
    return {int(one["_id"]): msgspec.convert(one["_source"], Progress) for one in found if one["found"]}


def save_progress(cluster: Cluster, generation: Generation, progress: Iterable[Progress]) -> None:
    cluster.write(Write(generation.sessions, str(one.session), one.session, one) for one in progress)
    cluster.refresh([generation.sessions])
