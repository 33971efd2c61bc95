"""What one statement does to an earlier one. Nothing but the two of them is looked at."""

from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from brain_server.memory.currency import plans
from brain_server.memory.currency.claims import Claim, claims, may_announce
from brain_server.memory.currency.compare import Relation, could_follow, relate
from brain_server.memory.currency.failures import reports_failure
from brain_server.memory.records.statements import Part, Statement
from brain_server.memory.terms import terms
from brain_server.search.sentences import Span
from brain_sync.format.times import DAY

CONFLICT_WINDOW = 3 * DAY

_KEPT_TEXTS = 4096
_PASSING = Part.NOTE | Part.STATE  # these tell of a moment's work, and are taken at their word less readily


class Effect(Enum):
    REPLACES = "replaced"
    CALLS_OFF = "called off"
    ANSWERS = "answered"
    DISPUTES = "disputed"
    CONFIRMS = "confirmed"


class Verdict(NamedTuple):
    effect: Effect
    old: Statement
    new: Statement
    span: Span  # of the old text

    def is_repeated_in(self, text: str) -> bool:
        """Whether the text has all that the old statement said here and the new one does not."""
        said = terms(self.old.text[slice(*self.span)])
        values = {term for claim in claims(self.old.text) if claim.span == self.span for term in claim.choice}
        values |= {term for term in said if term[0].isdigit()}
        return (values.difference(self.new.terms) or said) <= terms(text)


def calls_something_off(statement: Statement) -> bool:
    return bool(plans.withdrawals(statement.text))


def is_dead_end(statement: Statement) -> bool:
    reported = statement.part in Part.ASSERTING and statement.record.kind != "preference"
    return statement.part is Part.FAILED or (reported and reports_failure(statement.text))


class Judge:
    """Safe to share between threads. It keeps what it made of the texts that it read most lately."""

    def __init__(self) -> None:
        self.claims = lru_cache(_KEPT_TEXTS)(claims)
        self.may_announce = lru_cache(_KEPT_TEXTS)(_may_announce)
        self._withdrawals = lru_cache(_KEPT_TEXTS)(plans.withdrawals)

    def verdicts(self, old: Statement, new: Statement) -> list[Verdict]:
        """Empty if both stand."""
        if old.record is new.record or old.record.content.supersedes == new.record.public_id:
            return []
        if old.part is Part.QUESTION:
            is_answered = plans.answers(new.text, new.terms, old.text)
            return [Verdict(Effect.ANSWERS, old, new, (0, len(old.text)))] if is_answered else []
        withdrawals = self._withdrawals(new.text) if self._is_plan(old) else []
        if spans := plans.called_off(withdrawals, old.text, old.record.content.task):
            return [Verdict(Effect.CALLS_OFF, old, new, span) for span in spans]
        if old.part not in Part.ASSERTING or new.part not in Part.ASSERTING:
            return []
        is_loose = self.may_announce(new) or _could_conflict(old, new)
        if not is_loose and (old.part in _PASSING or new.part is Part.STATE):
            return []
        return [
            Verdict(effect, old, new, before.span)
            for before in self.claims(old.text)
            if could_follow(before, new.terms, loosely=is_loose)
            for after in self.claims(new.text)
            if (effect := _effect(old, new, before, after))
        ]

    def disagree(self, one: Statement, other: Statement) -> bool:
        relations = {relate(a, b) for a in self.claims(one.text) for b in self.claims(other.text)}
        return not relations.isdisjoint((Relation.DIFFERS, Relation.DISPUTES))

    def give_other_values(self, one: Statement, other: Statement) -> bool:
        values = [{(claim.quantities, claim.choice) for claim in self.claims(x.text)} for x in (one, other)]
        return values[0].isdisjoint(values[1])

    def _is_plan(self, statement: Statement) -> bool:
        """A next step, or a decision to do something, as opposed to a rule or a decision against."""
        intends = statement.part in Part.LASTING and plans.states_intent(statement.text)
        return statement.part is Part.NEXT or (intends and not self._withdrawals(statement.text))


def _may_announce(statement: Statement) -> bool:
    return may_announce(statement.text, statement.terms)


def _could_conflict(old: Statement, new: Statement) -> bool:
    is_close = new.record.recorded_at - old.record.recorded_at <= CONFLICT_WINDOW
    return is_close and old.record.author != new.record.author


def _effect(old: Statement, new: Statement, before: Claim, after: Claim) -> Effect | None:
    relation = relate(before, after)
    if relation is Relation.UNRELATED or is_dead_end(old) or (is_dead_end(new) and after.verb != "revert"):
        return None
    if relation is Relation.AGREES:
        return Effect.CONFIRMS
    is_firm = before.is_firm and after.is_firm
    if old.part in _PASSING and not is_firm:
        return None
    if not after.announced:
        if old.part in _PASSING or new.part is Part.STATE or (new.part is Part.NOTE and not is_firm):
            return None
        if old.record.project != new.record.project:
            return None  # a repository may differ from the team's rule
        if _could_conflict(old, new):
            return Effect.DISPUTES
    return Effect.REPLACES if relation is Relation.DIFFERS else None
