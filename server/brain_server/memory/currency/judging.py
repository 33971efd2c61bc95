"""What one statement does to an earlier one. Nothing but the two of them is looked at."""

import sys
from collections.abc import Collection
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from brain_server.memory.currency import plans
from brain_server.memory.currency.claims import Claim, Form, claims
from brain_server.memory.currency.clauses import Change
from brain_server.memory.currency.compare import Effect, relate
from brain_server.memory.currency.failures import is_dead_end
from brain_server.memory.statements import Part, Statement
from brain_server.memory.terms import terms
from brain_server.search.sentences import Span
from brain_sync.format.times import DAY

CONFLICT_WINDOW = 3 * DAY

_KEPT_TEXTS = 4096
_PASSING = Part.NOTE | Part.STATE  # these tell of a moment's work, and are taken at their word less readily


class Verdict(NamedTuple):
    effect: Effect
    old: Statement
    new: Statement
    span: Span = (0, sys.maxsize)  # of the old text

    def is_repeated_in(self, text: str) -> bool:
        """Whether the text gives the value that the old statement gave here, or else has all of its words."""
        said = terms(self.old.text[slice(*self.span)])
        values = {one for claim in claims(self.old.text) for one in claim.value}
        telling = {term for term in said if term in values or term[0].isdigit()}
        return (telling.difference(self.new.terms) or said) <= terms(text)


class Reader:
    """Keeps what the rules made of the texts that it read most lately. Safe to share between threads."""

    def __init__(self) -> None:
        self.claims = lru_cache(_KEPT_TEXTS)(claims)
        self.withdrawals = lru_cache(_KEPT_TEXTS)(plans.withdrawals)


def verdicts(old: Statement, new: Statement, reader: Reader) -> list[Verdict]:
    """Empty if both stand."""
    if old.record is new.record or old.record.content.supersedes == new.record.public_id:
        return []
    if old.part is Part.QUESTION:
        is_answered = plans.answers(new.text, new.terms, old.text)
        return [Verdict(Effect.ANSWERS, old, new)] if is_answered else []
    withdrawals = reader.withdrawals(new.text) if _is_plan(old, reader) else []
    if withdrawals and (spans := plans.called_off(withdrawals, old.text, old.record.content.task)):
        return [Verdict(Effect.CALLS_OFF, old, new, span) for span in spans]
    if old.part not in Part.ASSERTING or new.part not in Part.ASSERTING:
        return []
    named = [claim for claim in reader.claims(old.text) if _is_named_in(claim, new.terms)]
    pairs = product(named, reader.claims(new.text) if named else [])
    return [Verdict(effect, old, new, a.span) for a, b in pairs if (effect := _effect(old, new, a, b))]


def could_conflict(old: Statement, new: Statement) -> bool:
    is_close = new.record.recorded_at - old.record.recorded_at <= CONFLICT_WINDOW
    return is_close and old.record.author != new.record.author


def _is_plan(statement: Statement, reader: Reader) -> bool:
    """A next step, or a decision to do something, as opposed to a rule or a decision against."""
    intends = statement.part in Part.LASTING and plans.INTENT.search(statement.text[:500])
    return statement.part is Part.NEXT or bool(intends and not reader.withdrawals(statement.text))


def _is_named_in(claim: Claim, said: Collection[str]) -> bool:
    """By its subject, or by a name that a change may be "from"."""
    missing = claim.things.difference(said, claim.optional if claim.form is Form.AMOUNT else ())
    return not missing or (claim.form is not Form.AMOUNT and bool(claim.value) and claim.value <= set(said))


def _effect(old: Statement, new: Statement, before: Claim, after: Claim) -> Effect | None:
    effect = relate(before, after)
    if not effect or is_dead_end(old) or (is_dead_end(new) and "revert" not in after.mentioned):
        return None  # what was tried in vain is not how things are
    is_vague = not {before.form, after.form}.isdisjoint((Form.WORD, Form.NONE))
    if old.part in _PASSING and (is_vague or after.change is Change.NONE):
        return None
    if after.change is Change.NONE:
        is_own_rule = old.record.project != new.record.project  # a repository may differ from the team
        if is_own_rule or new.part is Part.STATE or (new.part is Part.NOTE and is_vague):
            return None
        if could_conflict(old, new):
            return Effect.DISPUTES
    return effect if effect is Effect.REPLACES else None
