"""Finishing an erasure now, where a server would take up to an hour or there is none."""

import time
from collections.abc import Callable

import msgspec

from brain_server.admin.opening import folder_if_free
from brain_server.search.embedded.folders import live_generation
from brain_server.search.opening import empty_folder
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.log import ChangeKind
from brain_sync.format.errors import UnavailableError

_POLL_SECONDS = 0.2
_PURGE_SECONDS = 10 * 60
_REBUILD_SECONDS = 60 * 60


def purge(store: Store) -> None:
    """Clear deleted text out of the databases' files and their write-ahead logs."""
    _wait(
        lambda: store.forgetting.purge() and store.audit.database.flush_deleted(),
        _PURGE_SECONDS,
        "A long read, such as a backup, keeps old text in the database's files. Run this again after it.",
    )


def request_rebuild(store: Store) -> int:
    """Have every index shed its old words, which one in a data folder does by being built anew.

    Returns the log position that asks for it.
    """
    with store.log.write() as write:
        return write.log(ChangeKind.ERASURE)


def await_rebuild(settings: Settings, position: int) -> bool:
    """Wait until the cluster's index, or else this folder's, holds nothing erased by `position`.

    False means that no server is running on it, so the index was discarded instead.
    """
    if settings.search_url:
        from brain_server.search.cluster.commands import await_erasure  # it needs an optional package

        discard_if_stopped(settings)  # one may be left from before the move to the cluster
        await_erasure(settings, position)
        return True
    _wait(
        lambda: discard_if_stopped(settings) or _is_rebuilt(settings, position),
        _REBUILD_SECONDS,
        "The server has not rebuilt its index within an hour. Its log says why.",
    )
    return _is_rebuilt(settings, position)


def discard_if_stopped(settings: Settings) -> bool:
    """Discard the index unless a server holds the folder. Returns whether it did."""
    with folder_if_free(settings) as free:
        if free:
            discard_derived(settings)
        return free


def discard_derived(settings: Settings) -> None:
    """Remove the index, and uploads that were cut off. The caller holds the folder."""
    empty_folder(settings.index_dir)
    empty_folder(settings.inbox_dir)


def _is_rebuilt(settings: Settings, position: int) -> bool:
    try:
        live = live_generation(settings.index_dir)
    except msgspec.DecodeError:  # a server replaces a damaged pointer, and so does discarding
        return False
    folders = [path.name for path in settings.index_dir.glob("*") if path.is_dir()]
    return live is not None and live.clean_through >= position and folders == [live.name]


def _wait(done: Callable[[], bool], seconds: float, complaint: str) -> None:
    deadline = time.monotonic() + seconds
    while not done():
        if time.monotonic() > deadline:
            raise UnavailableError(complaint)
        time.sleep(_POLL_SECONDS)
