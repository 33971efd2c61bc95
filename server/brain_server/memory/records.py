"""Records in memory: a snapshot of each repository's, kept in step with the log, and what a caller sees of them."""

import heapq
import threading
from bisect import insort
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from brain_server.memory.index import Groups, RecordIndex, Weights, grouped, title_text
from brain_server.memory.statements import (
    Part,
    Scope,
    Statement,
    Title,
    names_person,
    order,
    tag_key,
    wording,
)
from brain_server.store import Store
from brain_server.store.log import ChangeKind, Head
from brain_server.store.records import StoredRecord
from brain_server.store.rights import Rights
from brain_sync.format.repositories import PROBE
from brain_sync.format.times import LATEST

Records = Sequence[StoredRecord]

_SHARED = ""  # stands for the owner of the records that are nobody's private ones
_MOST_RECENT = 200  # records that are indexed apart from the rest


class Snapshot:
    """One repository's records at one moment, without the forgotten ones. Each list of them is oldest first.

    The latest few have an index of their own, so that a write does not have all the others indexed again.
    """

    def __init__(self, position: int = 0, *indexes: RecordIndex) -> None:
        self.position = position  # of its latest change in the log
        self.indexes = indexes or (RecordIndex(),)
        self._narrowed: dict[frozenset[int], Snapshot] = {}

    def changed(self, rows: Records) -> "Snapshot":
        """A copy that matches these rows of the store."""
        position = max(self.position, *(row.position for row in rows))
        added = [row for row in rows if not row.forgotten]
        removed = {row.id for row in rows if self.get(row.public_id)} if self.position else set()
        settled, *others = self.indexes
        recent = [*(record for index in others for record in index.records), *added]
        if removed or len(recent) > _MOST_RECENT or not settled.records:
            kept = (record for record in self.records if record.id not in removed)
            return Snapshot(position, RecordIndex([*kept, *added]))
        return Snapshot(position, settled, RecordIndex(recent))

    def seen_with(self, rights: Rights) -> "Snapshot":
        """Without the lessons of sessions that also ran where these rights do not reach."""
        guarded = (record for index in self.indexes for record in index.guarded)
        hidden = frozenset(record.id for record in guarded if not rights.allows_all(record.audience))
        if not hidden:
            return self
        if hidden not in self._narrowed:
            kept = [record for record in self.records if record.id not in hidden]
            position = max((record.position for record in kept), default=0)
            self._narrowed.setdefault(hidden, Snapshot(position, RecordIndex(kept)))
        return self._narrowed[hidden]

    def get(self, public_id: str) -> StoredRecord | None:
        found = (index.by_id.get(public_id) for index in self.indexes)
        return next(filter(None, found), None)

    def statements(self, record: StoredRecord) -> list[Statement]:
        return self._index_of(record).statements(record)

    def title(self, checkpoint: StoredRecord) -> Title:
        return self._index_of(checkpoint).titles[title_text(checkpoint)]

    @cached_property
    def records(self) -> Records:
        return _merged([index.records for index in self.indexes])

    @cached_property
    def checkpoints(self) -> Records:
        return _merged([index.checkpoints for index in self.indexes])

    @cached_property
    def handoffs(self) -> Records:
        return _merged([index.handoffs for index in self.indexes])

    @cached_property
    def authors(self) -> frozenset[str]:
        return frozenset({record.author for record in self.records})

    def between(self, since: int, until: int) -> Records:
        return _merged([index.between(since, until) for index in self.indexes])

    def on_branch(self, branch: str) -> Records:
        return self._by_branch.get(branch, ())

    def titled(self, key: Hashable) -> Records:
        """The checkpoints whose titles have this set of terms, this one term, or this ticket."""
        return _merged([index.by_title.get(key, ()) for index in self.indexes])

    def same_wording(self, memory: StoredRecord) -> Records:
        """The memories that have its text, itself included."""
        if memory.kind in ("checkpoint", "note"):
            return ()
        key = wording(memory.content.text)
        return _merged([index.by_wording.get(key, ()) for index in self.indexes])

    @cached_property
    def _by_branch(self) -> Groups:
        return grouped(self.records, lambda record: [record.content.branch])

    def _index_of(self, record: StoredRecord) -> RecordIndex:
        latest = self.indexes[-1]
        return latest if record.public_id in latest.by_id else self.indexes[0]


def _merged(lists: list[Records]) -> Records:
    """All but the first list are short."""
    first, *others = lists
    if not any(others):
        return first
    merged = list(first)
    for record in chain(*others):
        is_latest = not merged or order(merged[-1]) < order(record)  # as nearly all are
        insort(merged, record, len(merged) if is_latest else 0, key=order)
    return merged


_EMPTY = Snapshot()


@dataclass(frozen=True)
class AllRecords:
    """Every snapshot at one position of the log."""

    epoch: str = ""
    position: int = 0
    snapshots: Mapping[str, Mapping[str, Snapshot]] = field(default_factory=dict)  # by owner, then project

    def changed(self, head: Head, rows: Records) -> "AllRecords":
        """A copy that matches these rows of the store."""
        touched = defaultdict(list)
        for row in rows:
            touched[row.author if row.is_private else _SHARED, row.project].append(row)
        copies = {owner: dict(self.snapshots.get(owner, {})) for owner in {owner for owner, _ in touched}}
        for (owner, project), its_rows in touched.items():
            copies[owner][project] = copies[owner].get(project, _EMPTY).changed(its_rows)
        return AllRecords(head.epoch, head.position, {**self.snapshots, **copies})


class RecordFollower:
    """Safe to share between threads."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._latest = AllRecords()
        self._reading = threading.Lock()

    def latest(self) -> AllRecords:
        """Up to date with every write that was acknowledged."""
        head = self._store.log.head()
        known = self._latest
        if (head.epoch, head.position) == (known.epoch, known.position):
            return known
        with self._reading:
            self._latest = self._caught_up(self._latest)
            return self._latest

    def _caught_up(self, known: AllRecords) -> AllRecords:
        head = self._store.log.head()  # before the rows, so that whatever is written meanwhile is read again
        if head.epoch != known.epoch or head.position < known.position:
            return AllRecords().changed(head, self._store.records.all())
        if head.position == known.position:
            return known
        changes = self._store.log.after(ChangeKind.RECORD, known.position)
        return known.changed(head, self._store.records.by_ids({change.subject for change in changes}))


class RecordSet:
    """Several repositories' snapshots, read as one. A repository that is hidden reads as an empty one."""

    def __init__(self, snapshots: Mapping[str, Snapshot], rights: Rights) -> None:
        self._snapshots = snapshots
        self._rights = rights
        self._seen: dict[str, Snapshot] = {}

    @cached_property
    def projects(self) -> list[str]:
        return [project for project in self._snapshots if self._rights.allows(project)]

    def of(self, project: str) -> Snapshot:
        if project not in self._seen:
            snapshot = self._snapshots.get(project, _EMPTY) if self._rights.allows(project) else _EMPTY
            self._seen[project] = snapshot if self._rights.is_everything else snapshot.seen_with(self._rights)
        return self._seen[project]

    def snapshots(self, projects: Collection[str] | None = None) -> list[Snapshot]:
        """Of these projects, or of all."""
        wanted = self.projects if projects is None else sorted(set(projects))
        return [self.of(project) for project in wanted if project in self._snapshots]

    def frequencies(self, terms: Iterable[str], projects: Collection[str] | None = None) -> dict[str, int]:
        """How many records have each."""
        found = dict.fromkeys(terms, 0)
        for index in self._indexes(projects):
            for term in found:
                found[term] += index.frequency(term)
        return found

    def best(self, weights: Weights, scope: Scope, limit: int, least: float = 0) -> list[Statement]:
        """The statements of the `limit` records whose terms weigh the most, and at least `least`."""
        found = [
            match
            for index in self._indexes(scope.projects)
            for match in index.best(weights, scope, limit, least)
        ]
        return self._statements((match.record for match in heapq.nlargest(limit, found)), scope.parts)

    def newest(self, scope: Scope, limit: int) -> list[Statement]:
        """Newest first."""
        found = [record for index in self._indexes(scope.projects) for record in index.newest(scope, limit)]
        return self._statements(heapq.nlargest(limit, found, key=order), scope.parts)[:limit]

    def _indexes(self, projects: Collection[str] | None) -> list[RecordIndex]:
        return [index for snapshot in self.snapshots(projects) for index in snapshot.indexes]

    def _statements(self, records: Iterable[StoredRecord], parts: Part) -> list[Statement]:
        return [
            statement
            for record in records
            for statement in self.of(record.project).statements(record)
            if statement.part in parts
        ]


class VisibleRecords:
    """What the team shares, and the caller's own preferences. All reading of records goes through here."""

    def __init__(self, everything: AllRecords, person: str, rights: Rights, project: str = "") -> None:
        """In the `project` that `brain-sync doctor` writes to, each person is a team of one."""
        private = dict(everything.snapshots.get(person, {}) if person else {})
        probe = {PROBE: private.pop(PROBE, _EMPTY)}
        self.shared = RecordSet(probe if project == PROBE else everything.snapshots.get(_SHARED, {}), rights)
        self.own = RecordSet(private, rights)
        self.sets = (self.shared, self.own)

    def best(self, weights: Weights, scope: Scope, limit: int, least: float = 0) -> list[Statement]:
        """The team's best, and then the caller's own."""
        return [
            statement for records in self.sets for statement in records.best(weights, scope, limit, least)
        ]

    def snapshots(self, projects: Collection[str] | None) -> list[Snapshot]:
        return [snapshot for records in self.sets for snapshot in records.snapshots(projects)]

    def beside(self, record: StoredRecord) -> RecordSet:
        """The set that it belongs to. A preference replaces, and is replaced by, only other preferences."""
        return self.own if record.kind == "preference" and record.project != PROBE else self.shared

    def snapshot(self, record: StoredRecord) -> Snapshot:
        return self.beside(record).of(record.project)

    def statements(self, record: StoredRecord, parts: Part = Part.ANY | Part.STRIKE) -> list[Statement]:
        return [
            statement for statement in self.snapshot(record).statements(record) if statement.part in parts
        ]

    def statements_in(self, records: Iterable[StoredRecord], parts: Part = Part.ANY) -> list[Statement]:
        return [statement for record in records for statement in self.statements(record, parts)]

    def get(self, public_id: str) -> StoredRecord | None:
        found = (snapshot.get(public_id) for snapshot in self.snapshots(None))
        return next(filter(None, found), None)

    def corrections(self, record: StoredRecord) -> list[StoredRecord]:
        """Those that name it, or a statement of it, as ended. Oldest first."""
        found = (
            correction for groups in self._corrections for correction in groups.get(record.public_id, ())
        )
        return sorted(found, key=order)

    def position(self, projects: Collection[str] | None) -> int:
        """Of the latest change to these. Not the log's head, which moves with what the caller cannot see."""
        return max((snapshot.position for snapshot in self.snapshots(projects)), default=0)

    @cached_property
    def _corrections(self) -> list[Groups]:
        """Of every repository, since releases before 0.3 let a record supersede one of another."""
        indexes = (index for snapshot in self.snapshots(None) for index in snapshot.indexes)
        return [index.corrections for index in indexes if index.corrections]


class Positions(NamedTuple):
    """In the change log. Zero is its start."""

    records: int = 0
    sessions: int = 0


@dataclass(frozen=True)
class Wanted:
    """Which records to list. An empty value leaves nothing out."""

    person: str = ""
    kind: str = ""
    tag: str = ""
    since: int = 0
    until: int = LATEST
    after: Positions = field(default_factory=Positions)

    def accepts(self, record: StoredRecord) -> bool:
        """Whether it is wanted, whenever it was written."""
        return (
            self.kind in ("", record.kind)
            and (not self.person or names_person(self.person, record.author))
            and (not self.tag or tag_key(self.tag) in map(tag_key, record.content.tags))
        )

    def concerns(self, task: StoredRecord) -> bool:
        """Whether it is wanted, or was handed to the person who is."""
        return self.accepts(task) or (not self.tag and names_person(task.content.handoff_to, self.person))

    def among(self, snapshots: Iterable[Snapshot]) -> Iterator[StoredRecord]:
        """Newest first."""
        changed = (snapshot for snapshot in snapshots if snapshot.position > self.after.records)
        return filter(self.accepts, heapq.merge(*map(self._in_period, changed), key=order, reverse=True))

    def _in_period(self, snapshot: Snapshot) -> Iterator[StoredRecord]:
        newest_first = reversed(snapshot.between(self.since, self.until))
        return (record for record in newest_first if record.position > self.after.records)
