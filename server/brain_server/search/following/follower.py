"""Keeps the index in step with the store's change log, wherever the index lives.

The one mechanism covers new sessions, crash recovery, a lost or damaged index, a new model and erasure.
"""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from brain_server.access.view import View
from brain_server.search.backend import Backend, Generation, SearchIndex, State, Totals
from brain_server.search.following.refining import encode_until
from brain_server.search.models import Models
from brain_server.store import Store
from brain_server.store.log import ChangeKind
from brain_server.store.sessions import Filters
from brain_sync.format.errors import UnavailableError

logger = logging.getLogger(__name__)

_LEADING_POLL_SECONDS = 0.2
_POLL_SECONDS = 1.0  # when another server leads, or after a failure
# The encoder waits for a lull in questions. Being nice is not enough: two "cores" are often halves of one.
_LULL_SECONDS = 0.1
_REFINE_SECONDS = 1.0  # what another server has stored may wait this long to be indexed
_REST_FACTOR = 5
_LONGEST_REST_SECONDS = 20 * 60


class IndexStatus(NamedTuple):
    """The counts are of what one caller may see."""

    has_vectors: bool
    vectors: int
    unrefined: int  # passages that the sentence encoder has yet to read
    size: int  # of the whole index, in bytes


def rest_after(started: float) -> float:
    """When to erase again: forgets are gathered for some times as long as it took, well within the hour."""
    now = time.monotonic()
    return now + min(_REST_FACTOR * (now - started), _LONGEST_REST_SECONDS)


class Follower:
    """A thread that decides what the index needs next, and has the backend do it."""

    def __init__(self, store: Store, models: Models, backend: Backend) -> None:
        self.models = models
        self.backend = backend
        self.is_leading = False
        self.caught_up = threading.Event()  # set once this server answers as well as any other would
        if backend.is_shared:  # it has no index of its own to wait for, and must take writes without one
            self.caught_up.set()
        self._log = store.log
        self._held_up: str | None = None
        self._asked_at = 0.0
        self._answering: set[object] = set()  # one for each briefing that is being made
        self._refine_after = 0.0
        self._wake = threading.Event()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="follower", daemon=True)
        self._thread.start()

    @property
    def index(self) -> SearchIndex:
        """The live generation. Take it once for each question."""
        self._asked_at = time.monotonic()
        return self.backend.index

    @contextmanager
    def answering(self) -> Iterator[None]:
        """Keep the sentence encoder from reading the history meanwhile, since that would slow the answer."""
        answer = object()
        self._asked_at = time.monotonic()
        self._answering.add(answer)
        try:
            yield
        finally:
            self._asked_at = time.monotonic()
            self._answering.remove(answer)

    @property
    def problem(self) -> str | None:
        """Why it is not advancing."""
        return self.backend.problem or self._held_up

    @property
    def erased_through(self) -> int:
        """The index's files hold no text that was erased at or before this position."""
        state = self.backend.state
        return state.erased_through if state else 0

    def lag(self, view: View | None = None) -> int:
        """How many changes to sessions are not searchable yet, vectors included; or how many of a view's."""
        is_ready = not self.models.static_expected and self.backend.is_checked
        self.backend.refresh()
        state = self.backend.state
        complete = list(filter(self._is_complete, state.generations)) if state else []
        position = complete[0].position if complete else 0
        behind = self._log.count_after(ChangeKind.SESSION, position)
        if behind and view and not view.rights.is_everything:
            behind = len(view.sessions.spans(Filters(changed_after=position)))
        if is_ready and state and state.live in complete and not self.backend.problem:
            return behind
        return max(behind, 1)  # the index cannot vouch for itself

    def status(self, view: View) -> IndexStatus:
        """What `stats` tells of the index."""
        state = self.backend.state
        has_vectors = bool(state and self._model and state.live.model == self._model)
        try:
            visible = self.backend.index.filter(self._log, view, Filters())
            totals = self.backend.totals(visible, self.models.sentence)
        except UnavailableError:  # `problem` tells of it
            totals = Totals(passages=0, unrefined=1, size=0)
        is_encoding = self.models.sentence_expected or self.models.sentence
        return IndexStatus(
            has_vectors=has_vectors,
            vectors=totals.passages if has_vectors else 0,
            unrefined=totals.unrefined if is_encoding else 0,
            size=totals.size,
        )

    def wake(self) -> None:
        """Hear that the log has moved."""
        self._wake.set()

    def suspect(self) -> None:
        """Have the index checked, and rebuilt if it is damaged."""
        self.backend.suspect()
        self.wake()

    def close(self) -> None:
        """Stop at once. Every step is safe to cut short."""
        self._stopping.set()
        self.wake()
        self.backend.interrupt()
        self._thread.join()
        self.backend.close()

    @property
    def _model(self) -> str:
        embedder = self.models.static
        return embedder.fingerprint if embedder else ""

    def _is_complete(self, generation: Generation) -> bool:
        """Whether it holds all that this server would have indexed, as far as it has followed the log."""
        if generation.layout != self.backend.layout:
            return False
        return not self._model or (generation.model == self._model and not generation.lacks_vectors)

    def _run(self) -> None:
        while not self._stopping.is_set():
            self._wake.clear()
            try:
                self._turn()
            except BaseException as error:  # noqa: BLE001 (it must outlive anything, Tantivy's panics included)
                self._failed(error)
                continue
            self._held_up = None
            self._wake.wait(_LEADING_POLL_SECONDS if self.is_leading else _POLL_SECONDS)

    def _failed(self, error: BaseException) -> None:
        problem = f"Indexing is held up: {error}"[:400]
        if problem != self._held_up and not self._stopping.is_set():
            logger.error(problem, exc_info=None if isinstance(error, UnavailableError) else error)
        self._held_up = problem
        self.is_leading = False
        self.backend.resign()  # another server may be better placed
        self._stopping.wait(_POLL_SECONDS)

    def _turn(self) -> None:
        """Do a little of each kind of work. One that may have more to do wakes the follower again."""
        self.is_leading = self.backend.take_lead()
        if not self.is_leading:
            return
        state = self._mended(self.backend.load())
        state = self._tidied(state)
        state = self._followed(state)
        self._rebuilt(state)
        self._refine()

    def _saved(self, state: State) -> State:
        self.backend.save(state)
        return state

    def _mended(self, state: State | None) -> State:
        """With an empty generation in place of any that cannot be trusted."""
        head = self._log.head()
        if not state:
            return self._saved(self.backend.start_afresh(head, self._model))
        if state.live.layout != self.backend.layout:
            self._announce("another release of Brain built it")
            return self._saved(replace(state, live=self._empty(), next=None))
        if state.live.epoch != head.epoch or state.live.position > head.position:
            self._announce("it belongs to another copy of the store")
            return self._saved(self.backend.start_afresh(head, self._model))
        if damage := self.backend.damage(state.live):
            self._announce(damage)
            return self._saved(replace(state, live=self._empty(), next=None))
        if state.next and self.backend.damage(state.next):
            return self._saved(replace(state, next=self._empty()))
        return state

    def _empty(self) -> Generation:
        return self.backend.create(self._log.head(), self._model)

    def _announce(self, reason: str) -> None:
        logger.warning("Rebuilding the index: %s.", reason)
        if not self.backend.is_shared:
            self.caught_up.clear()

    def _tidied(self, state: State) -> State:
        erased_through = self.backend.tidy(state)
        if erased_through == state.erased_through:
            return state
        return self._saved(replace(state, erased_through=erased_through))

    def _followed(self, state: State) -> State:
        """After one step of the live generation, if it is behind."""
        latest = self._log.latest(ChangeKind.SESSION)
        if state.live.position < latest:
            if state.live.model not in ("", self._model):  # said first, since a crash could come between
                state = self._saved(replace(state, live=replace(state.live, lacks_vectors=True)))
            started = time.monotonic()
            state = self._saved(replace(state, live=self._advanced(state.live)))
            # During an import the next step comes sooner than this one took, so the encoder keeps out of it.
            finished = time.monotonic()
            self._refine_after = finished + (finished - started)
        if state.live.position >= latest:  # while others keep writing, no later turn may find nothing to do
            self.caught_up.set()
        else:
            self.wake()
        return state

    def _rebuilt(self, state: State) -> State:
        """After one step of the next generation, if one is needed. It goes live once it has caught up."""
        if self.backend.wants_rebuild() or self._has_wrong_vectors(state.generations[-1]):
            state = self._saved(replace(state, next=self._empty()))
        if not state.next or state.next.model not in ("", self._model):
            return state
        building = self._advanced(state.next)
        self.wake()
        if building.position < state.live.position:
            return self._saved(replace(state, next=building))
        # In this same turn, or steady writes would put it off for ever.
        return self._saved(replace(state, live=building, next=None))

    def _has_wrong_vectors(self, generation: Generation) -> bool:
        if self.models.static_name and not self.models.static:  # it could make no better ones
            return False
        return generation.model != self._model or generation.lacks_vectors

    def _advanced(self, generation: Generation) -> Generation:
        with_vectors = bool(generation.model) and generation.model == self._model
        return replace(generation, position=self.backend.advance(generation, with_vectors=with_vectors))

    def _refine(self) -> None:
        """Let the sentence encoder work until something else wants the machine."""
        encoder = self.models.sentence
        started = time.monotonic()
        resume_at = max(self._refine_after, self._asked_at + _LULL_SECONDS)
        if not encoder or self._wake.is_set() or self._answering or started < resume_at:
            return

        def must_stop() -> bool:
            is_wanted = self._wake.is_set() or self._asked_at > started
            return is_wanted or time.monotonic() > started + _REFINE_SECONDS

        if self.backend.refine(encoder, partial(encode_until, must_stop, encoder)):
            self.wake()
