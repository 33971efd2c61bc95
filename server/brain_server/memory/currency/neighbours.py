"""The few statements that could replace or dispute a statement, or that it could. Only these are read closely."""

import math

from brain_server.memory.currency.claims import Claim
from brain_server.memory.currency.compare import could_precede
from brain_server.memory.records.index import Scope
from brain_server.memory.records.statements import Part, Statement, order
from brain_server.memory.records.visible import RecordSet
from brain_server.memory.terms import GENERAL

_CLOSEST, _MOST_TERMS = 7, 16
_VALUE_WORTH = 0.4  # what replaces a statement shares its subject, while its look-alikes share its value
_ENOUGH = 0.3  # of the weight of its words, or of the rarest few if it is long


def later(records: RecordSet, old: Statement, claims: list[Claim]) -> list[Statement]:
    scope = Scope({old.record.project, ""}, Part.ASSERTING, old.record.recorded_at)
    if old.part is Part.NEXT:  # a few words can call a plan off, and much else is said about it
        weights = _weights(records, {*old.terms, *old.context}, set(), scope)
        found = records.best(weights, scope._replace(parts=Part.ASSERTING | Part.FAILED), 3 * _CLOSEST)
    else:
        values = {term for claim in claims if claim.named for term in claim.choice}
        found = _closest(records, old, values, values, scope)
    return [new for new in found if order(new.record) > order(old.record)]


def earlier(records: RecordSet, new: Statement, claims: list[Claim], since: int) -> list[Statement]:
    parts = Part.ASSERTING if any(claim.announced for claim in claims) else Part.LASTING
    values = {term for claim in claims if claim.named for term in claim.choice}
    former = {term for claim in claims for term in claim.former if isinstance(term, str)}
    scope = Scope([new.record.project], parts, since, new.record.recorded_at)
    found = (
        old for old in _closest(records, new, values, former, scope) if order(old.record) < order(new.record)
    )
    return [old for old in found if any(could_precede(claim, old.terms) for claim in claims)]


def _closest(
    records: RecordSet, statement: Statement, values: set[str], named: set[str], scope: Scope
) -> list[Statement]:
    """Those with much of its wording, and those that have `named`: "we left X for Y" may share only X."""
    weights = _weights(records, set(statement.terms), values, scope)
    found = records.best(weights, scope, _CLOSEST, _ENOUGH * sum(sorted(weights.values())[-6:]))
    if named and statement.part in Part.LASTING | Part.NOTE:
        found += records.best(dict.fromkeys(named, 1), scope, _CLOSEST, len(named))
    return list(dict.fromkeys(found))


def _weights(records: RecordSet, terms: set[str], values: set[str], scope: Scope) -> dict[str, float]:
    counts = [(records.frequency(term, scope.projects), term) for term in terms - GENERAL if " " not in term]
    return {
        term: 4 / math.log(2 + count) * (_VALUE_WORTH if term in values or term.isdigit() else 1)
        for count, term in sorted(pair for pair in counts if pair[0] > 1)[:_MOST_TERMS]
    }
