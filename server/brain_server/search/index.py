"""One generation of the index, open for searching."""

from contextlib import closing
from pathlib import Path

from brain_server.search.embedding import Vectors, quantize
from brain_server.search.generation import Generation
from brain_server.search.indexer import Step
from brain_server.search.keywords import CHAPTERS, PROSE, TOOLS, Keywords
from brain_server.search.matrix import Matrix
from brain_server.search.places import Scored, Within
from brain_server.search.vectors import VectorFile


class Index:
    def __init__(self, index_dir: Path, generation: Generation) -> None:
        self.generation, self._folder = generation, index_dir / generation.name
        self.prose, self.tools, self.chapters = (
            Keywords(self._folder, shelf) for shelf in (PROSE, TOOLS, CHAPTERS)
        )
        with closing(VectorFile(self._folder)) as vectors:
            self.position, self.vectors = vectors.followed()
        self.matrix: Matrix | None = None  # until the follower has loaded it

    def apply(self, step: Step) -> None:
        for keywords in (self.prose, self.tools, self.chapters):
            keywords.reload()
        if self.matrix:
            self.matrix.drop(step.dropped)
            for passages in step.added:
                self.matrix.append(passages)
        self.position, self.vectors = step.position, step.vectors

    def nearest(self, vector: Vectors, within: Within, limit: int) -> list[Scored]:
        """The closest passages, scored by cosine."""
        if not self.generation.model or not vector.any():
            return []
        if matrix := self.matrix:
            return matrix.nearest(vector, within, limit)
        return self.nearest_exactly(vector, within, limit)

    def nearest_exactly(self, vector: Vectors, within: Within, limit: int) -> list[Scored]:
        with closing(VectorFile(self._folder)) as vectors:
            return vectors.nearest(quantize(vector[None])[0], within, limit)
