"""Finds this machine's sessions and decides, for each, whether a job publishes it. Nothing here uses the network."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from brain_sync.config import Config, Job
from brain_sync.format import times
from brain_sync.format.aliases import Aliases
from brain_sync.format.protocol import Hello
from brain_sync.format.redaction import Redactor
from brain_sync.format.repositories import EVERYTHING, Scope
from brain_sync.publish import state
from brain_sync.publish.branches import plan_branches
from brain_sync.publish.exclusions import EXCLUDED, Lineage, excluded
from brain_sync.publish.folders import Known, with_sightings
from brain_sync.publish.placing import Basis, Placement, Placer
from brain_sync.publish.plan import Plan, Planned, filed
from brain_sync.publish.preparing import Cutoff, Measure
from brain_sync.publish.progress import progress_bar
from brain_sync.publish.reading import Reader, Reading, Resumable, Task, read_all
from brain_sync.publish.spool import Spooled
from brain_sync.publish.state import Seen, SeenChat
from brain_sync.sources import SOURCES
from brain_sync.sources.base import Damage

OUT_OF_SCOPE = "in a repository that is not in scope"
NO_ORIGIN = "in a folder that is gone or has no origin (--map FOLDER=REPOSITORY takes these)"
REUSED = "in a folder that held something else at the time (--map FOLDER=REPOSITORY takes these)"
FAILED = "in a folder where Git failed"


class Survey:
    """One look at the machine. `seen` is what earlier ones found, and is brought up to date."""

    def __init__(
        self,
        job: Job,
        config: Config,
        hello: Hello | None,
        spool: Path,
        seen: dict[str, Seen],
        *,
        quiet: bool = False,
        resumable: Resumable | None = None,
    ) -> None:
        self._job, self._config, self._seen, self._quiet = job, config, seen, quiet
        self._resumable = resumable
        self._redactor = Redactor(hello.redact_patterns if hello else ())
        accepted = Scope(tuple(hello.access.allowed_repositories)) if hello else EVERYTHING
        aliases = Aliases(hello.repository_aliases if hello else {})
        self._remembered = state.CHECKOUTS.load()
        self._placer = Placer(
            job,
            accepted,
            aliases,
            self._remembered,
            self._redactor,
            state.SIGHTINGS.load(),
            config.folder_maps,
        )
        self._now = times.now()
        cutoff = Cutoff(
            times.LATEST if job.until is None else job.until,
            self._now - job.delay if job.delay else times.LATEST,
        )
        self._make_reader = partial(Reader, self._placer, self._redactor, cutoff, spool)
        self._tasks: dict[str, Task] = {}
        self._spooled: dict[tuple[str, str], Spooled] = {}
        self._plan = Plan(spool=self._spool)
        self.read_any = False

    def plan(self, *, only_changed: bool = False) -> Plan:
        self._tasks = {task.transcript.key: task for task in self._discover()}
        stale = [task for task in self._tasks.values() if self._needs_reading(task, only_changed)]
        self._read(stale)
        tasks = stale if only_changed else list(self._tasks.values())
        self._settle(tasks)
        left_out = self._excluded()
        for task in tasks:
            self._consider(task, self._seen[task.transcript.key], left_out)
        if not only_changed:
            plan_branches(self._plan, self._placer, self._redactor, self._config.excluded_folders)
        if not self._job.sources:
            for gone in self._seen.keys() - self._tasks.keys():
                del self._seen[gone]
        self._save_folders()
        self._plan.new_maps = self._placer.new_maps()
        self._plan.sessions.sort(key=lambda session: (session.header.ended_at, session.header.uuid))
        return self._plan

    def notice(self, folder: str) -> None:
        """Learn of a checkout in which no session may have run, for its worktrees and its branches."""
        self._placer.folders.today(folder)

    def matching(self, uuid_prefix: str) -> set[str]:
        uuids = (chat.uuid for seen in self._seen.values() for chat in seen.chats)
        return {uuid for uuid in uuids if uuid.lower().startswith(uuid_prefix)}

    def knows(self, uuid_prefix: str) -> bool:
        return bool(self.matching(uuid_prefix))

    def _discover(self) -> Iterator[Task]:
        job, damage = self._job, Damage()
        for source in SOURCES:
            if not job.sources or source.NAME in job.sources:
                rules = f"{source.VERSION} {self._redactor.version} {job.until} {job.delay}"
                for transcript in source.discover(damage):
                    yield Task(source.NAME, source.VERSION, transcript, f"{transcript.stamp} {rules}")
        self._plan.damage.update(damage)

    def _needs_reading(self, task: Task, only_changed: bool) -> bool:
        seen = self._seen.get(task.transcript.key)
        if not seen or seen.stamp != task.stamp:
            return True
        return any(
            (chat.held_from is not None and chat.held_from + self._job.delay <= self._now)
            or (not chat.read and not only_changed and self._in_scope(chat))
            for chat in seen.chats
        )

    def _place(self, chat: SeenChat) -> Placement | None:
        return self._placer.place(chat.cwd, chat.origin, chat.uuid, chat.parent_uuid)

    def _in_scope(self, chat: SeenChat) -> bool:
        placement = self._place(chat)
        return placement is not None and placement.in_scope

    def _settle(self, tasks: Sequence[Task]) -> None:
        def chats(task: Task) -> list[SeenChat]:
            return self._seen[task.transcript.key].chats

        # One session's checkout may list the removed worktree of another, which was then passed over.
        for chat in chain.from_iterable(map(chats, tasks)):
            self.notice(chat.cwd or "")
        self._read([task for task in tasks if any(not c.read and self._in_scope(c) for c in chats(task))])
        for chat in sorted(chain.from_iterable(map(chats, tasks)), key=lambda chat: chat.is_subagent):
            started_at = chat.measure and chat.measure.header.started_at
            self._placer.folders.settle(chat.cwd or "", (chat.uuid, chat.parent_uuid), started_at or None)

    def _save_folders(self) -> None:
        folders = self._placer.folders
        if folders.newly_seen:
            state.SIGHTINGS.save(with_sightings(state.SIGHTINGS.load(), folders.newly_seen))
        if folders.remembered != self._remembered:
            state.CHECKOUTS.save(state.CHECKOUTS.load() | folders.remembered)

    def _read(self, tasks: Sequence[Task]) -> None:
        self.read_any |= bool(tasks)
        with progress_bar("Reading and redacting", len(tasks), quiet=self._quiet) as advance:
            for task, reading in zip(tasks, read_all(tasks, self._make_reader, self._resumable), strict=True):
                self._keep(task.transcript.key, reading)
                advance(1)

    def _keep(self, key: str, reading: Reading) -> None:
        if reading.failure:
            self._plan.unreadable[key] = reading.failure
            reading.seen.stamp = ""  # so that the next sync tries again
        self._seen[key] = reading.seen
        self._spooled |= {(key, uuid): spooled for uuid, spooled in reading.spooled.items()}

    def _excluded(self) -> set[str]:
        if not (
            self._job.excluded_sessions or self._config.excluded_sessions or self._config.excluded_folders
        ):
            return set()
        sessions = [
            Lineage(c.uuid, c.cwd or "", (c.parent_uuid, c.measure.header.forked_from if c.measure else ""))
            for seen in self._seen.values()
            for c in seen.chats
        ]
        return excluded(sessions, self._config, self._job.excluded_sessions)

    def _consider(self, task: Task, seen: Seen, left_out: Collection[str]) -> None:
        plan, key = self._plan, task.transcript.key
        if seen.damage and (not seen.chats or any(map(self._in_scope, seen.chats))):
            plan.damage.update(seen.damage)
        for chat in seen.chats:
            cwd, placement = chat.cwd or "unknown", self._place(chat)
            if chat.uuid in left_out:
                plan.skipped[EXCLUDED][""] += 1
                continue
            failure = self._placer.folders.failures.get(cwd)
            if failure and (not placement or (placement.in_scope and placement.basis is not Basis.MAP)):
                plan.note_failure(cwd, failure)
            if not placement:
                _, known = self._placer.folders.checkout_of(cwd, (chat.uuid, chat.parent_uuid))
                plan.skipped[FAILED if failure else REUSED if known is Known.BEFORE_REUSE else NO_ORIGIN][
                    cwd
                ] += 1
            elif not placement.in_scope:
                was_here = f", which was in {cwd} at the time" if placement.basis is Basis.REUSED else ""
                plan.skipped[OUT_OF_SCOPE][placement.repository + was_here] += 1
            elif reason := self._filtered(task, chat):
                plan.skipped[reason][""] += 1
            elif chat.measure:
                plan.sessions.append(self._planned(key, chat, chat.measure, placement))

    def _filtered(self, task: Task, chat: SeenChat) -> str | None:
        job = self._job
        if job.exclude_archived and task.transcript.archived:
            return "archived"
        if job.exclude_subagents and chat.is_subagent:
            return "subagents"
        if not chat.measure:
            return (
                "held back by --delay" if chat.held_from else "empty or after --until" if job.until else None
            )
        header = chat.measure.header
        if header.ended_at < (job.since or 0) or (job.until is not None and header.started_at > job.until):
            return "outside the dates"
        return None

    def _planned(self, key: str, chat: SeenChat, measure: Measure, placement: Placement) -> Planned:
        header, spooled = filed(measure.header, placement.repository), self._spooled.get((key, chat.uuid))
        return Planned(
            header,
            measure.entries,
            measure.bytes,
            measure.secrets,
            placement.basis,
            chat.cwd or "",
            key,
            spooled,
        )

    def _spool(self, sessions: Sequence[Planned]) -> None:
        """Read the unchanged files that the server turns out to lack."""
        unread = [session for session in sessions if not session.spooled]
        keys = dict.fromkeys(session.transcript for session in unread)
        self._read([self._tasks[key] for key in keys])
        measures = {(key, chat.uuid): chat.measure for key in keys for chat in self._seen[key].chats}
        for session in unread:
            place = (session.transcript, session.header.uuid)
            if measure := measures.get(place):  # it may have grown since the preview
                session.header = filed(measure.header, session.header.repository)
                session.entries, session.bytes, session.spooled = (
                    measure.entries,
                    measure.bytes,
                    self._spooled[place],
                )
