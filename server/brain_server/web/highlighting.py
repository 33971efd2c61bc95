"""Colours for code."""

import html
from functools import cache
from itertools import groupby
from time import thread_time

from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Token, _TokenType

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


def coloured(code: str, language: str, deadline: float) -> Markup:
    """Left plain if the language is not known, the code is long, or the thread's CPU time passes `deadline`."""
    name = _LEXER_NAMES.get(language.lower())
    if not name or len(code) > _LONGEST_CODE or thread_time() > deadline:
        return escape(code)
    pieces = []
    for kind, text in _lexer(name).get_tokens(code):
        if thread_time() > deadline:
            return escape(code)
        pieces.append((_class_of(kind), text))
    spans = []
    for style, run in groupby(pieces, lambda piece: piece[0]):
        escaped = html.escape("".join(text for _, text in run))
        spans.append(f'<span class="{style}">{escaped}</span>' if style else escaped)
    return Markup("".join(spans))


@cache
def _lexer(name: str) -> Lexer:
    return get_lexer_by_name(name, stripnl=False, ensurenl=False)


@cache
def _class_of(kind: _TokenType) -> str:
    return next((_CLASSES[family] for family in reversed(kind.split()) if family in _CLASSES), "")
