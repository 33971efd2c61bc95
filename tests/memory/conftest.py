from contextlib import closing

import pytest

from brain_server.search.models import Models
from brain_server.search.opening import open_follower
from brain_server.search.searcher import Searcher
from brain_server.store import Store
from tests.memory.team import Team, settings_in


@pytest.fixture(scope="session")
def empty_index(tmp_path_factory):
    """A store with no sessions and its follower, shared since each index has a process of its own."""
    settings = settings_in(tmp_path_factory.mktemp("no-sessions"))
    with Store.open(settings) as store, closing(open_follower(settings, store, Models())) as follower:
        yield store, follower


@pytest.fixture(scope="session")
def searcher(empty_index, model):
    return Searcher(*empty_index, Models(model), 30)


@pytest.fixture(scope="session")
def encoding_searcher(empty_index, model, sentence_model):
    return Searcher(*empty_index, Models(model, sentence_model).wait(), 30)


@pytest.fixture
def team(tmp_path, searcher):
    with closing(Team(settings_in(tmp_path), searcher)) as team:
        yield team
