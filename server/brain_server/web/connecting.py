"""What to type or paste to connect each client to this Brain, and to publish to it."""

import json
import shlex
import shutil
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from brain_server.settings import Settings
from brain_server.wheel import install_command


class Recipe(NamedTuple):
    client: str
    text: str
    file: str = ""  # where the text goes, unless it is a command


class Commands(NamedTuple):
    install: str  # empty on the server's own machine, where installing again would remove the server
    setup: str
    publish: str


def commands(settings: Settings, repositories: Sequence[str], base_url: str) -> Commands:
    """The steps from a machine with only uv to one that publishes these repositories."""
    endpoint = f"{base_url}/mcp"
    scope = [word for name in repositories for word in ("--repository", name)]
    if settings.mode == "personal":
        scope = ["--machine", "NAME"]
    install = install_command(base_url)
    program = "brain-sync"
    if settings.auth_mode == "account":
        install = ""
        program = _own_program()
    return Commands(
        install=install,
        setup=shlex.join([program, "setup", "--endpoint", endpoint]),
        publish=shlex.join([program, "--endpoint", endpoint, *scope]),
    )


def _own_program() -> str:
    """The `brain-sync` beside this server. Under `uv run` it is on our PATH, but not on the user's."""
    scripts = sysconfig.get_path("scripts")
    on_path = shutil.which("brain-sync")
    if on_path and Path(on_path).parent != Path(scripts):
        return "brain-sync"
    return shutil.which("brain-sync", path=scripts) or "brain-sync"


def recipes(settings: Settings, endpoint: str) -> list[Recipe]:
    """How to add Brain to each client by hand."""
    if settings.auth_mode == "account":
        return _bridged_recipes(endpoint)
    url = shlex.quote(endpoint)
    has_tokens = settings.auth_mode == "token"
    header = ' --header "Authorization: Bearer $BRAIN_TOKEN"' if has_tokens else ""
    variable = " --bearer-token-env-var BRAIN_TOKEN" if has_tokens else ""
    headers = {"headers": {"Authorization": "Bearer YOUR_TOKEN"}} if has_tokens else {}

    def entry(key: str, **server: object) -> str:
        return json.dumps({key: {"brain": server | headers}})

    # Its own connectors call from the cloud, which cannot reach a private network, so it needs the bridge.
    bridge: dict[str, object] = {"command": "brain-sync", "args": ["mcp", "--endpoint", endpoint]}
    if has_tokens:
        bridge["env"] = {"BRAIN_TOKEN": "YOUR_TOKEN"}
    return [
        Recipe("Claude Code", f"claude mcp add --transport http --scope user brain {url}{header}"),
        Recipe("Codex", f"codex mcp add brain --url {url}{variable}"),
        Recipe("Gemini CLI", f"gemini mcp add -s user -t http brain {url}{header}"),
        Recipe(
            "Copilot CLI",
            entry("mcpServers", type="http", url=endpoint, tools=["*"]),
            "~/.copilot/mcp-config.json",
        ),
        Recipe("Cursor", entry("mcpServers", url=endpoint), "~/.cursor/mcp.json"),
        Recipe("VS Code", entry("servers", type="http", url=endpoint), ".vscode/mcp.json"),
        Recipe("OpenCode", entry("mcp", type="remote", url=endpoint, oauth=False), "opencode.json"),
        Recipe("Zed", entry("context_servers", url=endpoint), "settings.json"),
        Recipe("Windsurf", entry("mcpServers", serverUrl=endpoint), "~/.codeium/windsurf/mcp_config.json"),
        Recipe("Claude Desktop", json.dumps({"mcpServers": {"brain": bridge}}), "claude_desktop_config.json"),
    ]


def _bridged_recipes(endpoint: str) -> list[Recipe]:
    """Once `brain local` has stopped, any account may listen on its port. The bridge then sends nothing."""
    program = _own_program()
    arguments = ["mcp", "--endpoint", endpoint]
    bridge = shlex.join([program, *arguments])
    entry = json.dumps({"mcpServers": {"brain": {"command": program, "args": arguments}}})
    return [
        Recipe("Claude Code", f"claude mcp add --scope user brain -- {bridge}"),
        Recipe("Codex", f"codex mcp add brain -- {bridge}"),
        Recipe("Another client", entry, "its list of MCP servers"),
    ]
