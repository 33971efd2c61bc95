"""What the index is given for a session's entries."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from msgspec import Struct

from brain_server.search import words
from brain_server.search.embedding import Embedder, quantize
from brain_server.search.kinds import (
    CHAPTERS,
    COMMANDS,
    EDITS,
    FAILURES,
    PHRASE_WORDS,
    PROSE,
    TOOLS,
    DocumentKind,
)
from brain_server.search.lines import edit_words
from brain_server.search.places import PROSE_ROLES, Place, Row, Voice, digest_of
from brain_server.search.runs import command_documents, error_documents, run_of
from brain_server.search.sentences import Span, passages
from brain_server.store.sessions import Sessions, StoredEntry, StoredSession
from brain_sync.format.sessions import Role

CHAPTER_ENTRIES = 128
RUN_ON_CHARS = 400

_CHAPTER_CHARS_PER_ENTRY = 8_000
_TOOL_PIECE_CHARS = 8_000
_REMEMBERED_CHARS = 3_000_000  # of texts whose pieces and vectors are kept, in case they come again
_RUN_ON = re.compile(rf"(?:[\W_]*+[^\W_]++){{0,{PHRASE_WORDS}}}")


class Piece(Struct, gc=False):
    """A stretch of a text, with what is indexed for it."""

    start: int
    end: int
    indexable: str  # runs on for a few words, so that a phrase is found even where a cut goes through it
    digest: int = 0  # none for tool text


class Document(Struct, gc=False):
    kind: DocumentKind
    row: Row
    indexable: str


@dataclass
class Chapter:
    """All that changes in the index for up to CHAPTER_ENTRIES entries of a session."""

    documents: list[Document] = field(default_factory=list)
    vectors: dict[int, bytes] = field(default_factory=dict)  # the static model's, by a passage's digest
    # Indexed earlier, and shown wrong by a new entry. An entry's documents of one kind go together.
    outdated: list[tuple[DocumentKind, Row]] = field(default_factory=list)
    last_at: int = 0  # the time of its latest entry

    def add_derived(self, kind: DocumentKind, entry: StoredEntry, found: Iterable[tuple[int, str]]) -> None:
        """Add a document for each digest and its words, of a kind that is not cut from the entry's text."""
        for digest, indexable in dict(found).items():
            row = Place(entry.session_id, entry.seq, digest=digest).row(entry.role, entry.at)
            self.documents.append(Document(kind, row, indexable))


class ChapterMaker:
    """Makes documents, and cuts, hashes and embeds a text only once however often it comes."""

    def __init__(self, sessions: Sessions, embedder: Embedder | None) -> None:
        self._sessions = sessions
        self._embedder = embedder
        self._pieces: dict[tuple[str, DocumentKind], list[Piece]] = {}
        self._remembered_chars = 0
        self._vectors: dict[int, bytes] = {}

    def chapter(self, session: StoredSession, first_new: int, end: int) -> Chapter:
        """For the entries from `first_new` up to `end`, which lie in one chapter, and for that as a whole."""
        first = chapter_start(first_new)
        entries = [entry for entry in self._sessions.stream(session, first, end) if not entry.is_traffic]
        chapter = Chapter()
        self._add_pieces(chapter, entries, first_new)
        self._add_whole(chapter, session, entries, first)
        self._add_derived(chapter, session, entries, first_new)
        return chapter

    def _add_pieces(self, chapter: Chapter, entries: list[StoredEntry], first_new: int) -> None:
        """A document for each piece of the new entries, and a vector for each that is a passage."""
        calls = {entry.seq for entry in entries if entry.role is Role.TOOL_CALL}
        opening = self._first_said(entries) if first_new < CHAPTER_ENTRIES else None
        passage_texts: dict[int, str] = {}
        for entry in entries:
            voice = _voice_of(entry, entry.seq + 1 in calls)
            # Only the call that follows it shows a reply to have been a remark.
            is_recast = voice is Voice.REMARK and entry.seq + 1 == first_new
            if entry.seq < first_new and not is_recast:
                continue
            kind = PROSE if entry.role in PROSE.roles else TOOLS
            for piece in self._pieces_of(entry, kind):
                opens = entry is opening and piece.start == 0
                row = _row(entry, piece, Voice.OPENING if opens else voice)
                chapter.documents.append(Document(kind, row, piece.indexable))
                if is_recast:
                    chapter.outdated.append((kind, row if opens else _row(entry, piece, Voice.OTHER)))
                if piece.digest:
                    passage_texts[piece.digest] = entry.text[piece.start : piece.end].strip()
        chapter.vectors = self._embedded(passage_texts)

    def _first_said(self, entries: list[StoredEntry]) -> StoredEntry | None:
        said = (entry for entry in entries if entry.role in PROSE_ROLES and self._pieces_of(entry, PROSE))
        return next(said, None)

    def _add_whole(
        self, chapter: Chapter, session: StoredSession, entries: list[StoredEntry], first: int
    ) -> None:
        """One document for all that was said in the chapter."""
        said = [words.indexable(session.title)] if first == 0 else []
        for entry in entries:
            if entry.role in PROSE_ROLES:
                pieces = self._pieces_of(entry, PROSE)
                said += [piece.indexable for piece in pieces if piece.start < _CHAPTER_CHARS_PER_ENTRY]
        times = [entry.at for entry in entries] or [session.started_at]
        row = Place(session.id, first).row(Role.SUMMARY, min(times))
        chapter.documents.append(Document(CHAPTERS, row, "\n".join(said)))
        chapter.last_at = max(times)

    def _add_derived(
        self, chapter: Chapter, session: StoredSession, entries: list[StoredEntry], first_new: int
    ) -> None:
        new = [entry for entry in entries if entry.seq >= first_new]
        by_seq: dict[int | None, StoredEntry] = {entry.seq: entry for entry in entries}
        answered = {entry.answers for entry in new if entry.answers is not None}
        earlier = [(session.id, seq) for seq in answered if seq not in by_seq]
        by_seq |= {call.seq: call for call in self._sessions.stream_at(earlier)}
        # A call that failed or was refused changed no file.
        failed = {entry.answers for entry in new if entry.status and entry.answers is not None}
        for seq in failed:
            if seq < first_new:
                chapter.outdated.append((EDITS, Place(session.id, seq).row(Role.TOOL_CALL, 0)))
        for entry in new:
            if entry.edits and entry.seq not in failed:
                chapter.add_derived(EDITS, entry, [(0, edit_words(entry.edits))])
            if run := run_of(entry, by_seq.get(entry.answers)):
                chapter.add_derived(FAILURES, entry, error_documents(run))
                chapter.add_derived(COMMANDS, entry, command_documents(run))

    def _pieces_of(self, entry: StoredEntry, kind: DocumentKind) -> list[Piece]:
        key = (entry.text, kind)
        pieces = self._pieces.get(key)
        if pieces is None:
            if self._remembered_chars > _REMEMBERED_CHARS:
                self._pieces.clear()
                self._vectors.clear()
                self._remembered_chars = 0
            pieces = pieces_of(entry.text, kind)
            self._pieces[key] = pieces
            self._remembered_chars += len(entry.text)
        return pieces

    def _embedded(self, texts: dict[int, str]) -> dict[int, bytes]:
        if not self._embedder:
            return {}
        unseen = [digest for digest in texts if digest not in self._vectors]
        if unseen:
            codes = quantize(self._embedder.encode([texts[digest] for digest in unseen]))
            # A passage in a language that this model lacks still needs a vector, to wait for the encoder.
            codes[~codes.any(axis=1), -1] = 1
            self._vectors.update(zip(unseen, map(bytes, codes), strict=True))
        return {digest: self._vectors[digest] for digest in texts}


def chapter_start(seq: int) -> int:
    """The first `seq` of the chapter that holds this one."""
    return seq - seq % CHAPTER_ENTRIES


def pieces_of(text: str, kind: DocumentKind) -> list[Piece]:
    """Pieces that cover the text: passages of prose, or runs of lines of anything else."""
    if kind is TOOLS:
        return [Piece(start, end, _indexable(text, start, end)) for start, end in _runs_of_lines(text)]
    return [
        Piece(start, end, _indexable(text, start, end), digest_of(text[start:end].strip()))
        for start, end in passages(text)
    ]


def _row(entry: StoredEntry, piece: Piece, voice: Voice) -> Row:
    place = Place(entry.session_id, entry.seq, piece.start, piece.end, piece.digest, voice)
    return place.row(entry.role, entry.at)


def _voice_of(entry: StoredEntry, precedes_a_call: bool) -> Voice:
    if entry.role is Role.USER:
        return Voice.REQUEST
    return Voice.REMARK if entry.role is Role.ASSISTANT and precedes_a_call else Voice.OTHER


def _indexable(text: str, start: int, end: int) -> str:
    if end < len(text) and (run_on := _RUN_ON.match(text, end, end + RUN_ON_CHARS)):
        end = run_on.end()
    return words.indexable(text[start:end])


def _runs_of_lines(text: str) -> Iterator[Span]:
    start = 0
    while len(text) - start > _TOOL_PIECE_CHARS:
        earliest = start + _TOOL_PIECE_CHARS // 2
        latest = start + _TOOL_PIECE_CHARS
        end = text.rfind("\n", earliest, latest) + 1 or text.rfind(" ", earliest, latest) + 1 or latest
        yield start, end
        start = end
    if text:
        yield start, len(text)
