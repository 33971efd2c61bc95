"""BM25 over words, in Tantivy. It holds no text, only where each word occurs."""

import json
import math
import struct
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import tantivy
from tantivy import Occur
from tantivy import Query as Match

from brain_server.search import words
from brain_server.search.places import PROSE_ROLES, ROLE_BITS, Scored, Within
from brain_server.search.query import Term
from brain_sync.format.sessions import Role

_WRITER_BYTES = 48_000_000
_SEQ_BITS = 28  # a document's `place` is its session and `seq` in one number, which a hit reads at once
_LAST_SEQ = (1 << _SEQ_BITS) - 1


@dataclass(frozen=True)
class Shelf:
    """One kind of document. Each has its own index, so that BM25 compares a length with its own kind."""

    name: str
    roles: frozenset[Role]
    stemmed: bool
    positions: bool = True


PROSE = Shelf("prose", PROSE_ROLES | {Role.THINKING}, stemmed=True)
TOOLS = Shelf("tools", frozenset(Role) - PROSE.roles, stemmed=False)
# The prose of a stretch of a session as one document, for questions whose words are spread over a talk.
CHAPTERS = Shelf("chapters", PROSE_ROLES, stemmed=True, positions=False)
SHELVES = (PROSE, TOOLS, CHAPTERS)


class Keywords:
    def __init__(self, generation: Path, shelf: Shelf, *, create: bool = False) -> None:
        self.shelf, self._folder = shelf, generation / shelf.name
        self._analyzer = words.STEMMED if shelf.stemmed else words.EXACT
        if create:
            self._folder.mkdir()
            self._index = tantivy.Index(_schema(shelf), str(self._folder))
        else:
            self._index = tantivy.Index.open(str(self._folder))
        self._index.register_tokenizer("words", self._analyzer)
        self._index.config_reader("manual")
        self._schema = self._index.schema

    def reload(self) -> None:
        self._index.reload()

    def writer(self) -> "KeywordWriter":
        return KeywordWriter(self._index.writer(_WRITER_BYTES, 1), self._schema)

    def frequency(self, term: Term) -> int:
        """How many documents hold it, counting deleted ones until the index is rebuilt."""
        return self._index.searcher().doc_freq("text", self._spelling(term))

    def rarity(self, term: Term) -> float:
        """Its inverse document frequency, as Tantivy's BM25 works it out."""
        searcher = self._index.searcher()
        holding = searcher.doc_freq("text", self._spelling(term))
        return math.log(1 + (max(searcher.num_docs - holding, 0) + 0.5) / (holding + 0.5))

    def any_of(self, weights: Mapping[Term, float]) -> Match:
        """Matches any term. Each counts by its weight, in place of its rarity on this shelf."""
        clauses = [
            Match.boost_query(
                Match.term_query(self._schema, "text", self._spelling(term), "freq"),
                weight / self.rarity(term),
            )
            for term, weight in weights.items()
        ]
        return Match.boolean_query([(Occur.Should, clause) for clause in clauses])

    def phrase(self, text: str) -> Match | None:
        """Matches every document in which the text may occur; None if it has no word to look for."""
        tokens = self._analyzer.analyze(words.spaced(text))
        if len(tokens) > 1 and self.shelf.positions and not words.CJK_RUN.search(text):
            return Match.phrase_query(self._schema, "text", list(tokens))
        every = [(Occur.Must, Match.term_query(self._schema, "text", token, "freq")) for token in tokens]
        return Match.boolean_query(every) if every else None

    def search(self, match: Match, within: Within, limit: int, offset: int = 0) -> list[Scored]:
        if not within.roles & self.shelf.roles:
            return []
        if restrictions := self._restrictions(within):
            match = Match.boolean_query([(Occur.Must, match), *restrictions])
        searcher = self._index.searcher()
        hits = searcher.search(match, limit, count=False, offset=offset).hits
        places = cast("list[int]", searcher.fast_field_values("place", [address for _, address in hits]))
        return [
            Scored(place >> _SEQ_BITS, place & _LAST_SEQ, score)
            for place, (score, _) in zip(places, hits, strict=True)
        ]

    def check(self) -> None:
        """Raises if a file has gone, or no longer matches the checksum in its footer."""
        segments = json.loads((self._folder / "meta.json").read_bytes())["segments"]
        for segment in segments:
            name = segment["segment_id"].replace("-", "")
            # Tantivy opens a segment that has lost its positions, and fails only when searched.
            for path in {self._folder / f"{name}.pos", *self._folder.glob(f"{name}.*")}:
                data = memoryview(path.read_bytes())
                end = len(data) - 8 - struct.unpack("<I", data[-8:-4])[0]
                if json.loads(bytes(data[end:-8]))["crc"] != zlib.crc32(data[:end]):
                    raise ValueError(f"{path.name} does not match its checksum")

    def _spelling(self, term: Term) -> str:
        return term.stem if self.shelf.stemmed else term.word

    def _restrictions(self, within: Within) -> list[tuple[Occur, Match]]:
        required = []
        if within.sessions is not None:
            required.append(self._one_of("session", within.sessions))
        if self.shelf is not CHAPTERS:  # a chapter spans roles and times; it only ranks what entries found
            if not within.roles >= self.shelf.roles:
                required.append(self._one_of("role", [ROLE_BITS[role] for role in within.roles]))
            if within.timed:
                required.append(_between(self._schema, "at", within.since, within.until))
        clauses = [(Occur.Must, Match.const_score_query(match, 0)) for match in required]
        if within.excluded:
            clauses.append((Occur.MustNot, self._one_of("session", list(within.excluded))))
        return clauses

    def _one_of(self, field: str, values: Sequence[int]) -> Match:
        return Match.term_set_query(self._schema, field, values)


class KeywordWriter:
    def __init__(self, writer: tantivy.IndexWriter, schema: tantivy.Schema) -> None:
        self._writer, self._schema = writer, schema

    def add(self, session: int, seq: int, role: Role, at: int, indexable: str) -> None:
        document = tantivy.Document()
        document.add_text("text", indexable)
        document.add_integer("session", session)
        document.add_integer("place", session << _SEQ_BITS | seq)
        document.add_integer("role", ROLE_BITS[role])
        document.add_integer("at", at)
        self._writer.add_document(document)

    def remove(self, session: int, from_seq: int) -> None:
        match = Match.term_query(self._schema, "session", session)
        if from_seq:
            first = session << _SEQ_BITS
            match = match.and_must_match(_between(self._schema, "place", first + from_seq, first + _LAST_SEQ))
        self._writer.delete_documents_by_query(match)

    def commit(self) -> None:
        self._writer.commit()


def _between(schema: tantivy.Schema, field: str, low: int, high: int) -> Match:
    return Match.range_query(schema, field, tantivy.FieldType.Integer, low, high)


def _schema(shelf: Shelf) -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field(
        "text", tokenizer_name="words", index_option="position" if shelf.positions else "freq"
    )
    # Signed, because deleting by an unsigned term silently does nothing.
    builder.add_integer_field("session", indexed=True, fast=True)
    builder.add_integer_field("role", indexed=True)
    builder.add_integer_field("place", fast=True)
    builder.add_integer_field("at", fast=True)
    return builder.build()
