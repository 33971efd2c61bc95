from contextlib import closing, contextmanager

from brain_server.access.caller import Caller
from brain_server.access.view import View
from brain_server.search.opening import open_follower
from brain_server.search.searcher import Searcher
from brain_server.settings import load_settings
from brain_server.store import Store
from brain_server.store.rights import UNLIMITED
from tests.support.waiting import eventually


class Indexed:
    """A store with an index that follows it, and no server."""

    def __init__(self, store, follower):
        self.store, self.follower = store, follower
        self.searcher = Searcher(store, follower, follower.models, 60)

    def view(self, rights=UNLIMITED):
        return View(self.store, Caller("ana@example.com", "Ana", "read", rights))

    def settle(self):
        self.follower.wake()
        eventually(lambda: not (self.follower.lag() or self.follower.status(self.view()).unrefined), 120)


@contextmanager
def indexed(folder, models):
    settings = load_settings(_env_file=None, data_dir=folder, allowed_repositories="github.com/acme/*")
    with (
        Store.open(settings) as store,
        closing(models),
        closing(open_follower(settings, store, models)) as follower,
    ):
        yield Indexed(store, follower)
