"""How each real coding agent is run for one prompt: with no account, telemetry or updates."""

import json
import os
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.real_clients.model import Call, Model

INSTALLED = Path(__file__).parents[2] / ".cache" / "clients" / "node_modules" / ".bin"
_PATIENCE = 240  # seconds. It only ends a hang.
_KEY = "no-account"


class Client:
    """Only the copy that .ci/run installed is used, never one on PATH, and it sees none of our environment."""

    host: str  # its name for `setup`
    source: str  # and for publishing
    program: str

    def __init__(self, laptop):
        if not (INSTALLED / self.program).exists() or not (node := shutil.which("node")):
            pytest.skip(f"{self.program} is not installed: run tests/real_clients/install")
        self.laptop, self.home = laptop, laptop.home
        folders = [Path(node).parent, Path(shutil.which("git")).parent, os.defpath]
        self._path = os.pathsep.join(map(str, folders))

    def prepare(self):
        """Write the settings that the person had before `setup`."""

    def arguments(self, prompt, url):
        raise NotImplementedError

    def variables(self, url):
        return {}

    def loading(self, tools):
        """The calls by which a model asks for tools that the client holds back."""
        return []

    def writing(self, path, line):
        """The call that writes a file."""
        raise NotImplementedError

    def converse(self, folder, prompt, calls, answer):
        """Give a prompt, to which the model makes `calls` and then says `answer`. Returns the model."""
        tools = [call.tool.removeprefix("brain:") for call in calls if call.tool.startswith("brain:")]
        with Model([*self.loading(tools), *calls], answer) as model:
            assert answer in self.run(self.arguments(prompt, model.url), model, folder)
        return model

    def run(self, arguments, model, folder):
        (scratch := self.home / "tmp").mkdir(exist_ok=True)
        environment = {"HOME": str(self.home), "PATH": self._path, "TMPDIR": str(scratch), "LANG": "C.UTF-8"}
        environment |= {"HTTPS_PROXY": model.url, "HTTP_PROXY": model.url, "NO_PROXY": "127.0.0.1"}
        with (scratch / "output").open("w+") as output:
            process = subprocess.Popen(
                [INSTALLED / self.program, *arguments],
                cwd=folder,
                env=environment | self.variables(model.url),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            with suppress(subprocess.TimeoutExpired):
                process.wait(_PATIENCE)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # with the children that it left
            output.seek(0)
            assert process.wait() == 0, output.read()
            return output.read()

    def _write(self, name, content):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(content if isinstance(content, str) else json.dumps(content))


class ClaudeCode(Client):
    host, source, program = "claude-code", "claude", "claude"
    server = "brain"

    def loading(self, tools):
        names = ",".join(f"mcp__{self.server}__{tool}" for tool in tools)
        return [Call("ToolSearch", {"query": f"select:{names}", "max_results": 5})] if tools else []

    def writing(self, path, line):
        return Call("Write", {"file_path": str(path), "content": f"{line}\n"})

    def arguments(self, prompt, url):
        return [
            "--print",
            prompt,
            "--allowedTools",
            f"Write,mcp__{self.server}",
            "--permission-mode",
            "default",
        ]

    def variables(self, url):
        return {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": _KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
            "MCP_CONNECTION_NONBLOCKING": "false",  # or a busy machine's first turn has no tools
            "MCP_CONNECT_TIMEOUT_MS": "100000",
            "MCP_TIMEOUT": "100000",
        }


class Codex(Client):
    host, source, program = "codex", "codex", "codex"

    def prepare(self):
        settings = [
            "check_for_update_on_startup = false",
            "analytics.enabled = false",
            "features.plugins = false",
        ]
        self._write(".codex/config.toml", "\n".join([*settings, ""]))

    def writing(self, path, line):
        patch = f"*** Begin Patch\n*** Add File: {path.name}\n+{line}\n*** End Patch"
        return Call("exec_command", {"cmd": f"apply_patch <<'END'\n{patch}\nEND"})

    def arguments(self, prompt, url):
        settings = [
            'sandbox_mode="workspace-write"',
            'model="scripted"',
            'model_provider="scripted"',
            f'model_providers.scripted={{name="scripted", base_url="{url}/v1", wire_api="responses"}}',
            'mcp_servers.brain.default_tools_approval_mode="approve"',
            "mcp_servers.brain.required=true",
            "mcp_servers.brain.startup_timeout_sec=100",
        ]
        # A person trusts the hook in /hooks. This is Codex's way to do so where there is no terminal.
        return ["exec", "--dangerously-bypass-hook-trust", *(f"--config={line}" for line in settings), prompt]


class Gemini(Client):
    host, source, program = "gemini", "gemini", "gemini"

    def prepare(self):
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "tools": {"useRipgrep": False},
        }
        self._write(".gemini/settings.json", settings)
        self._write(".gemini/trustedFolders.json", {str(self.home): "TRUST_FOLDER"})

    def writing(self, path, line):
        return Call("write_file", {"file_path": str(path), "content": f"{line}\n"})

    def arguments(self, prompt, url):
        return ["--model", "gemini-2.5-flash", "--approval-mode", "yolo", "--prompt", prompt]

    def variables(self, url):
        return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": _KEY, "GEMINI_CLI_NO_RELAUNCH": "true"}


class OpenCode(Client):
    host, source, program = "opencode", "opencode", "opencode"

    def prepare(self):
        self._write(".config/opencode/opencode.json", {"autoupdate": False, "share": "disabled"})
        # Without these it would first download a library for plugins, which Brain's does not use.
        (self.home / ".config/opencode/node_modules").mkdir()
        lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
        self._write(".config/opencode/package-lock.json", lock)

    def writing(self, path, line):
        return Call("write", {"filePath": str(path), "content": f"{line}\n"})

    def arguments(self, prompt, url):
        return ["run", "--model", "scripted/model", prompt]

    def variables(self, url):
        options = {"baseURL": f"{url}/v1", "apiKey": _KEY}
        provider = {"npm": "@ai-sdk/anthropic", "options": options, "models": {"model": {}}}
        settings = {"provider": {"scripted": provider}, "experimental": {"mcp_timeout": 100_000}}
        off = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        return {f"OPENCODE_DISABLE_{name}": "1" for name in off} | {
            "OPENCODE_CONFIG_CONTENT": json.dumps(settings)
        }
