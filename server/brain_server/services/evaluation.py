"""Replays useful searches without the boost that they earned, which would otherwise grade itself."""

from collections import defaultdict
from contextlib import ExitStack, closing
from statistics import fmean

import msgspec
from msgspec import Struct

from brain_server.access.caller import Caller
from brain_server.access.view import View
from brain_server.search.generation import LAYOUT, live_generation
from brain_server.search.index import Index
from brain_server.search.models import Models
from brain_server.search.searcher import Search, Searcher
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.sessions import Filters
from brain_sync.format.errors import InvalidError


class Scores(Struct):
    searches: int
    k: int
    recall: float
    mrr: float


class _AsItStands:
    """The index as the server last left it, with nothing following the log."""

    def __init__(self, index: Index) -> None:
        self.index = index

    def suspect(self) -> None:
        raise InvalidError("The index cannot be read. Start the server, which repairs it, and try again.")


def replay(settings: Settings, k: int) -> Scores:
    with Store.open(settings) as store, ExitStack() as stack:
        if store.log.head().mode != "personal":
            raise InvalidError(
                "This is a team's Brain, which records no searches to replay. Only a personal one does."
            )
        useful: dict[tuple[str, str], set[str]] = defaultdict(set)
        for search in store.remembered_searches.of():
            useful[search.query, search.filters].add(search.session)
        if not useful:
            return Scores(0, k, 0, 0)
        searcher, recalls, ranks = _searcher(settings, store, stack), [], []
        view = View(store, Caller("brain-eval", "", "read"))
        for (query, filters), wanted in useful.items():
            page = searcher.search(
                view, Search(query, msgspec.json.decode(filters, type=Filters), limit=max(k, 10))
            )
            found = [result.session.public_id for result in page.results]
            recalls.append(len(wanted & set(found[:k])) / len(wanted))
            ranks.append(next((1 / rank for rank, session in enumerate(found, 1) if session in wanted), 0))
        return Scores(len(useful), k, fmean(recalls), fmean(ranks))


def _searcher(settings: Settings, store: Store, stack: ExitStack) -> Searcher:
    if settings.search_url:
        from brain_server.search.cluster.follower import ClusterFollower  # it needs an optional package

        models = stack.enter_context(closing(Models.of(settings))).wait()
        return Searcher(
            store, stack.enter_context(closing(ClusterFollower(settings, store, models))), models, 60
        )
    live = live_generation(settings.index_dir)
    if not live or live.layout != LAYOUT:
        raise InvalidError("There is no index yet. Start the server, which builds it, and try again.")
    models = (Models.of(settings) if live.model else Models()).wait()
    models.close()
    if models.static and models.static.fingerprint != live.model:
        raise InvalidError(
            "The index was built with another model. Set BRAIN_EMBEDDING_MODEL as the server has it."
        )
    return Searcher(store, _AsItStands(Index(settings.index_dir, live, store.sessions)), models, timeout=60)
