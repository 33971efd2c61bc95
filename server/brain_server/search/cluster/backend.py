"""A server's side of the cluster: it reads the index, and has its child write when it is this server's turn."""

import logging
import time
from contextlib import suppress
from functools import partial

from brain_server.child import Child
from brain_server.search.backend import Encode, Generation, State, Totals
from brain_server.search.cluster.catalog import CLUSTER_LAYOUT, Catalog
from brain_server.search.cluster.configuration import keep_searches_private
from brain_server.search.cluster.connection import Cluster, ClusterError
from brain_server.search.cluster.index import ClusterIndex, vocabulary_of
from brain_server.search.cluster.leader import Leader
from brain_server.search.cluster.refining import known_vectors
from brain_server.search.embedding import SentenceEncoder
from brain_server.search.filters import IndexFilter
from brain_server.search.following import refining
from brain_server.search.following.indexer import NICENESS
from brain_server.search.models import Models
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.log import Head
from brain_sync.format.errors import UnavailableError

logger = logging.getLogger(__name__)

_INSPECT_SECONDS = 2.0  # between looks for a lost index, a request to rebuild or passages to encode
_FIRST_INDEX_POLL_SECONDS = 0.2
_PRIVACY_SECONDS = 60.0  # between looks at the cluster's settings


class _Timer:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._due_at = 0.0

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due_at

    def restart(self) -> None:
        self._due_at = time.monotonic() + self._seconds

    def expire(self) -> None:
        self._due_at = 0.0


class ClusterBackend:
    """A `Backend`. Any number of servers read one index, and the one that holds the lead writes to it."""

    layout = CLUSTER_LAYOUT
    is_shared = True
    is_checked = True  # the cluster checks its own files

    def __init__(self, settings: Settings, store: Store, models: Models) -> None:
        self._log = store.log
        self._models = models
        self._timeout = settings.search_timeout_seconds
        self._cluster = Cluster(settings, self._timeout)
        self._catalog = Catalog(self._cluster, store.log.head().epoch)
        self._child = Child(partial(Leader, settings, models.static_name), NICENESS)
        self.state: State | None = None
        self.problem: str | None = None
        self._is_leading = False
        self._existing: set[str] | None = None  # the indexes, in a turn that looks for lost ones
        self._is_rebuild_requested = False
        self._inspecting = _Timer(_INSPECT_SECONDS)
        self._refining = _Timer(_INSPECT_SECONDS)
        self._checking_privacy = _Timer(_PRIVACY_SECONDS)

    @property
    def index(self) -> ClusterIndex:
        self._await_first_index()
        if problem := self.problem:  # it is tried each second, and no caller need wait to hear the same
            raise ClusterError(problem)
        state = self.state
        if not state or state.live.layout != CLUSTER_LAYOUT:
            raise ClusterError.because("has no index for this release of Brain yet")
        return ClusterIndex(self._catalog, state.live, self._models.static)

    def _await_first_index(self) -> None:
        """A new Brain's leader makes it within moments, so an early question waits and does not fail."""
        give_up_at = time.monotonic() + self._timeout
        while not (self.state or self.problem) and time.monotonic() < give_up_at:
            self.refresh()
            if not (self.state or self.problem):
                time.sleep(_FIRST_INDEX_POLL_SECONDS)

    def suspect(self) -> None:
        """The leader keeps checking that every index is there."""

    def refresh(self) -> None:
        try:
            if self._checking_privacy.is_due:
                keep_searches_private(self._cluster)
                self._checking_privacy.restart()
            self._catalog = Catalog(self._cluster, self._log.head().epoch)
            self.state = self._catalog.load()
            self.problem = None
        except ClusterError as error:
            self.problem = str(error)

    def totals(self, where: IndexFilter, encoder: SentenceEncoder | None) -> Totals:
        index = self.index
        passages = index.total("passages", where)
        refined = 0
        if encoder:
            refined = index.total(
                "refined.passages", where, {"term": {"refined.encoder": encoder.fingerprint}}
            )
        return Totals(passages, max(passages - refined, 0), self._catalog.size())

    def interrupt(self) -> None:
        self._child.close()

    def close(self) -> None:
        self.interrupt()
        self._cluster.close()

    def take_lead(self) -> bool:
        self.refresh()
        if embedder := self._models.static:
            vocabulary_of(embedder)  # so that no search waits for it
        elif self._models.static_expected and self.state and self.state.live.model:
            return False  # what it indexed now would lack vectors, and cost a rebuild
        was_leading = self._is_leading
        self._is_leading = self._child.call(Leader.take_lead)
        if self._is_leading and not was_leading:
            self._inspecting.expire()
            if not self.problem:
                logger.info(
                    "This server now writes to the search cluster's indexes %s-*.", self._catalog.prefix
                )
        return self._is_leading

    def resign(self) -> None:
        self._is_leading = False
        with suppress(UnavailableError):  # a child that has died holds nothing
            self._child.call(Leader.resign)

    def start_afresh(self, head: Head, model: str) -> State:
        self._child.call(Leader.drop_everything)
        return State(self.create(head, model), erased_through=head.position)

    def create(self, head: Head, model: str) -> Generation:
        return self._child.call(Leader.create, model)

    def load(self) -> State | None:
        state = self._child.call(Leader.load)
        if state and state.live.layout > CLUSTER_LAYOUT:
            raise UnavailableError("A later release of Brain built the cluster's index. Upgrade this server.")
        self._existing = None
        if self._inspecting.is_due:
            self._existing = self._catalog.existing()
            self._inspecting.restart()
        return state

    def save(self, state: State) -> None:
        self._child.call(Leader.save, state)
        self.state = state
        if self._is_rebuild_requested:  # the new generation is on record now
            self._catalog.clear_request()
            self._is_rebuild_requested = False

    def damage(self, generation: Generation) -> str | None:
        if self._existing is not None and self._catalog.needed([generation]) - self._existing:
            return "the cluster has lost part of it"
        return None

    def advance(self, generation: Generation, *, with_vectors: bool) -> int:
        self._refining.expire()
        return self._child.call(Leader.advance, generation, with_vectors=with_vectors)

    def wants_rebuild(self) -> bool:
        self._is_rebuild_requested = self._existing is not None and self._catalog.is_rebuild_requested()
        return self._is_rebuild_requested

    def tidy(self, state: State) -> int:
        embedder = self._models.static
        return self._child.call(Leader.tidy, state, embedder.fingerprint if embedder else "")

    def refine(self, encoder: SentenceEncoder, encode: Encode) -> bool:
        if not self._refining.is_due:
            return False
        live = self.index.generation
        backlogs = self._child.call(Leader.backlogs, live, encoder.fingerprint, refining.BATCH)
        if not backlogs:
            self._refining.restart()
            return False
        texts = {unread.digest: unread.text for backlog in backlogs for unread in backlog.passages}
        codes = known_vectors(self._catalog, encoder.fingerprint, texts)
        unknown = [digest for digest in texts if digest not in codes]
        codes.update(zip(unknown, encode([texts[digest] for digest in unknown]), strict=False))
        self._child.call(Leader.keep_vectors, live, backlogs, codes)
        return True
