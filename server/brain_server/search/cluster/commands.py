"""What administration commands ask of the cluster. Where no server leads, the command does the work itself."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from brain_server.search.backend import State
from brain_server.search.cluster.backend import ClusterBackend
from brain_server.search.cluster.catalog import Catalog
from brain_server.search.cluster.connection import Cluster
from brain_server.search.following.follower import Follower
from brain_server.search.models import Models
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.log import ChangeKind
from brain_sync.format.errors import UnavailableError

_POLL_SECONDS = 0.5
_STUCK_SECONDS = 30  # the leader retries, and gets over most things sooner
_REQUEST_SECONDS = 60


def rebuild(settings: Settings, store: Store) -> str | None:
    """Build a new index. Returns why it has no vectors, if the model could not be loaded."""
    goal = store.log.latest(ChangeKind.SESSION)
    with closing(Cluster(settings, _REQUEST_SECONDS)) as cluster:
        catalog = Catalog(cluster, store.log.head().epoch)
        if catalog.load():
            catalog.request_rebuild()
        with _following(settings, store) as follower:
            _wait(follower, catalog, lambda _: not catalog.is_rebuild_requested())
            _wait(follower, catalog, lambda state: not state.next and state.live.position >= goal)
            _wait(follower, catalog, lambda state: catalog.existing() == catalog.needed(state.generations))
            return follower.models.problem


def await_erasure(settings: Settings, position: int) -> None:
    """Wait until the cluster's files hold nothing that was erased by `position`."""
    with Store(settings) as store, closing(Cluster(settings, _REQUEST_SECONDS)) as cluster:
        catalog = Catalog(cluster, store.log.head().epoch)
        with _following(settings, store) as follower:
            _wait(follower, catalog, lambda state: state.erased_through >= position)


def discard(settings: Settings, epoch: str) -> None:
    """Delete all the indexes of a store. No server may be running on it."""
    with closing(Cluster(settings, _REQUEST_SECONDS)) as cluster:
        catalog = Catalog(cluster, epoch)
        catalog.drop(catalog.existing())


@contextmanager
def _following(settings: Settings, store: Store) -> Iterator[Follower]:
    # Sentence vectors are left to the servers.
    with closing(Models(settings.embedding_model).wait()) as models:
        backend = ClusterBackend(settings, store, models)
        with closing(Follower(store, models, backend)) as follower:
            yield follower


def _wait(follower: Follower, catalog: Catalog, is_done: Callable[[State], bool]) -> None:
    sound_at = time.monotonic()
    while True:
        state = catalog.load()
        if state and is_done(state):
            return
        problem = follower.problem
        if not problem:
            sound_at = time.monotonic()
        elif time.monotonic() - sound_at > _STUCK_SECONDS:
            raise UnavailableError(problem)
        time.sleep(_POLL_SECONDS)
