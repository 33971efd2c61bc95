"""What Brain adds to a host's settings: a server entry, its hooks, or a whole file."""

import json
import math
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from brain_sync.hosts.hook import WAIT
from brain_sync.hosts.program import Shell, shell_line
from brain_sync.hosts.wiring.documents import Document, Syntax
from brain_sync.hosts.wiring.jsonc import Keys

NAME = "brain"

Json = dict[str, Any]

_OUR_HOOK = re.compile(r"""brain[-_]sync(?:\.exe)?['"]? '?hook\b""")
_TRANSPORT = {"type", "url", "httpUrl", "serverUrl", "command", "args", "env", "environment"}
_CREDENTIALS = {
    "headers",
    "headersHelper",
    "http_headers",
    "env_http_headers",
    "bearer_token_env_var",
    "oauth",
}
_STARTING = 3.5  # seconds that a host allows the hook beyond its own wait, for a shell and Python to start
_COMMAND_LINE = re.compile(r"^const command = (\[.*\])$", re.MULTILINE)


@dataclass(frozen=True)
class Link:
    """How hosts are to reach Brain."""

    url: str
    # The bridge keeps a token in brain-sync's private file, and sends nothing to a `brain local` that has stopped.
    is_bridged: bool
    program: tuple[str, ...]
    environment: dict[str, str]
    hook_wait: float = WAIT
    has_hints: bool = False

    @property
    def bridge(self) -> list[str]:
        return [*self.program, "mcp", "--endpoint", self.url]

    def hook(self, host: str) -> list[str]:
        wait = ["--wait", f"{self.hook_wait:g}"] if self.hook_wait != WAIT else []
        return [*self.program, "hook", "--via", host, "--endpoint", self.url, *wait]

    @property
    def hook_timeout(self) -> int:
        """Seconds."""
        return math.ceil(self.hook_wait + _STARTING)


@dataclass(frozen=True)
class ServerEntry:
    path: Path
    syntax: Syntax
    table: str
    entry: Callable[[Link], Json]

    label = "server"

    @property
    def keys(self) -> tuple[str, ...]:
        return (self.table, NAME)

    def found(self, document: Document) -> list[Json]:
        return [] if (entry := document.get(self.keys, dict)) is None else [entry]

    def is_current(self, document: Document, link: Link) -> bool:
        """Hosts add keys of their own, and leave out `type` where it is their default."""
        wanted = self.entry(link)
        return any(
            all(entry.get(key) == value for key, value in wanted.items() if key not in ("type", "oauth"))
            and entry.get("type", wanted.get("type")) == wanted.get("type", entry.get("type"))
            for entry in self.found(document)
        )

    def _kept(self, document: Document) -> Json:
        """The person's own options on an entry. Credentials were meant for the address that it had."""
        found = self.found(document)
        return {
            key: value for old in found for key, value in old.items() if key not in _TRANSPORT | _CREDENTIALS
        }

    def added(self, document: Document, link: Link) -> Document:
        return document.put(self.keys, self.entry(link) | self._kept(document))

    def removed(self, document: Document, original: Document) -> Document:
        # In a TOML file with dotted keys, 0.1.0 moved the settings that followed them into Brain's table.
        for key, value in self._kept(document).items():
            if document.get((key,)) is None and original.get((key,)) is not None:
                document = document.put((key,), value)
        if displaced := self.found(original):
            return document.put(self.keys, displaced[0])
        return _pruned(document.remove(self.keys) if self.found(document) else document, original, self.keys)

    def programs(self, document: Document) -> list[str]:
        """Those that the entry runs."""
        commands = [entry["command"] for entry in self.found(document) if entry.get("command")]
        return [str(command[0] if isinstance(command, list) else command) for command in commands]


class HookEvent(NamedTuple):
    name: str
    matcher: str = ""  # a pattern of the tools, or the kinds of start, for which it fires


@dataclass(frozen=True)
class Hooks:
    """Brain's one command, under each event that it serves."""

    path: Path
    host: str
    start: HookEvent
    hints: tuple[HookEvent, ...]
    item: Callable[[str, int, str], Json]  # as this host spells a command, its seconds and its matcher
    windows_shell: Shell = "powershell"
    syntax: Syntax = "json"
    is_versioned: bool = False  # the file must begin with `"version": 1`

    label = "hooks"

    def found(self, document: Document) -> list[Json]:
        return [hook for event in self._events for _, hook in _ours(document, event)]

    def is_current(self, document: Document, link: Link) -> bool:
        return not self._outdated(document, link)

    def added(self, document: Document, link: Link) -> Document:
        """A hook that is current stays where it is, since Codex asks again about one that has moved."""
        if self.is_versioned and document.get(("version",)) is None:
            document = document.put(("version",), 1)
        for event in self._outdated(document, link):
            keys = ("hooks", event.name)
            document = _without_ours(document, event)
            if self._is_wanted(event, link):
                item = self.item(self._line(link), link.hook_timeout, event.matcher)
                document = document.put((*keys, len(document.get(keys, list) or [])), item)
            elif not document.get(keys):
                document = document.remove(keys)
        return document

    def removed(self, document: Document, original: Document) -> Document:
        for event in self._events:
            document = _pruned(_without_ours(document, event), original, ("hooks", event.name))
        is_version_ours = document.get(()) == {"version": 1} and original.get(("version",)) is None
        return document.remove(("version",)) if is_version_ours else document

    def programs(self, document: Document) -> list[str]:
        lines = (shlex.split(hook["command"]) for hook in self.found(document))
        return [next((word for word in words if not re.match(r"[A-Z_]+=|&$", word)), "") for words in lines]

    def missing(self, document: Document, *, has_hints: bool) -> list[str]:
        """The events that should have Brain's hook, and lack it."""
        wanted = self._events if has_hints else (self.start,)
        return [event.name for event in wanted if not _ours(document, event)]

    @property
    def _events(self) -> tuple[HookEvent, ...]:
        return (self.start, *self.hints)

    def _is_wanted(self, event: HookEvent, link: Link) -> bool:
        return link.has_hints or event == self.start

    def _outdated(self, document: Document, link: Link) -> list[HookEvent]:
        outdated = []
        for event in self._events:
            wanted = [self._line(link)] if self._is_wanted(event, link) else []
            if [hook["command"] for _, hook in _ours(document, event)] != wanted:
                outdated.append(event)
        return outdated

    def _line(self, link: Link) -> str:
        return shell_line(link.hook(self.host), link.environment, self.windows_shell)


def _ours(document: Document, event: HookEvent) -> list[tuple[Keys, Json]]:
    """Brain's hooks, each with what to remove: its whole group, unless someone has put another hook there."""
    ours: list[tuple[Keys, Json]] = []
    for number, item in enumerate(document.get(("hooks", event.name), list) or []):
        is_group = isinstance(item, dict) and isinstance(item.get("hooks"), list)
        hooks = item["hooks"] if is_group else [item]
        for inner, hook in enumerate(hooks):
            if isinstance(hook, dict) and _OUR_HOOK.search(str(hook.get("command"))):
                within = () if len(hooks) == 1 else ("hooks", inner)
                ours.append((("hooks", event.name, number, *within), hook))
    return ours


def _without_ours(document: Document, event: HookEvent) -> Document:
    for keys, _ in reversed(_ours(document, event)):
        document = document.remove(keys)
    return document


@dataclass(frozen=True)
class OwnFile:
    """A file that is all Brain's, in a folder whose every file the host loads."""

    path: Path
    label: str
    content: Callable[[Link], str]
    syntax: Syntax = "text"

    def found(self, document: Document) -> list[Json]:
        return [{"text": document.text}] if document.text else []

    def is_current(self, document: Document, link: Link) -> bool:
        return document.text == self.content(link)

    def added(self, document: Document, link: Link) -> Document:
        return replace(document, content=self.content(link))

    def removed(self, document: Document, original: Document) -> Document:
        return replace(document, content=original.content)

    def programs(self, document: Document) -> list[str]:
        return [json.loads(command)[0] for command in _COMMAND_LINE.findall(document.text)]


Entry = ServerEntry | Hooks | OwnFile


def _pruned(document: Document, original: Document, keys: tuple[str, ...]) -> Document:
    """Without the containers that were made to hold an entry, once they are empty."""
    for depth in range(len(keys), 0, -1):
        if document.get(keys[:depth]) in ({}, []) and original.get(keys[:depth]) is None:
            document = document.remove(keys[:depth])
    return document
