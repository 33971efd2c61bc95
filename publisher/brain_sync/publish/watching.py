"""Keeps publishing as transcripts change, through sleep, restarts and outages."""

import threading
from collections.abc import Callable, Iterator
from pathlib import Path

import watchfiles

from brain_sync.client.connection import Connection
from brain_sync.config import Job, load_config
from brain_sync.format import times
from brain_sync.format.errors import BrainError
from brain_sync.publish import state
from brain_sync.publish.following import Follower
from brain_sync.publish.syncing import sync_unattended
from brain_sync.publish.uploading import Result
from brain_sync.sources import SOURCES

_TICK_MS = 500
# Wall-clock times, so that a laptop that wakes finds them overdue. A full sync mends any missed event.
_FULL_SYNC_EVERY = times.MINUTE
_RETRY_AFTER = times.SECOND


class Watcher:
    def __init__(
        self,
        connection: Connection,
        job: Job,
        on_result: Callable[[Result], None],
        on_news: Callable[[str], None],
    ) -> None:
        self._connection = connection
        self._job = job
        self._on_result = on_result
        self._on_news = on_news
        self._seen = state.TRANSCRIPTS.load()
        self._follower = Follower()
        self._full_sync_at = 0
        self._release_at = times.LATEST  # when the first message that `--delay` holds back is due
        self._trouble = ""  # what stops all publishing
        self._failure = ""  # what stops only one folder's

    def run(self, stop: threading.Event) -> None:
        """Returns when `stop` is set. Trouble is reported once, and waited out."""
        with self._follower:
            for changed in self._changes(stop):
                try:
                    self._tick(changed)
                except (BrainError, OSError) as error:
                    self._report(f"{error} Still watching.")
                    self._full_sync_at = times.now() + _RETRY_AFTER
                    self._follower.close()  # its spool may be what failed

    def _tick(self, changed: bool) -> None:
        if load_config().paused:
            self._report("Paused. `brain-sync pause --off` carries on.")
            self._full_sync_at = 0
            return
        now = times.now()
        full = not 0 < self._full_sync_at - now <= _FULL_SYNC_EVERY
        if not full and (self._trouble or not (changed or now >= self._release_at)):
            return
        plan, result = sync_unattended(
            self._connection,
            self._job,
            self._seen,
            only_changed=not full,
            on_news=self._on_news,
            follower=self._follower,
        )
        if plan.failure and plan.failure != self._failure:
            self._on_news(f"{plan.failure} Still watching.")
        self._failure = plan.failure or ("" if full else self._failure)
        if full:
            self._full_sync_at = now + _FULL_SYNC_EVERY
        if self._job.delay:
            held = [chat.held_from for seen in self._seen.values() for chat in seen.chats if chat.held_from]
            self._release_at = min(held, default=times.LATEST) + self._job.delay
        if self._trouble:
            self._on_news("Publishing again.")
            self._trouble = ""
        if result.has_news:
            self._on_result(result)

    def _report(self, trouble: str) -> None:
        if trouble != self._trouble:
            self._on_news(trouble)
        self._trouble = trouble

    def _changes(self, stop: threading.Event) -> Iterator[bool]:
        """Ticks at least twice a second, saying whether a file may have changed."""
        while not stop.is_set():
            folders = self._folders()
            try:
                for number, changed in enumerate(_events(folders, stop)):
                    yield changed or number == 0  # what was written before the watch began raised no event
                    if self._folders() != folders:
                        break
            except OSError as error:  # a folder vanished, or the system has no watches left
                self._on_news(
                    f"Cannot watch for changes ({error}), so looking every two seconds for a minute."
                )
                for _ in range(30):
                    if not stop.wait(2):
                        yield True

    def _folders(self) -> dict[Path, int]:
        """Those that exist, each with its inode: one that is made anew must be watched anew."""
        sources = [source for source in SOURCES if not self._job.sources or source.NAME in self._job.sources]
        return {path: path.stat().st_ino for source in sources for path in source.folders() if path.is_dir()}


def _events(folders: dict[Path, int], stop: threading.Event) -> Iterator[bool]:
    if not folders:
        while not stop.wait(_TICK_MS / 1000):
            yield False
        return
    for changes in watchfiles.watch(
        *folders,
        watch_filter=lambda _, path: not path.endswith("-shm"),  # which reading a database touches
        debounce=300,
        step=30,
        stop_event=stop,
        rust_timeout=_TICK_MS,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    ):
        yield bool(changes)
