"""Text as sentences of tagged words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from brain_server.memory.language import lexicon, quantities
from brain_server.memory.language.quantities import Quantity
from brain_server.memory.language.terms import CHUNK, chunk_terms, is_code, phrase, term

_SENTENCE_END = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<![.!?])[.!?]+[)\"”*]*(?:\s+|\Z)|[。！？]|\n\s*"
)
_TOKEN = re.compile(
    r"(?P<code>`[^`\n]{1,80}`|(?<!\w)(?:--?|[/.~]{1,3})[A-Za-z][\w./=-]*\w)"
    r"|(?P<short>(?:going|moving) forward\b|\w+n['’]t\b|let['’]s\b|(?<=\w)['’](?:s|re|ve|ll|d|m)\b)"
    rf"|(?P<chunk>{CHUNK.pattern})|(?P<mark>[,;:()=—–→]|->|(?<=\s)-+(?=\s))|[$€£¥]",
    re.IGNORECASE,
)
_PLACE = re.compile(r"in (?:[A-Z]|place\b)")  # "logged in Neptune" is no login


class Tag(Enum):
    WORD = auto()  # a noun or an adjective, until it is found to be the verb
    VERB = auto()
    NAME = auto()
    QUANTITY = auto()
    FUNCTION = auto()
    MARK = auto()


@dataclass(slots=True)
class Token:
    text: str  # in lower case
    start: int
    tag: Tag
    term: str = ""
    quantity: Quantity | None = None
    capital: bool = False

    @property
    def is_noun(self) -> bool:
        return self.tag is Tag.WORD or self.tag is Tag.NAME


def sentences(text: str) -> Iterator[tuple[int, int]]:
    """Spans that cover the text, each with the space that follows it."""
    start = 0
    for end in _SENTENCE_END.finditer(text):
        if text[start : end.start()].strip():
            yield start, end.end()
            start = end.end()
    if text[start:].strip():
        yield start, len(text)


def tokens(text: str, start: int, end: int) -> list[Token]:
    """Of one sentence."""
    found: list[Token] = []
    while match := _TOKEN.search(text, start, end):
        if measured := quantities.QUANTITY.match(text, match.start(), end):
            spelled, start = measured[0].lower(), measured.end()
            found.append(Token(spelled, match.start(), Tag.QUANTITY, spelled, quantities.read(measured)))
            continue
        start = match.end()
        for token in _read(match, opening=not found or found[-1].text == ":"):
            free = found and found[-1].tag is not Tag.NAME and not _PLACE.match(text, token.start, end)
            if free and (joined := phrase(found[-1].text, token.text)):
                first = found.pop()
                found.append(Token(f"{first.text} {token.text}", first.start, Tag.WORD, joined))
            else:
                found.append(token)
    return found


def _read(match: re.Match[str], *, opening: bool) -> Iterator[Token]:
    spelled, start = match[0], match.start()
    lower = spelled.lower().replace("’", "'")
    if match["mark"]:
        yield Token(lower, start, Tag.MARK)
    elif match["short"]:
        yield Token(lower, start, Tag.FUNCTION)
    elif match["code"] or is_code(spelled):
        inner = CHUNK.search(spelled)
        if inner and (found := chunk_terms(inner[0])):
            yield Token(lower, start, Tag.NAME, found[0])
    elif not spelled.isascii() and len(found := chunk_terms(spelled)) > 1:
        yield from (Token(part, start, Tag.WORD, part) for part in found)
    elif match["chunk"]:
        for part in filter(None, spelled.split("-")):
            yield _word(part, start, opening=opening)
            start += len(part) + 1


def _word(spelled: str, start: int, *, opening: bool) -> Token:
    lower, capital = spelled.lower(), spelled[0].isupper()
    if lower in lexicon.FUNCTION_WORDS and spelled != "US":
        return Token(lower, start, Tag.FUNCTION)
    named = capital and (not opening or spelled[:2].isupper())
    if not capital and len(lower) > 5 and lower.endswith(("tly", "lly", "ely", "sly", "dly")):
        return Token(
            lower, start, Tag.WORD if lower in lexicon.TELLING_ADVERBS else Tag.FUNCTION, term(lower)
        )
    return Token(lower, start, Tag.NAME if named else Tag.WORD, term(lower), capital=capital)
