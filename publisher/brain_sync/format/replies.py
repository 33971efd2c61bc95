"""What the tools reply with. The server fills these in and `brain_sync.Client` reads them back."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

from brain_sync.format.sessions import Role
from brain_sync.format.text import NOTICE

AccessLevel = Literal["read", "append", "admin"]
Mode = Literal["team", "personal"]
MemoryKind = Literal["fact", "decision", "rule", "preference", "person"]
RecordKind = Literal["checkpoint", "note", "fact", "decision", "rule", "preference", "person"]
RecordStatus = Literal["current", "replaced", "conflict", "forgotten"]
TaskProgress = Literal["open", "done", "merged"]
Outcome = Literal["stored", "duplicate", "corroborated", "superseded", "forgotten", "restored"]


class Shape(Struct, rename="camel", kw_only=True):
    """JSON with camelCase keys. Unknown keys are ignored."""


class Quoting(Shape, kw_only=True):
    """A tool's reply. Its notice also marks it as Brain's own when a transcript brings it back."""

    notice: str = NOTICE


class Session(Shape, kw_only=True):
    session_id: str
    uuid: str
    title: str
    person: str
    source: str
    repository: str
    git_branch: str
    started_at: str
    ended_at: str
    entry_count: int
    is_subagent: bool
    parent_session_id: str | None = None
    url: str = ""


class SessionDetail(Session, kw_only=True):
    model: str = ""
    parent_uuid: str | None = None
    files_edited: list[str] = []
    files_read: list[str] = []
    subagents: list[str] = []  # their session ids


class Entry(Shape, kw_only=True, omit_defaults=True):
    seq: int
    role: Role
    timestamp: str
    text: str
    tool: str | None = None  # on a tool call and its result
    call_seq: int | None = None  # on a result: the seq of the call that it answers
    status: str | None = None  # on a result: "failed" or "refused"
    undone: bool = False  # the person took this turn back


class Hit(Entry, kw_only=True):
    """An entry whose `text` is a short excerpt round the match."""

    url: str = ""


class FoundSession(Session, kw_only=True):
    hits: list[Hit]


class Record(Shape, kw_only=True):
    record_id: str
    kind: RecordKind
    text: str
    author: str
    recorded_at: str
    status: RecordStatus
    project: str | None = None
    branch: str | None = None
    agent: str | None = None
    tags: list[str] = []
    replaced_by: str | None = None  # a record id
    replaced_by_author: str | None = None
    earlier_than: str | None = None  # the id of a later record on its subject, which may have replaced it
    progress: TaskProgress | None = None  # of a checkpoint's task
    statement_id: str | None = None  # for `supersedes`, if `text` is one statement of a checkpoint
    session_id: str | None = None  # these four are a lesson's
    seq: int | None = None
    quote: str | None = None
    said_by: str | None = None


class SearchReply(Quoting, kw_only=True):
    known_error: str | None = None  # in Markdown, what got past the error that the query holds
    sessions: list[FoundSession]
    records: list[Record]
    note: str | None = None  # says so when nothing matched, or when something was left out
    next_cursor: str | None = None


class BrowseReply(Quoting, kw_only=True):
    sessions: list[Session]
    next_cursor: str | None = None


class SessionPage(Quoting, kw_only=True):
    session: SessionDetail
    entries: list[Entry]
    next_cursor: str | None = None


class HistoryReply(Quoting, kw_only=True):
    records: list[Record]
    next_cursor: str | None = None


class Receipt(Quoting, kw_only=True):
    outcome: Outcome
    record_id: str | None = None
    project: str | None = None  # where the record went, unless it is team-wide
    close_records: list[Record] = []  # the caller may want to supersede one of these
    session_id: str | None = None
    forks: list[str] = []  # ids of sessions that still hold some of a forgotten session's text
    note: str | None = None


class Signal(StrEnum):
    TRIED = "tried"
    OTHER_PROJECT = "other_project"
    CHANGED = "changed"
    CONFLICT = "conflict"
    UNCOMMITTED = "uncommitted"
    INFERRED = "inferred"
    STALE = "stale"
    TRUNCATED = "truncated"
    NO_RECORD = "no_record"


class Briefing(Quoting, kw_only=True):
    markdown: str
    signals: list[Signal]
    anchor: str
    next_cursor: str | None = None  # from `distill`


class LineRun(Shape, kw_only=True):
    """Lines that one session wrote. They are counted from 1 in the code that was sent."""

    first: int
    last: int
    session: Session
    seq: int
    timestamp: str
    url: str


class BlameReply(Quoting, kw_only=True):
    runs: list[LineRun]  # lines that no session wrote are in none


class Access(Quoting, kw_only=True):
    actor: str
    name: str
    access_level: AccessLevel
    allowed_repositories: list[str]
    visibility: str
    mode: Mode


class Coverage(Shape, kw_only=True):
    name: str
    sessions: int
    entries: int
    last_activity_at: str


class Publisher(Shape, kw_only=True):
    person: str
    machine: str
    last_success_at: str
    version: str


class Tidying(Shape, kw_only=True):
    """Something that Brain proposes; a person or agent decides."""

    action: Literal["merge", "close"]
    record_ids: list[str]
    text: str


class Health(Shape, kw_only=True):
    """Scores run from 0 to 100."""

    repository: str
    score: int
    freshness: int
    coverage: int
    open_conflicts: int
    advice: list[str]
    trend: list[int] = []  # the score at the end of each of the last eight weeks, oldest first
    tidy: list[Tidying] = []


class Storage(Shape, kw_only=True, omit_defaults=True):
    """Only an admin is told the sizes."""

    database: str
    database_bytes: int | None = None
    index_bytes: int | None = None


class SemanticSearch(Shape, kw_only=True):
    enabled: bool
    model: str
    vectors: int
    problem: str | None = None
    sentence_model: str | None = None  # once it is loaded


class Stats(Quoting, kw_only=True):
    version: str
    sessions: int
    entries: int
    records: int
    people: list[Coverage]
    repositories: list[Coverage]
    publishers: list[Publisher]
    storage: Storage
    semantic_search: SemanticSearch
    health: list[Health]
    pending_erasures: int
    index_lag: int
    refine_lag: int = 0  # passages that the sentence encoder has yet to read
    note: str | None = None


class Request(Shape, kw_only=True):
    """One audit record."""

    at: str
    actor: str
    name: str  # the tool, route or command
    outcome: str
    duration_ms: float
    request_bytes: int
    response_bytes: int
    query: str | None = None
    detail: str | None = None
    hook: str | None = None  # the moment at which a hook made the call
    repositories: list[str] = []  # those whose sessions or records the reply showed


class RequestsReply(Quoting, kw_only=True):
    requests: list[Request]
    next_cursor: str | None = None


class RequestCount(Shape, kw_only=True):
    actor: str
    name: str
    count: int
    failures: int
    p50_ms: float
    p95_ms: float


class RequestStats(Quoting, kw_only=True):
    total: int
    requests: list[RequestCount]
    next_cursor: str | None = None
