"""What administration commands ask of the cluster. Where no server leads, the command does the work itself."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from brain_server.search.cluster.catalog import Catalog, State
from brain_server.search.cluster.connection import Cluster
from brain_server.search.cluster.follower import ClusterFollower
from brain_server.search.models import Models
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.log import ChangeKind
from brain_sync.format.errors import UnavailableError

_POLL_SECONDS = 0.5
_STUCK_SECONDS = 30  # the leader retries, and gets over most things sooner
_REQUEST_SECONDS = 60


def rebuild(settings: Settings, store: Store) -> str | None:
    """Returns why the new index has no vectors, if the model could not be loaded."""
    goal = store.log.latest(ChangeKind.SESSION)
    with closing(Cluster(settings, _REQUEST_SECONDS)) as cluster:
        catalog = Catalog(cluster, store.log.head().epoch)
        if catalog.load():
            catalog.request_rebuild()
        with _following(settings, store) as follower:
            _wait(follower, lambda _: not catalog.is_rebuild_requested())
            _wait(follower, lambda state: not state.next and state.live.position >= goal)
            _wait(follower, lambda state: catalog.existing() == catalog.needed(state))
            return follower.models.problem


def await_erasure(settings: Settings, position: int) -> None:
    """Wait until the cluster's files hold nothing that was erased by `position`."""
    with Store(settings) as store, _following(settings, store) as follower:
        _wait(follower, lambda state: state.erased_through >= position)


def discard(settings: Settings, epoch: str) -> None:
    """Delete all the indexes of a store. No server may be running on it."""
    with closing(Cluster(settings, _REQUEST_SECONDS)) as cluster:
        catalog = Catalog(cluster, epoch)
        catalog.drop(catalog.existing())


@contextmanager
def _following(settings: Settings, store: Store) -> Iterator[ClusterFollower]:
    models = Models(settings.embedding_model).wait()  # sentence vectors are left to the servers
    with closing(models), closing(ClusterFollower(settings, store, models)) as follower:
        yield follower


def _wait(follower: ClusterFollower, is_done: Callable[[State], bool]) -> None:
    sound_at = time.monotonic()
    while not ((state := follower.read_state()) and is_done(state)):
        if not (problem := follower.problem):
            sound_at = time.monotonic()
        elif time.monotonic() - sound_at > _STUCK_SECONDS:
            raise UnavailableError(problem)
        time.sleep(_POLL_SECONDS)
