"""A Brain with no server: filled through real archives, and administered by `brain` in this process."""

import sqlite3
from contextlib import closing, contextmanager
from dataclasses import dataclass

import msgspec
import psycopg
from typer.testing import CliRunner

from brain_server.cli import app
from brain_server.services.ingester import Ingester
from brain_server.settings import load_settings
from brain_server.store import Store, contents
from brain_server.store.bodies import unpack
from brain_server.store.branches import all_reports
from brain_server.store.forgetting import Identity
from brain_server.store.forks import all_marks
from brain_server.store.records import Content, StoredRecord
from brain_sync.format.archive import ArchivedSession, SessionLine, write_archive
from brain_sync.format.errors import BrainError
from brain_sync.format.protocol import BranchReport, MergedBranch
from brain_sync.format.sessions import EntryRef, FileRef, Role, SessionHeader, body_digest, entry_key
from tests.support.servers import WIDGET

ANA = "ana@example.com"
BEN = "ben@example.com"
MARCH = 1_772_614_800_000  # 2026-03-04T09:00:00Z


@dataclass
class Ran:
    output: str
    error: str  # what `brain` would print before it exits 1


def write_chat(path, uuid, *texts, tool="", files=(), at=MARCH, replace=False, **header):
    """An archive of one session, whose roles alternate, as a dry run writes it."""
    raw = [text.encode() for text in texts]
    refs = [
        EntryRef(
            entry_key(f"{uuid} {n}"), (Role.USER, Role.ASSISTANT)[n % 2], at + n, body_digest(text), tool
        )
        for n, text in enumerate(raw)
    ]
    header = {
        "source": "claude",
        "repository": WIDGET,
        "title": texts[0][:60],
        "version": f"v{len(texts)}",
    } | header
    session = SessionHeader(uuid=uuid, started_at=at, ended_at=at + len(texts), **header)
    line = SessionLine(session, len(refs), [FileRef(file, True, refs[-1].key) for file in files], replace)
    with path.open("wb") as file:
        write_archive(file, [ArchivedSession(line, refs)], set(raw), plain=True)
    return path


def files_holding(folder, text):
    return [path for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def tree(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


class Site:
    def __init__(self, folder, **settings):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.data = folder / "data"
        self.given = {
            "data_dir": self.data,
            "allowed_repositories": WIDGET,
            "embedding_model": "none",
        } | settings

    @property
    def settings(self):
        return load_settings(_env_file=None, **{name: value for name, value in self.given.items() if value})

    def attempt(self, *arguments, stdin=""):
        environment = {f"BRAIN_{name.upper()}": str(value) for name, value in self.given.items() if value}
        result = CliRunner().invoke(app, list(map(str, arguments)), input=stdin, env=environment)
        if result.exception and not isinstance(result.exception, BrainError):
            raise result.exception
        return Ran(result.output, str(result.exception or ""))

    def run(self, *arguments, stdin=""):
        ran = self.attempt(*arguments, stdin=stdin)
        assert not ran.error, f"{ran.output}{ran.error}"
        return ran.output

    def refusal(self, *arguments, stdin=""):
        ran = self.attempt(*arguments, stdin=stdin)
        assert ran.error, ran.output
        return f"{ran.output}{ran.error}"

    def store(self):
        return Store.open(self.settings)

    def publish(self, uuid, *texts, owner=ANA, **details):
        archive = write_chat(self.folder / "chat.zip", uuid, *texts, **details)
        with self.store() as store:
            return Ingester(self.settings, store).ingest(archive, owner)

    def forget(self, uuid, owner=ANA):
        with self.store() as store:
            store.forgetting.forget([Identity(owner, "claude", uuid)])

    def remember(self, text="", kind="fact", author=ANA, project=WIDGET, **content):
        record = StoredRecord(
            kind=kind,
            project=project,
            author=author,
            recorded_at=MARCH,
            received_at=MARCH + 5,
            content=Content(text=text, **content),
        )
        with self.store() as store, store.log.write() as write:
            return store.records.add(write, record)

    def retract(self, record, *, erase=False):
        with self.store() as store:
            if erase:
                store.records.erase(record)
            else:
                store.records.set_forgotten(record, True)

    def fill(self):
        """Some of everything that a Brain holds."""
        self.publish(
            "one",
            "Why is the queue slow?",
            "A lock.\r\nAnd 日本語 `too`.",
            files=["src/queue.py"],
            branch="main",
        )
        self.publish("scout", "Find the lock", "In drain()", is_subagent=True, parent_uuid="one", tool="Grep")
        self.publish("two", "Why is the queue slow?", "", owner=BEN, model="m", forked_from="elsewhere")
        with self.store() as store:
            store.branches.add(BranchReport(WIDGET, "main", [MergedBranch("fix/queue", MARCH)]))
        self.publish("gone", "A regretted question")
        self.forget("gone")
        old = self.remember("The queue holds 10 jobs", tags=("queue",))
        self.remember("The queue holds 20 jobs", author=BEN, supersedes=old.public_id)
        self.remember("Ben likes terse replies", "preference", BEN, "")
        self.remember(kind="checkpoint", task="Fix the queue", failed=("More workers",), next="Drop the lock")
        self.retract(self.remember("A withdrawn claim"))
        self.retract(self.remember("An erased claim"), erase=True)
        return self

    def contents(self):
        """All that users can tell apart, without the numbers that are one store's own."""

        def without(struct, *names):
            return {
                name: value for name, value in msgspec.structs.asdict(struct).items() if name not in names
            }

        with self.store() as store, store.database.snapshot() as connection:
            return {
                "mode": store.log.head().mode,
                "sessions": [
                    without(session, "id", "position", "revision")
                    | {
                        "entries": [
                            without(e, "session_id", "body_id")
                            for e in contents.entries_of(connection, session)
                        ]
                    }
                    | {"files": contents.files_of(connection, session)}
                    for session in contents.all_sessions(connection)
                ],
                "records": [without(record, "id", "position") for record in contents.all_records(connection)],
                "tombstones": sorted(contents.all_tombstones(connection)),
                "scrubbed": store.scrubbed.all(),
                "marks": list(all_marks(connection)),
                "branches": list(all_reports(connection)),
            }

    def uuids(self):
        return [session["uuid"] for session in self.contents()["sessions"]]

    def bodies(self):
        """Every stored text, whether or not a session holds it."""
        return [unpack(data) for (data,) in self.sql("SELECT data FROM bodies")]

    def sql(self, statement):
        with self._connection() as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    @contextmanager
    def _connection(self):
        url = self.given.get("database_url")
        with closing(
            psycopg.connect(url) if url else sqlite3.connect(self.data / "brain.sqlite")
        ) as connection:
            yield connection
            connection.commit()
