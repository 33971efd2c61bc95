"""Chooses where the index lives."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from brain_server.search.embedded.backend import EmbeddedBackend
from brain_server.search.embedded.folders import live_generation
from brain_server.search.embedded.index import EmbeddedIndex
from brain_server.search.following.follower import Follower
from brain_server.search.models import Models
from brain_server.search.searcher import Searcher
from brain_server.settings import Settings
from brain_server.store import Store
from brain_sync.format.errors import InvalidError

COMMAND_SECONDS = 60  # for one search by a command, which keeps no agent waiting


class _AsItStands:
    """The index as the server last left it, with nothing following the log."""

    def __init__(self, index: EmbeddedIndex) -> None:
        self.index = index

    def suspect(self) -> None:
        raise InvalidError("The index cannot be read. Start the server, which repairs it, and try again.")


def open_follower(settings: Settings, store: Store, models: Models) -> Follower:
    """Start following the log into the index that the settings name. The caller holds the data folder."""
    if not settings.search_url:
        return Follower(store, models, EmbeddedBackend(settings, store, models))
    from brain_server.search.cluster.backend import ClusterBackend  # it needs an optional package

    backend = ClusterBackend(settings, store, models)
    empty_folder(settings.index_dir)  # nothing would ever erase forgotten words from an index left here
    return Follower(store, models, backend)


@contextmanager
def standing_searcher(settings: Settings, store: Store, models: Models) -> Iterator[Searcher]:
    """Search the index as it is now, for a command. It writes nothing, so a server may be running."""
    if settings.search_url:
        from brain_server.search.cluster.backend import ClusterBackend  # it needs an optional package

        with closing(ClusterBackend(settings, store, models)) as backend:
            yield Searcher(store, backend, models, COMMAND_SECONDS)
        return
    live = live_generation(settings.index_dir)
    if not live:
        raise InvalidError("There is no index yet. Start the server, which builds it, and try again.")
    if live.model and models.static and models.static.fingerprint != live.model:
        raise InvalidError(
            "The index was built with another model. Set BRAIN_EMBEDDING_MODEL as the server has it."
        )
    index = EmbeddedIndex(settings.index_dir, live, store.sessions)
    yield Searcher(store, _AsItStands(index), models, COMMAND_SECONDS)


def empty_folder(folder: Path) -> None:
    """Remove all that is in it. The folder itself may be a link or a mount."""
    for path in folder.glob("*"):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
