"""The sentence encoder's vectors. Each session has its own copies, so that they are erased with it."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from brain_server.search.backend import Generation
from brain_server.search.cluster.catalog import Catalog, sessions_of
from brain_server.search.cluster.connection import FRESHEST, Write
from brain_server.search.cluster.progress import Progress, Refined, save_progress
from brain_server.search.cluster.queries import all_of, none_of, returning, vector_of
from brain_server.search.documents import CHAPTER_ENTRIES
from brain_server.search.kinds import PROSE
from brain_server.search.places import digest_of
from brain_server.search.sentences import passages
from brain_server.store.sessions import Sessions

_SESSIONS = 50  # at a time


class Unread(NamedTuple):
    digest: int
    text: str
    next: tuple[int, int]  # where the encoder goes on afterwards


@dataclass
class Backlog:
    """The next passages of one session."""

    progress: Progress
    passages: list[Unread] = field(default_factory=list)
    is_all: bool = False


def known_vectors(catalog: Catalog, encoder: str, digests: Collection[int]) -> dict[int, bytes]:
    """The vectors of those passages that this encoder has read, in whichever session."""
    if not digests:
        return {}
    body = returning("vector") | {
        "query": all_of({"terms": {"digest": list(digests)}}, {"term": {"encoder": encoder}}),
        "size": len(digests),
        "collapse": {"field": "digest"},
    }
    reply = catalog.cluster.search(catalog.sentences, body, filter_path="hits.hits.fields")
    hits = reply["hits"]["hits"] if reply else []
    return {hit["fields"]["digest"][0]: vector_of(hit) for hit in hits}


def backlogs(
    catalog: Catalog, generation: Generation, sessions: Sessions, encoder: str, most: int
) -> list[Backlog]:
    """So many of the passages that this encoder has yet to read, the newest sessions first."""
    found = []
    for progress in _waiting(catalog, generation, encoder):
        if progress.refined.encoder != encoder:
            progress.refined = Refined(encoder)
        unread = list(islice(_unread(sessions, progress), most))
        found.append(Backlog(progress, unread, is_all=len(unread) < most))
        most -= len(unread)
        if most <= 0:
            break
    return found


def keep_vectors(
    catalog: Catalog, generation: Generation, offered: list[Backlog], codes: Mapping[int, bytes]
) -> None:
    """Store each session's vectors up to the first that is missing, and move its progress on."""
    cluster = catalog.cluster
    cluster.forget_queued()
    for backlog in offered:
        progress = backlog.progress
        encoder = progress.refined.encoder
        for digest, _, following in backlog.passages:
            if digest not in codes:
                break
            fields = {
                "session": progress.session,
                "encoder": encoder,
                "digest": digest,
                "vector": codes[digest],
            }
            cluster.queue(Write(catalog.sentences, f"{progress.session}-{digest}", progress.session, fields))
            progress.refined = Refined(encoder, progress.refined.passages + 1, following)
        else:
            if backlog.is_all:
                progress.refined = Refined(encoder, progress.passages, (progress.entries, 0), is_done=True)
    cluster.write(())
    cluster.refresh([catalog.sentences])
    save_progress(cluster, generation, [backlog.progress for backlog in offered])


def _waiting(catalog: Catalog, generation: Generation, encoder: str) -> list[Progress]:
    is_done = all_of({"term": {"refined.encoder": encoder}}, {"term": {"refined.is_done": True}})
    body = {"query": none_of(is_done), "sort": {"last_at": "desc"}, "size": _SESSIONS}
    index = sessions_of(generation)
    catalog.cluster.refresh([index])  # what it reads it writes back, so it must not read an old copy
    hits = catalog.cluster.search(index, body, preference=FRESHEST)["hits"]["hits"]
    return list(map(Progress.of_hit, hits))


def _unread(sessions: Sessions, progress: Progress) -> Iterator[Unread]:
    for first in range(progress.refined.next[0], progress.entries, CHAPTER_ENTRIES):
        for entry in sessions.entries(
            progress.session, first, min(CHAPTER_ENTRIES, progress.entries - first)
        ):
            if entry.role not in PROSE.roles or entry.is_traffic:
                continue
            for start, end in passages(entry.text):
                if (entry.seq, start) >= progress.refined.next:
                    text = entry.text[start:end].strip()
                    yield Unread(digest_of(text), text, (entry.seq, end))
