"""Which items bear on a question. Words decide, and the embedding model moves the close calls."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from brain_server.memory.evidence.knowledge import Knowledge
from brain_server.memory.evidence.meaning import Meaning
from brain_server.memory.language.question import NEAR, Asked, asked_words
from brain_server.memory.language.terms import QUALIFIERS, term, terms
from brain_server.memory.records.index import Scope
from brain_server.memory.records.statements import Part, Statement, author_key, order

_CANDIDATES = 120
_JARGON = 1.4
_RECENT = 60  # looked at even with no word in common, for the model's sake
_CONTEXT = 0.75  # what a word of the task or the tags is worth beside the item's own
_ORDINARY_WORD = re.compile(r"\b[a-z]{4,20}\b")


class Match(NamedTuple):
    item: Statement
    found: tuple[float, ...]  # for each asked word, from 0 to 1
    coverage: float  # their weighted share
    closeness: float | None

    @property
    def score(self) -> float:
        return blend(self.coverage, self.closeness)


def blend(coverage: float, closeness: float | None) -> float:
    return coverage if closeness is None else 0.8 * coverage + 0.2 * closeness


@dataclass(frozen=True)
class Inquiry:
    text: str
    words: list[Asked]

    def coverage(self, found: Sequence[float]) -> float:
        total = sum(word.weight for word in self.words)
        return sum(word.weight * share for word, share in zip(self.words, found, strict=True)) / (total or 1)

    def found_in(self, said: Collection[str]) -> tuple[float, ...]:
        return tuple(word.found_in(said) for word in self.words)

    def weights(self) -> dict[str, float]:
        """For the index, which cannot tell that two near words stand for one."""
        weights = {
            other: word.weight * NEAR / 2
            for word in self.words
            for other in (*word.alternatives, *word.parts)
        }
        return weights | {word.term: word.weight for word in self.words}


def inquire(view: Knowledge, text: str, scope: Scope, project: str = "") -> Inquiry:
    """A word counts for less if many records have it, or if it only names the project."""
    words, index = asked_words(text), view.records.shared
    obvious = terms(project.rpartition("/")[2])
    for word in words:
        if word.weight == 1 and Meaning(view.searcher.models.static).is_jargon(
            word.text
        ):  # as telling as a name
            word.weight = _JARGON
        word.weight /= 1 + 0.18 * math.log(1 + index.frequency(word.term, scope.projects))
        if word.term in obvious:
            word.weight, word.is_thing = word.weight * 0.4, False
        if index.frequency(author_key(word.text)) and sum(other.weight > 0.3 for other in words) > 1:
            word.alternatives.add(author_key(word.text))
    return Inquiry(text, words)


def matches(view: Knowledge, inquiry: Inquiry, scope: Scope) -> list[Match]:
    """Best first. Most are too weak to show: each briefing draws its own line."""
    weights = inquiry.weights()
    found = [item for some in view.records.sets for item in some.best(weights, scope, _CANDIDATES)]
    if len(found) < _RECENT:
        found = list(
            dict.fromkeys([*found, *(i for some in view.records.sets for i in some.newest(scope, _RECENT))])
        )
    texts = [item.text for item in found]
    add_synonyms(view, inquiry, texts)
    closeness = Meaning(view.searcher.models.static).closeness(inquiry.text, texts)
    scored = []
    for n, item in enumerate(found):
        if any(shares := _found_in(inquiry, item)):
            scored.append(Match(item, shares, inquiry.coverage(shares), closeness[n] if closeness else None))
    return sorted(scored, key=lambda match: (match.score, order(match.item.record)), reverse=True)


def add_synonyms(view: Knowledge, inquiry: Inquiry, texts: Sequence[str]) -> None:
    words = [word for word in inquiry.words if word.weight > 0.3 and word.term not in QUALIFIERS]
    words = [word for word in words if not word.is_name]  # to a model, one country is much like another
    others = sorted(set(_ORDINARY_WORD.findall(" ".join(text[:400] for text in texts).lower())))
    for word, synonyms in zip(
        words,
        Meaning(view.searcher.models.static).synonyms([word.text for word in words], others),
        strict=True,
    ):
        word.alternatives |= set(map(term, synonyms)) - {other.term for other in inquiry.words}


def _found_in(inquiry: Inquiry, item: Statement) -> tuple[float, ...]:
    said, context = frozenset(item.terms), frozenset(item.context)
    worth = 1 if item.part in Part.FACT | Part.STATE | Part.NEXT or item.record.content.tags else _CONTEXT
    return tuple(max(word.found_in(said), worth * word.found_in(context)) for word in inquiry.words)
