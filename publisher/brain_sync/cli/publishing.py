"""A publish as a person runs it: preview, consent, upload, and perhaps watching."""

import shlex
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import msgspec

from brain_sync.cli.consent import obtain_consent, offer_maps
from brain_sync.cli.options import print_json
from brain_sync.client import outbox
from brain_sync.client.connection import Connection
from brain_sync.client.servers import last_hello
from brain_sync.config import Job, editing_config, load_config
from brain_sync.endpoint import find_endpoint
from brain_sync.format.errors import BrainError, InvalidError, RefusedError
from brain_sync.format.protocol import Hello
from brain_sync.format.repositories import Scope
from brain_sync.format.sessions import DOCUMENT
from brain_sync.format.text import count
from brain_sync.publish import state
from brain_sync.publish.archives import default_archive_path, load_plan, save_plan
from brain_sync.publish.audiences import StoredSessions
from brain_sync.publish.contents import redactions, redactions_text, session_text
from brain_sync.publish.document_ids import PublishedDocuments
from brain_sync.publish.documents import DocumentSurvey, Selection
from brain_sync.publish.exclusions import keep_excluded, leave_out_excluded
from brain_sync.publish.plan import Plan, Planned
from brain_sync.publish.preview import preview, session_line, session_list
from brain_sync.publish.spool import spool_folder
from brain_sync.publish.survey import Survey
from brain_sync.publish.syncing import (
    agreed_repositories,
    greet,
    noting_failure,
    require_accepted,
    send,
    standing,
    stored_sessions,
    sync_unattended,
)
from brain_sync.publish.uploading import Result
from brain_sync.terminal import require_terminal, say, warn


@dataclass
class Publish:
    """One job, and how the person wants it shown and agreed to."""

    job: Job
    yes: bool = False
    as_json: bool = False
    list_sessions: bool = False
    republish: bool = False
    archive: Path | None = None
    output: Path | None = None
    must_exist: tuple[str, ...] = ()  # the starts of ids to exclude, beside the job's own
    show: tuple[str, ...] = ()  # the starts of the ids of sessions to print in full
    list_redactions: bool = False
    documents: Selection | None = None  # to publish in place of chats

    def dry_run(self) -> None:
        self._require_scope(None)
        with spool_folder() as spool:
            plan = self._plan(spool, last_hello(self.job.endpoint), dict)
            path = self.archive or self.output or default_archive_path()
            if not self.archive:
                save_plan(plan, path)
            if self.as_json:
                print_json(self._report(plan, None) | {"archive": str(path), "dryRun": True})
            else:
                self._show(plan, None)
                say(
                    f"\nNothing was sent. To publish exactly this:\n  brain-sync --archive {shlex.quote(str(path))}"
                )
        _require_whole(plan)

    def run(self, *, ongoing: bool = False) -> Job:
        """Publish once. With `ongoing`, ask also for later changes, and return the job that was agreed to."""
        server = find_endpoint(self.job.endpoint, load_config())
        with Connection(server) as connection, spool_folder() as spool:
            hello = greet(connection, self.job)
            self._require_scope(hello)
            require_accepted(list(self.job.repositories), hello)
            stored = cache(partial(stored_sessions, connection, self.job, DOCUMENT if self.documents else ""))
            plan = self._previewed(spool, hello, stored)
            if not self.yes and plan.suggestions and (taken := offer_maps(plan.suggestions)):
                maps = [(suggestion.folder, suggestion.repository) for suggestion in taken]
                self.job = msgspec.structs.replace(self.job, folder_map=(*self.job.folder_map, *maps))
                self._tell("")
                plan = self._previewed(spool, hello, stored)
            is_agreed = self._agree(plan, hello, ongoing)
            agreed = standing(self.job, plan, hello) if ongoing else self.job
            self._send(connection, hello, plan, spool, is_agreed)
        _require_whole(plan)
        return agreed

    def _previewed(self, spool: Path, hello: Hello, stored: Callable[[], StoredSessions]) -> Plan:
        plan = self._plan(spool, hello, stored)
        require_accepted(plan.repositories, hello)
        if self.republish:
            plan.note_widenings(stored())
        self._to_show(plan)  # a wrong id is refused before anything is sent
        if not (self.yes and self.as_json):
            self._show(plan, hello)
        return plan

    def _agree(self, plan: Plan, hello: Hello, ongoing: bool) -> bool:
        """False if there is nothing to ask about. A refusal raises BrainError."""
        if self.yes:
            return True
        require_terminal()
        if plan.is_empty and not ongoing:
            return False
        obtain_consent(plan, lambda: self._tell(str(preview(plan, self.job, hello))), ongoing=ongoing)
        return True

    def _send(self, connection: Connection, hello: Hello, plan: Plan, spool: Path, is_agreed: bool) -> None:
        if self.output:
            save_plan(plan, self.output)
        result = Result()
        with noting_failure(self.job):
            if delivery := outbox.send_waiting(connection, hello):
                self._tell(f"\n{delivery}")
            if is_agreed:
                result = send(connection, hello, self.job, plan, spool, republish=self.republish)
        self._remember(plan, is_agreed)
        if self.as_json:
            print_json(self._report(plan, hello) | _published(result))
        elif outcome := _outcome(plan, result):
            say(f"\n{outcome}")

    def _require_scope(self, hello: Hello | None) -> None:
        if not (self.job.repositories or self.job.machine or self.archive or self.documents):
            takes = f" This Brain takes {', '.join(hello.access.allowed_repositories)}." if hello else ""
            raise InvalidError(
                f"Name what to publish with --repository, or with --machine for a personal Brain.{takes}"
            )

    def _plan(self, spool: Path, hello: Hello | None, stored: Callable[[], StoredSessions]) -> Plan:
        if self.documents:
            survey = DocumentSurvey(self.job, hello, spool, stored(), republish=self.republish)
            return survey.plan(self.documents, load_config())
        if self.archive:
            return self._plan_archive(self.archive, spool, PublishedDocuments(stored(), hello))
        return self._plan_chats(spool, hello, stored)

    def _plan_archive(self, archive: Path, spool: Path, published: PublishedDocuments) -> Plan:
        plan = load_plan(archive, spool)
        scope = Scope(self.job.repositories)
        if scope.patterns and (others := [name for name in plan.repositories if name not in scope]):
            raise RefusedError(
                f"The archive holds {others[0]}, which --repository does not name. Nothing was published."
            )
        for header in (session.header for session in plan.sessions):
            if header.source == DOCUMENT:  # a dry run could not tell which repositories have it already
                header.uuid = published.uuid_for(header.repository, header.uuid)
        leave_out_excluded(plan, load_config())
        return plan

    def _plan_chats(self, spool: Path, hello: Hello | None, stored: Callable[[], StoredSessions]) -> Plan:
        seen = state.TRANSCRIPTS.load()
        config = load_config()
        survey = Survey(self.job, config, hello, spool, seen, stored=stored)
        with suppress(FileNotFoundError):  # the shell may be in a worktree that was just removed
            survey.notice(str(Path.cwd()))
        plan = survey.plan()
        survey.add_suggestions()
        if survey.read_any:
            state.save_transcripts(seen)
        typed = {
            prefix: survey.matching(prefix) for prefix in (*self.must_exist, *self.job.excluded_sessions)
        }
        if typed:  # even in a dry run, or if the answer is no: a timer may be about to run
            keep_excluded(set().union(*typed.values()))
        for prefix, uuids in typed.items():
            # A slip in one would publish the session that was meant.
            if not uuids and not any(kept.startswith(prefix) for kept in config.excluded_sessions):
                raise InvalidError(
                    f"--exclude {prefix} names no session here. Nothing was published. `--list` shows their ids."
                )
        return plan

    def _show(self, plan: Plan, hello: Hello | None) -> None:
        texts = [session_text(plan, session) for session in self._to_show(plan)]
        self._tell(str(preview(plan, self.job, hello)))
        if self.list_sessions and plan.sessions:
            self._tell("\n" + "\n".join(map(session_line, session_list(plan))))
        if self.list_redactions:
            self._tell("\n" + redactions_text(redactions(plan, plan.sessions[::-1])))
        for text in texts:
            self._tell(f"\n{text}")
        if self.republish:
            self._tell("\nThese will replace the published ones, whose old text is erased.")

    def _tell(self, text: str) -> None:
        (warn if self.as_json else say)(text)

    def _to_show(self, plan: Plan) -> list[Planned]:
        for prefix in self.show:
            if not any(session.header.uuid.lower().startswith(prefix) for session in plan.sessions):
                raise InvalidError(
                    f"--show {prefix} names no session that would be sent. `--list` shows their ids."
                )
        return [session for session in plan.sessions if session.header.uuid.lower().startswith(self.show)]

    def _report(self, plan: Plan, hello: Hello | None) -> dict[str, object]:
        report: dict[str, object] = msgspec.to_builtins(preview(plan, self.job, hello))
        if self.list_sessions:
            report["list"] = session_list(plan)
        if self.list_redactions:
            report["redactions"] = redactions(plan, plan.sessions[::-1])
        if self.show:
            shown = (
                session for session in plan.sessions if session.header.uuid.lower().startswith(self.show)
            )
            report["shown"] = {session.header.uuid: session_text(plan, session) for session in shown}
        return report

    def _remember(self, plan: Plan, is_agreed: bool) -> None:
        if self.documents:
            state.note_documents({session.header.uuid: session.folder for session in plan.sessions})
        else:
            state.note_outcome(self.job.endpoint, plan.failure)
        with editing_config() as config:
            # Hooks and timers go on using the server that `setup` or `schedule` saved.
            config.endpoint = config.endpoint or self.job.endpoint
            if not (self.archive or self.documents):
                config.last_job = self.job.repeatable()
            if is_agreed and not self.documents:
                config.folder_maps |= plan.new_maps
                config.agree(
                    self.job.endpoint, ["*"] if self.job.machine else agreed_repositories(self.job, plan)
                )


def _outcome(plan: Plan, result: Result) -> str:
    if not plan.is_documents:
        return str(result) if result.has_news or not plan.failure else ""
    parts = (
        (result.sessions, "Published {}."),
        (result.withdrawn, "Withdrew {}."),
        (result.unchanged, "{} had not changed."),
        (len(plan.older_copies), "{} left out: the published text is newer."),
        (result.refused, "{} left out: stored where you may no longer write."),
        (result.forgotten, "{} left out: what is forgotten stays so. Rename the file to publish it again."),
    )
    return " ".join(text.format(count(number, "document")) for number, text in parts if number)


def _published(result: Result) -> dict[str, object]:
    """The rare counts are there only when they are not zero."""
    counts: dict[str, int] = msgspec.to_builtins(result)
    rare = ("refused", "closed", "withdrawn")
    return {"published": {name: number for name, number in counts.items() if number or name not in rare}}


def _require_whole(plan: Plan) -> None:
    if plan.failure:
        raise BrainError(plan.failure)


def watch(job: Job, *, as_json: bool) -> None:
    from brain_sync.publish.watching import Watcher

    def report(result: Result) -> None:
        if as_json:
            print_json(_published(result))
        else:
            say(str(result))

    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    warn(f"Watching {', '.join(job.repositories) or 'this machine'}. Ctrl-C stops.")
    with Connection(find_endpoint(job.endpoint, load_config())) as connection:
        Watcher(connection, job, report, warn).run(stop)


def run_scheduled() -> None:
    """What the timer runs."""
    config = load_config()
    if not (job := config.scheduled_job):
        raise InvalidError("Nothing is scheduled. Run `brain-sync schedule`.")
    if config.paused:
        say("Paused, so nothing was published.")
        return
    with Connection(find_endpoint(job.endpoint, config)) as connection:
        plan, result = sync_unattended(connection, job, state.TRANSCRIPTS.load(), on_news=say)
    for key, why in plan.unreadable.items():
        warn(f"Skipped {key}: {why}")
    if outcome := _outcome(plan, result):
        say(outcome)
    _require_whole(plan)
