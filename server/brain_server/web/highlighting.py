"""Colours for code, and marks for the words that a search matched."""

import html
import re
from collections.abc import Iterable
from functools import cache
from itertools import groupby, islice
from time import thread_time

from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Token, _TokenType

from brain_server.search.excerpts import Highlighter
from brain_server.search.query import Query

_MOST_MARKS = 200  # in one text
# Lexers are regular expressions, which cannot be interrupted. Only these are trusted with hostile text, and
# only with this much of it. C's can backtrack for seconds, so its family borrows Java's.
_LONGEST_CODE = 4_000
_LANGUAGES = {
    "bash": "sh shell zsh console",
    "css": "scss",
    "diff": "patch",
    "go": "golang",
    "java": "c cpp csharp kotlin",
    "javascript": "js jsx mjs",
    "json": "jsonc jsonl",
    "python": "py python3",
    "rust": "rs",
    "sql": "postgresql",
    "toml": "",
    "typescript": "ts tsx",
    "xml": "html svg",
    "yaml": "yml",
}
_LEXER_NAMES = {alias: name for name, aliases in _LANGUAGES.items() for alias in (name, *aliases.split())}
_CLASSES = {
    Token.Comment: "t-comment",
    Token.Generic.Subheading: "t-comment",
    Token.Keyword: "t-keyword",
    Token.Operator.Word: "t-keyword",
    Token.Literal.String: "t-string",
    Token.Generic.Inserted: "t-string",
    Token.Literal.Number: "t-number",
    Token.Name.Function: "t-name",
    Token.Name.Class: "t-name",
    Token.Name.Tag: "t-name",
    Token.Generic.Deleted: "t-deleted",
}


class Marker:
    """Called with text, it gives HTML in which what was sought is marked. This one seeks nothing."""

    def spans(self, text: str) -> Iterable[tuple[int, int]]:
        return ()

    def first(self, text: str) -> int:
        """Where the first match starts, or -1."""
        return next((start for start, _ in self.spans(text)), -1)

    def __call__(self, text: str) -> Markup:
        pieces, done = list[str](), 0
        for start, end in islice(self.spans(text), _MOST_MARKS):
            if start >= done:
                pieces += [escape(text[done:start]), f"<mark>{escape(text[start:end])}</mark>"]
                done = end
        return Markup("".join([*pieces, escape(text[done:])])) if pieces else escape(text)


class QueryMarker(Marker):
    """Seeks a query's words as search does: by stem, and inside camelCase names."""

    def __init__(self, query: str) -> None:
        self._highlighter = Highlighter(Query.parse(query))

    def spans(self, text: str) -> Iterable[tuple[int, int]]:
        return ((found.start, found.end) for found in self._highlighter.find(text))


class LiteralMarker(Marker):
    """Seeks text as it was typed, in any letter case."""

    def __init__(self, sought: str) -> None:
        self._pattern = re.compile(re.escape(sought), re.IGNORECASE)

    def spans(self, text: str) -> Iterable[tuple[int, int]]:
        return (match.span() for match in self._pattern.finditer(text))


UNMARKED = Marker()


def coloured(code: str, language: str, deadline: float, marked: Marker = UNMARKED) -> Markup:
    """Left plain if the language is not known, the code is long, or the thread's CPU time passes `deadline`.

    Code with a match is left plain too, since colours would cut the match into pieces.
    """
    name = _LEXER_NAMES.get(language.lower())
    if not name or len(code) > _LONGEST_CODE or thread_time() > deadline or marked.first(code) >= 0:
        return marked(code)
    pieces = []
    for kind, text in _lexer(name).get_tokens(code):
        if thread_time() > deadline:
            return escape(code)
        pieces.append((_class_of(kind), text))
    runs = (
        (style, "".join(text for _, text in run)) for style, run in groupby(pieces, lambda piece: piece[0])
    )
    return Markup(
        "".join(
            f'<span class="{style}">{html.escape(text)}</span>' if style else html.escape(text)
            for style, text in runs
        )
    )


@cache
def _lexer(name: str) -> Lexer:
    return get_lexer_by_name(name, stripnl=False, ensurenl=False)


@cache
def _class_of(kind: _TokenType) -> str:
    return next((_CLASSES[family] for family in reversed(kind.split()) if family in _CLASSES), "")
