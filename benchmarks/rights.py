"""What rights by repository add to the time of a search, with 1,000 repositories of which half are restricted.

uv run python -m benchmarks.rights [--entries 200000] [--postgres]

One server answers three callers: an admin, for whom no right is checked; a member, who sees the open half; and a
contractor, who is confined to ten repositories. Each query is put to all three in a shuffled order, so that
whatever else the machine is doing slows them alike.
"""

import argparse
import json
import random
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median, quantiles

from benchmarks.history import load_topics, make_queries, prose
from tests.support.model import distilled_model
from tests.support.postgres import Postgres
from tests.support.servers import ServerProcess, token_settings
from tests.support.uploads import pack, session, upload

REPOSITORIES = [f"github.com/acme/repo-{number}" for number in range(1_000)]
CALLERS = {"admin": "admin", "member": "append", "contractor": "append"}
RULES = {
    "restricted": {name: [f"owner-{number}@example.com"] for number, name in enumerate(REPOSITORIES[1::2])},
    "confined": {"contractor@example.com": REPOSITORIES[:20:2]},
}
SESSION_ENTRIES = 20


def publish(caller, rng, topics, entries):
    """An archive at a time, each with one session in every repository."""
    for batch in range(max(1, entries // SESSION_ENTRIES // len(REPOSITORIES))):
        chats = {}
        for name in REPOSITORIES:
            subjects = rng.sample(topics, 2)
            chats[name] = [prose(rng, subjects, 3) for _ in range(SESSION_ENTRIES)]
        sessions = [
            session(f"chat-{batch}-{number}", texts, repository=name)
            for number, (name, texts) in enumerate(chats.items())
        ]
        upload(
            caller, pack(sessions, [text for texts in chats.values() for text in texts])
        ).raise_for_status()
    caller.settle()


def timed(callers, rng, tool, calls):
    """Milliseconds for each call, by caller."""
    taken = {name: [] for name in callers}
    for arguments in calls:
        for name in rng.sample(list(callers), len(callers)):
            start = time.perf_counter()
            callers[name].call(tool, **arguments)
            taken[name].append(1000 * (time.perf_counter() - start))
    return taken


def report(tool, taken):
    p95 = {name: quantiles(times, n=20)[18] for name, times in taken.items()}
    for name, times in taken.items():
        ratio = p95[name] / p95["admin"]
        print(f"{tool:<7} {name:<11} median {median(times):6.1f} ms, p95 {p95[name]:6.1f} ms ({ratio:.2f}x)")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--entries", type=int, default=200_000)
    parser.add_argument("--rounds", type=int, default=3, help="times that each of the 100 queries is asked")
    parser.add_argument("--postgres", action="store_true")
    options, rng, topics = parser.parse_args(), random.Random(1), load_topics()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "rights.json").write_text(json.dumps(RULES))
        server = ServerProcess(
            folder,
            allowed_repositories="github.com/acme/*",
            rights_file=folder / "rights.json",
            embedding_model=distilled_model(Path(__file__).parents[1] / ".cache" / "models"),
            database_url=options.postgres and stack.enter_context(Postgres()).new_database(),
            **token_settings(CALLERS),
        )
        stack.enter_context(server)
        callers = {name: server.caller(name) for name in CALLERS}
        publish(callers["admin"], rng, topics, options.entries)
        print(
            ", ".join(
                f"{name} sees {one.call('stats')['entries']:,} entries" for name, one in callers.items()
            )
        )
        searches = [{"query": query} for group in make_queries(rng, topics).values() for query in group]
        timed(callers, rng, "search", searches[:10])  # to warm up
        report("search", timed(callers, rng, "search", searches * options.rounds))
        report("recall", timed(callers, rng, "recall", searches))
        report("browse", timed(callers, rng, "browse", [{}] * 100))


if __name__ == "__main__":
    main()
