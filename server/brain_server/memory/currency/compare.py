"""Whether two claims give different values for the same subject.

To hide a true fact is worse than to show an old one. So the rules list the few cases in which a value excludes
another, and whatever they do not know stands.
"""

from enum import Enum

from brain_server.memory.currency.claims import Claim, Form, Value
from brain_server.memory.currency.clauses import Change
from brain_server.memory.terms import ATTRIBUTES, MEASURES, PLACING, PREDICATES, QUALIFIERS, near, term_set
from brain_server.memory.terms.quantities import MOMENTS, Quantity

_CHOOSING = term_set("use choose pick adopt go")
_DECIDING = term_set("choose pick adopt decide store host retain live build")
_LASTING = term_set("last expire retain limit timeout cost")  # as verbs, they give a thing its one amount
_OFTEN_UNSAID = MEASURES | term_set("service system tool app team tier plan account version point file long")
# What a word or a unit already says: "up to 5 MB" is a limit, and "every hour" an interval.
_SAYS = {"up": "limit", "allow": "allow limit", "last": "last expire"}
_SAYS |= {"every": "interval", "/": "rate limit throttle"}
_NAMED_EITHER_WAY = ({Form.NAME, Form.WORD}, {Form.NAME, Form.HOLDER})  # "Yarn" and "pnpm"
_PLACING = PLACING | {""}  # "is in", too
_ONE_AT_A_TIME = _PLACING | _CHOOSING | term_set("run begin end happen meet cut")
_NEGATING = term_set("enable disable allow require")
_LINKS = {"in": "where", "on": "where", "at": "where", "to": "where to"}
_LINKS |= dict.fromkeys(("via", "through", "with", "using", "by"), "how")


class Effect(Enum):
    """Of something that was said on something that was said before."""

    REPLACES = "replaced"
    CALLS_OFF = "called off"
    ANSWERS = "answered"
    DISPUTES = "disputed"  # enough to show the two side by side, and too little to hide one


def relate(old: Claim, new: Claim) -> Effect | None:
    ending = Effect.DISPUTES if new.is_tentative else Effect.REPLACES
    if old.is_negated or new.is_negated:
        return ending if old.is_negated != new.is_negated and _contradicts(old, new) else None
    unsaid = _may_go_unsaid(old, new)
    lost, added = old.subject - new.mentioned - unsaid, new.subject - old.mentioned - unsaid
    is_left = old.value and old.value <= new.former and not added
    if is_left and (Form.AMOUNT not in (old.form, new.form) or (old.form is new.form and not lost)):
        return ending  # "we switched from X to Y"
    if old.subject <= lost or _are_other_things(old, new) or not _are_alternatives(old, new):
        return None
    if new.change is Change.STATED and old.form is Form.AMOUNT and len(lost) == 1:
        lost -= old.optional  # "attachment uploads are capped" and "we raised the attachment limit"
    if not (lost or added) and _excludes(old, new):
        return ending
    return Effect.DISPUTES if _may_exclude(old, new, lost, added) else None


def _contradicts(old: Claim, new: Claim) -> bool:
    """The very same words with and without a "not", or "we no longer use X" of whatever used X."""
    is_given_up = new.is_negated and new.change > Change.NONE and new.form in (Form.NAME, Form.WORD)
    if is_given_up and new.verb in (old.verb, "use"):
        return old.value == new.value and new.subject <= old.subject
    is_same = old.subject | old.value == new.subject | new.value and len(old.subject | old.value) > 1
    return is_same and PREDICATES.isdisjoint((old.mentioned ^ new.mentioned) - _NEGATING)


def _may_go_unsaid(old: Claim, new: Claim) -> frozenset[str]:
    signs = {*old.wording, *new.wording, *("/" if "/" in unit else unit for unit in _units(old.value))}
    said_otherwise = term_set(" ".join(_SAYS[sign] for sign in signs & _SAYS.keys()))
    return _OFTEN_UNSAID | said_otherwise | {old.counted, new.counted}


def _are_other_things(old: Claim, new: Claim) -> bool:
    """As the batch size is to the batch count, 500 rows to 60 columns, and "from X to Y" to "from Y to X"."""
    measures_another = MEASURES & (old.subject - new.subject) and MEASURES & (new.subject - old.subject)
    counts_another = old.counted and new.counted and old.counted != new.counted
    is_reordered = old.wording != new.wording and sorted(old.wording) == sorted(new.wording)
    return bool(measures_another or counts_another or (is_reordered and old.verb == new.verb != ""))


def _are_alternatives(old: Claim, new: Claim) -> bool:
    """Whether the values are of one form, and if they are amounts, in one unit. A day and an hour may both move."""
    before, after, forms = old.value - new.value, new.value - old.value, {old.form, new.form}
    if not (before and after) or (before | after) <= QUALIFIERS:
        return False
    if Form.AMOUNT not in forms:
        return len(forms) == 1 or (new.change is Change.STATED and forms in _NAMED_EITHER_WAY)
    units = _units(before | after)
    if units == {"every", "seconds"} and "interval" in old.subject | new.subject:
        return True  # "every 90 seconds", and "the interval is 5 minutes"
    return _units(before) == _units(after) and (len(before) == len(after) == 1 or units <= MOMENTS)


def _excludes(old: Claim, new: Claim) -> bool:
    """Whether the newer value takes the place of the older, given that their subjects are the same."""
    is_measure = old.form is Form.AMOUNT and not _units(old.value) <= MOMENTS
    has_changed = old.change is Change.STATED or (is_measure and old.change is Change.IMPLIED)
    is_single = has_changed or _has_one_value(old)  # what has changed once has one value
    if new.change is Change.NONE:  # only the same words will do: Ana may own what Ben maintains
        both_own = all(not {"own", "owner"}.isdisjoint(one.wording) for one in (old, new))
        return is_single and (old.wording == new.wording or both_own)
    if is_single or is_measure:
        return True
    if old.form in (Form.AMOUNT, Form.LABEL):  # "it now runs Node 22", and not "it now supports Node 22"
        return new.change is Change.STATED or old.verb in _ONE_AT_A_TIME
    if new.change is Change.STATED:
        return _is_placed(old) or old.link in _LINKS
    # "Now" alone is weak evidence. "In Ireland" and "now in Postgres" may answer two questions.
    is_known_alike = len({any(near(str(name)) for name in one.value) for one in (old, new)}) == 1
    is_linked_alike = _LINKS.get(old.link or "with") == _LINKS.get(new.link or "with")
    return is_known_alike and is_linked_alike and (_is_placed(old) or _is_placed(new))


def _may_exclude(old: Claim, new: Claim, lost: frozenset[str], added: frozenset[str]) -> bool:
    """For a conflict, which hides nothing, it is enough that the two differ only in their verbs."""
    if not lost | added <= PREDICATES or (lost & ATTRIBUTES and added & ATTRIBUTES):
        return False
    if old.form in (Form.AMOUNT, Form.HOLDER):
        has_unit = old.counted or _units(old.value) - MOMENTS - {""}
        is_measured = not (lost or added) and (old.verb != new.verb or has_unit)
        return bool(is_measured) or (not (lost and added) and (_has_one_value(old) or _has_one_value(new)))
    return any(one.is_tentative or one.verb in _DECIDING or _is_chosen(one) for one in (old, new))


def _has_one_value(claim: Claim) -> bool:
    """A limit or an owner has. A report can be mailed to two people, and a firewall can open two ports."""
    if claim.form is Form.AMOUNT:
        return not claim.verb or claim.verb in _LASTING
    is_definite = not claim.verb and not claim.link and len(claim.subject) > 1  # "the staging host is"
    is_named = claim.form is Form.NAME or not ATTRIBUTES.isdisjoint(claim.subject)
    return claim.form is Form.HOLDER or (is_definite and is_named)


def _is_placed(claim: Claim) -> bool:
    """Whether it says where a thing is kept or sent, or which tool does a job. Such things move."""
    return _is_chosen(claim) or (claim.form is Form.NAME and claim.link in _LINKS and claim.verb in _PLACING)


def _is_chosen(claim: Claim) -> bool:
    """As in "we use X for Y". Without the "for", we may use any number of things."""
    return claim.verb in _CHOOSING and not claim.link and not {"for", "as"}.isdisjoint(claim.wording)


def _units(value: Value) -> set[str]:
    return {one.unit for one in value if isinstance(one, Quantity)}
