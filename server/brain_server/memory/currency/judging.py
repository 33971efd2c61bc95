"""What one item does to an earlier one. Nothing but the two of them is looked at."""

from enum import Enum
from typing import NamedTuple

from brain_server.memory.currency.readings import claims, is_dead_end, may_announce, withdrawals
from brain_server.memory.language import plans
from brain_server.memory.language.claims import Claim
from brain_server.memory.language.compare import Alike, Relation, relate
from brain_server.memory.language.terms import term_set
from brain_server.memory.records.statements import Part, Statement
from brain_sync.format.times import DAY

CONFLICT_WINDOW = 3 * DAY

_UNDOING = term_set("revert go") | {"rollback"}
_MOST_CLAIMS = 12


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
    span: tuple[int, int]  # of the old text


def judge(old: Statement, new: Statement, alike: Alike) -> list[Verdict]:
    if old.record is new.record or old.record.content.supersedes == new.record.public_id:
        return []
    whole = (0, len(old.text))
    if old.part is Part.QUESTION:
        answered = plans.answers(new.text, frozenset(new.terms), old.text)
        return [Verdict(Effect.ANSWERS, old, new, whole)] if answered else []
    planned = old.part is Part.NEXT or (old.part in Part.DECISION | Part.FACT and plans.is_plan(old.text))
    if planned and (spans := plans.called_off(withdrawals(new.text), old.text, old.record.content.task)):
        return [Verdict(Effect.CALLS_OFF, old, new, span) for span in spans]
    if old.part not in Part.ASSERTING or new.part not in Part.ASSERTING or not _may_relate(old, new):
        return []
    around = frozenset(new.terms)
    return [
        Verdict(effect, old, new, (before.start, before.end))
        for before in claims(old.text)[:_MOST_CLAIMS]
        for after in claims(new.text)[:_MOST_CLAIMS]
        if not before.terms.isdisjoint(after.terms) or after.former
        if (effect := _effect(old, new, before, after, relate(before, after, around, alike)))
    ]


def _may_relate(old: Statement, new: Statement) -> bool:
    """Rules out most pairs without reading the newer one, which must name the same things or tell of a change."""
    if may_announce(new.text):
        return True
    if old.part not in Part.LASTING or new.part is Part.STATE:
        return False
    for claim in claims(old.text):
        things = [w for w in claim.words if not (w.predicate or w.loose or w.term in claim.beside)]
        missing = [word for word in things if word.term not in new.terms]
        if not missing or (len(missing) == 1 < len(things) and len(claim.words) > 2 + missing[0].modifier):
            return True
    return False


def _effect(old: Statement, new: Statement, before: Claim, after: Claim, relation: Relation) -> Effect | None:
    if (
        relation is Relation.UNRELATED
        or is_dead_end(old)
        or (is_dead_end(new) and after.verb not in _UNDOING)
    ):
        return None
    if relation is Relation.AGREES:
        return Effect.CONFIRMS
    passing = (
        Part.NOTE | Part.STATE
    )  # these tell of a moment's work, and are taken at their word less readily
    firm = (before.quantities or before.named) and (after.quantities or after.named)
    if old.part in passing and not firm:
        return None
    if (
        old.part in passing or new.part is Part.STATE or (new.part in passing and not firm)
    ) and not after.announced:
        return None
    if old.record.project != new.record.project and not after.announced:
        return None  # a repository may differ from the team's rule
    close = new.record.recorded_at - old.record.recorded_at <= CONFLICT_WINDOW
    if close and old.record.author != new.record.author and not after.announced:
        return Effect.DISPUTES
    return Effect.REPLACES if relation is Relation.DIFFERS else None
