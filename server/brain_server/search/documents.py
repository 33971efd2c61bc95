"""What the index is given for a session's entries."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from brain_server.search import words
from brain_server.search.embedded.keywords import CHAPTERS, EDITS, PHRASE_WORDS, PROSE, TOOLS, DocumentKind
from brain_server.search.lines import changed_lines, file_word, line_word
from brain_server.search.places import PROSE_ROLES, Place, digest_of
from brain_server.search.sentences import Span, passages
from brain_server.store.sessions import StoredEntry, StoredSession
from brain_sync.format.edits import edits_in
from brain_sync.format.sessions import Role

CHAPTER_ENTRIES = 128
RUN_ON_CHARS = 400

_CHAPTER_CHARS_PER_ENTRY = 8_000
_TOOL_PIECE_CHARS = 8_000
_RUN_ON = re.compile(rf"(?:[\W_]*+[^\W_]++){{0,{PHRASE_WORDS}}}")


class Document(Struct, gc=False):
    kind: DocumentKind
    place: Place
    role: Role
    at: int
    indexable: str
    passage: str = ""  # the text to embed, for prose


class FailedCall(NamedTuple):
    """It failed or was refused, so it changed no file and its EDITS document must go."""

    session: int
    seq: int


def chapter_documents(
    session: StoredSession, first: int, first_new: int, entries: list[StoredEntry]
) -> Iterator[Document | FailedCall]:
    """For the entries of the chapter that starts at seq `first`: those from `first_new` on, and the whole."""
    prose: list[str] = []
    for entry in entries:
        is_new, is_said = entry.seq >= first_new, entry.role in PROSE_ROLES
        if entry.is_traffic or not (is_new or is_said):
            continue
        if entry.role not in PROSE.roles:
            yield from _tool_documents(entry)
            continue
        for start, end, indexable in pieces_of(entry):
            if is_new:
                text, opens = entry.text[start:end].strip(), is_said and first == 0 and not prose
                place = Place(entry.session_id, entry.seq, start, end, digest_of(text), opens)
                yield Document(PROSE, place, entry.role, entry.at, indexable, text)
            if is_said and start < _CHAPTER_CHARS_PER_ENTRY:
                prose.append(indexable)
            elif not is_new:
                break
    chapter = "\n".join([words.indexable(session.title), *prose] if first == 0 else prose)
    yield Document(CHAPTERS, Place(session.id, first), Role.SUMMARY, session.started_at, chapter)


def _tool_documents(entry: StoredEntry) -> Iterator[Document | FailedCall]:
    for start, end, indexable in pieces_of(entry):
        yield Document(TOOLS, Place(entry.session_id, entry.seq, start, end), entry.role, entry.at, indexable)
    if entry.status and entry.answers is not None:
        yield FailedCall(entry.session_id, entry.answers)
    if lines := edit_words(entry):
        yield Document(EDITS, Place(entry.session_id, entry.seq), entry.role, entry.at, lines)


def pieces_of(entry: StoredEntry) -> Iterator[tuple[int, int, str]]:
    """Spans that cover the entry, each with the text to index for it.

    That text runs on for a few words, so that a phrase is found even where a cut goes through it.
    """
    text = entry.text
    for start, end in passages(text) if entry.role in PROSE.roles else _runs_of_lines(text):
        run_on = end < len(text) and _RUN_ON.match(text, end, end + RUN_ON_CHARS)
        yield start, end, words.indexable(text[start : run_on.end() if run_on else end])


def edit_words(entry: StoredEntry) -> str:
    """A word for each file that the entry edits, and for each line that it adds or removes; else empty."""
    found: set[str] = set()
    for edit in edits_in(entry.role, entry.tool, entry.text):
        added, removed = changed_lines(edit)
        found.update(map(line_word, added | removed), [file_word(edit.path)])
    return " ".join(found)


def _runs_of_lines(text: str) -> Iterator[Span]:
    start = 0
    while len(text) - start > _TOOL_PIECE_CHARS:
        window = start + _TOOL_PIECE_CHARS // 2, start + _TOOL_PIECE_CHARS
        end = text.rfind("\n", *window) + 1 or text.rfind(" ", *window) + 1 or window[1]
        yield start, end
        start = end
    if text:
        yield start, len(text)
