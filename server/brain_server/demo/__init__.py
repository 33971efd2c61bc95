"""An invented team's history, for `brain local --demo`. It goes in by the same path as an upload."""

import tempfile
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path

import msgspec
from msgspec import Struct

from brain_server.access.caller import Caller
from brain_server.memory.lessons import quotation_in
from brain_server.services.brain import Brain
from brain_server.store.records import Content
from brain_server.store.sessions import Filters
from brain_sync.format import times
from brain_sync.format.edits import Edit
from brain_sync.format.redaction import Redactor
from brain_sync.format.replies import RecordKind
from brain_sync.format.sessions import Role
from brain_sync.publish.archives import save_plan
from brain_sync.publish.plan import Plan, Planned
from brain_sync.publish.preparing import Cutoff, Preparer
from brain_sync.publish.spool import SpoolWriter
from brain_sync.sources.base import Chat, Entry, Touch

REPOSITORIES = ["git.example.com/harbor/ferry-api", "git.example.com/harbor/timetable-web"]
SUGGESTIONS = [
    "I am new to ferry-api. What should I know?",
    "Resume the work on ferry-api.",
    'make test fails with ProgrammingError: relation "sailings" does not exist. Has anyone seen that?',
    "Has anyone tried a bigger connection pool for the webhook timeouts?",
    "Why is fares/rounding.py the way it is?",
]

_DISTILLED_UNTIL_DAYS_AGO = 1
_SUBAGENT_TOOL = "Task"  # a session calls it once at most, so its name serves as the call's id


class _Turn(Struct, forbid_unknown_fields=True):
    """A message, which has a `role`; a command, which has `run`; or a change to the file named by `edit`."""

    role: Role | None = None
    text: str = ""  # the message, the command's output, or the file's new lines
    tool: str = ""
    run: str = ""
    exit_code: int = 0
    edit: str = ""
    old: str = ""


class _Written(Struct, kw_only=True, forbid_unknown_fields=True):
    person: str
    repository: str = ""
    days_ago: float = 0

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


class _Lesson(_Written, kw_only=True):
    text: str
    session: str  # its title
    quote: str


class _History(Struct):
    sessions: list[_Session]
    records: list[_Record]
    lessons: list[_Lesson]


def load_demo(brain: Brain) -> None:
    """Fill an empty Brain that takes REPOSITORIES."""
    history = msgspec.toml.decode(files(__name__).joinpath("history.toml").read_bytes(), type=_History)
    _publish(brain, history.sessions)
    for record in history.records:
        brain.memory.write(_author(record), record.kind, record.project, record.content, record.at)
    _distil(brain, history.lessons)


def _publish(brain: Brain, sessions: Sequence[_Session]) -> None:
    with tempfile.TemporaryDirectory(dir=brain.publishing.inbox) as folder:
        preparer = Preparer(Redactor(), SpoolWriter(Path(folder)), Cutoff())
        plans: dict[str, Plan] = defaultdict(Plan)
        for session in sessions:
            plans[session.login].sessions += _planned(session, preparer)
        preparer.spool.flush()
        archive = Path(folder, "archive.zip")
        for login, plan in plans.items():
            save_plan(plan, archive)
            brain.publishing.take(login, archive)


def _distil(brain: Brain, lessons: Sequence[_Lesson]) -> None:
    """The latest session is left unread, so that `distill` has something to show."""
    sessions = brain.store.sessions
    for lesson in lessons:
        session = sessions.find(_uuid(lesson.session))
        content = Content(text=lesson.text, quotation=quotation_in(sessions, session, lesson.quote))
        brain.memory.write(_author(lesson), "rule", session.repository, content)
    read = sessions.browse(Filters(until=times.now() - _DISTILLED_UNTIL_DAYS_AGO * times.DAY), None)
    brain.store.distilling.mark({session.id: session.entry_count for session in read})


def _author(written: _Written) -> Caller:
    return Caller(written.login, written.person, "append")


def _planned(session: _Session, preparer: Preparer) -> Iterator[Planned]:
    chat = Chat(
        uuid=_uuid(session.title),
        cwd=None,
        is_subagent=bool(session.parent),
        parent_uuid=session.parent and _uuid(session.parent),
        parent_call=session.parent and _SUBAGENT_TOOL,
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
        at = start + number * times.MINUTE
        if turn.role:
            call = turn.tool if turn.tool == _SUBAGENT_TOOL else ""
            yield Entry(turn.role, turn.text.strip(), at, tool=turn.tool, call=call)
        elif turn.run:
            yield from _command(turn, at)
        else:
            yield from _edit(turn, at)


def _command(turn: _Turn, at: int) -> Iterator[Entry]:
    call = str(at)
    yield Entry(Role.TOOL_CALL, f"Bash\ncommand: {turn.run}", at, tool="Bash", call=call, command=turn.run)
    result = Entry(Role.TOOL_RESULT, turn.text, at, tool="Bash", call=call, exit_code=turn.exit_code)
    if turn.exit_code:
        result.status = "failed"
    yield result


def _edit(turn: _Turn, at: int) -> Iterator[Entry | Touch]:
    call = str(at)
    text = f"Edit\nfile_path: {turn.edit}\nold_string: {turn.old}\nnew_string: {turn.text}"
    edits = (Edit(turn.edit, turn.old, turn.text),)
    yield Entry(Role.TOOL_CALL, text, at, tool="Edit", call=call, edits=edits)
    yield Entry(Role.TOOL_RESULT, "The file has been updated.", at, tool="Edit", call=call)
    yield Touch(turn.edit, edited=True)


def _uuid(title: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, title))
