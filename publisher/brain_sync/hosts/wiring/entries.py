"""What Brain adds to a host's settings: a server entry, a start hook, or a whole file."""

import json
import math
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from brain_sync.hosts.hook import WAIT
from brain_sync.hosts.program import Shell, shell_line
from brain_sync.hosts.wiring.documents import Document, Syntax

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
    has_token: bool  # then they go through the bridge, and the token stays in brain-sync's private file
    program: tuple[str, ...]
    environment: dict[str, str]
    hook_wait: float = WAIT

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


@dataclass(frozen=True)
class StartHook:
    path: Path
    host: str
    windows_shell: Shell = "powershell"
    syntax: Syntax = "json"

    label = "start hook"

    @property
    def keys(self) -> tuple[str, ...]:
        return ("hooks", "sessionStart" if self.host == "cursor" else "SessionStart")

    def found(self, document: Document) -> list[Json]:
        return [hook for _, hook in self._ours(document)]

    def is_current(self, document: Document, link: Link) -> bool:
        return [hook["command"] for hook in self.found(document)] == [self._line(link)]

    def added(self, document: Document, link: Link) -> Document:
        document, hook = self._without(document), {"command": self._line(link), "timeout": link.hook_timeout}
        if self.host == "gemini":  # its matcher is one exact word, and its timeout is in milliseconds
            hook = {
                "hooks": [{"type": "command"} | hook | {"name": NAME, "timeout": link.hook_timeout * 1000}]
            }
        elif self.host != "cursor":
            hook = {"matcher": "startup|resume|clear|compact", "hooks": [{"type": "command"} | hook]}
        elif document.get(("version",)) is None:
            document = document.put(("version",), 1)
        return document.put((*self.keys, len(document.get(self.keys, list) or [])), hook)

    def removed(self, document: Document, original: Document) -> Document:
        document = _pruned(self._without(document), original, self.keys)
        is_ours = document.get(()) == {"version": 1} and original.get(("version",)) is None
        return document.remove(("version",)) if is_ours else document

    def programs(self, document: Document) -> list[str]:
        lines = (shlex.split(hook["command"]) for hook in self.found(document))
        return [next((word for word in words if not re.match(r"[A-Z_]+=|&$", word)), "") for words in lines]

    def _line(self, link: Link) -> str:
        return shell_line(link.hook(self.host), link.environment, self.windows_shell)

    def _without(self, document: Document) -> Document:
        for keys, _ in reversed(self._ours(document)):
            document = document.remove((*self.keys, *keys))
        return document

    def _ours(self, document: Document) -> list[tuple[tuple[str | int, ...], Json]]:
        """Each with what to remove: its whole group, unless someone has put another hook there."""
        ours: list[tuple[tuple[str | int, ...], Json]] = []
        for number, item in enumerate(document.get(self.keys, list) or []):
            hooks = (
                item["hooks"] if isinstance(item, dict) and isinstance(item.get("hooks"), list) else [item]
            )
            for inner, hook in enumerate(hooks):
                if isinstance(hook, dict) and _OUR_HOOK.search(str(hook.get("command"))):
                    ours.append(((number,) if len(hooks) == 1 else (number, "hooks", inner), hook))
        return ours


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


Entry = ServerEntry | StartHook | OwnFile


def _pruned(document: Document, original: Document, keys: tuple[str, ...]) -> Document:
    """Without the containers that were made to hold an entry, once they are empty."""
    for depth in range(len(keys), 0, -1):
        if document.get(keys[:depth]) in ({}, []) and original.get(keys[:depth]) is None:
            document = document.remove(keys[:depth])
    return document
