"""Records, what is current among them, and the briefings made of records and transcripts."""

from dataclasses import dataclass, field

from brain_server.access.caller import Caller
from brain_server.memory import writing
from brain_server.memory.items import order, parts
from brain_server.search.embedding import Embedder
from brain_server.search.searcher import Searcher
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.records import Content, StoredRecord
from brain_server.store.sessions import Filters
from brain_sync.format import times
from brain_sync.format.replies import Briefing, Health, HistoryReply, Receipt, Record, RecordKind, Signal
from brain_sync.format.text import NOTICE


@dataclass(frozen=True)
class Decision:
    record: Record
    replaced: list[Record] = field(default_factory=list)


@dataclass(frozen=True)
class Overview:
    dead_ends: list[Record]
    decisions: list[Decision]
    conflicts: list[tuple[Record, Record]]


class Memory:
    def __init__(
        self, settings: Settings, store: Store, searcher: Searcher, embedder: Embedder | None
    ) -> None:
        self._settings, self._store = settings, store

    def write(
        self, caller: Caller, kind: RecordKind, project: str, content: Content, recorded_at: int | None = None
    ) -> Receipt:
        record = writing.draft(self._settings, self._store, caller, kind, project, content, recorded_at)
        with self._store.log.write() as write:
            self._store.records.add(write, record)
        return Receipt(outcome="stored", record_id=record.public_id)

    def forget(self, caller: Caller, record_id: str, *, undo: bool = False, erase: bool = False) -> Receipt:
        return writing.forget(self._store, caller, record_id, undo=undo, erase=erase)

    def resume(
        self,
        caller: Caller,
        project: str,
        *,
        branch: str = "",
        person: str = "",
        since: str = "",
        budget: int = 4000,
        exclude_session: str = "",
    ) -> Briefing:
        return self._plain(caller, project, budget)

    def context(self, caller: Caller, task: str, project: str = "", budget: int = 4000) -> Briefing:
        return self._plain(caller, project, budget)

    def recall(self, caller: Caller, query: str, project: str = "", budget: int = 4000) -> Briefing:
        return self._plain(caller, project, budget)

    def before_you_try(self, caller: Caller, approach: str, project: str = "") -> Briefing:
        return self._plain(caller, project, 4000)

    def why(self, caller: Caller, file: str, project: str = "") -> Briefing:
        return self._plain(caller, project, 4000)

    def history(
        self,
        caller: Caller,
        project: str = "",
        *,
        kind: str = "",
        tag: str = "",
        since: int | None = None,
        limit: int = 20,
        cursor: str = "",
    ) -> HistoryReply:
        return HistoryReply(records=[_shown(record) for record in self._visible(caller, project)[:limit]])

    def matching(self, caller: Caller, query: str, filters: Filters, limit: int) -> list[Record]:
        return []

    def health(self, caller: Caller) -> list[Health]:
        return []

    def overview(self, caller: Caller, project: str) -> Overview:
        return Overview([], [], [])

    def _visible(self, caller: Caller, project: str) -> list[StoredRecord]:
        name = project and self._store.names.project(project)
        found = [r for r in self._store.records.all() if not r.forgotten and name in ("", r.project)]
        found = [r for r in found if r.kind != "preference" or r.author == caller.actor]
        return sorted(found, key=order, reverse=True)

    def _plain(self, caller: Caller, project: str, budget: int) -> Briefing:
        lines = [f"- {r.author}: {_shown(r).text}" for r in self._visible(caller, project)]
        markdown = "\n".join([NOTICE, *lines])[: 4 * budget]
        return Briefing(markdown=markdown, signals=[] if lines else [Signal.NO_RECORD], anchor="")


def _shown(record: StoredRecord) -> Record:
    return Record(
        record_id=record.public_id,
        kind=record.kind,
        text="\n".join(text for _, text in parts(record)),
        author=record.author,
        recorded_at=times.iso(record.recorded_at),
        status="current",
    )
