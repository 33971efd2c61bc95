"""The records in memory, following the change log, and one caller's view of them."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from brain_server.memory.index import Scope
from brain_server.memory.items import Item, Part, drop_readings, order
from brain_server.memory.meaning import Meaning
from brain_server.memory.shelf import Shelf
from brain_server.memory.standing import Standing, Standings
from brain_server.store import Store
from brain_server.store.log import ChangeKind
from brain_server.store.records import StoredRecord
from brain_sync.format import times
from brain_sync.format.repositories import PROBE


@dataclass(frozen=True)
class View:
    """All that one person may see. Other people's preferences are not in it at all."""

    person: str
    team: Standings
    own: Standings
    meaning: Meaning
    epoch: str
    now: int

    @property
    def shelves(self) -> tuple[Shelf, Shelf]:
        return self.team.shelf, self.own.shelf

    def standings(self, record: StoredRecord) -> Standings:
        return self.own if record.kind == "preference" else self.team

    def standing(self, item: Item) -> Standing:
        return self.standings(item.record).of(item)

    def items(self, record: StoredRecord, parts: Part = Part.ANY) -> list[Item]:
        return [item for item in self.standings(record).shelf.items(record) if item.part in parts]

    def newest(self, scope: Scope, limit: int) -> list[Item]:
        found = [item for shelf in self.shelves for item in shelf.index.newest(scope, limit)]
        return sorted(found, key=lambda item: order(item.record), reverse=True)[:limit]

    def head(self, checkpoint: StoredRecord) -> StoredRecord:
        return self.team.shelf.tasks[checkpoint.project].head(checkpoint)

    def is_outdated(self, item: Item) -> bool:
        """Whether its task has moved on. Decisions and dead ends outlive a task, and questions a checkpoint."""
        if item.record.kind != "checkpoint" or item.part in Part.DECISION | Part.FAILED:
            return False
        head = self.head(item.record)
        if item.part in Part.NEXT | Part.QUESTION and head.content.done:
            return True
        return item.part is not Part.QUESTION and head is not item.record


class Ledger:
    def __init__(self, store: Store, meaning: Meaning) -> None:
        self._store, self._meaning = store, meaning
        self._lock = threading.RLock()
        self._epoch, self._position = "", 0
        self._team = self._new_shelf()
        self._preferences: dict[str, Standings] = defaultdict(self._new_shelf)  # by author
        self._probes: dict[str, Standings] = defaultdict(self._new_shelf)

    @contextmanager
    def view(self, actor: str, project: str = "") -> Iterator[View]:
        """Up to date with every write that was acknowledged, and unchanging until the block ends.

        In the project that `brain-sync doctor` writes to, each person is a team of one.
        """
        person = self._store.names.people.current(actor)
        with self._lock:
            self._catch_up()
            team = self._probes[person] if project == PROBE else self._team
            yield View(person, team, self._preferences[person], self._meaning, self._epoch, times.now())

    def _catch_up(self) -> None:
        head = self._store.log.head()  # first, so that whatever is written meanwhile is read again
        if head.epoch != self._epoch or head.position < self._position:
            self._epoch, self._team = "", self._new_shelf()
            self._preferences.clear()
            self._probes.clear()
            drop_readings()
            self._apply(sorted(self._store.records.all(), key=order))
        elif head.position > self._position:
            changes = self._store.log.after(ChangeKind.RECORD, self._position)
            changed = self._store.records.by_ids({change.subject for change in changes})
            self._apply(changed)
            if any(record.position != record.id for record in changed):
                drop_readings()
        self._epoch, self._position = head.epoch, head.position

    def _apply(self, records: list[StoredRecord]) -> None:
        for record in records:
            private = self._preferences if record.kind == "preference" else self._probes
            standings = private[record.author] if record.is_private else self._team
            standings.shelf.put(record)
            standings.reset(erased=record.position != record.id)

    def _new_shelf(self) -> Standings:
        return Standings(Shelf(), self._meaning.alike)
