"""Whether two claims give different values for the same property of the same thing."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from brain_server.memory.language.claims import Claim, Word
from brain_server.memory.language.terms import (
    ATTRIBUTES,
    CLASSIFIERS,
    CONTRASTS,
    KINDS,
    MANY_VALUED,
    OPPOSITES,
    QUALIFIERS,
    SLOTS,
    VAGUE,
    near,
    term_set,
)

Alike = Callable[[str, str], bool]  # whether the embedding model takes two words for synonyms

_TIMED = term_set("interval schedule")
_SPANS = term_set("expire")  # all that a bare length of time can mean
_USE = term_set("use have")
_RELYING = _USE | term_set("depend rely")
_LINKING = term_set("depend rely talk integrate connect subscribe")
_DRAWING = term_set("read consume import pull feed publish emit")  # from or to several places at once
_DIGITS = re.compile(r"\d+")
_PLACING = term_set("store host retain serve deploy")  # "we moved it to X" speaks of any of these
_BY_MEANS_OF = frozenset({"through", "via", "by", "with", "from", "to"})
_INTERCHANGEABLE = frozenset({"in", "on", "at", "via", "through", "by"})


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
        if not any(word.loose for word in old_only) or not _things(new_only):
            old_only, new_only = _firm(old_only) if new.announced else old_only, _firm(new_only)
        # "The orders service" is not "the orders database".
        classed = [bool(CLASSIFIERS & (one.terms - other.terms)) for one, other in ((old, new), (new, old))]
        heads = [any(not word.modifier for word in _things(side)) for side in (new_only, old_only)]
        other_class = any(has_class and has_head for has_class, has_head in zip(classed, heads, strict=True))
        other_class |= any(group & old.terms and group & new.terms - old.terms for group in CONTRASTS)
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
        not _things(overlap.new_only) and (old.named or bool(overlap.shared) or old.verb == new.verb)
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
    # A size or a rate says which property it is. A bare number or a length of time does not.
    telling = not changed <= {"number", "duration", "when", "date"}
    other_action = any(word.term == new.verb for word in _predicates(overlap.new_only))
    measured = (
        telling
        and new.announced
        and not other_action
        and not any(word.term in ATTRIBUTES for word in overlap.old_only)
    )
    if not _same_subject(overlap, new.announced) or not (measured or _same_property(overlap, alike)):
        return Relation.UNRELATED
    if changed == {"number"} and old.counted and new.counted not in {"", old.counted, *near(old.counted)}:
        return Relation.UNRELATED
    if "date" in changed and len(changed) > 1:
        return Relation.UNRELATED  # two readings, taken on two days
    unclear = changed <= {"number", "duration"} and not (
        _predicates(overlap.shared) or _TIMED & old.terms & new.terms
    )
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
    kinds = _kinds(old), _kinds(new)
    if not _same_subject(overlap, new.announced) or not _same_property(overlap, alike):
        return Relation.UNRELATED
    if (old.choice | new.choice) & QUALIFIERS and not new.announced:
        return Relation.UNRELATED
    alternatives = bool(kinds[0] & kinds[1])
    unlike = not alternatives and all(KINDS.keys() & claim.choice for claim in (old, new))
    if not _is_many_valued(old, overlap) and (new.announced or old.verb not in _DRAWING):
        return _weigh_choice(old, new, overlap, alternatives, unlike)
    if alternatives and old.verb in _RELYING:
        return (
            Relation.DIFFERS
            if new.announced
            else Relation.DISPUTES
            if old.verb in _USE
            else Relation.UNRELATED
        )
    return Relation.UNRELATED


def _kinds(claim: Claim) -> set[str]:
    """What sort of thing its choice is. Names that differ only in a number are of one sort."""
    numbered = {_DIGITS.sub("0", term) for term in claim.choice if _DIGITS.search(term)}
    return {KINDS[term] for term in claim.choice if term in KINDS} or numbered


def _is_many_valued(claim: Claim, overlap: Overlap) -> bool:
    if claim.one_of_several:
        return True
    if claim.verb in _USE:  # "X uses Y", unless it says what for
        return not claim.has_role and not _predicates(overlap.shared)
    if not claim.verb and not claim.link:  # "X is Y"
        return not _predicates(claim.words) and len(overlap.shared) < 2
    return claim.verb in MANY_VALUED and (not claim.link or claim.verb in _LINKING)


def _weigh_choice(old: Claim, new: Claim, overlap: Overlap, alternatives: bool, unlike: bool) -> Relation:
    """Two names may well answer different questions, so it takes signs that they fill the same slot."""
    links = {old.link, new.link}
    has_slot = any(word.term in ATTRIBUTES for word in overlap.shared) or (
        not old.verb and bool(SLOTS & (old.terms - old.choice) & new.terms)
    )
    if not has_slot and not alternatives and _is_another_relation(old, new):
        return Relation.UNRELATED
    # "Written in X" is not undone by a move to Y, as "sent through X" is.
    dropped = {word.term for word in _predicates(overlap.old_only) if old.link not in _BY_MEANS_OF}
    dropped -= _PLACING | near(new.verb)
    same_action = new.verb in near(old.verb) or any(
        word.term in (old.verb, new.verb) for word in overlap.shared
    )
    signs = (
        2 * new.announced
        + 2 * (has_slot or alternatives)
        + (old.named and new.named)
        + (same_action or old.has_role or new.has_role)
        + (len(links) == 1 and bool(old.link or has_slot))
        + (len(overlap.shared) > 1)
        + (old.verb == new.verb and old.verb in VAGUE and overlap.exact)
        - unlike
        - 2 * bool(dropped and not _predicates(overlap.new_only) and len(links) > 1)
        - len(_things(overlap.old_only))
        - (not (old.named or new.named or old.link or has_slot))
    )
    if signs >= 3:
        return Relation.DIFFERS
    doubtful = signs == 2 and not _things(overlap.old_only + overlap.new_only)
    return Relation.DISPUTES if doubtful else Relation.UNRELATED


def _is_another_relation(old: Claim, new: Claim) -> bool:
    links = {old.link, new.link}
    if links == {"subject"}:  # "X serves images" and "Y serves images"
        return bool(old.verb) and not new.announced
    # "Written to X" and "written in Y".
    return old.verb == new.verb and len(links - {"", "subject"}) == 2 and not links <= _INTERCHANGEABLE
