"""How long a new message takes to become searchable under `brain-sync --watch`.

uv run python -m benchmarks.watch
"""

import json
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.support.laptops import Laptop
from tests.support.model import distilled_model
from tests.support.servers import WIDGET, ServerProcess, program
from tests.support.waiting import eventually

SESSIONS, MESSAGES = 500, 10
PROSE = "The worker drains the backlog in batches, and retries each one that times out. " * 12


def wait_for_message(laptop, caller, session, word):
    path = laptop.transcript(session)
    record = json.loads(path.read_text().splitlines()[-1])
    record |= {"type": "user", "uuid": word, "message": {"role": "user", "content": word}}
    with path.open("a") as transcript:
        transcript.write(json.dumps(record) + "\n")
    start = time.perf_counter()
    while not caller.search(f'"{word}"'):
        time.sleep(0.05)
    return time.perf_counter() - start


def main():
    model = distilled_model(Path(__file__).parents[1] / ".cache" / "models")
    with (
        tempfile.TemporaryDirectory() as scratch,
        ServerProcess(Path(scratch, "server"), embedding_model=model) as server,
    ):
        laptop, caller = Laptop(Path(scratch, "home"), "ana"), server.caller("ana")
        for number in range(SESSIONS):
            laptop.chat(f"Question {number}", PROSE)
        sessions = {
            size: laptop.chat(*(f"{size} {n} {PROSE}" for n in range(size))) for size in (100, 2_000, 20_000)
        }
        command = [
            program("brain-sync"),
            "--endpoint",
            server.url,
            "--repository",
            WIDGET,
            "--watch",
            "--yes",
        ]
        with subprocess.Popen(command, env=laptop.environment, stdout=subprocess.DEVNULL) as watcher:
            try:
                eventually(lambda: len(caller.sessions()) == SESSIONS + len(sessions), 600)
                caller.settle()
                for size, session in sessions.items():
                    waits = [
                        wait_for_message(laptop, caller, session, f"word{size}x{n}") for n in range(MESSAGES)
                    ]
                    print(f"{size:>6,} entries: median {median(waits):.2f} s, worst {max(waits):.2f} s")
            finally:
                watcher.terminate()


if __name__ == "__main__":
    main()
