"""The programs that `setup` knows: how each is found, and where and how it keeps its settings."""

import json
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from pathlib import Path
from string import Template

from brain_sync.format.errors import InvalidError
from brain_sync.hosts.program import place_from
from brain_sync.hosts.wiring.documents import Document
from brain_sync.hosts.wiring.entries import Entry, HookEvent, Hooks, Json, Link, OwnFile, ServerEntry

_EVERY_START = HookEvent("SessionStart", "startup|resume|clear|compact")


@dataclass(frozen=True)
class Host:
    key: str
    name: str
    folder: Path
    program: str
    entries: tuple[Entry, ...]
    afterwards: str = ""

    @property
    def is_installed(self) -> bool:
        if self.folder.is_dir() or any(entry.path.exists() for entry in self.entries):
            return True
        return bool(self.program and shutil.which(self.program))

    @property
    def has_hooks(self) -> bool:
        return not all(isinstance(entry, ServerEntry) for entry in self.entries)

    @property
    def has_plugin(self) -> bool:
        """Brain's plugin brings its own server and hooks. A second entry would list every tool twice."""
        if self.key != "claude-code":
            return False
        plugins = Document.read(self.folder / "settings.json", "json").get(("enabledPlugins",), dict)
        return bool(plugins and plugins.get("brain@brain"))


def known_hosts() -> list[Host]:
    """All of them, with their files where this environment puts them."""
    agents = (_claude_code, _codex, _copilot, _cursor, _gemini, _opencode, _pi)
    others = (_claude_desktop, _vs_code, _windsurf, _zed)
    return [make() for make in (*agents, *others)]


def chosen_hosts(keys: list[str]) -> list[Host]:
    """Those named, or else those that are installed."""
    hosts = {host.key: host for host in known_hosts()}
    wanted = dict.fromkeys(key.strip().lower() for spelled in keys for key in spelled.split(","))
    if unknown := [key for key in wanted if key not in hosts]:
        raise InvalidError(f"--host {unknown[0]!r} is not one that Brain knows. Use {', '.join(hosts)}.")
    return [hosts[key] for key in wanted] or [host for host in hosts.values() if host.is_installed]


def _claude_code() -> Host:
    moved = place_from("CLAUDE_CONFIG_DIR")
    folder = moved or Path.home() / ".claude"
    server = ServerEntry((moved or Path.home()) / ".claude.json", "json", "mcpServers", _typed)
    hints = (
        HookEvent("UserPromptSubmit"),
        HookEvent("PostToolUse", "Bash|PowerShell|Read|Edit|MultiEdit|Write|NotebookEdit"),
        HookEvent("PostToolUseFailure", "Bash|PowerShell"),
    )
    hooks = Hooks(folder / "settings.json", "claude-code", _EVERY_START, hints, _group, windows_shell="bash")
    return Host("claude-code", "Claude Code", folder, "claude", (server, hooks))


def _codex() -> Host:
    folder = place_from("CODEX_HOME") or Path.home() / ".codex"
    server = ServerEntry(folder / "config.toml", "toml", "mcp_servers", _at("url"))
    hints = (HookEvent("UserPromptSubmit"), HookEvent("PostToolUse", "Bash|apply_patch"))
    hooks = Hooks(folder / "hooks.json", "codex", _EVERY_START, hints, _group)
    trust = "Codex runs a new or changed hook only once you trust it in /hooks."
    return Host("codex", "Codex", folder, "codex", (server, hooks), trust)


def _copilot() -> Host:
    """Given these names for its events, it sends them in Claude Code's shape."""

    def entry(link: Link) -> Json:
        return _typed(link) | {"tools": ["*"]}

    def item(command: str, seconds: int, matcher: str) -> Json:
        return {"type": "command", "command": command, "timeoutSec": seconds} | _matching(matcher)

    folder = place_from("COPILOT_HOME") or Path.home() / ".copilot"
    server = ServerEntry(folder / "mcp-config.json", "json", "mcpServers", entry)
    hints = (HookEvent("UserPromptSubmit"), HookEvent("PostToolUse", "Bash|Read|Edit|Write"))
    path = folder / "hooks" / "brain-sync.json"
    hooks = Hooks(path, "copilot", HookEvent("SessionStart"), hints, item, is_versioned=True)
    return Host("copilot", "Copilot CLI", folder, "copilot", (server, hooks))


def _cursor() -> Host:
    """Its editor can drop what a start hook says, so a rule has the agent ask for itself."""

    def item(command: str, seconds: int, matcher: str) -> Json:
        return {"command": command, "timeout": seconds} | _matching(matcher)

    folder = Path.home() / ".cursor"
    server = ServerEntry(folder / "mcp.json", "jsonc", "mcpServers", _at("url"))
    rule = OwnFile(
        folder / "rules" / "brain-sync.mdc", "rule", lambda link: _filled("cursor-rule.mdc", url=link.url)
    )
    hints = (
        HookEvent("beforeSubmitPrompt"),
        HookEvent("postToolUse", "Shell|Read|Write"),
        HookEvent("postToolUseFailure", "Shell"),
    )
    hooks = Hooks(folder / "hooks.json", "cursor", HookEvent("sessionStart"), hints, item, is_versioned=True)
    return Host("cursor", "Cursor", folder, "cursor", (server, hooks, rule))


def _claude_desktop() -> Host:
    folder = _application_data() / "Claude"
    if sys.platform == "win32":  # installed as an MSIX package, it sees a private copy of that folder
        packages = (place_from("LOCALAPPDATA") or Path.home() / "AppData" / "Local") / "Packages"
        folder = min(packages.glob("*Claude_*/LocalCache/Roaming/Claude"), default=folder)
    server = ServerEntry(folder / "claude_desktop_config.json", "json", "mcpServers", _stdio)
    return Host("claude-desktop", "Claude Desktop", folder, "", (server,))


def _vs_code() -> Host:
    folder = _application_data() / "Code"
    server = ServerEntry(folder / "User" / "mcp.json", "jsonc", "servers", _typed)
    return Host("vscode", "VS Code", folder, "code", (server,))


def _gemini() -> Host:
    def entry(link: Link) -> Json:
        return _stdio(link) if link.is_bridged else _typed(link)

    def item(command: str, seconds: int, matcher: str) -> Json:
        hook = {"type": "command", "command": command, "timeout": seconds * 1000, "name": "brain"}
        return _matching(matcher) | {"hooks": [hook]}

    folder = (place_from("GEMINI_CLI_HOME") or Path.home()) / ".gemini"
    server = ServerEntry(folder / "settings.json", "jsonc", "mcpServers", entry)
    start = HookEvent("SessionStart")  # its matcher would be one exact word
    hints = (
        HookEvent("BeforeAgent"),
        HookEvent("AfterTool", "^(run_shell_command|read_file|write_file|replace)$"),
    )
    hooks = Hooks(server.path, "gemini", start, hints, item, syntax=server.syntax)
    trust = "Gemini CLI connects only in folders that you have trusted."
    return Host("gemini", "Gemini CLI", folder, "gemini", (server, hooks), trust)


def _opencode() -> Host:
    def entry(link: Link) -> Json:
        if not link.is_bridged:
            return {"type": "remote", "url": link.url, "oauth": False}
        environment = {"environment": link.environment} if link.environment else {}
        return {"type": "local", "command": link.bridge} | environment

    folder = _xdg_config() / "opencode"
    paths = [folder / "opencode.json", folder / "opencode.jsonc"]
    path = next(filter(Path.exists, paths), paths[-1])  # OpenCode itself starts a .jsonc
    plugin = OwnFile(folder / "plugins" / "brain-sync.js", "plugin", partial(_script, "opencode"))
    return Host(
        "opencode", "OpenCode", folder, "opencode", (ServerEntry(path, "jsonc", "mcp", entry), plugin)
    )


def _pi() -> Host:
    """It has no MCP. Its agent can run brain-sync's own commands."""
    folder = place_from("PI_CODING_AGENT_DIR") or Path.home() / ".pi" / "agent"
    extension = OwnFile(folder / "extensions" / "brain-sync.js", "extension", partial(_script, "pi"))
    return Host("pi", "Pi", folder, "", (extension,))  # other programs are called `pi` too


def _windsurf() -> Host:
    folder = Path.home() / ".codeium" / "windsurf"
    server = ServerEntry(folder / "mcp_config.json", "json", "mcpServers", _at("serverUrl"))
    return Host("windsurf", "Windsurf", folder, "windsurf", (server,))


def _zed() -> Host:
    places = {"win32": _application_data() / "Zed", "darwin": Path.home() / ".config" / "zed"}
    folder = places.get(sys.platform, _xdg_config() / "zed")
    server = ServerEntry(folder / "settings.json", "jsonc", "context_servers", _at("url"))
    return Host("zed", "Zed", folder, "", (server,))  # on Linux, the program `zed` is often ZFS's


def _stdio(link: Link) -> Json:
    command, *arguments = link.bridge
    return {"command": command, "args": arguments} | ({"env": link.environment} if link.environment else {})


def _typed(link: Link) -> Json:
    return {"type": "stdio"} | _stdio(link) if link.is_bridged else {"type": "http", "url": link.url}


def _at(key: str) -> Callable[[Link], Json]:
    return lambda link: _stdio(link) if link.is_bridged else {key: link.url}


def _group(command: str, seconds: int, matcher: str) -> Json:
    return _matching(matcher) | {"hooks": [{"type": "command", "command": command, "timeout": seconds}]}


def _matching(matcher: str) -> Json:
    return {"matcher": matcher} if matcher else {}


def _script(host: str, link: Link) -> str:
    """For an agent whose hooks are JavaScript: the part that runs brain-sync, and then the agent's own."""
    shared = _filled(
        "hook.js",
        command=json.dumps(link.hook(host)),
        environment=json.dumps(link.environment),
        seconds=json.dumps(link.hook_timeout),
        hints=json.dumps(link.has_hints),
    )
    own = _filled(f"{host}.js")
    return f"{shared}\n{own}"


def _filled(template: str, **values: str) -> str:
    return Template((files(__package__) / template).read_text(encoding="utf-8")).substitute(values)


def _xdg_config() -> Path:
    return place_from("XDG_CONFIG_HOME") or Path.home() / ".config"


def _application_data() -> Path:
    places = {
        "darwin": Path.home() / "Library" / "Application Support",
        "win32": place_from("APPDATA") or Path.home() / "AppData" / "Roaming",
    }
    return places.get(sys.platform, _xdg_config())
