"""The writes that change what is stored, or that other writes depend on, and what each one promises."""

import itertools
from typing import NamedTuple

from brain_server.store.sessions import Filters
from brain_sync.format import protocol
from brain_sync.format.bodies import Body
from tests.chaos.team import refusable
from tests.support.servers import WIDGET, ToolError
from tests.support.sessions import START, archived
from tests.support.uploads import pack, upload

PAYROLL = "github.com/acme/payroll"
TAUGHT = "github.com/acme/taught"  # the one that is distilled, which stays short
REPOSITORIES = f"{WIDGET},{PAYROLL},{TAUGHT}"

_ENTRIES = 30
_READINGS = 5  # of one session, by ever newer readers


class Held(NamedTuple):
    """All that a correction can change in an entry."""

    body: str
    exit_code: int | None = None
    undone: bool = False


class Rewrites:
    """Each of `kinds` does its writes, and returns whether all were acknowledged."""

    def __init__(self, counts):
        self.counts = counts
        self.possible = {}  # each session's last acknowledged entries (None if absent), and any sent since
        self.merges = set()
        self.erased = set()
        self.lessons = {}  # the uuid of each one's session, by its id
        self.distilled = set()
        self.closed = set()
        self._numbers = itertools.count(2)
        self._readings = itertools.count()
        self.kinds = (
            self.correct,
            self.replace_document,
            self.fork,
            self.report_merge,
            self.offboard,
            self.distil,
            self.take_back_lesson,
            self.close,
        )

    def correct(self, caller):
        """A newer reader rewords every entry, gives it other structure, and finds one more near the start."""
        reader = next(self._numbers)
        session, reading = divmod(next(self._readings), _READINGS)
        turns = []
        for key in [0, *range(1_000, 1_001 + reading), *range(1, _ENTRIES)]:
            body = Body(f"entry {key} as reader {reader} has it", command=f"make {reader}")
            fields = {"key": key, "at": START, "exit_code": reader, "undone": (key + reading) % 2 == 0}
            turns.append(("user", body.joined(), fields))
        return self._publish(caller, f"reread{session}", turns, "corrections", reader_version=str(reader))

    def replace_document(self, caller):
        edition = next(self._numbers)
        turns = [("summary", f"section {n} of edition {edition}") for n in range(1 + edition % _ENTRIES)]
        header = {"source": "document", "version": str(edition), "replace": True}
        return self._publish(caller, "runbook", turns, "replaced documents", **header)

    def fork(self, caller):
        number = next(self._numbers)
        original = f"original{number}"
        turns = [("user", f"turn {n} of talk {number}", {"key": 10 * number + n}) for n in range(4)]
        return (
            self._publish(caller, original, turns[:3], "originals")
            and self._forget(caller, original)
            and self._publish(caller, f"fork{number}", turns, "forks of forgotten sessions", lost=3)
        )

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

    def distil(self, caller):
        uuid = f"distilled{next(self._numbers)}"
        if not self._teach(caller, uuid, repository=TAUGHT):
            return False
        with refusable():
            page = caller.call("distill", project=TAUGHT)
            while "no_record" not in page["signals"]:
                page = caller.call("distill", project=TAUGHT, done=page["anchor"])
            self.distilled.add(uuid)
            return self._count("distillings")
        return False

    def take_back_lesson(self, caller):
        """Its session is replaced by one that has the words further on, and is then forgotten."""
        uuid = f"regretted{next(self._numbers)}"
        turns = [("assistant", "Hello"), ("user", _ruling(uuid))]
        return (
            self._teach(caller, uuid)
            and self._publish(caller, uuid, turns, "replaced sessions", replace=True)
            and self._forget(caller, uuid)
        )

    def close(self, caller):
        """A session with a lesson and a subagent turns out to have run in another repository too."""
        uuid = f"moved{next(self._numbers)}"
        if not self._teach(caller, uuid):
            return False
        if not self._publish(caller, f"{uuid} helper", [("system", "Look")], "subagents", parent_uuid=uuid):
            return False
        with refusable():
            closing = {"source": "claude", "uuid": uuid, "repositories": [PAYROLL]}
            _succeeded(caller.http.post(protocol.CLOSE, json={"sessions": [closing]}))
            self.closed.add(uuid)
            return self._count("narrowed audiences")
        return False

    def check(self, store):
        sessions = {session.uuid: session for session in store.sessions.browse(Filters(), None)}
        for uuid, possible in self.possible.items():
            assert _held(store, sessions.get(uuid)) in possible, uuid
        assert self.merges <= {merge.at for merge in store.branches.of(WIDGET).merges}
        records = {record.public_id: record for record in store.records.all()}
        assert all(records[record_id].erased for record_id in self.erased)
        assert all(sessions[uuid].distilled == sessions[uuid].entry_count for uuid in self.distilled)
        assert all(PAYROLL in sessions[uuid].audience for uuid in self.closed)

        # Acknowledged or not, a session's change is all or nothing for its subagents and lessons.
        for session in sessions.values():
            assert not session.parent_uuid or session.audience == sessions[session.parent_uuid].audience
        for record_id, uuid in self.lessons.items():
            lesson = records[record_id]
            assert lesson.erased == (uuid not in sessions), uuid
            if not lesson.erased:
                assert set(lesson.audience) == set(sessions[uuid].audience), uuid
                assert _held(store, sessions[uuid])[lesson.content.quotation.seq].body == _ruling(uuid)

    def _teach(self, caller, uuid, **header):
        if not self._publish(caller, uuid, [("user", _ruling(uuid))], "sessions with a ruling", **header):
            return False
        with refusable():
            text = f"Leave {uuid} alone on Fridays"
            receipt = caller.call("remember", kind="rule", text=text, sessionId=uuid, quote=_ruling(uuid))
            self.lessons[receipt["recordId"]] = uuid
            return self._count("lessons")
        return False

    def _forget(self, caller, uuid):
        self.possible[uuid].append(None)
        with refusable():
            caller.call("forget", sessionId=uuid)
            self.possible[uuid] = [None]
            return True
        return False

    def _publish(self, caller, uuid, turns, what, lost=0, **header):
        session, _ = archived(uuid, turns, **header)
        bodies = [turn[1] for turn in turns]
        sent = [
            Held(body, ref.exit_code, ref.undone) for body, ref in zip(bodies, session.entries, strict=True)
        ]
        self.possible.setdefault(uuid, [None]).append(sent[lost:])
        with refusable():
            _succeeded(upload(caller, pack([session], bodies)))
            self.possible[uuid] = [sent[lost:]]
            return self._count(what)
        return False

    def _count(self, what):
        self.counts[f"acknowledged {what}"] += 1
        return True


def _ruling(uuid):
    return f"We never deploy the {uuid} service on a Friday afternoon"


def _held(store, session):
    if not session:
        return None
    return [
        Held(Body(entry.text, entry.command).joined(), entry.exit_code, entry.undone)
        for entry in store.sessions.transcript(session.id)
    ]


def _succeeded(response):
    if not response.is_success:
        raise ToolError(f"HTTP {response.status_code}: {response.text}")
