"""Chooses where the index lives."""

from brain_server.search.backend import IndexFollower
from brain_server.search.follower import Follower
from brain_server.search.models import Models
from brain_server.settings import Settings
from brain_server.store import Store


def open_follower(settings: Settings, store: Store, models: Models) -> IndexFollower:
    if not settings.search_url:
        return Follower(settings, store, models)
    from brain_server.search.cluster.follower import ClusterFollower  # it needs an optional package

    return ClusterFollower(settings, store, models)
