"""The recorded dead ends, of any repository, that bear on an approach."""

from collections.abc import Collection
from itertools import islice
from typing import NamedTuple

from brain_server.memory.currency.approaches import likeness
from brain_server.memory.currency.judging import is_dead_end
from brain_server.memory.evidence.knowledge import Knowledge
from brain_server.memory.evidence.matching import Match, Sought, by_words, ranked
from brain_server.memory.records.index import Scope
from brain_server.memory.records.statements import Part, Statement
from brain_server.memory.terms import COMPOUND, terms

_CANDIDATES, _READ_CLOSELY = 60, 20
_SAME_APPROACH = 0.37  # in likeness
_UNSHARED_WORTH, _TEXT_CHARS = 0.3, 200
_CLOSE_IN_MEANING = 0.68  # on the encoder's own scale, where a typical paraphrase is 1
_ON_THE_SUBJECT = 0.6  # the score of a record that tells of no failure


class DeadEnds(NamedTuple):
    """Each best first."""

    tried: list[Statement]  # surely this approach
    related: list[Statement]  # dead ends that may be, and whatever else the project has on the approach


def recorded_dead_ends(knowledge: Knowledge, approach: str) -> DeadEnds:
    sought = Sought.of(knowledge, approach, None)
    found = _candidates(knowledge, sought, None)
    surely = _same_approach(_likenesses(knowledge, sought, found))
    recent = knowledge.records.shared.newest(Scope(knowledge.projects, Part.FAILED), 2 * _CANDIDATES)
    others = ranked(knowledge, sought, [one for one in (*found, *recent) if one not in surely])
    related = (m for m in others[:_READ_CLOSELY] if _is_related(knowledge, m))
    return DeadEnds(surely, [match.statement for match in related])


def tried(knowledge: Knowledge, approach: str) -> list[Statement]:
    """Only those that are surely this approach, and only the project's own."""
    sought = Sought.of(knowledge, approach, knowledge.projects)
    return _same_approach(_likenesses(knowledge, sought, _candidates(knowledge, sought, knowledge.projects)))


def _candidates(knowledge: Knowledge, sought: Sought, projects: list[str] | None) -> list[Statement]:
    """Those with the most of its words first."""
    scopes = (
        Scope(projects, Part.FAILED),
        Scope(projects, Part.ASSERTING),
        Scope(knowledge.projects, Part.FAILED | Part.NOTE),
    )
    weights, least = sought.weights(), 0.1 * sum(word.weight for word in sought.words)
    found = [
        one for scope in scopes for one in knowledge.records.shared.best(weights, scope, _CANDIDATES, least)
    ]
    return [match.statement for match in by_words(sought, found)]


def _likenesses(knowledge: Knowledge, sought: Sought, found: list[Statement]) -> dict[Statement, float]:
    """Shared words may be used in another sense. The words that the two do not share tell whether they are."""
    alike, model, proposed = {}, knowledge.searcher.models.static, terms(sought.text)
    for failure in islice(filter(is_dead_end, found), _READ_CLOSELY):
        around = {*failure.terms, *failure.context}
        alike[failure] = likeness(sought.words, failure.text, around)
        if model and alike[failure]:
            told = f"{failure.record.content.task[:_TEXT_CHARS]} {failure.text}"
            asked, said = model.encode([_without(sought.text, around), _without(told, proposed)])
            alike[failure] += _UNSHARED_WORTH * float(model.closeness(said[None] @ asked)[0])
    return alike


def _without(text: str, shared: Collection[str]) -> str:
    words = COMPOUND.findall(text[: 3 * _TEXT_CHARS])
    return " ".join(word for word in words if (own := terms(word)) and own.isdisjoint(shared))


def _same_approach(alike: dict[Statement, float]) -> list[Statement]:
    least = max(_SAME_APPROACH, 0.6 * max(alike.values(), default=0))
    return sorted((one for one in alike if alike[one] >= least), key=lambda one: -alike[one])


def _is_related(knowledge: Knowledge, match: Match) -> bool:
    if is_dead_end(match.statement):
        return match.closeness >= _CLOSE_IN_MEANING
    return match.score >= _ON_THE_SUBJECT and not knowledge.is_elsewhere(match.statement.record.project)
