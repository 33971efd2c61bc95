"""Any text is a query. Only double quotes mean something: what they enclose must occur."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from brain_server.search import words

_QUOTED = re.compile(r'["“„]([^"“”„]*)["”“]')
_COMPOUND = re.compile(r"(?<![^\W_])[^\W_]++(?:[_./:-]++[^\W_]++)+")
_NAME = re.compile(r"(?<=[^.!?:\s] )[^\W_]++")  # any word but a sentence's first
_HIGHLIGHTED_CHARS = 100
_MOST_OCCURRENCES = 10_000
_RUN_WORDS = 4
_MOST_RUNS = 4


class Term(NamedTuple):
    word: str  # lower case, as tool text is indexed
    stem: str  # as prose is


@dataclass(frozen=True)
class Phrase:
    """Letter case and the kind of white space may differ. It may start or end at a camelCase hump."""

    text: str

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """Finds its opening in a text as written. Matching a long phrase whole could take quadratic time."""
        opening = words.composed(self.text)[:_HIGHLIGHTED_CHARS]
        return re.compile(r"\s++".join(map(re.escape, opening.split())), re.IGNORECASE)

    @cached_property
    def _wanted(self) -> str:
        return _lower(_flat(self.text))

    def occurs_in(self, flat: str, lower: str) -> bool:
        wanted, start = self._wanted, -1
        for _ in range(max(_MOST_OCCURRENCES // len(wanted), 10)):
            if (start := lower.find(wanted, start + 1)) < 0:
                break
            if _is_edge(flat, start) and _is_edge(flat, start + len(wanted)):
                return True
        return False


def _flat(text: str) -> str:
    return " ".join(words.composed(text).split())


def _lower(text: str) -> str:
    """Character for character, so that offsets hold."""
    return text.replace("İ", "i").lower().replace("ς", "σ")


def _is_edge(text: str, offset: int) -> bool:
    """Whether a word, or a part of a camelCase name, can begin or end there."""
    pair = text[offset - 1 : offset + 1] if offset else ""
    if len(pair) < 2 or not (pair.isascii() and pair.isalnum()):
        return True
    return pair[1].isupper() and (not pair[0].isupper() or text[offset + 1 : offset + 2].islower())


@dataclass(frozen=True)
class Query:
    text: str
    terms: tuple[Term, ...]
    phrases: tuple[Phrase, ...]

    @classmethod
    def parse(cls, text: str, *, quotes: bool = True) -> "Query":
        quoted = dict.fromkeys(map(str.strip, _QUOTED.findall(text) if quotes else ()))
        phrases = tuple(map(Phrase, filter(None, quoted)))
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
            if sum(word not in words.STOPWORDS for word in run.lower().split()) > 1 or words.name_parts(run)
        ]

    def names(self) -> list[Term]:
        """Its words that are written as names, such as `Redis` or `WAL`."""
        names = [word for word in _NAME.findall(self.text) if word != word.lower() and len(word) > 1]
        stems = set(words.STEMMED.analyze(" ".join(names)))
        return [term for term in self.terms if term.stem in stems]

    def accepts(self, text: str) -> bool:
        """Whether it has every phrase."""
        flat = _flat(text)
        lower = _lower(flat)
        return all(phrase.occurs_in(flat, lower) for phrase in self.phrases)
