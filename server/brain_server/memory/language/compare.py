"""Whether two claims give different values for the same property of the same thing."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from brain_server.memory.language.claims import Claim, Word
from brain_server.memory.language.terms import (
    ATTRIBUTES,
    CLASSIFIERS,
    KINDS,
    MANY_VALUED,
    OPPOSITES,
    QUALIFIERS,
    VAGUE,
    near,
    term_set,
)

Alike = Callable[[str, str], bool]  # whether the embedding model takes two words for synonyms

_TIMED = term_set("interval schedule")
_SPANS = term_set("expire")  # all that a bare length of time can mean
_USE = term_set("use have")


class Relation(Enum):
    UNRELATED = auto()
    AGREES = auto()
    DISPUTES = auto()  # enough to show the two side by side, and too little to hide one
    DIFFERS = auto()


@dataclass(frozen=True, slots=True)
class Overlap:
    """The words of two claims, less their values."""

    shared: list[Word]
    old_only: list[Word]
    new_only: list[Word]
    other_class: bool

    @classmethod
    def of(cls, old: Claim, new: Claim, around: frozenset[str], *, less_choices: bool) -> "Overlap":
        """`around` is all that the newer text mentions, in any clause."""
        old_words = [w for w in old.words if not (less_choices and w.term in old.choice)]
        new_words = [w for w in new.words if not (less_choices and w.term in new.beside)]
        new_only = [word for word in new_words if word.term not in old.terms]
        # A clause that names its own subject cannot borrow another from the rest of the text.
        known = new.terms if any(not word.predicate for word in new_only) else around | new.terms
        missing = [word for word in old_words if word.term not in known]
        old_only = [word for word in missing if not (less_choices and word.term in old.beside)]
        if not _things(old_only) or not _things(new_only):
            old_only, new_only = _firm(old_only), _firm(new_only)
        # "The orders service" is not "the orders database".
        classed = [bool(CLASSIFIERS & (one.terms - other.terms)) for one, other in ((old, new), (new, old))]
        heads = [any(not word.modifier for word in _things(side)) for side in (new_only, old_only)]
        other_class = any(has_class and has_head for has_class, has_head in zip(classed, heads, strict=True))
        return cls([word for word in old_words if word.term in known], old_only, new_only, other_class)

    @property
    def exact(self) -> bool:
        return bool(self.shared) and not self.old_only and not self.new_only


def relate(old: Claim, new: Claim, around: frozenset[str], alike: Alike) -> Relation:
    if old.event or new.event:
        return Relation.UNRELATED
    if _names_as_former(old, new, around):
        return Relation.DIFFERS
    if _opposed(old, new):
        return _contradiction(old, new, around)
    if old.negated or new.additive:
        return Relation.UNRELATED
    if _comparable(old, new):
        return _by_quantity(old, new, around, alike)
    if old.choice and new.choice and (old.named or not old.quantities) and (new.named or not new.quantities):
        return _by_choice(old, new, around, alike)
    return Relation.UNRELATED


def _things(words: list[Word]) -> list[Word]:
    return [word for word in words if not word.predicate]


def _firm(words: list[Word]) -> list[Word]:
    return [word for word in words if not word.loose or word.term in QUALIFIERS]


def _predicates(words: list[Word]) -> list[Word]:
    return [word for word in words if word.predicate]


def _are_twins(overlap: Overlap) -> bool:
    """Like statements about different things, such as two environments or two services."""
    if overlap.other_class or any(word.term in QUALIFIERS for word in overlap.new_only):
        return True
    if any(word.term in QUALIFIERS - term_set("prod minimum") for word in overlap.old_only):
        return True
    old, new = _things(overlap.old_only), _things(overlap.new_only)
    if old and new and not _things(overlap.shared):
        return True
    return any(one.modifier == other.modifier for one in old for other in new)


def _same_property(overlap: Overlap, alike: Alike) -> bool:
    old, new = _predicates(overlap.old_only), _predicates(overlap.new_only)
    if not old or not new:
        return True
    if _predicates(overlap.shared) and not all(
        any(w.term in ATTRIBUTES for w in side) for side in (old, new)
    ):
        return True
    return any(
        (b.term in near(a.term) or alike(a.text, b.text)) and not {a.term, b.term} <= ATTRIBUTES
        for a in old
        for b in new
    )


def _same_subject(overlap: Overlap, announced: bool) -> bool:
    """Word of a change vouches for looser wording."""
    old, new, shared = _things(overlap.old_only), _things(overlap.new_only), _things(overlap.shared)
    if _are_twins(overlap) or not overlap.shared or ((old or new) and not shared):
        return False
    if not old and any(word.modifier for word in new):
        return False  # a narrower case of the old statement
    if announced:
        return max(len(old), len(new)) <= len(overlap.shared)
    if old and new:
        return False
    return len(old + new) < len(overlap.shared) - any(word.modifier for word in old)


def _names_as_former(old: Claim, new: Claim, around: frozenset[str]) -> bool:
    """ "We moved from X to Y" replaces what was said of X, unless it is about something else."""
    by_name = bool(old.choice) and old.choice <= new.former
    if old.negated or not (by_name or old.quantities & new.former):
        return False
    overlap = Overlap.of(old, new, around, less_choices=True)
    if _are_twins(overlap) or (new.negated and not by_name):
        return False
    return bool(_things(overlap.shared)) or (
        not _things(overlap.new_only) and (old.named or bool(overlap.shared))
    )


def _opposed(old: Claim, new: Claim) -> bool:
    return (old.negated != new.negated) != bool(_antonyms(old, new))


def _antonyms(old: Claim, new: Claim) -> set[str]:
    only_old, only_new = old.terms - new.terms, new.terms - old.terms
    return {
        w for pair in OPPOSITES if only_old.intersection(pair) and only_new.intersection(pair) for w in pair
    }


def _contradiction(old: Claim, new: Claim, around: frozenset[str]) -> Relation:
    overlap, antonyms = Overlap.of(old, new, around, less_choices=False), _antonyms(old, new)
    spare = [w for w in (*overlap.old_only, *overlap.new_only) if w.term not in antonyms | new.former]
    if spare or len(overlap.shared) + bool(antonyms) < 2 or not new.quantities <= old.quantities:
        return Relation.UNRELATED
    return Relation.DIFFERS


def _dimensions(claim: Claim, other: Claim) -> dict[str, set[float | str]]:
    timed = bool(_TIMED & (claim.terms | other.terms))
    found: dict[str, set[float | str]] = {}
    for dimension, value in claim.quantities:
        found.setdefault("duration" if timed and dimension == "interval" else dimension, set()).add(value)
    return found


def _comparable(old: Claim, new: Claim) -> bool:
    return bool(_dimensions(old, new).keys() & _dimensions(new, old).keys())


def _by_quantity(old: Claim, new: Claim, around: frozenset[str], alike: Alike) -> Relation:
    overlap = Overlap.of(old, new, around, less_choices=False)
    before, after = _dimensions(old, new), _dimensions(new, old)
    changed = {d for d in before.keys() & after.keys() if before[d] - after[d] and after[d] - before[d]}
    if not changed:
        return Relation.AGREES if overlap.exact and before == after else Relation.UNRELATED
    if not _same_subject(overlap, new.announced) or not _same_property(overlap, alike):
        return Relation.UNRELATED
    if "date" in changed and len(changed) > 1:
        return Relation.UNRELATED  # two readings, taken on two days
    # A size or a rate says which property it is. A bare number or a length of time does not.
    unclear = changed <= {"number", "duration"} and not _predicates(overlap.shared)
    unmatched = {word.term for word in _predicates(overlap.old_only + overlap.new_only)} - _SPANS
    if unclear and unmatched and len(overlap.shared) < 3 - new.announced:
        return Relation.UNRELATED
    if old.verb in MANY_VALUED - term_set("require need accept allow") and not new.announced:
        return Relation.UNRELATED
    return Relation.DIFFERS


def _by_choice(old: Claim, new: Claim, around: frozenset[str], alike: Alike) -> Relation:
    overlap = Overlap.of(old, new, around, less_choices=True)
    if old.choice <= new.terms or new.choice <= old.terms:
        return Relation.AGREES if overlap.exact and old.choice == new.choice else Relation.UNRELATED
    kinds = [{KINDS[term] for term in claim.choice if term in KINDS} for claim in (old, new)]
    if not _same_subject(overlap, new.announced) or not _same_property(overlap, alike):
        return Relation.UNRELATED
    if (old.choice | new.choice) & QUALIFIERS and not new.announced:
        return Relation.UNRELATED
    alternatives = bool(kinds[0] & kinds[1])
    if _is_many_valued(old, overlap):
        swapped = alternatives and new.announced and old.verb not in term_set("support accept include offer")
        return Relation.DIFFERS if swapped else Relation.UNRELATED
    return _weigh_choice(old, new, overlap, alternatives, all(kinds) and not alternatives)


def _is_many_valued(claim: Claim, overlap: Overlap) -> bool:
    if claim.verb in _USE or (not claim.verb and not claim.link):  # "X uses Y", unless it says what for
        return (
            not claim.has_role
            and not _predicates(overlap.shared)
            and (bool(claim.verb) or len(overlap.shared) < 2)
        )
    return claim.verb in MANY_VALUED and (
        not claim.link or claim.verb in term_set("depend rely talk integrate connect subscribe")
    )


def _weigh_choice(old: Claim, new: Claim, overlap: Overlap, alternatives: bool, unlike: bool) -> Relation:
    """Two names may well answer different questions, so it takes signs that they fill the same slot."""
    property_ = any(word.term in ATTRIBUTES for word in overlap.shared)
    same_verb = any(word.term in (old.verb, new.verb) for word in overlap.shared)
    same_link = old.link == new.link
    if old.verb == new.verb and old.link and new.link and not same_link and not (alternatives or property_):
        if "subject" not in (old.link, new.link) and {old.link, new.link} - {
            "in",
            "on",
            "at",
            "via",
            "through",
            "by",
        }:
            return Relation.UNRELATED  # "written to X" and "written in Y"
    if "subject" in (old.link, new.link) and not property_ and same_link and old.verb and not new.announced:
        return Relation.UNRELATED  # "X serves images" and "Y serves images"
    dropped = [w for w in _predicates(overlap.old_only) if w.term not in term_set("store host retain serve")]
    signs = (
        2 * new.announced
        + 2 * (property_ or alternatives)
        + (old.named and new.named)
        + (same_verb or old.has_role or new.has_role)
        - unlike
        + (same_link and bool(old.link))
        + (len(overlap.shared) > 1)
        + (old.verb == new.verb and old.verb in VAGUE and overlap.exact)
        - 2 * bool(dropped and not _predicates(overlap.new_only) and not same_link)
        - len(_things(overlap.old_only))
        - (not (old.named or new.named or old.link or property_))
    )
    if signs >= 3:
        return Relation.DIFFERS
    return (
        Relation.DISPUTES
        if signs == 2 and not _things(overlap.old_only + overlap.new_only)
        else Relation.UNRELATED
    )
