"""What is current. It is worked out on demand from the records alone, so a rebuild gives the same answer."""

from dataclasses import dataclass
from functools import cached_property, lru_cache, partial

from brain_server.memory import neighbours
from brain_server.memory.items import Item, Part, order
from brain_server.memory.judging import CONFLICT_WINDOW, DURABLE, Effect, Finding, judge
from brain_server.memory.language.compare import Alike
from brain_server.memory.shelf import Shelf
from brain_server.store.records import StoredRecord

_MOST_COPIES = 8
_KEPT_VERDICTS = 1 << 15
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
        self.shelf = shelf
        # A verdict on two items holds whatever else is written.
        self.judge = lru_cache(_KEPT_VERDICTS)(partial(judge, alike=alike))
        self._later: dict[Item, Standing] = {}
        self._earlier: dict[tuple[Item, int], list[Finding]] = {}

    def of(self, item: Item) -> Standing:
        if item not in self._later:
            self._later[item] = Standing(item, self._superseded(item) or self._judged_by_later(item))
        return self._later[item]

    def replaced(self, item: Item) -> list[Finding]:
        """The earlier items that it replaced."""
        found = [finding for finding in self._effects(item, 0) if finding.effect is Effect.REPLACES]
        if target := self.shelf.records.get(item.record.content.supersedes):
            found = [finding for finding in found if finding.old.record is not target]
            found.insert(0, _replacement(self.shelf.items(target)[0], item))
        return found

    def rivals(self, item: Item) -> list[Item]:
        """The current items that dispute it, earlier or later."""
        since = item.record.recorded_at - CONFLICT_WINDOW
        could = item.part in DURABLE | Part.NOTE and not item.is_dead_end and _asserts_quietly(item)
        earlier = self._effects(item, since) if could else []
        return self._still_standing(item, [*earlier, *self.of(item).findings], Effect.DISPUTES)

    def confirmed(self, item: Item) -> list[Item]:
        """The current items that said the same before it, in other words."""
        return self._still_standing(item, self._effects(item, 0), Effect.CONFIRMS)

    def latest_word(self, item: Item) -> Item:
        """Follow replacements to the one that stands."""
        seen = {item}
        while (standing := self.of(item)).is_over and standing.endings[-1].new not in seen:
            item = standing.endings[-1].new
            seen.add(item)
        return item

    def reset(self, *, erased: bool = False) -> None:
        """After any change to the shelf."""
        if erased:
            self.judge.cache_clear()
        self._later.clear()
        self._earlier.clear()

    def _is_ended(self, item: Item, span: tuple[int, int]) -> bool:
        return any(f.span[0] < span[1] and span[0] < f.span[1] for f in self.of(item).endings)

    def _superseded(self, item: Item) -> list[Finding]:
        """Superseding a record supersedes the copies of it that others held at the time."""
        record = item.record
        by: list[StoredRecord] = list(self.shelf.superseders(record))
        for copy in self.shelf.same_wording(record)[-_MOST_COPIES:]:
            later = (new for new in self.shelf.superseders(copy) if order(new) > order(record))
            by += [new for new in later if new not in by and new.content.text != record.content.text]
        return [_replacement(item, self.shelf.items(new)[0]) for new in by]

    def _still_standing(self, item: Item, findings: list[Finding], effect: Effect) -> list[Item]:
        found = [f for f in findings if f.effect is effect and not self._is_ended(f.old, f.span)]
        return list(
            dict.fromkeys(f.new if f.old is item else f.old for f in found if not self.of(f.new).is_over)
        )

    def _judged_by_later(self, item: Item) -> list[Finding]:
        return [
            finding for new in neighbours.later(self.shelf.index, item) for finding in self.judge(item, new)
        ]

    def _effects(self, item: Item, since: int) -> list[Finding]:
        if (item, since) not in self._earlier:
            older = neighbours.earlier(self.shelf.index, item, since)
            self._earlier[item, since] = [finding for old in older for finding in self.judge(old, item)]
        return self._earlier[item, since]


def _asserts_quietly(item: Item) -> bool:
    """Only a statement with no word of change can dispute another, and a note only with a firm value."""
    quiet = (claim for claim in item.claims if not claim.announced and not claim.event)
    return any(item.part in DURABLE or claim.quantities or claim.named for claim in quiet)


def _replacement(old: Item, new: Item) -> Finding:
    return Finding(Effect.REPLACES, old, new, (0, len(old.text)))
