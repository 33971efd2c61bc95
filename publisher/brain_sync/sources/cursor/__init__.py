"""Cursor: the editor's database, the CLI's stores, and the transcripts that both write."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path

from brain_sync.sources._disk import APPLICATION_DATA_VARIABLES, application_data, distinct, folder_from
from brain_sync.sources._sqlite import failed_with
from brain_sync.sources.base import Damage, Transcript
from brain_sync.sources.cursor._chat import Clues, Copy, MergedChat
from brain_sync.sources.cursor._editor import editor_chats
from brain_sync.sources.cursor._store import stores
from brain_sync.sources.cursor._transcripts import transcripts
from brain_sync.sources.cursor._workspaces import workspaces

NAME = "cursor"
LABEL = "Cursor"
VERSION = 3
FOLDER_VARIABLES: tuple[str, ...] = ("CURSOR_CONFIG_DIR", "CURSOR_DATA_DIR", *APPLICATION_DATA_VARIABLES)
OTHER_VARIABLES: tuple[str, ...] = ("WSL_DISTRO_NAME",)


def folders() -> list[Path]:
    editor = [user / name for user in _user_folders() for name in ("globalStorage", "workspaceStorage")]
    return [*editor, *_store_folders(), _projects_folder()]


def memory_folders(checkout: Path) -> list[Path]:
    return []


def discover(damage: Damage) -> Iterator[Transcript]:
    copies: list[Copy] = []
    known: set[str] = set()
    editor_is_busy = False
    for user in _user_folders():
        spaces = workspaces(user, damage)
        known.update(space.location for space in spaces.values() if space.location)
        try:
            copies += editor_chats(user, spaces, damage)
        except (OSError, sqlite3.Error) as error:
            damage["file"] += 1
            editor_is_busy |= failed_with(error, sqlite3.SQLITE_BUSY)
        copies += [tab for space in spaces.values() for tab in space.tabs]
    for folder in _store_folders():
        copies += stores(folder, damage)

    chats: dict[str, MergedChat] = {}
    clues = Clues(_projects_folder(), tuple(sorted(known)))
    for copy in copies:
        chats.setdefault(copy.chat_id, MergedChat([], clues)).copies.append(copy)
    for transcript in transcripts(clues.projects, damage):
        # While the editor's database is locked, a transcript must not stand in for the fuller copy there.
        if transcript.chat_id in chats or not editor_is_busy:
            chat = chats.setdefault(transcript.chat_id, MergedChat([], clues))
            chat.copies.append(transcript)
            if not chat.clues.slug:
                chat.clues = clues._replace(slug=transcript.slug, parent=transcript.parent)
    return iter(chats.values())


def _user_folders() -> list[Path]:
    return [folder / "Cursor" / "User" for folder in application_data()]


def _store_folders() -> list[Path]:
    home = Path.home()
    xdg = folder_from("XDG_CONFIG_HOME")
    # The CLI may have been started from a shell with other variables, so every place is tried.
    roots = [
        folder_from("CURSOR_CONFIG_DIR"),
        xdg and xdg / "cursor",
        home / ".cursor",
        home / ".config/cursor",
    ]
    return [root / name for root in distinct(roots) for name in ("chats", "acp-sessions")]


def _projects_folder() -> Path:
    return (folder_from("CURSOR_DATA_DIR") or Path.home() / ".cursor") / "projects"
