"""The store's chores: erasing what was forgotten, expiring what is old, closing abandoned uploads."""

import logging
import threading
import time

from brain_server.access.audit import Audit
from brain_server.memory import Memory
from brain_server.search.following.follower import Follower, rest_after
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.audit import AuditRecord
from brain_server.store.log import ChangeKind
from brain_server.store.uploads import ABANDONED_AFTER
from brain_sync.format import times
from brain_sync.format.text import count

logger = logging.getLogger(__name__)

_TICK_SECONDS = 1.0
_TIDY_SECONDS = 60.0
_SWEEP_SECONDS = 45 * 60.0  # for text that an upload stored just before it was cut off


class Upkeep:
    """Does them in a thread of its own, until it is closed."""

    def __init__(
        self, settings: Settings, store: Store, follower: Follower, memory: Memory, audit: Audit
    ) -> None:
        self._settings = settings
        self._store = store
        self._follower = follower
        self._memory = memory
        self._audit = audit
        self._next_tidy = 0.0
        self._next_purge = 0.0
        self._next_sweep = time.monotonic() + _SWEEP_SECONDS
        if not settings.database_url:  # no other server can be receiving anything
            store.uploads.tidy(times.now())
        self._expire()  # before the first request, which must not see what has expired
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="upkeep", daemon=True)
        self._thread.start()

    def pending_erasures(self) -> int:
        """Forgotten sessions and erased records whose text is still in the database's or the index's files."""
        log = self._store.log
        purged = log.head().purged_through
        sessions = log.count_after(ChangeKind.ERASURE, min(purged, self._follower.erased_through))
        return sessions + log.count_after(ChangeKind.RECORD_ERASURE, purged)

    def close(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _run(self) -> None:
        problem = ""
        while not self._stopping.wait(_TICK_SECONDS):
            try:
                # So that no caller waits for the first reading, and text erased elsewhere leaves memory too.
                self._memory.catch_up()
                self._tidy()
                self._purge()
                problem = ""
            except Exception as error:
                if str(error) != problem:
                    logger.exception("Upkeep failed, and will be tried again.")
                problem = str(error)

    def _tidy(self) -> None:
        if time.monotonic() >= self._next_tidy:
            self._store.uploads.tidy(times.now() - ABANDONED_AFTER)
            self._expire()
            self._next_tidy = time.monotonic() + _TIDY_SECONDS

    def _expire(self) -> None:
        days = self._settings.retention_days
        if not days:
            return
        expired = self._store.forgetting.expire(times.now() - days * times.DAY)
        if expired:
            detail = f"{count(expired, 'session')} older than {count(days, 'day')}"
            self._audit.record(
                AuditRecord(at=times.now(), actor="brain", name="expire", outcome="ok", detail=detail)
            )

    def _purge(self) -> None:
        started = time.monotonic()
        log = self._store.log
        erased = max(log.latest(ChangeKind.ERASURE), log.latest(ChangeKind.RECORD_ERASURE))
        wanted = erased > log.head().purged_through or started >= self._next_sweep
        if wanted and started >= self._next_purge and self._store.forgetting.purge():
            self._next_purge = rest_after(started)
            self._next_sweep = time.monotonic() + _SWEEP_SECONDS
