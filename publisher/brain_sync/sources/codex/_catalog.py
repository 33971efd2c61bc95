"""What Codex notes about threads outside their rollouts. It only adds to them, and may be missing."""

import os
import sqlite3
import tomllib
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from brain_sync.sources._disk import file_at, folder_from
from brain_sync.sources._json import file_records
from brain_sync.sources._sqlite import database_stamp, reading, text
from brain_sync.sources._values import string
from brain_sync.sources.base import Damage

_MAX_TITLE = 200  # a longer one is the first prompt over again


class Listing(NamedTuple):
    """The fields are columns of the `threads` table."""

    name: str = ""
    title: str = ""
    rollout_path: str = ""
    cwd: str = ""
    git_origin_url: str = ""
    git_branch: str = ""


def catalog(root: Path, damage: Damage) -> dict[str, Listing]:
    listings: dict[str, Listing] = {}
    try:
        state = _state_database(root)
        stamp = state and database_stamp(state, damage)
        if state and stamp:
            listings = dict(_threads(state, stamp))
    except (OSError, sqlite3.Error):
        damage["file"] += 1
    try:
        if index := file_at(root / "session_index.jsonl", damage):
            for thread_id, name in _names(index.path, index.stamp).items():
                listing = listings.get(thread_id, Listing())
                listings[thread_id] = listing._replace(name=listing.name or name)
    except OSError:
        damage["file"] += 1
    return listings


def _state_database(root: Path) -> Path | None:
    folder = folder_from("CODEX_SQLITE_HOME") or root / _configured_home(root)
    # The number in the name is the schema's generation.
    return max(folder.glob("state_*.sqlite"), key=lambda path: (len(path.name), path.name), default=None)


def _configured_home(root: Path) -> str:
    try:
        settings = tomllib.loads((root / "config.toml").read_text(encoding="utf-8-sig"))
    except (OSError, ValueError):  # Codex itself reports a broken one
        return ""
    return os.path.expanduser(string(settings, "sqlite_home"))  # noqa: PTH111 - pathlib raises on ~nobody


@lru_cache(maxsize=1)
def _threads(path: Path, _stamp: str) -> dict[str, Listing]:
    with reading(path) as database:
        present = {text(column[1]) for column in database.execute("PRAGMA table_info(threads)")}
        if "id" not in present:
            return {}
        columns = {name: name if name in present else "NULL" for name in Listing._fields}
        columns["title"] = f"CASE WHEN length({columns['title']}) <= {_MAX_TITLE} THEN {columns['title']} END"
        rows = database.execute(f"SELECT id, {', '.join(columns.values())} FROM threads")
        return {text(row[0]): Listing(*map(text, row[1:])) for row in rows}


@lru_cache(maxsize=1)
def _names(path: str, _stamp: str) -> dict[str, str]:
    return {string(record, "id"): string(record, "thread_name") for record in file_records(path, Damage())}
