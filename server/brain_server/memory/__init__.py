"""Records, and the briefings that are made of records and sessions. docs/architecture.md says which part does what."""

import threading
from collections.abc import Callable
from datetime import UTC, tzinfo

from brain_server.access.caller import Caller
from brain_server.access.view import View
from brain_server.memory import receipts
from brain_server.memory.branches import Places
from brain_server.memory.health import HealthScores
from brain_server.memory.knowledge import Counts, Knowledge
from brain_server.memory.records import RecordFollower
from brain_server.memory.writing import Proposal, Writer
from brain_server.search.searcher import Searcher
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.log import ChangeKind, Write
from brain_server.store.records import Content, StoredRecord
from brain_sync.format import times
from brain_sync.format.replies import Health, Receipt, RecordKind

_DUPLICATE = "You already recorded this."


class Memory:
    """Safe to share between threads. It reads the records on first use.

    A `project` is as the caller typed it, and an empty string means that an argument was not given.
    """

    def __init__(self, settings: Settings, store: Store, searcher: Searcher) -> None:
        self._settings = settings
        self._store = store
        self._searcher = searcher
        self._follower = RecordFollower(store)
        self._places = Places(store.branches.of, version=None)
        self._counts = Counts()
        self._health = HealthScores()
        # A writer needs a second connection while it holds the store's lock, so the others wait without one.
        self._writing = threading.Lock()

    def knowledge(self, caller: Caller, zone: tzinfo = UTC) -> Knowledge:
        """What the caller may know, with every write that has been acknowledged."""
        everything = self._follower.latest()
        places = self._places
        version = (everything.epoch, self._store.log.latest(ChangeKind.BRANCHES))
        if places.version != version:
            places = self._places = Places(self._store.branches.of, version)
        view = View(self._store, caller)
        return Knowledge(
            view, self._searcher, everything, places, self._current_counts(), times.now(), zone=zone
        )

    def catch_up(self) -> None:
        """Read the log now, and not at the next call: to warm up, or to drop text that was erased elsewhere."""
        self._follower.latest()
        self._current_counts()

    def write(
        self,
        caller: Caller,
        kind: RecordKind,
        project: str,
        content: Content,
        recorded_at: int | None = None,
        write_id: str = "",
    ) -> Receipt:
        """Store a record, unless it repeats one."""
        proposal = Proposal(kind, project, content, recorded_at, write_id)
        writer = Writer(self._settings, self._store, caller)
        record = writer.checked(proposal)
        self.catch_up()  # the slow part, if there is one, is done before other writers are held up
        with self._writing, self._store.log.write() as write:
            held = writer.earlier_arrival(write, proposal, record)
            held = held or receipts.duplicate_of(self.knowledge(caller).of(record.project), record)
            if not held:
                self._add(write, writer, record)
            if write_id:
                self._store.records.note_write(write, record.author, write_id, held or record)
        if held:
            return Receipt(outcome="duplicate", record_id=held.public_id, note=_DUPLICATE)
        return self._receipt(caller, record)

    def change(self, caller: Caller, propose: Callable[[Knowledge], Proposal]) -> Receipt:
        """Store a record that depends on how others stand. No write can come between the look and this one."""
        writer = Writer(self._settings, self._store, caller)
        self.catch_up()
        with self._writing, self._store.log.write() as write:
            record = writer.checked(propose(self.knowledge(caller)))
            self._add(write, writer, record)
        return self._receipt(caller, record)

    def forget(self, caller: Caller, record_id: str, *, undo: bool = False, erase: bool = False) -> Receipt:
        """Hide a record, bring it back, or erase its text for good."""
        receipt = Writer(self._settings, self._store, caller).forget(record_id, undo=undo, erase=erase)
        self.catch_up()
        return receipt

    def health(self, caller: Caller) -> list[Health]:
        """Of each repository that the caller may see, the least healthy first."""
        return self._health.of_each_repository(self.knowledge(caller))

    def _current_counts(self) -> Counts:
        counts = self._counts
        last_erasure = self._store.log.latest(ChangeKind.ERASURE)
        if counts.last_erasure != last_erasure:
            counts = self._counts = Counts(last_erasure)
        return counts

    def _add(self, write: Write, writer: Writer, record: StoredRecord) -> None:
        writer.check_rate()
        self._store.records.add(write, record)

    def _receipt(self, caller: Caller, record: StoredRecord) -> Receipt:
        return receipts.receipt(self.knowledge(caller).of(record.project), record.public_id)
