"""The archive: a ZIP of three members, written by a dry run and sent by an upload.

    manifest.json    the format, its version, the repositories, and how much follows
    sessions.jsonl   each session's line, then one line for each of its entries
    bodies.jsonl     each body once, under its SHA-256

An upload is made for speed. It has `sessions.jsonl.zst`, and `bodies.bin.zst`, in which each body is its length
in four bytes and then its UTF-8. It leaves out the bodies that its sender has already stored.
"""

import io
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Annotated, Any

import msgspec
import zstandard
from msgspec import Meta, Struct

from brain_sync.format.bodies import MAX_BODY_BYTES, text_of
from brain_sync.format.errors import InvalidError, LimitError
from brain_sync.format.sessions import (
    MAX_ENTRY_BYTES,
    MAX_FILES,
    Digest,
    EntryRef,
    FileRef,
    Label,
    PathText,
    SessionHeader,
    body_digest,
)
from brain_sync.format.text import size
from brain_sync.version import __version__

FORMAT = "brain-archive"
VERSION = 3  # each version only adds fields, so every earlier one is still read

_MANIFEST = "manifest.json"
_SESSIONS = "sessions.jsonl"
_BODY_LINES = "bodies.jsonl"
_BODY_BYTES = "bodies.bin"
_ZSTD = ".zst"

_LENGTH_BYTES = 4
_MAX_LINE_BYTES = 20 << 20  # the longest body, with every byte escaped
_MAX_MANIFEST_BYTES = 1 << 19
_MAX_WINDOW_BYTES = 1 << 23
_BLOCK_BYTES = 1 << 18
_PLACE_CHARS = 60
_UNREADABLE = (
    zipfile.BadZipFile,
    zlib.error,
    zstandard.ZstdError,
    msgspec.DecodeError,
    EOFError,
    OSError,  # a damaged offset makes zipfile seek before the file's start
    NotImplementedError,
    RuntimeError,  # an encrypted member, or nesting past the recursion limit
    OverflowError,
    ValueError,
)

_Count = Annotated[int, Meta(ge=0)]


class _Edition(Struct):
    format: str
    version: int


class Manifest(_Edition):
    sessions: _Count
    entries: _Count
    bodies: _Count
    repositories: list[PathText]
    publisher: Label = __version__
    secrets: dict[Label, _Count] = {}  # how many were removed, by kind


class SessionLine(Struct, omit_defaults=True):
    session: SessionHeader
    entries: Annotated[int, Meta(ge=1)]
    files: Annotated[list[FileRef], Meta(max_length=MAX_FILES)] = []
    replace: bool = False  # erase the stored session first


class _BodyLine(Struct, gc=False):
    sha256: Digest
    text: str


@dataclass(frozen=True)
class ArchiveLimits:
    unpacked_bytes: int = 20 << 30
    entries: int = 100_000_000

    @property
    def listing_bytes(self) -> int:
        """For sessions.jsonl, which unlike the texts is held in memory whole."""
        return max(self.entries * 256, 64 << 20)


@dataclass(frozen=True)
class ArchivedSession:
    line: SessionLine
    entries: list[EntryRef]


def write_archive(
    target: IO[bytes],
    sessions: Iterable[ArchivedSession],
    bodies: Iterable[bytes],
    *,
    plain: bool = False,
    secrets: dict[str, int] | None = None,
) -> None:
    """Write the sessions, then the bodies' UTF-8. A `plain` archive opens in any ZIP tool, but is slower."""
    manifest = Manifest(
        FORMAT, VERSION, sessions=0, entries=0, bodies=0, repositories=[], secrets=secrets or {}
    )
    encoder = msgspec.json.Encoder()
    method = zipfile.ZIP_DEFLATED if plain else zipfile.ZIP_STORED
    with zipfile.ZipFile(target, "w", method, compresslevel=1) as bundle:
        with _new_member(bundle, _SESSIONS if plain else _SESSIONS + _ZSTD) as member:
            for session in sessions:
                member.write(encoder.encode_lines([session.line, *session.entries]))
                for repository in session.line.session.repositories:
                    if repository not in manifest.repositories:
                        manifest.repositories.append(repository)
                manifest.sessions += 1
                manifest.entries += len(session.entries)
        written_as = _as_line if plain else _after_its_length
        with _new_member(bundle, _BODY_LINES if plain else _BODY_BYTES + _ZSTD) as member:
            for text in bodies:
                member.write(written_as(text))
                manifest.bodies += 1
        bundle.writestr(_MANIFEST, encoder.encode(manifest))


def _as_line(text: bytes) -> bytes:
    return msgspec.json.encode(_BodyLine(body_digest(text), text.decode())) + b"\n"


def _after_its_length(text: bytes) -> bytes:
    return len(text).to_bytes(_LENGTH_BYTES) + text


@contextmanager
def _new_member(bundle: zipfile.ZipFile, name: str) -> Iterator[IO[bytes]]:
    with bundle.open(name, "w", force_zip64=True) as member:
        if not name.endswith(_ZSTD):
            yield member
            return
        with zstandard.ZstdCompressor(level=1).stream_writer(member, closefd=False) as compressed:
            yield compressed


class ArchiveReader:
    """Reads an archive that nobody vouches for, in bounded memory. Nothing is ever extracted to a path."""

    def __init__(self, bundle: zipfile.ZipFile, limits: ArchiveLimits) -> None:
        self._bundle = bundle
        self._limits = limits
        self._room = limits.unpacked_bytes
        self._members = {name.removesuffix(_ZSTD): name for name in bundle.namelist()}
        self.manifest = self._read_manifest()

    def sessions(self) -> Iterator[ArchivedSession]:
        """Each session, with its entries."""
        lines = self._listing()
        decode_entry = msgspec.json.Decoder(EntryRef).decode
        repositories = set(self.manifest.repositories)
        sessions = 0
        entries = 0
        with _explained():
            for raw in lines:
                line = msgspec.json.decode(raw, type=SessionLine)
                sessions += 1
                entries += line.entries
                if entries > self.manifest.entries:
                    raise _damaged("it holds more entries than its manifest says")
                if not repositories.issuperset(line.session.repositories):
                    raise _damaged("it holds a repository that its manifest does not name")
                refs = list(map(decode_entry, islice(lines, line.entries)))
                if len({ref.key for ref in refs}) != line.entries:
                    raise _damaged("a session's entries are missing or repeated")
                yield ArchivedSession(line, refs)
        if (sessions, entries) != (self.manifest.sessions, self.manifest.entries):
            raise _damaged("its sessions do not add up to its manifest")

    def bodies(self) -> Iterator[tuple[str, bytes]]:
        """Each body's digest, which is worked out here, and its UTF-8."""
        is_upload = _BODY_BYTES in self._members
        found = 0
        with _explained():
            for digest, text in self._bodies_in_bytes() if is_upload else self._bodies_in_lines():
                if len(text) > MAX_ENTRY_BYTES and _is_too_long(text):
                    raise _entry_over_limit()
                found += 1
                if found > self.manifest.bodies:
                    break
                yield digest, text
        if found != self.manifest.bodies:
            raise _damaged("its texts do not add up to its manifest")

    def _bodies_in_lines(self) -> Iterator[tuple[str, bytes]]:
        decode = msgspec.json.Decoder(_BodyLine).decode
        for line in map(decode, self._lines(_BODY_LINES)):
            text = line.text.encode()
            if body_digest(text) != line.sha256:
                raise _damaged("a text does not match its hash")
            yield line.sha256, text

    def _bodies_in_bytes(self) -> Iterator[tuple[str, bytes]]:
        with self._open(_BODY_BYTES) as member:
            while prefix := member.read(_LENGTH_BYTES):
                length = int.from_bytes(prefix)
                if length > MAX_BODY_BYTES:
                    raise _entry_over_limit()
                self._count_unpacked(length)
                text = member.read(length)
                if len(prefix) + len(text) < _LENGTH_BYTES + length:
                    raise _damaged("a text is cut short")
                text.decode()  # which refuses what is not UTF-8
                yield body_digest(text), text

    def _read_manifest(self) -> Manifest:
        members = self._bundle.infolist()
        if _MANIFEST not in self._bundle.namelist():
            raise _damaged(f"it has no {_MANIFEST}")
        if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
            raise _damaged("it uses a compression that Brain does not")
        with self._bundle.open(_MANIFEST) as member:
            raw = member.read(_MAX_MANIFEST_BYTES)
        edition = msgspec.json.decode(raw, type=_Edition)
        if edition.format != FORMAT or edition.version < 1:
            raise _damaged("its manifest is not Brain's")
        if edition.version > VERSION:
            raise InvalidError(
                f"The archive has format {edition.version}, and this Brain reads up to {VERSION}. Upgrade it."
            )
        names = sorted(member.filename.removesuffix(_ZSTD) for member in members)
        if names not in ([_BODY_LINES, _MANIFEST, _SESSIONS], [_BODY_BYTES, _MANIFEST, _SESSIONS]):
            raise _damaged("it holds other files than Brain's three")
        manifest = msgspec.json.decode(raw, type=Manifest)
        if max(manifest.entries, manifest.bodies) > self._limits.entries:
            limit = f"{self._limits.entries:,} entries (BRAIN_MAX_ARCHIVE_ENTRIES)"
            raise LimitError(f"The archive is over the limit of {limit}. {_SPLIT}")
        return manifest

    def _listing(self) -> Iterator[bytes]:
        room = self._limits.listing_bytes
        for line in self._lines(_SESSIONS):
            room -= len(line)
            if room < 0:
                limit = f"{size(self._limits.listing_bytes)}, which grows with BRAIN_MAX_ARCHIVE_ENTRIES"
                raise LimitError(f"The archive's list of sessions is over the limit of {limit}. {_SPLIT}")
            yield line

    def _lines(self, name: str) -> Iterator[bytes]:
        with self._open(name) as member:
            while line := member.readline(_MAX_LINE_BYTES):
                self._count_unpacked(len(line))
                if len(line) == _MAX_LINE_BYTES:
                    raise LimitError(f"A line is over the limit of {size(_MAX_LINE_BYTES)}. {_REMAKE}")
                yield line

    @contextmanager
    def _open(self, name: str) -> Iterator[IO[bytes]]:
        with self._bundle.open(self._members[name]) as member:
            stream: Any = member
            if self._members[name].endswith(_ZSTD):
                stream = zstandard.ZstdDecompressor(max_window_size=_MAX_WINDOW_BYTES).stream_reader(member)
            yield io.BufferedReader(stream, _BLOCK_BYTES)

    def _count_unpacked(self, length: int) -> None:
        self._room -= length
        if self._room < 0:
            limit = f"{size(self._limits.unpacked_bytes)} (BRAIN_MAX_UNPACKED_BYTES)"
            raise LimitError(f"The archive unpacks to over the limit of {limit}. {_SPLIT}")


def _is_too_long(body: bytes) -> bool:
    return len(body) > MAX_BODY_BYTES or len(text_of(body.decode()).encode()) > MAX_ENTRY_BYTES


def _entry_over_limit() -> LimitError:
    return LimitError(f"An entry is over the limit of {size(MAX_ENTRY_BYTES)}. {_REMAKE}")


class _SmallReads(io.BufferedReader):
    """zipfile loads a whole directory in one read, however many members a forged file claims."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and size > 4 * _BLOCK_BYTES:
            raise zipfile.BadZipFile("its directory is far too large")
        return super().read(size)


@contextmanager
def open_archive(path: Path, limits: ArchiveLimits | None = None) -> Iterator[ArchiveReader]:
    """Raises InvalidError or LimitError, here or while reading, unless the archive is sound."""
    with _SmallReads(io.FileIO(path)) as file:
        with _explained():
            reader = ArchiveReader(zipfile.ZipFile(file), limits or ArchiveLimits())
        yield reader


_REMAKE = "Nothing was published. Make it again with `brain-sync --dry-run`."
_SPLIT = "Nothing was published. Send it with `brain-sync --archive`, which splits it."


def _damaged(reason: str) -> InvalidError:
    return InvalidError(f"The archive is damaged or not from Brain: {reason}. {_REMAKE}")


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except msgspec.ValidationError as error:
        # The message can quote the offending value, so only its place is passed on.
        _, at, place = str(error).rpartition(" at `$")
        where = f"{at}{place}"[:_PLACE_CHARS] if at else ""
        raise _damaged(f"a field is wrong{where}") from error
    except _UNREADABLE as error:
        raise _damaged(str(error)[:100].rstrip(".") or type(error).__name__) from error
