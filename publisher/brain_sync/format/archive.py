"""The archive: a ZIP of three members, written by a dry run and sent by an upload.

    manifest.json    the format, its version, the repositories, and how much follows
    sessions.jsonl   each session's line, then one line for each of its entries
    bodies.jsonl     each body once, under its SHA-256

An upload names the last two `.jsonl.zst` and leaves out the bodies that its sender has already stored.
"""

import io
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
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

_MAX_LINE_BYTES = 20 << 20  # the longest body, with every byte escaped
_MAX_MANIFEST_BYTES = 1 << 19
_MAX_WINDOW_BYTES = 1 << 23
_BLOCK_BYTES = 1 << 18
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


def body_line(digest: str, text: bytes) -> bytes:
    return msgspec.json.encode(_BodyLine(digest, text.decode())) + b"\n"


def body_in(line: bytes) -> str:
    """The joined body in what `body_line` made."""
    return msgspec.json.decode(line, type=_BodyLine).text


def write_archive(
    target: IO[bytes],
    sessions: Iterable[ArchivedSession],
    body_lines: Iterable[bytes],
    *,
    plain: bool = False,
    secrets: dict[str, int] | None = None,
) -> None:
    """Write the sessions, then the bodies. A `plain` archive opens in any ZIP tool but is slower to make."""
    manifest = Manifest(
        FORMAT, VERSION, sessions=0, entries=0, bodies=0, repositories=[], secrets=secrets or {}
    )
    encoder = msgspec.json.Encoder()
    with zipfile.ZipFile(
        target, "w", zipfile.ZIP_DEFLATED if plain else zipfile.ZIP_STORED, True, 1
    ) as bundle:
        with _member(bundle, "sessions.jsonl", plain) as member:
            for session in sessions:
                member.write(encoder.encode_lines([session.line, *session.entries]))
                for repository in session.line.session.repositories:
                    if repository not in manifest.repositories:
                        manifest.repositories.append(repository)
                manifest.sessions += 1
                manifest.entries += len(session.entries)
        with _member(bundle, "bodies.jsonl", plain) as member:
            for line in body_lines:
                member.write(line)
                manifest.bodies += 1
        bundle.writestr("manifest.json", encoder.encode(manifest))


@contextmanager
def _member(bundle: zipfile.ZipFile, name: str, plain: bool) -> Iterator[IO[bytes]]:
    with bundle.open(name if plain else f"{name}.zst", "w", force_zip64=True) as member:
        if plain:
            yield member
        else:
            with zstandard.ZstdCompressor(level=1).stream_writer(member, closefd=False) as compressed:
                yield compressed


class ArchiveReader:
    """Reads an archive that nobody vouches for, in bounded memory. Nothing is ever extracted to a path."""

    def __init__(self, bundle: zipfile.ZipFile, limits: ArchiveLimits) -> None:
        self._bundle, self._limits, self._unpacked = bundle, limits, 0
        self.manifest = self._read_manifest()

    def sessions(self) -> Iterator[ArchivedSession]:
        lines = self._listing()
        decode_entry = msgspec.json.Decoder(EntryRef).decode
        repositories, sessions, entries = set(self.manifest.repositories), 0, 0
        with _explained():
            for raw in lines:
                line = msgspec.json.decode(raw, type=SessionLine)
                sessions, entries = sessions + 1, entries + line.entries
                if entries > self.manifest.entries:
                    raise _damaged("it holds more entries than its manifest says")
                if not repositories.issuperset(line.session.repositories):
                    raise _damaged("it holds a repository that its manifest does not name")
                refs = [decode_entry(raw) for _, raw in zip(range(line.entries), lines, strict=False)]
                if len({ref.key for ref in refs}) != line.entries:
                    raise _damaged("a session's entries are missing or repeated")
                yield ArchivedSession(line, refs)
        if (sessions, entries) != (self.manifest.sessions, self.manifest.entries):
            raise _damaged("its sessions do not add up to its manifest")

    def bodies(self) -> Iterator[tuple[str, bytes]]:
        """Each digest with its UTF-8 text, which has been checked against it."""
        decode, bodies = msgspec.json.Decoder(_BodyLine).decode, 0
        with _explained():
            for bodies, raw in enumerate(self._lines("bodies.jsonl"), 1):
                body = decode(raw)
                text = body.text.encode()
                if len(text) > MAX_ENTRY_BYTES and _is_too_long(text):
                    raise LimitError(f"An entry is over the limit of {size(MAX_ENTRY_BYTES)}. {_REMAKE}")
                if body_digest(text) != body.sha256:
                    raise _damaged("a text does not match its hash")
                if bodies > self.manifest.bodies:
                    break
                yield body.sha256, text
        if bodies != self.manifest.bodies:
            raise _damaged("its texts do not add up to its manifest")

    def _read_manifest(self) -> Manifest:
        members = self._bundle.infolist()
        if "manifest.json" not in self._bundle.namelist():
            raise _damaged("it has no manifest.json")
        if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
            raise _damaged("it uses a compression that Brain does not")
        with self._bundle.open("manifest.json") as member:
            raw = member.read(_MAX_MANIFEST_BYTES)
        edition = msgspec.json.decode(raw, type=_Edition)
        if edition.format != FORMAT or edition.version < 1:
            raise _damaged("its manifest is not Brain's")
        if edition.version > VERSION:
            raise InvalidError(
                f"The archive has format {edition.version}, and this Brain reads up to {VERSION}. Upgrade it."
            )
        names = sorted(member.filename.removesuffix(".zst") for member in members)
        if names != ["bodies.jsonl", "manifest.json", "sessions.jsonl"]:
            raise _damaged("it holds other files than Brain's three")
        manifest = msgspec.json.decode(raw, type=Manifest)
        if max(manifest.entries, manifest.bodies) > self._limits.entries:
            limit = f"{self._limits.entries:,} entries (BRAIN_MAX_ARCHIVE_ENTRIES)"
            raise LimitError(f"The archive is over the limit of {limit}. {_SPLIT}")
        return manifest

    def _listing(self) -> Iterator[bytes]:
        room = self._limits.listing_bytes
        for line in self._lines("sessions.jsonl"):
            if (room := room - len(line)) < 0:
                limit = f"{size(self._limits.listing_bytes)}, which grows with BRAIN_MAX_ARCHIVE_ENTRIES"
                raise LimitError(f"The archive's list of sessions is over the limit of {limit}. {_SPLIT}")
            yield line

    def _lines(self, name: str) -> Iterator[bytes]:
        packed = name not in self._bundle.namelist()
        with self._bundle.open(f"{name}.zst" if packed else name) as member:
            stream: Any = member
            if packed:
                stream = zstandard.ZstdDecompressor(max_window_size=_MAX_WINDOW_BYTES).stream_reader(member)
            reader = io.BufferedReader(stream, _BLOCK_BYTES)
            while line := reader.readline(_MAX_LINE_BYTES):
                self._unpacked += len(line)
                if self._unpacked > self._limits.unpacked_bytes:
                    limit = f"{size(self._limits.unpacked_bytes)} (BRAIN_MAX_UNPACKED_BYTES)"
                    raise LimitError(f"The archive unpacks to over the limit of {limit}. {_SPLIT}")
                if len(line) == _MAX_LINE_BYTES:
                    raise LimitError(f"A line is over the limit of {size(_MAX_LINE_BYTES)}. {_REMAKE}")
                yield line


def _is_too_long(body: bytes) -> bool:
    return len(body) > MAX_BODY_BYTES or len(text_of(body.decode()).encode()) > MAX_ENTRY_BYTES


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
        raise _damaged(f"a field is wrong{''.join(str(error).rpartition(' at `$')[1:])[:60]}") from error
    except _UNREADABLE as error:
        raise _damaged(str(error)[:100].rstrip(".") or type(error).__name__) from error
