"""Records, what is current among them, and the briefings made of records and transcripts."""

import threading

from brain_server.access.caller import Caller
from brain_server.memory import health, listing, overview, receipts, writing
from brain_server.memory.briefings import DEFAULT_BUDGET, Briefer
from brain_server.memory.index import Scope
from brain_server.memory.ledger import Ledger
from brain_server.memory.meaning import Meaning
from brain_server.memory.overview import Decision, Overview
from brain_server.memory.transcripts import Transcripts
from brain_server.search.embedding import Embedder
from brain_server.search.searcher import Searcher
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.log import ChangeKind
from brain_server.store.records import Content
from brain_server.store.sessions import Filters, Tally
from brain_sync.format import times
from brain_sync.format.errors import InvalidError
from brain_sync.format.replies import Briefing, Health, HistoryReply, Receipt, Record, RecordKind

__all__ = ["Decision", "Memory", "Overview"]


class Memory:
    """Safe to share between threads. It reads the records on first use.

    A `project` is as the caller typed it, and an empty string means that an argument was not given.
    """

    def __init__(
        self, settings: Settings, store: Store, searcher: Searcher, embedder: Embedder | None
    ) -> None:
        self._settings, self._store = settings, store
        self._ledger = Ledger(store, Meaning(embedder))
        self._briefer = Briefer(store, self._ledger, Transcripts(store, searcher), settings.base_url)
        # A writer needs a second connection while it holds the store's lock, so the others wait without one.
        self._writing = threading.Lock()
        self._holdings: dict[str, tuple[tuple[str, int], health.Holdings]] = {}
        self._tallies: tuple[tuple[str, int], dict[str, Tally]] = (("", 0), {})

    def catch_up(self) -> None:
        """Read the log now, not at the next call: to warm up, or to drop text that was erased elsewhere."""
        with self._ledger.view(""):
            pass

    def write(
        self, caller: Caller, kind: RecordKind, project: str, content: Content, recorded_at: int | None = None
    ) -> Receipt:
        draft = writing.draft(self._settings, self._store, caller, kind, project, content, recorded_at)
        self.catch_up()  # the slow part, if there is one, is done before other writers are held up
        with self._writing, self._store.log.write() as write:
            with self._ledger.view(caller.actor, draft.project) as view:
                if held := receipts.duplicate_of(view, draft):
                    return Receipt(
                        outcome="duplicate", record_id=held.public_id, note="You already recorded this."
                    )
            self._store.records.add(write, draft)
        with self._ledger.view(caller.actor, draft.project) as view:
            return receipts.receipt(view, draft.public_id)

    def forget(self, caller: Caller, record_id: str, *, undo: bool = False, erase: bool = False) -> Receipt:
        receipt = writing.forget(self._store, caller, record_id, undo=undo, erase=erase)
        self.catch_up()
        return receipt

    def resume(
        self,
        caller: Caller,
        project: str,
        *,
        branch: str = "",
        person: str = "",
        since: str = "",
        budget: int = DEFAULT_BUDGET,
        exclude_session: str = "",
    ) -> Briefing:
        """`exclude_session` is the client's id of the calling session."""
        if not project.strip():
            raise InvalidError("resume needs a project. Give its Git origin, such as github.com/acme/api.")
        return self._briefer.resume(
            caller,
            self._project(project),
            branch=branch,
            person=person,
            since=since,
            budget=budget,
            exclude_session=exclude_session,
        )

    def context(self, caller: Caller, task: str, project: str = "", budget: int = DEFAULT_BUDGET) -> Briefing:
        return self._briefer.topic(caller, task, self._project(project), budget, for_task=True)

    def recall(self, caller: Caller, query: str, project: str = "", budget: int = DEFAULT_BUDGET) -> Briefing:
        return self._briefer.topic(caller, query, self._project(project), budget, for_task=False)

    def before_you_try(self, caller: Caller, approach: str, project: str = "") -> Briefing:
        return self._briefer.before_you_try(caller, approach, self._project(project))

    def why(self, caller: Caller, file: str, project: str = "") -> Briefing:
        return self._briefer.why(caller, file, self._project(project))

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
        wanted = listing.Wanted(self._project(project), kind, tag, since or 0)
        with self._ledger.view(caller.actor, wanted.project) as view:
            return listing.history(view, wanted, max(1, limit), cursor)

    def matching(self, caller: Caller, query: str, filters: Filters, limit: int) -> list[Record]:
        """Current records for a search, with short texts."""
        with self._ledger.view(caller.actor) as view:
            if not any(shelf.records for shelf in view.shelves):
                return []
            names = self._store.names
            projects = None
            if filters.repository:
                projects = {
                    names.repositories.current(name)
                    for name in names.repositories_matching(filters.repository)
                }
            scope = Scope(
                projects,
                since=filters.since or 0,
                until=times.LATEST if filters.until is None else filters.until,
            )
            people = {names.people.current(filters.person.strip().lower())} if filters.person else None
            return listing.matching(view, query, scope, filters, people, limit)

    def health(self) -> list[Health]:
        """Of each repository that holds something, the least healthy first."""
        with self._ledger.view("") as view:
            shelf, tallies = view.team.shelf, self._session_tallies(view.epoch)
            scores = []
            for name in {*tallies, *filter(shelf.timeline, shelf.changes)} - {""}:
                version, held = (view.epoch, shelf.changes[name]), self._holdings.get(name)
                if not held or held[0] != version:
                    self._holdings[name] = version, health.holdings(view, name)
                scores.append(health.score(name, self._holdings[name][1], tallies.get(name), view.now))
        return sorted(scores, key=lambda one: (one.score, one.repository))

    def overview(self, caller: Caller, project: str) -> Overview:
        name = self._store.names.project(project)
        with self._ledger.view(caller.actor) as view:
            return overview.overview(view, name)

    def _project(self, spelling: str) -> str:
        return self._store.names.project(spelling) if spelling.strip() else ""

    def _session_tallies(self, epoch: str) -> dict[str, Tally]:
        version = (epoch, self._store.log.latest(ChangeKind.SESSION))
        if self._tallies[0] != version:
            self._tallies = (
                version,
                {tally.name: tally for tally in self._store.sessions.tallies("repository")},
            )
        return self._tallies[1]
