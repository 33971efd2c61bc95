"""Every question that the index answers: sessions, passages, mentions of a name, and who wrote a line."""

import threading
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from brain_server.access.view import View
from brain_server.search import words
from brain_server.search.backend import IndexSource, UnreadableIndexError
from brain_server.search.filters import ALL_ROLES
from brain_server.search.finding import authorship
from brain_server.search.finding.edits import edits_between, later_changes
from brain_server.search.finding.looking import Deadline, Look
from brain_server.search.kinds import PROSE
from brain_server.search.lines import LaterChange, LineSource
from brain_server.search.models import Models
from brain_server.search.passages import Passage, Passages, load_passages
from brain_server.search.places import PROSE_ROLES, Place
from brain_server.search.query import Query
from brain_server.search.ranking.bearing import best_passages
from brain_server.search.ranking.results import Boosts, Page, Search, SessionRanking
from brain_server.store import Store
from brain_server.store.sessions import Filters, StoredEntry, StoredSession
from brain_sync.format.sessions import Role

__all__ = ["Boosts", "Look", "Page", "Search", "Searcher"]

_AT_ONCE = 4  # more would only contend for the interpreter, and each holds memory
_MENTIONS_PER_SESSION = 3
_MENTION_ROUNDS = 4


class Searcher:
    """All that it returns has been read through the caller's view. Brain's own traffic is never among it."""

    def __init__(self, store: Store, source: IndexSource, models: Models, timeout: float) -> None:
        self.models = models
        self._log = store.log
        self._source = source
        self._timeout = timeout
        self._turns = threading.Semaphore(_AT_ONCE)

    @contextmanager
    def looking(self, view: View, filters: Filters, roles: frozenset[Role] = ALL_ROLES) -> Iterator[Look]:
        """Wait for a turn at the index. Ask no other question of this searcher meanwhile."""
        deadline = Deadline(self._timeout)
        if not self._turns.acquire(timeout=deadline.seconds_left):
            raise deadline.missed("The server is busy with other searches. Try again shortly.")
        try:
            index = self._source.index
            yield Look(index, index.filter(self._log, view, filters, roles), view.sessions, deadline)
        except UnreadableIndexError:
            self._source.suspect()
            raise
        finally:
            self._turns.release()

    def search(
        self, view: View, search: Search, boosts: Boosts | None = None, shown: Collection[int] = ()
    ) -> Page:
        """The best sessions, leaving out those that were `shown` on earlier pages."""
        with self.looking(view, search.filters, search.roles) as look:
            return SessionRanking(look, self.models, search, boosts).page(frozenset(shown))

    def passages(self, view: View, question: str, filters: Filters, limit: int) -> Passages:
        """The passages of prompts, replies, thinking, recaps and plans that bear most on the question."""
        with self.looking(view, filters, PROSE.roles) as look:
            return best_passages(look, self.models, Query.parse(question, quotes=False), limit)

    def mentions(self, view: View, name: str, filters: Filters, limit: int) -> list[Passage]:
        """Passages that may hold the name, written apart or joined. Newest first, and a few from each session."""
        with self.looking(view, filters, PROSE_ROLES) as look:
            prose = look.index.prose
            match = prose.either(filter(None, map(prose.phrase, words.spellings(name))))
            asked = _MENTIONS_PER_SESSION * limit
            places: list[Place] = []
            taken = Counter[int]()
            for _ in range(_MENTION_ROUNDS):
                found = prose.in_time_order(match, look.where.without(taken), asked, newest=True)
                for place in found:
                    taken[place.session] += 1
                    if taken[place.session] <= _MENTIONS_PER_SESSION:
                        places.append(place)
                if len(found) < asked or len(places) >= limit:
                    break
            return list(load_passages(view.sessions, dict.fromkeys(places[:limit], 1.0), {}).values())

    def authors(self, view: View, code: str, file: str, repository: str = "") -> list[LineSource]:
        """The edits that wrote these lines of a file, those that changed them later, and then guesses.

        The file may be empty, for any. Its repository's sessions are searched, and those that edited it from
        another repository.
        """
        touches = view.sessions.touches(file, repository) if file else []
        with self.looking(view, Filters(repository)) as look:
            wheres = [look.where]
            visitors = {touch.session_id for touch in touches if touch.repository and touch.edited}
            if repository and visitors:
                wheres.append(look.index.filter(self._log, view, Filters()).only(visitors))
            return authorship.trace(look, wheres, authorship.AskedFile(file, touches), code)

    def edits(
        self, view: View, session: StoredSession, since: int, until: int, limit: int = 60
    ) -> list[StoredEntry]:
        """The session's entries between two times whose edits really happened, oldest first."""
        with self.looking(view, Filters()) as look:
            return edits_between(look, session.id, since, until, limit)

    def changed_later(
        self, view: View, entries: Sequence[StoredEntry], repository: str = ""
    ) -> list[LaterChange]:
        """Where other sessions removed or rewrote lines that these entries of one session added, oldest first."""
        with self.looking(view, Filters(repository)) as look:
            return later_changes(look, entries)
