"""The editor's per-workspace databases: which chats each window had, and the oldest chats themselves."""

import sqlite3
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from brain_sync.sources._disk import children, file_at
from brain_sync.sources._locations import roots, workspace_location
from brain_sync.sources._sqlite import database_stamp, reading
from brain_sync.sources._values import Record, mappings, moment, string, strings
from brain_sync.sources.base import Chat, Damage
from brain_sync.sources.cursor._bubbles import Bubbles
from brain_sync.sources.cursor._chat import Clues
from brain_sync.sources.cursor._state import ITEMS, State

_TABS = "workbench.panel.aichat.view.aichat.chatdata"
_PANES = "workbench.panel.composerChatViewPane."
_VIEW = "workbench.panel.aichat.view."


@dataclass(frozen=True, slots=True)
class Tab:
    """A chat of 2024, which lies in its workspace's database."""

    chat_id: str
    path: Path
    location: str
    stamp: str
    archived: bool = False

    @property
    def key(self) -> str:
        return f"{self.path}#{self.chat_id}"

    def read(self, clues: Clues, damage: Damage) -> Iterator[Chat]:
        with reading(self.path) as database:
            tab = next((tab for tab in _tabs(State(database)) if tab["tabId"] == self.chat_id), {})
        at = moment(tab.get("lastSendTime"))
        folders = roots(self.location)
        cwd = next(iter(folders), None)
        chat = Chat(self.chat_id, cwd, started_at=at, ended_at=at, title=string(tab, "chatTitle") or None)
        for folder in folders:
            chat.ran_in(folder)
        chat.events = Bubbles(chat, {}).events(mappings(tab, "bubbles"))
        yield chat


class Workspace(NamedTuple):
    location: str
    listed: frozenset[str] = frozenset()  # the chats that it calls its own
    shown: frozenset[str] = frozenset()  # those that were open in its window
    tabs: tuple[Tab, ...] = ()


def workspaces(user: Path, damage: Damage) -> dict[str, Workspace]:
    """By id. Each is opened again only when its files have changed."""
    found = {}
    for folder in children(user / "workspaceStorage", damage):
        description = file_at(Path(folder.path, "workspace.json"), damage)
        place = _location(description.path, description.stamp) if description else ""
        path = Path(folder.path, "state.vscdb")
        found[folder.name] = Workspace(place)
        try:
            if stamp := database_stamp(path, damage):
                found[folder.name] = _workspace(path, place, stamp)
        except (OSError, sqlite3.Error):
            damage["file"] += 1
    return found


@lru_cache(maxsize=4096)
def _location(path: str, _stamp: str) -> str:
    return workspace_location(Path(path).parent)


@lru_cache(maxsize=4096)
def _workspace(path: Path, place: str, _stamp: str) -> Workspace:
    with reading(path) as database:
        state = State(database)
        data = state.record("composer.composerData", ITEMS)
        listed = [string(head, "composerId") for head in mappings(data, "allComposers")]
        shown = strings(data, "selectedComposerIds") + strings(data, "lastFocusedComposerIds")
        for _, pane in state.records_under(_PANES, ITEMS):
            shown += [view.removeprefix(_VIEW) for view in pane if view.startswith(_VIEW)]
        tabs = [
            Tab(tab["tabId"], path, place, str(zlib.crc32(ascii((place, tab)).encode())))
            for tab in _tabs(state)
        ]
    return Workspace(place, frozenset(listed), frozenset(shown), tuple(tabs))


def _tabs(state: State) -> list[Record]:
    tabs = mappings(state.record(_TABS, ITEMS), "tabs")
    return [tab for tab in tabs if string(tab, "tabId") and tab.get("bubbles")]
