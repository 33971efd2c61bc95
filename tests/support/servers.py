"""Brains to test against, and callers of them."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import httpx

from tests.support.waiting import eventually, free_port

WIDGET = "github.com/acme/widget"
PEOPLE = {
    "ana": "append",
    "ben": "append",
    "viewer": "read",
    "root": "admin",
}  # each one's token is their name


def program(name):
    return str(Path(sys.executable).with_name(name))


def token_settings(people=PEOPLE):
    tokens = [
        {
            "tokenSha256": hashlib.sha256(name.encode()).hexdigest(),
            "principal": f"{name}@example.com",
            "access": level,
        }
        for name, level in people.items()
    ]
    return {"auth_mode": "token", "tokens_json": json.dumps(tokens)}


class ToolError(Exception):
    """The server answered with an HTTP, protocol or tool error."""


class Caller:
    """Calls tools with bare JSON-RPC. `http` is there for every other route."""

    def __init__(self, http):
        self.http = http

    def rpc(self, method, params):
        response = self.http.post(
            "/mcp", json={"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        )
        if response.status_code != 200 or "error" in response.json():
            raise ToolError(f"HTTP {response.status_code}: {response.text}")
        return response.json()["result"]

    def call(self, tool, /, _meta=None, **arguments):
        result = self.rpc("tools/call", {"name": tool, "arguments": arguments, "_meta": _meta or {}})
        if result.get("isError"):
            raise ToolError(result["content"][0]["text"])
        return result["structuredContent"]

    def pages(self, tool, key, **arguments):
        while True:
            page = self.call(tool, **arguments)
            yield from page[key]
            if not page["nextCursor"]:
                return
            arguments["cursor"] = page["nextCursor"]

    def sessions(self, **filters):
        return list(self.pages("browse", "sessions", includeSubagents=True, limit=100, **filters))

    def texts(self, session):
        """A whole session, with the entries that were split over pages joined again."""
        joined = {}
        for entry in self.pages(
            "read_session", "entries", sessionId=session["sessionId"], roles=["all"], limit=200
        ):
            joined[entry["seq"]] = joined.get(entry["seq"], "") + entry["text"]
        return list(joined.values())

    def search(self, query, **arguments):
        return self.call("search", query=query, **arguments)["sessions"]

    def settle(self, *, erasures=False):
        """Wait until all that is stored is searchable, and if asked, all that was forgotten is erased."""

        def settled():
            stats = self.call("stats")
            return not stats["indexLag"] and not (erasures and stats["pendingErasures"])

        eventually(settled, 600)


class Server:
    """A Brain on loopback, in a thread of this process. It can be stopped and started on the same data.

    Settings are keywords, such as `mode="personal"`. By default PEOPLE have tokens, and there is no model.
    """

    def __init__(self, folder, **settings):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.data = folder / "data"
        defaults = {
            "data_dir": self.data,
            "port": free_port(),
            "allowed_repositories": WIDGET,
            "embedding_model": "none",
            "sentence_model": "none",
        }
        self.settings = defaults | ({} if "auth_mode" in settings else token_settings()) | settings
        self._running = ExitStack()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.settings['port']}"

    @property
    def environment(self):
        return {f"BRAIN_{name.upper()}": str(value) for name, value in self.settings.items() if value}

    def caller(self, token="", **headers):
        """Header names are keywords, with `_` for `-`. Callers work until the server is stopped."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        headers |= {"Authorization": f"Bearer {token}"} if token else {}
        client = httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False, verify=False)
        return Caller(self._running.enter_context(client))

    def command(self, *arguments, stdin="", name="brain"):
        """Run `brain ...` with this server's settings."""
        command = [program(name), *map(str, arguments)]
        environment = os.environ | self.environment
        return subprocess.run(
            command, env=environment, cwd=self.folder, input=stdin, capture_output=True, text=True
        )

    def start(self):
        import uvicorn

        from brain_server.app import create_app
        from brain_server.services.brain import open_brain
        from brain_server.settings import load_settings

        settings = load_settings(
            _env_file=None, **{name: value for name, value in self.settings.items() if value}
        )
        self.brain = self._running.enter_context(open_brain(settings))
        config = uvicorn.Config(
            create_app(self.brain), port=settings.port, log_config=None, proxy_headers=False, ws="none"
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run)
        thread.start()
        self._running.callback(thread.join)
        self._running.callback(setattr, server, "should_exit", True)
        eventually(lambda: server.started or not thread.is_alive())
        assert server.started
        return self

    def stop(self):
        self._running.close()

    def restart(self, **settings):
        self.stop()
        self.settings |= settings
        return self.start()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


class ServerProcess(Server):
    """`brain serve` as a user runs it: slower to start, but it can be signalled, and has a log."""

    def start(self):
        self.log = self.folder / "server.log"
        with self.log.open("ab") as log:
            environment = os.environ | self.environment
            self.process = subprocess.Popen(
                [program("brain"), "serve"], env=environment, cwd=self.folder, stdout=log, stderr=log
            )
        self._running.callback(self.process.wait, 60)
        self._running.callback(self.process.terminate)
        eventually(self._answers, 600)
        return self

    def kill(self):
        self.process.kill()
        self.stop()

    def _answers(self):
        assert self.process.poll() is None, self.log.read_text()
        path = self.settings.get("socket")
        try:
            with httpx.Client(transport=httpx.HTTPTransport(uds=path and str(path), verify=False)) as client:
                return client.get(f"{self.url}/healthz").status_code == 200
        except httpx.TransportError:
            return False
