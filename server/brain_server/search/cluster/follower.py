"""A server's side of the cluster: it reads the index, and stands ready to lead."""

import logging
import threading
from contextlib import suppress
from functools import partial

from brain_server.access.view import View
from brain_server.child import Child
from brain_server.search.backend import IndexStatus
from brain_server.search.cluster.catalog import CURRENT_LAYOUT, Catalog, State
from brain_server.search.cluster.connection import Cluster, ClusterError
from brain_server.search.cluster.index import ClusterIndex, vocabulary_of
from brain_server.search.cluster.leader import Leader, Loaded
from brain_server.search.models import Models
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.log import ChangeKind
from brain_server.store.sessions import Filters

logger = logging.getLogger(__name__)

_NICENESS = 10
_LEADING_POLL_SECONDS, _POLL_SECONDS = 0.2, 1.0


class ClusterFollower:
    def __init__(self, settings: Settings, store: Store, models: Models) -> None:
        self.models, self._store = models, store
        self._cluster = Cluster(settings, settings.search_timeout_seconds)
        self.catalog = Catalog(self._cluster, store.log.head().epoch)
        self._child = Child(partial(Leader, settings, models.static_name), _NICENESS)
        self.is_leading = False
        self._state: State | None = None  # as last seen
        self._out_of_reach: str | None = None
        self._held_up: str | None = None
        # It has no index of its own to wait for. With the cluster down, it must still take writes.
        self.caught_up = threading.Event()
        self.caught_up.set()
        self._wake, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="follower", daemon=True)
        self._thread.start()

    @property
    def index(self) -> ClusterIndex:
        if problem := self._out_of_reach:  # it is tried each second, and no caller need wait to hear the same
            raise ClusterError(problem)
        state = self._state or self.read_state()
        if not state or state.live.layout != CURRENT_LAYOUT:
            raise ClusterError.because("has no index for this release of Brain yet")
        return ClusterIndex(self.catalog, state.live, self.models.static)

    @property
    def problem(self) -> str | None:
        return self._out_of_reach or self._held_up

    @property
    def erased_through(self) -> int:
        return self._state.erased_through if self._state else 0

    def read_state(self) -> State | None:
        try:
            self.catalog = Catalog(self._cluster, self._store.log.head().epoch)
            self._state, self._out_of_reach = self.catalog.load(), None
        except ClusterError as error:
            self._out_of_reach = str(error)
            raise
        return self._state

    def lag(self, view: View | None = None) -> int:
        with suppress(ClusterError):  # `problem` tells of it
            self.read_state()
        model, state = self.models.static, self._state
        usable = [
            one
            for one in (state.generations if state else ())
            if not model or (one.model == model.fingerprint and not one.lacks_vectors)
        ]
        position = usable[0].position if usable else 0
        behind = self._store.log.count_after(ChangeKind.SESSION, position)
        if behind and view and not view.rights.is_everything:
            behind = len(view.sessions.spans(Filters(changed_after=position)))
        is_sound = state and state.live in usable and not (self._out_of_reach or self.models.static_expected)
        return max(behind, int(not is_sound))

    def status(self, view: View) -> IndexStatus:
        has_vectors = bool(self._state and self._state.live.model)
        encoder, wants_encoder = self.models.sentence, self.models.sentence or self.models.sentence_expected
        with suppress(ClusterError):  # `problem` tells of it
            sessions = self.index.sessions
            passages = sessions.total("passages", visible := sessions.filter(view, Filters()))
            unrefined = passages if wants_encoder else 0
            if encoder:
                by_it = {"term": {"refined.encoder": encoder.fingerprint}}
                unrefined = max(passages - sessions.total("refined.passages", visible, by_it), 0)
            return IndexStatus(has_vectors, passages if has_vectors else 0, unrefined, self.catalog.size())
        return IndexStatus(has_vectors, 0, int(bool(wants_encoder)), 0)

    def wake(self) -> None:
        self._wake.set()

    def suspect(self) -> None:
        """The cluster checks its own files, and the leader keeps checking that every index is there."""

    def close(self) -> None:
        self._stopping.set()
        self.wake()
        self._child.close()
        self._thread.join()
        self._cluster.close()

    def _run(self) -> None:
        while not self._stopping.is_set():
            self._wake.clear()
            try:
                is_busy, self._held_up = self._turn(), None
            except Exception as error:  # noqa: BLE001 (it must outlive anything)
                self._failed(error)
            else:
                if not is_busy:
                    self._wake.wait(_LEADING_POLL_SECONDS if self.is_leading else _POLL_SECONDS)

    def _turn(self) -> bool:
        state, models = self.read_state(), self.models
        static, encoder = models.static, models.sentence
        if static:
            vocabulary_of(static)  # so that no search waits for it
        elif models.static_expected and state and state.live.model:
            return False  # what it indexed now would lack vectors, and cost a rebuild
        loaded = Loaded(
            static.fingerprint if static else "",
            bool(models.static_name and not static),
            encoder.name if encoder else None,
        )
        is_busy = self._child.call(Leader.turn, loaded)
        if is_busy is not None and not self.is_leading:
            logger.info("This server now writes to the search cluster's indexes %s-*.", self.catalog.prefix)
        self.is_leading = is_busy is not None
        return bool(is_busy)

    def _failed(self, error: Exception) -> None:
        problem = f"Indexing is held up: {error}"[:400]
        if problem != self._held_up and not self._stopping.is_set():
            logger.error(problem, exc_info=None if isinstance(error, ClusterError) else error)
        self._held_up, self.is_leading = problem, False
        self._stopping.wait(_POLL_SECONDS)
