"""How soon real sessions are searchable in Brain, and in agentsview, which is a local viewer written in Go.

uv tool install agentsview==0.46.1
uv run python -m benchmarks.peer HOME [--agentsview PROGRAM] [--rounds 3]

HOME holds transcripts in `.claude/projects` and `.codex/sessions`, as `benchmarks.accuracy --home HOME` lays
them out. Each program gets its own copy.
"""

import argparse
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.resident import cpu_seconds_of, cpu_seconds_of_ended_children
from benchmarks.speed import MODELS, Link
from tests.support.laptops import Laptop
from tests.support.model import distilled_model, sentence_encoder
from tests.support.servers import ServerProcess

STORES = (".claude/projects", ".codex/sessions")
PERSONAL = {"mode": "personal", "auth_mode": "none", "allowed_repositories": ""}
QUIET = {
    "AGENTSVIEW_NO_DAEMON": "1",
    "AGENTSVIEW_TELEMETRY_ENABLED": "0",
    "AGENTSVIEW_DISABLE_UPDATE_CHECK": "1",
    "DO_NOT_TRACK": "1",
}


class Run(NamedTuple):
    sessions: int
    seconds: float
    cpu_seconds: float


def copy_of(home, folder):
    stores = [store for store in STORES if (home / store).is_dir()]
    if not stores:
        sys.exit(f"{home} holds no transcripts. Lay them out with `benchmarks.accuracy --home {home}`.")
    for store in stores:
        shutil.copytree(home / store, folder / store, copy_function=shutil.copyfile)
    return folder


def run_agentsview(program, home):
    # It would fetch a list of model prices. A proxy that refuses every connection keeps it on this machine.
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{refusing.getsockname()[1]}"
        environment = QUIET | {"PATH": os.environ["PATH"], "HOME": str(home)}
        environment |= {"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy}
        cpu_before = cpu_seconds_of_ended_children()
        started = time.perf_counter()
        subprocess.run([program, "sync"], env=environment, cwd=home, check=True, capture_output=True)
        seconds = time.perf_counter() - started
    with closing(sqlite3.connect(home / ".agentsview" / "sessions.db")) as database:
        [(sessions,)] = database.execute("SELECT count(*) FROM sessions")
    return Run(sessions, seconds, cpu_seconds_of_ended_children() - cpu_before)


def run_brain(folder, home):
    """The server is running already, as a team's is."""
    models = {"embedding_model": distilled_model(MODELS), "sentence_model": sentence_encoder(MODELS)}
    with ServerProcess(folder, **PERSONAL, **models) as server:
        link = Link(server)
        while link.call("stats")["refineLag"]:  # until the encoder has loaded
            time.sleep(0.2)
        link.settle()
        cpu_before = cpu_seconds_of_ended_children() + cpu_seconds_of(server.process.pid)
        started = time.perf_counter()
        Laptop(home).sync(server, "--machine", "laptop").check_returncode()
        link.settle()
        seconds = time.perf_counter() - started
        cpu_after = cpu_seconds_of_ended_children() + cpu_seconds_of(server.process.pid)
        return Run(link.call("stats")["sessions"], seconds, cpu_after - cpu_before)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("home", type=Path)
    parser.add_argument("--agentsview", default="agentsview", metavar="PROGRAM")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    runs = {"agentsview": [], "Brain": []}
    for _ in range(options.rounds):
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            runs["agentsview"].append(
                run_agentsview(options.agentsview, copy_of(options.home, scratch / "a"))
            )
            runs["Brain"].append(run_brain(scratch / "server", copy_of(options.home, scratch / "b")))
    for program, its_runs in runs.items():
        typical = Run(*map(median, zip(*its_runs, strict=True)))
        print(
            f"{program}: {typical.sessions:.0f} sessions searchable after {typical.seconds:.1f} s, "
            f"with {typical.cpu_seconds:.1f} s of CPU time"
        )


if __name__ == "__main__":
    main()
