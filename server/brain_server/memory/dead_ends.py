"""The recorded dead ends that bear on an approach."""

import re
from collections.abc import Collection
from itertools import islice

from brain_server.memory.currency.failures import is_dead_end
from brain_server.memory.evidence.matching import Match, by_words, rank, ranked
from brain_server.memory.evidence.sought import NEAR, Sought
from brain_server.memory.knowledge import Knowledge
from brain_server.memory.statements import Part, Scope, Statement
from brain_server.memory.terms import COMPOUND, terms

__all__ = ["DeadEnds", "is_dead_end"]

_CANDIDATES, _READ_CLOSELY, _READ_CHARS = 60, 20, 300
_SAME_APPROACH = 0.37  # in likeness
_PARAPHRASE = 0.9  # what a near word is worth, since a proposal is expected to be in other words
_OUTSIDE = 0.8  # what a word is worth if it is only in the outcome or the task
_UNSHARED_WORTH = 0.3
_CLOSE_IN_MEANING = 0.68  # on the encoder's own scale, where a typical paraphrase is 1
_ON_THE_SUBJECT = 0.6  # the score of a record that tells of no failure
_END_OF_ATTEMPT = re.compile(r"[:;.]\s|\s(?:[—–-]|but|because|so|made|did\w{0,3}|was|is|broke)\s")


class DeadEnds:
    """Of these projects, or with None of any."""

    def __init__(self, knowledge: Knowledge, approach: str, projects: list[str] | None) -> None:
        self._knowledge, self._sought = knowledge, Sought.among(knowledge, approach, projects)
        shared, weights, least = knowledge.records.shared, self._sought.weights(), 0.1 * self._sought.weight
        own = Scope(knowledge.projects, Part.FAILED | Part.NOTE)  # which others must not crowd out
        scopes = (Scope(projects, Part.FAILED), Scope(projects, Part.ASSERTING), own)
        found = [one for scope in scopes for one in shared.best(weights, scope, _CANDIDATES, least)]
        self._found = by_words(self._sought, found)

    def tried(self) -> list[Statement]:
        """Those that are surely this approach, best first."""
        failures = filter(is_dead_end, (match.statement for match in self._found))
        alike = {failure: self._likeness(failure) for failure in islice(failures, _READ_CLOSELY)}
        least = max(_SAME_APPROACH, 0.6 * max(alike.values(), default=0))
        return sorted((one for one in alike if alike[one] >= least), key=lambda one: -alike[one])

    def related(self, tried: list[Statement]) -> list[Statement]:
        """Other dead ends that may be, and whatever else the project has on the approach."""
        knowledge = self._knowledge
        recent = knowledge.records.shared.newest(Scope(knowledge.projects, Part.FAILED), 2 * _CANDIDATES)
        both = {match.statement: match for match in self._found + by_words(self._sought, recent)}
        others = sorted((match for one, match in both.items() if one not in tried), key=rank, reverse=True)
        closest = ranked(knowledge, self._sought, others)[:_READ_CLOSELY]
        return [match.statement for match in closest if self._is_related(match)]

    def _is_related(self, match: Match) -> bool:
        statement = match.statement
        if is_dead_end(statement):
            return match.closeness >= _CLOSE_IN_MEANING
        return match.score >= _ON_THE_SUBJECT and not self._knowledge.is_elsewhere(statement.record.project)

    def _likeness(self, failure: Statement) -> float:
        """From 0 to about 1: how much of the proposal is in the failure, and of the attempt in the proposal."""
        proposal, end = self._sought, _END_OF_ATTEMPT.search(failure.text, 12, _READ_CHARS)
        attempt = Sought(failure.text[: end.start() if end else _READ_CHARS])
        tried, proposed, around = terms(attempt.text), terms(proposal.text), failure.terms + failure.context
        found = list(map(max, _found(proposal, tried), _found(proposal, around, _OUTSIDE)))
        hits = [word for n, word in enumerate(proposal.words) if found[n] >= 0.4 and word.weight > 0.2]
        has_name = any(word.weight > 1 and word.term in tried for word in hits)
        if len(hits) < 2 and proposal.coverage(found) < 0.5 and not has_name:
            return 0
        likeness = 0.65 * proposal.coverage(found) + 0.35 * attempt.coverage(_found(attempt, proposed))
        # Shared words may be used in another sense. The words that the two do not share tell whether they are.
        if model := self._knowledge.searcher.models.static:
            told = f"{failure.record.content.task[:200]} {failure.text}"
            asked, said = model.encode([_without(proposal.text, around), _without(told, proposed)])
            likeness += _UNSHARED_WORTH * float(model.closeness(said[None] @ asked)[0])
        return likeness


def _found(sought: Sought, said: Collection[str], worth: float = 1) -> list[float]:
    return [worth * (_PARAPHRASE if share == NEAR else share) for share in sought.found_in(said)]


def _without(text: str, shared: Collection[str]) -> str:
    words = COMPOUND.findall(text[: 2 * _READ_CHARS])
    return " ".join(word for word in words if (own := terms(word)) and own.isdisjoint(shared))
