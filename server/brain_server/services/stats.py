"""The `stats` tool's reply."""

from functools import lru_cache
from typing import NamedTuple

from brain_server.access.caller import Caller
from brain_server.access.view import View
from brain_server.memory import Memory
from brain_server.paging import REPLY_CHARS, fitting
from brain_server.search.following.follower import Follower
from brain_server.services.upkeep import Upkeep
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.log import Head
from brain_server.store.rights import Rights
from brain_server.store.sessions import Tally
from brain_sync.format import times
from brain_sync.format.replies import Coverage, Health, Publisher, SemanticSearch, Stats, Storage
from brain_sync.version import __version__

_LIST_CHARS = REPLY_CHARS // 4


class _Counted(NamedTuple):
    people: list[Coverage]
    repositories: list[Coverage]
    records: int


class Statistics:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        follower: Follower,
        memory: Memory,
        upkeep: Upkeep,
    ) -> None:
        self._settings = settings
        self._store = store
        self._follower = follower
        self._memory = memory
        self._upkeep = upkeep
        self._count_at = lru_cache(32)(self._count_now)
        self._health_at = lru_cache(32)(self._health_now)

    def stats(self, caller: Caller) -> Stats:
        """The counts are of what this caller may see."""
        view = View(self._store, caller)
        follower = self._follower
        lag = follower.lag(view)  # first, so that 0 vouches for all that is counted below
        counted = self._count(caller)
        index = follower.status(view)
        sees_all = caller.rights.is_everything
        known = {caller.actor, *(person.name for person in counted.people)}
        publishers = [
            Publisher(person=person, machine=machine, last_success_at=times.iso(at), version=version)
            for person, machine, version, at in self._store.uploads.last_successes()
            if sees_all or person in known
        ]
        health = self._health_at(self._store.log.head(), caller.rights, times.now() // times.MINUTE)
        encoder = follower.models.sentence
        erasures = self._upkeep.pending_erasures()
        reply = Stats(
            version=__version__,
            sessions=sum(person.sessions for person in counted.people),
            entries=sum(person.entries for person in counted.people),
            records=counted.records,
            people=fitting(counted.people, _LIST_CHARS),
            repositories=fitting(counted.repositories, _LIST_CHARS),
            publishers=fitting(publishers, _LIST_CHARS),
            health=fitting(health, _LIST_CHARS),
            storage=self._storage(caller, index.size),
            semantic_search=SemanticSearch(
                enabled=index.has_vectors,
                model=self._settings.embedding_model,
                vectors=index.vectors,
                problem=follower.models.problem,
                sentence_model=encoder.name if encoder else None,
            ),
            # What was forgotten has no repository any more. Its owner may be waiting, so say that some is left.
            pending_erasures=erasures if sees_all else min(erasures, 1),
            index_lag=lag,
            refine_lag=index.unrefined,
            note=follower.problem,
        )
        shown = len(reply.people) + len(reply.repositories) + len(reply.publishers) + len(reply.health)
        if shown < len(counted.people) + len(counted.repositories) + len(publishers) + len(health):
            reply.note = f"{reply.note or ''} The longer lists were cut to keep this reply short.".strip()
        return reply

    def repositories(self, caller: Caller) -> list[Coverage]:
        """All of those that hold a session, where `stats` may have to cut the list."""
        return self._count(caller).repositories

    def _storage(self, caller: Caller, index_bytes: int) -> Storage:
        """The files hold every repository, so their sizes would tell anyone but an admin of hidden ones."""
        storage = Storage(database="postgresql" if self._settings.database_url else "sqlite")
        if caller.level == "admin" and caller.rights.is_everything:
            storage.database_bytes = self._store.database.size()
            storage.index_bytes = index_bytes
        return storage

    def _count(self, caller: Caller) -> _Counted:
        """Counted again only when the log has moved, and shared by callers with the same rights."""
        return self._count_at(self._store.log.head(), caller.rights)

    def _count_now(self, _head: Head, rights: Rights) -> _Counted:
        view = View(self._store, Caller("", "", "read", rights))
        people = _coverage(view.sessions.tallies("owner"))
        repositories = _coverage(view.sessions.tallies("repository"))
        return _Counted(people, repositories, view.records.count())

    def _health_now(self, _head: Head, rights: Rights, _minute: int) -> list[Health]:
        """It reads every session's date, and a publisher asks several times a second while it waits."""
        return self._memory.health(Caller("", "", "read", rights))


def _coverage(tallies: list[Tally]) -> list[Coverage]:
    return [
        Coverage(
            name=tally.name,
            sessions=tally.sessions,
            entries=tally.entries,
            last_activity_at=times.iso(tally.ended_at),
        )
        for tally in tallies
    ]
