"""How soon `brain-sync --watch` makes a new message searchable, and whether memory stays flat. Linux only.

uv run python -m benchmarks.watch [--updates 5000]
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.resident import held_by
from tests.support.laptops import Laptop
from tests.support.model import distilled_model, sentence_encoder
from tests.support.servers import WIDGET, ServerProcess, program
from tests.support.waiting import eventually

MODELS = Path(__file__).parents[1] / ".cache" / "models"
SESSIONS, MESSAGES, AT_ONCE, REPORTS = 500, 10, 5, 10
PROSE = "The worker drains the backlog in batches, and retries each one that times out. " * 12


def wait_for_message(laptop, caller, sessions, word):
    """Say the word in each of the sessions, and time how long it takes until all of them are found by it."""
    for path in map(laptop.transcript, sessions):
        record = json.loads(path.read_text().splitlines()[-1])
        message = {"role": "user", "content": f"{word} is slow in {path.stem}. {PROSE[:240]}"}
        with path.open("a") as transcript:
            transcript.write(json.dumps(record | {"type": "user", "uuid": word, "message": message}) + "\n")
    start = time.perf_counter()
    while len(caller.search(f'"{word}"')) < len(sessions):
        time.sleep(0.05)
    return time.perf_counter() - start


def report_day(laptop, server, watcher, updates):
    """A team's day of updates, without its pauses. A few sessions grow at once, and then give way to others."""
    caller, rounds = server.caller("ana"), updates // AT_ONCE // REPORTS
    for report in range(1, REPORTS + 1):
        sessions = [laptop.chat(f"Task {report}.{n}", PROSE) for n in range(AT_ONCE)]
        waits = [wait_for_message(laptop, caller, sessions, f"day{report}x{n}") for n in range(rounds)]
        print(
            f"{report * rounds * AT_ONCE:>6,} updates: median {median(waits):.2f} s; "
            f"server {held_by(server.process.pid).total} MiB, watcher {held_by(watcher.pid).total} MiB"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--updates", type=int, default=5_000, help="how many make a day")
    options = parser.parse_args()
    models = {"embedding_model": distilled_model(MODELS), "sentence_model": sentence_encoder(MODELS)}
    with (
        tempfile.TemporaryDirectory() as scratch,
        ServerProcess(Path(scratch, "server"), rate_limit_per_minute=100_000, **models) as server,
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
                        wait_for_message(laptop, caller, [session], f"word{size}x{n}")
                        for n in range(MESSAGES)
                    ]
                    print(f"{size:>6,} entries: median {median(waits):.2f} s, worst {max(waits):.2f} s")
                report_day(laptop, server, watcher, options.updates)
            finally:
                watcher.terminate()


if __name__ == "__main__":
    main()
