"""Any text is a query. Only double quotes mean something: what they enclose must occur."""

import re
import unicodedata
from dataclasses import dataclass
from typing import NamedTuple

from brain_server.search import words

_QUOTED = re.compile(r'["“„]([^"“”„]*)["”“]')
_COMPOUND = re.compile(r"[^\W_]+(?:(?:[_./:-]+)[^\W_]+)+")
_RUN_WORDS = 4
_MOST_RUNS = 4


class Term(NamedTuple):
    word: str  # lower case, as tool text is indexed
    stem: str  # as prose is


@dataclass(frozen=True)
class Phrase:
    text: str
    pattern: re.Pattern[str]
    folded: re.Pattern[str]  # a plain literal, which rules out most texts many times faster

    @classmethod
    def of(cls, text: str) -> "Phrase":
        """Letter case and the kind of white space may differ. It may start or end at a camelCase hump."""
        composed = unicodedata.normalize("NFC", text)
        start = r"(?:(?<![A-Za-z0-9])|(?<![A-Z])(?=[A-Z]))" if text[0].isascii() and text[0].isalnum() else ""
        end = "(?![a-z0-9])" if text[-1].isascii() and text[-1].isalnum() else ""
        return cls(
            text,
            re.compile(f"{start}(?i:{_literal(composed)}){end}"),
            re.compile(_literal(composed.casefold())),
        )

    def occurs_in(self, text: str) -> bool:
        composed = unicodedata.normalize("NFC", text)
        return bool(self.folded.search(composed.casefold()) and self.pattern.search(composed))


def _literal(text: str) -> str:
    return r"\s+".join(map(re.escape, text.split()))


@dataclass(frozen=True)
class Query:
    text: str
    terms: tuple[Term, ...]
    phrases: tuple[Phrase, ...]

    @classmethod
    def parse(cls, text: str) -> "Query":
        phrases = tuple(Phrase.of(quoted.strip()) for quoted in _QUOTED.findall(text) if quoted.strip())
        found = words.EXACT.analyze(f"{words.spaced(text)} {' '.join(words.name_parts(text))}")
        telling = [word for word in found if word not in words.STOPWORDS] or found
        terms = {stem: Term(word, stem) for word in telling for stem in words.STEMMED.analyze(word)[:1]}
        return cls(text, tuple(terms.values()), phrases)

    def runs(self) -> list[str]:
        """Stretches worth seeking word for word: names, paths, and pieces of a longer message."""
        tokens = (
            []
            if words.CJK_RUN.search(self.text)
            else words.WORD.findall(self.text)[: _RUN_WORDS * _MOST_RUNS]
        )
        pieces = max(1, len(tokens) // _RUN_WORDS)
        stretches = [
            " ".join(tokens[n * len(tokens) // pieces : (n + 1) * len(tokens) // pieces])
            for n in range(pieces)
        ]
        compounds = [" ".join(words.WORD.findall(name)) for name in _COMPOUND.findall(self.text)[:_MOST_RUNS]]
        return [
            run
            for run in dict.fromkeys([*compounds, *stretches])
            if sum(word not in words.STOPWORDS for word in run.lower().split()) > 1
        ]

    def accepts(self, text: str) -> bool:
        return all(phrase.occurs_in(text) for phrase in self.phrases)
