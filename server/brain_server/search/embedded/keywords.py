"""BM25 over words, in Tantivy. It holds no text, only where each word occurs."""

import json
import math
import struct
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache, partial
from itertools import compress
from pathlib import Path
from typing import cast

import numpy as np
import tantivy
from tantivy import Occur, Order
from tantivy import Query as Match

from brain_server.search.backend import KeywordIndex, TermCounts
from brain_server.search.embedded.damage import reading_files
from brain_server.search.embedded.sessions import WIDE_SHARE, Mask, Selection
from brain_server.search.filters import IndexFilter
from brain_server.search.kinds import CHAPTERS, EDITS, TOOLS, DocumentKind
from brain_server.search.places import LAST_SEQ, PLACE_COLUMNS, SEQ_BITS, Place, Row, Scored, entry_number
from brain_server.search.query import Term

Hits = list[tuple[float, tantivy.DocAddress]]

_WRITER_BYTES = 48_000_000
# An index's analyzer goes by the name of a built-in one that leaves text alone. Aggregations know only the
# built-in ones, and are given words as the index holds them.
_ANALYZER = "raw"
_WORDS_REMEMBERED = 1_000
_QUICKLY_CHECKED = 200  # hits; that takes less time than looking up a list of sessions
_SPARE = 1.5  # times the hits that should be needed, when they are checked against a filter afterwards


class Keywords(KeywordIndex):
    def __init__(self, generation: Path, kind: DocumentKind, select: Callable[[IndexFilter], Selection]):
        self.kind = kind
        self._select = select
        self._index = _open(generation, kind)
        self._schema = self._index.schema
        self.reload()
        # These kinds leave the later columns empty, so those are not read.
        self._place_columns = PLACE_COLUMNS[: {TOOLS: 2, CHAPTERS: 1, EDITS: 1}.get(kind)]

    def reload(self) -> None:
        """See what has been committed since it was opened."""
        self._index.reload()
        self._searcher = self._index.searcher()
        # One search asks about each of its words several times.
        self._holding = lru_cache(_WORDS_REMEMBERED)(partial(self._searcher.doc_freq, "text"))

    @property
    def size(self) -> int:
        return self._searcher.num_docs

    def frequency(self, term: Term) -> int:
        """It counts deleted documents until the index is rebuilt."""
        with reading_files():
            return self._holding(self.kind.spelling(term))

    def any_of(self, weights: Mapping[Term, float]) -> Match:
        return self.either(
            Match.boost_query(self._word(self.kind.spelling(term)), weight / self.rarity(term))
            for term, weight in weights.items()
        )

    def any_word(self, spelled: Iterable[str]) -> Match:
        return Match.term_set_query(self._schema, "text", list(spelled))

    def starting_with(self, spelled: str) -> Match:
        return Match.fuzzy_term_query(self._schema, "text", spelled, distance=0, prefix=True)

    def spelled_like(self, spelled: str, edits: int) -> Match:
        return Match.fuzzy_term_query(self._schema, "text", spelled, distance=edits)

    def phrase(self, text: str) -> Match | None:
        tokens, are_adjacent = self.kind.phrase_words(text)
        if not tokens:
            return None
        if are_adjacent:
            return Match.phrase_query(self._schema, "text", list(tokens))
        return Match.boolean_query([(Occur.Must, self._word(token)) for token in tokens])

    def either(self, matches: Iterable[Match]) -> Match:
        return Match.boolean_query([(Occur.Should, match) for match in matches])

    def both(self, first: Match, second: Match) -> Match:
        return first.and_must_match(second)

    def scored_by(self, required: Match, scoring: Match) -> Match:
        return Match.boolean_query([(Occur.Should, scoring), (Occur.Must, _unscored(required))])

    def search(self, match: Match, where: IndexFilter, limit: int, offset: int = 0) -> list[Scored]:
        if not where.roles & self.kind.roles:
            return []
        searcher = self._searcher
        selection = self._select(where)
        match = self._of_entries(match, where, selection)
        wanted = offset + limit
        is_quick = selection.share >= WIDE_SHARE or _SPARE * wanted <= _QUICKLY_CHECKED * selection.share
        if selection.sessions is not None and is_quick:
            # A long list of sessions is slow to look up. So when most of them pass, as under most rights, or few
            # hits are wanted, it is quicker to ask for more and check each. The answer is the same if enough pass.
            asked = max(math.ceil(_SPARE * wanted / selection.share), _QUICKLY_CHECKED // 2)
            hits = _best(searcher, match, asked)
            admitted = list(compress(hits, _admitted(searcher, hits, selection).tolist()))
            if len(admitted) >= wanted or len(hits) < asked:
                return self._scored(searcher, admitted[offset:wanted])
        return self._scored(searcher, _best(searcher, self._of_sessions(match, selection), limit, offset))

    def in_time_order(self, match: Match, where: IndexFilter, limit: int, *, newest: bool) -> list[Place]:
        searcher = self._searcher
        narrowed = self._narrowed(match, where)
        order = Order.Desc if newest else Order.Asc
        with reading_files():
            hits = searcher.search(narrowed, limit, count=False, order_by_field="at", order=order).hits
        return [place for place, _ in self._scored(searcher, hits)]

    def counts(self, terms: Sequence[Term], where: IndexFilter) -> TermCounts:
        # In one pass, since looking up the filter's sessions takes far longer than counting a word.
        filters = ["*", *(f"text:{_quoted(self.kind.spelling(term))}" for term in terms)]
        asked = {str(number): {"filter": text} for number, text in enumerate(filters)}
        narrowed = self._narrowed(Match.all_query(), where)
        with reading_files():
            found = self._searcher.aggregate(narrowed, asked)
        documents, *holding = (found[name]["doc_count"] for name in asked)
        return TermCounts(documents, dict(zip(terms, holding, strict=True)))

    def _word(self, spelled: str) -> Match:
        return Match.term_query(self._schema, "text", spelled, "freq")

    def _scored(self, searcher: tantivy.Searcher, hits: Hits) -> list[Scored]:
        columns = [_column(searcher, name, hits) for name in self._place_columns]
        scores = [score for score, _ in hits]
        return list(zip(map(Place.unpacked, *columns), scores, strict=True))

    def _narrowed(self, match: Match, where: IndexFilter) -> Match:
        selection = self._select(where)
        return self._of_sessions(self._of_entries(match, where, selection), selection)

    def _of_entries(self, match: Match, where: IndexFilter, selection: Selection) -> Match:
        if where.excluded:
            match = match.and_must_not_match(self._among("session", list(where.excluded)))
        if self.kind is CHAPTERS:  # a chapter spans roles and times; it only ranks what entries found
            return match
        if not where.roles >= self.kind.roles:
            match = self.both(match, self._among("role", where.role_bits))
        if selection.checks_time:
            match = self.both(match, _unscored(_between(self._schema, "at", where.since, where.until)))
        return match

    def _of_sessions(self, match: Match, selection: Selection) -> Match:
        if selection.sessions is None:
            return match
        return self.both(match, self._among("session", selection.sessions.tolist()))

    def _among(self, field: str, values: Sequence[int]) -> Match:
        return _unscored(Match.term_set_query(self._schema, field, values))


class KeywordWriter:
    """Holds the index's lock until it is finished or closed."""

    def __init__(self, generation: Path, kind: DocumentKind) -> None:
        index = _open(generation, kind)
        self._schema = index.schema
        self._analyzer = kind.analyzer
        self._writer = index.writer(_WRITER_BYTES, 1)
        # A commit that was killed leaves files whose names the same commit, made again, would fail to create.
        self._writer.garbage_collect_files()

    def add(self, row: Row, indexable: str) -> None:
        """Add one document."""
        document = tantivy.Document()
        document.add_text("text", self._analyzer.folded(indexable))
        document.add_integer("session", row.entry >> SEQ_BITS)
        for name, value in zip(Row._fields, row, strict=True):
            document.add_integer(name, value)
        self._writer.add_document(document)

    def remove_sessions(self, sessions: Sequence[int]) -> None:
        """In one query, since each is run against every segment."""
        self._writer.delete_documents_by_query(Match.term_set_query(self._schema, "session", sessions))

    def remove_entries(self, session: int, first: int, last: int = LAST_SEQ) -> None:
        """Remove the documents of the entries from seq `first` to `last`."""
        of_session = Match.term_query(self._schema, "session", session)
        entries = _between(self._schema, "entry", entry_number(session, first), entry_number(session, last))
        self._writer.delete_documents_by_query(of_session.and_must_match(entries))

    def commit(self) -> None:
        """Make the changes durable."""
        self._writer.commit()

    def finish(self) -> None:
        """Let its merges end and free its lock. It takes no more documents."""
        self._writer.wait_merging_threads()

    def close(self) -> None:
        """Drop what is not committed, stop its threads and free its lock, even if a traceback still holds it."""
        del self._writer  # Tantivy closes a writer only as it is dropped


def create_keywords(generation: Path, kind: DocumentKind) -> None:
    """Make an empty index of this kind."""
    schema = tantivy.SchemaBuilder()
    schema.add_text_field(
        "text", tokenizer_name=_ANALYZER, index_option="position" if kind.positions else "freq"
    )
    # Signed, because deleting by an unsigned term silently does nothing.
    schema.add_integer_field("session", indexed=True)
    for name in Row._fields:
        schema.add_integer_field(name, indexed=name == "role", fast=name != "role")
    folder = generation / kind.name
    folder.mkdir()
    tantivy.Index(schema.build(), str(folder))


def check_keywords(generation: Path, kind: DocumentKind) -> None:
    """Raises if a file has gone, or no longer matches the checksum in its footer."""
    _open(generation, kind)
    folder = generation / kind.name
    for segment in json.loads((folder / "meta.json").read_bytes())["segments"]:
        name = segment["segment_id"].replace("-", "")
        # Tantivy opens a segment that has lost its positions, and fails only when searched.
        for path in {folder / f"{name}.pos", *folder.glob(f"{name}.*")}:
            data = memoryview(path.read_bytes())
            (footer_size,) = struct.unpack("<I", data[-8:-4])
            end = len(data) - 8 - footer_size
            if json.loads(bytes(data[end:-8]))["crc"] != zlib.crc32(data[:end]):
                raise ValueError(f"{path.name} does not match its checksum")


def _open(generation: Path, kind: DocumentKind) -> tantivy.Index:
    index = tantivy.Index.open(str(generation / kind.name))
    index.register_tokenizer(_ANALYZER, kind.analyzer.splitter)
    index.config_reader("manual")
    return index


def _best(searcher: tantivy.Searcher, match: Match, limit: int, offset: int = 0) -> Hits:
    with reading_files():
        return searcher.search(match, limit, count=False, offset=offset).hits


def _column(searcher: tantivy.Searcher, name: str, hits: Hits) -> list[int]:
    with reading_files():
        return cast("list[int]", searcher.fast_field_values(name, [address for _, address in hits]))


def _admitted(searcher: tantivy.Searcher, hits: Hits, selection: Selection) -> Mask:
    entries = np.array(_column(searcher, "entry", hits), np.int64)
    return selection.admits(entries >> SEQ_BITS)


def _quoted(word: str) -> str:
    """In Tantivy's query language."""
    escaped = word.replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"'


def _unscored(match: Match) -> Match:
    return Match.const_score_query(match, 0)


def _between(schema: tantivy.Schema, field: str, low: int, high: int) -> Match:
    return Match.range_query(schema, field, tantivy.FieldType.Integer, low, high)
