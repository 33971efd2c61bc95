"""A session as it travels: a header, and entries that name their text by its hash."""

import hashlib
from enum import StrEnum
from typing import Annotated, Literal

from msgspec import Meta, Struct

from brain_sync.format.times import LATEST

MAX_ENTRY_BYTES = 1 << 20
MAX_FILES = 20_000
MAX_OTHER_REPOSITORIES = 100
DOCUMENT = "document"  # the source of a file that `brain-sync add` published

_NO_NUL = r"^[^\x00]*\Z"  # PostgreSQL text cannot hold one
Moment = Annotated[int, Meta(ge=0, le=LATEST)]
Label = Annotated[str, Meta(max_length=300, pattern=_NO_NUL)]
PathText = Annotated[str, Meta(max_length=1000, pattern=_NO_NUL)]
ClientId = Annotated[str, Meta(min_length=1, max_length=300, pattern=_NO_NUL)]
SourceName = Annotated[str, Meta(pattern=r"^[a-z][a-z0-9-]{0,39}\Z")]
Digest = Annotated[str, Meta(min_length=64, max_length=64)]  # SHA-256, in hex
# 53 bits, so that every JSON reader holds one exactly.
EntryKey = Annotated[int, Meta(ge=0, lt=1 << 53)]
ExitCode = Annotated[int, Meta(ge=-(1 << 53), le=1 << 53)]
Status = Literal["", "failed", "refused"]  # of a tool's result


class Role(StrEnum):
    USER = "user"
    ASSISTANT = "assistant"
    THINKING = "thinking"
    TOOL_CALL = "tool_call"
    TOOL_RESULT = "tool_result"
    SUMMARY = "summary"
    SYSTEM = "system"


class EntryRef(Struct, omit_defaults=True, gc=False):
    """One entry. `key` matches it across versions of its session; `body` is the hash of its `Body`."""

    key: EntryKey
    role: Role
    at: Moment
    body: Digest
    tool: Annotated[str, Meta(max_length=300)] = ""
    call: EntryKey = 0  # the same on a tool call and on its result; 0 if the client gave no id
    status: Status = ""
    exit_code: ExitCode | None = None  # on a command's result, if the client wrote one
    undone: bool = False  # the person took this turn back
    is_traffic: bool = False  # all that is left of it is the fact of a call to Brain; see traffic.py


class FileRef(Struct, frozen=True, omit_defaults=True):
    """A file that the session read or edited, and the entry at which it last did."""

    path: PathText
    edited: bool
    key: EntryKey
    repository: PathText = ""  # if the file is not in the session's own; `path` is then from this one's root


class SessionHeader(Struct, rename="camel", kw_only=True, omit_defaults=True):
    """All that is known of a session besides its entries. The owner is whoever uploads it."""

    source: SourceName
    uuid: ClientId
    repository: PathText
    started_at: Moment
    ended_at: Moment
    title: Label = ""
    branch: Label = ""
    model: Label = ""
    is_subagent: bool = False
    parent_uuid: Label = ""
    forked_from: Label = ""
    reader_version: Label = ""
    redactor_version: Label = ""
    # Changes when the header or any entry does. Empty on all but the last slice of a long session.
    version: Label = ""
    parent_call: EntryKey = 0  # the `call`, in a subagent's parent, that started it
    # Every other repository that it or its parent ran in. Only those who may see them all see the session.
    other_repositories: Annotated[tuple[PathText, ...], Meta(max_length=MAX_OTHER_REPOSITORIES)] = ()
    # Its client deletes undone turns, and all that it still has is in this one upload.
    erases_undone: bool = False
    # When its transcript was read. It tells which of two versions is the later, and is no part of `version`.
    read_at: Moment = 0

    @property
    def repositories(self) -> tuple[str, ...]:
        """All that it ran in, its own first."""
        return (self.repository, *self.other_repositories)


def body_digest(text: bytes) -> str:
    return hashlib.sha256(text).hexdigest()


def entry_key(identity: str) -> int:
    digest = hashlib.blake2b(identity.encode(errors="surrogatepass"), digest_size=7).digest()
    return int.from_bytes(digest) >> 3


def call_key(call_id: str | None) -> int:
    return entry_key(f"call {call_id}") if call_id else 0


def source_name(spelling: str) -> str:
    """People write the product's name (`Claude Code`) where Brain says `claude`."""
    name = "-".join(spelling.lower().replace("_", " ").split())
    return name.removesuffix("-code").removesuffix("-cli")
