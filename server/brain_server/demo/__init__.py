"""An invented team's history, for `brain local --demo`. It goes in by the same path as an upload."""

import tempfile
import uuid
from collections import defaultdict
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

import msgspec
from msgspec import Struct

from brain_server.access.caller import Caller
from brain_server.services.brain import Brain
from brain_server.store.records import Content
from brain_sync.format import times
from brain_sync.format.redaction import Redactor
from brain_sync.format.replies import RecordKind
from brain_sync.format.sessions import Role, Status
from brain_sync.publish.archives import save_plan
from brain_sync.publish.plan import Plan, Planned
from brain_sync.publish.preparing import Cutoff, Preparer
from brain_sync.publish.spool import SpoolWriter
from brain_sync.sources.base import Chat, Entry, Touch

REPOSITORIES = ["git.example.com/harbor/ferry-api", "git.example.com/harbor/timetable-web"]
SUGGESTIONS = [
    "Resume the work on ferry-api.",
    "Has anyone tried a bigger connection pool for the webhook timeouts?",
    "Why is fares/rounding.py the way it is?",
    "How long is a seat held during checkout?",
]


class _Turn(Struct):
    role: Role
    text: str
    tool: str = ""
    status: Status = ""
    edited: str = ""


class _Written(Struct, kw_only=True):
    person: str
    repository: str = ""
    days_ago: float

    @property
    def login(self) -> str:
        return f"{self.person}@example.com"

    @property
    def project(self) -> str:
        return next((name for name in REPOSITORIES if name.endswith(f"/{self.repository}")), "")

    @property
    def at(self) -> int:
        return times.now() - round(self.days_ago * times.DAY)


class _Session(_Written, kw_only=True):
    title: str
    source: str
    branch: str = "main"
    parent: str = ""  # its title
    turns: list[_Turn]


class _Record(_Written, kw_only=True):
    kind: RecordKind
    content: Content


class _History(Struct):
    sessions: list[_Session]
    records: list[_Record]


def load_demo(brain: Brain) -> None:
    history = msgspec.toml.decode(files(__name__).joinpath("history.toml").read_bytes(), type=_History)
    with tempfile.TemporaryDirectory(dir=brain.publishing.inbox) as folder:
        preparer = Preparer(Redactor(), SpoolWriter(Path(folder)), Cutoff())
        plans: dict[str, Plan] = defaultdict(Plan)
        for session in history.sessions:
            plans[session.login].sessions += _planned(session, preparer)
        preparer.spool.flush()
        for login, plan in plans.items():
            save_plan(plan, Path(folder, "archive.zip"))
            brain.publishing.take(login, Path(folder, "archive.zip"))
    for record in history.records:
        author = Caller(record.login, record.person, "append")
        brain.memory.write(author, record.kind, record.project, record.content, record.at)


def _planned(session: _Session, preparer: Preparer) -> Iterator[Planned]:
    chat = Chat(
        uuid=_uuid(session.title),
        cwd=None,
        is_subagent=bool(session.parent),
        parent_uuid=session.parent and _uuid(session.parent),
        events=_events(session),
        title=session.title,
        branch=session.branch,
    )
    measure, spooled, _ = preparer.prepare(chat, session.source, 0)
    if measure:
        measure.header.repository = session.project
        yield Planned(measure.header, measure.entries, measure.bytes, spooled=spooled)


def _events(session: _Session) -> Iterator[Entry | Touch]:
    start = session.at
    for number, turn in enumerate(session.turns):
        # Each result comes straight after its call.
        call = {Role.TOOL_CALL: f"call {number}", Role.TOOL_RESULT: f"call {number - 1}"}.get(turn.role, "")
        at = start + number * times.MINUTE
        yield Entry(turn.role, turn.text.strip(), at, tool=turn.tool, call=call, status=turn.status)
        if turn.edited:
            yield Touch(turn.edited, edited=True)


def _uuid(title: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, title))
