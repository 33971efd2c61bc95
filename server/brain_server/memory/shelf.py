"""Records that the same people see: the team's, or one person's preferences."""

from bisect import bisect_left, insort
from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import Generic, TypeVar

from brain_server.memory.index import ItemIndex
from brain_server.memory.items import Item, items, order, wording
from brain_server.memory.tasks import Tasks
from brain_server.store.records import StoredRecord

Key = TypeVar("Key", bound=Hashable)


class Timelines(Generic[Key]):
    """Lists of records by key, oldest first."""

    def __init__(self) -> None:
        self._lists: dict[Key, list[StoredRecord]] = {}

    def __getitem__(self, key: Key) -> list[StoredRecord]:
        return self._lists.get(key, [])

    def add(self, key: Key, record: StoredRecord) -> None:
        found = self._lists.setdefault(key, [])
        if found and order(record) < order(found[-1]):
            insort(found, record, key=order)
        else:
            found.append(record)

    def remove(self, key: Key, record: StoredRecord) -> None:
        found = self._lists[key]
        del found[bisect_left(found, order(record), key=order)]
        if not found:
            del self._lists[key]


class Shelf:
    """Holds no forgotten record."""

    def __init__(self) -> None:
        self.records: dict[str, StoredRecord] = {}  # by public id
        self.index = ItemIndex()
        self.position = 0  # of the latest change to it
        self.changes: Counter[str] = Counter()  # by project, to tell when something derived is out of date
        self.tasks: dict[str, Tasks] = defaultdict(Tasks)
        self._items: dict[int, tuple[Item, ...]] = {}
        self._lists: Timelines[tuple[Hashable, ...]] = Timelines()

    def put(self, record: StoredRecord) -> None:
        """Make the shelf match this row of the store."""
        self.position = max(self.position, record.position)
        self.changes[record.project] += 1
        if target := self.records.get(record.content.supersedes):
            self.changes[target.project] += 1
        if old := self.records.pop(record.public_id, None):
            self._remove(old)
        if not record.forgotten:
            self._add(record)

    def items(self, record: StoredRecord) -> tuple[Item, ...]:
        return self._items[record.id]

    def timeline(self, project: str | None) -> list[StoredRecord]:
        """One project's records, or everyone's, oldest first."""
        return self._lists["project", project]

    def superseders(self, record: StoredRecord) -> list[StoredRecord]:
        return self._lists["supersedes", record.public_id]

    def same_wording(self, record: StoredRecord) -> list[StoredRecord]:
        """Memories of its project that have its text, itself included."""
        return self._lists[_wording_key(record)] if record.kind not in ("checkpoint", "note") else []

    def latest_by(self, record: StoredRecord, kind: str) -> StoredRecord | None:
        """Its author's latest note or checkpoint on its branch."""
        return next(reversed(self._lists[_author_key(record, kind)]), None)

    def _add(self, record: StoredRecord) -> None:
        self.records[record.public_id] = record
        self._items[record.id] = items(record)
        for item in self._items[record.id]:
            self.index.add(item)
        for key in _keys(record):
            self._lists.add(key, record)
        if record.kind == "checkpoint":
            self.tasks[record.project].add(record)

    def _remove(self, record: StoredRecord) -> None:
        for item in self._items.pop(record.id):
            self.index.remove(item)
        for key in _keys(record):
            self._lists.remove(key, record)
        if record.kind == "checkpoint":
            self.tasks[record.project].remove(record)


def _keys(record: StoredRecord) -> list[tuple[Hashable, ...]]:
    keys: list[tuple[Hashable, ...]] = [("project", None), ("project", record.project)]
    keys.append(
        _author_key(record, record.kind) if record.kind in ("checkpoint", "note") else _wording_key(record)
    )
    if record.content.supersedes:
        keys.append(("supersedes", record.content.supersedes))
    return keys


def _author_key(record: StoredRecord, kind: str) -> tuple[Hashable, ...]:
    return kind, record.project, record.author, record.content.branch


def _wording_key(record: StoredRecord) -> tuple[Hashable, ...]:
    return "wording", record.project, wording(record.content.text)
