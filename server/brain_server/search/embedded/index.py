"""One generation of the index, open for searching."""

import time
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

from brain_server.search.embedded.folders import Generation
from brain_server.search.embedded.keywords import CHAPTERS, EDITS, PROSE, TOOLS, Keywords
from brain_server.search.embedded.matrix import Matrix
from brain_server.search.embedded.sentence_vectors import SentenceVectors
from brain_server.search.embedded.vectors import VectorFile
from brain_server.search.embedding import Vectors, quantize
from brain_server.search.filters import IndexFilter, SessionTable
from brain_server.search.following.indexer import Step
from brain_server.search.places import Scored
from brain_server.search.query import Term
from brain_server.store.sessions import Filters, Sessions


class Index:
    def __init__(self, index_dir: Path, generation: Generation, sessions: Sessions) -> None:
        self.generation, self._folder = generation, index_dir / generation.name
        self.prose, self.tools, self.chapters, self.edits = self._keywords = [
            Keywords(self._folder, kind) for kind in (PROSE, TOOLS, CHAPTERS, EDITS)
        ]
        with closing(VectorFile(self._folder)) as vectors:
            self.position, self.vectors = vectors.followed()
        self.sessions = SessionTable(sessions.browse(Filters(), None))
        self.sentence_vectors = SentenceVectors(index_dir)
        self.matrix: Matrix | None = None  # until the follower has loaded it
        self.searched_at = 0.0

    def apply(self, step: Step) -> None:
        self.sessions.update(step.sessions, step.dropped)
        for keywords in self._keywords:
            keywords.reload()
        if self.matrix:
            self.matrix.drop(step.dropped)
            for passages in step.added:
                self.matrix.append(passages)
        self.position, self.vectors = step.position, step.vectors

    def expect(self, terms: Collection[Term]) -> None:
        self.searched_at = time.monotonic()  # counting a term here is too quick to prepare for

    def nearest(self, vector: Vectors, where: IndexFilter, limit: int) -> list[Scored]:
        """The closest passages, scored by cosine."""
        if not self.generation.model or not vector.any():
            return []
        if matrix := self.matrix:
            return matrix.nearest(vector, where, limit)
        return self.nearest_exactly(vector, where, limit)

    def nearest_exactly(self, vector: Vectors, where: IndexFilter, limit: int) -> list[Scored]:
        with closing(VectorFile(self._folder)) as vectors:
            return vectors.nearest(quantize(vector[None])[0], where, limit)
