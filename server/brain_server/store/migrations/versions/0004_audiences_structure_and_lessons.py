"""Sessions that ran in several repositories, outcomes of entries, lessons, and what must not come back."""

import secrets

import sqlalchemy as sa
from alembic import context, op

revision = "0004"
down_revision = "0003"

_Number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    parts = context.config.attributes["parts"]
    if "truth" in parts:
        _extend_sessions()
        _extend_records()
        _create_retractions()
        op.add_column("merges", sa.Column("stands", sa.Boolean(), nullable=False, server_default=sa.true()))
        _add_text("state", "brain_id")
        op.execute(sa.text("UPDATE state SET brain_id = :id").bindparams(id=secrets.token_hex(8)))
    if "trail" in parts:
        _add_text("requests", "hook")
        _add_text("requests", "project")
        _add_flag("requests", "no_record")
        _add_text("requests", "cited")


def _extend_sessions() -> None:
    _add_text("sessions", "other_repositories")
    _add_number("sessions", "read_at")
    _add_number("sessions", "distilled")
    op.create_index("sessions_by_others", "sessions", ["other_repositories"])
    op.add_column("entries", sa.Column("exit_code", _Number))
    _add_flag("entries", "undone")
    op.drop_index("traffic_by_body", "entries")
    _add_text("session_files", "repository")


def _extend_records() -> None:
    _add_text("records", "session")
    _add_text("records", "other_repositories")
    op.create_index("records_by_session", "records", ["session"])
    op.create_index("records_by_others", "records", ["other_repositories"])
    op.create_table(
        "write_ids",
        sa.Column("digest", sa.Text(), primary_key=True),
        sa.Column("record", sa.Text(), nullable=False),
    )


def _create_retractions() -> None:
    op.create_table(
        "retractions",
        sa.Column("session", sa.Text(), primary_key=True),
        sa.Column("at", _Number, nullable=False),
    )
    # Any stored document may have replaced an earlier version, which a backup could still hold.
    op.execute(
        "INSERT INTO retractions SELECT public_id, published_at FROM sessions WHERE source = 'document'"
    )


def _add_text(table: str, name: str) -> None:
    op.add_column(table, sa.Column(name, sa.Text(), nullable=False, server_default=""))


def _add_number(table: str, name: str) -> None:
    op.add_column(table, sa.Column(name, _Number, nullable=False, server_default=sa.text("0")))


def _add_flag(table: str, name: str) -> None:
    op.add_column(table, sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false()))
