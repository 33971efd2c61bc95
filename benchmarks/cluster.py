"""Publishing and search with the index in OpenSearch: one node, one PostgreSQL and two servers. Linux only.

tests/cluster/install
uv run python -m benchmarks.cluster [--entries 1000000] [--shards 1] [--heap 2g]
"""

import argparse
import json
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks.resident import cpu_seconds_of
from benchmarks.speed import MODELS, NARROW, SCOPE, Link, history, p95, publish, seconds
from tests.cluster.nodes import Node
from tests.support.laptops import Laptop
from tests.support.model import distilled_model
from tests.support.postgres import Postgres
from tests.support.servers import ServerProcess


def report_sizes(node, link):
    node.http.post("/brain-*/_flush").raise_for_status()
    for index in node.http.get("/_cat/indices/brain-*?format=json&bytes=b&s=index").json():
        kind = index["index"].split("-")[-2]
        megabytes = int(index["store.size"]) / 2**20
        print(f"  {kind}: {int(index['docs.count']):,} documents, {megabytes:.1f} MB")
    print(f"  PostgreSQL: {link.call('stats')['storage']['databaseBytes'] >> 20} MB")


def report_searches(node, link, queries):
    for query in queries:  # Java is slow until it has compiled what it runs
        link.call("search", query=" ".join(reversed(query.split()[1:])) or "warm")
    for name, filters in (("search", {}), ("filtered search", NARROW)):
        node.http.post("/brain-*/_cache/clear").raise_for_status()
        before = cpu_seconds_of(node.process.pid)
        taken = sorted(1000 * seconds(link.call, "search", query=query, **filters) for query in queries)
        cpu = 1000 * (cpu_seconds_of(node.process.pid) - before) / len(queries)
        print(
            f"{name}: median {median(taken):.0f} ms, p95 {taken[len(taken) * 95 // 100]:.0f} ms; "
            f"{cpu:.0f} ms of the node's CPU each"
        )
    print(f"stats p95: {p95(lambda _: link.call('stats'), range(20)):.0f} ms")


def erase_one(link):
    link.call("forget", sessionId=link.call("browse")["sessions"][0]["sessionId"])
    while link.call("stats")["pendingErasures"]:
        time.sleep(0.5)


def run(options, scratch, stack):
    home = history(options.history or scratch / "home", options.entries)
    queries = [query for group in json.loads((home / "queries.json").read_text()).values() for query in group]
    node = stack.enter_context(Node(heap=options.heap, java="-XX:+UseG1GC"))
    settings = {
        "auth_mode": "none",
        "allowed_repositories": SCOPE[1],
        "embedding_model": distilled_model(MODELS),
        "database_url": stack.enter_context(Postgres(durable=True)).new_database(),
        "search_url": node.url,
        "search_shards": options.shards,
    }
    first = stack.enter_context(ServerProcess(scratch / "first", **settings))
    before = cpu_seconds_of(node.process.pid)
    taken = seconds(publish, Laptop(home), first)
    print(f"publishing {options.entries:,} entries, until searchable: {taken:.0f} s; ", end="")
    print(f"{cpu_seconds_of(node.process.pid) - before:.0f} s of the node's CPU")
    report_sizes(node, Link(first))
    second = ServerProcess(scratch / "second", **settings)
    ready = seconds(lambda: Link(stack.enter_context(second)).call("search", query="error"))
    print(f"a new server answers its first search after {ready:.1f} s")
    report_searches(node, Link(second), queries)
    print(f"forgetting a session, until it is erased: {seconds(erase_one, Link(second)):.0f} s")
    print(f"reindexing: {seconds(lambda: first.command('reindex').check_returncode()):.0f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--entries", type=int, default=1_000_000)
    parser.add_argument("--history", type=Path, help="keep the generated history here, for later runs")
    parser.add_argument("--shards", type=int, default=1)
    parser.add_argument("--heap", default="2g", help="for the node's Java")
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        run(parser.parse_args(), Path(scratch), stack)


if __name__ == "__main__":
    main()
