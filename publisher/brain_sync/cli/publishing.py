"""A publish as a person runs it: preview, consent, upload, and perhaps watching."""

import shlex
import signal
import threading
from dataclasses import dataclass
from pathlib import Path

import msgspec

from brain_sync.cli.consent import obtain_consent
from brain_sync.cli.options import print_json
from brain_sync.client.connection import Connection
from brain_sync.config import Job, editing_config, load_config
from brain_sync.endpoint import find_endpoint
from brain_sync.format.errors import InvalidError, RefusedError
from brain_sync.format.protocol import Hello
from brain_sync.format.repositories import Scope
from brain_sync.publish import state
from brain_sync.publish.archives import default_archive_path, load_plan, save_plan
from brain_sync.publish.plan import Plan
from brain_sync.publish.preview import preview, session_line, session_list
from brain_sync.publish.spool import spool_folder
from brain_sync.publish.survey import Survey
from brain_sync.publish.syncing import greet, noting_outcome, require_accepted, standing, sync_unattended
from brain_sync.publish.uploading import Result, Uploader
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
    must_exist: tuple[str, ...] = ()  # exclusions typed just now: a slip in one would publish that session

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
            with noting_outcome(job):
                result = Uploader(connection, hello, job.machine, spool).publish(
                    plan, republish=self.republish
                )
        self._remember()
        if self.as_json:
            print_json(self._report(plan, hello) | {"published": result})
        else:
            say(f"\n{result}")
        return agreed

    def _require_scope(self, hello: Hello | None) -> None:
        if not (self.job.repositories or self.job.machine or self.archive):
            takes = f" This Brain takes {', '.join(hello.access.allowed_repositories)}." if hello else ""
            raise InvalidError(
                f"Name what to publish with --repository, or with --machine for a personal Brain.{takes}"
            )

    def _plan(self, spool: Path, hello: Hello | None) -> Plan:
        if self.archive:
            plan, scope = load_plan(self.archive, spool), Scope(self.job.repositories)
            if scope.patterns and (others := [name for name in plan.repositories if name not in scope]):
                raise RefusedError(
                    f"The archive holds {others[0]}, which --repository does not name. Nothing was published."
                )
            return plan
        seen = state.TRANSCRIPTS.load()
        survey = Survey(self.job, load_config(), hello, spool, seen)
        plan = survey.plan()
        if survey.read_any:
            state.TRANSCRIPTS.save(seen)
        if unknown := [prefix for prefix in self.must_exist if not survey.knows(prefix)]:
            raise InvalidError(
                f"--exclude {unknown[0]} names no session here. Nothing was published. `--list` shows their ids."
            )
        return plan

    def _agree(self, plan: Plan, hello: Hello, ongoing: bool) -> None:
        if not (self.yes and self.as_json):
            self._show(plan, hello)
        if not self.yes:
            obtain_consent(plan, lambda: self._show(plan, hello), ongoing=ongoing)

    def _show(self, plan: Plan, hello: Hello | None) -> None:
        show = warn if self.as_json else say
        show(str(preview(plan, self.job, hello)))
        if self.list_sessions:
            show("\n" + "\n".join(map(session_line, session_list(plan))))
        if self.republish:
            show("\nThese sessions will replace the published ones, whose old text is erased.")

    def _report(self, plan: Plan, hello: Hello | None) -> dict[str, object]:
        report: dict[str, object] = msgspec.to_builtins(preview(plan, self.job, hello))
        return report | ({"list": session_list(plan)} if self.list_sessions else {})

    def _remember(self) -> None:
        with editing_config() as config:
            # Hooks and timers go on using the server that `setup` or `schedule` saved.
            config.endpoint = config.endpoint or self.job.endpoint
            config.last_job = config.last_job if self.archive else self.job


def watch(job: Job, *, as_json: bool) -> None:
    from brain_sync.publish.watching import Watcher

    def report(result: Result) -> None:
        if as_json:
            print_json({"published": result})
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
        plan, result = sync_unattended(connection, job, state.TRANSCRIPTS.load())
    for key, why in plan.unreadable.items():
        warn(f"Skipped {key}: {why}")
    say(str(result))
