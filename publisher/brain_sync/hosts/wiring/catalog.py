"""The programs that `setup` knows: how each is found, and where and how it keeps its settings."""

import json
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from string import Template

from brain_sync.format.errors import InvalidError
from brain_sync.hosts.program import place_from
from brain_sync.hosts.wiring.documents import Document
from brain_sync.hosts.wiring.entries import Entry, Json, Link, OwnFile, ServerEntry, StartHook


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
    def has_plugin(self) -> bool:
        """Brain's plugin brings its own server and hook. A second entry would list every tool twice."""
        if self.key != "claude-code":
            return False
        plugins = Document.read(self.folder / "settings.json", "json").get(("enabledPlugins",), dict)
        return bool(plugins and plugins.get("brain@brain"))


def known_hosts() -> list[Host]:
    makers = (_claude_code, _codex, _cursor, _claude_desktop, _vs_code, _gemini, _opencode, _windsurf, _zed)
    return [make() for make in makers]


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
    hook = StartHook(folder / "settings.json", "claude-code", windows_shell="bash")
    return Host("claude-code", "Claude Code", folder, "claude", (server, hook))


def _codex() -> Host:
    folder = place_from("CODEX_HOME") or Path.home() / ".codex"
    server = ServerEntry(folder / "config.toml", "toml", "mcp_servers", _at("url"))
    trust = "Codex runs a new or changed hook only once you trust it in /hooks."
    return Host("codex", "Codex", folder, "codex", (server, StartHook(folder / "hooks.json", "codex")), trust)


def _cursor() -> Host:
    """Its editor can drop what a start hook says, so a rule has the agent ask for itself."""
    folder = Path.home() / ".cursor"
    server = ServerEntry(folder / "mcp.json", "jsonc", "mcpServers", _at("url"))
    rule = OwnFile(
        folder / "rules" / "brain-sync.mdc", "rule", lambda link: _filled("cursor-rule.mdc", url=link.url)
    )
    return Host(
        "cursor", "Cursor", folder, "cursor", (server, StartHook(folder / "hooks.json", "cursor"), rule)
    )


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
        return _stdio(link) if link.has_token else _typed(link)

    folder = (place_from("GEMINI_CLI_HOME") or Path.home()) / ".gemini"
    server = ServerEntry(folder / "settings.json", "jsonc", "mcpServers", entry)
    hook = StartHook(server.path, "gemini", syntax=server.syntax)
    trust = "Gemini CLI connects only in folders that you have trusted."
    return Host("gemini", "Gemini CLI", folder, "gemini", (server, hook), trust)


def _opencode() -> Host:
    def entry(link: Link) -> Json:
        if not link.has_token:
            return {"type": "remote", "url": link.url, "oauth": False}
        environment = {"environment": link.environment} if link.environment else {}
        return {"type": "local", "command": link.bridge} | environment

    def plugin(link: Link) -> str:
        values = {
            "command": link.hook("opencode"),
            "environment": link.environment,
            "seconds": link.hook_timeout,
        }
        return _filled("opencode-plugin.js", **{name: json.dumps(value) for name, value in values.items()})

    folder = _xdg_config() / "opencode"
    paths = [folder / "opencode.json", folder / "opencode.jsonc"]
    path = next(filter(Path.exists, paths), paths[-1])  # OpenCode itself starts a .jsonc
    hook = OwnFile(folder / "plugins" / "brain-sync.js", "start hook", plugin)
    return Host("opencode", "OpenCode", folder, "opencode", (ServerEntry(path, "jsonc", "mcp", entry), hook))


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
    return {"type": "stdio"} | _stdio(link) if link.has_token else {"type": "http", "url": link.url}


def _at(key: str) -> Callable[[Link], Json]:
    return lambda link: _stdio(link) if link.has_token else {key: link.url}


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
