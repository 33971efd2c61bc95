"""Redacted text waits on disk between the preview and the upload, so memory does not grow with a history."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

import msgspec
from msgspec import Struct

from brain_sync.config import state_dir
from brain_sync.format.errors import BrainError
from brain_sync.format.sessions import EntryRef, FileRef

_ABANDONED_SECONDS = 24 * 3600
_MOST_WAITING = 1 << 18  # bytes


class Extent(Struct, array_like=True, frozen=True, gc=False):
    offset: int
    length: int


class SpooledEntry(Struct, array_like=True, gc=False):
    ref: EntryRef
    body: Extent  # its UTF-8


class Spooled(Struct):
    """Where one session's content is."""

    file: str
    batches: list[Extent]  # each is a list of SpooledEntry
    files: list[FileRef]


@contextmanager
def spool_folder() -> Iterator[Path]:
    parent = state_dir() / "spool"
    state_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
    parent.mkdir(mode=0o700, exist_ok=True)
    for left in parent.iterdir():  # by a sync that was killed
        with suppress(FileNotFoundError):  # another sync got there first
            if left.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                shutil.rmtree(left)
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        yield Path(folder)


class SpoolWriter:
    """Appends to this process's own file."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / f"{os.getpid()}.spool"
        self._end = self.path.stat().st_size if self.path.exists() else 0
        self._written = self._end
        self._waiting: list[bytes] = []

    def add(self, data: bytes) -> Extent:
        """It may not be in the file until `flush`."""
        extent = Extent(self._end, len(data))
        self._waiting.append(data)
        self._end += len(data)
        if self._end - self._written > _MOST_WAITING:
            self.flush()
        return extent

    def add_entries(self, entries: Sequence[SpooledEntry]) -> Extent:
        """Add one batch of a session."""
        return self.add(msgspec.msgpack.encode(entries))

    def read(self, extent: Extent) -> bytes:
        """What was added there."""
        if extent.offset + extent.length >= self._written and self._waiting:
            self.flush()
        with self.path.open("rb", buffering=0) as file:
            file.seek(extent.offset)
            return file.read(extent.length)

    def flush(self) -> None:
        try:
            with self.path.open("ab") as file:
                file.write(b"".join(self._waiting))
        except OSError as error:  # which the caller would blame on the transcript
            raise BrainError(
                f"Cannot write under {state_dir()}: {error.strerror}. Free some space, or set XDG_STATE_HOME."
            ) from error
        self._waiting.clear()
        self._written = self._end


class SpoolReader(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self._files: dict[str, IO[bytes]] = {}

    def read(self, file: str, extent: Extent) -> bytes:
        if file not in self._files:
            self._files[file] = self.enter_context(Path(file).open("rb"))  # noqa: SIM115
        self._files[file].seek(extent.offset)
        return self._files[file].read(extent.length)

    def entries(self, spooled: Spooled, started_at: int) -> Iterator[SpooledEntry]:
        for batch in spooled.batches:
            for entry in entries_in(self.read(spooled.file, batch)):
                entry.ref.at = entry.ref.at or started_at  # 0 until the session's first time was known
                yield entry


entries_in = msgspec.msgpack.Decoder(list[SpooledEntry]).decode
