"""How long `brain-sync hook` keeps an agent waiting: `python -m benchmarks.hook [RUNS]`, from the root."""

import json
import os
import resource
import socket
import statistics
import sys
import tempfile
import time
import uuid
from collections.abc import Callable
from pathlib import Path

from tests.support.laptops import Laptop, tool_turns
from tests.support.servers import WIDGET, ServerProcess
from tests.support.waiting import free_port

ERROR = "Exit code 126\nQuiver error: Could not locate executable `thrum` in your project."
DEAD_END = "Raising the connection pool size only moved the webhook stall"

START = {"hook_event_name": "SessionStart"}
PROMPT = {
    "hook_event_name": "UserPromptSubmit",
    "prompt": "Raise the connection pool size to stop the webhook stall",
}
BUILD = {"tool_name": "Bash", "tool_input": {"command": "pnpm build"}}
PASS = BUILD | {"hook_event_name": "PostToolUse", "tool_response": {"stdout": "Built in 4s\n" * 200}}
FAILURE = BUILD | {"hook_event_name": "PostToolUseFailure", "error": ERROR}
READ = {"hook_event_name": "PostToolUse", "tool_name": "Read", "tool_input": {"file_path": "src/pool.py"}}


def measure(label: str, run: Callable[[], str], runs: int) -> None:
    """From starting the process to its exit, as an agent sees it."""
    run()  # Python compiles its bytecode on the first run, and a file becomes known
    waits = []
    spoke = 0
    cpu_before = _children_cpu()
    for _ in range(runs):
        started = time.perf_counter()
        spoke += bool(run())
        waits.append(1000 * (time.perf_counter() - started))
    cpu = 1000 * (_children_cpu() - cpu_before) / runs
    p95 = statistics.quantiles(waits, n=20, method="inclusive")[-1]
    print(
        f"{label:<22} median {statistics.median(waits):5.0f} ms, p95 {p95:5.0f} ms, "
        f"CPU {cpu:4.0f} ms, spoke {spoke} of {runs}"
    )


def fill(server: ServerProcess, laptop: Laptop) -> None:
    """Give each moment something to say, among 200 other tasks."""
    caller = server.caller("ben")
    for number in range(200):
        caller.call("checkpoint", project=WIDGET, branch="main", task=f"Task {number}", next="Test it")
    for task, failed, files in [
        ("Timeouts", DEAD_END, []),
        ("Caps", "A cap of fifty ran out", ["src/pool.py"]),
    ]:
        caller.call("checkpoint", project=WIDGET, task=task, failed=[failed], files=files, done=True)
    runs = [("pnpm lint", ERROR), ("pnpm install", "Done in 4s"), ("pnpm lint", "No problems")]
    turns = [turn for command, output in runs for turn in tool_turns("Bash", {"command": command}, output)]
    turns[1][1][0]["is_error"] = True
    laptop.chat("Lint the project", *turns)
    laptop.publish(server)


def main(folder: Path, runs: int) -> None:
    for name in [name for name in os.environ if name.startswith(("BRAIN_", "XDG_", "PYTHONDONTWRITE"))]:
        del os.environ[name]
    laptop = Laptop(folder / "ana", "ana")
    checkout = str(laptop.checkout())

    def hook(url: str, event: dict[str, object], session: str = "") -> Callable[[], str]:
        def run() -> str:
            sent = event | {"session_id": session or str(uuid.uuid4()), "cwd": checkout}
            done = laptop.run("hook", "--endpoint", url, stdin=json.dumps(sent))
            assert (done.returncode, done.stderr) == (0, "")
            return done.stdout

        return run

    with ServerProcess(folder / "server") as server:
        fill(server, laptop)
        laptop.run("setup", "--yes", "--host", "claude-code", "--endpoint", server.url)
        measure("a passing command", hook(server.url, PASS), runs)
        measure("a known file", hook(server.url, READ, session="the same"), runs)
        measure("a file's first touch", hook(server.url, READ), runs)
        measure("a prompt", hook(server.url, PROMPT), runs)
        measure("a failed command", hook(server.url, FAILURE), runs)
        measure("a start", hook(server.url, START), runs)
    measure("a start, server down", hook(f"http://127.0.0.1:{free_port()}", START), 3)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        measure("a start, server hangs", hook(f"http://127.0.0.1:{mute.getsockname()[1]}", START), 3)
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 40)
