"""The one scorer for records: how much a statement bears on a question, a task, an approach or another statement.

A score is part words and part meaning, from 0 to about 1. Every bar that a score must reach is named here.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from brain_server.memory.records import RecordSet
from brain_server.memory.statements import Statement, order
from brain_server.memory.terms import SLIGHT, Token, terms, tokens
from brain_server.search.embedding import Encoder
from brain_server.search.models import Models

ANSWERS = 0.5  # a question
BEARS = 0.25  # on a task
SAME_TASK = 0.35  # by words alone
SAME_APPROACH = 0.68  # as a dead end's, which signals `tried`
RELATED_APPROACH = 0.6
SAME_SUBJECT = 0.62  # as a later statement
SAME_SUBJECT_CHANGED = 0.4  # as a later statement that seems to tell of a change
DISPUTED = 0.6  # by a statement that gives another value
IN_A_PROMPT = 0.55  # by words alone, for a hint
IN_A_LONG_PROMPT = 0.8
SHARE_OF_THE_BEST = 0.65  # what scores less than this beside the best answer is left out

_MEANING = 0.5  # its share of a score
_ROUGH_TO_CLOSE = 1.4  # puts a score on the scale of the encoder's closeness
_MOST_WORDS = 40
_READ_BY_ENCODER = 9  # the best so many, at some 3 ms each
_ENCODED_CHARS = 300

# What a word weighs, beside an ordinary one.
_NAME = 1.3
_NUMBER = 0.5
_SLIGHT = 0.15
_OBVIOUS = 0.4  # it names the project
_COMMON = 0.18  # how quickly it weighs less as more records have it

# What it is worth to find a word so, beside finding the word itself.
_IN_CONTEXT = 0.8  # in the record's task, tags or files
_ABBREVIATED = 0.8  # as "config" for "configuration"
_SHORTEST_ABBREVIATION = 4

_LONGEST_ACRONYM = 3
_ARTICLES = ("the", "a", "an", "our")
_LINKS = ("for", "of", "in", "on", "to", "at", "from")
_BEFORE_A_VERB = ("we", "i", "you", "to", "they", "it")


class Match(NamedTuple):
    """How much one statement bears on what is sought."""

    statement: Statement
    coverage: float  # the share of the sought words' weight that it has
    closeness: float  # in meaning: 0 if it is unrelated, and 1 for a typical paraphrase
    is_read_closely: bool = False  # by the sentence encoder

    @property
    def score(self) -> float:
        return (1 - _MEANING) * self.coverage + _MEANING * min(self.closeness, 1)

    @property
    def as_approach(self) -> float:
        """Two plans often share words in another sense, so where the encoder has read them it alone decides."""
        return self.closeness if self.is_read_closely else self.score * _ROUGH_TO_CLOSE


class Sought:
    """A text as weighted terms."""

    def __init__(
        self, text: str, records: RecordSet, projects: Collection[str] | None, models: Models
    ) -> None:
        """A term weighs less the more of these projects' records have it."""
        self.text = text
        self._models = models
        self._tokens = tokens(text)
        self._obvious = terms(" ".join(project.rpartition("/")[2] for project in projects or ()))

        weights: dict[str, float] = {}
        for token in self._tokens:
            if token.term:
                weights.setdefault(
                    token.term, _weight(token) * (_OBVIOUS if token.term in self._obvious else 1)
                )
        heaviest = sorted(weights, key=weights.__getitem__, reverse=True)[:_MOST_WORDS]
        self.weights = {
            term: weights[term] / (1 + _COMMON * math.log1p(records.frequency(term, projects)))
            for term in heaviest
        }
        self.weight = sum(self.weights.values())

    def coverage(self, said: frozenset[str], context: frozenset[str] = frozenset()) -> float:
        """The share of its weight that these terms have."""
        found = sum(weight * _worth(term, said, context) for term, weight in self.weights.items())
        return found / (self.weight or 1)

    def matches(self, statements: Iterable[Statement], *, closely: bool = False) -> list[Match]:
        """Best first. Meaning is judged by static vectors, and `closely` by the sentence encoder for the best few."""
        found = []
        for statement in dict.fromkeys(statements):
            coverage = self.coverage(statement.terms, statement.context)
            found.append(Match(statement, coverage, closeness=coverage))
        static = self._models.static
        if found and static:
            found = self._with_meaning(found, static)
        found.sort(key=_rank, reverse=True)

        encoder = self._models.sentence
        if found and encoder and closely:
            found[:_READ_BY_ENCODER] = self._with_meaning(found[:_READ_BY_ENCODER], encoder)
            found.sort(key=_rank, reverse=True)
        return found

    def is_about_another(self, statement: Statement) -> bool:
        """Whether it has another thing in the place of one that is asked about: "for email", and not "for SMS"."""
        asked = _proper_names(self._tokens) - self._obvious
        lacks_a_name = any(not _worth(term, statement.terms, statement.context) for term in asked)
        if lacks_a_name and _proper_names(statement.tokens) - asked:
            return True
        return bool(self._displaced_in(statement))

    def is_twin_of(self, statement: Statement) -> bool:
        """Whether it says the like of another thing. What closes the sought text is its value, and may differ."""
        closing = set()
        for token in reversed(self._tokens):
            if token.term:
                closing.add(token.term)
            elif closing:
                break
        return bool(self._displaced_in(statement) - closing)

    def _displaced_in(self, statement: Statement) -> set[str]:
        """The sought terms that it lacks, and in whose place it has a word that is not sought."""
        sought = frozenset(self.weights)
        taken = {place for place, term in _places(statement.tokens) if not _worth(term, sought)}
        displaced = {term for place, term in _places(self._tokens) if place in taken}
        return {term for term in displaced if not _worth(term, statement.terms, statement.context)}

    def _with_meaning(self, found: list[Match], model: Encoder) -> list[Match]:
        texts = [self.text[:_ENCODED_CHARS], *(match.statement.gist for match in found)]
        vectors = model.encode(texts)
        is_close_reading = model is self._models.sentence
        closeness = model.closeness(vectors[1:] @ vectors[0]).tolist()
        return [
            match._replace(closeness=close, is_read_closely=is_close_reading)
            for match, close in zip(found, closeness, strict=True)
        ]


def _rank(match: Match) -> tuple[float, tuple[int, int]]:
    return match.score, order(match.statement.record)


def _weight(token: Token) -> float:
    if token.term.isdigit():
        return _NUMBER
    if token.is_name:
        return _NAME
    return _SLIGHT if token.term in SLIGHT else 1


def _worth(term: str, said: frozenset[str], context: frozenset[str] = frozenset()) -> float:
    if term in said:
        return 1
    if term in context:
        return _IN_CONTEXT
    if len(term) >= _SHORTEST_ABBREVIATION and term.isalpha():
        for other in said:
            if other.startswith(term) or (term.startswith(other) and len(other) >= _SHORTEST_ABBREVIATION):
                return _ABBREVIATED
    return 0


def _proper_names(text: Sequence[Token]) -> set[str]:
    """Without acronyms, which are often spelled out elsewhere."""
    names = (token for token in text if token.is_name and len(token.text) > _LONGEST_ACRONYM)
    return {token.term for token in names if token.term and token.text.isalpha()}


def _places(text: Sequence[Token]) -> Iterator[tuple[str, str]]:
    """Each word that says which thing is meant, with where it stands: "_ databas", or "provid for _"."""
    words = [token for token in text if token.text not in _ARTICLES]
    for place, word in enumerate(words):
        if not word.term or word.term in SLIGHT or word.term.isdigit() or word.text.endswith("ed"):
            continue
        before = words[max(0, place - 2) : place]
        after = words[place + 1 : place + 2]
        if after and after[0].term and not (before and before[-1].text in _BEFORE_A_VERB):
            yield f"_ {after[0].term}", word.term
        if len(before) == 2 and before[0].term and before[1].text in _LINKS:
            yield f"{before[0].term} {before[1].text} _", word.term
