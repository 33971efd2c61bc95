"""Any text is a query. Only double quotes mean something: what they enclose must occur."""

import re
import unicodedata
from dataclasses import dataclass
from typing import NamedTuple

from brain_server.search import words

_QUOTED = re.compile(r'["“„]([^"“”„]*)["”“]')
_COMPOUND = re.compile(r"[^\W_]+(?:(?:[_./:-]+)[^\W_]+)+")


class Term(NamedTuple):
    word: str  # lower case, as tool text is indexed
    stem: str  # as prose is


@dataclass(frozen=True)
class Phrase:
    text: str
    pattern: re.Pattern[str]

    @classmethod
    def of(cls, text: str) -> "Phrase":
        """Letter case and the kind of white space may differ. It may start or end at a camelCase hump."""
        literal = r"\s+".join(map(re.escape, unicodedata.normalize("NFC", text).split()))
        start = r"(?:(?<![A-Za-z0-9])|(?<![A-Z])(?=[A-Z]))" if text[0].isascii() and text[0].isalnum() else ""
        end = "(?![a-z0-9])" if text[-1].isascii() and text[-1].isalnum() else ""
        return cls(text, re.compile(f"{start}(?i:{literal}){end}"))

    def occurs_in(self, text: str) -> bool:
        return bool(self.pattern.search(unicodedata.normalize("NFC", text)))


@dataclass(frozen=True)
class Query:
    text: str
    terms: tuple[Term, ...]
    phrases: tuple[Phrase, ...]
    compounds: tuple[str, ...]  # names and paths such as `retry_queue` and `src/app.py`

    @classmethod
    def parse(cls, text: str) -> "Query":
        phrases = tuple(Phrase.of(quoted.strip()) for quoted in _QUOTED.findall(text) if quoted.strip())
        found = words.EXACT.analyze(f"{words.spaced(text)} {' '.join(words.name_parts(text))}")
        telling = [word for word in found if word not in words.STOPWORDS] or found
        terms = {stem: Term(word, stem) for word in telling for stem in words.STEMMED.analyze(word)[:1]}
        return cls(text, tuple(terms.values()), phrases, tuple(dict.fromkeys(_COMPOUND.findall(text))))

    def accepts(self, text: str) -> bool:
        return all(phrase.occurs_in(text) for phrase in self.phrases)
