"""Follows the change log into the cluster, while this process has the lead. It runs in a server's child."""

import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import takewhile
from typing import NamedTuple

from msgspec.structs import replace

from brain_server.search.cluster.catalog import CURRENT_LAYOUT, Catalog, Generation, State
from brain_server.search.cluster.connection import Cluster
from brain_server.search.cluster.expunging import expunge
from brain_server.search.cluster.progress import Refined, load_progress, save_progress
from brain_server.search.cluster.refining import Refiner
from brain_server.search.cluster.sentence_vectors import ClusterSentences
from brain_server.search.cluster.writer import STEP_SESSIONS, Writer
from brain_server.search.embedding import Embedder, SentenceEncoder
from brain_server.search.following.follower import rest_after
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.database import chunks
from brain_server.store.leadership import Leadership
from brain_server.store.log import ChangeKind
from brain_sync.format.errors import UnavailableError

_REQUEST_SECONDS, _MERGE_SECONDS = 30, 60 * 60
_INSPECT_SECONDS = 2.0
_RETRY_SECONDS = 20.0
_RETIRE_SECONDS = 5.0  # by then every server has seen that another generation is live


class Loaded(NamedTuple):
    """The models that the server has, which its child can therefore load too."""

    static: str  # a fingerprint; empty if it has none
    lacks_static: bool  # one is set, but is not loaded
    sentence: str | None  # a name


class _Erasure(NamedTuple):
    through: int
    expunging: Future[float]


class Leader:
    _catalog: Catalog  # these three are set as a turn begins
    _state: State
    _loaded: Loaded

    def __init__(self, settings: Settings, model: str | None) -> None:
        # Documents are labelled with names as they are stored, so that a later rename needs no reindexing.
        self._store = Store(settings.model_copy(update={"repository_aliases": {}, "person_aliases": {}}))
        self._shards, self._leadership = settings.search_shards, Leadership(self._store.database)
        self._cluster = Cluster(settings, _REQUEST_SECONDS, before_writing=self._leadership.confirm)
        self._patient, self._merger = Cluster(settings, _MERGE_SECONDS), ThreadPoolExecutor(1)
        self._embedder, self._encoder = (
            cache(lambda: Embedder(model) if model else None),
            cache(SentenceEncoder),
        )
        self._erasure: _Erasure | None = None
        self._inspect_at = self._retire_at = self._erase_at = self._refine_at = 0.0
        self._has_strays = self._is_refined = False

    def turn(self, loaded: Loaded) -> bool | None:
        """Do a little work, and say whether there may be more. None means that another process leads."""
        is_new = not self._leadership.is_held
        if is_new and not self._leadership.take():
            return None
        try:
            self._leadership.confirm()
            self._loaded = loaded
            if is_new or time.monotonic() >= self._inspect_at:
                self._inspect()
            return self._follow() | self._rebuild() | self._erase() or self._refine()
        except BaseException:
            self._leadership.resign()  # another server may be better placed
            raise

    def _inspect(self) -> None:
        """Read the state from the cluster, and mend whatever does not fit it."""
        catalog = self._catalog = Catalog(self._cluster, self._store.log.head().epoch)
        state, existing, head = catalog.load(), catalog.existing(), self._store.log.head()
        if state and state.live.layout > CURRENT_LAYOUT:
            raise UnavailableError("A later release of Brain built the cluster's index. Upgrade this server.")
        if not state or state.live.position > head.position:  # the database has been rolled back
            catalog.drop(existing)
            catalog.load()
            self._save(State(self._new_generation(), erased_through=head.position))
        elif state.live.layout != CURRENT_LAYOUT or catalog.needed(replace(state, next=None)) - existing:
            self._save(State(self._new_generation(), state.erased_through))
        elif catalog.needed(state) - existing:
            self._save(replace(state, next=self._new_generation()))
        else:
            self._state = state
        if (is_requested := catalog.is_rebuild_requested()) or self._has_wrong_vectors():
            self._save(replace(self._state, next=self._new_generation()))
        if is_requested:
            catalog.clear_request()
        self._drop_strays()
        self._inspect_at, self._is_refined = time.monotonic() + _INSPECT_SECONDS, False

    def _has_wrong_vectors(self) -> bool:
        newest = self._state.generations[-1]
        return not self._loaded.lacks_static and (newest.model != self._loaded.static or newest.lacks_vectors)

    def _drop_strays(self) -> None:
        strays = self._catalog.existing() - self._catalog.needed(self._state)
        self._has_strays = bool(strays) and (time.monotonic() < self._retire_at or self._erasure is not None)
        if not self._has_strays:
            self._catalog.drop(strays)

    def _follow(self) -> bool:
        started = time.monotonic()
        if live := self._advanced(self._state.live):
            self._save(replace(self._state, live=live))
            self._refine_at = 2 * time.monotonic() - started  # during an import, the next step comes sooner
            self._is_refined = False
        return live is not None

    def _rebuild(self) -> bool:
        if not (building := self._state.next):
            return False
        building = self._advanced(building) or building
        if building.position < self._state.live.position:
            self._save(replace(self._state, next=building))
        else:
            self._save(replace(self._state, live=building, next=None))
            self._has_strays, self._retire_at = True, time.monotonic() + _RETIRE_SECONDS
        return True

    def _advanced(self, generation: Generation) -> Generation | None:
        """After one more step; None if it has nothing to do."""
        if not (changes := self._store.log.after(ChangeKind.SESSION, generation.position, STEP_SESSIONS)):
            return None
        done = self._writer(generation).step(list(dict.fromkeys(change.subject for change in changes)))
        passed = [change.position for change in takewhile(lambda change: change.subject in done, changes)]
        return replace(
            generation,
            position=max(passed, default=generation.position),
            lacks_vectors=generation.lacks_vectors or generation.model not in ("", self._loaded.static),
        )

    def _erase(self) -> bool:
        """Delete at once, and leave the slow merging to a thread, so that following goes on."""
        if erasure := self._erasure:
            if erasure.expunging.done():
                self._erasure, self._erase_at = None, time.monotonic() + _RETRY_SECONDS  # if it has failed
                self._erase_at = rest_after(time.monotonic() - erasure.expunging.result())
                self._save(
                    replace(self._state, erased_through=max(erasure.through, self._state.erased_through))
                )
            return not self._erasure
        if self._has_strays or time.monotonic() < self._erase_at:
            return False
        if changes := self._store.log.after(ChangeKind.ERASURE, self._state.erased_through):
            for sessions in chunks(sorted({change.subject for change in changes}), STEP_SESSIONS):
                self._delete_old_text(sessions)
            indexes = [
                self._catalog.sentences,
                *(name for one in self._state.generations for name in one.indexes),
            ]
            self._erasure = _Erasure(
                changes[-1].position, self._merger.submit(expunge, self._patient, indexes)
            )
        return False

    def _delete_old_text(self, sessions: Sequence[int]) -> None:
        """Out of the log's order, since a generation may be hours behind, and an erasure may not wait."""
        for generation in self._state.generations:
            waiting = list(sessions)
            while waiting:
                waiting = sorted(set(waiting) - self._writer(generation).step(waiting))
            left = load_progress(self._cluster, generation, sessions).values()
            save_progress(self._cluster, generation, [replace(one, refined=Refined()) for one in left])
        ClusterSentences(self._catalog).erase(sessions)

    def _refine(self) -> bool:
        if not self._loaded.sentence or self._is_refined or time.monotonic() < self._refine_at:
            return False
        encoder = self._encoder(self._loaded.sentence)
        self._is_refined = not Refiner(self._catalog, self._state.live, self._store.sessions, encoder).step()
        return not self._is_refined

    def _writer(self, generation: Generation) -> Writer:
        has_model = generation.model and generation.model == self._loaded.static
        return Writer(
            self._cluster, generation, self._store.sessions, self._embedder() if has_model else None
        )

    def _new_generation(self) -> Generation:
        return self._catalog.create_generation(self._loaded.static, self._shards)

    def _save(self, state: State) -> None:
        self._leadership.confirm()
        self._catalog.save(state)
        self._state = state
