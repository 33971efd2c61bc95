"""Building the index afresh."""

import time
from contextlib import closing

from brain_server.admin.erasure import await_rebuild, discard_derived, request_rebuild
from brain_server.admin.opening import folder_if_free
from brain_server.search.following.follower import Follower
from brain_server.search.models import Models
from brain_server.settings import Settings
from brain_server.store import Store
from brain_sync.format.errors import UnavailableError

_STUCK_SECONDS = 10  # the follower retries, and gets over most things sooner


def reindex(settings: Settings, store: Store) -> str | None:
    """A running server does the work, and answers from its old index meanwhile.

    Returns why the new index has no vectors, if the model could not be loaded.
    """
    if settings.search_url:
        from brain_server.search.cluster.commands import rebuild  # it needs an optional package

        return rebuild(settings, store)
    while True:
        with folder_if_free(settings) as free:
            if free:
                return _build(settings, store)
        if await_rebuild(settings, request_rebuild(store)):
            return None


def _build(settings: Settings, store: Store) -> str | None:
    models = Models(settings.embedding_model).wait()  # sentence vectors are left to the server
    discard_derived(settings)
    with closing(models), closing(Follower(settings, store, models)) as follower:
        position, advanced_at = 0, time.monotonic()
        while not follower.caught_up.wait(0.2):
            if not follower.problem or follower.index.position != position:
                position, advanced_at = follower.index.position, time.monotonic()
            elif time.monotonic() - advanced_at > _STUCK_SECONDS:
                raise UnavailableError(f"{follower.problem}. Check the disk's space, and run `brain verify`.")
    return models.problem
