"""One ranking of sessions for a search, of which each page is a stretch."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from msgspec.structs import replace

from brain_server.search.documents import RUN_ON_CHARS
from brain_server.search.excerpts import Highlighter
from brain_server.search.filters import IndexFilter
from brain_server.search.finding.candidates import Gatherer
from brain_server.search.query import Query
from brain_server.search.ranking import repeats
from brain_server.search.ranking import scores as ranking
from brain_server.search.ranking.repeats import Hit, Result
from brain_server.search.ranking.scores import Ranked, RankedSession
from brain_server.search.timewords import period
from brain_server.store.sessions import Filters, Sessions, StoredSession
from brain_sync.format import times
from brain_sync.format.sessions import Role

Boosts = Callable[[Sequence[StoredSession]], Mapping[int, float]]  # factors, by session id

USUAL_SESSIONS = 10

_BATCH = 16  # sessions are ranked so many at a time, whatever the page's size
_PERIOD_BOOST = 2.0
_PERIOD_SLACK = 7 * times.DAY  # people talk about a day for some days afterwards


@dataclass(frozen=True)
class Search:
    query: str
    filters: Filters = field(default_factory=Filters)
    roles: frozenset[Role] = frozenset(Role)
    limit: int | None = None  # None for as many as make a short reply
    hits_per_session: int = 3
    cursor: str = ""


@dataclass(frozen=True)
class Page:
    results: list[Result]
    highlighter: Highlighter
    more: bool = False


class SessionRanking:
    def __init__(
        self, sessions: Sessions, gatherer: Gatherer, search: Search, query: Query, boosts: Boosts | None
    ) -> None:
        self._sessions, self._gatherer, self._boosts = sessions, gatherer, boosts
        self._search, self._query = search, query
        self._copies = repeats.Copies()

    def page(self, where: IndexFilter, shown: frozenset[int]) -> Page:
        """The best sessions but those `shown` on earlier pages."""
        limit = self._search.limit or USUAL_SESSIONS
        results = list(islice((one for one in self._all(where) if one.session.id not in shown), limit + 1))
        for result in results:
            del result.hits[self._search.hits_per_session :]
        highlighter = Highlighter(self._query, self._gatherer.weights, self._gatherer.closest_sentence)
        return Page(results[:limit], highlighter, len(results) > limit)

    def _all(self, where: IndexFilter) -> Iterator[Result]:
        """Best first. The index is asked again, without the sessions so far, only when they have all been taken."""
        while not self._gatherer.is_only_noise(found := self._gatherer.gather(where, _BATCH), where):
            ranked = ranking.rank_sessions(found)
            leading = sorted(ranked, key=lambda id_: (-ranked[id_].score, id_))[: 2 * _BATCH]
            stored = self._sessions.by_ids(leading)
            results = self._with_hits(self._best(stored, ranked), ranked)
            yield from repeats.spread_out(self._copies.left_out_of(results))
            if len(ranked) < _BATCH:
                return
            where = where.without([*(result.session.id for result in results), *(leading - stored.keys())])

    def _best(self, stored: Mapping[int, StoredSession], ranked: Mapping[int, RankedSession]) -> list[Result]:
        boosts = self._boosts(list(stored.values())) if self._boosts else {}
        spoken, results = period(self._query.text, times.now()), []
        for id_, session in stored.items():
            score = ranked[id_].score * ranking.size_factor(session.entry_count) * boosts.get(id_, 1)
            if (
                spoken
                and session.started_at <= spoken.until + _PERIOD_SLACK
                and session.ended_at >= spoken.since
            ):
                score *= _PERIOD_BOOST
            results.append(
                Result(session, [], score, not self._query.phrases and ranking.is_weak(ranked[id_]))
            )
        return sorted(results, key=lambda one: (-one.score, -one.session.ended_at, one.session.id))[:_BATCH]

    def _with_hits(self, results: list[Result], ranked: Mapping[int, RankedSession]) -> list[Result]:
        """Each entry is a hit once, by its best passage. Only that much of its text is kept."""
        best: dict[tuple[int, int], Ranked] = {}
        for result in results:
            by_seq: dict[int, Ranked] = {}
            for one in ranked[result.session.id].passages:
                by_seq.setdefault(one.candidate.place.seq, one)
            # One to spare, in case another is a copy.
            for seq, one in islice(by_seq.items(), self._search.hits_per_session + 1):
                best[result.session.id, seq] = one
        hits, run_on = {}, RUN_ON_CHARS if self._query.phrases else 0
        for entry in self._sessions.stream_at(list(best)):
            if not entry.is_traffic:
                one = best[key := (entry.session_id, entry.seq)]
                text = entry.text[one.candidate.place.start : one.candidate.place.end + run_on]
                hits[key] = Hit(replace(entry, text=text), one.score)
        by_id = {result.session.id: result for result in results}
        for key in filter(hits.__contains__, best):
            by_id[key[0]].hits.append(hits[key])
        return results
