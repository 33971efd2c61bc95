"""Replays useful searches without the boost that they earned, which would otherwise grade itself."""

from collections import defaultdict
from contextlib import closing
from statistics import fmean

import msgspec
from msgspec import Struct

from brain_server.access.caller import Caller
from brain_server.access.view import View
from brain_server.search.models import Models
from brain_server.search.opening import standing_searcher
from brain_server.search.searcher import Search
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.sessions import Filters
from brain_sync.format.errors import InvalidError


class Scores(Struct):
    searches: int
    k: int
    recall: float
    mrr: float


def replay(settings: Settings, k: int) -> Scores:
    """How well search still finds, among its first `k`, the sessions that were read after each search."""
    with Store.open(settings) as store:
        if store.log.head().mode != "personal":
            raise InvalidError(
                "This is a team's Brain, which records no searches to replay. Only a personal one does."
            )
        useful: dict[tuple[str, str], set[str]] = defaultdict(set)
        for remembered in store.remembered_searches.of():
            useful[remembered.query, remembered.filters].add(remembered.session)
        if not useful:
            return Scores(0, k, 0, 0)
        view = View(store, Caller("brain-eval", "", "read"))
        recalls = []
        reciprocal_ranks = []
        with (
            closing(Models.of(settings).wait()) as models,
            standing_searcher(settings, store, models) as searcher,
        ):
            for (query, filters), wanted in useful.items():
                search = Search(query, msgspec.json.decode(filters, type=Filters), limit=max(k, 10))
                found = [result.session.public_id for result in searcher.search(view, search).results]
                recalls.append(len(wanted.intersection(found[:k])) / len(wanted))
                ranks = [rank for rank, session in enumerate(found, 1) if session in wanted]
                reciprocal_ranks.append(1 / ranks[0] if ranks else 0)
        return Scores(len(useful), k, fmean(recalls), fmean(reciprocal_ranks))
