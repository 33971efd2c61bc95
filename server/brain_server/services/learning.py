"""A personal Brain learns which sessions answer its owner's searches. A team's records none of this."""

import math
import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import msgspec

from brain_server.access.caller import Caller
from brain_server.search.query import Query
from brain_server.search.searcher import Boosts, Search
from brain_server.store import Store
from brain_server.store.searches import RememberedSearch
from brain_server.store.sessions import StoredSession
from brain_sync.format import times

USEFUL_WITHIN = 30 * times.MINUTE
MOST_BOOST = 0.25
_FOR_OTHER_WORDS = 0.3  # what a useful read counts for when the new search shares no word with the old
_RECENT_SEARCHES = 200


@dataclass
class _Returned:
    actor: str
    search: Search
    at: int
    unread: set[str]


class Learning:
    def __init__(self, store: Store, redact: Callable[[str], str], *, enabled: bool) -> None:
        self._store = store
        self._redact = redact
        self._enabled = enabled
        self._recent: deque[_Returned] = deque(maxlen=_RECENT_SEARCHES)
        self._lock = threading.Lock()

    def note_search(self, caller: Caller, search: Search, returned: Sequence[str]) -> None:
        """Keep it in memory, in case one of the sessions that it returned is read."""
        if self._enabled and returned:
            with self._lock:
                self._recent.append(_Returned(caller.actor, search, times.now(), set(returned)))

    def note_read(self, caller: Caller, session: StoredSession) -> None:
        """Credit the latest search that returned this session; reading further pages adds nothing."""
        now = times.now()
        with self._lock:
            led_here = [
                returned
                for returned in self._recent
                if returned.actor == caller.actor and session.public_id in returned.unread
                if now - returned.at <= USEFUL_WITHIN
            ]
            for returned in led_here:
                returned.unread.remove(session.public_id)
        if led_here:
            search = led_here[-1].search
            filters = self._redact(msgspec.json.encode(search.filters).decode())
            self._store.remembered_searches.add(
                RememberedSearch(session.public_id, self._redact(search.query), filters, now)
            )

    def boosts(self, query: str) -> Boosts | None:
        """Favours the sessions that were read after earlier searches, most of all after ones like this."""
        if not self._enabled:
            return None
        asked = set(Query.parse(query).terms)

        def factors(sessions: Sequence[StoredSession]) -> dict[int, float]:
            ids = {session.public_id: session.id for session in sessions}
            credit = dict.fromkeys(ids.values(), 0.0)
            for useful in self._store.remembered_searches.of(ids):
                shared = len(asked & set(Query.parse(useful.query).terms)) / max(len(asked), 1)
                credit[ids[useful.session]] += max(shared, _FOR_OTHER_WORDS)
            return {id_: 1 + MOST_BOOST * math.tanh(total) for id_, total in credit.items()}

        return factors
