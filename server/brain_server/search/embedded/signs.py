"""Vectors cut down to the signs of their axes, which can be compared many times faster than the whole."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from brain_server.search.embedded.sessions import WIDE_SHARE, Mask
from brain_server.search.embedding import Vectors

Words = NDArray[np.uint64]
Distances = NDArray[np.uint8]

FAR = np.uint8(255)  # the distance of a row that must not be found
MOST_AXES = 384  # so that, less the faint ones, a distance stays below FAR

_FAINT = 0.4  # of a query's axes; their signs are mostly chance, so the scan ignores them
_SAMPLE_STEP = 16


def signs_of(vectors: NDArray[Any], axes: int) -> Words:
    """Which of each vector's first axes are positive, 64 to a word. Each vector makes a column."""
    bits = np.zeros((len(vectors), axes), bool)
    bits[:, : vectors.shape[1]] = vectors[:, :axes] > 0
    return np.packbits(bits, axis=1).view(np.uint64).T


def agreement(signs: Words, vector: Vectors) -> Vectors:
    """Ranks columns of signs better than their distances do, since the query's strong axes count for more."""
    bits = np.unpackbits(np.ascontiguousarray(signs.T).view(np.uint8), axis=1)
    axes = min(bits.shape[1], len(vector))
    scores: Vectors = bits[:, :axes].astype(np.float32) @ vector[:axes]
    return scores


class Probe(NamedTuple):
    """A query's vector, ready to be compared with signs."""

    signs: Words
    counted: Words

    @classmethod
    def of(cls, vector: Vectors, axes: int) -> Self:
        """For signs of so many axes."""
        strengths = np.abs(vector[:axes])
        is_strong = np.ones(len(strengths), bool)
        is_strong[np.argsort(strengths)[: int(_FAINT * len(strengths))]] = False
        return cls(*signs_of(np.stack([vector[:axes], is_strong]), axes).T)

    def distances(self, stored: Words, wanted: Mask) -> Distances:
        """On how many of the counted axes each of the first rows differs in sign; FAR for those not wanted."""
        if np.count_nonzero(wanted) >= WIDE_SHARE * len(wanted):
            return self._differences(stored, slice(len(wanted))) | (~wanted).view(np.uint8) * FAR
        rows = np.flatnonzero(wanted)
        distances = np.full(len(wanted), FAR)
        distances[rows] = self._differences(stored, rows)
        return distances

    def _differences(self, stored: Words, rows: slice | NDArray[np.intp]) -> Distances:
        counts = []
        for column, word, mask in zip(stored, self.signs, self.counted, strict=True):
            differing = column[rows] ^ word
            differing &= mask
            counts.append(np.bitwise_count(differing))
        distances: Distances = np.add.reduce(counts, dtype=np.uint8)
        return distances


def closest(distances: Sequence[Distances], wanted: int) -> list[NDArray[np.intp]]:
    """For each block's distances, the rows that are among about so many of the closest in all."""
    sample = np.concatenate([block[::_SAMPLE_STEP] for block in distances])
    within = np.bincount(sample, minlength=FAR)[:FAR].cumsum()
    reach = min(int(np.count_nonzero(within <= wanted // _SAMPLE_STEP)), int(FAR) - 1)
    # The bound is for a text that repeats.
    return [np.flatnonzero(block <= reach)[: 4 * wanted] for block in distances]
