"""A team at work, which remembers what it was promised and holds a Brain to it."""

import itertools
import random
import threading
import time
from contextlib import contextmanager, suppress

import httpx

from brain_server.settings import load_settings
from brain_server.store import Store
from tests.chaos import SEED
from tests.chaos.indexes import live_contents, rebuilt_contents
from tests.support.servers import WIDGET, ToolError
from tests.support.uploads import archive, upload
from tests.support.waiting import eventually

_WORDS = "queue retry cache deploy index token parser socket budget schema branch timeout worker ledger"
_SEARCHED = 8


class Team:
    def __init__(self, counts):
        self.counts = counts
        self.chance = random.Random(SEED)
        self.lengths = {}  # of every version of each session that was sent
        self.stored = {}  # the length of its longest version that was acknowledged
        self.doomed, self.forgotten = set(), set()  # asked for, and acknowledged
        self.notes = {}
        self._numbers = itertools.count()

    def chats(self, new, entries, grown=0):
        """New sessions of up to so many entries, and longer versions of some earlier ones."""
        lengths = {f"chat{next(self._numbers)}": 0 for _ in range(new)}
        lengths |= {uuid: max(self.lengths[uuid]) for uuid in self.some(grown)}
        for uuid in lengths:
            lengths[uuid] += self.chance.randint(entries // 2, entries)
            self.lengths.setdefault(uuid, set()).add(lengths[uuid])
        return {uuid: texts(uuid, length) for uuid, length in lengths.items()}

    def some(self, number):
        alive = sorted(self.stored.copy().keys() - self.doomed)
        return self.chance.sample(alive, min(number, len(alive)))

    def publish(self, caller, chats, send=None):
        """Whether it was acknowledged. `send` turns the archive into the stream that goes out."""
        data = archive(chats)
        with refusable():
            if (response := upload(caller, data, send and send(data))).status_code != 200:
                raise ToolError(f"HTTP {response.status_code}: {response.text}")
            for uuid, entries in chats.items():
                self.stored[uuid] = max(len(entries), self.stored.get(uuid, 0))
            self.counts["acknowledged session versions"] += len(chats)
            return True
        return False

    def note(self, caller):
        text = f"Finding number {next(self._numbers)} about the {self.chance.choice(_WORDS.split())}"
        with refusable():
            self.notes[caller.call("note_progress", project=WIDGET, text=text)["recordId"]] = text
            self.counts["acknowledged records"] += 1
            return True
        return False

    def forget(self, caller, uuid):
        self.doomed.add(uuid)
        with refusable():
            caller.call("forget", sessionId=uuid)
            self.forgotten.add(uuid)
            self.counts["acknowledged forgets"] += 1
            return True
        return False

    def check(self, server, *others):
        """Every acknowledged write is there, no session is partial, and the index is as a rebuild would be.

        Each of `others` checks the store too.
        """
        caller = server.caller("ana")
        settle(caller)
        listed = {session["uuid"]: session["entryCount"] for session in caller.sessions(person="ana")}
        assert not self.forgotten & listed.keys()
        assert all(listed.get(uuid, 0) >= n for uuid, n in self.stored.items() if uuid not in self.doomed)
        assert all(length in self.lengths[uuid] for uuid, length in listed.items())
        settings = load_settings(_env_file=None, **{k: v for k, v in server.settings.items() if v})
        with Store(settings) as store:
            for uuid, length in listed.items():
                entries = store.sessions.entries(store.sessions.find(uuid).id, 0, length + 1)
                assert [entry.text for entry in entries] == texts(uuid, length)
            records = {record.public_id: record.content.text for record in store.records.all()}
            assert self.notes.items() <= records.items()
            for other in others:
                other.check(store)
            live = live_contents(settings)
            rebuilt = rebuilt_contents(settings, store)
            assert live == rebuilt, f"extra: {list(live - rebuilt)[:3]}; missing: {list(rebuilt - live)[:3]}"
        for uuid in list(listed)[:_SEARCHED]:
            last = listed[uuid] - 1
            found = caller.search(f'"{uuid}x{last}"')
            assert [(s["uuid"], hit["seq"]) for s in found for hit in s["hits"]] == [(uuid, last)]
        for uuid in sorted(self.forgotten)[-_SEARCHED:]:
            assert not caller.search(f'"{uuid}x0"')
        self.counts["checks"] += 1
        self.counts["entries read back and compared with a rebuilt index"] += sum(listed.values())
        return listed

    def verify(self, server):
        done = server.command("verify")
        assert done.returncode == 0, done.stdout + done.stderr


def settle(caller):
    """As `caller.settle(erasures=True)`, but leaving more of the processor to the work it waits for."""

    def settled():
        stats = caller.call("stats")
        return not (stats["indexLag"] or stats["pendingErasures"]) or time.sleep(0.2)

    eventually(settled, 600)


def texts(uuid, length):
    """The same for every version of a session. Each entry has a word that no other has."""
    chance = random.Random(uuid)
    words = _WORDS.split()
    return [f"{uuid}x{seq} {' '.join(chance.choices(words, k=12))}" for seq in range(length)]


@contextmanager
def refusable():
    """A write may go unanswered, or be told to try again. Any other failure is a bug."""
    try:
        with suppress(httpx.TransportError):
            yield
    except ToolError as error:
        if "again" not in str(error):
            raise


@contextmanager
def repeating(pool, *jobs, pause=0.01):
    """Do each job over and over, in a thread of the pool, and pass on its failure."""
    stopping = threading.Event()

    def repeat(job):
        while not stopping.wait(pause):
            job()

    running = [pool.submit(repeat, job) for job in jobs]
    try:
        yield
    finally:
        stopping.set()
        for future in running:
            future.result()
