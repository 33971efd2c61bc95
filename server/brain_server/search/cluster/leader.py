"""All writing to the cluster. It runs in a server's child process, and only while that has the lead."""

import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from msgspec.structs import replace

from brain_server.search.backend import Generation, State
from brain_server.search.cluster import refining
from brain_server.search.cluster.catalog import Catalog, indexes_of
from brain_server.search.cluster.connection import Cluster
from brain_server.search.cluster.expunging import expunge
from brain_server.search.cluster.progress import Refined, load_progress, save_progress
from brain_server.search.cluster.writer import ClusterWriter
from brain_server.search.following.follower import rest_after
from brain_server.search.following.indexer import Indexer
from brain_server.settings import Settings
from brain_server.store.database import chunks
from brain_server.store.leadership import Leadership
from brain_server.store.log import ChangeKind
from brain_sync.format.errors import UnavailableError

_REQUEST_SECONDS = 30
_MERGE_SECONDS = 60 * 60
_RETRY_SECONDS = 20.0
_RETIRE_SECONDS = 5.0  # by then every server has seen that another generation is live
_INSPECT_SECONDS = 2.0


class _Erasure(NamedTuple):
    through: int  # a position in the log
    expunging: Future[float]


class Leader:
    """Each write first confirms the lead, so one that has lost it cannot undo its successor's work."""

    def __init__(self, settings: Settings, model: str | None) -> None:
        self._indexer = Indexer(settings, model)
        self._store = self._indexer.store
        self._shards = settings.search_shards
        self._leadership = Leadership(self._store.database)
        self._cluster = Cluster(settings, _REQUEST_SECONDS, before_writing=self._confirm)
        self._catalog = Catalog(self._cluster, self._store.log.head().epoch)
        self._patient = Cluster(settings, _MERGE_SECONDS)
        self._merger = ThreadPoolExecutor(1)
        self._erasure: _Erasure | None = None
        self._erase_at = 0.0
        self._names: list[str] = []  # of the generations, as last seen
        self._retire_at = 0.0
        self._drop_at = 0.0
        self._has_strays = True

    def take_lead(self) -> bool:
        """False if another process leads."""
        return self._leadership.is_held or self._leadership.take()

    def resign(self) -> None:
        """Give up the lead."""
        self._leadership.resign()

    def load(self) -> State | None:
        """The state as the cluster has it."""
        self._confirm()
        self._catalog = Catalog(self._cluster, self._store.log.head().epoch)
        return self._catalog.load()

    def save(self, state: State) -> None:
        """Fails if another process has saved since `load`."""
        self._confirm()
        self._catalog.save(state)

    def drop_everything(self) -> None:
        """Delete all of this Brain's indexes."""
        self._confirm()
        self._catalog.drop(self._catalog.existing())
        self._catalog.load()

    def create(self, model: str) -> Generation:
        """An empty generation."""
        self._confirm()
        return self._catalog.create_generation(model, self._shards)

    def advance(self, generation: Generation, *, with_vectors: bool) -> int:
        """Apply one step of the log, and return the position that it reaches."""
        writer = ClusterWriter(self._cluster, generation)
        position = self._indexer.advance(writer, generation.position, with_vectors=with_vectors)
        writer.commit()
        return position

    def tidy(self, state: State, model: str) -> int:
        """Drop old generations, and work at erasure. Returns the new `erased_through`.

        It deletes at once, and leaves the slow merging to a thread, so that following goes on.
        """
        if self._erasure:
            return self._finish_erasure(self._erasure, state)
        self._drop_strays(state)
        if self._has_strays or time.monotonic() < self._erase_at:
            return state.erased_through
        if changes := self._store.log.after(ChangeKind.ERASURE, state.erased_through):
            erased = sorted({change.subject for change in changes})
            for sessions in chunks(erased, ClusterWriter.most_sessions):
                self._delete_old_text(state, model, sessions)
            indexes = [self._catalog.sentences, *indexes_of(state.generations)]
            self._erasure = _Erasure(
                changes[-1].position, self._merger.submit(expunge, self._patient, indexes)
            )
        return state.erased_through

    def backlogs(self, generation: Generation, encoder: str, most: int) -> list[refining.Backlog]:
        """So many of the passages that this encoder has yet to read."""
        return refining.backlogs(self._catalog, generation, self._store.sessions, encoder, most)

    def keep_vectors(
        self, generation: Generation, offered: list[refining.Backlog], codes: Mapping[int, bytes]
    ) -> None:
        """Store what the encoder has made of those."""
        refining.keep_vectors(self._catalog, generation, offered, codes)

    def _confirm(self) -> None:
        if not self._leadership.is_held:  # the process that took it has died, and this one replaces it
            raise UnavailableError("This server has lost the lead.")
        self._leadership.confirm()

    def _drop_strays(self, state: State) -> None:
        now = time.monotonic()
        names = [generation.name for generation in state.generations]
        if names != self._names:
            self._names = names
            self._retire_at = now + _RETIRE_SECONDS
        elif now < self._drop_at:
            return
        self._drop_at = now + _INSPECT_SECONDS
        strays = self._catalog.existing() - self._catalog.needed(state.generations)
        self._has_strays = bool(strays) and now < self._retire_at
        if strays and not self._has_strays:
            self._confirm()
            self._catalog.drop(strays)

    def _finish_erasure(self, erasure: _Erasure, state: State) -> int:
        if not erasure.expunging.done():
            return state.erased_through
        self._erasure = None
        self._erase_at = time.monotonic() + _RETRY_SECONDS  # in case it has failed
        seconds = erasure.expunging.result()
        self._erase_at = rest_after(time.monotonic() - seconds)
        return max(erasure.through, state.erased_through)

    def _delete_old_text(self, state: State, model: str, sessions: Sequence[int]) -> None:
        """Out of the log's order, since a generation may be hours behind, and an erasure may not wait."""
        for generation in state.generations:
            with_vectors = bool(model) and generation.model == model
            waiting = set(sessions)
            while waiting:
                writer = ClusterWriter(self._cluster, generation)
                waiting -= self._indexer.match(writer, sorted(waiting), with_vectors=with_vectors)
                writer.commit()
            left = load_progress(self._cluster, generation, sessions).values()
            save_progress(self._cluster, generation, [replace(held, refined=Refined()) for held in left])
        self._cluster.delete([self._catalog.sentences], {"terms": {"session": list(sessions)}})
        self._cluster.refresh([self._catalog.sentences])
