"""The few items that could replace or dispute an item, or that it could. Only these are read closely."""

import math

from brain_server.memory.currency.readings import claims, is_dead_end, may_announce
from brain_server.memory.language.terms import LIGHT, VAGUE
from brain_server.memory.records.index import Scope
from brain_server.memory.records.statements import Part, Statement, order
from brain_server.memory.records.visible import RecordSet

_CLOSEST = 6
_MOST_TERMS = 16
_VALUE_WORTH = 0.4  # what replaces an item shares its subject, and its twins share its value
_ENOUGH = 0.3  # of the weight of the item's words, or of its few rarest if it is long


def later(index: RecordSet, item: Statement) -> list[Statement]:
    if item.part in Part.TASK | Part.FAILED:
        return []
    if item.part not in Part.LASTING | Part.NEXT | Part.QUESTION and not _has_firm_value(item):
        return []
    parts = Part.ASSERTING | Part.FAILED if item.part is Part.NEXT else Part.ASSERTING
    scope = Scope({item.record.project, ""}, parts, item.record.recorded_at)
    if item.part is Part.NEXT:  # one word can call a plan off, and much else is said about it
        found = index.best(_weights(index, item), scope, 4 * _CLOSEST)
    else:
        found = _closest(index, item, scope)
    return [new for new in found if order(new.record) > order(item.record)]


def earlier(index: RecordSet, item: Statement, since: int) -> list[Statement]:
    if item.part not in Part.ASSERTING or not claims(item.text):
        return []
    parts = Part.ASSERTING if may_announce(item.text) and not since else Part.LASTING
    found = _closest(index, item, Scope([item.record.project], parts, since, item.record.recorded_at))
    return [old for old in found if order(old.record) < order(item.record)]


def _closest(index: RecordSet, item: Statement, scope: Scope) -> list[Statement]:
    weights = _weights(index, item)
    values = {term for claim in claims(item.text) for term in claim.choice if claim.named and term in weights}
    rarest = sorted(weights.values(), reverse=True)
    found = index.best(weights, scope, _CLOSEST + 1, _ENOUGH * sum(rarest[:6]))
    if values and item.part in Part.LASTING:  # "we switched from X to Y" may share nothing but the value
        naming = index.best(dict.fromkeys(values, 1), scope, _CLOSEST, len(values))
        found += [other for other in naming if other not in found and may_announce(other.text)]
    return found


def _weights(index: RecordSet, item: Statement) -> dict[str, float]:
    own = {*item.terms, *(item.context if item.part is Part.NEXT else ())}
    rarity = {
        term: 4 / math.log(2 + index.frequency(term, {item.record.project, ""}))
        for term in own
        if term not in LIGHT and term not in VAGUE and " " not in term
    }
    values = {term for claim in claims(item.text) for term in claim.choice if claim.named}
    shared = sorted(
        (term for term in rarity if index.frequency(term, {item.record.project, ""}) > 1),
        key=lambda term: (-rarity[term], term),
    )
    return {
        term: rarity[term] * (_VALUE_WORTH if term in values or term.isdigit() else 1)
        for term in shared[:_MOST_TERMS]
    }


def _has_firm_value(item: Statement) -> bool:
    return any(
        (claim.quantities or claim.named) and not claim.event for claim in claims(item.text)
    ) and not is_dead_end(item)
