"""Laying out agents' stores in a scratch home, and reading them back as the publisher does."""

import hashlib
import json
import pickle
import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import zstandard

from brain_sync.sources import SOURCES
from brain_sync.sources.base import Chat, Damage, Entry, Touch

CASES = Path(__file__).parent / "cases"


@dataclass
class Read:
    chat: Chat
    entries: list[Entry]
    touches: list[Touch]

    @property
    def said(self):
        return [(entry.role.value, entry.text) for entry in self.entries]

    @property
    def ids(self):
        return [entry.id for entry in self.entries]

    @property
    def outcomes(self):
        return [(entry.call, entry.status) for entry in self.entries if entry.role == "tool_result"]

    @property
    def undone(self):
        return [entry.text for entry in self.entries if entry.undone]

    @property
    def edits(self):
        return [edit for entry in self.entries for edit in entry.edits]

    @property
    def folders(self):
        return {place.folder for place in self.chat.places}

    @property
    def runs(self):
        """The command, exit code and status of each result that answers a command."""
        commands = {entry.call: entry.command for entry in self.entries if entry.command}
        results = [entry for entry in self.entries if entry.role == "tool_result" and entry.call in commands]
        return [(commands[result.call], result.exit_code, result.status) for result in results]

    def texts(self, role):
        return [entry.text for entry in self.entries if entry.role == role]


def read_transcript(transcript, damage):
    for chat in pickle.loads(pickle.dumps(transcript)).read(damage):
        events = list(chat.events)
        entries = [event for event in events if isinstance(event, Entry)]
        entries = [entry for entry in entries if entry.text.strip() or entry.role == "tool_result"]
        ids = [entry.id for entry in entries if entry.id]
        assert len(ids) == len(set(ids))
        if entries:
            yield Read(chat, entries, [event for event in events if isinstance(event, Touch)])


def read_all(damage=None):
    """Every session in the home folder, by uuid."""
    damage = Damage() if damage is None else damage
    sessions = {}
    for source in SOURCES:
        for transcript in source.discover(damage):
            for read in read_transcript(transcript, damage):
                assert read.chat.uuid not in sessions
                sessions[read.chat.uuid] = read
    return sessions


def read_one(damage=None):
    (read,) = read_all(damage).values()
    return read


def jsonl(*records):
    return b"".join(r if isinstance(r, bytes) else json.dumps(r).encode() + b"\n" for r in records)


def write(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(jsonl(*records))
    return path


def slug(folder):
    return re.sub(r"[^A-Za-z0-9]+", "-", str(folder)).strip("-")


def md5(folder):
    return hashlib.md5(str(folder).encode()).hexdigest()


def lay_out(case, home, repo):
    """Copy a case into a home folder, as cases/README.md describes."""
    for source in sorted(path for path in (case / "home").rglob("*") if path.is_file()):
        name = str(source.relative_to(case / "home"))
        target = home / name.replace("{{REPO_MD5}}", md5(repo)).replace("{{REPO_SLUG}}", slug(repo))
        body = source.read_bytes().replace(b"{{REPO}}", bytes(repo))
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.suffix == ".sql":
            with closing(sqlite3.connect(target.with_suffix(""))) as database:
                database.executescript(f"PRAGMA synchronous = OFF; {body.decode()}")
        elif target.suffix == ".plain":
            target.with_suffix("").write_bytes(zstandard.compress(body))
        else:
            target.write_bytes(body)
