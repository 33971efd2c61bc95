"""The part of an entry that shows why it matched."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from itertools import islice
from typing import NamedTuple

from brain_server.search import words
from brain_server.search.query import Query, Term

_REST_OF_WORD = re.compile(r"(?<=[A-Z])[A-Z]+(?![a-z])|[a-zß-öø-ÿа-яёА-ЯЁ]+")  # up to a camelCase hump
_MOST_MATCHES = 400
_MOST_PHRASES = 20
_LONGEST_WORD = 130
_PHRASE_WORTH = 1_000  # more than any words are
_SNAP_CHARS = 20  # an excerpt gives up so many to begin or end at a space


class Found(NamedTuple):
    start: int
    end: int
    term: Term | None  # None for a phrase


class Highlighter:
    """Finds a query's words in text as the index would: by stem, and inside camelCase names."""

    def __init__(
        self,
        query: Query,
        weights: Mapping[Term, float] | None = None,
        closest: Callable[[str], int] = lambda _: 0,
    ) -> None:
        """`closest` says where to begin quoting a text that has none of the words."""
        self._query = query
        self._weights = weights or {}
        self._closest = closest
        self._terms = {term.stem: term for term in (*self._weights, *query.terms)}
        # Stemming rewrites at most a word's last letter or two, so what comes before them can be sought.
        starts = {_shared_start(term) for term in self._terms.values()}
        self._starts = sorted(starts, key=len, reverse=True)[:100]
        self._known: dict[str, Term | None] = {}

    def find(self, text: str) -> list[Found]:
        """In order of position."""
        found = [
            Found(*match.span(), None)
            for phrase in self._query.phrases[:_MOST_PHRASES]
            for match in islice(phrase.pattern.finditer(text), 50)
        ]
        folded = _fold(text)
        for start in self._starts:
            position = folded.find(start)
            for _ in range(_MOST_MATCHES):
                if position < 0:
                    break
                word = self._word_at(text, folded, position, position + len(start))
                if word:
                    found.append(word)
                position = folded.find(start, position + len(start))
        return sorted(set(found), key=lambda match: (match.start, -match.end))

    def excerpt(self, text: str, width: int) -> str:
        """About `width` characters round the richest cluster of matches."""
        if len(text) <= width:
            return text.strip()
        cluster = self._best_cluster(self.find(text), width * 3 // 4)
        if cluster:
            first, last = cluster
        else:
            first = self._closest(text)
            last = first + width
        lead_in = max(0, width - (last - first)) // 3
        start = max(0, min(first - lead_in, len(text) - width))
        if start > 0:
            start = max(start, text.find(" ", start, min(first, start + _SNAP_CHARS)) + 1)
        end = start + width
        opening = "…" if start else ""
        if end >= len(text):
            return opening + text[start:].strip()
        space = text.rfind(" ", max(last, end - _SNAP_CHARS), end)
        if space >= 0:
            end = space
        return f"{opening}{text[start:end].strip()}…"

    def _word_at(self, text: str, folded: str, start: int, end: int) -> Found | None:
        if not words.UNSPACED_RUN.match(text, start):
            before = text[start - 1 : start]
            if before.isalnum() and before.isascii() and not text[start].isupper():
                return None
            if rest := _REST_OF_WORD.match(text, end, start + _LONGEST_WORD):
                end = rest.end()
        word = folded[start:end]
        if word not in self._known:
            self._known[word] = self._terms.get("".join(words.STEMMED.analyze(word)))
        term = self._known[word]
        return Found(start, end, term) if term else None

    def _best_cluster(self, found: list[Found], width: int) -> tuple[int, int] | None:
        """The stretch of at most this width whose distinct words are worth most."""
        best = None
        best_worth = 0.0
        end = 0
        inside = Counter[Term | None]()
        for first in found:
            while end < len(found) and (found[end].end - first.start <= width or found[end] is first):
                inside[found[end].term] += 1
                end += 1
            worth = sum(self._worth(term) for term, count in inside.items() if count)
            if worth > best_worth:
                best = (first.start, found[end - 1].end)
                best_worth = worth
            inside[first.term] -= 1
        return best

    def _worth(self, term: Term | None) -> float:
        return self._weights.get(term, 1) if term else _PHRASE_WORTH


def _shared_start(term: Term) -> str:
    shared = len(term.stem)
    while not term.word.startswith(term.stem[:shared]):
        shared -= 1
    if shared > 3 and term.stem[shared - 1] in "ie":  # "retri" stands for "retry", and "time" for "timing"
        shared -= 1
    return term.stem[:shared] or term.word


def _fold(text: str) -> str:
    """Lower case without accents, character for character, so that offsets hold."""
    if text.isascii():
        return text.lower()
    return text.translate({ord(char): _fold_character(char) for char in set(text)})


def _fold_character(char: str) -> str:
    if words.UNSPACED_RUN.match(char):
        return char
    folded = "".join(words.EXACT.analyze(words.spaced(char)))
    return folded[:1] or char
