"""Building the index, and using it, from a command."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from brain_server.admin.erasure import await_rebuild, discard_derived, request_rebuild
from brain_server.admin.opening import folder_if_free
from brain_server.search.following.follower import Follower
from brain_server.search.models import Models
from brain_server.search.opening import COMMAND_SECONDS, open_follower, standing_searcher
from brain_server.search.searcher import Searcher
from brain_server.settings import Settings
from brain_server.store import Store
from brain_sync.format.errors import UnavailableError

_POLL_SECONDS = 0.2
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


@contextmanager
def open_searcher(settings: Settings, store: Store) -> Iterator[Searcher]:
    """For a command. With no server on the data folder, its index is first brought up to date."""
    with _static_model(settings) as models, folder_if_free(settings) as free:
        if free and not settings.search_url:
            with _caught_up(settings, store, models) as follower:
                yield Searcher(store, follower, models, COMMAND_SECONDS)
        else:
            with standing_searcher(settings, store, models) as searcher:
                yield searcher


def _build(settings: Settings, store: Store) -> str | None:
    discard_derived(settings)
    with _static_model(settings) as models, _caught_up(settings, store, models):
        return models.problem


def _static_model(settings: Settings) -> closing[Models]:
    """Sentence vectors are left to the server."""
    return closing(Models(settings.embedding_model).wait())


@contextmanager
def _caught_up(settings: Settings, store: Store, models: Models) -> Iterator[Follower]:
    with closing(open_follower(settings, store, models)) as follower:
        position = 0
        advanced_at = time.monotonic()
        while not follower.caught_up.wait(_POLL_SECONDS):
            reached = follower.index.generation.position
            if not follower.problem or reached != position:
                position = reached
                advanced_at = time.monotonic()
            elif time.monotonic() - advanced_at > _STUCK_SECONDS:
                raise UnavailableError(f"{follower.problem}. Check the disk's space, and run `brain verify`.")
        yield follower
