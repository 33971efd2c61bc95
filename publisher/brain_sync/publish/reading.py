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
from brain_sync.publish.paths import Paths
from brain_sync.publish.placing import Placer
from brain_sync.publish.preparing import Cutoff, Preparer, Progress, client_id, skip_rest
from brain_sync.publish.spool import Spooled, SpoolWriter
from brain_sync.publish.state import Seen, SeenChat
from brain_sync.publish.texts import Remembered
from brain_sync.sources.base import Chat, Damage, Place, Transcript

_WORTH_A_POOL = 64  # transcripts; starting workers costs as much as reading a few dozen
_MOST_WORKERS = 8
_CHUNKS_PER_WORKER = 100
_LARGEST_CHUNK = 8  # transcripts
_MOST_FOLLOWED = 20  # few grow at once


class Task(NamedTuple):
    source: str
    reader_version: int
    transcript: Transcript
    stamp: str
    needs_places: bool = False  # even of a chat that begins out of scope


@dataclass
class Reading:
    seen: Seen
    spooled: dict[str, Spooled] = field(default_factory=dict)  # by uuid
    failure: str = ""


@dataclass
class Resumable:
    """What lets transcripts be read again cheaply, into the same spool and by the same process."""

    bodies: Remembered = field(default_factory=dict)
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
        self._placer = placer
        self._resumable = resumable
        self._preparer = Preparer(
            redactor, SpoolWriter(folder), cutoff, resumable.bodies if resumable else None
        )

    def read(self, task: Task) -> Reading:
        """A failure is reported in the reading, so that it does not cost the other transcripts."""
        reading = Reading(Seen(task.stamp, [], {}))
        damage = Damage()
        try:
            self._read_chats(task, reading, damage)
        except BrainError:
            raise
        except Exception as error:  # noqa: BLE001
            reading.failure = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"[:200]
        self._preparer.spool.flush()
        reading.seen.damage = dict(damage)
        return reading

    def _read_chats(self, task: Task, reading: Reading, damage: Damage) -> None:
        kept = self._resumable.progress if self._resumable else {}
        earlier = kept.pop(task.transcript.key, Progress())
        bookmark = earlier.bookmark if earlier.bookmark and earlier.bookmark.holds() else None
        progress = Progress(tally=earlier.tally if bookmark else None)
        for chat in (bookmark or task.transcript).read(damage):
            is_followed = self._resumable and not reading.seen.chats  # a bookmark is in the first chat
            self._read_chat(task, chat, reading, progress if is_followed else None)
        if progress.bookmark:
            kept[task.transcript.key] = progress
        if len(kept) > _MOST_FOLLOWED:
            del kept[next(iter(kept))]

    def _read_chat(self, task: Task, chat: Chat, reading: Reading, progress: Progress | None) -> None:
        seen = SeenChat(
            client_id(chat.uuid),
            chat.cwd,
            _without_credentials(chat.origin) or None,
            chat.is_subagent,
            client_id(chat.parent_uuid),
            forked_from=client_id(chat.forked_from),
            opening=chat.opening,
        )
        reading.seen.chats.append(seen)  # first, so that its subagents wait if the rest cannot be read
        placement = self._placer.place(seen.cwd, seen.origin, *seen.uuids)
        if placement and placement.in_scope:
            paths = Paths(placement.root, placement.repository, self._placer)
            prepared = self._preparer.prepare(chat, task.source, task.reader_version, paths, progress)
            seen.read = True
            seen.measure = prepared.measure
            seen.held_from = prepared.held_from
            seen.other_checkouts = paths.other_checkouts
            if prepared.spooled:
                reading.spooled[seen.uuid] = prepared.spooled
        elif task.needs_places:
            skip_rest(chat)
        else:
            return
        seen.places = _places(chat)


def _places(chat: Chat) -> list[Place]:
    """A folder's saved origin holds for every mention of that folder."""
    places = {Place(place.folder, _without_credentials(place.origin)) for place in chat.places}
    with_origin = {place.folder for place in places if place.origin}
    return sorted(place for place in places if place.origin or place.folder not in {"", *with_origin})


def _without_credentials(origin: str | None) -> str:
    name = repository_name(origin) if origin and ":" in origin else None
    if not origin or not name:
        return ""
    return f"https://{name}" if origin.startswith("http") else f"ssh://{name}"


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
        # Transcripts differ a thousandfold in size, so a large last chunk would leave the other cores idle.
        chunk = min(1 + len(tasks) // (workers * _CHUNKS_PER_WORKER), _LARGEST_CHUNK)
        yield from pool.map(_read_in_worker, tasks, chunksize=chunk)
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
