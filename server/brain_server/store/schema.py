"""The tables, the same on SQLite and PostgreSQL. A change here needs a migration.

Ids are never made by the database: a session's or record's id is its first position in the change log.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Float,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    false,
    text,
    true,
)


class _Bytes(LargeBinary):
    def bind_processor(self, dialect: object) -> None:
        """Both drivers take `bytes` as they are, and wrapping each of a million hashes takes seconds."""


# On SQLite only INTEGER makes a primary key the rowid.
_Number = BigInteger().with_variant(Integer, "sqlite")

truth = MetaData()
trail = MetaData()  # the audit, which SQLite keeps in a file of its own


def _key(name: str, kind: Any = _Number) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _required(name: str, kind: Any = Text) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _defaulted(name: str, kind: Any, default: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, server_default=default)


# One row. Every write locks it first, which orders the log.
state = Table(
    "state",
    truth,
    _key("id"),
    _required("epoch"),
    _required("mode"),
    _required("position", _Number),
    _required("purged_through", _Number),
    _defaulted("brain_id", Text, text("''")),  # the same after a restore or a move
)

changes = Table(
    "changes",
    truth,
    _key("position"),
    _required("kind"),
    _required("subject", _Number),
    Index("changes_by_kind", "kind", "position"),
)

sessions = Table(
    "sessions",
    truth,
    _key("id"),
    _required("public_id"),
    _required("owner"),
    _required("source"),
    _required("uuid"),
    _required("repository"),
    _required("title"),
    _required("branch"),
    _required("model"),
    _required("started_at", _Number),
    _required("ended_at", _Number),
    _required("entry_count", _Number),
    _required("is_subagent", Boolean),
    _required("parent_uuid"),
    _required("forked_from"),
    _required("version"),
    _required("reader_version"),
    _required("redactor_version"),
    _required("revision", _Number),  # rises when a stored entry changes
    _required("position", _Number),  # of its latest change
    _defaulted("published_at", _Number, text("0")),  # when it last gained entries
    _defaulted("parent_call", _Number, text("0")),
    _defaulted("other_repositories", Text, text("''")),  # see audiences.py
    _defaulted("read_at", _Number, text("0")),  # when a laptop read the version that is stored
    _defaulted("distilled", _Number, text("0")),  # how many of its entries `distill` has dealt out
    UniqueConstraint("public_id", name="sessions_by_public_id"),
    UniqueConstraint("uuid", "source", "owner", name="sessions_by_uuid"),
    Index("sessions_by_time", "ended_at", "id"),
    Index("sessions_by_repository", "repository", "ended_at"),
    Index("sessions_by_owner", "owner", "ended_at"),
    Index("sessions_by_parent", "parent_uuid"),
    Index("sessions_by_others", "other_repositories"),
)

# A forgotten session's row goes at once; its entries stay, unreachable, until the purge.
entries = Table(
    "entries",
    truth,
    _key("session_id"),
    _key("seq"),
    _required("key", _Number),
    _required("role"),
    _required("at", _Number),
    _required("tool"),
    _required("body_id", _Number),
    _defaulted("call", _Number, text("0")),
    Column("answers", _Number),  # the seq of a result's call
    _defaulted("status", Text, text("''")),
    Column("follows", _Number),  # for an entry that was found late, the seq after which it is read
    _defaulted("reader", _Number, text("1")),  # the version of the newest reader that has given it
    _defaulted("is_traffic", Boolean, false()),  # Brain's own; see format/traffic.py
    Column("exit_code", _Number),
    _defaulted("undone", Boolean, false()),
    Index("entries_by_body", "body_id"),
    Index(
        "entries_found_late",
        "session_id",
        "follows",
        sqlite_where=text("follows IS NOT NULL"),
        postgresql_where=text("follows IS NOT NULL"),
    ),
    sqlite_with_rowid=False,
)

bodies = Table(
    "bodies",
    truth,
    _key("id"),
    _required("digest", _Bytes),
    _required("data", LargeBinary),  # one zstd frame of UTF-8; see format/bodies.py
    UniqueConstraint("digest", name="bodies_by_digest"),
)

session_files = Table(
    "session_files",
    truth,
    _required("session_id", _Number),
    _required("path"),
    _required("name"),  # the path's last segment, in lower case
    _required("edited", Boolean),
    _required("seq", _Number),
    _defaulted("repository", Text, text("''")),  # empty for the session's own
    Index("session_files_by_session", "session_id"),
    Index("session_files_by_name", "name"),
)

tombstones = Table(
    "tombstones",
    truth,
    _key("uuid", Text),
    _key("source", Text),
    _key("owner", Text),
    _required("at", _Number),
)

# See retractions.py.
retractions = Table(
    "retractions",
    truth,
    _key("session", Text),  # its public id
    _required("at", _Number),
)

# Hashes by which a later fork's copies of forgotten entries are known; see forks.py.
forgotten_marks = Table("forgotten_marks", truth, _key("mark"))

default_branches = Table(
    "default_branches",
    truth,
    _key("repository", Text),
    _required("branch"),
    _required("position", _Number),
)

merges = Table(
    "merges",
    truth,
    _key("repository", Text),
    _key("branch", Text),
    _key("at"),
    _required("position", _Number),
    _defaulted("stands", Boolean, true()),
)

records = Table(
    "records",
    truth,
    _key("id"),
    _required("public_id"),
    _required("kind"),
    _required("project"),  # empty for a team-wide memory
    _required("author"),
    _required("recorded_at", _Number),
    _required("received_at", _Number),
    _required("content"),  # JSON
    _required("forgotten", Boolean),
    _required("erased", Boolean),
    _required("position", _Number),  # of its latest change
    _defaulted("session", Text, text("''")),  # the public id of one whose rights it follows
    _defaulted("other_repositories", Text, text("''")),  # see audiences.py
    UniqueConstraint("public_id", name="records_by_public_id"),
    Index("records_by_project", "project", "recorded_at"),
    Index("records_by_author", "author", "id"),
    Index("records_by_receipt", "author", "received_at"),
    Index("records_by_session", "session"),
    Index("records_by_others", "other_repositories"),
)

# The ids that clients gave their writes, so that one which is sent again stores nothing.
write_ids = Table(
    "write_ids",
    truth,
    _key("digest", Text),  # of the author and the id
    _required("record"),  # the public id of the record that it made, or repeated
)

uploads = Table(
    "uploads",
    truth,
    _key("id", Text),
    _required("person"),
    _required("bytes", _Number),
    _required("status"),
    _required("sessions", _Number),
    _required("entries", _Number),
    _required("started_at", _Number),
    _required("updated_at", _Number),
    Index("uploads_by_time", "updated_at"),
)

publishers = Table(
    "publishers",
    truth,
    _key("person", Text),
    _key("machine", Text),
    _required("version"),
    _required("last_success_at", _Number),
)

# What is kept of a scrubbed secret: enough to recognise it, not to read it.
scrubbed = Table(
    "scrubbed",
    truth,
    _key("salt", LargeBinary),
    _required("length", _Number),
    _required("hint", _Number),
    _required("digest", LargeBinary),
)

# Personal mode only.
remembered_searches = Table(
    "useful_searches",
    truth,
    _required("session"),  # its public id
    _required("query"),
    _required("filters"),  # JSON
    _required("at", _Number),
    Index("useful_searches_by_session", "session"),
)

requests = Table(
    "requests",
    trail,
    Column("id", _Number, primary_key=True),
    _required("at", _Number),
    _required("actor"),
    _required("name"),
    _required("outcome"),
    _required("duration_ms", Float),
    _required("request_bytes", _Number),
    _required("response_bytes", _Number),
    _required("query"),
    _required("detail"),
    _defaulted("repositories", Text, text("''")),  # those that the call read, one a line
    _defaulted("hook", Text, text("''")),  # the moment of the hook that made the call, if one did
    _defaulted("project", Text, text("''")),  # the repository that it asked about
    _defaulted("no_record", Boolean, false()),  # the reply had nothing to say
    _defaulted("cited", Text, text("''")),  # the ids that a hint cited or a read opened, one a line
    Index("requests_by_actor", "actor", "id"),
)

# Browsers that have signed in with a token. No copy of a store takes them.
sign_ins = Table(
    "sign_ins",
    trail,
    _key("digest", Text),
    _required("token_sha256"),
    _required("expires_at", _Number),
)
