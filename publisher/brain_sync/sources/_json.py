"""Reading JSON and JSON Lines that may be torn, glued together or still being written."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import msgspec

from brain_sync.sources._values import Record, mapping
from brain_sync.sources.base import Damage

MAX_LINE_BYTES = 64 << 20
BUFFER_BYTES = 1 << 16

_MAX_FALSE_STARTS = 100  # each costs a pass over the line
_FILLER = " \t\r\n\x00\ufeff"
_OBJECT_START = re.compile(r'\{\s{0,100}"')
# msgspec refuses lone surrogate escapes and raw control characters, which clients do write.
_LENIENT = json.JSONDecoder(strict=False)


def decode(data: object) -> object:
    """The value that JSON text or bytes hold, or None if they are anything else."""
    if not isinstance(data, str | bytes):
        return None
    try:
        return msgspec.json.decode(data)
    except (msgspec.DecodeError, ValueError, RecursionError):
        text = data if isinstance(data, str) else data.decode(errors="replace")
    try:
        return _LENIENT.decode(text.strip(_FILLER))
    except (ValueError, RecursionError):
        return None


def unpacked(value: object) -> object:
    """A value that some versions of a client save as it is, and others as a JSON string."""
    inner = decode(value) if isinstance(value, str) and value.lstrip().startswith(("{", "[")) else None
    return value if inner is None else inner


def sidecar(path: Path, damage: Damage) -> Record:
    """A small, optional JSON file that describes a chat."""
    try:
        value = decode(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError:
        value = None
    if value is None:
        damage["file"] += 1
    return mapping(value)


def file_records(path: str | Path, damage: Damage) -> Iterator[Record]:
    with Path(path).open("rb", buffering=BUFFER_BYTES) as stream:
        yield from records(stream, damage)


class GrowingFile:
    """Each reading of its records starts where the last one ended."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._offset = 0
        self._ending = b""  # what stood before the offset when it was reached
        self.is_torn = False  # a line was read before it was whole, so reading on would lose it
        self.damage = Damage()

    def records(self) -> Iterator[Record]:
        for line in self.lines():
            yield from line_records(line, self.damage)

    def lines(self) -> Iterator[bytes]:
        with self._path.open("rb", buffering=BUFFER_BYTES) as stream:
            stream.seek(self._offset)
            for line in lines(stream, self.damage):
                self.is_torn = self.is_torn or not line.endswith(b"\n")
                yield line
            self._offset = stream.tell()
            self._ending = self._before_offset(stream)

    def has_only_grown(self) -> bool:
        """A client that rewrites a file moves or changes what was at its end."""
        with self._path.open("rb") as stream:
            return not self.is_torn and self._before_offset(stream) == self._ending

    def _before_offset(self, stream: IO[bytes]) -> bytes:
        start = stream.seek(max(self._offset - BUFFER_BYTES, 0))
        return stream.read(self._offset - start)


def records(stream: IO[bytes], damage: Damage) -> Iterator[Record]:
    for line in lines(stream, damage):
        yield from line_records(line, damage)


def lines(stream: IO[bytes], damage: Damage) -> Iterator[bytes]:
    """Split at LF alone, since U+2028 occurs raw inside strings. An overlong line is skipped."""
    while line := stream.readline(MAX_LINE_BYTES):
        if len(line) < MAX_LINE_BYTES or line.endswith(b"\n"):
            yield line
            continue
        damage["line"] += 1
        while line and not line.endswith(b"\n"):
            line = stream.readline(BUFFER_BYTES)


def line_records(line: bytes, damage: Damage) -> list[Record]:
    value = decode(line)
    if isinstance(value, dict):
        return [value]
    text = line.decode("utf-8-sig", errors="replace")
    if not text.strip():
        return []
    # A last line with no end is not damage: the client may be writing it now.
    if line.endswith(b"\n"):
        damage["line"] += 1
    return _salvage(text)


def _salvage(text: str) -> list[Record]:
    """The whole records at either end of a broken line. Objects in between are parts of a torn one."""
    leading: list[Record] = []
    run = leading
    end = 0  # of the last whole record
    position = 0
    false_starts = 0
    while false_starts < _MAX_FALSE_STARTS:
        start = _OBJECT_START.search(text, position)
        if not start:
            break
        try:
            record, position = _LENIENT.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            false_starts += 1
            position = start.start() + 1
            continue
        if text[end : start.start()].strip(_FILLER):
            run = []
        run.append(record)
        end = position
    ends_whole = text.endswith("\n") and not text[end:].strip(_FILLER)
    return leading + run if run is not leading and ends_whole else leading
