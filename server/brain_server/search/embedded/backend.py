"""Keeps the generations in the data folder, for the follower.

Tantivy keeps deleted words in its dictionary, so erasing text here means building a new generation.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from msgspec.structs import replace

from brain_server import heap
from brain_server.child import Child, WorkerError
from brain_server.search.backend import Encode, Generation, State, Totals
from brain_server.search.embedded import folders
from brain_server.search.embedded.index import EmbeddedIndex
from brain_server.search.embedded.matrix import Matrix
from brain_server.search.embedded.sessions import SessionTable
from brain_server.search.embedded.writing import Worker
from brain_server.search.embedding import SentenceEncoder
from brain_server.search.filters import IndexFilter
from brain_server.search.following import refining
from brain_server.search.following.follower import rest_after
from brain_server.search.following.indexer import NICENESS
from brain_server.search.models import Models
from brain_server.search.places import Place, digest_of
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.log import ChangeKind, Head
from brain_server.store.sessions import Filters

logger = logging.getLogger(__name__)


class EmbeddedBackend:
    """A `Backend`. It answers from the moment that it is made, and has a child process do the writing."""

    layout = folders.EMBEDDED_LAYOUT
    is_shared = False
    problem = None

    def __init__(self, settings: Settings, store: Store, models: Models) -> None:
        self._dir = settings.index_dir
        self._store = store
        self._models = models
        self._child = Child(partial(Worker, settings, models.static_name), NICENESS)
        self.index = self._open_live() or self._open_empty()
        self.state = State(self.index.generation, erased_through=0)
        self._is_suspect = True
        self._is_swept = False
        self._rebuild_started = 0.0
        self._rest_until = 0.0

    @property
    def is_checked(self) -> bool:
        return not self._is_suspect and self.index.matrix is not None

    def suspect(self) -> None:
        self._is_suspect = True

    def refresh(self) -> None:
        """No other server writes here."""

    def totals(self, where: IndexFilter, encoder: SentenceEncoder | None) -> Totals:
        index = self.index
        matrix = index.matrix
        size = folders.disk_usage(self._dir)
        if not matrix:
            return Totals(passages=0, unrefined=1, size=size)
        selection = index.select(where)
        return Totals(matrix.count(selection), matrix.count(selection, waiting=True), size)

    def interrupt(self) -> None:
        self._child.close()

    def close(self) -> None:
        """Its files close when the last search lets go of them."""

    def take_lead(self) -> bool:
        return True

    def resign(self) -> None:
        """There is nobody to take over."""

    def start_afresh(self, head: Head, model: str) -> State:
        return State(self.create(head, model), erased_through=0)

    def create(self, head: Head, model: str) -> Generation:
        self._child.call(Worker.keep_open, [self.state.live])
        self.state = replace(self.state, next=None)
        folders.remove_others(self._dir, [self.state.live])  # on a full disk, each attempt leaves a folder
        self._rebuild_started = time.monotonic()
        return folders.create_generation(self._dir, head, self._models.static if model else None)

    def load(self) -> State:
        return self.state

    def save(self, state: State) -> None:
        index = self.index
        if state.live.name != index.generation.name:
            self._child.call(Worker.keep_open, state.generations)
            index = EmbeddedIndex(self._dir, state.live, self._store.sessions)
            self._is_swept = False
            self._rest_until = rest_after(self._rebuild_started)
        if replace(state.live, position=0) != replace(self.state.live, position=0):
            folders.make_live(self._dir, replace(state.live, position=0))
        index.generation = state.live
        self.index = index
        self.state = state

    def damage(self, generation: Generation) -> str | None:
        if self._is_suspect:
            if damage := self._child.call(Worker.damage, generation):
                return damage
            self._is_suspect = False
        try:
            if not self.index.matrix:
                self._load_matrix(self.index)  # which checks each vector
        except WorkerError as error:
            return str(error)
        return None

    def advance(self, generation: Generation, *, with_vectors: bool) -> int:
        is_live = generation.name == self.index.generation.name
        try:
            with self._suspecting():
                step = self._child.call(Worker.advance, generation, with_vectors=with_vectors)
                if is_live:
                    self.index.apply(step)
        except BaseException:
            if is_live:  # the step may have committed what never arrived here
                self.index.matrix = None
            else:  # it may be the damaged one, and a fresh start is cheap to reason about
                self.state = replace(self.state, next=None)
            raise
        position = step.position
        del step
        heap.trim()
        return position

    def wants_rebuild(self) -> bool:
        if self.state.next or not self._is_swept or time.monotonic() < self._rest_until:
            return False
        return self._store.log.latest(ChangeKind.ERASURE) > self.state.live.clean_through

    def tidy(self, state: State) -> int:
        """Remove what the live generation no longer holds: older ones, and their sentence vectors."""
        log = self._store.log
        live = state.live
        # A generation that started empty must first catch up, or every passage would be encoded again.
        if self._is_swept or live.position < min(log.latest(ChangeKind.SESSION), live.clean_through):
            return state.erased_through
        with self._suspecting():
            if folders.other_folders(self._dir, state.generations) or log.latest(ChangeKind.ERASURE):
                self._child.call(Worker.erase_sentence_vectors, live)
            folders.remove_others(self._dir, state.generations)
        self._is_swept = True
        return live.clean_through

    def refine(self, encoder: SentenceEncoder, encode: Encode) -> bool:
        matrix = self.index.matrix
        if not matrix:
            return False
        with self._suspecting():
            if matrix.recall(partial(self.index.sentences.known, encoder)):
                return True
            return matrix.refine_newest(refining.BATCH, partial(self._sentence_vectors_of, encoder, encode))

    def _sentence_vectors_of(
        self, encoder: SentenceEncoder, encode: Encode, places: list[Place]
    ) -> dict[int, bytes]:
        """All that are known, and those of the first others that there is time to make."""
        stored = self.index.sentences
        known = stored.known(encoder, {place.digest for place in places})
        unknown = {place.digest: place for place in places if place.digest not in known}
        offered = list(unknown.values())
        texts = self._texts_at(offered)
        made = dict(zip(texts, encode(list(texts.values())), strict=False))
        if made:
            stored.add(encoder, made)
        # If a text has changed since it was indexed, a later step brings the new passage.
        changed = {place.digest: b"" for place in offered if place.digest not in texts}
        return known | made | changed

    def _texts_at(self, places: list[Place]) -> dict[int, str]:
        entries = self._store.sessions.entries_at(list({(place.session, place.seq) for place in places}))
        texts = {}
        for place in places:
            entry = entries.get((place.session, place.seq))
            text = entry.text[place.start : place.end].strip() if entry else ""
            if digest_of(text) == place.digest:
                texts[place.digest] = text
        return texts

    @contextmanager
    def _suspecting(self) -> Iterator[None]:
        """Have the files checked if this work on them fails."""
        try:
            yield
        except BaseException:
            self.suspect()
            raise

    def _load_matrix(self, index: EmbeddedIndex) -> None:
        """Read all that is kept in memory."""
        index.table = SessionTable.of(self._store.sessions.browse(Filters(), None))
        matrix = Matrix()
        passages = self._child.call(Worker.read_vectors, index.generation, restart=True)
        while passages:
            matrix.append(passages)
            passages = self._child.call(Worker.read_vectors, index.generation, restart=False)
        index.matrix = matrix
        heap.trim()

    def _open_live(self) -> EmbeddedIndex | None:
        epoch = self._store.log.head().epoch
        try:
            live = folders.live_generation(self._dir)
            if not live or live.epoch != epoch:
                return None
            return EmbeddedIndex(self._dir, live, self._store.sessions)
        except BaseException as error:  # noqa: BLE001 (whatever the damage, the remedy is the same)
            logger.warning("Rebuilding the index, which could not be opened: %s", error)
            return None

    def _open_empty(self) -> EmbeddedIndex:
        generation = folders.create_generation(self._dir, self._store.log.head(), self._models.static)
        folders.make_live(self._dir, generation)
        return EmbeddedIndex(self._dir, generation, self._store.sessions)
