"""Any text is a query. Only double quotes mean something: what they enclose must occur."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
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
    def lower_opening(self) -> re.Pattern[str]:
        """As `pattern`, for a text in lower case. It is many times quicker."""
        return re.compile(r"\s++".join(map(re.escape, self._wanted[:_HIGHLIGHTED_CHARS].split())))

    @cached_property
    def _wanted(self) -> str:
        return _lower(_flat(self.text))

    def occurs_in(self, flat: str, lower: str) -> bool:
        """Takes a text with single spaces, and the same in lower case."""
        wanted = self._wanted
        start = -1
        for _ in range(max(_MOST_OCCURRENCES // len(wanted), 10)):
            start = lower.find(wanted, start + 1)
            if start < 0:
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
    if not 0 < offset < len(text):
        return True
    before = text[offset - 1]
    after = text[offset]
    pair = before + after
    if not (pair.isascii() and pair.isalnum()):
        return True
    return after.isupper() and (not before.isupper() or text[offset + 1 : offset + 2].islower())


def terms_of(text: str) -> tuple[Term, ...]:
    """The text's words, once for each stem. Words such as "the" count only if it has no others."""
    found = words.EXACT.analyze(f"{words.spaced(text)} {' '.join(words.name_parts(text))}")
    telling = [word for word in found if word not in words.STOPWORDS] or found
    by_stem = {stem: Term(word, stem) for word in telling for stem in words.STEMMED.analyze(word)[:1]}
    return tuple(by_stem.values())


@dataclass(frozen=True)
class Query:
    text: str
    terms: tuple[Term, ...]
    phrases: tuple[Phrase, ...]

    @classmethod
    def parse(cls, text: str, *, quotes: bool = True) -> "Query":
        """With `quotes` false, quotation marks mean nothing either."""
        quoted = _QUOTED.findall(text) if quotes else []
        phrases = dict.fromkeys(phrase.strip() for phrase in quoted if phrase.strip())
        return cls(text, terms_of(text), tuple(map(Phrase, phrases)))

    def runs(self) -> list[str]:
        """Stretches worth seeking word for word: names, paths, and pieces of a longer message."""
        runs = [" ".join(words.WORD.findall(name)) for name in _COMPOUND.findall(self.text)[:_MOST_RUNS]]
        if not words.UNSPACED_RUN.search(self.text):
            tokens = words.WORD.findall(self.text)[: _RUN_WORDS * _MOST_RUNS]
            pieces = max(1, len(tokens) // _RUN_WORDS)
            cuts = [number * len(tokens) // pieces for number in range(pieces + 1)]
            runs += [" ".join(tokens[start:end]) for start, end in pairwise(cuts)]
        return list(filter(_has_several_words, dict.fromkeys(runs)))

    def names(self) -> list[Term]:
        """Its words that are written as names, such as `Redis` or `WAL`."""
        names = [word for word in _NAME.findall(self.text) if word != word.lower() and len(word) > 1]
        stems = set(words.STEMMED.analyze(" ".join(names)))
        return [term for term in self.terms if term.stem in stems]

    def accepts(self, text: str) -> bool:
        """Whether it has every phrase."""
        unflattened = _lower(words.composed(text))
        if not all(phrase.lower_opening.search(unflattened) for phrase in self.phrases):
            return False
        flat = _flat(text)
        lower = _lower(flat)
        return all(phrase.occurs_in(flat, lower) for phrase in self.phrases)


def _has_several_words(run: str) -> bool:
    telling = [word for word in run.lower().split() if word not in words.STOPWORDS]
    return len(telling) > 1 or bool(words.name_parts(run))
