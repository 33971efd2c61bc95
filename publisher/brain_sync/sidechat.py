"""Record the side chats of Codex Desktop, which Codex itself never saves.

Desktop starts this program in place of its own CLI. It runs the real one, passes every byte on
unchanged, and saves the messages of side chats alone. It needs only the standard library, so that
no broken dependency can keep Codex from starting.
"""

import json
import os
import queue
import re
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

FORMAT = "brain-sidechat/1"  # opens each recording; the publisher reads no file without it

_PROGRAM = "brain-sidechat-recorder"
_OVERRIDE = "BRAIN_CODEX_PATH"
_MAX_LINE_BYTES = 64 << 20
_MAX_BACKLOG = 100_000  # lines
_FINISH_SECONDS = 5
_THREAD_ID = re.compile(r"[\w-]{1,100}")
_MAC_BUNDLES = (
    "ChatGPT.app/Contents/Resources/codex-cli/bin/codex",
    "ChatGPT.app/Contents/Resources/codex-cli/CodexCLI.app/Contents/MacOS/codex",
    "ChatGPT.app/Contents/Resources/codex",
    "Codex.app/Contents/Resources/codex",
)
_HELP = f"""\
usage: {_PROGRAM} [--install-hook]

Records the side chats of Codex Desktop in ~/.codex/attachments/sidechats, for
brain-sync to publish. Desktop runs it in place of the Codex CLI when
CODEX_CLI_PATH names it; any other arguments go to the real CLI.

options:
  --install-hook  write a launcher, and say how to start Desktop with it
  -h, --help      show this help

environment:
  {_OVERRIDE}  the real Codex CLI, if it is not in a usual place
  CODEX_HOME        Codex's folder (default: ~/.codex)
"""

_Message = dict[str, Any]


class _Recorder:
    """Follows both directions of the app server's protocol, and appends each side chat to its own file.

    It works in a thread of its own, so that not even a stalled disk holds Codex up.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._forks: dict[object, _Message] = {}  # requests that await an answer, by id
        self._headers: dict[str, _Message | None] = {}  # by open side chat; None once it is written
        self._unfinished: dict[str, dict[str, tuple[object, list[str]]]] = {}  # by chat and item: turn, text
        self._prompts: dict[str, list[str]] = {}  # by chat: those saved in this turn and not yet echoed
        self._warned = False
        self._backlog: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._worker = threading.Thread(target=self._work, daemon=True)
        self._worker.start()

    def from_client(self, line: bytes) -> None:
        self._later(lambda: self._client_said(_parsed(line)))

    def from_server(self, line: bytes) -> None:
        self._later(lambda: self._server_said(_parsed(line)) if self._forks or self._headers else None)

    def close(self) -> None:
        self._later(self._save_all_unfinished)
        self._backlog.put(None)
        self._worker.join(_FINISH_SECONDS)

    def _later(self, step: Callable[[], None]) -> None:
        if self._backlog.qsize() < _MAX_BACKLOG:
            self._backlog.put(step)
        else:
            self._warn("the disk is too slow")

    def _work(self) -> None:
        while step := self._backlog.get():
            try:
                step()
            except Exception as error:  # noqa: BLE001 - whatever happens here, Codex must go on
                self._warn(repr(error))

    def _warn(self, cause: str) -> None:
        if not self._warned:
            self._warned = True
            with suppress(OSError):
                print(f"{_PROGRAM}: could not record a side chat: {cause}", file=sys.stderr)

    def _client_said(self, message: _Message) -> None:
        method = message.get("method")
        params = message.get("params")
        if not isinstance(params, dict):
            return
        thread = params.get("threadId")
        if method == "thread/fork":
            # Desktop forks in the same way to write titles, and then names another source.
            by_user = params.get("threadSource") in (None, "user")
            if by_user and params.get("ephemeral") and params.get("excludeTurns"):
                self._forks[message["id"]] = params
        elif thread in self._headers:
            is_chore = method == "turn/start" and params.get("outputSchema") and self._headers[thread]
            if is_chore or method == "thread/unsubscribe":
                self._save_unfinished(thread)
                del self._headers[thread]
            elif method in ("turn/start", "turn/steer"):
                self._save_prompt(thread, params["input"])

    def _server_said(self, message: _Message) -> None:
        if "method" not in message:  # an answer; the server's own requests number themselves apart
            fork = self._forks.pop(message.get("id"), None)
            if fork and "result" in message:
                self._begin(fork, message["result"])
            return
        params = message.get("params")
        if not isinstance(params, dict) or params.get("threadId") not in self._headers:
            return
        thread = params["threadId"]
        unfinished = self._unfinished.setdefault(thread, {})
        match message["method"]:
            case "item/agentMessage/delta":
                _, pieces = unfinished.setdefault(params["itemId"], (params.get("turnId"), []))
                pieces.append(params["delta"])
            case "item/completed":
                unfinished.pop(params["item"].get("id"), None)
                if not self._is_echo(thread, params["item"]):
                    self._save(thread, params.get("turnId"), params["item"])
            case "turn/completed":
                self._prompts.pop(thread, None)
                self._save_unfinished(thread)

    def _begin(self, fork: _Message, result: _Message) -> None:
        thread = result["thread"]
        if not _THREAD_ID.fullmatch(thread["id"]):
            raise ValueError("its id cannot be a file's name")
        git = thread.get("gitInfo") or {}
        self._headers[thread["id"]] = {
            "format": FORMAT,
            "at": _now(),
            "forkedFrom": fork.get("threadId"),
            "cwd": result.get("cwd") or thread.get("cwd") or fork.get("cwd"),
            "model": result.get("model"),
            "branch": git.get("branch"),
        }

    def _save_prompt(self, thread: str, content: list[_Message]) -> None:
        awaited = self._prompts.setdefault(thread, [])
        if _words(content) not in awaited:  # else Desktop is trying it again
            awaited.append(_words(content))
            self._save(thread, None, {"type": "userMessage", "content": content})

    def _is_echo(self, thread: str, item: _Message) -> bool:
        awaited = self._prompts.get(thread, [])
        if item.get("type") != "userMessage" or _words(item["content"]) not in awaited:
            return False
        awaited.remove(_words(item["content"]))
        return True

    def _save_all_unfinished(self) -> None:
        for thread in self._headers:
            self._save_unfinished(thread)

    def _save_unfinished(self, thread: str) -> None:
        for item, (turn, pieces) in self._unfinished.pop(thread, {}).items():
            reply = {"type": "agentMessage", "id": item, "text": "".join(pieces), "isCutOff": True}
            self._save(thread, turn, reply)

    def _save(self, thread: str, turn: object, item: _Message) -> None:
        records = filter(None, (self._headers[thread], {"at": _now(), "turnId": turn, "item": item}))
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(self._folder / f"{thread}.jsonl", "ab", opener=_private) as recording:
            recording.write("".join(f"{json.dumps(record)}\n" for record in records).encode())
        self._headers[thread] = None


def main() -> None:
    arguments = sys.argv[1:]
    try:
        if arguments in ([], ["--help"], ["-h"]):
            print(_HELP, end="")
        elif arguments == ["--install-hook"]:
            print(_install_hook())
        else:
            # The thread that reads stdin may be blocked for good, so the interpreter cannot wind down.
            os._exit(_run_codex(arguments))
    except OSError as error:
        sys.exit(f"{_PROGRAM}: {error}")


def _run_codex(arguments: list[str]) -> int:
    command = [str(_real_codex()), *arguments]
    environment = {name: value for name, value in os.environ.items() if name != "CODEX_CLI_PATH"}
    if "app-server" not in arguments:  # global options can come before it
        if os.name == "nt":  # where exec would return to the caller at once
            return subprocess.call(command, env=environment)
        os.execve(command[0], command, environment)
    server = subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert server.stdin is not None
    assert server.stdout is not None
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda number, _: server.send_signal(number))
    recorder = _Recorder(_codex_home() / "attachments" / "sidechats")
    requests = threading.Thread(target=_carry_requests, args=[server.stdin, recorder], daemon=True)
    requests.start()
    with server.stdout:
        _pump(server.stdout.fileno(), 1, recorder.from_server)
    recorder.close()
    status = server.wait()
    if status < 0:  # end as it did
        with suppress(OSError):  # SIGKILL has no handler to reset
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    return status


def _carry_requests(pipe: IO[bytes], recorder: _Recorder) -> None:
    with pipe:
        _pump(0, pipe.fileno(), recorder.from_client)


def _pump(source: int, target: int, observe: Callable[[bytes], None]) -> None:
    """Copy bytes as they come, until either end closes.

    Each line is queued for the recorder before it is passed on, so no answer can get there ahead of it.
    """
    partial = bytearray()
    with suppress(OSError):  # one end went away, which the other learns when its pipe is closed
        while chunk := os.read(source, 1 << 16):
            *ends, rest = chunk.split(b"\n")
            for end in ends:
                observe(bytes(partial) + end)
                partial.clear()
            if len(partial) < _MAX_LINE_BYTES:  # a longer line is passed on, but not recorded
                partial += rest
            _write(target, chunk)
    observe(bytes(partial))


def _write(target: int, data: bytes) -> None:
    while data:
        data = data[os.write(target, data) :]


def _parsed(line: bytes) -> _Message:
    try:
        message = json.loads(line.decode(errors="replace"))
    except ValueError:  # not part of the protocol
        return {}
    return message if isinstance(message, dict) else {}


def _words(content: list[_Message]) -> str:
    return "".join(block.get("text", "") for block in content).strip()


def _real_codex() -> Path:
    """Looked for on every start, since updates move it. Codex finds its helpers by its real path."""
    ours = {Path(path).resolve() for path in (sys.argv[0], _launcher(), shutil.which(_PROGRAM)) if path}
    for candidate in _candidates():
        if candidate.is_file() and os.access(candidate, os.X_OK) and candidate.resolve() not in ours:
            return candidate.resolve()
    raise FileNotFoundError(f"cannot find the real Codex CLI. Set {_OVERRIDE} to its path.")


def _candidates() -> list[Path]:
    if override := os.environ.get(_OVERRIDE, "").strip():
        return [Path(override)]
    folders = (Path("/Applications"), Path.home() / "Applications")
    found = [folder / bundle for bundle in _MAC_BUNDLES for folder in folders]
    found.append(Path("/usr/lib/chatgpt/resources/codex"))
    if local := os.environ.get("LOCALAPPDATA"):
        builds = Path(local).glob("OpenAI/Codex/bin/*/codex.exe")
        found += sorted(builds, key=lambda path: path.stat().st_mtime, reverse=True)
    return found + [Path(path) for path in [shutil.which("codex")] if path]


def _install_hook() -> str:
    """Write a launcher that outlives this environment, which may lie in a cache, and say how to use it."""
    if os.name == "nt":  # Desktop there starts only an .exe
        program = shutil.which(_PROGRAM) or Path(sys.argv[0]).with_suffix(".exe")
        return f'Run this, then quit Codex Desktop and start it again:\n  setx CODEX_CLI_PATH "{program}"'
    launcher = _launcher()
    launcher.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    script = launcher.with_name("recorder.py")
    script.write_bytes(Path(__file__).read_bytes())
    lines = ["#!/bin/sh"]
    if override := os.environ.get(_OVERRIDE, "").strip():
        lines.append(f"export {_OVERRIDE}={shlex.quote(str(Path(override).absolute()))}")
    lines.append(f'exec {shlex.join([str(Path(sys.executable).resolve()), "-I", str(script)])} "$@"\n')
    launcher.write_text("\n".join(lines), encoding="utf-8")
    launcher.chmod(0o700)
    quoted = shlex.quote(str(launcher))
    if sys.platform == "darwin":
        step = f"launchctl setenv CODEX_CLI_PATH {quoted}"
    else:
        step = f"export CODEX_CLI_PATH={quoted}"
    return (
        f"Wrote {launcher}.\nQuit Codex Desktop, run this, and start it again from the same shell:\n"
        f"  {step}\nTo stop recording, unset CODEX_CLI_PATH and restart Desktop."
    )


def _launcher() -> Path:
    return _codex_home() / "brain-sidechat" / "codex"


def _codex_home() -> Path:
    return Path(os.environ.get("CODEX_HOME", "").strip() or Path.home() / ".codex").expanduser().absolute()


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _now() -> int:
    return time.time_ns() // 1_000_000


if __name__ == "__main__":
    main()
