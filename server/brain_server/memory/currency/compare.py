"""Whether two claims give different values for the same property of the same thing.

To hide a true fact is worse than to show an old one, so each doubt ends in a weaker relation.
"""

from collections.abc import Collection
from enum import Enum, IntEnum, auto

from brain_server.memory.currency.claims import CHOOSING, HOLDING, Claim, Role, Word
from brain_server.memory.terms import (
    ATTRIBUTES,
    CHANGE,
    MANY_VALUED,
    PLACING,
    QUALIFIERS,
    near,
    term_set,
    vocabulary,
)

_OPPOSITES = [term_set(pair.replace(":", " ")) for pair in vocabulary.OPPOSITES.split()]
_OPPOSITE_LINKS = [
    set(pair.split(":")) for pair in ("before:after", "with:without", "over:under", "above:below", "from:to")
]
_MOMENTS = {"clock", "day"}
# A value of these dimensions says which property it is, so the words for that may be left out.
_IMPLIED = {
    "rate": term_set("rate limit throttle"),
    "interval": term_set("interval"),
    "version": term_set("version"),
    "number": term_set("version"),
}
_ADJUSTABLE = PLACING | term_set("limit cost timeout")  # "we raised it" or "moved it" means these
_DECIDING = CHOOSING | term_set("store host retain live build")
_LASTING = term_set("expire retain")
_HAVING = term_set("have run take hold get need require allow")


class Relation(Enum):
    UNRELATED = auto()
    AGREES = auto()
    DISPUTES = auto()  # enough to show the two side by side, and too little to hide one
    DIFFERS = auto()


class _Fit(IntEnum):
    """How surely two claims speak of one property of one thing."""

    NONE = auto()
    POSSIBLE = auto()
    REWORDED = auto()  # enough, if the newer one says that something changed
    EXACT = auto()


def could_follow(old: Claim, said: Collection[str], *, loosely: bool) -> bool:
    """False if no claim of a later text with these terms relates to this one. It spares reading most texts."""
    return len(_things_missing(old, said)) <= loosely or (loosely and old.named and old.choice.issubset(said))


def could_precede(new: Claim, said: Collection[str]) -> bool:
    """The same for an earlier text."""
    return not _things_missing(new, said)


def _things_missing(claim: Claim, said: Collection[str]) -> list[Word]:
    return [
        word for word in claim.words if word.term not in said and word.role is Role.THING and not word.is_code
    ]


def relate(old: Claim, new: Claim) -> Relation:
    only_old, only_new = old.terms - new.terms, new.terms - old.terms
    antonyms = {word for pair in _OPPOSITES if pair & only_old and pair & only_new for word in pair}
    if (old.negated != new.negated) != bool(antonyms):
        same = old.terms - antonyms == new.terms - antonyms and old.quantities == new.quantities
        return _when_sure(old, new, sure=True) if same and len(old.terms) > 1 else Relation.UNRELATED
    if old.negated or new.additive:
        return Relation.UNRELATED
    fit = _fit(old, new)
    if _names_as_former(old, new, fit):
        return _when_sure(old, new, sure=True)
    if fit is _Fit.NONE:
        return Relation.UNRELATED
    if (old.quantities, old.choice) == (new.quantities, new.choice):
        return Relation.AGREES if fit is _Fit.EXACT else Relation.UNRELATED
    if not (_quantities_exclude(old, new) if old.quantities else _choices_exclude(old, new)):
        return Relation.UNRELATED
    if new.announced:
        return _when_sure(old, new, sure=fit >= _Fit.REWORDED)
    # What was once said to have changed has one value at a time.
    is_single = old.announced or (_has_one_value(old) and _has_one_value(new))
    return _when_sure(old, new, sure=fit is _Fit.EXACT and is_single)


def _when_sure(old: Claim, new: Claim, *, sure: bool) -> Relation:
    if new.future and not old.future:
        return Relation.DISPUTES  # the old value holds until then
    return Relation.DIFFERS if sure and (new.announced or not new.hearsay) else Relation.DISPUTES


def _fit(old: Claim, new: Claim) -> _Fit:
    implied = frozenset().union(*(_IMPLIED.get(one.dimension, ()) for one in old.quantities))
    lost = [word for word in old.words if word.term not in new.terms | new.earlier | implied]
    added = [word for word in new.words if word.term not in old.terms | implied]
    shared = [word for word in old.words if word not in lost]
    if not shared or _are_reversed(old, new) or (new.earlier - old.terms) & QUALIFIERS - {"prod"}:
        return _Fit.NONE
    if _of(added, Role.THING) or (_of(lost, Role.MEASURE) and _of(added, Role.MEASURE)):
        return _Fit.NONE
    if (things := _of(lost, Role.THING)) and not _may_be_left_out(things, old, new, shared, added):
        return _Fit.NONE
    before, after = _of(lost, Role.PROPERTY), _of(added, Role.PROPERTY)
    if not _same_property(before, after, old, new, shared):
        related = any(near(one.term) & new.terms and one.term not in ATTRIBUTES for one in before)
        is_chosen = not old.quantities and not CHOOSING.isdisjoint((old.verb, new.verb))
        return _Fit.POSSIBLE if related or is_chosen or not (before and after) else _Fit.NONE
    if _of(lost, Role.CLASS) and _of(added, Role.CLASS) and not new.announced:
        return _Fit.NONE
    spelled, respelled = _spellings(old), _spellings(new)
    nouns = {word.spelling for word in (*old.words, *new.words) if word.in_subject}
    if not old.verb and not new.verb and nouns & spelled - respelled and nouns & respelled - spelled:
        return _Fit.POSSIBLE  # "the cost is" and "the price is": one thing would have kept its name
    return _Fit.EXACT if spelled == respelled else _Fit.REWORDED


def _spellings(claim: Claim) -> set[str]:
    return {w.spelling for w in claim.words if w.role in (Role.THING, Role.PROPERTY) or w.term == "default"}


def _of(words: list[Word], role: Role) -> list[Word]:
    return [word for word in words if word.role is role]


def _may_be_left_out(
    things: list[Word], old: Claim, new: Claim, shared: list[Word], added: list[Word]
) -> bool:
    """A rewording may drop a word, as "attachment limit" does of "attachment uploads". A repetition may not."""
    word = things[0]
    narrowing = word.term in QUALIFIERS or word.is_code or word.link not in ("", "per", "of")
    reworded = old.verb != new.verb and not _of(added, Role.CLASS)
    return len(things) == 1 and not narrowing and reworded and bool(_of(shared, Role.THING))


def _same_property(before: list[Word], after: list[Word], old: Claim, new: Claim, shared: list[Word]) -> bool:
    """`before` and `after` are the words for a property that only the older or the newer claim has."""
    if not old.quantities:  # "stored in X" and "lives in Y" both say where it is
        before, after = ([word for word in side if word.term not in PLACING] for side in (before, after))
    if before and after:
        return False
    if not (before or after):
        return True
    if common := _of(shared, Role.PROPERTY):  # but "the maximum timeout" is not "the timeout"
        return not all(any(word.term in ATTRIBUTES for word in side) for side in (common, before + after))
    dimensions = {one.dimension for one in old.quantities}
    if dimensions == {"duration"} and all(word.term in _LASTING for word in before + after):
        return True  # how long a thing lasts
    adjusted = new.verb in CHANGE or bool(dimensions & _MOMENTS)
    return adjusted and not after and all(word.term in _ADJUSTABLE for word in before)


def _are_reversed(old: Claim, new: Claim) -> bool:
    """The same words in other parts: "from X to Y" and "from Y to X", or "X calls Y" and "Y calls X"."""
    pairs = [(one, other) for one in old.words for other in new.words if one.term == other.term]
    links = [{one.link, other.link} for one, other in pairs if not new.announced or one.link != "from"]
    moved = {one.in_subject for one, other in pairs if one.in_subject != other.in_subject}
    same_voice = old.verb == new.verb and old.link == new.link
    is_opposite = any(pair in _OPPOSITE_LINKS for pair in (*links, {old.link, new.link} - {"to"}))
    return is_opposite or (len(moved) == 2 and same_voice)


def _names_as_former(old: Claim, new: Claim, fit: _Fit) -> bool:
    """As "we switched from X to Y" does of what chose X, unless it is about something else."""
    if old.quantities & new.former or (old.choice and old.choice <= new.former and not old.named):
        return fit >= _Fit.POSSIBLE
    if not old.choice or not old.choice <= new.former or new.negated:
        return False
    return fit >= _Fit.POSSIBLE or not new.words


def _quantities_exclude(old: Claim, new: Claim) -> bool:
    """One quantity gives way to another in the same unit. A day and an hour may change together."""
    before, after = old.quantities - new.quantities, new.quantities - old.quantities
    units = [
        {(one.dimension.replace("version", "number"), one.unit) for one in side} for side in (before, after)
    ]
    if {dimension for side in units for dimension, _ in side} == {"interval", "duration"}:
        units = [{("interval", "")}] * 2 if "interval" in old.terms | new.terms else units
    dimensions = {dimension for side in units for dimension, _ in side}
    counts = any(word.role is Role.MEASURE for word in old.words)
    if old.verb in MANY_VALUED and dimensions <= {"number", *_MOMENTS} and not counts:
        return False  # "it supports Python 3.12"
    if dimensions <= _MOMENTS:
        return bool(units[0] & units[1])
    return len(before) == len(after) == 1 and units[0] == units[1]


def _choices_exclude(old: Claim, new: Claim) -> bool:
    if new.quantities or not old.choice - new.terms or not new.choice - old.terms:
        return False
    if _has_one_value(old):
        return old.named == new.named or new.verb in CHANGE or _has_one_value(new)
    if old.one_of_several or old.choice ^ new.choice <= QUALIFIERS:
        return False
    if not any(one.announced or one.future or one.verb in _DECIDING for one in (old, new)):
        return False
    if not old.link:  # "X uses Y" leaves room for a Z, unless it says what for
        return any(word.link in ("for", "as") for word in old.words) if old.verb else old.named and new.named
    other_link = old.verb == new.verb and len({old.link, new.link} & {"as", "to", "by", "from", "in"}) == 2
    return not other_link and (old.named or new.named or (old.verb == new.verb and new.announced))


def _has_one_value(claim: Claim) -> bool:
    """Whether it names a property that has one value at a time. A report can be mailed to two places."""
    if any(word.term in HOLDING for word in claim.words):
        return all(word.spelling != "maintain" for word in claim.words)
    attribute = any(
        word.role is Role.PROPERTY and word.term in ATTRIBUTES for word in claim.words if word.in_subject
    )
    if not claim.quantities:  # "the VPN gateway is vpn1", and not "the ledger is a PCI system"
        is_named = claim.named and not claim.link and not claim.one_of_several and len(claim.words) > 1
        return (attribute or is_named) and not claim.verb
    if claim.verb in ATTRIBUTES or attribute or "lasts" in (word.spelling for word in claim.words):
        return True
    if any(one.dimension in _MOMENTS or one.dimension == "interval" for one in claim.quantities):
        return not claim.verb or claim.verb == "begin"
    is_counted = any(word.role is Role.MEASURE for word in claim.words)  # "it retries 3 times"
    if not claim.verb:
        return claim.link != "in"  # "the fix is in 2.3"
    return not claim.link and (claim.verb in _HAVING or is_counted)
