"""Turns a filter into the sessions that pass it, without asking the store."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from brain_server.search.filters import IndexFilter, Labels
from brain_server.store.sessions import StoredSession

Ids = NDArray[np.int64]
Mask = NDArray[np.bool_]

WIDE_SHARE = 0.25  # with more of the index than this, checking what was found is quicker than picking first

_COLUMNS = ("session", "started_at", "ended_at", "entries", *Labels._fields)


@dataclass(frozen=True, eq=False)
class Selection:
    """A filter, with its conditions worked out."""

    sessions: Ids | None = None  # None for all but the excluded
    excluded: frozenset[int] = frozenset()
    share: float = 1.0  # roughly how much of the index `sessions` are
    checks_time: bool = False  # whether any of them has an entry outside the filter's times

    @property
    def is_everything(self) -> bool:
        """Whether every session passes."""
        return self.sessions is None and not self.excluded

    def admits(self, sessions: Ids) -> Mask:
        """Which of these ids pass."""
        return self._by_id.take(sessions, mode="clip")

    @cached_property
    def _by_id(self) -> Mask:
        """Its last place answers for all higher ids."""
        listed = np.empty(0, np.int64) if self.sessions is None else self.sessions
        highest = max([listed.max(initial=0), *self.excluded])
        admitted = np.full(highest + 2, self.sessions is None)
        admitted[listed] = True
        admitted[list(self.excluded)] = False
        return admitted


class SessionTable:
    """The sessions' labels as columns of numbers. It never changes, so any thread may read it."""

    def __init__(self, columns: Mapping[str, Ids], codes: Mapping[str, Mapping[object, int]]) -> None:
        self._columns = columns
        self._codes = codes  # for each label, the number that stands for each of its values
        self.select = lru_cache(16)(self._select)  # one search asks about the same filter many times

    @classmethod
    def of(cls, sessions: Iterable[StoredSession]) -> "SessionTable":
        """A table of these sessions."""
        columns = dict.fromkeys(_COLUMNS, np.empty(0, np.int64))
        return cls(columns, {label: {} for label in Labels._fields}).updated(sessions, ())

    def updated(self, changed: Iterable[StoredSession], removed: Collection[int]) -> "SessionTable":
        """A copy with these changes."""
        codes = {label: dict(known) for label, known in self._codes.items()}
        rows = []
        for session in changed:
            row = [session.id, session.started_at, session.ended_at, session.entry_count]
            for known, value in zip(codes.values(), Labels.of(session), strict=True):
                row.append(known.setdefault(value, len(known)))
            rows.append(row)
        added = np.array(rows, np.int64).reshape(len(rows), len(_COLUMNS))
        kept = ~np.isin(self._columns["session"], [*removed, *added[:, 0].tolist()])
        columns = {
            name: np.concatenate([self._columns[name][kept], values])
            for name, values in zip(_COLUMNS, added.T, strict=True)
        }
        return SessionTable(columns, codes)

    @cached_property
    def audiences(self) -> frozenset[str]:
        """Every `audience` label that a session has had."""
        return frozenset(map(str, self._codes["audience"]))

    def entries(self, where: IndexFilter) -> int:
        """How many the filter's sessions hold."""
        passes = self.select(where).admits(self._columns["session"])
        return int(self._columns["entries"][passes].sum())

    def _select(self, where: IndexFilter) -> Selection:
        if not (where.conditions or where.is_timed):
            return Selection(excluded=where.excluded)
        started_at = self._columns["started_at"]
        ended_at = self._columns["ended_at"]
        passes = (ended_at >= where.since) & (started_at <= where.until)
        for label, values, is_wanted in where.conditions:
            codes = self._codes.get(label)
            numbers = list(values) if codes is None else [codes[value] for value in values if value in codes]
            passes &= np.isin(self._columns[label], np.array(numbers, np.int64), invert=not is_wanted)
        entries = self._columns["entries"]
        sticks_out = (started_at < where.since) | (ended_at > where.until)
        return Selection(
            sessions=self._columns["session"][passes],
            excluded=where.excluded,
            share=float(entries[passes].sum() / max(entries.sum(), 1)),
            checks_time=bool((passes & sticks_out).any()),
        )
