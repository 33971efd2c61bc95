"""Keeps this server's index in step with the store's change log.

The one mechanism covers new sessions, crash recovery, a lost or damaged index, a new model and erasure.
"""

import logging
import threading
import time
from functools import partial

import msgspec

from brain_server import heap
from brain_server.access.view import View
from brain_server.child import Child, WorkerError
from brain_server.search.backend import IndexStatus
from brain_server.search.embedded.folders import (
    LAYOUT,
    Generation,
    create_generation,
    disk_usage,
    live_generation,
    make_live,
    remove_others,
)
from brain_server.search.embedded.index import Index
from brain_server.search.embedded.matrix import Matrix
from brain_server.search.filters import SessionTable
from brain_server.search.following.indexer import Indexer
from brain_server.search.following.refining import refine
from brain_server.search.models import Models
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.log import ChangeKind
from brain_server.store.sessions import Filters

logger = logging.getLogger(__name__)

# Behind ingestion too, so that an import is indexed in a few large steps, which leave less to merge.
_NICENESS = 10
_POLL_SECONDS = 0.2
_RETRY_SECONDS = 1.0
# The encoder waits for a lull in searches. Being nice is not enough: two "cores" are often halves of one.
_LULL_SECONDS = 0.1
_REFINE_SECONDS = 0.5  # what another server has stored may wait this long to be indexed
_OFFERED = 2_000  # passages at a time; after a restart most have their vectors already
_REST_FACTOR = 5
_LONGEST_REST_SECONDS = 20 * 60


def rest_after(started: float) -> float:
    """When to erase again: forgets are gathered for some times as long as it took, well within the hour."""
    now = time.monotonic()
    return now + min(_REST_FACTOR * (now - started), _LONGEST_REST_SECONDS)


class Follower:
    def __init__(self, settings: Settings, store: Store, models: Models) -> None:
        self.models, self._dir, self._store = models, settings.index_dir, store
        self._child = Child(partial(Indexer, settings, models.static_name), _NICENESS)
        self.index = self._open_live() or self._open_empty()
        self.problem: str | None = None  # why it is not advancing
        self.caught_up = threading.Event()  # set the first time that it is
        self.erased_through = 0  # no file here holds text that was erased at or before this position
        self._next: Generation | None = None
        self._next_position, self._next_started, self._rest_until = 0, 0.0, 0.0
        self._suspect, self._swept, self._refine_after = True, False, 0.0
        self._wake, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="follower", daemon=True)
        self._thread.start()

    @property
    def rebuilding(self) -> bool:
        return self._next is not None

    @property
    def _model(self) -> str:
        return embedder.fingerprint if (embedder := self.models.static) else ""

    def lag(self, view: View | None = None) -> int:
        """How many changes to sessions are not searchable yet, vectors included; or how many of a view's."""
        is_loading, index = self.models.static_expected, self.index
        position = index.position if index.generation.model == self._model else self._next_position
        behind = self._store.log.count_after(ChangeKind.SESSION, position)
        if behind and view and not view.rights.is_everything:
            behind = len(view.sessions.spans(Filters(changed_after=position)))
        # Until its files have been checked, or its vectors swapped in, the index cannot vouch for itself.
        return max(behind, int(self._suspect or is_loading or index.generation.model != self._model))

    def status(self, view: View) -> IndexStatus:
        is_encoding = self.models.sentence_expected or self.models.sentence
        index, matrix = self.index, self.index.matrix
        visible, has_vectors = index.sessions.filter(view, Filters()), bool(index.generation.model)
        vectors = index.vectors if view.rights.is_everything else matrix.count(visible) if matrix else 0
        unrefined = (matrix.count(visible, waiting=True) if matrix else 1) if is_encoding else 0
        return IndexStatus(has_vectors, vectors if has_vectors else 0, unrefined, disk_usage(self._dir))

    def wake(self) -> None:
        self._wake.set()

    def suspect(self) -> None:
        """Have the index's files checked, and rebuilt if they are damaged."""
        self._suspect = True
        self.wake()

    def close(self) -> None:
        self._stopping.set()
        self.wake()
        self._child.close()
        self._thread.join()

    def _run(self) -> None:
        while not self._stopping.is_set():
            self._wake.clear()
            try:
                busy = self._turn()
            except BaseException as error:  # noqa: BLE001 (it must outlive anything, Tantivy's panics included)
                self._failed(error)
            else:
                self.problem = None
                if not busy:
                    self._wake.wait(_POLL_SECONDS)

    def _failed(self, error: BaseException) -> None:
        problem = f"Indexing is held up: {error}"[:300]
        if problem != self.problem and not self._stopping.is_set():
            logger.error(problem, exc_info=error)
        self.problem = problem
        self._stopping.wait(_RETRY_SECONDS)

    def _turn(self) -> bool:
        """Do a little work, and say whether there may be more."""
        head = self._store.log.head()
        if head.epoch != self.index.generation.epoch or head.position < self.index.position:
            self._start_over("it belongs to another copy of the store")
        elif self._suspect and (damage := self._damage()):
            self._start_over(damage)
        self._suspect = False
        latest = self._store.log.latest(ChangeKind.SESSION)
        try:
            self._sweep(latest)
            return self._follow(latest) | self._rebuild(latest) or self._refine()
        except BaseException:
            self._suspect = True
            raise

    def _sweep(self, latest: int) -> None:
        """Remove what the live generation no longer holds: older ones, and their sentence vectors."""
        live = self.index.generation
        # A generation that started empty must first catch up, or every passage would be encoded again.
        if not self._swept and self.index.position >= min(latest, live.clean_through):
            generations = [path for path in self._dir.iterdir() if path.is_dir()]
            if len(generations) > 1 or self._store.log.latest(ChangeKind.ERASURE):
                self._child.call(Indexer.erase_sentence_vectors, live)
            remove_others(self._dir, live)
            self._swept, self.erased_through = True, live.clean_through

    def _damage(self) -> str | None:
        if damage := self._child.call(Indexer.damage, self.index.generation):
            return damage
        try:
            self.index.matrix = self.index.matrix or self._load_matrix(self.index)  # which checks each vector
        except WorkerError as error:
            return str(error)
        return None

    def _follow(self, latest: int) -> bool:
        index = self.index
        if index.matrix is None:
            index.matrix = self._load_matrix(index)
        if index.position >= latest:
            self.caught_up.set()
            return False
        started = time.monotonic()
        try:
            index.apply(self._child.call(Indexer.advance, index.generation))
        except BaseException:
            index.matrix = None
            raise
        heap.trim()
        self._refine_after = 2 * time.monotonic() - started  # during an import, the next step comes sooner
        if index.position >= latest:  # while others keep writing, no later turn may find nothing to do
            self.caught_up.set()
        return True

    def _refine(self) -> bool:
        index, encoder, started = self.index, self.models.sentence, time.monotonic()
        resume_at = max(self._refine_after, index.searched_at + _LULL_SECONDS)
        if not (encoder and index.matrix) or started < resume_at:
            return False

        def must_stop() -> bool:
            is_wanted = self._wake.is_set() or index.searched_at > started
            return is_wanted or time.monotonic() > started + _REFINE_SECONDS

        work = partial(refine, self._store.sessions, index.sentence_vectors, encoder, must_stop)
        return index.matrix.refine_newest(_OFFERED, work)

    def _rebuild(self, latest: int) -> bool:
        if not self._swept:  # sweeping would remove the folder that is being built
            return False
        if not self._next:
            live = self.index.generation
            erasures = self._store.log.latest(ChangeKind.ERASURE) > live.clean_through
            if live.model == self._model and not (erasures and time.monotonic() >= self._rest_until):
                return False
            remove_others(self._dir, live)
            self._next = create_generation(self._dir, self._store.log.head(), self.models.static)
            self._next_position, self._next_started = 0, time.monotonic()
        goal = max(latest, self.index.position)
        if self._next_position < goal:
            try:
                self._next_position = self._child.call(Indexer.advance, self._next).position
            except BaseException:
                self._next = None  # it may be the damaged one, and a fresh start is cheap to reason about
                raise
        if self._next_position >= goal:  # in this same turn, or steady writes would put it off for ever
            self._swap(self._open(self._next))
            self._rest_until = rest_after(self._next_started)
        return True

    def _start_over(self, reason: str) -> None:
        logger.warning("Rebuilding the index: %s.", reason)
        self.caught_up.clear()
        if self._next:
            self._child.call(Indexer.release, self._next)
            self._next = None
        remove_others(self._dir, self.index.generation)  # on a full disk, each attempt leaves a folder
        self._swap(self._open(create_generation(self._dir, self._store.log.head(), self.models.static)))

    def _swap(self, index: Index) -> None:
        self._child.call(Indexer.release, self.index.generation)
        make_live(self._dir, index.generation)
        self.index, self._next, self._swept = index, None, False

    def _load_matrix(self, index: Index) -> Matrix:
        """Read what is kept in memory, since a step that failed may have committed what never arrived here."""
        index.sessions = SessionTable(self._store.sessions.browse(Filters(), None))
        matrix, restart = Matrix(), True
        while index.generation.model and (
            passages := self._child.call(Indexer.read_vectors, index.generation, restart=restart)
        ):
            matrix.append(passages)
            restart = False
        heap.trim()
        return matrix

    def _open_live(self) -> Index | None:
        head = self._store.log.head()
        try:
            live = live_generation(self._dir)
            if not live or (live.layout, live.epoch) != (LAYOUT, head.epoch):
                return None
            if live.model not in (self._model, ""):
                # Its keywords still serve. Its vectors fall behind from here on, so they are given up.
                live = msgspec.structs.replace(live, model="")
                make_live(self._dir, live)
            return self._open(live)
        except BaseException as error:  # noqa: BLE001 (whatever the damage, the remedy is the same)
            logger.warning("Rebuilding the index, which could not be opened: %s", error)
            return None

    def _open_empty(self) -> Index:
        generation = create_generation(self._dir, self._store.log.head(), self.models.static)
        make_live(self._dir, generation)
        return self._open(generation)

    def _open(self, generation: Generation) -> Index:
        return Index(self._dir, generation, self._store.sessions)
