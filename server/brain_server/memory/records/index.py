"""One repository's statements by their terms."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from brain_server.memory.statements import Scope, Statement

_POINTS = 256  # whole numbers add up the same in any order
_NO_SLOTS = np.zeros(0, np.int32)
_PART, _AT, _RECORD, _LATEST = range(4)  # the last is the latest time up to each slot

Weights = Mapping[str, float]  # by term
Ranked = tuple[list[int], Statement]  # the highest rank is the best, and comes first


@dataclass(frozen=True)
class StatementIndex:
    """Its answers depend on which statements it holds, and never on the order in which they came."""

    slots: Sequence[Statement | None] = ()
    postings: Mapping[str, NDArray[np.int32]] = field(default_factory=dict)
    columns: NDArray[np.int64] = field(default_factory=lambda: np.zeros((4, 0), np.int64))

    def changed(self, removed: Sequence[Statement], added: Sequence[Statement]) -> "StatementIndex":
        """A copy, which shares the postings of every term that the change does not touch."""
        slots, postings = [*self.slots, *added], dict(self.postings)
        rows = np.array([(one.part, one.record.recorded_at, one.record.id, 0) for one in added], np.int64)
        columns = np.hstack([self.columns, rows.reshape(-1, 4).T])
        columns[_LATEST] = np.maximum.accumulate(columns[_AT])
        if removed:
            for slot in np.flatnonzero(np.isin(self.columns[_RECORD], [one.record.id for one in removed])):
                slots[slot], columns[_PART, slot] = None, 0
            for term in {term for one in removed for term in (*one.terms, *one.context)}:
                postings[term] = postings[term][columns[_PART, postings[term]] > 0]
                if not len(postings[term]):
                    del postings[term]
        gained = defaultdict(list)
        for number, statement in enumerate(added, len(self.slots)):
            for term in {*statement.terms, *statement.context}:
                gained[term].append(number)
        for term, new in gained.items():
            postings[term] = np.concatenate([postings.get(term, _NO_SLOTS), new], dtype=np.int32)
        return StatementIndex(slots, postings, columns)

    def best(self, weights: Weights, scope: Scope, limit: int, least: float) -> Iterable[Ranked]:
        """The statements whose terms weigh the most, and at least `least`. Among equals, the newest."""
        points = {term: max(1, round(weights[term] * _POINTS)) for term in weights if term in self.postings}
        needed = max(1, int(least * _POINTS))
        if sum(points.values()) < needed:
            return []
        scores = np.zeros(len(self.slots), np.int32)
        first = np.int32(self.columns[_LATEST].searchsorted(scope.since))  # all before it are too early
        for term, worth in points.items():
            posting = self.postings[term]
            np.add.at(scores, posting[posting.searchsorted(first) :] if first else posting, np.int32(worth))
        slots = self._within(first + np.flatnonzero(scores[first:] >= needed), scope)
        return self._top(slots, scores[slots], limit)

    def newest(self, scope: Scope, limit: int) -> Iterable[Ranked]:
        slots = self._within(np.flatnonzero(self.columns[_PART] & int(scope.parts)), scope)
        return self._top(slots, np.zeros_like(slots), limit)

    def _within(self, slots: NDArray[np.intp], scope: Scope) -> NDArray[np.intp]:
        part, at = self.columns[_PART].take(slots), self.columns[_AT].take(slots)
        return slots.compress((part & int(scope.parts) > 0) & (at >= scope.since) & (at <= scope.until))

    def _top(self, slots: NDArray[np.intp], scores: NDArray[np.integer], limit: int) -> Iterable[Ranked]:
        if len(slots) > limit:
            keys = (scores.astype(np.int64) << 44) + self.columns[_AT].take(slots)  # a moment fits 44 bits
            leading = keys >= np.partition(keys, -limit)[-limit]
            slots, scores = slots[leading], scores[leading]
        ranks = np.stack([scores, self.columns[_AT].take(slots), self.columns[_RECORD].take(slots), -slots])
        best = ranks.T[np.lexsort(ranks[::-1])[::-1][:limit]]
        # Lazily, since a question to many repositories takes only a few from each.
        return ((rank, one) for rank in map(np.ndarray.tolist, best) if (one := self.slots[-rank[-1]]))
