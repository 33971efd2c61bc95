"""How long the pages take: every page of the longest sessions, and the others that a person opens most.

uv run python -m benchmarks.pages [--home FOLDER] [--postgres] [-- OPTIONS FOR brain-sync]

The sessions of `--home`, a folder laid out like a person's home, are published to a throwaway personal Brain.
Without it, one long session is invented. Times are a client's, over loopback, one request at a time.
"""

import argparse
import math
import random
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median, quantiles

from benchmarks.history import load_topics, prose
from brain_server.links import link, manual_link, repository_link, session_link
from brain_server.web.reader.scanning import PAGE_ENTRIES
from tests.support.laptops import Laptop, tool_turns
from tests.support.postgres import Postgres
from tests.support.servers import ServerProcess

WORDS = "error in the test"


def invent(laptop):
    rng = random.Random(1)
    topics = load_topics()
    turns = []
    for number in range(100):
        old = "\n".join(prose(rng, topics, 1) for _ in range(20))
        edit = {"file_path": f"src/part{number}.py", "old_string": old, "new_string": f"# Why\n{old}\nend"}
        turns += [("user", prose(rng, topics, 2)), *tool_turns("Edit", edit, "Updated.")]
        turns += [("assistant", f"**Done.** {prose(rng, topics, 8)}")]
    laptop.chat(*turns)


def publish(server, laptop, home, options):
    """The publisher keeps its state in the throwaway folder, so `home` is only read."""
    if home:
        for agent in (".claude", ".codex"):
            (laptop.home / agent).symlink_to(home.resolve() / agent)
    else:
        invent(laptop)
    laptop.publish(server, "--machine", "benchmark", *options)


def report(http, name, addresses, rounds):
    taken = []
    for address in addresses * (1 + math.ceil(rounds / len(addresses))):
        start = time.perf_counter()
        http.get(address, follow_redirects=True).raise_for_status()
        taken.append(1000 * (time.perf_counter() - start))
    warm = taken[len(addresses) :]
    print(f"{name:<44} median {median(warm):6.1f} ms, p95 {quantiles(warm, n=20)[18]:6.1f} ms")


def pages_of(session, **parameters):
    pages = range(1, math.ceil(session["entryCount"] / PAGE_ENTRIES) + 1)
    return [session_link(session["sessionId"], page=page, **parameters) for page in pages]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--home", type=Path)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--rounds", type=int, default=40, help="requests for each line")
    parser.add_argument("options", nargs="*")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        database = stack.enter_context(Postgres()).new_database() if arguments.postgres else None
        settings = {
            "mode": "personal",
            "auth_mode": "none",
            "allowed_repositories": "",
            "database_url": database,
        }
        server = stack.enter_context(ServerProcess(folder / "server", **settings))
        publish(server, Laptop(folder / "home"), arguments.home, arguments.options)
        owner = server.caller()
        sessions = owner.sessions()
        longest = max(sessions, key=lambda session: session["entryCount"])
        heaviest = max(sessions, key=lambda session: len(owner.http.get(pages_of(session)[0]).content))
        repository = longest["repository"]
        for name, addresses in {
            f"Longest session ({longest['entryCount']:,} entries)": pages_of(longest),
            "  with a search's words marked": pages_of(longest, q=WORDS),
            "  finding a word in all of it": pages_of(longest, find="error"),
            "The largest page of any session": pages_of(heaviest)[:1],
            f"First pages of all {len(sessions):,} sessions": [pages_of(session)[0] for session in sessions],
            "Search": [link("/search", q=WORDS)],
            "Repository": [repository_link(repository)],
            "Manual": [manual_link(repository)],
        }.items():
            report(owner.http, name, addresses, arguments.rounds)


if __name__ == "__main__":
    main()
