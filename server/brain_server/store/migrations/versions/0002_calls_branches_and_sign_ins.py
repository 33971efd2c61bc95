"""Tool calls and their results, Brain's own traffic, times of publication, branches, and sign-ins."""

from collections.abc import Iterator
from contextlib import suppress

import sqlalchemy as sa
from alembic import context, op

from brain_server.store.bodies import UNREADABLE_BODY, unpack
from brain_sync.format import times
from brain_sync.format.sessions import Role
from brain_sync.format.traffic import Traffic, has_signs

revision = "0002"
down_revision = "0001"

_Number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_ROLES = {role.value: role for role in Role}
_ENTRIES_AT_ONCE = 64


def upgrade() -> None:
    parts = context.config.attributes["parts"]
    if "truth" in parts:
        _extend_tables()
        _create_tables()
        _date_sessions(op.get_bind())
        _flag_traffic(op.get_bind())
    if "trail" in parts:
        op.add_column("requests", sa.Column("repositories", sa.Text(), nullable=False, server_default=""))
        op.create_table(
            "sign_ins",
            sa.Column("digest", sa.Text(), primary_key=True),
            sa.Column("token_sha256", sa.Text(), nullable=False),
            sa.Column("expires_at", _Number, nullable=False),
        )


def _extend_tables() -> None:
    for name in ("published_at", "parent_call"):
        op.add_column("sessions", sa.Column(name, _Number, nullable=False, server_default=sa.text("0")))
    for column in (
        sa.Column("call", _Number, nullable=False, server_default=sa.text("0")),
        sa.Column("answers", _Number),
        sa.Column("status", sa.Text(), nullable=False, server_default=""),
        sa.Column("follows", _Number),
        sa.Column("reader", _Number, nullable=False, server_default=sa.text("1")),
        sa.Column("is_traffic", sa.Boolean(), nullable=False, server_default=sa.false()),
    ):
        op.add_column("entries", column)
    late = sa.text("follows IS NOT NULL")
    op.create_index(
        "entries_found_late", "entries", ["session_id", "follows"], sqlite_where=late, postgresql_where=late
    )
    op.create_index("records_by_receipt", "records", ["author", "received_at"])


def _create_tables() -> None:
    op.create_table("forgotten_marks", sa.Column("mark", _Number, primary_key=True, autoincrement=False))
    op.create_table(
        "default_branches",
        sa.Column("repository", sa.Text(), primary_key=True),
        sa.Column("branch", sa.Text(), nullable=False),
        sa.Column("position", _Number, nullable=False),
    )
    op.create_table(
        "merges",
        sa.Column("repository", sa.Text(), primary_key=True),
        sa.Column("branch", sa.Text(), primary_key=True),
        sa.Column("at", _Number, primary_key=True, autoincrement=False),
        sa.Column("position", _Number, nullable=False),
    )


def _date_sessions(connection: sa.Connection) -> None:
    """Times of publication were not kept, so a session's end stands in, unless it was published sooner.

    It had been published by now, and by the time that the next record in the log was received.
    """
    next_record = (
        "SELECT received_at - 1 FROM records WHERE records.id > sessions.position ORDER BY records.id LIMIT 1"
    )
    for statement in (
        f"UPDATE sessions SET ended_at = coalesce(({next_record}), :now) WHERE ended_at > :now",
        "UPDATE sessions SET started_at = ended_at WHERE started_at > ended_at",
        "UPDATE sessions SET published_at = ended_at",
    ):
        connection.execute(sa.text(statement), {"now": times.now()})


def _flag_traffic(connection: sa.Connection) -> None:
    flag = sa.text("UPDATE entries SET is_traffic = true WHERE session_id = :session AND seq = :seq")
    for session in connection.scalars(sa.text("SELECT id FROM sessions")).all():
        traffic = Traffic()
        for _, role, tool, text in (entries := list(_entries(connection, session))):
            traffic.learn(role, tool, text)
        if seqs := [seq for seq, role, tool, text in entries if traffic.includes(role, tool, text)]:
            connection.execute(flag, [{"session": session, "seq": seq} for seq in seqs])


def _entries(connection: sa.Connection, session: int) -> Iterator[tuple[int, Role, str, str]]:
    """With only those texts that bear on what is traffic. Damage is left for `brain verify` to name."""
    query = sa.text(
        "SELECT seq, role, tool, data FROM entries JOIN bodies ON bodies.id = body_id "
        "WHERE session_id = :session ORDER BY seq"
    )
    options = {"yield_per": _ENTRIES_AT_ONCE}
    with connection.execute(query, {"session": session}, execution_options=options) as rows:
        for seq, role, tool, data in rows:
            with suppress(KeyError, *UNREADABLE_BODY):
                text = unpack(data)
                yield seq, _ROLES[role], tool, text if has_signs(text) else ""
