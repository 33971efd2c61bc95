"""The recorded dead ends, of any repository, that bear on an approach."""

from typing import NamedTuple

from brain_server.memory.currency.approaches import likeness
from brain_server.memory.currency.judging import is_dead_end
from brain_server.memory.evidence.knowledge import Knowledge
from brain_server.memory.evidence.matching import Match, Sought, ranked
from brain_server.memory.records.index import Scope
from brain_server.memory.records.statements import Part, Statement

_CANDIDATES, _READ_CLOSELY = 60, 20
_SAME_APPROACH, _SIMILAR_APPROACH = 0.35, 0.3  # in likeness
_CLOSE_IN_MEANING = 0.75  # on the encoder's own scale, where a typical paraphrase is 1
_ON_THE_SUBJECT = 0.6


class DeadEnds(NamedTuple):
    """Each best first."""

    tried: list[Statement]  # surely this approach
    related: list[Statement]  # dead ends that may be, and whatever else the project has on the approach


def recorded_dead_ends(knowledge: Knowledge, approach: str) -> DeadEnds:
    records, sought = knowledge.records.shared, Sought.of(knowledge, approach, None)
    scopes = (
        Scope(None, Part.FAILED),
        Scope(None, Part.ASSERTING),
        Scope(knowledge.projects, Part.FAILED | Part.NOTE),
    )
    found = [one for scope in scopes for one in records.best(sought.weights(), scope, _CANDIDATES)]
    found += records.newest(Scope(knowledge.projects, Part.FAILED), 2 * _CANDIDATES)
    best = ranked(knowledge, sought, found)[:_READ_CLOSELY]
    alike = {
        m.statement: likeness(sought.words, m.statement.text, _around(knowledge, m.statement))
        for m in best
        if is_dead_end(m.statement)
    }
    least = max(_SAME_APPROACH, 0.6 * max(alike.values(), default=0))
    tried = sorted((one for one in alike if alike[one] >= least), key=lambda one: -alike[one])
    others = (match for match in best if match.statement not in tried)
    return DeadEnds(tried, [m.statement for m in others if _is_related(knowledge, m, alike.get(m.statement))])


def _is_related(knowledge: Knowledge, match: Match, alike: float | None) -> bool:
    """`alike` is None if it tells of no failure."""
    if alike is None:
        return match.score >= _ON_THE_SUBJECT and not knowledge.is_elsewhere(match.statement.record.project)
    return alike >= _SIMILAR_APPROACH or match.closeness >= _CLOSE_IN_MEANING


def _around(knowledge: Knowledge, statement: Statement) -> set[str]:
    states = knowledge.records.statements(statement.record, Part.STATE)
    return {*statement.terms, *statement.context, *(term for state in states for term in state.terms[:30])}
