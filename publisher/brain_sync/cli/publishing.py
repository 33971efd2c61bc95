"""A publish as a person runs it: preview, consent, upload, and perhaps watching."""

import shlex
import signal
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from brain_sync.cli.consent import obtain_consent
from brain_sync.cli.options import print_json
from brain_sync.client import outbox
from brain_sync.client.connection import Connection
from brain_sync.config import Job, editing_config, load_config
from brain_sync.endpoint import find_endpoint
from brain_sync.format.errors import BrainError, InvalidError, RefusedError
from brain_sync.format.protocol import Hello
from brain_sync.format.repositories import Scope
from brain_sync.format.text import count
from brain_sync.publish import state
from brain_sync.publish.archives import default_archive_path, load_plan, save_plan
from brain_sync.publish.contents import redactions, redactions_text, session_text
from brain_sync.publish.documents import plan_documents
from brain_sync.publish.exclusions import keep_excluded, leave_out_excluded
from brain_sync.publish.plan import Plan, Planned
from brain_sync.publish.preview import preview, session_line, session_list
from brain_sync.publish.spool import spool_folder
from brain_sync.publish.survey import Survey
from brain_sync.publish.syncing import (
    greet,
    noting_failure,
    require_accepted,
    send,
    standing,
    sync_unattended,
)
from brain_sync.publish.uploading import Result
from brain_sync.terminal import say, warn


@dataclass(frozen=True)
class Publish:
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
    documents: tuple[Path, ...] = ()  # to publish in place of chats

    def dry_run(self) -> None:
        self._require_scope(None)
        with spool_folder() as spool:
            plan = self._plan(spool, state.SERVERS.load().get(self.job.endpoint))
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
        job = self.job
        with Connection(find_endpoint(job.endpoint, load_config())) as connection, spool_folder() as spool:
            hello = greet(connection, job)
            self._require_scope(hello)
            require_accepted(list(job.repositories), hello)
            plan = self._plan(spool, hello)
            require_accepted(plan.repositories, hello)
            self._agree(plan, hello, ongoing)
            agreed = standing(job, plan, hello) if ongoing else job
            if self.output:
                save_plan(plan, self.output)
            with noting_failure(job):
                if delivery := outbox.send_waiting(connection, hello):
                    self._tell(f"\n{delivery}")
                result = send(connection, hello, job, plan, spool, republish=self.republish)
            self._remember(plan)
            if self.as_json:
                print_json(self._report(plan, hello) | _published(result))
            elif outcome := _outcome(plan, result):
                say(f"\n{outcome}")
        _require_whole(plan)
        return agreed

    def _require_scope(self, hello: Hello | None) -> None:
        if not (self.job.repositories or self.job.machine or self.archive or self.documents):
            takes = f" This Brain takes {', '.join(hello.access.allowed_repositories)}." if hello else ""
            raise InvalidError(
                f"Name what to publish with --repository, or with --machine for a personal Brain.{takes}"
            )

    def _plan(self, spool: Path, hello: Hello | None) -> Plan:
        if self.documents:
            return plan_documents(self.documents, self.job, load_config(), hello, spool)
        return self._plan_archive(self.archive, spool) if self.archive else self._plan_chats(spool, hello)

    def _plan_archive(self, archive: Path, spool: Path) -> Plan:
        plan, scope = load_plan(archive, spool), Scope(self.job.repositories)
        if scope.patterns and (others := [name for name in plan.repositories if name not in scope]):
            raise RefusedError(
                f"The archive holds {others[0]}, which --repository does not name. Nothing was published."
            )
        leave_out_excluded(plan, load_config())
        return plan

    def _plan_chats(self, spool: Path, hello: Hello | None) -> Plan:
        seen, config = state.TRANSCRIPTS.load(), load_config()
        survey = Survey(self.job, config, hello, spool, seen)
        with suppress(FileNotFoundError):  # the shell may be in a worktree that was just removed
            survey.notice(str(Path.cwd()))
        plan = survey.plan()
        if survey.read_any:
            state.TRANSCRIPTS.save(seen)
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

    def _agree(self, plan: Plan, hello: Hello, ongoing: bool) -> None:
        self._to_show(plan)  # a wrong id is refused before anything is sent
        if not (self.yes and self.as_json):
            self._show(plan, hello)
        if not self.yes:
            obtain_consent(plan, lambda: self._tell(str(preview(plan, self.job, hello))), ongoing=ongoing)

    def _show(self, plan: Plan, hello: Hello | None) -> None:
        texts = [session_text(plan, session) for session in self._to_show(plan)]
        self._tell(str(preview(plan, self.job, hello)))
        if self.list_sessions:
            self._tell("\n" + "\n".join(map(session_line, session_list(plan))))
        if self.list_redactions:
            self._tell("\n" + redactions_text(redactions(plan, plan.sessions[::-1])))
        for text in texts:
            self._tell(f"\n{text}")
        if self.republish:
            self._tell("\nThese sessions will replace the published ones, whose old text is erased.")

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

    def _remember(self, plan: Plan) -> None:
        if not self.documents:
            state.note_outcome(self.job.endpoint, plan.failure)
        with editing_config() as config:
            # Hooks and timers go on using the server that `setup` or `schedule` saved.
            config.endpoint = config.endpoint or self.job.endpoint
            config.folder_maps |= plan.new_maps
            if not (self.archive or self.documents):
                config.last_job = self.job.repeatable()


def _outcome(plan: Plan, result: Result) -> str:
    if not plan.is_documents:
        return str(result) if result.sessions or not plan.failure else ""
    parts = (
        (result.sessions, "Published {}."),
        (result.unchanged, "{} had not changed."),
        (result.refused, "{} left out: stored where you may no longer write."),
        (result.forgotten, "{} left out: what is forgotten stays so. Rename the file to publish it again."),
    )
    return " ".join(text.format(count(number, "document")) for number, text in parts if number)


def _published(result: Result) -> dict[str, object]:
    """`refused` is rare, and is there only when it is not zero."""
    counts: dict[str, int] = msgspec.to_builtins(result)
    return {"published": {name: number for name, number in counts.items() if number or name != "refused"}}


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
