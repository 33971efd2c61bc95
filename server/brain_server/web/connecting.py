"""What to type or paste to connect each client to this Brain, and to publish to it."""

import json
import shlex
from collections.abc import Sequence
from importlib.metadata import distribution
from typing import NamedTuple

from brain_server.settings import Settings


class Recipe(NamedTuple):
    client: str
    text: str
    file: str = ""  # where the text goes, unless it is a command


class Commands(NamedTuple):
    install: str
    setup: str
    publish: str


def commands(settings: Settings, repositories: Sequence[str], endpoint: str) -> Commands:
    scope = [word for name in repositories for word in ("--repository", name)]
    if settings.mode == "personal":
        scope = ["--machine", "NAME"]
    return Commands(
        install=shlex.join(["uv", "tool", "install", _source(is_same_machine=settings.auth_mode == "none")]),
        setup=shlex.join(["brain-sync", "setup", "--endpoint", endpoint]),
        publish=shlex.join(["brain-sync", "--endpoint", endpoint, *scope]),
    )


def _source(*, is_same_machine: bool) -> str:
    """Where this server was installed from, if a visitor can get it there too. Installers record it (PEP 610)."""
    origin = json.loads(distribution("brain-sync").read_text("direct_url.json") or "{}")
    if "vcs_info" in origin:
        return f"{origin['vcs_info']['vcs']}+{origin['url']}"
    return origin["url"] if origin and is_same_machine else "git+REPOSITORY_URL"


def recipes(settings: Settings, endpoint: str) -> list[Recipe]:
    url, has_tokens = shlex.quote(endpoint), settings.auth_mode == "token"
    header = ' --header "Authorization: Bearer $BRAIN_TOKEN"' if has_tokens else ""
    variable = " --bearer-token-env-var BRAIN_TOKEN" if has_tokens else ""
    headers = {"headers": {"Authorization": "Bearer YOUR_TOKEN"}} if has_tokens else {}

    def entry(key: str, **server: object) -> str:
        return json.dumps({key: {"brain": server | headers}})

    # Its own connectors call from the cloud, which cannot reach a private network, so it needs the bridge.
    bridge: dict[str, object] = {"command": "brain-sync", "args": ["mcp", "--endpoint", endpoint]}
    bridge |= {"env": {"BRAIN_TOKEN": "YOUR_TOKEN"}} if has_tokens else {}
    return [
        Recipe("Claude Code", f"claude mcp add --transport http --scope user brain {url}{header}"),
        Recipe("Codex", f"codex mcp add brain --url {url}{variable}"),
        Recipe("Gemini CLI", f"gemini mcp add -s user -t http brain {url}{header}"),
        Recipe("Cursor", entry("mcpServers", url=endpoint), "~/.cursor/mcp.json"),
        Recipe("VS Code", entry("servers", type="http", url=endpoint), ".vscode/mcp.json"),
        Recipe("OpenCode", entry("mcp", type="remote", url=endpoint, oauth=False), "opencode.json"),
        Recipe("Zed", entry("context_servers", url=endpoint), "settings.json"),
        Recipe("Windsurf", entry("mcpServers", serverUrl=endpoint), "~/.codeium/windsurf/mcp_config.json"),
        Recipe("Claude Desktop", json.dumps({"mcpServers": {"brain": bridge}}), "claude_desktop_config.json"),
    ]
