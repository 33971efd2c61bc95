"""The passages' vectors in memory. A scan of their signs picks candidates, which are then scored better."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from brain_server.search.embedded import signs
from brain_server.search.embedded.sessions import Mask, Selection
from brain_server.search.embedded.signs import Probe
from brain_server.search.embedded.vectors import PassageVectors
from brain_server.search.embedding import Vectors
from brain_server.search.filters import IndexFilter
from brain_server.search.places import PLACE_COLUMNS, SEQ_BITS, Place, Row, Scored

Numbers = NDArray[np.intp]

_BLOCK_ROWS = 1 << 16  # growing by blocks copies nothing, and a block's scan stays in the CPU's cache
_STATIC_AXES = 128  # a static model's first axes are its most telling
_RESCORED = 3_000
_RESCORED_BY_ENCODER = 350
_RESCORED_FOR_EACH = 3  # more, for each passage that is asked for
_RECALLED_AT_ONCE = 4_096
_MOST_DROPPED = 0.25  # of a block


class _Block:
    def __init__(self, dimensions: int) -> None:
        self.size = 0  # raised only once the rows are written, so that searches need no lock
        self.recalled = 0  # how many of its rows have been sought among the stored sentence vectors
        self.columns = {name: np.empty(_BLOCK_ROWS, np.int64) for name in Row._fields}
        self.session = np.empty(_BLOCK_ROWS, np.int64)
        self.role = np.empty(_BLOCK_ROWS, np.uint8)  # 0 once it is dropped
        self.codes = np.empty((_BLOCK_ROWS, dimensions), np.int8)
        self.norms = np.empty(_BLOCK_ROWS, np.float32)
        self.static_signs = np.empty((_STATIC_AXES // 64, _BLOCK_ROWS), np.uint64)
        # Only the signs of the sentence encoder's vectors are in memory. The whole would take eight times more.
        self.sentence_signs = np.zeros((signs.MOST_AXES // 64, _BLOCK_ROWS), np.uint64)
        self.is_waiting = np.zeros(_BLOCK_ROWS, bool)  # for the sentence encoder
        self.is_encoded = np.zeros(_BLOCK_ROWS, bool)

    def append(self, rows: NDArray[np.int64], codes: NDArray[np.int8]) -> None:
        part = slice(self.size, self.size + len(rows))
        for column, values in zip(self.columns.values(), rows.T, strict=True):
            column[part] = values
        self.session[part] = self.columns["entry"][part] >> SEQ_BITS
        self.role[part] = self.columns["role"][part]
        self.codes[part] = codes
        self.norms[part] = np.sqrt(np.einsum("ij,ij->i", codes, codes, dtype=np.float32))
        self.static_signs[:, part] = signs.signs_of(codes, _STATIC_AXES)
        self.is_waiting[part] = True
        self.size = part.stop

    def take_sentence_vectors(self, rows: Numbers, codes: Mapping[int, bytes]) -> None:
        """Those of the rows whose digest is among the codes stop waiting. An empty code leaves one without signs."""
        digests = zip(rows.tolist(), self.columns["digest"][rows].tolist(), strict=True)
        done = {row: codes[digest] for row, digest in digests if digest in codes}
        encoded = [row for row, code in done.items() if code]
        if encoded:
            vectors = np.frombuffer(b"".join(done.values()), np.int8).reshape(len(encoded), -1)
            self.sentence_signs[:, encoded] = signs.signs_of(vectors, signs.MOST_AXES)
            self.is_encoded[encoded] = True
        self.is_waiting[list(done)] = False

    def without_dropped(self) -> "_Block":
        kept = np.flatnonzero(self.role[: self.size])
        block = _Block(self.codes.shape[1])
        block.append(np.column_stack([column[kept] for column in self.columns.values()]), self.codes[kept])
        block.sentence_signs[:, : block.size] = self.sentence_signs[:, kept]
        block.is_waiting[: block.size] = self.is_waiting[kept]
        block.is_encoded[: block.size] = self.is_encoded[kept]
        return block

    def places(self, rows: Numbers) -> list[Place]:
        return list(map(Place.unpacked, *(self.columns[name][rows].tolist() for name in PLACE_COLUMNS)))

    def passing(self, where: IndexFilter, selection: Selection) -> Mask:
        """Which of its rows the filter lets through."""
        size = self.size
        passes: Mask = self.role[:size] & sum(where.role_bits) != 0
        if not selection.is_everything:
            passes &= selection.admits(self.session[:size])
        if selection.checks_time:
            times = self.columns["at"][:size]
            passes &= (times >= where.since) & (times <= where.until)
        return passes

    def passing_and_encoded(self, where: IndexFilter, selection: Selection) -> Mask:
        passes = self.passing(where, selection)
        return passes & self.is_encoded[: len(passes)]

    def cosines(self, rows: Numbers, vector: Vectors) -> Vectors:
        dots: Vectors = self.codes.take(rows, axis=0).astype(np.float32) @ vector
        return dots / self.norms[rows]


class _Shortlist(NamedTuple):
    block: _Block
    rows: Numbers
    scores: Vectors


class Matrix:
    """One thread changes it while any number search."""

    def __init__(self) -> None:
        self._blocks: list[_Block] = []

    @property
    def rows(self) -> int:
        """How many it spends memory on, dropped ones included."""
        return sum(block.size for block in self._blocks)

    def append(self, passages: PassageVectors) -> None:
        """Add passages, which then wait for the sentence encoder."""
        rows, codes = passages
        while len(rows):
            block = self._block_with_room(codes.shape[1])
            room = _BLOCK_ROWS - block.size
            block.append(rows[:room], codes[:room])
            rows = rows[room:]
            codes = codes[room:]

    def drop(self, sessions: Sequence[int], entries: Sequence[int] = ()) -> None:
        """Remove the passages of these sessions, and of these entries."""
        if not (sessions or entries):
            return
        for number, block in enumerate(self._blocks):
            of_sessions = np.isin(block.session[: block.size], sessions)
            dropped = np.flatnonzero(of_sessions | np.isin(block.columns["entry"][: block.size], entries))
            block.role[dropped] = 0
            block.is_waiting[dropped] = False
            if np.count_nonzero(block.role[: block.size]) < (1 - _MOST_DROPPED) * block.size:
                self._blocks[number] = block.without_dropped()

    def count(self, selection: Selection, *, waiting: bool = False) -> int:
        """Passages in these sessions: all of them, or those that wait for the sentence encoder."""
        total = 0
        for block in self._blocks.copy():
            size = block.size
            counted = block.is_waiting[:size] if waiting else block.role[:size] > 0
            total += int(np.count_nonzero(counted & selection.admits(block.session[:size])))
        return total

    def recall(self, known: Callable[[list[int]], Mapping[int, bytes]]) -> bool:
        """Look up the sentence vectors that some passages have already, and return whether any were left to try.

        After a restart or a rebuild, they would otherwise wait behind every newer passage that has none.
        """
        block = next((block for block in self._blocks if block.recalled < block.size), None)
        if not block:
            return False
        rows = np.arange(block.recalled, min(block.recalled + _RECALLED_AT_ONCE, block.size))
        block.take_sentence_vectors(rows, known(block.columns["digest"][rows].tolist()))
        block.recalled += len(rows)
        return True

    def refine_newest(self, limit: int, refine: Callable[[list[Place]], Mapping[int, bytes]]) -> bool:
        """Offer the newest waiting passages to `refine`, and return whether there were any.

        It gives the sentence vector of each digest that it has dealt with, or b"" if there will be none.
        """
        blocks = [block for block in self._blocks if block.is_waiting.any()]
        if not blocks:
            return False
        block = max(blocks, key=lambda block: block.columns["at"][block.is_waiting].max())
        rows = np.flatnonzero(block.is_waiting)
        rows = rows[np.argsort(-block.columns["at"][rows], kind="stable")[:limit]]
        block.take_sentence_vectors(rows, refine(block.places(rows)))
        return True

    def nearest(self, vector: Vectors, where: IndexFilter, selection: Selection, limit: int) -> list[Scored]:
        """The closest passages by the static model, scored by cosine."""
        blocks = self._blocks.copy()
        if not blocks:
            return []
        probe = Probe.of(vector, _STATIC_AXES)
        distances = [probe.distances(block.static_signs, block.passing(where, selection)) for block in blocks]
        near = zip(blocks, signs.closest(distances, _RESCORED), strict=True)
        return _best([_Shortlist(block, rows, block.cosines(rows, vector)) for block, rows in near], limit)

    def nearest_by_encoder(
        self, vector: Vectors, where: IndexFilter, selection: Selection, limit: int
    ) -> list[Place]:
        """The passages whose sentence vectors agree most with this one in their signs."""
        blocks = [block for block in self._blocks.copy() if block.is_encoded.any()]
        if not blocks:
            return []
        probe = Probe.of(vector, signs.MOST_AXES)
        distances = [
            probe.distances(block.sentence_signs, block.passing_and_encoded(where, selection))
            for block in blocks
        ]
        near = signs.closest(distances, _RESCORED_BY_ENCODER + _RESCORED_FOR_EACH * limit)
        shortlists = [
            _Shortlist(block, rows, signs.agreement(block.sentence_signs[:, rows], vector))
            for block, rows in zip(blocks, near, strict=True)
        ]
        return [place for place, _ in _best(shortlists, limit)]

    def _block_with_room(self, dimensions: int) -> _Block:
        for block in self._blocks:
            if block.size < _BLOCK_ROWS:
                return block
        self._blocks.append(_Block(dimensions))
        return self._blocks[-1]


def _best(shortlists: Sequence[_Shortlist], limit: int) -> list[Scored]:
    every_score = np.concatenate([shortlist.scores for shortlist in shortlists])
    least = np.sort(every_score)[-limit:].min(initial=np.inf)
    found: list[Scored] = []
    for block, rows, scores in shortlists:
        best = np.flatnonzero(scores >= least)
        best = best[np.argsort(-scores[best], kind="stable")[:limit]]
        found += zip(block.places(rows[best]), scores[best].tolist(), strict=True)
    return sorted(found, key=lambda hit: -hit[1])[:limit]
