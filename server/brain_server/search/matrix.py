"""The vectors in memory. A scan of their sign bits picks candidates, which are then scored in full."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from brain_server.search.embedding import Vectors
from brain_server.search.places import Scored, Within
from brain_server.search.vectors import Passages

_BLOCK_ROWS = 1 << 16  # growing by blocks copies nothing, and a block's scan stays in the CPU's cache
_RESCORED = 4_000
_FAR = np.uint16(0x7FFF)
_SAMPLE_STEP = 16


def _sign_words(vectors: NDArray[np.int8] | Vectors) -> NDArray[np.uint64]:
    bits = np.packbits(vectors > 0, axis=1)
    return np.pad(bits, ((0, 0), (0, -bits.shape[1] % 8))).view(np.uint64)


class _Block:
    def __init__(self, dimensions: int) -> None:
        self.size = 0  # raised only once the rows are written, so that searches need no lock
        self.codes = np.empty((_BLOCK_ROWS, dimensions), np.int8)
        self.signs = np.empty((-(-dimensions // 64), _BLOCK_ROWS), np.uint64)
        self.norms = np.empty(_BLOCK_ROWS, np.float32)
        self.session, self.at = np.empty((2, _BLOCK_ROWS), np.int64)
        self.seq, self.offset = np.empty((2, _BLOCK_ROWS), np.int32)
        self.role = np.empty(_BLOCK_ROWS, np.uint8)  # 0 once the session is dropped

    def append(self, rows: NDArray[np.int64], codes: NDArray[np.int8]) -> None:
        part = slice(self.size, self.size + len(rows))
        self.session[part], self.seq[part], self.role[part], self.at[part], self.offset[part] = rows.T
        self.codes[part] = codes
        self.signs[:, part] = _sign_words(codes).T
        self.norms[part] = np.sqrt(np.einsum("ij,ij->i", codes, codes, dtype=np.float32))
        self.size = part.stop

    def distances(
        self, signs: NDArray[np.uint64], within: Within, sessions: NDArray[np.bool_] | None
    ) -> NDArray[np.uint16]:
        size = self.size
        rows: slice | NDArray[np.intp] = slice(size)
        if sessions is not None:
            rows = np.flatnonzero(sessions.take(self.session[:size], mode="clip"))
        outside = self.role[rows] & within.role_bits == 0
        if within.timed:
            outside |= (self.at[rows] < within.since) | (self.at[rows] > within.until)
        near = outside * _FAR
        for stored, word in zip(self.signs, signs, strict=True):
            near += np.bitwise_count(stored[rows] ^ word)
        distances = np.full(size, _FAR)
        distances[rows] = near
        return distances

    def cosines(self, rows: NDArray[np.intp], vector: Vectors) -> Vectors:
        # einsum, because BLAS would wake its threads for a job that takes microseconds.
        dots: Vectors = np.einsum("ij,j->i", self.codes.take(rows, axis=0).astype(np.float32), vector)
        return dots / self.norms[rows]


class Matrix:
    """One thread appends and drops while any number search."""

    def __init__(self) -> None:
        self._blocks: list[_Block] = []

    def append(self, passages: Passages) -> None:
        rows, codes = passages
        while len(rows):
            if not self._blocks or self._blocks[-1].size == _BLOCK_ROWS:
                self._blocks.append(_Block(codes.shape[1]))
            room = _BLOCK_ROWS - self._blocks[-1].size
            self._blocks[-1].append(rows[:room], codes[:room])
            rows, codes = rows[room:], codes[room:]

    def drop(self, sessions: Collection[int]) -> None:
        for block in self._blocks if sessions else ():
            block.role[: block.size][np.isin(block.session[: block.size], list(sessions))] = 0

    def nearest(self, vector: Vectors, within: Within, limit: int) -> list[Scored]:
        blocks = self._blocks.copy()
        if not blocks:
            return []
        signs, sessions = _sign_words(vector[None])[0], _session_mask(within)
        distances = [block.distances(signs, within, sessions) for block in blocks]
        reach = _reach(distances)
        found = []
        for block, distance in zip(blocks, distances, strict=True):
            rows = np.flatnonzero(distance <= reach)[: 4 * _RESCORED]  # a bound, for a text that repeats
            cosines = block.cosines(rows, vector)
            best = np.argsort(-cosines)[:limit]
            rows = rows[best]
            found.append(
                np.stack([block.session[rows], block.seq[rows], cosines[best], block.offset[rows]], 1)
            )
        merged = np.concatenate(found)
        merged = merged[np.argsort(-merged[:, 2], kind="stable")[:limit]]
        return [
            Scored(int(session), int(seq), cosine, int(offset))
            for session, seq, cosine, offset in merged.tolist()
        ]


def _reach(distances: list[NDArray[np.uint16]]) -> int:
    """The distance that takes in about as many rows as are rescored, judged from a sample."""
    sample = np.concatenate([distance[::_SAMPLE_STEP] for distance in distances])
    wanted = _RESCORED // _SAMPLE_STEP
    cut = int(np.partition(sample, wanted)[wanted]) if len(sample) > wanted else int(_FAR)
    return min(cut, int(_FAR) - 1)


def _session_mask(within: Within) -> NDArray[np.bool_] | None:
    """Whether to look in each session, by id. The last place answers for all higher ids."""
    if within.sessions is None and not within.excluded:
        return None
    mask = np.full(max([*(within.sessions or ()), *within.excluded, 0]) + 2, within.sessions is None)
    mask[within.sessions or []] = True
    mask[list(within.excluded)] = False
    return mask
