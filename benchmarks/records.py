"""Writes and briefings over 50,000 records, in one repository and spread over many, in this process.

uv run python benchmarks/records.py [--records N] [--rounds N] [--model FOLDER]

Every briefing follows a write, so that none is answered from what the one before it worked out.
"""

import argparse
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import accumulate
from pathlib import Path

from brain_server import heap
from brain_server.access.caller import Caller
from brain_server.memory import Memory
from brain_server.memory.listing import matching
from brain_server.memory.manual import manual_of
from brain_server.memory.markdown import as_reply
from brain_server.search.models import Models
from brain_server.search.opening import open_follower
from brain_server.search.searcher import Searcher
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.records import Content, StoredRecord
from brain_server.store.sessions import Filters
from brain_server.tools.about import about
from brain_server.tools.before_you_try import before_you_try
from brain_server.tools.context import context
from brain_server.tools.digest import digest
from brain_server.tools.history import history
from brain_server.tools.recall import recall
from brain_server.tools.resume import resume
from brain_server.tools.why import why
from brain_sync.format import times
from brain_sync.format.replies import RecordKind

PEOPLE = [f"person{number}@example.com" for number in range(40)]
NOUNS = """cache queue index worker gateway importer exporter scheduler database cluster invoice session upload search
    report webhook payment ledger proxy bucket migration dashboard token email image parser client pipeline""".split()  # noqa: SIM905
FACTS = [
    "The {thing} timeout is {n} seconds.",
    "The {thing} now runs {n} replicas in production.",
    "We raised the {thing} limit to {n} MB because the {other} kept failing.",
    "{Name} owns the {thing}.",
    "The {thing} depends on the {other}.",
    "Logs for the {thing} are retained for {n} days.",
]
NOTES = [
    "Reading {file} to see how the {thing} is wired up.",
    "Tried caching the {thing} in the {other}. It didn't help, reverted.",
    "The {thing} tests are green after the change to {file}; next is the {other}.",
    "Don't rewrite the {thing} after all, the {other} still needs it.",
]


class Writer:
    """Invents records. A few subjects are very common and most are rare, as in a real team."""

    def __init__(self, repositories: int) -> None:
        self.random = random.Random(1)
        self.projects = [f"github.com/acme/repo{number}" for number in range(repositories)]
        self._names = [
            "".join(self.random.choices("bdfgklmnprstvz", k=2)).join("ao") + f"{n:x}".translate(_LETTERS)
            for n in range(3000)
        ]
        self._weights = list(accumulate(1 / (rank + 1) for rank in range(len(self._names))))

    def text(self, template: str) -> str:
        first, second = self.random.choices(self._names, cum_weights=self._weights, k=2)
        noun, other = self.random.sample(NOUNS, 2)
        return template.format(
            thing=f"{first} {noun}",
            other=f"{second} {other}",
            file=f"src/{first}/{noun}.py",
            Name=second.title(),
            n=self.random.randrange(1, 500),
        )

    def record(self) -> tuple[RecordKind, Content]:
        draw = self.random.random()
        if draw < 0.4:
            return "fact" if draw < 0.3 else "decision", Content(text=self.text(self.random.choice(FACTS)))
        if draw < 0.8:
            return "note", Content(text=self.text(self.random.choice(NOTES)))
        return "checkpoint", Content(
            task=self.text("Speed up the {thing}"),
            state=self.text("The {thing} is at {n} ms, and the {other} is untouched."),
            next=self.text("Profile the {thing} under load"),
            decisions=(self.text("The {thing} is batched because the {other} locks"),),
            failed=(self.text("Raising the {thing} pool to {n}: the {other} fell over"),),
            files=(self.text("{file}"),),
            done=draw > 0.95,
        )


_LETTERS = str.maketrans("0123456789", "ghijklmnop")


def fill(store: Store, writer: Writer, count: int) -> None:
    now = times.now()
    with store.log.write() as write:
        for number in range(count):
            kind, content = writer.record()
            at = now - (count - number) * 365 * times.DAY // count
            project, author = writer.random.choice(writer.projects), writer.random.choice(PEOPLE)
            record = StoredRecord(
                kind=kind, project=project, author=author, recorded_at=at, received_at=at, content=content
            )
            store.records.add(write, record)


def calls(memory: Memory, writer: Writer) -> Iterator[tuple[str, Callable[[], object]]]:
    person, project = writer.random.choice(PEOPLE), writer.random.choice(writer.projects)
    caller, text = Caller(person, person, "append"), writer.text

    def write() -> object:
        kind, content = writer.record()
        return memory.write(caller, kind, project, content)

    def ask(tool: Callable[..., object], *arguments: str) -> Callable[[], object]:
        return lambda: tool(memory.knowledge(caller), *arguments)

    for name, call in {
        "resume": ask(resume, project),
        "manual": ask(manual_of, project),
        "context": ask(context, text("speed up the {thing} and its tests"), project),
        "recall": ask(recall, text("what is the {thing} timeout?"), project),
        "before_you_try": ask(before_you_try, text("give the {thing} a bigger pool"), project),
        "why": ask(why, text("{file}"), "", project),
        "history": ask(history, project),
        "search": lambda: matching(memory.knowledge(caller), text("{thing} limit"), Filters(), 5),
        "health": lambda: memory.health(caller),
        "digest": ask(digest, project),
        "about": ask(about, text("{thing}").split()[0], project),
        "digest of all": ask(digest),
    }.items():
        yield "write", write
        yield name, call


def first_briefing(memory: Memory, project: str) -> object:
    """What a start hook asks for, from a memory that has read nothing yet."""
    return as_reply(resume(memory.knowledge(Caller(PEOPLE[0], PEOPLE[0], "read")), project), "")


def timed(call: Callable[[], object]) -> tuple[float, float]:
    """Milliseconds on the clock, and of this thread's CPU."""
    wall, cpu = time.perf_counter(), time.thread_time()
    call()
    return 1000 * (time.perf_counter() - wall), 1000 * (time.thread_time() - cpu)


def measure(records: int, repositories: int, rounds: int, models: Models) -> None:
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(_env_file=None, data_dir=Path(folder), allowed_repositories=["github.com/acme/*"])
        with Store.open(settings) as store, closing(open_follower(settings, store, Models())) as follower:
            fill(store, writer := Writer(repositories), records)
            memory = Memory(settings, store, Searcher(store, follower, models, 5))
            print(f"\n{records:,} records in {repositories:,} repositories (ms: clock, CPU)")
            first = timed(partial(first_briefing, memory, writer.projects[0]))
            print("  first briefing after a start: {:.0f}, {:.0f}".format(*first))
            samples: dict[str, list[tuple[float, float]]] = {}
            for _ in range(rounds):
                for name, call in calls(memory, writer):
                    samples.setdefault(name, []).append(timed(call))
    for name, taken in samples.items():
        wall, cpu = (statistics.quantiles(column, n=20) for column in zip(*taken, strict=True))
        print(f"  {name:15} p50 {wall[9]:6.1f}, {cpu[9]:6.1f}   p95 {wall[18]:6.1f}, {cpu[18]:6.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=50_000)
    parser.add_argument("--rounds", type=int, default=60)
    parser.add_argument("--model", default="none", help="a model2vec hub name or folder")
    options = parser.parse_args()
    models = Models(options.model).wait()
    heap.collect_less()  # as a server does
    for repositories in (1, 200):
        measure(options.records, repositories, options.rounds, models)


if __name__ == "__main__":
    main()
