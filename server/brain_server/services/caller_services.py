"""All that tools and pages can reach: Brain's services, each acting for one caller."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, tzinfo
from typing import Concatenate, ParamSpec, Self, TypeVar

from starlette.requests import HTTPConnection

from brain_server.access.caller import Caller
from brain_server.access.gate import visit
from brain_server.access.view import View
from brain_server.memory import corrections
from brain_server.memory.briefing import Briefing
from brain_server.memory.knowledge import Knowledge
from brain_server.memory.writing import Proposal
from brain_server.services.brain import Brain
from brain_server.services.finding import check_query
from brain_server.services.publishing import access_of
from brain_server.store.audit import HINT, AuditRecord
from brain_server.store.records import StoredRecord
from brain_server.store.sessions import StoredSession
from brain_server.store.uploads import Upload
from brain_sync.format.errors import BrainError, NotFoundError
from brain_sync.format.protocol import Hello
from brain_sync.format.replies import (
    Access,
    BrowseReply,
    HistoryReply,
    Receipt,
    Record,
    SearchReply,
    Session,
    SessionPage,
    Signal,
)

P = ParamSpec("P")
R = TypeVar("R")


class Services:
    """Made for each request. It hands out neither the store nor a way to act as someone else."""

    def __init__(self, brain: Brain, caller: Caller, audit_record: AuditRecord) -> None:
        self._brain = brain
        self._view = View(brain.store, caller)
        self.caller = caller
        self.audit_record = audit_record
        self.settings = brain.settings
        self.publishing = brain.publishing
        self.names = self._view.names
        self.sessions = self._view.sessions
        self.zone: tzinfo = UTC  # the reader's, if their request says

        bind = self._bind
        self.search = bind(brain.finding.search)
        self.browse = bind(brain.reading.browse)
        self.open_session = bind(brain.reading.open)
        self.read_session = bind(brain.reading.read)
        self.stats = bind(brain.statistics.stats)
        self.coverage = bind(brain.statistics.repositories)

        self.write = bind(brain.memory.write)
        self.health = bind(brain.memory.health)

        self.may_forget = bind(brain.forgetting.may_forget)
        self.forget_session = bind(brain.forgetting.forget_session)
        self.forget_many = bind(brain.forgetting.forget_many)
        self.forget_record = bind(brain.memory.forget)

        self.audit_page = bind(brain.requests.page)
        self.audit_counts = bind(brain.requests.counts)
        self.audit_timings = bind(brain.requests.timings)
        self.audit_slowest = bind(brain.requests.slowest)
        self.helpfulness = bind(brain.requests.helpfulness)

    @classmethod
    def of(cls, request: HTTPConnection) -> Self:
        current = visit(request)
        return cls(request.app.state.brain, current.caller, current.record)

    def note_question(self, text: str, name: str = "query") -> None:
        """Put a search, or a question for a briefing, in the audit. Raises if it is empty or too long."""
        self.audit_record.query = text
        check_query(self.settings, text, name)

    def note_project(self, project: str) -> None:
        """Put in the audit which repository was asked about, if the name fits one."""
        if project.strip():
            with suppress(BrainError):
                self.audit_record.project = self.names.project_to_read(project)

    def access(self) -> Access:
        return access_of(self.settings, self.caller, self.names.scope)

    def hello(self) -> Hello:
        readers = self._brain.identities.rights_file.rules.readers_known_to(self.caller.rights)
        return self.publishing.hello(self.caller, readers)

    def ask(
        self, function: Callable[Concatenate[Knowledge, P], R], *arguments: P.args, **options: P.kwargs
    ) -> R:
        """Call a tool, or any other function of what this caller may know."""
        with self._brain.follower.answering():
            knowledge = self._brain.memory.knowledge(self.caller, self.zone)
            return self._audited(function(knowledge, *arguments, **options))

    def close_task(self, record_id: str, state: str = "") -> Receipt:
        """Close the one task whose latest checkpoint this is."""
        return self._change(corrections.close_task, record_id, state)

    def correct(self, statement_id: str, version: str, text: str) -> Receipt:
        """Replace a statement, unless it has changed since a page showed that version."""
        return self._change(corrections.correct, statement_id, version, text)

    def strike(self, statement_id: str, version: str) -> Receipt:
        """Take a statement back, unless it has changed since a page showed that version."""
        return self._change(corrections.strike, statement_id, version)

    def settle(self, side_id: str, version: str) -> Receipt:
        """Keep one side of a dispute, unless its sides have changed since a page showed that version."""
        return self._change(corrections.settle, side_id, version)

    def confined_to(self, project: str) -> "Services":
        """As for a reader of this one repository, for text that will be kept in it."""
        name = self.names.project_to_read(project)
        rights = replace(
            self.caller.rights, confinements=self.caller.rights.confinements | {frozenset({name})}
        )
        confined = Services(self._brain, replace(self.caller, rights=rights), self.audit_record)
        confined.zone = self.zone
        return confined

    def mark_distilled(self, entries_read: Mapping[int, int]) -> None:
        """Note for the whole team how many entries of each session, by its id, have been read."""
        self.caller.require("append", "distilling")
        visible = self.sessions.by_ids(entries_read.keys())
        self._brain.store.distilling.mark({session_id: entries_read[session_id] for session_id in visible})

    def shown_sessions(self, stored: list[StoredSession]) -> list[Session]:
        """The sessions as a reply shows them."""
        return self._audited(self._brain.views.sessions(stored, self._view))

    def record(self, record_id: str) -> StoredRecord:
        """A preference is its author's alone. A forgotten record is seen only by those who could restore it."""
        caller = self.caller
        found = self._view.records.get(record_id.lower())
        if not found or (
            found.author != caller.actor
            and (found.is_private or (found.forgotten and not caller.may("admin")))
        ):
            raise NotFoundError("There is no such record. It may have been forgotten.")
        return self._audited(found)

    def own_records(self, limit: int, before_id: int | None = None) -> list[StoredRecord]:
        """Last written first, forgotten ones included."""
        return self._audited(self._view.records.by_author(self.caller.actor, limit, before_id))

    def forgotten_records(self, limit: int, before_id: int | None = None) -> list[StoredRecord]:
        """Everyone's that can still be restored, last written first."""
        self.caller.require("admin", "listing forgotten records")
        return self._audited(self._view.records.forgotten(limit, before_id))

    def recent_uploads(self, limit: int) -> list[Upload]:
        self.caller.require("admin", "reading the list of uploads")
        return self._brain.store.uploads.recent(limit)

    def problems(self) -> list[str]:
        """What is wrong with the server and needs an admin, each as a sentence or two."""
        self.caller.require("admin", "reading the server's status")
        patterns = self.settings.patterns_file
        problems = [
            self._brain.identities.rights_file.problem,
            patterns.problem if patterns else None,
            self._brain.follower.problem,
        ]
        return list(filter(None, problems))

    def _change(self, propose: Callable[..., Proposal], *arguments: str) -> Receipt:
        self.caller.require("append", "changing a record")
        return self._audited(self._brain.memory.change(self.caller, lambda known: propose(known, *arguments)))

    def _bind(self, method: Callable[Concatenate[Caller, P], R]) -> Callable[P, R]:
        def bound(*arguments: P.args, **options: P.kwargs) -> R:
            return self._audited(method(self.caller, *arguments, **options))

        return bound

    def _audited(self, result: R) -> R:
        """Note in the audit what the result shows. No text of it goes there."""
        record = self.audit_record
        record.repositories = tuple(sorted({*record.repositories, *_repositories_in(result)} - {""}))
        match result:
            case Briefing():
                record.no_record = Signal.NO_RECORD in result.signals
                record.cited = _cited_in(result) if record.name == HINT else record.cited
            case SearchReply():
                record.no_record = not (result.sessions or result.records)
            case SessionPage():
                record.cited = (result.session.session_id,)
            case StoredSession() | StoredRecord():
                record.cited = (result.public_id,)
        return result


def _cited_in(briefing: Briefing) -> tuple[str, ...]:
    sources = [section.source for section in briefing.sections]
    sources += [item.source for section in briefing.sections for item in section.items]
    return tuple(dict.fromkeys(source.id for source in sources if source))


def _repositories_in(result: object) -> Iterable[str]:
    """Those whose sessions or records a result shows."""
    match result:
        case list():
            return [name for item in result for name in _repositories_in(item)]
        case Session() | StoredSession():
            return [result.repository]
        case Record() | StoredRecord():
            return [result.project or ""]
        case SearchReply():
            return _repositories_in([*result.sessions, *result.records])
        case BrowseReply():
            return _repositories_in(result.sessions)
        case Receipt():
            named = [result.project or ""] if result.note else []  # a note names records of its own project
            return [*named, *_repositories_in(result.close_records)]
        case corrections.Chain():
            return _repositories_in([result.record, *result.replaced, *result.replaced_by, *result.later])
        case SessionPage():
            return [result.session.repository]
        case HistoryReply():
            return _repositories_in(result.records)
        case Briefing():
            return result.repositories
    return []
