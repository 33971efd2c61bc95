"""A sentence as a row of tagged words."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from brain_server.memory.terms import COMPOUND, PHRASES, is_code, stem, term, terms, vocabulary
from brain_server.memory.terms.quantities import Quantity, quantity_at
from brain_server.search.words import CJK_RUN

_TOKEN = re.compile(
    r"(?P<code>`[^`\n]{1,80}`|(?<!\w)(?:--?|[/.~]{1,3})[a-z][\w./=-]{0,200}\w)"
    r"|(?P<idiom>(?:(?:going|moving) forward|from (?:now|here|today) on|from today|these days|for good"
    r"|at this point|after all|(?<=is )the one|in fact|[a-z]{2,6}n['’]t|let['’]s|(?<=\w)['’](?:s|re|ve|ll|d|m))\b)"
    rf"|{COMPOUND.pattern}|(?P<mark>[,;:()=—–→]|->|(?<=\s)--?(?=\s))|[$€£¥]",
    re.IGNORECASE,
)
_PLACE = re.compile(r"in (?:[A-Z]|place\b)")  # "logged in Splunk" is no login
_STRESSED = ("I", "NOT", "MUST", "NEVER", "NOW", "ONLY", "NO", "DO")


class Tag(Enum):
    WORD = auto()  # a noun, adjective or verb
    NAME = auto()  # code, or capitalised anywhere but at the start of a sentence
    QUANTITY = auto()
    FUNCTION = auto()
    MARK = auto()


class Token(NamedTuple):
    text: str  # in lower case
    start: int
    tag: Tag
    stem: str = ""
    term: str = ""
    quantity: Quantity | None = None

    @property
    def is_content(self) -> bool:
        return self.tag is Tag.WORD or self.tag is Tag.NAME

    @property
    def is_past(self) -> bool:
        word = self.text.partition(" ")[0]
        return word in vocabulary.IRREGULAR_PAST or (word.endswith("ed") and not word.endswith("eed"))


def tokens(sentence: str) -> list[Token]:
    """A quantity is one token, and so is a known phrase such as "time out"."""
    found: list[Token] = []
    position = 0
    while match := _TOKEN.search(sentence, position):
        if measured := quantity_at(sentence, match.start()):
            quantity, position = measured
            text = sentence[match.start() : position].lower()
            found.append(Token(text, match.start(), Tag.QUANTITY, text, text, quantity))
            continue
        position = match.end()
        for token in _read(match, opening=not found or found[-1].text == ":"):
            phrase = f"{found[-1].stem}_{token.stem}" if found else ""
            if phrase in PHRASES and not _PLACE.match(sentence, token.start):
                first = found.pop()
                token = Token(f"{first.text} {token.text}", first.start, Tag.WORD, phrase, term(phrase))
            found.append(token)
    return found


def _read(match: re.Match[str], *, opening: bool) -> Iterator[Token]:
    spelled, start = match[0], match.start()
    lower = spelled.lower().replace("’", "'")
    if match["mark"] or match["idiom"]:
        yield Token(lower, start, Tag.MARK if match["mark"] else Tag.FUNCTION)
    elif (inner := COMPOUND.search(spelled)) and is_code(inner[0]):
        yield Token(lower, start, Tag.NAME, lower, term(inner[0].lower()))
    elif CJK_RUN.search(spelled):
        yield from (Token(part, start, Tag.WORD, part, part) for part in sorted(terms(spelled)))
    elif inner:
        for part in filter(None, inner[0].split("-")):
            word, is_capitalised = part.lower(), part[0].isupper() and (not opening or part[1:2].isupper())
            is_name = match["code"] or (is_capitalised and part not in _STRESSED)
            tag = Tag.NAME if is_name else Tag.FUNCTION if word in vocabulary.FUNCTION_WORDS else Tag.WORD
            yield Token(word, start, tag, base := stem(word), term(base))
            start += len(part) + 1
