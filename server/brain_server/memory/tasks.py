"""Which checkpoints belong to one task. Agents reword a title, people share a branch, and work moves."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import StrEnum

from brain_server.memory.records.branches import Places
from brain_server.memory.records.visible import VisibleRecords
from brain_server.memory.statements import order
from brain_server.store.records import StoredRecord
from brain_sync.format.sessions import source_name
from brain_sync.format.times import DAY

STALE_AFTER = 7 * DAY

_MOST_COMPARED = 100  # a word that more titles have cannot say which are the same


class Progress(StrEnum):
    OPEN = "Checkpoint"
    DONE = "Done"
    MERGED = "Merged"


def names_person(spelling: str, login: str) -> bool:
    """Two logins at different domains are two people, whatever comes before the `@`."""
    return spelling.casefold().removeprefix("@") in (login, login.removeprefix("workload:").partition("@")[0])


def names_agent(spelling: str, agent: str) -> bool:
    return bool(agent) and source_name(spelling) == source_name(agent)


class Tasks:
    def __init__(
        self, records: VisibleRecords, places: Places, is_superseded: Callable[[StoredRecord], bool]
    ) -> None:
        self._records, self._places, self.is_superseded = records, places, is_superseded
        self._latest: dict[int, StoredRecord] = {}

    def latest(self, checkpoint: StoredRecord) -> StoredRecord:
        """The latest checkpoint of its task."""
        if checkpoint.id not in self._latest:
            latest = checkpoint
            while later := self._continuation(latest):
                latest = later
            self._latest[checkpoint.id] = latest
        return self._latest[checkpoint.id]

    def checkpoints(self, latest: StoredRecord) -> list[StoredRecord]:
        """Those of the task that it is the latest of, newest first."""
        alike = {one.id: one for group in self._groups(latest) for one in group[-_MOST_COMPARED:]}
        earlier = (one for one in alike.values() if order(one) < order(latest))
        same = sorted((one for one in earlier if self._continues(one, latest)), key=order, reverse=True)
        return [latest, *same[:_MOST_COMPARED]]

    def progress(self, latest: StoredRecord) -> Progress:
        if latest.content.done:
            return Progress.DONE
        return Progress.OPEN if self._places.of(latest).merged_at is None else Progress.MERGED

    def is_open(self, latest: StoredRecord) -> bool:
        return self.progress(latest) is Progress.OPEN

    def is_stale(self, latest: StoredRecord, now: int) -> bool:
        return self.is_open(latest) and now - latest.recorded_at > STALE_AFTER

    def last_moved_at(self, latest: StoredRecord) -> int:
        return self._places.of(latest).merged_at or latest.recorded_at

    def each(self, newest_first: Iterable[StoredRecord]) -> Iterator[StoredRecord]:
        """Those of the records that are the latest checkpoint of a task."""
        checkpoints = (one for one in newest_first if one.kind == "checkpoint")
        return (one for one in checkpoints if not self._continuation(one) and not self.is_superseded(one))

    def open(self, newest_first: Iterable[StoredRecord]) -> Iterator[StoredRecord]:
        return self.each(filter(self.is_open, newest_first))

    def _continuation(self, old: StoredRecord) -> StoredRecord | None:
        later = (
            next((new for new in reversed(group[start:]) if self._continues(old, new)), None)
            for group in self._groups(old)
            for start in [max(bisect_right(group, order(old), key=order), len(group) - _MOST_COMPARED)]
        )
        return max(filter(None, later), key=order, default=None)

    def _groups(self, checkpoint: StoredRecord) -> list[Sequence[StoredRecord]]:
        """Lists of the checkpoints that could be of its task."""
        snapshot = self._records.snapshot(checkpoint)
        title = snapshot.titles[checkpoint.id]
        sharing = (one for one in map(snapshot.titled, title.terms) if len(one) <= _MOST_COMPARED)
        return [snapshot.titled(title.terms), *map(snapshot.titled, title.tickets), *sharing]

    def _continues(self, old: StoredRecord, new: StoredRecord) -> bool:
        titles = self._records.snapshot(old).titles
        before, after = titles[old.id], titles[new.id]
        same_ticket = not before.tickets.isdisjoint(after.tickets)
        same_name = before.terms == after.terms
        is_alike = not (before.tickets and after.tickets) and (same_name or before.is_rewording_of(after))
        if not (same_ticket or is_alike):
            return False
        left, reached = self._places.of(old), self._places.of(new)
        together = left == reached or not old.content.branch or not new.content.branch
        handed_to = old.content.handoff_to
        handed = names_person(handed_to, new.author) or names_agent(handed_to, new.content.agent)
        if handed or old.author == new.author:
            moved_on = new.content.done or handed or (left.merged_at is not None and not reached.branch)
            return together or (moved_on and (same_name or same_ticket))
        if new.content.done:
            return left == reached and (same_name or same_ticket)
        if same_ticket and left == reached and left.branch:
            return True
        return together and (same_name or before.is_rewording_of(after, strictness=3))
