"""A repository at a glance: its dead ends, decisions and open conflicts, and how healthy its memory is."""

from dataclasses import dataclass

from brain_server.memory import listing
from brain_server.memory.index import Scope
from brain_server.memory.items import Item, Part, order, wording
from brain_server.memory.judging import CONFLICT_WINDOW, Effect
from brain_server.memory.ledger import View
from brain_sync.format.replies import Record

_MOST_LISTED = 50
_SEARCHED = 200  # the newest facts and decisions, among which conflicts are sought
_NEARBY = 20


@dataclass(frozen=True)
class Decision:
    record: Record
    replaced: list[Record]


@dataclass(frozen=True)
class Overview:
    """Newest first. Each record's text is only the dead end or decision, not its whole checkpoint."""

    dead_ends: list[Record]
    decisions: list[Decision]
    conflicts: list[tuple[Record, Record]]


def overview(view: View, project: str) -> Overview:
    index = view.team.shelf.index
    reports = index.newest(Scope([project], Part.FAILED), _MOST_LISTED)
    reports += index.newest(Scope([project], Part.NOTE | Part.FACT), 10 * _MOST_LISTED)
    failures = sorted(
        (item for item in reports if item.is_dead_end), key=lambda item: order(item.record), reverse=True
    )
    decisions = _current(view, index.newest(Scope([project], Part.DECISION), 2 * _MOST_LISTED))
    return Overview(
        dead_ends=[_shown(view, item) for item in _current(view, failures)],
        decisions=[Decision(_shown(view, item), _replaced(view, item)) for item in decisions],
        conflicts=[(_shown(view, old), _shown(view, new)) for old, new in conflicts(view, project)],
    )


def conflicts(view: View, project: str) -> list[tuple[Item, Item]]:
    """Only records close in time can conflict, so few pairs need reading."""
    records = [r for r in view.team.shelf.timeline(project)[-10 * _SEARCHED :] if r.kind != "note"]
    recent = [item for record in records for item in view.items(record, Part.FACT | Part.DECISION)][
        -_SEARCHED:
    ]
    found = []
    for n, new in enumerate(recent):
        said = frozenset(new.terms)
        for old in recent[max(0, n - _NEARBY) : n]:
            if (
                new.record.recorded_at - old.record.recorded_at <= CONFLICT_WINDOW
                and old.record.author != new.record.author
                and len(said.intersection(old.terms)) >= max(1, min(len(said), len(old.terms)) // 3)
                and any(finding.effect is Effect.DISPUTES for finding in view.team.judge(old, new))
                and old in view.team.rivals(new)
            ):
                found.append((old, new))
    return found[::-1]


def _current(view: View, items: list[Item]) -> list[Item]:
    distinct = {wording(item.text): item for item in reversed(items)}
    newest = sorted(distinct.values(), key=lambda item: order(item.record), reverse=True)
    return [item for item in newest[: 2 * _MOST_LISTED] if not view.standing(item).is_over][:_MOST_LISTED]


def _shown(view: View, item: Item) -> Record:
    record = listing.shown(view, item.record, view.standing(item).text)
    if item.record.kind == "checkpoint":  # its decisions and dead ends outlive it
        record.status, record.replaced_by, record.replaced_by_author = "current", None, None
    return record


def _replaced(view: View, item: Item) -> list[Record]:
    older = {finding.old for finding in view.team.replaced(item)}
    return [
        listing.shown(view, old.record, old.text)
        for old in sorted(older, key=lambda old: order(old.record), reverse=True)
    ]
