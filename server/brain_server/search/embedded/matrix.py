"""The vectors in memory. A scan of their sign bits picks candidates, which are then scored in full."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from brain_server.search.embedded.vectors import PassageVectors
from brain_server.search.embedding import Vectors
from brain_server.search.filters import IndexFilter
from brain_server.search.places import Place, Scored

_BLOCK_ROWS = 1 << 16  # growing by blocks copies nothing, and a block's scan stays in the CPU's cache
_RESCORED = 3_000
_SCANNED_AXES = 128  # a model's first axes are its most telling
_FAINT = 0.4  # of a query's axes; their signs are mostly chance, so the scan ignores them
_FAR = np.uint8(255)
_SAMPLE_STEP = 16
_WIDE = 0.25  # with more of the rows than this, scanning all of them is quicker than picking them out
_MOST_DROPPED = 0.25  # of a block


def _bit_words(flags: NDArray[np.bool_]) -> NDArray[np.uint64]:
    """Each row's flags for the scanned axes, 64 to a number."""
    bits = np.zeros((len(flags), _SCANNED_AXES), bool)
    bits[:, : flags.shape[1]] = flags[:, :_SCANNED_AXES]
    return np.packbits(bits, axis=1).view(np.uint64)


class _Block:
    def __init__(self, dimensions: int) -> None:
        self.size = 0  # raised only once the rows are written, so that searches need no lock
        self.codes = np.empty((_BLOCK_ROWS, dimensions), np.int8)
        self.signs = np.empty((_SCANNED_AXES // 64, _BLOCK_ROWS), np.uint64)
        self.norms = np.empty(_BLOCK_ROWS, np.float32)
        self.session, self.digest, self.at = np.empty((3, _BLOCK_ROWS), np.int64)
        self.seq, self.start, self.end = np.empty((3, _BLOCK_ROWS), np.int32)
        self.opens = np.empty(_BLOCK_ROWS, bool)
        self.role = np.empty(_BLOCK_ROWS, np.uint8)  # 0 once the session is dropped
        self.waiting = np.zeros(_BLOCK_ROWS, bool)  # for the sentence encoder
        self._place: tuple[NDArray[Any], ...] = (
            self.session,
            self.seq,
            self.start,
            self.end,
            self.digest,
            self.opens,
        )

    def append(self, rows: NDArray[np.int64], codes: NDArray[np.int8]) -> None:
        part = slice(self.size, self.size + len(rows))
        for column, values in zip((*self._place, self.role, self.at), rows.T, strict=True):
            column[part] = values
        self.codes[part], self.waiting[part] = codes, True
        self.signs[:, part] = _bit_words(codes > 0).T
        self.norms[part] = np.sqrt(np.einsum("ij,ij->i", codes, codes, dtype=np.float32))
        self.size = part.stop

    def without_dropped(self) -> "_Block":
        kept, block = np.flatnonzero(self.role[: self.size]), _Block(self.codes.shape[1])
        rows = np.stack([column[kept] for column in (*self._place, self.role, self.at)], 1)
        block.append(rows, self.codes[kept])
        block.waiting[: block.size] = self.waiting[kept]
        return block

    def places(self, rows: NDArray[np.intp]) -> list[Place]:
        return list(map(Place, *(column[rows].tolist() for column in self._place)))

    def distances(
        self, signs: NDArray[np.uint64], counted: NDArray[np.uint64], where: IndexFilter
    ) -> NDArray[np.uint8]:
        """On how many of the `counted` axes each row differs in sign."""
        size = self.size
        rows: slice | NDArray[np.intp] = slice(size)
        if where.share < _WIDE:
            rows = np.flatnonzero(where.admits(self.session[:size]))
        outside = self.role[rows] & where.role_bits == 0
        if where.share >= _WIDE and (where.sessions is not None or where.excluded):
            outside |= ~where.admits(self.session[:size])
        if where.timed:
            outside |= (self.at[rows] < where.since) | (self.at[rows] > where.until)
        near = np.zeros(len(outside), np.uint8)
        for stored, word, mask in zip(self.signs, signs, counted, strict=True):
            differing = stored[rows] ^ word
            differing &= mask
            near += np.bitwise_count(differing)
        near |= outside.view(np.uint8) * _FAR
        if isinstance(rows, slice):
            return near
        distances = np.full(size, _FAR)
        distances[rows] = near
        return distances

    def cosines(self, rows: NDArray[np.intp], vector: Vectors) -> Vectors:
        # einsum, because BLAS would wake its threads for a job that takes microseconds.
        dots: Vectors = np.einsum("ij,j->i", self.codes.take(rows, axis=0).astype(np.float32), vector)
        return dots / self.norms[rows]


class Matrix:
    """One thread changes it while any number search."""

    def __init__(self) -> None:
        self._blocks: list[_Block] = []

    @property
    def rows(self) -> int:
        """How many it spends memory on, dropped ones included."""
        return sum(block.size for block in self._blocks)

    def append(self, passages: PassageVectors) -> None:
        rows, codes = passages
        while len(rows):
            if not (block := next((one for one in self._blocks if one.size < _BLOCK_ROWS), None)):
                self._blocks.append(block := _Block(codes.shape[1]))
            room = _BLOCK_ROWS - block.size
            block.append(rows[:room], codes[:room])
            rows, codes = rows[room:], codes[room:]

    def drop(self, sessions: Collection[int]) -> None:
        for number, block in enumerate(self._blocks if sessions else ()):
            dropped = np.flatnonzero(np.isin(block.session[: block.size], list(sessions)))
            block.role[dropped], block.waiting[dropped] = 0, False
            if np.count_nonzero(block.role[: block.size]) < (1 - _MOST_DROPPED) * block.size:
                self._blocks[number] = block.without_dropped()

    def count(self, where: IndexFilter, *, waiting: bool = False) -> int:
        """Passages in the filter's sessions: all of them, or those that wait for the sentence encoder."""
        total = 0
        for block in self._blocks.copy():
            size = block.size
            counted = block.waiting[:size] if waiting else block.role[:size] > 0
            if where.sessions is not None:
                counted = counted & where.admits(block.session[:size])
            total += int(np.count_nonzero(counted))
        return total

    def refine_newest(self, limit: int, refine: Callable[[list[Place]], Collection[int]]) -> bool:
        """Offer the newest waiting passages to `refine`, which returns the digests that it has dealt with.

        Returns whether any were waiting.
        """
        waiting = [(block, np.flatnonzero(block.waiting)) for block in self._blocks]
        if not (waiting := [(block, rows) for block, rows in waiting if len(rows)]):
            return False
        block, rows = max(waiting, key=lambda pair: pair[0].at[pair[1]].max())
        rows = rows[np.argsort(-block.at[rows], kind="stable")[:limit]]
        block.waiting[rows[np.isin(block.digest[rows], list(refine(block.places(rows))))]] = False
        return True

    def nearest(self, vector: Vectors, where: IndexFilter, limit: int) -> list[Scored]:
        if not (blocks := self._blocks.copy()):
            return []
        faint = np.sort(np.abs(scanned := vector[:_SCANNED_AXES]))[int(_FAINT * len(scanned))]
        signs, counted = _bit_words(np.stack([scanned > 0, np.abs(scanned) >= faint]))
        distances = [block.distances(signs, counted, where) for block in blocks]
        reach = _reach(distances)
        # The bound is for a text that repeats.
        near = [np.flatnonzero(distance <= reach)[: 4 * _RESCORED] for distance in distances]
        cosines = [block.cosines(rows, vector) for block, rows in zip(blocks, near, strict=True)]
        least = np.sort(np.concatenate(cosines))[-limit:].min(initial=np.inf)
        found: list[Scored] = []
        for block, rows, scores in zip(blocks, near, cosines, strict=True):
            best = np.flatnonzero(scores >= least)
            best = best[np.argsort(-scores[best], kind="stable")[:limit]]
            found += zip(block.places(rows[best]), scores[best].tolist(), strict=True)
        return sorted(found, key=lambda hit: -hit[1])[:limit]


def _reach(distances: list[NDArray[np.uint8]]) -> int:
    """The distance that takes in about as many rows as are rescored, judged from a sample."""
    sample = np.concatenate([distance[::_SAMPLE_STEP] for distance in distances])
    within = np.bincount(sample, minlength=_FAR)[:_FAR].cumsum()
    return min(int(np.count_nonzero(within <= _RESCORED // _SAMPLE_STEP)), int(_FAR) - 1)
