"""Whether search still finds real sessions once they are buried in a synthetic history. Linux only.

uv run python -m benchmarks.buried HOME [--entries 1000000] [--read-all]

HOME holds the real transcripts, as `benchmarks.accuracy --home HOME` lays them out. The questions are that
benchmark's, of the kind `search`.
"""

import argparse
import json
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from benchmarks.peer import PERSONAL, copy_of
from benchmarks.resident import Peak
from benchmarks.speed import MODELS, Link, history
from tests.support.laptops import Laptop
from tests.support.model import distilled_model, sentence_encoder
from tests.support.servers import ServerProcess

QUESTIONS = Path(__file__).parent / "accuracy" / "questions.jsonl"


def publish(home, server, machine):
    Laptop(home).sync(server, "--machine", machine).check_returncode()
    Link(server).settle()


def await_encoder(link):
    started = time.perf_counter()
    waiting = link.call("stats")["refineLag"]
    while link.call("stats")["refineLag"]:
        time.sleep(1)
    print(f"the encoder read {waiting:,} passages in {time.perf_counter() - started:.0f} s")


def report(link, questions):
    stats = link.call("stats")
    print(f"among {stats['entries']:,} entries, with {stats['refineLag']:,} passages not encoded:")
    rights = defaultdict(list)
    for question in questions:
        sessions = link.call("search", **question["args"])["sessions"]
        is_right = [session["uuid"] in question["sessions"] for session in sessions]
        rights[question["project"]].append(is_right)
    rights["all"] = [is_right for project in rights.values() for is_right in project]
    for project, answers in rights.items():
        first = fmean(any(is_right[:1]) for is_right in answers)
        in_five = fmean(any(is_right[:5]) for is_right in answers)
        print(f"  {project}: {len(answers)} questions, first {first:.2f}, among five {in_five:.2f}")


def run(options, scratch):
    questions = map(json.loads, QUESTIONS.read_text("utf-8").splitlines())
    searches = [question for question in questions if question["kind"] == "search"]
    real = copy_of(options.home, scratch / "real")
    filler = history(options.history or scratch / "filler", options.entries)
    models = {"embedding_model": distilled_model(MODELS), "sentence_model": sentence_encoder(MODELS)}
    with ServerProcess(scratch / "server", **PERSONAL, **models) as server:
        publish(real, server, "real")
        await_encoder(Link(server))
        report(Link(server), searches)
        peak = Peak(server.process.pid)
        publish(filler, server, "filler")
        if options.read_all:
            await_encoder(Link(server))
        report(Link(server), searches)
        print(f"peak memory: {peak.stop()}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("home", type=Path)
    parser.add_argument("--entries", type=int, default=1_000_000)
    parser.add_argument("--history", type=Path, help="keep the synthetic history here, for later runs")
    parser.add_argument(
        "--read-all", action="store_true", help="let the encoder read the synthetic history too"
    )
    parser.add_argument("--keep", type=Path, help="work in this new folder and leave it")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as scratch:
        run(options, options.keep.resolve() if options.keep else Path(scratch))


if __name__ == "__main__":
    main()
