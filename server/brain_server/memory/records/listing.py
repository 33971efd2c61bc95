"""Listing records by time."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from heapq import merge
from typing import NamedTuple

from brain_server.memory.records.snapshot import Snapshot
from brain_server.memory.statements import order, tag_key
from brain_server.memory.tasks import names_person
from brain_server.store.records import StoredRecord
from brain_sync.format.times import LATEST


class Positions(NamedTuple):
    """In the change log. Zero is its start."""

    records: int = 0
    sessions: int = 0


@dataclass(frozen=True)
class Wanted:
    """What to list. An empty value leaves nothing out."""

    person: str = ""
    kind: str = ""
    tag: str = ""
    since: int = 0
    until: int = LATEST
    after: Positions = Positions()  # noqa: RUF009 (a tuple)

    def accepts(self, record: StoredRecord) -> bool:
        """Whenever it was written."""
        return (
            self.kind in ("", record.kind)
            and (not self.person or names_person(self.person, record.author))
            and (not self.tag or tag_key(self.tag) in map(tag_key, record.content.tags))
        )

    def concerns(self, task: StoredRecord) -> bool:
        return self.accepts(task) or (not self.tag and names_person(task.content.handoff_to, self.person))

    def among(self, snapshots: Iterable[Snapshot]) -> Iterator[StoredRecord]:
        """Newest first."""
        changed = (self._in_period(one) for one in snapshots if one.position > self.after.records)
        return filter(self.accepts, merge(*changed, key=order, reverse=True))

    def _in_period(self, snapshot: Snapshot) -> Iterator[StoredRecord]:
        records = snapshot.records
        first, end = (bisect_left(records, (at, 0), key=order) for at in (self.since, self.until + 1))
        return (records[n] for n in reversed(range(first, end)) if records[n].position > self.after.records)
