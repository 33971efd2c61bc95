"""The records that one caller may see. All reading of records goes through here."""

import heapq
from collections.abc import Collection, Hashable, Iterable, Mapping
from functools import cached_property
from itertools import islice

from brain_server.memory.records.following import SHARED, AllRecords
from brain_server.memory.records.index import Ranked, Weights
from brain_server.memory.records.snapshot import Snapshot
from brain_server.memory.statements import Part, Scope, Statement
from brain_server.store.records import StoredRecord
from brain_server.store.rights import Rights
from brain_sync.format.repositories import PROBE

_EMPTY = Snapshot()


class RecordSet:
    """Several repositories' snapshots, read as one. A repository that is hidden reads as an empty one."""

    def __init__(self, snapshots: Mapping[str, Snapshot], rights: Rights) -> None:
        self._snapshots, self._rights = snapshots, rights

    @cached_property
    def projects(self) -> list[str]:
        return [project for project in self._snapshots if self._rights.allows(project)]

    def of(self, project: str) -> Snapshot:
        return self._snapshots.get(project, _EMPTY) if self._rights.allows(project) else _EMPTY

    def snapshots(self, projects: Collection[str] | None = None) -> list[Snapshot]:
        if projects is None:
            return [self._snapshots[project] for project in self.projects]
        return [self.of(project) for project in set(projects) if project in self._snapshots]

    def frequency(self, term: str, projects: Collection[str] | None = None) -> int:
        """How many statements have it."""
        return sum(len(snapshot.index.postings.get(term, ())) for snapshot in self.snapshots(projects))

    def best(self, weights: Weights, scope: Scope, limit: int, least: float = 0) -> list[Statement]:
        """The statements whose terms weigh the most, and at least `least`. Among equals, the newest."""
        indexes = (snapshot.index for snapshot in self.snapshots(scope.projects))
        return _top((index.best(weights, scope, limit, least) for index in indexes), limit)

    def newest(self, scope: Scope, limit: int) -> list[Statement]:
        return _top((one.index.newest(scope, limit) for one in self.snapshots(scope.projects)), limit)


class VisibleRecords:
    """What the team shares, and the caller's own preferences. Other people's are not in it at all."""

    def __init__(self, everything: AllRecords, person: str, rights: Rights, project: str = "") -> None:
        """In the `project` that `brain-sync doctor` writes to, each person is a team of one."""
        self._everything, self._rights = everything, rights
        private = dict(everything.snapshots.get(person, {}) if person else {})
        probe = {PROBE: private.pop(PROBE, _EMPTY)}
        self.shared = RecordSet(probe if project == PROBE else everything.snapshots.get(SHARED, {}), rights)
        self.own = RecordSet(private, rights)
        self.sets = (self.shared, self.own)

    def best(self, weights: Weights, scope: Scope, limit: int, least: float = 0) -> list[Statement]:
        """The team's best, and then the caller's own."""
        return [one for records in self.sets for one in records.best(weights, scope, limit, least)]

    def snapshots(self, projects: Collection[str] | None) -> list[Snapshot]:
        return [one for records in self.sets for one in records.snapshots(projects)]

    def beside(self, record: StoredRecord) -> RecordSet:
        """The set that it belongs to. A preference replaces, and is replaced by, only other preferences."""
        return self.own if record.kind == "preference" and record.project != PROBE else self.shared

    def snapshot(self, record: StoredRecord) -> Snapshot:
        return self.beside(record).of(record.project)

    def statements(self, record: StoredRecord, parts: Part = Part.ANY) -> list[Statement]:
        return [one for one in self.snapshot(record).statements[record.id] if one.part in parts]

    def statements_in(self, records: Iterable[StoredRecord], parts: Part = Part.ANY) -> list[Statement]:
        return [one for record in records for one in self.statements(record, parts)]

    def get(self, public_id: str) -> StoredRecord | None:
        return next(filter(self._holds, self._everything.by_id.get(public_id, ())), None)

    def superseders(self, record: StoredRecord) -> list[StoredRecord]:
        """Those that name it under `supersedes`, oldest first."""
        return list(filter(self._holds, self._everything.superseders.get(record.public_id, ())))

    def position(self, projects: Collection[str] | None) -> int:
        """Of the latest change to these. Not the log's head, which moves with what the caller cannot see."""
        return max((one.position for one in self.snapshots(projects)), default=0)

    def version(self, project: str) -> Hashable:
        """Changes whenever what stands in the project could have, for this caller."""
        epoch, superseders = self._everything.epoch, len(self._everything.superseders)
        return epoch, self._rights, self.position([project, ""]), superseders

    def _holds(self, record: StoredRecord) -> bool:
        return record.id in self.snapshot(record).statements


def _top(lists: Iterable[Iterable[Ranked]], limit: int) -> list[Statement]:
    return [statement for _, statement in islice(heapq.merge(*lists, reverse=True), limit)]
