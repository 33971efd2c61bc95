"""One line of Alembic migrations for both databases."""

from pathlib import Path
from typing import Literal

from sqlalchemy import Connection, inspect, text

from brain_sync.format.errors import InvalidError

Part = Literal["truth", "trail"]

REVISIONS = ("0001",)  # oldest first
_POSTGRES_LOCK = 0x627261696E


def migrate(connection: Connection, parts: tuple[Part, ...]) -> None:
    """Bring the tables of `parts` up to date, inside the caller's write transaction."""
    if connection.dialect.name == "postgresql":
        # Servers that start together queue here, and all but the first find nothing to do.
        connection.execute(text("SELECT pg_advisory_xact_lock(:lock)"), {"lock": _POSTGRES_LOCK})
    found = None
    if inspect(connection).has_table("alembic_version"):
        found = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if found is not None and found not in REVISIONS:
        raise InvalidError(
            f"This data was written by a newer Brain (schema {found}; this one knows up to {REVISIONS[-1]}). "
            "Upgrade Brain, or restore a backup that this version made."
        )
    if found != REVISIONS[-1]:
        # Importing Alembic takes longer than the rest of an ordinary start.
        from alembic import command
        from alembic.config import Config

        config = Config(attributes={"connection": connection, "parts": parts})
        config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
        command.upgrade(config, "head")
