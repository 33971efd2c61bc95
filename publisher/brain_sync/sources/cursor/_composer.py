"""One chat in the editor's global database, which calls it a composer."""

import base64
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from brain_sync.sources._events import Event
from brain_sync.sources._json import decode
from brain_sync.sources._locations import roots
from brain_sync.sources._sqlite import reading
from brain_sync.sources._values import Record, mapping, mappings, moment, string
from brain_sync.sources.base import Chat, Damage
from brain_sync.sources.cursor._bubbles import Bubbles
from brain_sync.sources.cursor._chat import Clues
from brain_sync.sources.cursor._family import TASK_PREFIX, find_parent
from brain_sync.sources.cursor._folders import busiest, from_paths, from_slug, touched_paths
from brain_sync.sources.cursor._heads import Head, head_of, heads
from brain_sync.sources.cursor._messages import model_name
from brain_sync.sources.cursor._state import COMPOSER, State
from brain_sync.sources.cursor._tree import Tree
from brain_sync.sources.cursor._workspaces import workspaces

_BRANCH = re.compile(r"(?:On branch|##) ([^\s.]{1,250}(?:\.[^\s.]{1,250}){0,20})")
_PROJECT = re.compile(r"\.cursor[\\/]projects[\\/]([^\\/]{1,255})")
_MAX_ANCESTORS = 10


@dataclass(slots=True)
class Composer:
    chat_id: str
    path: Path
    version: str  # of the whole database
    rows: str  # changes with this chat's rows
    head: Head

    @property
    def key(self) -> str:
        return f"{self.path}#{self.chat_id}"

    @property
    def stamp(self) -> str:
        # Cursor can note a chat's folder long after its last message.
        return f"{self.rows}:{zlib.crc32(ascii(self.head).encode())}"

    @property
    def archived(self) -> bool:
        return self.head.archived

    def read(self, clues: Clues, damage: Damage) -> Iterator[Chat]:
        with reading(self.path) as database:
            state = State(database)
            data = state.record(COMPOSER + self.chat_id)
            if not data:
                damage["row"] += 1
                return
            if not any(map(data.get, ("fullConversationHeadersOnly", "conversation", "conversationState"))):
                return
            parent = self.head.parent or self._parent(state, self.chat_id, data) or clues.parent
            folders = roots(self._inherited_place(state, data, parent))
            chat = Chat(
                self.chat_id,
                self._folder(state, data, folders, clues),
                is_subagent=bool(parent) or self._is_child(data),
                parent_uuid=parent or None,
                started_at=moment(data.get("createdAt")),
                ended_at=moment(data.get("lastUpdatedAt")),
                title=string(data, "name") or None,
                model=model_name(string(data, "modelConfig", "modelName")),
                parent_call=string(data, "subagentInfo", "toolCallId") or None,
            )
            for folder in folders:
                chat.ran_in(folder)
            chat.events = self._events(state, data, chat, damage)
            yield chat

    def _events(self, state: State, data: Record, chat: Chat, damage: Damage) -> Iterator[Event]:
        if data.get("fullConversationHeadersOnly") or data.get("conversation"):
            yield from Bubbles(chat, data).events(self._bubbles(state, data, damage))
        else:
            tree = Tree(_root(data), lambda blob: state.value(f"agentKv:blob:{blob}"), damage)
            yield from tree.events(chat)
        chat.branch = self._branch(state, data)

    def _bubbles(self, state: State, data: Record, damage: Damage) -> Iterator[Record]:
        """In the order of the headers. A row that no header names was discarded, or is only a marker."""
        headers = {string(head, "bubbleId"): head for head in mappings(data, "fullConversationHeadersOnly")}
        if not headers:
            yield from mappings(data, "conversation")
        for name, head in headers.items():
            bubble = state.record(f"bubbleId:{self.chat_id}:{name}") or mapping(data, "conversationMap", name)
            if bubble:
                yield {"type": head.get("type"), **bubble, "bubbleId": name}
            else:
                damage["row"] += 1

    def _parent(self, state: State, chat_id: str, data: Record) -> str:
        return head_of(data).parent or find_parent(state, self.path, self.version, chat_id)

    def _is_child(self, data: Record) -> bool:
        return self.head.is_subagent or head_of(data).is_subagent or self.chat_id.startswith(TASK_PREFIX)

    def _inherited_place(self, state: State, data: Record, parent: str) -> str:
        """Its own workspace, or that of its nearest ancestor that has one."""
        place = self._place(self.chat_id, data)
        for _ in range(_MAX_ANCESTORS):
            if place or not parent:
                break
            above = state.record(COMPOSER + parent)
            place = self._place(parent, above)
            parent = self._parent(state, parent, above)
        return place

    def _folder(self, state: State, data: Record, folders: list[str], clues: Clues) -> str | None:
        paths = touched_paths(Bubbles(Chat("", None), data).events(self._bubbles(state, data, Damage())))
        if folders:
            return busiest(folders, paths)
        hints = (string(bubble, "workspaceProjectDir") for bubble in self._bubbles(state, data, Damage()))
        hint = next(filter(None, hints), "")
        project = _PROJECT.search(hint)
        if hint and not project:
            return hint
        touched = list(paths)
        slug = project[1] if project else clues.slug
        return from_slug(slug, clues.known_folders, touched) or from_paths(touched)

    def _place(self, chat_id: str, data: Record) -> str:
        own = head_of(data)
        if place := own.location or (self.head.location if chat_id == self.chat_id else ""):
            return place
        if chat_id == self.chat_id and not own.workspace_id:
            return ""
        spaces = workspaces(self.path.parent.parent, Damage())
        if own.workspace_id in spaces:
            return spaces[own.workspace_id].location
        return heads(self.path, self.version, spaces).get(chat_id, Head()).location

    def _branch(self, state: State, data: Record) -> str | None:
        if branch := string(data, "gitWorktree", "branchName"):
            return branch
        for repository in mappings(data, "trackedGitRepos"):
            for tracked in (repository, *reversed(mappings(repository, "branches"))):
                if branch := string(tracked, "branchName"):
                    return branch
        prefix = f"messageRequestContext:{self.chat_id}:"
        for (value,) in state.select("value", prefix, "ORDER BY +rowid DESC LIMIT 3"):
            if found := _BRANCH.match(string(decode(value), "gitStatusRaw")):
                return None if found[1] == "HEAD" else found[1]
        return None


def _root(data: Record) -> bytes:
    try:
        return base64.b64decode(string(data, "conversationState").removeprefix("~"))
    except ValueError:
        return b""
