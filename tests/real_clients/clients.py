"""How each real coding agent is run for one prompt: with no account, telemetry or updates."""

import json
import os
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.real_clients.model import Call, Model
from tests.support.waiting import eventually, free_port

INSTALLED = Path(__file__).parents[2] / ".cache" / "clients" / "node_modules"
_PATIENCE = 240  # seconds. It only ends a hang.
_KEY = "no-account"


class Client:
    """Only the copy that .ci/run installed is used, never one on PATH, and it sees none of our environment."""

    host: str  # its name for `setup`
    source: str  # and for publishing
    program: str  # under node_modules
    has_mcp = True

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
        """The calls that must come first, before the client offers these tools of Brain's."""
        return []

    def calling(self, tool, arguments):
        """The call of one of Brain's tools."""
        return Call(f"brain:{tool}", arguments)

    def writing(self, path, line):
        """The call that writes a file."""
        raise NotImplementedError

    def reading(self, path):
        """The call that reads a file."""
        raise NotImplementedError

    def running(self, command):
        """The call that runs a shell command."""
        raise NotImplementedError

    def converse(self, folder, prompt, calls, answer):
        """Give a prompt, to which the model makes `calls` and then says `answer`. Returns the model."""
        tools = [call.tool.removeprefix("brain:") for call in calls if call.tool.startswith("brain:")]
        loading = self.loading(tools)
        with Model([*loading, *calls], answer) as model:
            assert answer in self.run(self.arguments(prompt, model.url), model, folder)
        del model.results[: len(loading)]
        return model

    def run(self, arguments, model, folder):
        """Run the program to its end, and return what it printed."""
        with self.started(arguments, model, folder, "output") as (process, output):
            with suppress(subprocess.TimeoutExpired):
                process.wait(_PATIENCE)
            assert process.returncode == 0, output.read_text()
            return output.read_text()

    @contextmanager
    def started(self, arguments, model, folder, log):
        (scratch := self.home / "tmp").mkdir(exist_ok=True)
        environment = {"HOME": str(self.home), "PATH": self._path, "TMPDIR": str(scratch), "LANG": "C.UTF-8"}
        environment |= {"HTTPS_PROXY": model.url, "HTTP_PROXY": model.url, "NO_PROXY": "127.0.0.1"}
        with (scratch / log).open("w") as output:
            process = subprocess.Popen(
                [INSTALLED / self.program, *arguments],
                cwd=folder,
                env=environment | self.variables(model.url),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            yield process, scratch / log
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # with the children that it left
            process.wait()

    def _write(self, name, content):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(content if isinstance(content, str) else json.dumps(content))


class ClaudeCode(Client):
    host = "claude-code"
    source = "claude"
    program = ".bin/claude"
    server = "brain"

    def loading(self, tools):
        names = ",".join(f"mcp__{self.server}__{tool}" for tool in tools)
        return [Call("ToolSearch", {"query": f"select:{names}", "max_results": 5})] if tools else []

    def writing(self, path, line):
        return Call("Write", {"file_path": str(path), "content": f"{line}\n"})

    def reading(self, path):
        return Call("Read", {"file_path": str(path)})

    def running(self, command):
        return Call("Bash", {"command": command})

    def arguments(self, prompt, url):
        return [
            "--print",
            prompt,
            "--allowedTools",
            f"Write,Bash,mcp__{self.server}",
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
    host = source = "codex"
    program = ".bin/codex"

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

    def reading(self, path):
        return self.running(f"sed -n 1,200p {path.name}")

    def running(self, command):
        return Call("exec_command", {"cmd": command, "login": False})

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
    host = source = "gemini"
    program = ".bin/gemini"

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

    def reading(self, path):
        return Call("read_file", {"file_path": str(path)})

    def running(self, command):
        return Call("run_shell_command", {"command": command})

    def arguments(self, prompt, url):
        return ["--model", "gemini-2.5-flash", "--approval-mode", "yolo", "--prompt", prompt]

    def variables(self, url):
        return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": _KEY, "GEMINI_CLI_NO_RELAUNCH": "true"}


class OpenCode(Client):
    host = source = "opencode"
    program = "opencode-ai/bin/opencode.exe"  # both generations claim .bin/opencode

    def prepare(self):
        self._write(".config/opencode/opencode.json", {"autoupdate": False, "share": "disabled"})
        # Without these it would first download a library for plugins, which Brain's does not use.
        (self.home / ".config/opencode/node_modules").mkdir()
        lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
        self._write(".config/opencode/package-lock.json", lock)

    def writing(self, path, line):
        return Call("write", {"filePath": str(path), "content": f"{line}\n"})

    def reading(self, path):
        return Call("read", {"filePath": str(path)})

    def running(self, command):
        return Call("bash", {"command": command, "description": "Run it"})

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


class OpenCode2(OpenCode):
    program = "@opencode/cli/bin/opencode.exe"

    def loading(self, tools):
        """It starts the turn without waiting for its MCP servers."""
        log = self.home / "tmp" / "server"
        return [self.running(f"until grep -q 'mcp connected' {log}; do sleep 0.2; done; sleep 0.5")]

    def calling(self, tool, arguments):
        """It offers MCP tools only inside a script."""
        return Call("execute", {"code": f"return await tools.brain.{tool}({json.dumps(arguments)})"})

    def writing(self, path, line):
        return Call("write", {"path": str(path), "content": f"{line}\n"})

    def reading(self, path):
        return Call("read", {"path": str(path)})

    def running(self, command):
        return Call("shell", {"command": command})

    def arguments(self, prompt, url):
        return ["run", "--auto", "--model", "scripted/model", prompt]

    def variables(self, url):
        return super().variables(url) | {"OPENCODE_DISABLE_FREE_MODELS": "1", "OPENCODE_PASSWORD": _KEY}

    def run(self, arguments, model, folder):
        """Against a server of its own, or it would start one that outlives the test."""
        port = free_port()
        serving = ["serve", "--hostname", "127.0.0.1", "--port", str(port), "--print-logs"]
        with self.started(serving, model, folder, "server") as (_, log):
            eventually(lambda: "server listening" in log.read_text(), _PATIENCE)
            return super().run([*arguments, "--server", f"http://127.0.0.1:{port}"], model, folder)


class Copilot(Client):
    host = source = "copilot"
    program = ".bin/copilot"

    def writing(self, path, line):
        return Call("create", {"path": str(path), "file_text": f"{line}\n"})

    def reading(self, path):
        return Call("view", {"path": str(path)})

    def running(self, command):
        return Call("bash", {"command": command, "description": "Run it"})

    def arguments(self, prompt, url):
        return ["--no-auto-update", "--allow-all-tools", "--prompt", prompt]

    def variables(self, url):
        return {
            "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
            "COPILOT_MODEL": "scripted",
            "COPILOT_OFFLINE": "true",
        }


class Pi(Client):
    host = source = "pi"
    program = ".bin/pi"
    has_mcp = False

    def writing(self, path, line):
        return Call("write", {"path": str(path), "content": f"{line}\n"})

    def reading(self, path):
        return Call("read", {"path": str(path)})

    def running(self, command):
        return Call("bash", {"command": command})

    def arguments(self, prompt, url):
        provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": _KEY}
        provider["models"] = [{"id": "model"}]
        self._write(".pi/agent/models.json", {"providers": {"scripted": provider}})
        return ["--provider", "scripted", "--model", "model", "--print", prompt]

    def variables(self, url):
        return {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}
