"""A search, from the caller's words to a page of sessions that the store still holds."""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Protocol

from brain_server.access.view import View
from brain_server.search import ranking, sentences, variety, words
from brain_server.search.candidates import Deadline, Gatherer, SessionCandidates
from brain_server.search.embedding import Embedder
from brain_server.search.excerpts import Highlighter
from brain_server.search.index import Index
from brain_server.search.keywords import PROSE
from brain_server.search.models import Models
from brain_server.search.passages import Passage, Passages
from brain_server.search.places import Within
from brain_server.search.query import Query
from brain_server.search.timewords import period
from brain_server.search.variety import Hit, Result
from brain_server.store import Store
from brain_server.store.sessions import Filters, StoredSession
from brain_sync.format import times
from brain_sync.format.errors import BrainError, UnavailableError
from brain_sync.format.sessions import Role

logger = logging.getLogger(__name__)

Boosts = Callable[[Sequence[StoredSession]], Mapping[int, float]]  # factors, by session id

_AT_ONCE = 4  # more would only contend for the interpreter, and each holds memory
_SPARE_SESSIONS = 10  # looked at beyond the page, to stand in for repeats
_PERIOD_BOOST = 2.0
_PERIOD_SLACK = 7 * times.DAY  # people talk about a day for some days afterwards


class IndexKeeper(Protocol):
    index: Index

    def suspect(self) -> None:
        """Hear that the index could not be read."""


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
    weak: bool = False  # the results share only a small part of the query


class Searcher:
    def __init__(
        self, store: Store, follower: IndexKeeper, models: Models | Embedder | None, timeout: float
    ) -> None:
        self._sessions, self._follower = store.sessions, follower
        self.models, self._timeout = Models.holding(models), timeout
        self._turns = threading.Semaphore(_AT_ONCE)

    def search(self, search: Search, boosts: Boosts | None = None) -> Page:
        """Brain's own words inside transcripts are not indexed, so they are never among the hits."""
        with self._turns:
            return self._search(search, boosts)

    def passages(self, view: View, question: str, filters: Filters, limit: int) -> Passages:
        """The passages of prompts, replies, thinking, recaps and plans that bear most on the question."""
        text = question.translate(dict.fromkeys(map(ord, '"“”„'), " "))
        rarity = {term.stem: self._follower.index.prose.rarity(term) for term in Query.parse(text).terms}
        found: dict[str, Passage] = {}
        for result in self.search(Search(text, filters, PROSE.roles, 20, 10)).results:
            for hit in result.hits if view.rights.allows(result.session.repository) else ():
                for start, end in sentences.passages(hit.entry.text):
                    piece = hit.entry.text[start:end]
                    held = rarity.keys() & words.stems(piece)
                    share = sum(rarity[stem] for stem in held) / (sum(rarity.values()) or 1)
                    passage = Passage(
                        result.session, hit.entry, start, end, piece, share + hit.score / 4, share
                    )
                    found.setdefault(piece, passage)
        best = sorted(found.values(), key=lambda passage: -passage.score)[:limit]
        return Passages(best, any(passage.coverage >= 0.35 for passage in best))

    def _search(self, search: Search, boosts: Boosts | None) -> Page:
        deadline, query = Deadline(self._timeout), Query.parse(search.query)
        within = self._within(search)
        if within.sessions == []:
            return Page([], Highlighter(query))
        with self._index_failures():
            gatherer = Gatherer(self._follower.index, self._sessions, self.models.static, query, deadline)
            found = gatherer.gather(within, (search.limit or 10) + _SPARE_SESSIONS)
        results = [] if gatherer.is_only_noise() else self._results(search, found, boosts)
        deadline.check()
        page = variety.varied(variety.without_copies(results), (search.limit or 10))
        for result in page:
            del result.hits[search.hits_per_session :]
        weak = bool(page) and not query.phrases and all(ranking.is_weak(found[r.session.id]) for r in page)
        return Page(page, Highlighter(query, gatherer.weights), weak)

    def _within(self, search: Search) -> Within:
        filters = search.filters
        if filters == Filters():
            return Within(roles=search.roles)
        spans = self._sessions.spans(filters)
        since, until = filters.since or 0, times.LATEST if filters.until is None else filters.until
        ids = [span.session_id for span in spans]
        if all(since <= span.started_at and span.ended_at <= until for span in spans):
            return Within(ids, roles=search.roles)  # no entry needs its own time checked
        return Within(ids, roles=search.roles, since=since, until=until)

    def _results(
        self, search: Search, found: Mapping[int, SessionCandidates], boosts: Boosts | None
    ) -> list[Result]:
        """The leading sessions with their entries, as the store has them now."""
        scored = ((id_, ranking.session_score(candidates)) for id_, candidates in found.items())
        scores = {id_: score for id_, score in scored if score is not None}
        wanted = (search.limit or 10) + _SPARE_SESSIONS
        sessions = self._sessions.by_ids(sorted(scores, key=lambda id_: -scores[id_])[: 2 * wanted])
        for session in sessions.values():
            scores[session.id] *= ranking.size_factor(session.entry_count)
        for id_, factor in boosts(list(sessions.values())).items() if boosts else ():
            scores[id_] *= factor
        if spoken := period(search.query, times.now()):
            for session in sessions.values():
                if session.started_at <= spoken.until + _PERIOD_SLACK and session.ended_at >= spoken.since:
                    scores[session.id] *= _PERIOD_BOOST
        leading = sorted(sessions, key=lambda id_: (-scores[id_], -sessions[id_].ended_at))[:wanted]
        best = {id_: ranking.best_entries(found[id_])[: search.hits_per_session + 1] for id_ in leading}
        entries = self._sessions.entries_at([(id_, entry.seq) for id_ in leading for entry in best[id_]])
        results = []
        for id_ in leading:
            hits = [
                Hit(stored, ranking.entry_score(entry), entry.offset)
                for entry in best[id_]
                if (stored := entries.get((id_, entry.seq)))
            ]
            results.append(Result(sessions[id_], hits, scores[id_]))
        return results

    @contextmanager
    def _index_failures(self) -> Iterator[None]:
        try:
            yield
        except BrainError:
            raise
        except BaseException as error:  # Tantivy's panics are not Exceptions
            logger.exception("The index could not be read.")
            self._follower.suspect()
            raise UnavailableError(
                "The search index is being checked and repaired. Try again shortly."
            ) from error
