"""Every question that the index answers: sessions, passages, mentions of a name, and who wrote a line."""

import logging
import threading
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import islice

from brain_server.access.view import View
from brain_server.search import words
from brain_server.search.backend import IndexSource, SearchIndex
from brain_server.search.embedded.keywords import PROSE
from brain_server.search.finding.authorship import Tracer
from brain_server.search.finding.candidates import Deadline, Gatherer
from brain_server.search.lines import LineSource
from brain_server.search.models import Models
from brain_server.search.passages import Passage, Passages, bears, load_passages
from brain_server.search.places import PROSE_ROLES, Place
from brain_server.search.query import Query
from brain_server.search.ranking import scores as ranking
from brain_server.search.ranking.results import Boosts, Page, Search, SessionRanking
from brain_server.store import Store
from brain_server.store.sessions import Filters
from brain_sync.format.errors import BrainError, UnavailableError

__all__ = ["Boosts", "Page", "Search", "Searcher"]

logger = logging.getLogger(__name__)

_AT_ONCE = 4  # more would only contend for the interpreter, and each holds memory
_JUDGED = 12  # the passages that decide whether anything bears on a question
_UNREAD_CLOSENESS = 0.9  # assumed until the sentence encoder has read a passage: what a near miss gets
_MENTIONS_PER_SESSION, _MENTION_ROUNDS = 3, 4


class Searcher:
    """All that it returns has been read through the caller's view. Brain's own traffic is never among it."""

    def __init__(self, _store: Store, follower: IndexSource, models: Models, timeout: float) -> None:
        self.models, self._follower, self._timeout = models, follower, timeout
        self._turns = threading.Semaphore(_AT_ONCE)

    def search(
        self, view: View, search: Search, boosts: Boosts | None = None, shown: Collection[int] = ()
    ) -> Page:
        """The best sessions, leaving out those that were `shown` on earlier pages."""
        with self._index() as index:
            where, query = (
                index.sessions.filter(view, search.filters, search.roles),
                Query.parse(search.query),
            )
            gatherer = Gatherer(index, view.sessions, self.models, query, Deadline(self._timeout))
            return SessionRanking(view.sessions, gatherer, search, query, boosts).page(
                where, frozenset(shown)
            )

    def passages(self, view: View, question: str, filters: Filters, limit: int) -> Passages:
        """The passages of prompts, replies, thinking, recaps and plans that bear most on the question."""
        with self._index() as index:
            where, query = (
                index.sessions.filter(view, filters, PROSE.roles),
                Query.parse(question, quotes=False),
            )
            gatherer = Gatherer(index, view.sessions, self.models, query, Deadline(self._timeout))
            distinct: dict[int, ranking.Ranked] = {}
            for ranked in ranking.rank_passages(found := gatherer.gather(where, 1)):
                distinct.setdefault(ranked.candidate.place.digest, ranked)
            scores = {
                one.candidate.place: one.score for one in islice(distinct.values(), max(limit, _JUDGED))
            }
            passages = load_passages(view.sessions, scores, gatherer.rarity)
            judged = [
                (passage, self._closeness(question, passage, found.at(place).sentence))
                for place, passage in list(passages.items())[:_JUDGED]
            ]
            stems = [words.stems(passage.text) for passage in passages.values()]
            held = set().union(*stems)
            absent = [
                term for term in gatherer.rarity if term.stem not in held and gatherer.is_absent(term, where)
            ]
            verdict = bears(judged, gatherer.rarity, absent, query.names(), index.sessions.entries(where))
            unknown = frozenset(term.stem for term in (*absent, *query.names())).difference(*stems[:_JUDGED])
            return Passages(list(passages.values())[:limit], verdict, unknown)

    def mentions(self, view: View, name: str, filters: Filters, limit: int) -> list[Passage]:
        """Passages that may hold the name, written apart or joined. Newest first, and a few from each session."""
        with self._index() as index:
            where, places = index.sessions.filter(view, filters, PROSE_ROLES), dict[Place, float]()
            phrases = filter(None, map(index.prose.phrase, words.spellings(name)))
            match, taken = index.prose.either(phrases), Counter[int]()
            for _ in range(_MENTION_ROUNDS):
                found = index.prose.in_time_order(match, where.without(taken), 3 * limit, newest=True)
                for place in found:
                    taken[place.session] += 1
                    if taken[place.session] <= _MENTIONS_PER_SESSION and len(places) < limit:
                        places[place] = 1
                if len(found) < 3 * limit or len(places) == limit:
                    break
            return list(load_passages(view.sessions, places, {}).values())

    def authors(self, view: View, code: str, file: str, repository: str = "") -> list[LineSource]:
        """The edits that wrote these lines of a file, and then those that changed them later."""
        with self._index() as index:
            where = index.sessions.filter(view, Filters(repository))
            return Tracer(index, view.sessions, where, file, code).trace()

    def _closeness(self, question: str, passage: Passage, by_encoder: float | None) -> float:
        if by_encoder is not None:
            return by_encoder
        if not (embedder := self.models.static):
            return _UNREAD_CLOSENESS
        # A static model can tell that a text is far from the question, but not that it is close.
        vectors = embedder.encode([question, passage.text])
        return min(float(embedder.closeness(vectors[1:] @ vectors[0])[0]), _UNREAD_CLOSENESS)

    @contextmanager
    def _index(self) -> Iterator[SearchIndex]:
        try:
            with self._turns:
                yield self._follower.index
        except BrainError:
            raise
        except BaseException as error:  # Tantivy's panics are not Exceptions
            logger.exception("The index could not be read.")
            self._follower.suspect()
            raise UnavailableError(
                "The search index is being checked and repaired. Try again shortly."
            ) from error
