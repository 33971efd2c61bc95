"""The `stats` tool's reply."""

from typing import NamedTuple

from brain_server.access.caller import Caller
from brain_server.memory import Memory
from brain_server.paging import REPLY_CHARS, fitting
from brain_server.search.follower import Follower
from brain_server.search.generation import disk_usage
from brain_server.services.upkeep import Upkeep
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.sessions import Tally
from brain_sync.format import times
from brain_sync.format.replies import Coverage, Publisher, SemanticSearch, Stats, Storage
from brain_sync.version import __version__

_LIST_CHARS = REPLY_CHARS // 4


class _Counted(NamedTuple):
    position: int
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
        self._settings, self._store, self._follower = settings, store, follower
        self._memory, self._upkeep = memory, upkeep
        self._counted = _Counted(-1, [], [], 0)

    def stats(self, caller: Caller) -> Stats:
        lag = self._follower.lag()  # first, so that 0 vouches for all that is counted below
        counted, index = self._count(), self._follower.index
        publishers = [
            Publisher(person=person, machine=machine, last_success_at=times.iso(at), version=version)
            for person, machine, version, at in self._store.uploads.last_successes()
        ]
        health = self._memory.health()
        reply = Stats(
            version=__version__,
            sessions=sum(person.sessions for person in counted.people),
            entries=sum(person.entries for person in counted.people),
            records=counted.records,
            people=fitting(counted.people, _LIST_CHARS),
            repositories=fitting(counted.repositories, _LIST_CHARS),
            publishers=fitting(publishers, _LIST_CHARS),
            health=fitting(health, _LIST_CHARS),
            storage=Storage(
                database="postgresql" if self._settings.database_url else "sqlite",
                database_bytes=self._store.database.size(),
                index_bytes=disk_usage(self._settings.index_dir),
            ),
            semantic_search=SemanticSearch(
                enabled=bool(index.generation.model),
                model=self._settings.embedding_model,
                vectors=index.vectors if index.generation.model else 0,
                problem=self._follower.models.problem,
            ),
            pending_erasures=self._upkeep.pending_erasures(),
            index_lag=lag,
            note=self._follower.problem,
        )
        shown = len(reply.people) + len(reply.repositories) + len(reply.publishers) + len(reply.health)
        if shown < len(counted.people) + len(counted.repositories) + len(publishers) + len(health):
            reply.note = f"{reply.note or ''} The longer lists were cut to keep this reply short.".strip()
        return reply

    def repositories(self, caller: Caller) -> list[Coverage]:
        """All of those that hold a session, where `stats` may have to cut the list."""
        return self._count().repositories

    def _count(self) -> _Counted:
        """Counted again only when the log has moved."""
        position = self._store.log.head().position
        if position != self._counted.position:
            people, repositories = (
                self._store.sessions.tallies("owner"),
                self._store.sessions.tallies("repository"),
            )
            self._counted = _Counted(
                position, _coverage(people), _coverage(repositories), self._store.records.count()
            )
        return self._counted


def _coverage(tallies: list[Tally]) -> list[Coverage]:
    return [
        Coverage(name=name, sessions=sessions, entries=entries, last_activity_at=times.iso(ended_at))
        for name, sessions, entries, ended_at in tallies
    ]
