"""Publishing, search, memory and disk on a synthetic history, beside a plain FTS5 baseline. Linux only.

uv run python -m benchmarks.speed [--entries 1000000] [--postgres] [--keep DIR]
"""

import argparse
import http.client
import itertools
import json
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean, quantiles

from benchmarks import baseline, lines, records, resident
from brain_server.search.embedded.folders import live_generation
from brain_server.search.embedded.index import EmbeddedIndex
from brain_server.search.embedded.matrix import Matrix
from brain_server.search.embedded.vectors import VectorFile
from brain_server.search.embedding import Embedder
from brain_server.search.filters import IndexFilter
from brain_server.settings import load_settings
from brain_server.store import Store
from tests.support.laptops import Laptop
from tests.support.model import distilled_model, sentence_encoder
from tests.support.postgres import Postgres
from tests.support.servers import ServerProcess

MODELS = Path(__file__).parents[1] / ".cache" / "models"
SCOPE = ("--repository", "github.com/acme/*")
NARROW = {"repository": "github.com/acme/api", "since": "2026-06-01"}


class Link:
    """A bare keep-alive client, so that its own cost hardly counts."""

    def __init__(self, server):
        self._http = http.client.HTTPConnection("127.0.0.1", server.settings["port"], timeout=120)

    def call(self, tool, **arguments):
        result = self.attempt(tool, **arguments)
        assert not result.get("isError"), result["content"]
        return result["structuredContent"]

    def attempt(self, tool, **arguments):
        body = {
            "jsonrpc": "2.0",
            "id": 1,
            "method": "tools/call",
            "params": {"name": tool, "arguments": arguments},
        }
        headers = {"Content-Type": "application/json", "Accept": "application/json"}
        self._http.request("POST", "/mcp", json.dumps(body), headers)
        return json.loads(self._http.getresponse().read())["result"]

    def settle(self):
        while self.call("stats")["indexLag"]:
            time.sleep(0.2)


def seconds(action, *arguments, **keywords):
    start = time.perf_counter()
    action(*arguments, **keywords)
    return time.perf_counter() - start


def p95(action, inputs):
    """Milliseconds, each input timed once."""
    return quantiles([1000 * seconds(action, item) for item in inputs], n=20)[18]


def history(folder, entries, seed=1):
    if not folder.exists():
        command = [
            sys.executable,
            "-m",
            "benchmarks.history",
            folder,
            f"--entries={entries}",
            f"--seed={seed}",
        ]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return folder


def publish(laptop, server):
    done = laptop.sync(server, "--yes", *SCOPE)
    assert done.returncode == 0, done.stderr
    Link(server).settle()


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) >> 20


def report_publishing(server, laptop, base_seconds):
    peak = resident.Peak(server.process.pid)
    publisher_before = resident.cpu_seconds_of_ended_children()
    server_before = resident.cpu_seconds_of(server.process.pid)
    first = seconds(publish, laptop, server)
    publisher_cpu = resident.cpu_seconds_of_ended_children() - publisher_before
    server_cpu = resident.cpu_seconds_of(server.process.pid) - server_before
    print(f"publishing, until searchable: {first:.1f} s ({first / base_seconds:.2f}x the baseline)")
    print(f"its CPU time: {publisher_cpu:.0f} s in brain-sync, {server_cpu:.0f} s in the server")
    print(f"peak memory while publishing: {peak.stop()}")
    print(f"unchanged re-sync: {seconds(publish, laptop, server):.2f} s")
    print(
        f"disk: data folder {megabytes(server.data)} MB, transcripts {megabytes(laptop.home / '.claude')} MB"
    )
    return first


def report_searches(server, queries, base_p95):
    link = Link(server)
    for word in ("warm", "the", "process", "up", "first"):
        link.call("search", query=word)
    plain = p95(lambda query: link.call("search", query=query), queries)
    narrow = p95(lambda query: link.call("search", query=query, **NARROW), queries)
    print(f"search p95: {plain:.1f} ms ({base_p95 / plain:.0f}x faster)")
    print(f"filtered search p95: {narrow:.1f} ms ({base_p95 / narrow:.0f}x faster)")
    ids = [session["sessionId"] for session in link.call("browse", limit=100)["sessions"]]
    print(f"browse p95: {p95(lambda _: link.call('browse'), ids):.1f} ms")
    print(f"read_session p95: {p95(lambda id_: link.call('read_session', sessionId=id_), ids):.1f} ms")
    print(f"stats p95: {p95(lambda _: link.call('stats'), ids):.1f} ms")
    return plain


def report_overviews(link, store, queries):
    """With a record for every twenty entries, spread over the same repositories."""
    stats = link.call("stats")
    writer = records.Writer(0)
    writer.projects = [repository["name"] for repository in stats["repositories"]]
    records.fill(store, writer, stats["entries"] // 20)
    print(f"with {link.call('stats')['records']:,} records:")
    names = [query for query in queries if query.isalpha()]  # rare identifiers, and the commonest words
    names += [writer.text("{thing}").split()[n % 2] for n in range(20)]
    print(f"about p95: {p95(lambda name: link.call('about', name=name), names):.1f} ms")
    weeks = [
        {"since": f"2026-{month:02}-01", "until": f"2026-{month:02}-07", "project": project}
        for month in range(1, 11)
        for project in ("", *writer.projects[:3])
    ]
    print(f"digest p95, over a week: {p95(lambda week: link.call('digest', **week), weeks):.1f} ms")


def report_crowd(server, queries):
    def client(_):
        link = Link(server)
        return sum(not link.attempt("search", query=query).get("isError") for query in queries[:30])

    start = time.perf_counter()
    with ThreadPoolExecutor(32) as pool:
        answered = sum(pool.map(client, range(32)))
    rate = answered / (time.perf_counter() - start)
    print(f"32 clients: {answered} of {32 * 30} answered, {rate:.0f} a second")


def report_during_import(server, laptop, queries, idle_p95):
    link = Link(server)
    searches = []
    checkpoints = []
    importing = threading.Thread(target=publish, args=(laptop, server))
    importing.start()
    for number, query in enumerate(itertools.cycle(queries)):
        if not importing.is_alive():
            break
        searches.append(1000 * seconds(link.call, "search", query=query))
        if number % 5 == 0:
            checkpoints.append(
                seconds(link.call, "checkpoint", project="github.com/acme/api", task=f"Task {number}")
            )
        time.sleep(0.02)
    busy = quantiles(searches, n=20)[18]
    print(f"during an import: search p95 {busy:.1f} ms ({busy / idle_p95:.1f}x idle), ", end="")
    print(f"slowest of {len(checkpoints)} checkpoints {max(checkpoints):.2f} s")


def report_vector_recall(server, store, queries):
    folder = server.data / "index"
    index = EmbeddedIndex(folder, live_generation(folder), store.sessions)
    index.matrix = Matrix()
    for passages in VectorFile(folder / index.generation.name).read():
        index.matrix.append(passages)
    shares = []
    for vector in Embedder(str(server.settings["embedding_model"])).encode(queries):
        exact = {place for place, _ in index.nearest_exactly(vector, IndexFilter(()), 10)}
        fast = {place for place, _ in index.nearest(vector, IndexFilter(()), 10)}
        shares.append(len(exact & fast) / len(exact))
    print(f"fast vector path: {fmean(shares):.1%} of the exact top ten, among {index.matrix.rows:,} vectors")


def report_second_server(first, second, laptop):
    link = Link(second)
    waits = []
    for number in range(10):
        laptop.chat(f"Where is marker{number}?", cwd=laptop.checkout("api", "https://github.com/acme/api"))
        assert laptop.sync(first, "--yes", *SCOPE).returncode == 0
        start = time.perf_counter()
        while not link.call("search", query=f'"marker{number}"')["sessions"]:
            time.sleep(0.02)
        waits.append(time.perf_counter() - start)
    print(f"a new session is searchable on the other server after {max(waits):.2f} s at most")


def run(options, scratch, stack):
    scratch.mkdir(parents=True, exist_ok=True)
    home = history(options.history or scratch / "home", options.entries)
    queries = [query for group in json.loads((home / "queries.json").read_text()).values() for query in group]
    base_seconds, base_search = baseline.index(home, scratch / "baseline.sqlite")
    base_p95 = p95(base_search, queries)
    print(f"baseline: indexing {base_seconds:.1f} s, search p95 {base_p95:.0f} ms")
    settings = {
        "auth_mode": "none",
        "allowed_repositories": SCOPE[1],
        "embedding_model": distilled_model(MODELS),
        "sentence_model": "none" if options.no_encoder else sentence_encoder(MODELS),
        "database_url": options.postgres and stack.enter_context(Postgres(durable=True)).new_database(),
    }
    server = stack.enter_context(ServerProcess(scratch / "server", **settings))
    publishing_seconds = report_publishing(server, Laptop(home), base_seconds)
    idle = report_searches(server, queries, base_p95)
    peak = resident.Peak(server.process.pid)  # not sooner, since counting pages holds a search up
    report_crowd(server, queries)
    print(f"peak memory while searching: {peak.stop()}")
    more = history(scratch / "more", options.entries // 10, seed=2)
    peak = resident.Peak(server.process.pid)
    report_during_import(server, Laptop(more), queries, idle)
    print(f"peak memory while doing both: {peak.stop()}")
    server.stop()
    restart = seconds(lambda: Link(server.start()).call("search", query="error"))
    print(f"restart, until a search is answered: {restart:.1f} s")
    given = {name: str(value) for name, value in server.settings.items() if value}
    settings_now = load_settings(_env_file=None, **given)
    with Store(settings_now) as store:
        report_vector_recall(server, store, queries)
        lines.report(Link(server), store, settings_now.index_dir, publishing_seconds)
        report_overviews(Link(server), store, queries)
    if options.postgres:
        second = ServerProcess(scratch / "second", **settings)
        print(f"a second server is ready after {seconds(stack.enter_context, second):.0f} s")
        report_second_server(server, second, Laptop(scratch / "late"))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--entries", type=int, default=1_000_000)
    parser.add_argument("--history", type=Path, help="keep the generated history here, for later runs")
    parser.add_argument(
        "--postgres", action="store_true", help="use a PostgreSQL that this starts, and two servers"
    )
    parser.add_argument("--no-encoder", action="store_true", help="turn the sentence encoder off")
    parser.add_argument(
        "--keep", type=Path, help="work in this new folder and leave it; its server/data suits BRAIN_DATA_DIR"
    )
    options = parser.parse_args()
    if options.keep and (options.keep / "server").exists():
        parser.error(f"{options.keep} holds an earlier run. Remove it, or choose another folder.")
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        run(options, options.keep.resolve() if options.keep else Path(scratch), stack)


if __name__ == "__main__":
    main()
