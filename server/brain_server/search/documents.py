"""What the keyword indexes are given for one entry."""

import re
from collections.abc import Iterator

from brain_server.search import words
from brain_server.search.keywords import PHRASE_WORDS, PROSE
from brain_server.search.lines import changed_lines, file_word, line_word
from brain_server.search.sentences import Span, passages
from brain_server.store.sessions import StoredEntry
from brain_sync.format.edits import edits_in

RUN_ON_CHARS = 400

_TOOL_PIECE_CHARS = 8_000
_RUN_ON = re.compile(rf"(?:[\W_]*+[^\W_]++){{0,{PHRASE_WORDS}}}")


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
