"""The writes that change what is stored, or that other writes depend on, and what each one promises."""

import itertools

from brain_server.store.sessions import Filters
from brain_sync.format import protocol
from tests.chaos.team import refusable
from tests.support.servers import WIDGET, ToolError
from tests.support.sessions import START, archived
from tests.support.uploads import pack, upload

_ENTRIES = 30


class Rewrites:
    """Each method does one write, and returns whether it was acknowledged."""

    def __init__(self, counts):
        self.counts = counts
        self.possible = {}  # each session's last acknowledged texts (None if it is absent), and any sent since
        self.merges = set()
        self.erased = set()
        self._numbers = itertools.count(2)
        self._readings = itertools.count()
        self.kinds = (self.correct, self.replace_document, self.fork, self.report_merge, self.offboard)

    def correct(self, caller):
        """A newer reader rewords every entry, and finds one more near the start."""
        reader = next(self._numbers)
        reading = next(self._readings)
        keys = [0, *range(1_000, 1_001 + reading % 5), *range(1, _ENTRIES)]
        turns = [
            ("user", f"entry {key} as reader {reader} has it", {"key": key, "at": START}) for key in keys
        ]
        return self._publish(
            caller, f"reread{reading // 5}", turns, "corrections", reader_version=str(reader)
        )

    def replace_document(self, caller):
        edition = next(self._numbers)
        turns = [("summary", f"section {n} of edition {edition}") for n in range(1 + edition % _ENTRIES)]
        header = {"source": "document", "version": str(edition), "replace": True}
        return self._publish(caller, "runbook", turns, "replaced documents", **header)

    def fork(self, caller):
        number = next(self._numbers)
        turns = [("user", f"turn {n} of talk {number}", {"key": 10 * number + n}) for n in range(4)]
        if not self._publish(caller, original := f"original{number}", turns[:3], "originals"):
            return False
        self.possible[original].append(None)
        with refusable():
            caller.call("forget", sessionId=original)
            self.possible[original] = [None]
            return self._publish(caller, f"fork{number}", turns, "forks of forgotten sessions", lost=3)
        return False

    def report_merge(self, caller):
        at = next(self._numbers)
        report = {"repository": WIDGET, "defaultBranch": "main", "merged": [{"branch": "fix", "at": at}]}
        with refusable():
            _succeeded(caller.http.post(protocol.BRANCHES, json=report))
            self.merges.add(at)
            return self._count("merges")
        return False

    def offboard(self, caller):
        with refusable():
            text = f"Parting word number {next(self._numbers)}"
            record = caller.call("remember", project=WIDGET, text=text)["recordId"]
            _succeeded(caller.http.post(protocol.FORGET, json={"person": "ben", "confirmed": [record]}))
            self.erased.add(record)
            return self._count("offboardings")
        return False

    def check(self, store):
        stored = {session.uuid: session.id for session in store.sessions.browse(Filters(), None)}
        for uuid, possible in self.possible.items():
            texts = (
                [entry.text for entry in store.sessions.transcript(stored[uuid])] if uuid in stored else None
            )
            assert texts in possible, uuid
        assert self.merges <= {merge.at for merge in store.branches.of(WIDGET).merges}
        assert self.erased <= {record.public_id for record in store.records.all() if record.erased}

    def _publish(self, caller, uuid, turns, what, lost=0, **header):
        session, _ = archived(uuid, turns, **header)
        texts = [turn[1] for turn in turns]
        self.possible.setdefault(uuid, [None]).append(texts[lost:])
        with refusable():
            _succeeded(upload(caller, pack([session], texts)))
            self.possible[uuid] = [texts[lost:]]
            return self._count(what)
        return False

    def _count(self, what):
        self.counts[f"acknowledged {what}"] += 1
        return True


def _succeeded(response):
    if not response.is_success:
        raise ToolError(f"HTTP {response.status_code}: {response.text}")
