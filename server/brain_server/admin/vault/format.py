"""The vault's data files. A change that an older Brain would misread needs a new VERSION."""

import codecs
import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct

from brain_server.store.records import Content
from brain_sync.format.edits import Edit
from brain_sync.format.errors import InvalidError, NotFoundError
from brain_sync.format.replies import Mode, RecordKind
from brain_sync.format.sessions import EntryKey, ExitCode, Moment, Role, SourceName, Status

T = TypeVar("T")
Shape = TypeVar("Shape", bound=Struct)

FORMAT = "brain-vault"
VERSION = 3  # each version only adds fields and files

DATA = "_brain"
MANIFEST = f"{DATA}/manifest.json"
SESSIONS = f"{DATA}/sessions.jsonl"
RECORDS = f"{DATA}/records.jsonl"
TOMBSTONES = f"{DATA}/tombstones.jsonl"
SCRUBBED = f"{DATA}/scrubbed.jsonl"
FORGOTTEN = f"{DATA}/forgotten.jsonl"
BRANCHES = f"{DATA}/branches.jsonl"
RETRACTIONS = f"{DATA}/retractions.jsonl"
WRITES = f"{DATA}/writes.jsonl"

_FIRST_VERSION_WITH = {FORGOTTEN: 2, BRANCHES: 2, RETRACTIONS: 3, WRITES: 3}
_LONGEST_LINE = 64 << 20  # a session's line, with its most files at their longest

# Only names that an export makes, so that no manifest can point outside its vault.
_VAULT_PATH = r"^(Brain\.md|(_brain|Projects|Records|Sessions)(/[a-z0-9][a-z0-9_-]*)+\.(md|jsonl))\Z"
VaultPath = Annotated[str, Meta(pattern=_VAULT_PATH)]
_Text = Annotated[str, Meta(pattern=r"^[^\x00]*\Z")]
_Hex = Annotated[str, Meta(pattern=r"^([0-9a-f]{2})+\Z")]


class _Edition(Struct):
    format: str
    version: int


class Manifest(_Edition):
    """Says what an export wrote, so that edits and damage can be told."""

    mode: Mode
    files: dict[VaultPath, str]  # the SHA-256 of each, as it was exported
    is_shared: bool = msgspec.field(default=False, name="shared")  # made by --git, with only some of the data


class _Line(Struct, rename="camel", omit_defaults=True, kw_only=True):
    pass


class FileLine(_Line):
    path: _Text
    edited: bool
    key: EntryKey
    repository: _Text = ""


class SessionLine(_Line, kw_only=True):
    public_id: Annotated[str, Meta(pattern=r"^s_[0-9a-f]{16}\Z")] = msgspec.field(name="id")
    owner: _Text
    source: SourceName
    uuid: _Text
    repository: _Text
    started_at: Moment
    ended_at: Moment
    entry_count: Annotated[int, Meta(ge=1)]
    title: _Text = ""
    branch: _Text = ""
    model: _Text = ""
    is_subagent: bool = False
    parent_uuid: _Text = ""
    forked_from: _Text = ""
    version: _Text = ""
    reader_version: _Text = ""
    redactor_version: _Text = ""
    published_at: Moment = 0
    parent_call: EntryKey = 0
    other_repositories: tuple[_Text, ...] = ()
    read_at: Moment = 0
    distilled: Annotated[int, Meta(ge=0)] = 0
    files: list[FileLine] = []


class EntryLine(_Line, kw_only=True):
    seq: int
    key: EntryKey
    role: Role
    at: Moment
    tool: _Text = ""
    text: str
    call: EntryKey = 0
    status: Status = ""
    follows: Annotated[int, Meta(ge=-1)] | None = None
    reader: Annotated[int, Meta(ge=1, lt=1 << 31)] = 1
    is_traffic: bool = False
    exit_code: ExitCode | None = None
    undone: bool = False
    command: str = ""
    edits: tuple[Edit, ...] = ()


class RecordLine(_Line, kw_only=True):
    public_id: Annotated[str, Meta(pattern=r"^r_[0-9a-z]{1,40}\Z")] = msgspec.field(name="id")
    kind: RecordKind
    project: _Text
    author: _Text
    recorded_at: Moment
    received_at: Moment
    forgotten: bool = False
    erased: bool = False
    content: Content
    session: _Text = ""
    other_repositories: tuple[_Text, ...] = ()


class TombstoneLine(_Line):
    uuid: _Text
    source: _Text
    owner: _Text
    at: Moment


class RetractionLine(_Line):
    session: _Text
    at: Moment


class WriteLine(_Line):
    digest: _Hex
    record: _Text


class MarkLine(_Line):
    # As text, which every JSON reader holds exactly.
    mark: Annotated[str, Meta(pattern=r"^[0-7][0-9a-f]{15}\Z")]


class MergeLine(_Line):
    branch: _Text
    at: Moment
    stands: bool = True


class BranchesLine(_Line):
    repository: _Text
    default_branch: _Text
    merged: list[MergeLine]


class ScrubbedLine(_Line):
    salt: _Hex
    length: Annotated[int, Meta(ge=1, lt=1 << 31)]
    hint: Annotated[int, Meta(ge=0, lt=1 << 32)]
    digest: _Hex


def is_vault_path(name: str) -> bool:
    """Whether an export could have made a file of this name."""
    return bool(re.match(_VAULT_PATH, name))


def entries_path(session_id: str) -> str:
    return f"{DATA}/sessions/{session_id}.jsonl"


def recast(source: Struct, kind: type[Shape], **others: object) -> Shape:
    """A `kind` with the fields that it shares with `source`. Lines are named as the store's types are."""
    shared = set(kind.__struct_fields__).intersection(source.__struct_fields__)
    return kind(**{name: getattr(source, name) for name in shared} | others)


def encode_line(line: Struct) -> bytes:
    return msgspec.json.encode(line) + b"\n"


def plain_lines(path: Path) -> Iterator[bytes]:
    """As they were exported, whatever Git or an editor has since done about a BOM and line ends."""
    with path.open("rb") as file:
        if file.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
            file.seek(0)
        while line := file.readline(_LONGEST_LINE):
            yield line.rstrip(b"\r\n") + b"\n"


def checksum(path: Path) -> str:
    """Of its `plain_lines`."""
    digest = hashlib.sha256()
    for line in plain_lines(path):
        digest.update(line)
    return digest.hexdigest()


class Vault:
    """Reads a vault that nobody vouches for."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if not (folder / MANIFEST).is_file():
            raise NotFoundError(f"{folder} has no {MANIFEST}. Give a folder that `brain export` wrote.")
        raw = b"".join(plain_lines(folder / MANIFEST))
        edition = self._decode(raw, _Edition, MANIFEST)
        if edition.format != FORMAT or edition.version < 1:
            raise self.damaged(f"{MANIFEST} is not Brain's")
        if edition.version > VERSION:
            raise InvalidError(
                f"{folder} was written by a newer Brain (vault format {edition.version}; this one reads up to "
                f"{VERSION}). Nothing was changed. Upgrade Brain."
            )
        self.manifest = self._decode(raw, Manifest, MANIFEST)

    def read(self, name: str, kind: type[T]) -> Iterator[T]:
        """A data file's lines. They are vouched for only once the last has been read."""
        if self.manifest.version < _FIRST_VERSION_WITH.get(name, 1):
            return
        if self.manifest.is_shared and name not in (RECORDS, BRANCHES):
            return
        if name not in self.manifest.files or not (self.folder / name).is_file():
            raise self.damaged(f"{name} is missing")
        digest = hashlib.sha256()
        for number, line in enumerate(plain_lines(self.folder / name), 1):
            digest.update(line)
            yield self._decode(line, kind, f"line {number} of {name}")
        if digest.hexdigest() != self.manifest.files[name]:
            raise self.damaged(f"{name} has changed since it was exported")

    def damaged(self, reason: str) -> InvalidError:
        """The error for a vault that cannot be imported."""
        return InvalidError(
            f"The vault in {self.folder} is damaged: {reason}. Nothing was changed. "
            f"Get {DATA}/ back from Git or a copy, or export into a new folder."
        )

    def _decode(self, raw: bytes, kind: type[T], where: str) -> T:
        try:
            return msgspec.json.decode(raw, type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            raise self.damaged(f"{where} cannot be read") from None
