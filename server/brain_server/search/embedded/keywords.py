"""BM25 over words, in Tantivy. It holds no text, only where each word occurs."""

import json
import math
import struct
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import cast

import numpy as np
import tantivy
from tantivy import Occur, Order
from tantivy import Query as Match

from brain_server.search import words
from brain_server.search.filters import IndexFilter
from brain_server.search.places import PROSE_ROLES, ROLE_BITS, Place, Scored
from brain_server.search.query import Term
from brain_sync.format.sessions import Role

Hits = list[tuple[float, tantivy.DocAddress]]

PHRASE_WORDS = 8  # how much of a phrase is looked up; a document runs this far into the text that follows it

_WRITER_BYTES = 48_000_000
_SEQ_BITS = 28  # a document's `place` is its session and `seq` in one number, which a hit reads at once
_LAST_SEQ = (1 << _SEQ_BITS) - 1
_OFFSET_BITS = 30  # and its `span` is `opens`, `start` and `end`
_LAST_OFFSET = (1 << _OFFSET_BITS) - 1
_WIDE = 0.25  # of the index


@dataclass(frozen=True)
class DocumentKind:
    """Each kind has its own index, so that BM25 compares a length with others of its kind."""

    name: str
    roles: frozenset[Role]
    analyzer: tantivy.TextAnalyzer
    positions: bool = True

    def spelling(self, term: Term) -> str:
        return term.word if self.analyzer is words.EXACT else term.stem


# Passages of what people and agents said.
PROSE = DocumentKind("prose", PROSE_ROLES | {Role.THINKING}, words.STEMMED)
# Pieces of all the other entries.
TOOLS = DocumentKind("tools", frozenset(Role) - PROSE.roles, words.EXACT)
# The prose of a stretch of a session as one document, for questions whose words are spread over a talk.
CHAPTERS = DocumentKind("chapters", PROSE.roles, words.TELLING, positions=False)
# Entries that edit files. Their "words" are digests of the lines that they add or remove.
EDITS = DocumentKind("edits", frozenset(Role), words.EXACT, positions=False)
KINDS = (PROSE, TOOLS, CHAPTERS, EDITS)


def rarity_of(holding: int, documents: int) -> float:
    """A word's inverse document frequency, as BM25 works it out."""
    return math.log(1 + (max(documents - holding, 0) + 0.5) / (holding + 0.5))


def phrase_words(kind: DocumentKind, text: str) -> tuple[list[str], bool]:
    """The words to look up for a phrase, and whether they must follow each other."""
    tokens = kind.analyzer.analyze(words.spaced(text))[:PHRASE_WORDS]
    return tokens, len(tokens) > 1 and kind.positions and not words.CJK_RUN.search(text)


class Keywords:
    def __init__(self, generation: Path, kind: DocumentKind, *, create: bool = False) -> None:
        self.kind, self._folder = kind, generation / kind.name
        if create:
            self._folder.mkdir()
            self._index = tantivy.Index(_schema(kind), str(self._folder))
        else:
            self._index = tantivy.Index.open(str(self._folder))
        self._index.register_tokenizer("words", kind.analyzer)
        self._index.config_reader("manual")
        self._schema = self._index.schema

    def reload(self) -> None:
        self._index.reload()

    def writer(self) -> "KeywordWriter":
        writer = self._index.writer(_WRITER_BYTES, 1)
        # A commit that was killed leaves files whose names the same commit, made again, would fail to create.
        writer.garbage_collect_files()
        return KeywordWriter(writer, self._schema)

    def frequency(self, term: Term) -> int:
        """How many documents hold it, counting deleted ones until the index is rebuilt."""
        return self._index.searcher().doc_freq("text", self.kind.spelling(term))

    def rarity(self, term: Term) -> float:
        return rarity_of(self.frequency(term), self._index.searcher().num_docs)

    def any_of(self, weights: Mapping[Term, float]) -> Match:
        """Matches any term. Each counts by its weight, in place of its rarity in this index."""
        clauses = [
            Match.boost_query(
                Match.term_query(self._schema, "text", self.kind.spelling(term), "freq"),
                weight / self.rarity(term),
            )
            for term, weight in weights.items()
        ]
        return self.either(clauses)

    def any_word(self, spelled: Iterable[str]) -> Match:
        """Matches any of these, spelled as the index holds them, and gives no score."""
        return Match.term_set_query(self._schema, "text", list(spelled))

    def phrase(self, text: str) -> Match | None:
        """Matches every document in which the text may start; None if it has no word to look for."""
        tokens, adjacent = phrase_words(self.kind, text)
        if adjacent:
            return Match.phrase_query(self._schema, "text", list(tokens))
        every = [(Occur.Must, Match.term_query(self._schema, "text", token, "freq")) for token in tokens]
        return Match.boolean_query(every) if every else None

    def either(self, matches: Iterable[Match]) -> Match:
        return Match.boolean_query([(Occur.Should, one) for one in matches])

    def both(self, one: Match, other: Match) -> Match:
        return one.and_must_match(other)

    def scored_by(self, required: Match, scoring: Match) -> Match:
        return Match.boolean_query(
            [(Occur.Should, scoring), (Occur.Must, Match.const_score_query(required, 0))]
        )

    def search(self, match: Match, where: IndexFilter, limit: int, offset: int = 0) -> list[Scored]:
        """The best documents, by BM25."""
        if not where.roles & self.kind.roles:
            return []
        searcher, wanted = self._index.searcher(), offset + limit
        if where.sessions is not None and where.share >= _WIDE:
            # A long list of sessions is slow to look up. So when most of them pass, as under most rights,
            # it is quicker to ask for more and check each. The answer is the same if enough pass.
            asked = math.ceil(1.5 * wanted / where.share)
            hits = searcher.search(self._narrowed(match, replace(where, sessions=None)), asked, False).hits
            admitted = where.admits(np.array(_values(searcher, "place", hits), np.int64) >> _SEQ_BITS)
            if admitted.sum() >= wanted or len(hits) < asked:
                return self._scored(searcher, list(compress(hits, admitted.tolist()))[offset:wanted])
        hits = searcher.search(self._narrowed(match, where), limit, False, offset=offset).hits
        return self._scored(searcher, hits)

    def in_time_order(self, match: Match, where: IndexFilter, limit: int, *, newest: bool) -> list[Place]:
        searcher, order = self._index.searcher(), Order.Desc if newest else Order.Asc
        hits = searcher.search(self._narrowed(match, where), limit, False, "at", order=order).hits
        return [place for place, _ in self._scored(searcher, hits)]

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

    def _scored(self, searcher: tantivy.Searcher, hits: Hits) -> list[Scored]:
        """Reading a column costs a good part of a search, so one that this kind leaves empty is skipped."""
        zeros = [0] * len(hits)
        places = _values(searcher, "place", hits)
        spans = _values(searcher, "span", hits) if self.kind in (PROSE, TOOLS) else zeros
        digests = _values(searcher, "digest", hits) if self.kind is PROSE else zeros
        return [
            (
                Place(
                    session=place >> _SEQ_BITS,
                    seq=place & _LAST_SEQ,
                    start=span >> _OFFSET_BITS & _LAST_OFFSET,
                    end=span & _LAST_OFFSET,
                    digest=digest,
                    opens=bool(span >> 2 * _OFFSET_BITS),
                ),
                score,
            )
            for (score, _), place, span, digest in zip(hits, places, spans, digests, strict=True)
        ]

    def _narrowed(self, match: Match, where: IndexFilter) -> Match:
        required = []
        if where.sessions is not None:
            required.append(self._one_of("session", where.sessions.tolist()))
        if self.kind is not CHAPTERS:  # a chapter spans roles and times; it only ranks what entries found
            if not where.roles >= self.kind.roles:
                required.append(self._one_of("role", [ROLE_BITS[role] for role in where.roles]))
            if where.timed:
                required.append(_between(self._schema, "at", where.since, where.until))
        clauses = [(Occur.Must, Match.const_score_query(one, 0)) for one in required]
        if where.excluded:
            clauses.append((Occur.MustNot, self._one_of("session", list(where.excluded))))
        return Match.boolean_query([(Occur.Must, match), *clauses]) if clauses else match

    def _one_of(self, field: str, values: Sequence[int]) -> Match:
        return Match.term_set_query(self._schema, field, values)


class KeywordWriter:
    def __init__(self, writer: tantivy.IndexWriter, schema: tantivy.Schema) -> None:
        self._writer, self._schema = writer, schema

    def add(self, place: Place, role: Role, at: int, indexable: str) -> None:
        document = tantivy.Document()
        document.add_text("text", indexable)
        document.add_integer("session", place.session)
        document.add_integer("place", place.session << _SEQ_BITS | place.seq)
        document.add_integer("span", (place.opens << _OFFSET_BITS | place.start) << _OFFSET_BITS | place.end)
        document.add_integer("digest", place.digest)
        document.add_integer("role", ROLE_BITS[role])
        document.add_integer("at", at)
        self._writer.add_document(document)

    def remove(self, session: int, first: int, last: int = _LAST_SEQ) -> None:
        """The documents of the entries from seq `first` to `last`."""
        match = Match.term_query(self._schema, "session", session)
        if (first, last) != (0, _LAST_SEQ):
            origin = session << _SEQ_BITS
            match = match.and_must_match(_between(self._schema, "place", origin + first, origin + last))
        self._writer.delete_documents_by_query(match)

    def commit(self) -> None:
        self._writer.commit()

    def finish(self) -> None:
        """Let its merges end and free its lock. It takes no more documents."""
        self._writer.wait_merging_threads()


def _values(searcher: tantivy.Searcher, field: str, hits: Hits) -> list[int]:
    return cast("list[int]", searcher.fast_field_values(field, [address for _, address in hits]))


def _between(schema: tantivy.Schema, field: str, low: int, high: int) -> Match:
    return Match.range_query(schema, field, tantivy.FieldType.Integer, low, high)


def _schema(kind: DocumentKind) -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field(
        "text", tokenizer_name="words", index_option="position" if kind.positions else "freq"
    )
    # Signed, because deleting by an unsigned term silently does nothing.
    builder.add_integer_field("session", indexed=True, fast=True)
    builder.add_integer_field("role", indexed=True)
    for field in ("place", "span", "digest", "at"):
        builder.add_integer_field(field, fast=True)
    return builder.build()
