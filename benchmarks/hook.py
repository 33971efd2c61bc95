"""How long `brain-sync hook` keeps an agent waiting: `python -m benchmarks.hook`, from the repository's root."""

import json
import os
import resource
import socket
import statistics
import tempfile
import time
import uuid
from pathlib import Path

from tests.support.laptops import Laptop
from tests.support.servers import WIDGET, ServerProcess
from tests.support.waiting import free_port


def measure(label: str, laptop: Laptop, url: str, runs: int) -> None:
    """From starting the process to its exit, as a host sees it."""
    waits, briefed, before = [], 0, resource.getrusage(resource.RUSAGE_CHILDREN)
    for _ in range(runs):
        event = json.dumps({"session_id": str(uuid.uuid4()), "cwd": str(laptop.checkout())})
        started = time.perf_counter()
        done = laptop.run("hook", "--endpoint", url, stdin=event)
        waits.append(1000 * (time.perf_counter() - started))
        briefed += bool(done.stdout)
        assert (done.returncode, done.stderr) == (0, "")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) / runs
    print(
        f"{label:<14} median {statistics.median(waits):5.0f} ms, worst {max(waits):5.0f} ms, "
        f"CPU {cpu:4.0f} ms, briefed {briefed} of {runs}"
    )


def main(folder: Path) -> None:
    for name in [name for name in os.environ if name.startswith(("BRAIN_", "XDG_", "PYTHONDONTWRITE"))]:
        del os.environ[name]
    laptop = Laptop(folder / "ana", "ana")
    with ServerProcess(folder / "server") as server:
        caller = server.caller("ana")
        for number in range(200):
            caller.call("checkpoint", project=WIDGET, branch="main", task=f"Task {number}", next="Test it")
        caller.call("resume", project=WIDGET)
        laptop.run("hook", "--endpoint", server.url)  # Python compiles its bytecode on the first run
        measure("warm server", laptop, server.url, 30)
    measure("server down", laptop, f"http://127.0.0.1:{free_port()}", 5)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        measure("server hangs", laptop, f"http://127.0.0.1:{mute.getsockname()[1]}", 5)
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
