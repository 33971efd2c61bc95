"""Turns a caller's filters and rights into the sessions that a search may look in, without asking the store."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from brain_server.access.view import View
from brain_server.search.places import ROLE_BITS
from brain_server.store.rights import Rights
from brain_server.store.sessions import Filters, StoredSession
from brain_sync.format.sessions import DOCUMENT, Role, source_name
from brain_sync.format.times import LATEST

Ids = NDArray[np.int64]

_NAMED = ("repository", "owner", "source", "branch")
_NUMBERED = ("id", "is_subagent", "started_at", "ended_at", "entry_count", "position")


@dataclass(frozen=True, eq=False)
class IndexFilter:
    """Where a search may look. Every part of the index applies it before it cuts to its best."""

    sessions: Ids | None = None  # None for all
    share: float = 1.0  # roughly how much of the index those sessions are
    excluded: frozenset[int] = field(default_factory=frozenset)
    roles: frozenset[Role] = frozenset(Role)
    since: int = 0
    until: int = LATEST

    @property
    def role_bits(self) -> int:
        return sum(ROLE_BITS[role] for role in self.roles)

    @property
    def timed(self) -> bool:
        return (self.since, self.until) != (0, LATEST)

    def only(self, sessions: Collection[int]) -> Self:
        """Takes a few sessions that are known to pass."""
        return replace(self, sessions=np.array(sorted(sessions), np.int64), share=0.0)

    def whole_sessions(self) -> Self:
        """The same sessions, with entries of any role and time."""
        return replace(self, roles=frozenset(Role), since=0, until=LATEST)

    def without(self, sessions: Iterable[int]) -> Self:
        return replace(self, excluded=self.excluded.union(sessions))

    def admits(self, sessions: Ids) -> NDArray[np.bool_]:
        return self._by_id.take(sessions, mode="clip")

    @cached_property
    def _by_id(self) -> NDArray[np.bool_]:
        """Its last place answers for all higher ids."""
        listed = np.empty(0, np.int64) if self.sessions is None else self.sessions
        admitted = np.full(max([listed.max(initial=0), *self.excluded]) + 2, self.sessions is None)
        admitted[listed] = True
        admitted[list(self.excluded)] = False
        return admitted


class SessionTable:
    """What filters ask of every session, as columns of numbers. One thread updates while any number read."""

    def __init__(self, sessions: Sequence[StoredSession]) -> None:
        self._codes: dict[str, dict[str, int]] = {column: {} for column in _NAMED}
        self._columns = {column: np.empty(0, np.int64) for column in (*_NAMED, *_NUMBERED)}
        self._visible = lru_cache(256)(self._find_visible)
        self.update(sessions, ())

    def update(self, changed: Sequence[StoredSession], removed: Collection[int]) -> None:
        kept = ~np.isin(self._columns["id"], [*removed, *(session.id for session in changed)])
        columns = {}
        for name, old in self._columns.items():
            values = [getattr(session, name) for session in changed]
            if (codes := self._codes.get(name)) is not None:
                values = [codes.setdefault(value, len(codes)) for value in values]
            columns[name] = np.concatenate([old[kept], np.array(values, np.int64)])
        self._columns = columns

    def filter(self, view: View, filters: Filters, roles: frozenset[Role] = frozenset(Role)) -> IndexFilter:
        if filters == Filters() and view.rights.is_everything:
            return IndexFilter(roles=roles)
        columns = self._columns
        since, until = filters.since or 0, LATEST if filters.until is None else filters.until
        passes = (columns["ended_at"] >= since) & (columns["started_at"] <= until)
        passes &= columns["position"] > filters.changed_after
        if not view.rights.is_everything:
            passes &= self._visible(view.rights, len(self._codes["repository"]))[columns["repository"]]
        for name, wanted in _names_wanted(view, filters).items():
            passes &= np.isin(columns[name], [self._codes[name].get(one, -1) for one in wanted])
        if filters.file:
            touches = view.sessions.touches(filters.file, filters.repository)
            passes &= np.isin(columns["id"], [touch.session_id for touch in touches])
        if not filters.include_subagents:
            passes &= columns["is_subagent"] == 0
        if not filters.include_documents:
            passes &= columns["source"] != self._codes["source"].get(DOCUMENT, -1)
        if not (passes & ((columns["started_at"] < since) | (columns["ended_at"] > until))).any():
            since, until = 0, LATEST  # no entry needs its own time checked
        share = columns["entry_count"][passes].sum() / max(columns["entry_count"].sum(), 1)
        return IndexFilter(columns["id"][passes], float(share), roles=roles, since=since, until=until)

    def entries(self, where: IndexFilter) -> int:
        """How many the filter's sessions hold."""
        columns = self._columns
        return int(columns["entry_count"][where.admits(columns["id"])].sum())

    def _find_visible(self, rights: Rights, _repositories: int) -> NDArray[np.bool_]:
        return np.array([rights.allows(name) for name in list(self._codes["repository"])], bool)


def _names_wanted(view: View, filters: Filters) -> dict[str, list[str]]:
    wanted = {}
    if filters.repository:
        matching = view.names.repositories_matching(filters.repository)
        wanted["repository"] = list(map(view.names.repositories.current, matching))
    if filters.person:
        wanted["owner"] = list(map(view.names.people.current, view.names.people_matching(filters.person)))
    if filters.source:
        wanted["source"] = [source_name(filters.source)]
    if filters.branch:
        wanted["branch"] = [filters.branch.strip()]
    return wanted
