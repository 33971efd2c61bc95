"""Finds this machine's sessions and decides, for each, whether a job publishes it."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

from brain_sync.config import Config, Job
from brain_sync.format import times
from brain_sync.format.aliases import Aliases
from brain_sync.format.protocol import Hello
from brain_sync.format.redaction import Redactor
from brain_sync.format.repositories import EVERYTHING, Scope
from brain_sync.format.sessions import MAX_OTHER_REPOSITORIES
from brain_sync.publish import state
from brain_sync.publish.audiences import StoredSessions, narrowing, withdrawal
from brain_sync.publish.branches import plan_branches
from brain_sync.publish.exclusions import EXCLUDED, Copies, Descent, excluded
from brain_sync.publish.folders import Known, with_sightings
from brain_sync.publish.inventory import Inventory
from brain_sync.publish.lineage import Lineage, Stay, repositories_of
from brain_sync.publish.placing import Basis, Placer
from brain_sync.publish.plan import Plan, Planned, filed
from brain_sync.publish.preparing import Cutoff
from brain_sync.publish.reading import Reader, Resumable, Task
from brain_sync.publish.state import Seen, SeenChat
from brain_sync.publish.suggestions import suggest_maps
from brain_sync.publish.visits import places_that_count

OUT_OF_SCOPE = "in a repository that is not in scope"
NO_ORIGIN = "in a folder that is gone or has no origin (--map FOLDER=REPOSITORY takes these)"
REUSED = "in a folder that held something else at the time (--map FOLDER=REPOSITORY takes these)"
FAILED = "in a folder where Git failed"
PARTLY = "partly, or through a parent, "  # goes before any of the four above
PARENT_UNREADABLE = "from a parent that cannot be read, and may have run anywhere"
TOO_MANY = f"in more than {MAX_OTHER_REPOSITORIES} repositories"


class Survey:
    """One look at the machine. It sends nothing, and `stored` only asks what the server already has."""

    def __init__(
        self,
        job: Job,
        config: Config,
        hello: Hello | None,
        spool: Path,
        seen: dict[str, Seen],
        *,
        stored: Callable[[], StoredSessions] = dict,
        quiet: bool = False,
        resumable: Resumable | None = None,
    ) -> None:
        self._job = job
        self._config = config
        self._stored = cache(stored)
        self._now = times.now()
        self._redactor = Redactor(hello.redact_patterns if hello else ())
        self._remembered = state.CHECKOUTS.load()
        self._placer = Placer(
            job,
            Scope(tuple(hello.access.allowed_repositories)) if hello else EVERYTHING,
            Aliases(hello.repository_aliases if hello else {}),
            self._remembered,
            self._redactor,
            state.SIGHTINGS.load(),
            config.folder_maps,
        )
        make_reader = partial(Reader, self._placer, self._redactor, Cutoff.of(job, self._now), spool)
        self._inventory = Inventory(seen, make_reader, resumable, quiet=quiet)
        self._plan = Plan(spool=self._spool, unreadable=self._inventory.unreadable)
        self._unplaced: list[Stay] = []  # one for each session that a map would take

    @property
    def read_any(self) -> bool:
        """Whether `seen` has changed, and is worth saving."""
        return bool(self._inventory.spooled)

    def plan(self, *, only_changed: bool = False) -> Plan:
        """With `only_changed`, cover just the transcripts that changed, and the sessions that come from them."""
        inventory = self._inventory
        inventory.discover(self._job, self._redactor.version)
        self._plan.damage.update(inventory.damage)
        changed = [task for task in inventory.tasks.values() if self._is_due(task)]
        inventory.read(changed)
        tasks = self._with_descendants(changed) if only_changed else list(inventory.tasks.values())
        self._read_newly_in_scope(tasks)
        if not only_changed:
            self._read_published_out_of_scope(tasks)
        self._settle(tasks)

        lineage = Lineage(inventory.all_chats(), self._placer)
        copies = Copies(inventory.all_chats())
        left_out = self._excluded(copies)
        for task in tasks:
            self._count_damage(task)
            for chat in inventory.chats(task):
                stays = lineage.stays(chat)
                if len(stays) > 1 or not only_changed:
                    self._close_if_too_open(task, chat, stays)
                if chat.uuid in left_out:
                    self._plan.skipped[EXCLUDED][""] += 1
                else:
                    self._consider(task, chat, stays, lineage, copies)

        if not only_changed:
            plan_branches(self._plan, self._placer, self._redactor, self._config.excluded_folders)
        if not self._job.sources:
            inventory.drop_deleted()
        self._save_folders()
        self._plan.new_maps = self._placer.new_maps()
        self._plan.sessions.sort(key=lambda session: (session.header.ended_at, session.header.uuid))
        return self._plan

    def add_suggestions(self) -> None:
        """Give the plan the maps that would take the sessions which it leaves behind."""
        self._plan.suggestions = suggest_maps([stay.folder for stay in self._unplaced], self._placer)

    def notice(self, folder: str) -> None:
        """Learn of a checkout in which no session may have run, for its worktrees and its branches."""
        self._placer.folders.today(folder)

    def matching(self, uuid_prefix: str) -> set[str]:
        """The ids of this machine's sessions that start so."""
        return {
            chat.uuid for chat in self._inventory.all_chats() if chat.uuid.lower().startswith(uuid_prefix)
        }

    def _is_due(self, task: Task) -> bool:
        if self._inventory.has_changed(task):
            return True
        held = [chat.held_from for chat in self._inventory.chats(task) if chat.held_from is not None]
        return any(moment + self._job.delay <= self._now for moment in held)

    def _with_descendants(self, tasks: Sequence[Task]) -> list[Task]:
        """A parent that moves takes its subagents with it, although their files have not changed."""
        inventory = self._inventory
        moved = {chat.uuid for task in tasks for chat in inventory.chats(task) if len(chat.all_places) > 1}
        if not moved:
            return list(tasks)
        lineage = Lineage(inventory.all_chats(), self._placer)
        descendants = inventory.having(
            inventory.tasks.values(), lambda chat: not moved.isdisjoint(lineage.family(chat))
        )
        return list({task.transcript.key: task for task in (*tasks, *descendants)}.values())

    def _begins_in_scope(self, chat: SeenChat) -> bool:
        placement = self._placer.place(chat.cwd, chat.origin, *chat.uuids)
        return placement is not None and placement.in_scope

    def _read_newly_in_scope(self, tasks: Sequence[Task]) -> None:
        # One session's checkout may list the removed worktree of another, which was then passed over.
        for task in tasks:
            for chat in self._inventory.chats(task):
                self.notice(chat.cwd or "")

        def is_outdated(chat: SeenChat) -> bool:
            if not self._begins_in_scope(chat):
                return False
            others = chat.other_checkouts.items()
            return not chat.read or any(self._placer.in_scope_at(root) != name for root, name in others)

        readable = [task for task in tasks if task.transcript.key not in self._inventory.unreadable]
        self._inventory.read(self._inventory.having(readable, is_outdated))

    def _read_published_out_of_scope(self, tasks: Sequence[Task]) -> None:
        """A chat that begins out of scope is not read. If it is published even so, find where else it ran."""
        published = {uuid for _, uuid in self._stored()}
        unread = self._inventory.having(tasks, lambda chat: chat.places is None and chat.uuid in published)
        self._inventory.read([task._replace(needs_places=True) for task in unread])

    def _settle(self, tasks: Sequence[Task]) -> None:
        chats = [chat for task in tasks for chat in self._inventory.chats(task)]
        for chat in sorted(chats, key=lambda chat: chat.is_subagent):
            started_at = chat.measure.header.started_at if chat.measure else None
            for place in places_that_count(chat, self._placer):
                self._placer.folders.settle(place.folder, chat.uuids, started_at)

    def _save_folders(self) -> None:
        folders = self._placer.folders
        if folders.newly_seen:
            state.SIGHTINGS.save(with_sightings(state.SIGHTINGS.load(), folders.newly_seen))
        if folders.remembered != self._remembered:
            state.CHECKOUTS.save(state.CHECKOUTS.load() | folders.remembered)

    def _excluded(self, copies: Copies) -> set[str]:
        config = self._config
        if not (self._job.excluded_sessions or config.excluded_sessions or config.excluded_folders):
            return set()
        sessions = []
        for chat in self._inventory.all_chats():
            folders = {place.folder for place in chat.all_places} | self._placer.folders.seen_in(chat.uuid)
            sessions.append(Descent(chat.uuid, folders, [*chat.sources, *copies.of(chat)]))
        uuids = excluded(sessions, config, self._job.excluded_sessions)
        copies.remember(uuids)
        return uuids

    def _count_damage(self, task: Task) -> None:
        seen = self._inventory.seen[task.transcript.key]
        if seen.damage and (not seen.chats or any(map(self._begins_in_scope, seen.chats))):
            self._plan.damage.update(seen.damage)

    def _close_if_too_open(self, task: Task, chat: SeenChat, stays: list[Stay]) -> None:
        """No filter or exclusion applies here: they keep text back, and must not keep it open."""
        stored = self._stored().get((task.source, chat.uuid))
        if not stored:
            return
        if taken_back := withdrawal(stored, stays, self._placer.folders):
            self._plan.withdrawals[task.source, chat.uuid] = taken_back
        elif closing := narrowing(stored, repositories_of(stays)[:MAX_OTHER_REPOSITORIES]):
            self._plan.narrowings[task.source, chat.uuid] = closing

    def _consider(
        self, task: Task, chat: SeenChat, stays: list[Stay], lineage: Lineage, copies: Copies
    ) -> None:
        start = stays[0]
        self._note_failures(stays if start.in_scope else [start])
        barrier = next((stay for stay in stays if not stay.in_scope), None)
        repositories = repositories_of(stays)
        if barrier:
            reason, where = self._why_not(barrier)
            self._plan.skipped[reason if barrier is start else PARTLY + reason][where] += 1
            if reason == NO_ORIGIN:
                self._unplaced.append(barrier)
        elif not lineage.is_known(chat):
            self._plan.skipped[PARENT_UNREADABLE][""] += 1
        elif len(repositories) > MAX_OTHER_REPOSITORIES:
            self._plan.skipped[TOO_MANY][""] += 1
        elif reason := self._filtered(task, chat):
            self._plan.skipped[reason][""] += 1
        elif chat.measure and start.placement:
            key = task.transcript.key
            planned = Planned(
                filed(chat.measure.header, *repositories),
                chat.measure.entries,
                chat.measure.bytes,
                chat.measure.secrets,
                start.placement.basis,
                start.folder,
                key,
                self._inventory.spooled.get(key, {}).get(chat.uuid),
                copies.of(chat),
            )
            self._plan.sessions.append(planned)

    def _note_failures(self, stays: list[Stay]) -> None:
        for stay in stays:
            failure = self._placer.folders.failures.get(stay.folder)
            placement = stay.placement
            if failure and (not placement or (placement.in_scope and placement.basis is not Basis.MAP)):
                self._plan.note_failure(stay.folder, failure)

    def _why_not(self, stay: Stay) -> tuple[str, str]:
        """The reason that a place is not published, and what to call that place."""
        folder = stay.folder or "unknown"
        if stay.placement and stay.placement.basis is Basis.REUSED:
            return OUT_OF_SCOPE, f"{stay.placement.repository}, which was in {folder} at the time"
        if stay.placement:
            return OUT_OF_SCOPE, stay.placement.repository
        if stay.folder in self._placer.folders.failures:
            return FAILED, folder
        _, known = self._placer.folders.checkout_of(stay.folder, stay.uuids)
        return (REUSED if known is Known.BEFORE_REUSE else NO_ORIGIN), folder

    def _filtered(self, task: Task, chat: SeenChat) -> str:
        """Which of the job's filters leaves the session out, if one does."""
        job = self._job
        if job.exclude_archived and task.transcript.archived:
            return "archived"
        if job.exclude_subagents and chat.is_subagent:
            return "subagents"
        if not chat.measure and chat.held_from:
            return "held back by --delay"
        if not chat.measure:
            return "empty or after --until" if job.until else ""
        header = chat.measure.header
        if header.ended_at < (job.since or 0) or (job.until is not None and header.started_at > job.until):
            return "outside the dates"
        return ""

    def _spool(self, sessions: Sequence[Planned]) -> None:
        """Read the unchanged files that the server turns out to lack."""
        inventory = self._inventory
        unread = [session for session in sessions if not session.spooled]
        if not unread:
            return
        keys = dict.fromkeys(session.transcript for session in unread)
        inventory.read([inventory.tasks[key] for key in keys])
        chats = {(key, chat.uuid): chat for key in keys for chat in inventory.seen[key].chats}
        lineage = Lineage(inventory.all_chats(), self._placer)
        for session in unread:
            chat = chats.get((session.transcript, session.header.uuid))
            if not chat or not chat.measure:
                continue
            # It may have grown since the preview. If it has also moved, it waits for the next one.
            stays = lineage.stays(chat)
            agreed = session.header.repositories
            if all(stay.in_scope for stay in stays) and set(repositories_of(stays)) == set(agreed):
                session.header = filed(chat.measure.header, *agreed)
                session.entries = chat.measure.entries
                session.bytes = chat.measure.bytes
                session.spooled = inventory.spooled[session.transcript][chat.uuid]
