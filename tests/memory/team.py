"""A team's memory in this process, called the way the tools call it."""

import os

import msgspec

from brain_server.access.caller import Caller
from brain_server.api.mcp import TOOLS
from brain_server.memory import Memory
from brain_server.memory.markdown import DEFAULT_BUDGET, as_reply
from brain_server.memory.records import AllRecords
from brain_server.search.models import Models
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.log import Head
from brain_server.store.records import Content, StoredRecord
from brain_sync.format import times
from brain_sync.format.protocol import BranchReport, MergedBranch

API = "github.com/acme/api"


def settings_in(folder, **overrides):
    return Settings(_env_file=None, data_dir=folder, allowed_repositories="github.com/acme/*", **overrides)


def caller(name, level="append"):
    if isinstance(name, Caller):
        return name
    login = name if "@" in name or ":" in name else f"{name}@example.com"
    return Caller(login, name.partition("@")[0].title(), level)


def record(number, author, kind, project, at, content):
    return StoredRecord(
        id=number,
        position=number,
        kind=kind,
        project=project,
        author=caller(author).actor,
        recorded_at=at,
        received_at=at,
        content=content,
    )


def unstored(records):
    """The records as memory would hold them, for tests that need too many sets to give each a store."""
    return AllRecords().changed(Head("0", "team", len(records), 0), records)


def models_from_environment():
    return Models(
        *(os.environ.get(f"BRAIN_{kind}_MODEL", "none") for kind in ("EMBEDDING", "SENTENCE"))
    ).wait()


class Team:
    def __init__(self, settings, searcher):
        self.settings, self.store = settings, Store.open(settings)
        self._searcher = searcher
        self.memory = self.another_server()

    def another_server(self):
        return Memory(self.settings, self.store, self._searcher)

    def restart(self):
        self.memory = self.another_server()

    def write(self, who, kind, project=API, days_ago=None, **fields):
        at = None if days_ago is None else times.now() - round(days_ago * times.DAY)
        return self.memory.write(caller(who), kind, project, msgspec.convert(fields, Content), at)

    def remember(self, who, text, kind="fact", **more):
        return self.write(who, kind, text=text, **more)

    def note(self, who, text, **more):
        return self.write(who, "note", text=text, **more)

    def checkpoint(self, who, task, **more):
        return self.write(who, "checkpoint", task=task, **more)

    def knowledge(self, who):
        return self.memory.knowledge(caller(who))

    def call(self, who, tool, *subject, **more):
        """What the tool's function returns. For a briefing that is the typed one."""
        return TOOLS[tool].function(self.knowledge(who), *subject, **more)

    def ask(self, who, tool, *subject, project=API, budget=DEFAULT_BUDGET, **more):
        briefing = self.call(who, tool, *subject, project=project, **more)
        return as_reply(briefing, "http://brain", budget)

    def merge(self, branch, days_ago=0):
        at = times.now() - round(days_ago * times.DAY)
        self.store.branches.add(BranchReport(API, "main", [MergedBranch(branch, at)]))

    def history(self, who, **more):
        return self.call(who, "history", **{"project": API} | more).records

    def close(self):
        self.store.close()
