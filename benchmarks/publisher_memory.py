"""Peak memory of `brain-sync` while it publishes a very large Codex rollout and Cursor database.

Each is generated in a temporary home folder and published to a server started for it. Linux and macOS.
"""

import argparse
import base64
import json
import os
import random
import socket
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from brain_sync.format.times import iso

REPOSITORY = "github.com/acme/widget"
TARGET_MB = 500
MB = 10**6
START = 1_772_614_800_000
PROGRAMS = Path(sys.executable).parent


class Prose:
    """Seeded text in which no two passages are alike, so that none is skipped as already sent."""

    def __init__(self) -> None:
        self._random = random.Random(1)
        syllables = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]
        words = ["".join(self._random.choices(syllables, k=3)) for _ in range(5000)]
        self._lines = [" ".join(self._random.choices(words, k=10)) for _ in range(20_000)]

    def text(self, size: int) -> str:
        return "\n".join(self._random.choices(self._lines, k=max(size // 70, 2)))

    def image(self, size: int) -> str:
        return f"data:image/png;base64,{base64.b64encode(self._random.randbytes(size)).decode()}"


def codex_turn(number: int, prose: Prose) -> Iterator[tuple[str, object]]:
    prompt, reply = prose.text(200), prose.text(800)
    content = [{"type": "input_text", "text": prompt}]
    if number % 500 == 0:
        content.append({"type": "input_image", "image_url": prose.image(3 * MB)})
    yield "response_item", {"type": "message", "role": "user", "content": content}
    yield "event_msg", {"type": "user_message", "message": prompt}
    for step in range(4):
        call = {"call_id": f"call_{number}_{step}"}
        arguments = json.dumps({"cmd": prose.text(100)})
        yield (
            "response_item",
            {"type": "function_call", "name": "exec_command", "arguments": arguments, **call},
        )
        yield "response_item", {"type": "function_call_output", "output": prose.text(6000), **call}
    yield "event_msg", {"type": "agent_message", "message": reply}
    yield "response_item", {"type": "message", "role": "assistant", "content": reply}


def write_codex(home: Path, checkout: Path, size: int) -> None:
    thread = "019cb813-5280-7000-8000-000000000001"
    path = home / ".codex/sessions/2026/03/04" / f"rollout-2026-03-04T09-00-00-{thread}.jsonl"
    path.parent.mkdir(parents=True)
    prose, number = Prose(), 0
    with path.open("wb") as rollout:

        def append(kind: str, payload: object) -> None:
            line = {"timestamp": iso(START + number * 1000), "type": kind, "payload": payload}
            rollout.write(json.dumps(line).encode() + b"\n")

        append("session_meta", {"id": thread, "cwd": str(checkout), "source": "cli"})
        while rollout.tell() < size:
            number += 1
            for kind, payload in codex_turn(number, prose):
                append(kind, payload)


def cursor_rows(chat: str, checkout: Path, prose: Prose) -> Iterator[tuple[str, object]]:
    """A chat of 200 messages. As in a real database, much of the space goes to undo state."""
    names = [f"{chat}-{number:03}" for number in range(200)]
    for number, name in enumerate(names):
        bubble: dict[str, object] = {"type": 2 if number % 10 else 1, "createdAt": iso(START + number * 1000)}
        if number % 2:
            arguments, result = {"command": prose.text(100)}, {"output": prose.text(6000)}
            call = {
                "name": "run_terminal_cmd",
                "rawArgs": json.dumps(arguments),
                "result": json.dumps(result),
            }
            bubble["toolFormerData"] = call
        else:
            bubble["text"] = prose.text(500)
        yield f"bubbleId:{chat}:{name}", bubble
        if number % 10 == 0:
            yield f"checkpointId:{chat}:{name}", {"files": prose.text(30_000)}
    composer = {
        "createdAt": START,
        "fullConversationHeadersOnly": [{"bubbleId": name} for name in names],
        "workspaceIdentifier": {"uri": {"scheme": "file", "fsPath": str(checkout)}},
    }
    yield f"composerData:{chat}", composer


def write_cursor(home: Path, checkout: Path, size: int) -> None:
    path = home / ".config/Cursor/User/globalStorage/state.vscdb"
    path.parent.mkdir(parents=True)
    prose, number = Prose(), 0
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA synchronous = OFF")
        database.execute("CREATE TABLE cursorDiskKV (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB)")
        while path.stat().st_size < size:
            number += 1
            rows = cursor_rows(f"00000000-0000-4000-8000-{number:012}", checkout, prose)
            with database:
                values = ((key, json.dumps(value)) for key, value in rows)
                database.executemany("INSERT INTO cursorDiskKV VALUES (?, ?)", values)
        database.execute("PRAGMA journal_mode = WAL")


def environment(home: Path, **settings: str) -> dict[str, str]:
    """Nothing of the caller's own, so that no real transcript or server is touched."""
    named = {f"BRAIN_{name}": value for name, value in settings.items()}
    return {"PATH": os.environ["PATH"], "HOME": str(home), **named}


@contextmanager
def server(folder: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = environment(
        folder, PORT=str(port), AUTH_MODE="none", ALLOWED_REPOSITORIES=REPOSITORY, EMBEDDING_MODEL="none"
    )
    log = folder / "server.log"
    with log.open("wb") as output:
        command = [str(PROGRAMS / "brain"), "serve"]
        process = subprocess.Popen(command, env=settings, cwd=folder, stdout=output, stderr=output)
    try:
        while not is_up(f"http://127.0.0.1:{port}/healthz"):
            if process.poll() is not None:
                sys.exit(log.read_text(encoding="utf-8"))
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/mcp"
    finally:
        process.terminate()
        process.wait()


def is_up(url: str) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False).is_success
    return False


def tree_bytes(root: int) -> int:
    """The resident memory of a process and all below it. Pages that they share count for each."""
    listing = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,rss="], text=True)
    processes = [tuple(map(int, line.split())) for line in listing.splitlines()]
    family = {root}
    while more := {pid for pid, parent, _ in processes if parent in family} - family:
        family |= more
    return 1024 * sum(resident for pid, _, resident in processes if pid in family)


def publish(home: Path, endpoint: str) -> int:
    command = [str(PROGRAMS / "brain-sync"), "--endpoint", endpoint, "--repository", REPOSITORY, "--yes"]
    peak = 0
    with subprocess.Popen(command, env=environment(home), cwd=home) as process:
        while process.poll() is None:
            peak = max(peak, tree_bytes(process.pid))
            time.sleep(0.1)
    if process.returncode:
        sys.exit(f"brain-sync failed with status {process.returncode}")
    return peak


def measure(name: str, write: Callable[[Path, Path, int], None], megabytes: int) -> bool:
    with TemporaryDirectory(prefix="brain-benchmark-") as scratch:
        home, checkout = Path(scratch, "home"), Path(scratch, "widget")
        subprocess.run(["git", "init", "--quiet", checkout], check=True)
        subprocess.run(
            ["git", "-C", checkout, "remote", "add", "origin", f"https://{REPOSITORY}"], check=True
        )
        write(home, checkout, megabytes * MB)
        with server(Path(scratch)) as endpoint:
            started = time.monotonic()
            peak = publish(home, endpoint) / MB
            seconds = time.monotonic() - started
    print(f"{name} of {megabytes} MB: peak {peak:.0f} MB (target {TARGET_MB}), {seconds:.0f} s", flush=True)
    return peak < TARGET_MB


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--codex", type=int, default=700, metavar="MB", help="0 leaves it out")
    parser.add_argument("--cursor", type=int, default=2000, metavar="MB", help="0 leaves it out")
    sizes = parser.parse_args()
    runs = [("Codex rollout", write_codex, sizes.codex), ("Cursor database", write_cursor, sizes.cursor)]
    held = [measure(name, write, megabytes) for name, write, megabytes in runs if megabytes]
    sys.exit(0 if all(held) else 1)


if __name__ == "__main__":
    main()
