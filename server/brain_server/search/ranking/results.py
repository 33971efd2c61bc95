"""One ranking of sessions for a search, of which each page is a stretch."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from msgspec.structs import replace

from brain_server.search.documents import RUN_ON_CHARS
from brain_server.search.excerpts import Highlighter
from brain_server.search.finding.gathering import Gatherer
from brain_server.search.finding.looking import Look
from brain_server.search.models import Models
from brain_server.search.query import Query
from brain_server.search.ranking.repeats import Copies, Hit, Result, spread_out
from brain_server.search.ranking.scores import Ranked, RankedSession, doubt, rank_sessions, size_factor
from brain_server.search.timewords import period
from brain_server.store.sessions import Filters, StoredSession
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
    # For each word that no session has, what was sought in its place.
    respelled: Mapping[str, str] = field(default_factory=dict)


class SessionRanking:
    def __init__(self, look: Look, models: Models, search: Search, boosts: Boosts | None) -> None:
        self._look = look
        self._search = search
        self._boosts = boosts
        self._query = Query.parse(search.query)
        self._gatherer = Gatherer(look, models, self._query)
        self._copies = Copies()

    def page(self, shown: frozenset[int]) -> Page:
        """The best sessions but those `shown` on earlier pages."""
        limit = self._search.limit or USUAL_SESSIONS
        unshown = (result for result in self._all() if result.session.id not in shown)
        results = list(islice(unshown, limit + 1))
        for result in results:
            del result.hits[self._search.hits_per_session :]
        weights = self._gatherer.weights
        highlighter = Highlighter(self._query, weights.by_term, self._gatherer.meaning.closest_sentence)
        return Page(results[:limit], highlighter, len(results) > limit, weights.respelled)

    def _all(self) -> Iterator[Result]:
        """Best first. The index is asked again, without the sessions so far, only when they have all been taken."""
        where = self._look.where
        entries = self._look.index.entries(where)
        while True:
            found = self._gatherer.gather(where, _BATCH)
            if self._gatherer.is_only_noise(found, where):
                return
            if doubt(found, entries):
                self._gatherer.meaning.look_again(found, where)
            ranked = rank_sessions(found, entries)
            leading = sorted(ranked, key=lambda id_: (-ranked[id_].score, id_))[: 2 * _BATCH]
            stored = self._look.sessions.by_ids(leading)
            results = self._best(stored, ranked)
            self._add_hits(results, ranked)
            yield from spread_out(self._copies.left_out_of(results))
            if len(ranked) < _BATCH:
                return
            gone = leading - stored.keys()
            where = where.without([*gone, *(result.session.id for result in results)])

    def _best(self, stored: Mapping[int, StoredSession], ranked: Mapping[int, RankedSession]) -> list[Result]:
        boosts = self._boosts(list(stored.values())) if self._boosts else {}
        spoken = period(self._query.text, times.now())
        results = []
        for id_, session in stored.items():
            score = ranked[id_].score * size_factor(session.entry_count) * boosts.get(id_, 1)
            earliest = session.started_at - _PERIOD_SLACK
            if spoken and earliest <= spoken.until and session.ended_at >= spoken.since:
                score *= _PERIOD_BOOST
            is_weak = ranked[id_].is_weak and not self._query.phrases
            results.append(Result(session, [], score, is_weak))
        results.sort(key=lambda result: (-result.score, -result.session.ended_at, result.session.id))
        return results[:_BATCH]

    def _add_hits(self, results: list[Result], ranked: Mapping[int, RankedSession]) -> None:
        """Each entry is a hit once, by its best passage. Only that much of its text is kept."""
        best: dict[tuple[int, int], Ranked] = {}
        for result in results:
            by_seq: dict[int, Ranked] = {}
            for passage in ranked[result.session.id].passages:
                by_seq.setdefault(passage.candidate.place.seq, passage)
            # One to spare, in case another is a copy.
            for seq, passage in islice(by_seq.items(), self._search.hits_per_session + 1):
                best[result.session.id, seq] = passage
        run_on = RUN_ON_CHARS if self._query.phrases else 0
        hits = {}
        for entry in self._look.sessions.stream_at(list(best)):
            passage = best[entry.session_id, entry.seq]
            place = passage.candidate.place
            if not entry.is_traffic:
                text = entry.text[place.start : place.end + run_on]
                hits[entry.session_id, entry.seq] = Hit(replace(entry, text=text, edits=()), passage.score)
        by_id = {result.session.id: result for result in results}
        for session, seq in best:
            if (session, seq) in hits:
                by_id[session].hits.append(hits[session, seq])
