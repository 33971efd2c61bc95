"""The CLI's chats: a `store.db` of blobs for each, and often a `meta.json` beside it."""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from brain_sync.sources._disk import children, file_at
from brain_sync.sources._events import Event
from brain_sync.sources._json import decode, sidecar
from brain_sync.sources._markup import inside
from brain_sync.sources._render import message_text
from brain_sync.sources._sqlite import database_stamp, reading, tables, text
from brain_sync.sources._values import Record, mapping, moment, string
from brain_sync.sources.base import Chat, Damage
from brain_sync.sources.cursor._chat import Clues
from brain_sync.sources.cursor._folders import busiest, from_md5, from_slug, touched_paths
from brain_sync.sources.cursor._messages import Messages, model_name
from brain_sync.sources.cursor._tree import Tree

_WORKSPACE_LINE = re.compile(r"^Workspace Path: (.{1,4096})", re.MULTILINE)
_HEX = re.compile(r"(?:[0-9a-fA-F]{2})++")
_UNTITLED = ("", "New Agent")


@dataclass(slots=True)
class Store:
    chat_id: str
    path: Path
    stamp: str
    archived: bool = False

    @property
    def key(self) -> str:
        return str(self.path)

    def read(self, clues: Clues, damage: Damage) -> Iterator[Chat]:
        beside = sidecar(self.path.with_name("meta.json"), damage)
        with reading(self.path) as database:
            if not {"blobs", "meta"} <= tables(database):  # only just created
                return
            meta = _meta(database)
            fetch = partial(_blob, database)
            root = fetch(string(meta, "latestRootBlobId")) or b""
            tree = Tree(root, fetch, damage)
            parent = string(meta, "subagentInfo", "parentAgentId") or clues.parent
            titles = (string(beside, "title"), string(meta, "name"))
            chat = Chat(
                self.chat_id,
                string(beside, "cwd")
                or string(meta, "workspacePath")
                or self._folder(database, Tree(root, fetch, Damage()), clues),
                is_subagent=bool(parent or meta.get("subagentInfo")),
                parent_uuid=parent or None,
                started_at=moment(meta.get("createdAt")) or moment(beside.get("createdAtMs")),
                ended_at=moment(beside.get("updatedAtMs")),
                title=next((title for title in titles if title not in _UNTITLED), None),
                branch=tree.branch,
                model=model_name(string(meta, "lastUsedModel")),
                parent_call=string(meta, "subagentInfo", "toolCallId") or None,
            )
            chat.ran_in(string(meta, "workspacePath"))
            chat.events = _events(database, tree, chat, damage)
            yield chat

    def _folder(self, database: sqlite3.Connection, tree: Tree, clues: Clues) -> str | None:
        paths = touched_paths(_events(database, tree, Chat("", None), Damage()))
        if tree.folders:
            return busiest(tree.folders, paths)
        if folder := _stated_folder(tree.messages() if tree.is_usable else _loose_messages(database)):
            return folder
        group = self.path.parent.parent  # named by the MD5 of the folder that its chats share
        siblings = (sidecar(Path(other.path, "meta.json"), Damage()) for other in children(group, Damage()))
        known = (*filter(None, (string(sibling, "cwd") for sibling in siblings)), *clues.known_folders)
        by_hash = from_md5(group.name, clues._replace(known_folders=known))
        return by_hash or from_slug(clues.slug, known, paths)


def stores(folder: Path, damage: Damage) -> Iterator[Store]:
    """The stores under `chats`, which groups them by working folder, or under `acp-sessions`."""
    groups = [group.path for group in children(folder, damage)] if folder.name == "chats" else [str(folder)]
    for group in groups:
        for chat in children(group, damage):
            path = Path(chat.path, "store.db")
            if stamp := database_stamp(path, damage):
                beside = file_at(path.with_name("meta.json"), damage)
                yield Store(chat.name, path, f"{stamp}+{beside and beside.stamp}")


def _meta(database: sqlite3.Connection) -> Record:
    rows = database.execute("SELECT value FROM meta WHERE key = '0'").fetchall()
    value = text(rows[0][0]).strip() if rows else ""
    return mapping(decode(bytes.fromhex(value) if _HEX.fullmatch(value) else value))


def _blob(database: sqlite3.Connection, blob_id: str) -> bytes | None:
    if not blob_id.isascii():
        return None
    rows = database.execute("SELECT data FROM blobs WHERE id = ?", [blob_id]).fetchall()
    return rows[0][0] if rows and isinstance(rows[0][0], bytes) else None


def _events(database: sqlite3.Connection, tree: Tree, chat: Chat, damage: Damage) -> Iterator[Event]:
    if tree.is_usable:
        yield from tree.events(chat)
    elif next(_loose_messages(database), None):
        damage["row"] += 1
        yield from Messages(chat).events(_loose_messages(database))


def _loose_messages(database: sqlite3.Connection) -> Iterator[Record]:
    """Every JSON message in the order saved, abandoned ones included. Only for a store with no good root."""
    for (blob_id,) in database.execute("SELECT id FROM blobs ORDER BY rowid").fetchall():
        message = mapping(decode(_blob(database, text(blob_id))))
        if string(message, "role"):
            yield message


def _stated_folder(messages: Iterable[Record]) -> str | None:
    for message in islice(messages, 5):
        if line := _WORKSPACE_LINE.search(inside("user_info", message_text(message.get("content")))):
            return line[1].strip()
    return None
