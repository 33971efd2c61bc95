"""Records, and the briefings that are made of records and sessions.

    question ─▶ evidence: what this caller may see ─▶ Briefing ─▶ Markdown, or HTML
                    ▲
                currency: which records still stand

docs/architecture.md says which part does what.
"""

import threading
from collections.abc import Hashable
from functools import lru_cache

from brain_server.access.caller import Caller
from brain_server.access.view import View
from brain_server.memory.briefing import Briefing
from brain_server.memory.briefings import (
    about,
    before_you_try,
    digest,
    health,
    history,
    lines,
    overview,
    recall,
    receipts,
    resume,
    why,
)
from brain_server.memory.briefings.history import Chain
from brain_server.memory.briefings.lines import Run
from brain_server.memory.currency import Judge
from brain_server.memory.evidence import files
from brain_server.memory.evidence.knowledge import Knowledge
from brain_server.memory.records import writing
from brain_server.memory.records.following import RecordFollower
from brain_server.memory.records.visible import VisibleRecords
from brain_server.search.searcher import Searcher
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.records import Content
from brain_server.store.sessions import Filters
from brain_sync.format import times
from brain_sync.format.errors import InvalidError, NotFoundError
from brain_sync.format.paths import file_name
from brain_sync.format.replies import Health, HistoryReply, Receipt, Record, RecordKind

_MOST_KEPT_HOLDINGS = 20_000


class Memory:
    """Safe to share between threads. It reads the records on first use.

    A `project` is as the caller typed it, and an empty string means that an argument was not given.
    """

    def __init__(self, settings: Settings, store: Store, searcher: Searcher) -> None:
        self._settings, self._store, self._searcher = settings, store, searcher
        self._follower = RecordFollower(store)
        # A writer needs a second connection while it holds the store's lock, so the others wait without one.
        self._writing = threading.Lock()
        self._holdings: dict[Hashable, health.Holdings] = {}
        # A judge keeps the texts that it has read, so a new one takes over whenever a record is removed.
        self._judge = lru_cache(1)(lambda _last_removal: Judge())

    def catch_up(self) -> None:
        """Read the log now, not at the next call: to warm up, or to drop text that was erased elsewhere."""
        self._judge(self._follower.latest().last_removal)

    def write(
        self, caller: Caller, kind: RecordKind, project: str, content: Content, recorded_at: int | None = None
    ) -> Receipt:
        draft = writing.draft(self._settings, self._store, caller, kind, project, content, recorded_at)
        self.catch_up()  # the slow part, if there is one, is done before other writers are held up
        with self._writing, self._store.log.write() as write:
            if held := receipts.duplicate_of(self._knowledge(caller, draft.project), draft):
                return Receipt(
                    outcome="duplicate", record_id=held.public_id, note="You already recorded this."
                )
            writing.check_rate(self._settings, self._store, draft)
            self._store.records.add(write, draft)
        return receipts.receipt(self._knowledge(caller, draft.project), draft.public_id)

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
        exclude_session: str = "",
    ) -> Briefing:
        """`exclude_session` is the client's id of the calling session."""
        if not project.strip():
            raise InvalidError("resume needs a project. Give its Git origin, such as github.com/acme/api.")
        return resume.resume(
            self._knowledge(caller, project),
            branch=branch.strip(),
            person=person.strip(),
            since=since,
            exclude_session=exclude_session,
        )

    def context(self, caller: Caller, task: str, project: str = "") -> Briefing:
        return recall.context(self._knowledge(caller, project), _required(task, "task"))

    def recall(self, caller: Caller, query: str, project: str = "") -> Briefing:
        return recall.recall(self._knowledge(caller, project), _required(query, "query"))

    def before_you_try(self, caller: Caller, approach: str, project: str = "") -> Briefing:
        return before_you_try.before_you_try(
            self._knowledge(caller, project), _required(approach, "approach")
        )

    def why(self, caller: Caller, file: str, project: str = "", code: str = "") -> Briefing:
        """`code` is lines of the file, or with no file a unified diff."""
        knowledge, path = self._knowledge(caller, project), files.without_line_numbers(file)
        if not code.strip():
            _required(file_name(path), "file")
            return why.why_file(knowledge, path)
        added = {} if path else lines.added_lines(code)
        return lines.why_diff(knowledge, added) if added else lines.why_lines(knowledge, path, code)

    def blame(self, caller: Caller, file: str, code: str, project: str = "") -> list[Run]:
        return lines.blame(self._knowledge(caller, project), file, code)

    def about(self, caller: Caller, name: str, project: str = "") -> Briefing:
        return about.about(self._knowledge(caller, project), _required(name, "name").strip())

    def digest(
        self,
        caller: Caller,
        project: str = "",
        *,
        person: str = "",
        tag: str = "",
        since: str = "",
        until: str = "",
        room: int | None = None,
    ) -> Briefing:
        """`since` is a date or an anchor. What could not be shown in `room` characters is not looked up."""
        wanted = history.Wanted(self._person(person), tag=tag.strip())
        return digest.digest(self._knowledge(caller, project), wanted, since.strip(), until.strip(), room)

    def overview(self, caller: Caller, project: str) -> Briefing:
        return overview.overview(self._knowledge(caller, _required(project, "project")))

    def history(
        self,
        caller: Caller,
        project: str = "",
        *,
        person: str = "",
        kind: str = "",
        tag: str = "",
        since: int | None = None,
        limit: int = 20,
        cursor: str = "",
    ) -> HistoryReply:
        wanted = history.Wanted(self._person(person), kind, tag.strip(), since or 0)
        return history.history(self._knowledge(caller, project), wanted, max(1, limit), cursor)

    def chain(self, caller: Caller, record_id: str) -> Chain:
        knowledge = self._knowledge(caller)
        if not (record := knowledge.records.get(record_id.strip().lower())):
            raise NotFoundError("There is no such record. It may have been forgotten.")
        return history.chain(knowledge, record)

    def matching(self, caller: Caller, query: str, filters: Filters, limit: int) -> list[Record]:
        """Current records for a search, with short texts."""
        return history.matching(self._knowledge(caller), query, filters, limit)

    def health(self, caller: Caller = Caller("", "", "read")) -> list[Health]:  # noqa: B008
        """Of each repository that holds something, the least healthy first."""
        knowledge = self._knowledge(caller)
        shared, sessions = (
            knowledge.records.shared,
            knowledge.view.sessions.latest_by_week(knowledge.now, health.WEEKS),
        )
        scores = []
        for name in {*sessions, *(name for name in shared.projects if name and shared.of(name).records)}:
            key = (
                name,
                knowledge.records.version(name),
                times.day(knowledge.now),
                knowledge.places.version,
            )
            if not (held := self._holdings.get(key)):
                if len(self._holdings) > _MOST_KEPT_HOLDINGS:
                    self._holdings = {}
                held = self._holdings[key] = health.holdings(knowledge, name)
            scores.append(health.health(knowledge, name, held, sessions.get(name, [])))
        return sorted(scores, key=lambda one: (one.score, one.repository))

    def _knowledge(self, caller: Caller, project: str = "") -> Knowledge:
        view = View(self._store, caller)
        name = view.names.project_to_read(project) if project.strip() else ""
        everything = self._follower.latest()
        records = VisibleRecords(everything, self._person(caller.actor), caller.rights, name)
        judge = self._judge(everything.last_removal)
        return Knowledge(view, self._searcher, records, self._follower.places(), judge, name, times.now())

    def _person(self, spelling: str) -> str:
        return self._store.names.people.current(spelling.strip().casefold())


def _required(text: str, argument: str) -> str:
    if not text.strip():
        raise InvalidError(f"{argument} is empty. Say what you want to know about.")
    return text
