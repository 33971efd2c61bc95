"""Items by their terms, in memory."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from brain_server.memory.items import Item, Part
from brain_sync.format.times import LATEST

_POINTS = 256  # whole numbers add up the same in any order
_TIME_BITS = 44  # room for a moment below a score, so that one number sorts by both


class Scope(NamedTuple):
    projects: Collection[str] | None = None  # None for all; "" is the whole team
    parts: Part = Part.ANY
    since: int = 0
    until: int = LATEST


class ItemIndex:
    """Its answers depend on which items it holds, and never on the order in which they came."""

    def __init__(self) -> None:
        self._items: list[Item | None] = []
        self._postings: dict[str, array[int]] = defaultdict(partial(array, "i"))
        self._projects: dict[str, int] = {}
        self._part, self._project = np.zeros(64, np.uint8), np.zeros(64, np.int32)
        self._at, self._id = np.zeros(64, np.int64), np.zeros(64, np.int64)
        self._latest: list[int] = []  # the latest time up to each slot, so that a period can skip the start

    def add(self, item: Item) -> None:
        item.slot = slot = len(self._items)
        if slot == len(self._part):
            self._part, self._project = np.pad(self._part, (0, slot)), np.pad(self._project, (0, slot))
            self._at, self._id = np.pad(self._at, (0, slot)), np.pad(self._id, (0, slot))
        self._items.append(item)
        self._latest.append(max([item.record.recorded_at, *self._latest[-1:]]))
        self._part[slot], self._at[slot], self._id[slot] = item.part, item.record.recorded_at, item.record.id
        self._project[slot] = self._projects.setdefault(item.record.project, len(self._projects))
        for term in {*item.terms, *item.context}:
            self._postings[term].append(slot)

    def remove(self, item: Item) -> None:
        self._items[item.slot], self._part[item.slot] = None, 0
        for term in {*item.terms, *item.context}:
            posting = self._postings[term]
            del posting[bisect_left(posting, item.slot)]
            if not posting:
                del self._postings[term]

    def frequency(self, term: str) -> int:
        return len(self._postings.get(term, ()))

    def frequency_in(self, term: str, scope: Scope) -> int:
        return len(self._within(np.array(self._postings.get(term, ()), np.int64), scope))

    def best(self, weights: Mapping[str, float], scope: Scope, limit: int, least: float = 0) -> list[Item]:
        """The items whose terms weigh the most, and at least `least`. Among equals, the newest."""
        points = {
            term: max(1, round(weight * _POINTS))
            for term, weight in weights.items()
            if term in self._postings
        }
        needed = max(1, int(least * _POINTS))
        if sum(points.values()) < needed:
            return []
        first, scores = bisect_left(self._latest, scope.since), np.zeros(len(self._items), np.int32)
        for term, worth in points.items():
            posting = self._postings[term]
            recent = np.frombuffer(posting, np.int32)[bisect_left(posting, first) :]
            np.add.at(scores, recent, np.int32(worth))
        enough = (scores[first:] >= needed) & self._has_part(scope, first)
        slots = self._within(first + np.flatnonzero(enough), scope)
        return self._top(slots, (scores[slots].astype(np.int64) << _TIME_BITS) + self._at[slots], limit)

    def newest(self, scope: Scope, limit: int) -> list[Item]:
        slots = self._within(np.flatnonzero(self._has_part(scope)), scope)
        return self._top(slots, self._at[slots], limit)

    def _has_part(self, scope: Scope, first: int = 0) -> NDArray[np.bool_]:
        return (self._part[first : len(self._items)] & np.uint8(scope.parts)).astype(bool)

    def _within(self, slots: NDArray[np.int64], scope: Scope) -> NDArray[np.int64]:
        """Those in the scope's projects and period."""
        if scope.projects is not None and not self._projects.keys() <= set(scope.projects):
            wanted = np.zeros(len(self._projects), bool)
            wanted[[self._projects[name] for name in scope.projects if name in self._projects]] = True
            slots = slots.compress(wanted.take(self._project.take(slots)))
        if (scope.since, scope.until) != (0, LATEST):
            at = self._at.take(slots)
            slots = slots.compress((at >= scope.since) & (at <= scope.until))
        return slots

    def _top(self, slots: NDArray[np.int64], keys: NDArray[np.int64], limit: int) -> list[Item]:
        if len(slots) > limit:
            leading = keys >= np.partition(keys, -limit)[-limit]
            slots, keys = slots[leading], keys[leading]
        ranked = slots[np.lexsort((slots, -self._id[slots], -keys))][:limit]
        return [item for slot in ranked.tolist() if (item := self._items[slot])]
