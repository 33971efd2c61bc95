"""Reaching a Brain from a command, beside its server or in its place."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from brain_server.services.brain import exclusive_folder
from brain_server.settings import Settings
from brain_server.store import DATABASE_FILE, Store
from brain_server.store.database import Database
from brain_sync.format.errors import NotFoundError, UnavailableError
from brain_sync.format.replies import Mode

_DISCONNECT_SECONDS = 2  # PostgreSQL takes a moment to notice that a client has gone


def require_brain(settings: Settings) -> None:
    """Raises NotFoundError unless there is one where the settings point."""
    if Store.exists(settings):
        return
    if settings.database_url:
        raise NotFoundError(
            "There is no Brain in the database that BRAIN_DATABASE_URL names. Check that setting."
        )
    path = settings.data_dir / DATABASE_FILE
    if path.exists():
        raise NotFoundError(
            f"There is no Brain in {path}: the file is empty. `brain restore` loads a backup."
        )
    raise NotFoundError(f"There is no Brain in {settings.data_dir}. Set BRAIN_DATA_DIR to its folder.")


def open_existing(settings: Settings) -> Store:
    """As `Store.open`, but it never makes a new Brain."""
    require_brain(settings)
    return Store.open(settings)


def in_mode(settings: Settings, mode: Mode) -> Settings:
    """The data says whether it is a team's, and what is in scope follows from that."""
    # Not `model_copy`, which would keep the scope that was worked out for the other mode.
    values = {name: getattr(settings, name) for name in Settings.model_fields}
    values["mode"] = mode
    return Settings.model_construct(**values)


@contextmanager
def folder_if_free(settings: Settings) -> Iterator[bool]:
    """Hold the data folder and give True, or give False if a server has it."""
    with ExitStack() as stack:
        try:
            stack.enter_context(exclusive_folder(settings))
        except UnavailableError:
            free = False
        else:
            free = True
        yield free


@contextmanager
def server_stopped(settings: Settings) -> Iterator[None]:
    """Hold the data folder, or raise if a server has it."""
    with folder_if_free(settings) as free:
        if not free:
            raise UnavailableError(
                f"A server is running on {settings.data_dir}. Nothing was changed. Stop it first."
            )
        yield


def require_no_servers(database: Database) -> None:
    """Servers that share a PostgreSQL have folders of their own, so no folder's lock shows them."""
    deadline = time.monotonic() + _DISCONNECT_SECONDS
    while database.other_brains():
        if time.monotonic() > deadline:
            raise UnavailableError(
                "Another Brain is connected to this database. Nothing was changed. Stop every server first."
            )
        time.sleep(0.1)
