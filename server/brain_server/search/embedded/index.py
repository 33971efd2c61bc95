"""One generation of the index, open for searching."""

from collections.abc import Collection
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from brain_server.search.backend import Generation, SearchIndex
from brain_server.search.embedded.damage import reading_files
from brain_server.search.embedded.keywords import Keywords
from brain_server.search.embedded.matrix import Matrix
from brain_server.search.embedded.sentence_vectors import SentenceVectors
from brain_server.search.embedded.sessions import Selection, SessionTable
from brain_server.search.embedded.vectors import VectorFile
from brain_server.search.embedded.writing import Step
from brain_server.search.embedding import SentenceEncoder, Vectors, quantize
from brain_server.search.filters import IndexFilter
from brain_server.search.kinds import KINDS, DocumentKind
from brain_server.search.places import Place, Scored
from brain_server.search.query import Term
from brain_server.store.sessions import Filters, Sessions


class EmbeddedIndex(SearchIndex):
    def __init__(self, index_dir: Path, generation: Generation, sessions: Sessions) -> None:
        self._folder = index_dir / generation.name
        self._keywords = {kind: Keywords(self._folder, kind, self.select) for kind in KINDS}
        with closing(VectorFile(self._folder)) as vectors:
            self.generation = replace(generation, position=vectors.followed().position)
        self.table = SessionTable.of(sessions.browse(Filters(), None))
        self.sentences = SentenceVectors(index_dir)
        self.matrix: Matrix | None = None  # until the backend has loaded it

    def apply(self, step: Step) -> None:
        """Take in what the writer has committed."""
        self.table = self.table.updated(step.sessions, step.dropped)
        for keywords in self._keywords.values():
            keywords.reload()
        if self.matrix:
            self.matrix.drop(step.dropped, step.outdated)
            for passages in step.added:
                self.matrix.append(passages)

    def select(self, where: IndexFilter) -> Selection:
        """The sessions that pass."""
        return self.table.select(where)

    def keywords(self, kind: DocumentKind) -> Keywords:
        return self._keywords[kind]

    def audiences(self) -> frozenset[str]:
        return self.table.audiences

    def entries(self, where: IndexFilter) -> int:
        return self.table.entries(where)

    def expect(self, terms: Collection[Term]) -> None:
        """Counting a term here is too quick to prepare for."""

    def nearest(self, vector: Vectors, where: IndexFilter, limit: int) -> list[Scored]:
        matrix = self.matrix
        if not matrix:
            return self.nearest_exactly(vector, where, limit)
        return matrix.nearest(vector, where, self.select(where), limit)

    def nearest_exactly(self, vector: Vectors, where: IndexFilter, limit: int) -> list[Scored]:
        """By reading every vector from the disk."""
        code = quantize(vector[None])[0]
        selection = self.select(where)
        with reading_files(), closing(VectorFile(self._folder)) as vectors:
            return vectors.nearest(code, where, selection, limit)

    def nearest_by_encoder(self, vector: Vectors, where: IndexFilter, limit: int) -> list[Place]:
        matrix = self.matrix
        if not matrix:
            return []
        return matrix.nearest_by_encoder(vector, where, self.select(where), limit)

    def sentence_vectors(self, encoder: SentenceEncoder, digests: Collection[int]) -> dict[int, bytes]:
        return self.sentences.known(encoder, digests)
