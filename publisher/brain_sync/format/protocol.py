"""The plain HTTP routes that a publisher uses, beside `/mcp`. Every one is safe to repeat."""

from typing import Annotated, Literal

from msgspec import Meta

from brain_sync.format.replies import Access, RecordKind, Session, Shape
from brain_sync.format.sessions import (
    MAX_OTHER_REPOSITORIES,
    ClientId,
    Digest,
    EntryKey,
    Label,
    Moment,
    PathText,
    SourceName,
)
from brain_sync.format.text import count

HELLO = "/sync/hello"
MISSING_SESSIONS = "/sync/missing-sessions"
MISSING_BODIES = "/sync/missing-bodies"
UPLOAD = "/sync/upload"
FORGOTTEN_ENTRIES = "/sync/forgotten-entries"
STORED = "/sync/stored"
CLOSE = "/sync/close"
BRANCHES = "/sync/branches"
FINISHED = "/sync/finished"
FORGET = "/sync/forget"

PROTOCOL = 3
PROTOCOL_HEADER = "Brain-Protocol"  # on every request, and on the reply that refuses another protocol
DIGEST_HEADER = "Brain-Archive-SHA256"
MAX_ASKED = 50_000  # sessions or bodies in one question
MAX_MERGES = 2_000  # in one report


class Hello(Shape, kw_only=True):
    """What a publisher learns before it sends anything."""

    version: str
    access: Access
    redact_patterns: list[str]
    repository_aliases: dict[str, str]
    max_archive_bytes: int
    max_archive_entries: int
    brain_id: str  # the same at every address that this Brain has had
    readers: dict[str, list[str]]  # who alone, beside admins, may read a repository or `host/org/*`


class SessionVersion(Shape, array_like=True):
    source: SourceName
    uuid: ClientId
    version: Label
    parent_uuid: Label = ""


class SessionsQuestion(Shape):
    sessions: Annotated[list[SessionVersion], Meta(max_length=MAX_ASKED)]


class SessionsAnswer(Shape):
    states: list[Literal["missing", "current", "forgotten"]]  # one for each session asked about


class Digests(Shape):
    """The bodies asked about, or those of them that are missing."""

    digests: Annotated[list[Digest], Meta(max_length=MAX_ASKED)]


class ForgottenEntries(Shape):
    """The key, time and hash of entries of a forgotten session, sent ahead of a fork that may copy them.

    The server knows only those that it held, and the first release kept nothing of them.
    """

    source: SourceName
    uuid: ClientId
    entries: Annotated[list[tuple[EntryKey, Moment, Digest]], Meta(max_length=MAX_ASKED)]


class Uploaded(Shape, kw_only=True):
    """Sent only once everything is durably stored."""

    sessions: int = 0
    entries: int = 0
    forgotten: int = 0  # left out, because they were forgotten or have expired
    refused: int = 0  # left out, because they are stored where their sender may no longer write


class Stored(Shape):
    """One of the caller's own sessions, as the server has it."""

    source: str
    uuid: str
    repository: str
    repositories: list[str]  # all that a reader must be allowed to see, under today's names
    ended_at: int
    bodies: list[str] = []  # for a document, the hashes of its entries in order


class StoredSessions(Shape):
    sessions: list[Stored]


class Closing(Shape):
    """Where a session ran that is not being uploaded, in case an earlier sync stored it too openly."""

    source: SourceName
    uuid: ClientId
    repositories: Annotated[list[PathText], Meta(max_length=MAX_OTHER_REPOSITORIES)] = []
    # Erase it and its subagents, with no tombstone: it ran outside the server's scope, or is a document that
    # has left its folder.
    withdraw: bool = False


class CloseRequest(Shape):
    sessions: Annotated[list[Closing], Meta(max_length=MAX_ASKED)]


class Closed(Shape, kw_only=True):
    """What a CloseRequest changed. A session that is not stored, or needed no change, is in neither list."""

    narrowed: list[str] = []  # uuids
    withdrawn: list[str] = []  # uuids


class MergedBranch(Shape):
    branch: Label
    at: Moment  # when it merged, which tells apart the uses of one name
    stands: bool = True  # False takes back a merge that was reverted, or was of only part of the branch


class BranchReport(Shape):
    """What one clone knows of its repository's branches."""

    repository: PathText
    default_branch: Label  # empty if the clone cannot tell
    merged: Annotated[list[MergedBranch], Meta(max_length=MAX_MERGES)] = []


class Finished(Shape):
    host: Label
    version: Label


class ForgetRequest(Shape, kw_only=True, forbid_unknown_fields=True):
    """Selects sessions, and with `person` records too.

    Nothing is forgotten until `confirmed` lists the ids that a preview showed.
    """

    session: Label = ""
    repositories: list[PathText] = []
    since: Label = ""
    until: Label = ""
    person: Label = ""
    confirmed: list[str] | None = None


class SelectedRecord(Shape, kw_only=True):
    record_id: str
    kind: RecordKind
    author: str
    project: str
    recorded_at: str
    gist: str  # empty where the caller may not read it


class ForgetReply(Shape, kw_only=True):
    sessions: list[Session]
    forks: list[str] = []
    records: list[SelectedRecord] = []

    def __str__(self) -> str:
        sessions = count(len(self.sessions), "session")
        return f"{sessions} and {count(len(self.records), 'record')}" if self.records else sessions
