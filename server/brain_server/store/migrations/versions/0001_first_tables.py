"""The first tables."""

import sqlalchemy as sa
from alembic import context, op

revision = "0001"
down_revision = None

_Number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    parts = context.config.attributes["parts"]
    if "truth" in parts:
        _create_truth()
    if "trail" in parts:
        _create_trail()


def _create_truth() -> None:
    op.create_table(
        "bodies",
        sa.Column("id", _Number, autoincrement=False, nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("digest", name="bodies_by_digest"),
    )
    op.create_table(
        "changes",
        sa.Column("position", _Number, autoincrement=False, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("subject", _Number, nullable=False),
        sa.PrimaryKeyConstraint("position"),
    )
    op.create_index("changes_by_kind", "changes", ["kind", "position"])
    op.create_table(
        "entries",
        sa.Column("session_id", _Number, autoincrement=False, nullable=False),
        sa.Column("seq", _Number, autoincrement=False, nullable=False),
        sa.Column("key", _Number, nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("at", _Number, nullable=False),
        sa.Column("tool", sa.Text(), nullable=False),
        sa.Column("body_id", _Number, nullable=False),
        sa.PrimaryKeyConstraint("session_id", "seq"),
        sqlite_with_rowid=False,
    )
    op.create_index("entries_by_body", "entries", ["body_id"])
    op.create_table(
        "publishers",
        sa.Column("person", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("machine", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("last_success_at", _Number, nullable=False),
        sa.PrimaryKeyConstraint("person", "machine"),
    )
    op.create_table(
        "records",
        sa.Column("id", _Number, autoincrement=False, nullable=False),
        sa.Column("public_id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("recorded_at", _Number, nullable=False),
        sa.Column("received_at", _Number, nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.Column("forgotten", sa.Boolean(), nullable=False),
        sa.Column("erased", sa.Boolean(), nullable=False),
        sa.Column("position", _Number, nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("public_id", name="records_by_public_id"),
    )
    op.create_index("records_by_project", "records", ["project", "recorded_at"])
    op.create_index("records_by_author", "records", ["author", "id"])
    op.create_table(
        "scrubbed",
        sa.Column("salt", sa.LargeBinary(), autoincrement=False, nullable=False),
        sa.Column("length", _Number, nullable=False),
        sa.Column("hint", _Number, nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("salt"),
    )
    op.create_table(
        "session_files",
        sa.Column("session_id", _Number, nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("edited", sa.Boolean(), nullable=False),
        sa.Column("seq", _Number, nullable=False),
    )
    op.create_index("session_files_by_name", "session_files", ["name"])
    op.create_index("session_files_by_session", "session_files", ["session_id"])
    op.create_table(
        "sessions",
        sa.Column("id", _Number, autoincrement=False, nullable=False),
        sa.Column("public_id", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("uuid", sa.Text(), nullable=False),
        sa.Column("repository", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("branch", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("started_at", _Number, nullable=False),
        sa.Column("ended_at", _Number, nullable=False),
        sa.Column("entry_count", _Number, nullable=False),
        sa.Column("is_subagent", sa.Boolean(), nullable=False),
        sa.Column("parent_uuid", sa.Text(), nullable=False),
        sa.Column("forked_from", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("reader_version", sa.Text(), nullable=False),
        sa.Column("redactor_version", sa.Text(), nullable=False),
        sa.Column("revision", _Number, nullable=False),
        sa.Column("position", _Number, nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("public_id", name="sessions_by_public_id"),
        sa.UniqueConstraint("uuid", "source", "owner", name="sessions_by_uuid"),
    )
    op.create_index("sessions_by_owner", "sessions", ["owner", "ended_at"])
    op.create_index("sessions_by_parent", "sessions", ["parent_uuid"])
    op.create_index("sessions_by_repository", "sessions", ["repository", "ended_at"])
    op.create_index("sessions_by_time", "sessions", ["ended_at", "id"])
    op.create_table(
        "state",
        sa.Column("id", _Number, autoincrement=False, nullable=False),
        sa.Column("epoch", sa.Text(), nullable=False),
        sa.Column("mode", sa.Text(), nullable=False),
        sa.Column("position", _Number, nullable=False),
        sa.Column("purged_through", _Number, nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "tombstones",
        sa.Column("uuid", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("source", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("owner", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("at", _Number, nullable=False),
        sa.PrimaryKeyConstraint("uuid", "source", "owner"),
    )
    op.create_table(
        "uploads",
        sa.Column("id", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("person", sa.Text(), nullable=False),
        sa.Column("bytes", _Number, nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("sessions", _Number, nullable=False),
        sa.Column("entries", _Number, nullable=False),
        sa.Column("started_at", _Number, nullable=False),
        sa.Column("updated_at", _Number, nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("uploads_by_time", "uploads", ["updated_at"])
    op.create_table(
        "useful_searches",
        sa.Column("session", sa.Text(), nullable=False),
        sa.Column("query", sa.Text(), nullable=False),
        sa.Column("filters", sa.Text(), nullable=False),
        sa.Column("at", _Number, nullable=False),
    )
    op.create_index("useful_searches_by_session", "useful_searches", ["session"])


def _create_trail() -> None:
    op.create_table(
        "requests",
        sa.Column("id", _Number, nullable=False),
        sa.Column("at", _Number, nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("duration_ms", sa.Float(), nullable=False),
        sa.Column("request_bytes", _Number, nullable=False),
        sa.Column("response_bytes", _Number, nullable=False),
        sa.Column("query", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("requests_by_actor", "requests", ["actor", "id"])
