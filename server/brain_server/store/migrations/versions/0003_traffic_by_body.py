"""An index of Brain's own traffic. Without it, each upload read every entry that shares one of its texts."""

import sqlalchemy as sa
from alembic import context, op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    if "truth" in context.config.attributes["parts"]:
        op.create_index(
            "traffic_by_body",
            "entries",
            ["body_id", "is_traffic"],
            sqlite_where=sa.text("is_traffic = 1"),
            postgresql_where=sa.text("is_traffic"),
        )
