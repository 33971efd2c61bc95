"""Reads transcripts into the spool, on every core when there is much to read."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from brain_sync.format.errors import BrainError
from brain_sync.format.processes import worker_pool
from brain_sync.format.redaction import Redactor
from brain_sync.format.repositories import repository_name
from brain_sync.publish.placing import Placer
from brain_sync.publish.preparing import Bodies, Cutoff, Preparer, Progress, client_id
from brain_sync.publish.spool import Spooled, SpoolWriter
from brain_sync.publish.state import Seen, SeenChat
from brain_sync.sources.base import Chat, Damage, Transcript

_WORTH_A_POOL = 64  # transcripts; starting workers costs as much as reading a few dozen
_MOST_WORKERS = 8
_MOST_FOLLOWED = 20  # few grow at once


class Task(NamedTuple):
    source: str
    reader_version: int
    transcript: Transcript
    stamp: str


@dataclass
class Reading:
    seen: Seen
    spooled: dict[str, Spooled] = field(default_factory=dict)  # by uuid
    failure: str = ""


@dataclass
class Resumable:
    """What lets transcripts be read again cheaply, into the same spool and by the same process."""

    bodies: Bodies = field(default_factory=dict)
    progress: dict[str, Progress] = field(default_factory=dict)  # by transcript, the latest last


class Reader:
    def __init__(
        self,
        placer: Placer,
        redactor: Redactor,
        cutoff: Cutoff,
        folder: Path,
        resumable: Resumable | None = None,
    ) -> None:
        self._placer, self._resumable = placer, resumable
        self._preparer = Preparer(
            redactor, SpoolWriter(folder), cutoff, resumable.bodies if resumable else None
        )

    def read(self, task: Task) -> Reading:
        reading, damage = Reading(Seen(task.stamp, [], {})), Damage()
        kept = self._resumable.progress if self._resumable else {}
        earlier = kept.pop(task.transcript.key, Progress())
        try:
            bookmark = earlier.bookmark if earlier.bookmark and earlier.bookmark.holds() else None
            progress = Progress(session=earlier.session if bookmark else None)
            for chat in (bookmark or task.transcript).read(damage):
                is_followed = self._resumable and not reading.seen.chats
                reading.seen.chats.append(
                    self._read_chat(task, chat, reading, progress if is_followed else None)
                )
            if progress.bookmark:
                kept[task.transcript.key] = progress
            if len(kept) > _MOST_FOLLOWED:
                del kept[next(iter(kept))]
        except BrainError:
            raise
        except Exception as error:  # noqa: BLE001 (it is reported, and must not cost the other transcripts)
            reading.failure = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"[:200]
        self._preparer.spool.flush()
        reading.seen.damage = dict(damage)
        return reading

    def _read_chat(self, task: Task, chat: Chat, reading: Reading, progress: Progress | None) -> SeenChat:
        origin = _without_credentials(chat.origin)
        seen = SeenChat(client_id(chat.uuid), chat.cwd, origin, chat.is_subagent, client_id(chat.parent_uuid))
        placement = self._placer.place(chat.cwd, origin, seen.uuid, seen.parent_uuid)
        if placement and placement.in_scope:
            seen.read = True
            seen.measure, spooled, seen.held_from = self._preparer.prepare(
                chat, task.source, task.reader_version, placement.root, progress
            )
            if spooled:
                reading.spooled[seen.uuid] = spooled
        return seen


def _without_credentials(origin: str | None) -> str | None:
    name = repository_name(origin) if origin and ":" in origin else None
    return name and f"{'https' if (origin or '').startswith('http') else 'ssh'}://{name}"


def read_all(
    tasks: Sequence[Task], make_reader: Callable[..., Reader], resumable: Resumable | None = None
) -> Iterator[Reading]:
    """One reading for each task, in order. Only this process can use `resumable`."""
    workers = min(os.cpu_count() or 1, _MOST_WORKERS)
    if len(tasks) < _WORTH_A_POOL or workers == 1:
        yield from map(make_reader(resumable=resumable).read, tasks)
        return
    pool = worker_pool(workers, partial(_adopt, make_reader))
    try:
        yield from pool.map(_read_in_worker, tasks, chunksize=8)
    except BrokenProcessPool as error:
        raise BrainError(
            "A process that was reading transcripts was killed. Run brain-sync again."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


_reader: Reader  # in a worker process


def _adopt(make_reader: Callable[[], Reader]) -> None:
    global _reader
    _reader = make_reader()


def _read_in_worker(task: Task) -> Reading:
    return _reader.read(task)
