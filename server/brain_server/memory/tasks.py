"""Which checkpoints belong to one task. Agents reword a title, people share a branch, and work moves."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import StrEnum

from brain_server.memory.branches import Places
from brain_server.memory.records import VisibleRecords
from brain_server.memory.statements import Title, names_person, order
from brain_server.memory.terms import terms
from brain_server.store.records import StoredRecord
from brain_sync.format.sessions import source_name
from brain_sync.format.times import DAY

STALE_AFTER = 7 * DAY

_MOST_COMPARED = 100  # a word that more titles have cannot say which are the same

# A title is a rewording of another if it has all the other's terms, and so many of those for each that it adds.
_SHARED_BY_ONE_PERSON = 1
_SHARED_BY_TWO_PEOPLE = 3
# One of these makes it another task, as does a number.
_QUALIFIERS = terms("""prod production staging dev local sandbox preview canary ios android windows linux macos web
    mobile desktop inbound outbound internal external public private primary secondary admin legacy""")


class Progress(StrEnum):
    """How far a task has come. Each value is its heading in a briefing."""

    OPEN = "Checkpoint"
    DONE = "Done"
    MERGED = "Merged"


def names_agent(spelling: str, agent: str) -> bool:
    """Whether both name one product, as `Claude Code` and `claude` do."""
    return bool(agent) and source_name(spelling) == source_name(agent)


class Tasks:
    """Made for one call. A task is known by its latest checkpoint."""

    def __init__(
        self, records: VisibleRecords, places: Places, is_superseded: Callable[[StoredRecord], bool]
    ) -> None:
        self._records = records
        self._places = places
        self.is_superseded = is_superseded
        self._latest: dict[int, StoredRecord] = {}

    def latest(self, checkpoint: StoredRecord) -> StoredRecord:
        """The latest checkpoint of its task."""
        passed = []
        latest = checkpoint
        while latest.id not in self._latest:
            passed.append(latest.id)
            later = self._continuation(latest)
            if not later:
                self._latest[latest.id] = latest
            latest = later or latest
        self._latest |= dict.fromkeys(passed, self._latest[latest.id])
        return self._latest[checkpoint.id]

    def checkpoints(self, latest: StoredRecord) -> list[StoredRecord]:
        """Those of the task that it is the latest of, newest first."""
        closed = self._closed_by(latest)
        if closed:
            return [latest, *self.checkpoints(closed)]
        alike = {record.id: record for group in self._groups(latest) for record in group[-_MOST_COMPARED:]}
        earlier = (record for record in alike.values() if order(record) < order(latest))
        same = sorted(
            (record for record in earlier if self._continues(record, latest)), key=order, reverse=True
        )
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

    def each(self, records: Iterable[StoredRecord]) -> Iterator[StoredRecord]:
        """Those of the records that are the latest checkpoint of a task."""
        for record in records:
            if (
                record.kind == "checkpoint"
                and not self._continuation(record)
                and not self.is_superseded(record)
            ):
                yield record

    def open(self, records: Iterable[StoredRecord]) -> Iterator[StoredRecord]:
        """Those of the records that are the latest checkpoint of an open task."""
        return self.each(filter(self.is_open, records))

    def _continuation(self, old: StoredRecord) -> StoredRecord | None:
        """The last of the checkpoints that carry it on."""
        found = [record for record in self._records.corrections(old) if old.public_id in record.content.ends]
        for group in self._groups(old):
            first = max(bisect_right(group, order(old), key=order), len(group) - _MOST_COMPARED)
            found += next(([new] for new in reversed(group[first:]) if self._continues(old, new)), [])
        return max(found, key=order, default=None)

    def _closed_by(self, checkpoint: StoredRecord) -> StoredRecord | None:
        """A checkpoint that was written from a page names the one task that it closes."""
        ends = checkpoint.content.ends
        return self._records.snapshot(checkpoint).get(ends[0]) if ends else None

    def _groups(self, checkpoint: StoredRecord) -> list[Sequence[StoredRecord]]:
        """Lists of the checkpoints that could be of its task."""
        snapshot = self._records.snapshot(checkpoint)
        title = snapshot.title(checkpoint)
        sharing_a_term = (
            group for group in map(snapshot.titled, title.terms) if len(group) <= _MOST_COMPARED
        )
        return [snapshot.titled(title.terms), *map(snapshot.titled, title.tickets), *sharing_a_term]

    def _continues(self, old: StoredRecord, new: StoredRecord) -> bool:
        if new.content.ends:
            return False
        snapshot = self._records.snapshot(old)
        before = snapshot.title(old)
        after = snapshot.title(new)
        has_same_ticket = not before.tickets.isdisjoint(after.tickets)
        if before.tickets and after.tickets and not has_same_ticket:
            return False
        has_same_terms = before.terms == after.terms
        is_named_alike = has_same_ticket or has_same_terms
        if not is_named_alike and not _is_rewording(before, after, _SHARED_BY_ONE_PERSON):
            return False

        left = self._places.of(old)
        reached = self._places.of(new)
        is_together = left == reached or not old.content.branch or not new.content.branch
        handed_to = old.content.handoff_to
        was_handed = names_person(handed_to, new.author) or names_agent(handed_to, new.content.agent)
        if was_handed or old.author == new.author:
            follows_merge = left.merged_at is not None and not reached.branch
            return is_together or (is_named_alike and (new.content.done or was_handed or follows_merge))
        if new.content.done:
            return left == reached and is_named_alike
        if has_same_ticket and left == reached and left.branch:
            return True
        return is_together and (has_same_terms or _is_rewording(before, after, _SHARED_BY_TWO_PEOPLE))


def _is_rewording(before: Title, after: Title, shared_for_each_added: int) -> bool:
    if not (before.terms < after.terms or after.terms < before.terms):
        return False
    added = before.terms ^ after.terms
    if added & _QUALIFIERS or any(term.isdigit() for term in added):
        return False
    return len(before.terms & after.terms) >= max(2, len(added) * shared_for_each_added)
