"""Chooses where the index lives."""

import shutil
from pathlib import Path

from brain_server.search.backend import IndexFollower
from brain_server.search.following.follower import Follower
from brain_server.search.models import Models
from brain_server.settings import Settings
from brain_server.store import Store


def open_follower(settings: Settings, store: Store, models: Models) -> IndexFollower:
    """The caller holds the data folder."""
    if not settings.search_url:
        return Follower(settings, store, models)
    from brain_server.search.cluster.follower import ClusterFollower  # it needs an optional package

    follower = ClusterFollower(settings, store, models)
    empty_folder(settings.index_dir)  # nothing would ever erase forgotten words from an index left here
    return follower


def empty_folder(folder: Path) -> None:
    for path in folder.glob("*"):  # the folder itself may be a link or a mount
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
