"""Keeps the snapshots in step with the store's change log."""

import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from brain_server.memory.records.branches import Places
from brain_server.memory.records.snapshot import Groups, Snapshot, regrouped
from brain_server.store import Store
from brain_server.store.log import ChangeKind, Head
from brain_server.store.records import StoredRecord

SHARED = ""  # stands for the owner of the records that are nobody's private ones

_MANY_CHANGES = 1_000  # as after an import


@dataclass(frozen=True)
class AllRecords:
    """Every snapshot at one position of the log."""

    epoch: str = ""
    position: int = 0
    snapshots: Mapping[str, Mapping[str, Snapshot]] = field(default_factory=dict)  # by owner, then project
    by_id: Groups = field(default_factory=dict)
    superseders: Groups = field(default_factory=dict)  # by the id that they name, in whichever repository
    last_removal: object = field(default_factory=object)  # a new one whenever a record is taken out

    def changed(self, head: Head, rows: Sequence[StoredRecord]) -> "AllRecords":
        if not rows:
            return replace(self, epoch=head.epoch, position=head.position)
        places = defaultdict(list)
        for row in rows:
            places[row.author if row.is_private else SHARED, row.project].append(row)
        touched = {owner: dict(self.snapshots.get(owner, {})) for owner in {owner for owner, _ in places}}
        for (owner, project), some in places.items():
            touched[owner][project] = touched[owner].get(project, Snapshot()).changed(some)
        removed = [old for row in rows for old in self.by_id.get(row.public_id, ())]
        added = [row for row in rows if not row.forgotten]
        by_id = regrouped(self.by_id, lambda record: [record.public_id], removed, added)
        naming = regrouped(self.superseders, lambda one: {one.content.supersedes} - {""}, removed, added)
        snapshots, last_removal = {**self.snapshots, **touched}, object() if removed else self.last_removal
        return AllRecords(head.epoch, head.position, snapshots, by_id, naming, last_removal)


class RecordFollower:
    """Callers who find a few changes each make the new snapshots for themselves, so none waits for another."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._latest, self._places = AllRecords(), Places(store.branches.of, None)
        self._long_reading = threading.Lock()  # which takes seconds, and is of no use done twice

    def latest(self) -> AllRecords:
        """Up to date with every write that was acknowledged."""
        known = self._latest
        head = self._store.log.head()  # before the rows, so that whatever is written meanwhile is read again
        if head.epoch != known.epoch or head.position < known.position:
            return self._read_once(known, lambda: AllRecords().changed(head, self._store.records.all()))
        if head.position == known.position:
            return known
        changed = {change.subject for change in self._store.log.after(ChangeKind.RECORD, known.position)}
        if len(changed) >= _MANY_CHANGES:
            return self._read_once(known, lambda: known.changed(head, self._store.records.by_ids(changed)))
        current = known.changed(head, self._store.records.by_ids(changed))
        if self._latest.epoch == current.epoch and self._latest.position < current.position:
            self._latest = current
        return current

    def places(self) -> Places:
        version = (self._latest.epoch, self._store.log.latest(ChangeKind.BRANCHES))
        if (places := self._places).version != version:
            places = self._places = Places(self._store.branches.of, version)
        return places

    def _read_once(self, outdated: AllRecords, read: Callable[[], AllRecords]) -> AllRecords:
        with self._long_reading:
            if self._latest is outdated:
                self._latest = read()
        return self.latest()
