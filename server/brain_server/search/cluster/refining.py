"""Gives passages their sentence vectors, the newest sessions first."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from brain_server.search.cluster.catalog import Catalog, Generation
from brain_server.search.cluster.connection import Write
from brain_server.search.cluster.progress import Progress, Refined, save_progress
from brain_server.search.cluster.sentence_vectors import ClusterSentences
from brain_server.search.documents import CHAPTER_ENTRIES
from brain_server.search.embedded.keywords import PROSE
from brain_server.search.embedding import SentenceEncoder, quantize
from brain_server.search.places import digest_of
from brain_server.search.sentences import passages
from brain_server.store.sessions import Sessions

_SECONDS = 1.0  # a new message may have to wait this long to be indexed
_SESSIONS = 50


class _Unread(NamedTuple):
    digest: int
    text: str
    next: tuple[int, int]


class Refiner:
    """Works for a short while."""

    def __init__(
        self, catalog: Catalog, generation: Generation, sessions: Sessions, encoder: SentenceEncoder
    ):
        self._catalog, self._generation, self._sessions, self._encoder = (
            catalog,
            generation,
            sessions,
            encoder,
        )
        self._vectors, self._end = ClusterSentences(catalog), time.monotonic() + _SECONDS

    def step(self) -> bool:
        """Returns whether any session was waiting."""
        cluster, advanced, writes = self._catalog.cluster, list[Progress](), list[Write]()
        for progress in self._waiting():
            writes += self._vectors.writes(self._encoder, progress.session, self._read(progress))
            advanced.append(progress)
            if time.monotonic() > self._end:
                break
        if advanced:
            cluster.write(writes)
            cluster.refresh([self._catalog.sentences])
            save_progress(cluster, self._generation, advanced)
        return bool(advanced)

    def _waiting(self) -> list[Progress]:
        done = [{"term": {"refined.encoder": self._encoder.fingerprint}}, {"term": {"refined.is_done": True}}]
        body = {"query": {"bool": {"must_not": {"bool": {"filter": done}}}}, "sort": {"last_at": "desc"}}
        cluster, index = self._catalog.cluster, self._generation.sessions
        cluster.refresh([index])  # what it reads it writes back, so it must not read an old copy
        hits = cluster.search(index, body | {"size": _SESSIONS})["hits"]["hits"]
        return [msgspec.convert(hit["_source"], Progress) for hit in hits]

    def _read(self, progress: Progress) -> dict[int, bytes]:
        """The vectors of the session's next passages. Moves its progress on."""
        fingerprint, codes = self._encoder.fingerprint, dict[int, bytes]()
        if progress.refined.encoder != fingerprint:
            progress.refined = Refined(fingerprint)
        for first in range(progress.refined.next[0], progress.entries, CHAPTER_ENTRIES):
            unread = list(self._unread(progress, first))
            known = self._vectors.known(self._encoder, {one.digest for one in unread})
            for digest, text, following in unread:
                if digest not in codes:
                    codes[digest] = known.get(digest) or quantize(self._encoder.encode([text])).tobytes()
                progress.refined = Refined(fingerprint, progress.refined.passages + 1, following)
                if time.monotonic() > self._end:
                    return codes
        progress.refined = Refined(fingerprint, progress.passages, (progress.entries, 0), is_done=True)
        return codes

    def _unread(self, progress: Progress, first: int) -> Iterator[_Unread]:
        for entry in self._sessions.entries(
            progress.session, first, min(CHAPTER_ENTRIES, progress.entries - first)
        ):
            for start, end in (
                passages(entry.text) if entry.role in PROSE.roles and not entry.is_traffic else ()
            ):
                if (entry.seq, start) >= progress.refined.next:
                    text = entry.text[start:end].strip()
                    yield _Unread(digest_of(text), text, (entry.seq, end))
