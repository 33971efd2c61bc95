"""Records, and the briefings that are made of records and sessions. docs/architecture.md says which part does what."""

import threading
from datetime import UTC, tzinfo
from functools import lru_cache

from brain_server.access.caller import Caller
from brain_server.access.view import View
from brain_server.memory.briefings import health, receipts
from brain_server.memory.currency.judging import Reader
from brain_server.memory.knowledge import Knowledge
from brain_server.memory.records.following import RecordFollower
from brain_server.memory.writing import Proposal, Writer
from brain_server.search.searcher import Searcher
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.records import Content
from brain_sync.format import times
from brain_sync.format.replies import Health, Receipt, RecordKind

_DUPLICATE = "You already recorded this."


class Memory:
    """Safe to share between threads. It reads the records on first use.

    A `project` is as the caller typed it, and an empty string means that an argument was not given.
    """

    def __init__(self, settings: Settings, store: Store, searcher: Searcher) -> None:
        self._settings, self._store, self._searcher = settings, store, searcher
        self._follower, self._scorer = RecordFollower(store), health.Scorer()
        # A writer needs a second connection while it holds the store's lock, so the others wait without one.
        self._writing = threading.Lock()
        # A reader keeps the texts that it has read, so a new one takes over whenever a record is removed.
        self._reader = lru_cache(1)(lambda _last_removal: Reader())

    def knowledge(self, caller: Caller, zone: tzinfo = UTC) -> Knowledge:
        everything, view = self._follower.latest(), View(self._store, caller)
        reader = self._reader(everything.last_removal)
        return Knowledge(
            view, self._searcher, everything, self._follower.places(), reader, times.now(), zone=zone
        )

    def catch_up(self) -> None:
        """Read the log now, not at the next call: to warm up, or to drop text that was erased elsewhere."""
        self._reader(self._follower.latest().last_removal)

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
                writer.check_rate()
                self._store.records.add(write, record)
            if write_id:
                self._store.records.note_write(write, record.author, write_id, held or record)
        if held:
            return Receipt(outcome="duplicate", record_id=held.public_id, note=_DUPLICATE)
        return receipts.receipt(self.knowledge(caller).of(record.project), record.public_id)

    def forget(self, caller: Caller, record_id: str, *, undo: bool = False, erase: bool = False) -> Receipt:
        receipt = Writer(self._settings, self._store, caller).forget(record_id, undo=undo, erase=erase)
        self.catch_up()
        return receipt

    def health(self, caller: Caller) -> list[Health]:
        return self._scorer.of_each_repository(self.knowledge(caller))
