"""One line of Alembic migrations for both databases."""

from pathlib import Path
from typing import Literal

from sqlalchemy import Connection, inspect, text

from brain_server.store.schema import truth
from brain_sync.format.errors import InvalidError

Part = Literal["truth", "trail"]

REVISIONS = ("0001", "0002", "0003", "0004")  # oldest first
_POSTGRES_LOCK = 0x627261696E


def holds_brain(connection: Connection) -> bool:
    """By most of its tables: a damaged Brain may lack one, and another program may have a `sessions`."""
    return len(truth.tables.keys() & inspect(connection).get_table_names()) > len(truth.tables) // 2


def revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    found: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return found


def migrate(connection: Connection, parts: tuple[Part, ...]) -> None:
    """Bring the tables of `parts` up to date, inside the caller's write transaction."""
    if connection.dialect.name == "postgresql":
        # Servers that start together queue here, and all but the first find nothing to do.
        connection.execute(text("SELECT pg_advisory_xact_lock(:lock)"), {"lock": _POSTGRES_LOCK})
    found = revision(connection)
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
