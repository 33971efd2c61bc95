"""OpenCode: a SQLite database with two generations of tables, and before it a tree of JSON files."""

import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from brain_sync.sources._disk import children, distinct, folder_from
from brain_sync.sources._sqlite import failed_with
from brain_sync.sources.base import Damage, Transcript
from brain_sync.sources.opencode._database import database_sessions
from brain_sync.sources.opencode._session import Copy, Session
from brain_sync.sources.opencode._tree import tree_sessions

NAME = "opencode"
LABEL = "OpenCode"
VERSION = 2
FOLDER_VARIABLES: tuple[str, ...] = ("XDG_DATA_HOME",)
OTHER_VARIABLES: tuple[str, ...] = ("OPENCODE_DB",)


def folders() -> list[Path]:
    named = _named_database()
    if not named or Path.home().is_relative_to(named.parent):  # a whole home folder is too much to watch
        return [_data_folder()]
    return distinct([_data_folder(), named.parent])


def memory_folders(checkout: Path) -> list[Path]:
    return []


def discover(damage: Damage) -> Iterator[Transcript]:
    folder = _data_folder()
    found = (Path(child.path) for child in children(folder, damage))
    usual = sorted((path for path in found if path.match("opencode*.db")), reverse=True)  # the main one first
    copies: list[Copy] = []
    is_busy = False
    for path in distinct([_named_database(), *usual]):
        try:
            copies += database_sessions(path, damage)
        except (OSError, sqlite3.Error) as error:
            damage["file"] += 1
            is_busy |= failed_with(error, sqlite3.SQLITE_BUSY)
    if not is_busy:  # or an old file would stand in for the database's fuller copy
        copies += tree_sessions(folder / "storage", damage)
    sessions: dict[str, Session] = {}
    for copy in copies:
        sessions.setdefault(copy.session_id, Session([])).copies.append(copy)
    return iter(sessions.values())


def _data_folder() -> Path:
    return (folder_from("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "opencode"


def _named_database() -> Path | None:
    name = os.environ.get("OPENCODE_DB", "").strip()
    return _data_folder() / name if name not in ("", ":memory:") else None
