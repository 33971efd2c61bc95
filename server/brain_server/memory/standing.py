"""What is current. It is worked out on demand from the records alone, so a rebuild gives the same answer."""

import math
from dataclasses import dataclass
from functools import cached_property

from brain_server.memory.index import Scope
from brain_server.memory.items import Item, Part, order
from brain_server.memory.judging import Effect, Finding, judge
from brain_server.memory.language.compare import Alike
from brain_server.memory.language.terms import LIGHT, VAGUE
from brain_server.memory.shelf import Shelf
from brain_server.store.records import StoredRecord

_NEIGHBOURS = 8  # the closest in words; only these are read closely
_MOST_TERMS = 24
_ENDING = (Effect.REPLACES, Effect.CALLS_OFF, Effect.ANSWERS)
_GAP = "[…] "


@dataclass(frozen=True)
class Standing:
    item: Item
    findings: list[Finding]  # what later items did to it

    @cached_property
    def endings(self) -> list[Finding]:
        """The findings that take away some or all of its text, earliest first."""
        return sorted((f for f in self.findings if f.effect in _ENDING), key=lambda f: order(f.new.record))

    @cached_property
    def text(self) -> str:
        """What still holds. One replaced sentence does not take the others with it."""
        if not self.endings:
            return self.item.text
        kept, done = [], 0
        for start, end in sorted(finding.span for finding in self.endings):
            kept.append(self.item.text[done:start] if start > done else "")
            done = max(done, end)
        kept.append(self.item.text[done:])
        return _GAP.join(kept).strip() if any(piece.strip() for piece in kept) else ""

    @property
    def is_over(self) -> bool:
        return bool(self.endings) and not self.text


class Standings:
    """Of one shelf's items."""

    def __init__(self, shelf: Shelf, alike: Alike) -> None:
        self.shelf, self._alike = shelf, alike
        self._later: dict[Item, Standing] = {}
        self._earlier: dict[Item, list[Finding]] = {}

    def of(self, item: Item) -> Standing:
        if item not in self._later:
            self._later[item] = Standing(item, self._superseded(item) or self._judged_by_later(item))
        return self._later[item]

    def effects(self, item: Item) -> list[Finding]:
        """What it did to earlier items."""
        if item not in self._earlier:
            found = []
            if target := self.shelf.records.get(item.record.content.supersedes):
                found.append(_replacement(self.shelf.items(target)[0], item))
            if item.part in Part.STATEMENT:
                older = self._neighbours(
                    item, Scope([item.record.project], Part.STATEMENT, 0, item.record.recorded_at)
                )
                older = [
                    old
                    for old in older
                    if order(old.record) < order(item.record) and old.record is not target
                ]
                found += [finding for old in older for finding in judge(old, item, self._alike)]
            self._earlier[item] = found
        return self._earlier[item]

    def others(self, item: Item, effect: Effect) -> list[Item]:
        """The current items that dispute it, or confirm it, in either direction of time."""
        found = [f for f in (*self.effects(item), *self.of(item).findings) if f.effect is effect]
        standing = [f for f in found if not self._is_ended(f.old, f.span) and not self.of(f.new).is_over]
        return list(dict.fromkeys(f.new if f.old is item else f.old for f in standing))

    def judge(self, old: Item, new: Item) -> list[Finding]:
        return judge(old, new, self._alike)

    def latest_word(self, item: Item) -> Item:
        """Follow replacements to the one that stands."""
        seen = {item}
        while (standing := self.of(item)).is_over and standing.endings[-1].new not in seen:
            item = standing.endings[-1].new
            seen.add(item)
        return item

    def reset(self) -> None:
        """After any change to the shelf."""
        self._later.clear()
        self._earlier.clear()

    def _is_ended(self, item: Item, span: tuple[int, int]) -> bool:
        return any(f.span[0] < span[1] and span[0] < f.span[1] for f in self.of(item).endings)

    def _superseded(self, item: Item) -> list[Finding]:
        """Superseding a record supersedes the copies of it that others held at the time."""
        record = item.record
        by: list[StoredRecord] = list(self.shelf.superseders(record))
        for copy in self.shelf.same_wording(record)[-_NEIGHBOURS:]:
            later = (new for new in self.shelf.superseders(copy) if order(new) > order(record))
            by += [new for new in later if new not in by and new.content.text != record.content.text]
        return [_replacement(item, self.shelf.items(new)[0]) for new in by]

    def _judged_by_later(self, item: Item) -> list[Finding]:
        if item.part in Part.TASK | Part.FAILED or (item.part in Part.NOTE | Part.STATE and not item.claims):
            return []
        parts = Part.STATEMENT | Part.FAILED if item.part is Part.NEXT else Part.STATEMENT
        later = self._neighbours(item, Scope({item.record.project, ""}, parts, item.record.recorded_at))
        later = [new for new in later if order(new.record) > order(item.record)]
        return [finding for new in later for finding in judge(item, new, self._alike)]

    def _neighbours(self, item: Item, scope: Scope) -> list[Item]:
        """A value counts for little: what replaces an item shares its subject, and its twins share its value."""
        index = self.shelf.index
        own = {*item.terms, *(item.context if item.part is Part.NEXT else ())}
        own = {term for term in own if term not in LIGHT and term not in VAGUE and " " not in term}
        rarity = {term: 4 / math.log(2 + index.frequency(term)) for term in own}
        values = {term for claim in item.claims for term in claim.choice if claim.named}
        rarest = sorted(own, key=lambda term: (-rarity[term], term))[:_MOST_TERMS]
        weights = {term: rarity[term] * (0.4 if term in values or term.isdigit() else 1) for term in rarest}
        found = [
            other for other in index.best(weights, scope, _NEIGHBOURS + 1) if other.record is not item.record
        ]
        return [other for other in found if _may_bear(own, values, item, other)]


def _may_bear(own: set[str], values: set[str], item: Item, other: Item) -> bool:
    """A cheap test that spares reading most neighbours."""
    shared = own.intersection(other.terms)
    return len(shared) >= 2 or (
        bool(shared)
        and (min(len(own), len(other.terms)) <= 5 or bool(shared & values) or item.part is Part.NEXT)
    )


def _replacement(old: Item, new: Item) -> Finding:
    return Finding(Effect.REPLACES, old, new, (0, len(old.text)))
