"""The one scorer for records: how much a statement bears on a question, a task, an approach or another statement.

A score is part words and part meaning, from 0 to about 1. Every bar that a score must reach is named here.
"""

import math
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from brain_server.memory.records import RecordSet
from brain_server.memory.statements import Statement, order
from brain_server.memory.terms import SLIGHT, Token, places_in, terms, tokens
from brain_server.search.embedding import Encoder
from brain_server.search.models import Models

ANSWERS = 0.47  # a question
TOUCHES_THE_POINT = 0.2  # in meaning, of the words of a question that an answer lacks
BEARS = 0.25  # on a task
BEARS_BY_WORDS = 0.3
SAME_TASK = 0.35  # by words alone
SAME_APPROACH = 0.68  # as a dead end's, which signals `tried`
SAME_SUBJECT = 0.55  # as a later statement
SAME_SUBJECT_CHANGED = 0.4  # as a later statement that seems to tell of a change
SAME_SUBJECT_CHANGED_AGAIN = 0.3  # if both do, or the earlier is a plan that the later seems to call off
DISPUTED = 0.6  # by a statement that gives another value
IN_A_PROMPT = 0.55  # by words alone, for a hint
IN_A_LONG_PROMPT = 0.8
SHARE_OF_THE_BEST = 0.65  # what scores less than this beside the best answer is left out

_MEANING = 0.5  # its share of a score
_ROUGH_TO_CLOSE = 1.4  # puts a score on the scale of the encoder's closeness
_MOST_WORDS = 40
_FEWEST_SHARED = 2  # telling words; one is most often chance
_MUCH_OF_A_TEXT = 0.35  # of its weight
_READ_BY_ENCODER = 9  # the best so many, at some 3 ms each
_ENCODED_CHARS = 300

# What a word weighs, beside an ordinary one.
_NAME = 1.3
_NUMBER = 0.5
_SLIGHT = 0.15
_OBVIOUS = 0.4  # it names the project
_VALUE = 0.5  # what replaces a statement shares its subject, and not its value
_COMMON = 0.18  # how quickly it weighs less as more records have it

# What it is worth to find a word so, beside finding the word itself.
_IN_CONTEXT = 0.8  # in the record's task, tags or files
_ABBREVIATED = 0.8  # as "config" for "configuration"
_SHORTEST_ABBREVIATION = 4

_LONGEST_ACRONYM = 3
_CLAUSE_ENDS = (".", ";", ",", "because")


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
    def bears(self) -> bool:
        """Whether it is worth showing to someone who is about to do a task."""
        return self.score >= BEARS or self.coverage >= BEARS_BY_WORDS

    @property
    def as_approach(self) -> float:
        """Two plans often share words in another sense, so where the encoder has read them it alone decides."""
        return self.closeness if self.is_read_closely else self.score * _ROUGH_TO_CLOSE


class Sought:
    """A text as weighted terms."""

    def __init__(
        self, said: str | Statement, records: RecordSet, projects: Collection[str] | None, models: Models
    ) -> None:
        """A term weighs less the more of these projects' records have it, or if it is a statement's value."""
        if isinstance(said, Statement):
            self.text = said.text
            self._tokens = said.tokens
            self._places = said.places
        else:
            self.text = said
            self._tokens = tokens(said)
            self._places = places_in(self._tokens)
        self._models = models
        self._obvious = _terms_of_names(frozenset(projects or ()))

        weights: dict[str, float] = {}
        for token in self._tokens:
            if token.term:
                weights.setdefault(
                    token.term, _weight(token) * (_OBVIOUS if token.term in self._obvious else 1)
                )
        self._value: set[str] = set()
        if isinstance(said, Statement) and said.amounts:
            weights = {term: weight for term, weight in weights.items() if not term.isdigit()}
        elif isinstance(said, Statement):
            self._value = _closing_terms(self._tokens)
            weights |= {term: _VALUE * weights[term] for term in self._value}
        heaviest = sorted(weights, key=weights.__getitem__, reverse=True)[:_MOST_WORDS]
        self.weights = {
            term: weights[term] / (1 + _COMMON * math.log1p(frequency))
            for term, frequency in records.frequencies(heaviest, projects).items()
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

    def misses_the_point(self, match: Match) -> bool:
        """Whether it has a question's topic, and nothing like the rest: what a cache runs on, and not its policy."""
        statement = match.statement
        lacking = [token for token in self._tokens if token.term and token.term not in SLIGHT]
        lacking = [token for token in lacking if not _worth(token.term, statement.terms, statement.context)]
        encoder = self._models.sentence
        if not encoder or match.coverage >= 1 / 2 or len(lacking) < _FEWEST_SHARED:
            return False
        words = " ".join(dict.fromkeys(token.text for token in lacking))
        asked, said = encoder.encode([words[:_ENCODED_CHARS], statement.text[:_ENCODED_CHARS]])
        return bool(encoder.closeness(said[None] @ asked)[0] < TOUCHES_THE_POINT)

    def shares_a_subject(self, statement: Statement) -> bool:
        """Whether it has a name that is sought, several telling words, or one that is much of the text."""
        shared = (self.weights.keys() & statement.terms) - SLIGHT - self._obvious
        if len(shared) >= _FEWEST_SHARED or not shared.isdisjoint(_proper_names(self._tokens)):
            return True
        return bool(shared) and self.coverage(statement.terms) >= _MUCH_OF_A_TEXT

    def is_twin_of(self, statement: Statement) -> bool:
        """Whether it says the like of another thing. Only the sought statement's value may differ."""
        return bool(self._displaced_in(statement) - self._value)

    def _displaced_in(self, statement: Statement) -> set[str]:
        """The sought terms that it lacks, and in whose place it has a word that is not sought."""
        lacking = [(place, term) for place, term in self._places if term not in statement.terms]
        if not lacking:
            return set()
        sought = frozenset(self.weights)
        vacant = {place for place, _ in lacking}
        taken = {place for place, term in statement.places if place in vacant and not _worth(term, sought)}
        displaced = {term for place, term in lacking if place in taken}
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


@lru_cache(maxsize=256)
def _terms_of_names(projects: frozenset[str]) -> frozenset[str]:
    return terms(" ".join(project.rpartition("/")[2] for project in projects))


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
        opening = term[:_SHORTEST_ABBREVIATION]  # a word that lacks it is unrelated, or too short
        for other in said:
            if opening in other and (other.startswith(term) or term.startswith(other)):
                return _ABBREVIATED
    return 0


def _closing_terms(text: Sequence[Token]) -> set[str]:
    """The last run of telling words in its first clause, where English puts a value that is no amount."""
    closing: set[str] = set()
    is_in_run = False
    for token in text:
        if token.text in _CLAUSE_ENDS and closing:
            break
        if token.term:
            closing = closing | {token.term} if is_in_run else {token.term}
        is_in_run = bool(token.term)
    return closing


def _proper_names(text: Sequence[Token]) -> set[str]:
    """Without acronyms, which are often spelled out elsewhere."""
    names = (token for token in text if token.is_name and len(token.text) > _LONGEST_ACRONYM)
    return {token.term for token in names if token.term and token.text.isalpha()}
