"""All that one caller may know, at one moment. Briefings read through it and nothing else."""

import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from datetime import UTC, tzinfo
from functools import cached_property, partial
from itertools import takewhile
from typing import Any, Self, TypeVar, cast

from brain_server.access.view import View
from brain_server.memory.branches import Places
from brain_server.memory.currency import Currency
from brain_server.memory.records import AllRecords, Positions, VisibleRecords
from brain_server.memory.scoring import Sought
from brain_server.memory.statements import Part, Scope, Statement, newest_first, order
from brain_server.memory.tasks import Progress, Tasks
from brain_server.memory.transcripts import Transcript
from brain_server.search.searcher import Look, Searcher
from brain_server.store.records import StoredRecord
from brain_server.store.sessions import Filters, StoredSession

T = TypeVar("T")

ANCHOR = re.compile(r"a_([0-9a-f]{1,40})_(\d{1,15})_(\d{1,15})")

_NOTES_READ_FOR_EACH = 5  # since most are of other branches


@dataclass(frozen=True)
class Counts:
    """What has been worked out from many sessions. It holds their text, so an erasure ends it."""

    last_erasure: int = 0
    _kept: dict[Hashable, tuple[Hashable, Any]] = field(default_factory=dict)

    def value(self, key: Hashable, version: Hashable, work_out: Callable[[], T]) -> T:
        """The one that is kept under this key, unless it was made from another version."""
        made_from, value = self._kept.get(key, (None, None))
        if made_from != version:
            value = work_out()
            self._kept[key] = (version, value)
        return cast("T", value)


@dataclass(frozen=True)
class Knowledge:
    """Made for one call."""

    view: View
    searcher: Searcher
    _everything: AllRecords
    places: Places
    _counts: Counts
    now: int
    project: str = ""  # the one asked about; empty for all
    branch: str = ""  # where statements are judged to hold; empty for the default branch
    zone: tzinfo = UTC  # the reader's

    def of(self, project: str) -> Self:
        """For a project as the caller typed it."""
        return replace(self, project=self.view.names.project_to_read(project) if project.strip() else "")

    def person(self, spelling: str) -> str:
        """A login under today's name."""
        return self.view.names.people.current(spelling.strip().casefold())

    def transcript(self, session: StoredSession) -> Transcript:
        return Transcript(self.view.sessions, session)

    def counted(self, count: Callable[[Self, Look, int], T], limit: int) -> T:
        """What a function finds in the project's index. It is called again only when the project's sessions change."""
        filters = Filters(self.project)
        latest = self.view.sessions.latest_position(filters)
        visible = len(self.view.sessions.spans(filters))
        with self.searcher.looking(self.view, filters) as look:
            generation = look.index.generation
            version = (latest, visible, generation.name, min(generation.position, latest))
            key = (count, limit, self.project, self.view.rights)
            return self._counts.value(key, version, partial(count, self, look, limit))

    def sought(self, text: str) -> Sought:
        """A text, weighed for scoring the project's records against it."""
        return Sought(text, self.records.shared, self.projects, self.searcher.models)

    @cached_property
    def records(self) -> VisibleRecords:
        caller = self.person(self.view.caller.actor)
        return VisibleRecords(self._everything, caller, self.view.rights, self.project)

    @cached_property
    def tasks(self) -> Tasks:
        return Tasks(self.records, self.places, self.currency.is_superseded)

    @cached_property
    def currency(self) -> Currency:
        return Currency(self.records, self.places, self.searcher.models, self.branch)

    @property
    def projects(self) -> list[str] | None:
        """Whose records apply: the project's and the whole team's, or everyone's."""
        return [self.project, ""] if self.project else None

    @property
    def epoch(self) -> str:
        """It changes when the store is restored, after which positions in the log mean something else."""
        return self._everything.epoch

    def is_elsewhere(self, repository: str) -> bool:
        return bool(self.project) and repository not in (self.project, "")

    def is_outdated(self, statement: Statement) -> bool:
        """Whether its task has moved on. Decisions and dead ends outlive a task, and questions a checkpoint."""
        record = statement.record
        if record.kind != "checkpoint" or statement.part in Part.DECISION | Part.FAILED:
            return False
        latest = self.tasks.latest(record)
        progress = self.tasks.progress(latest)
        if statement.part is Part.QUESTION:
            return progress is not Progress.OPEN
        return latest is not record or (statement.part is Part.NEXT and progress is Progress.MERGED)

    def stands(self, statement: Statement) -> bool:
        """Whether some of it holds, as far as is certain."""
        return not self.is_outdated(statement) and not self.currency.of(statement).is_over

    def is_uncommitted(self, note: StoredRecord) -> bool:
        """Whether no checkpoint on its branch, and no merge of it, has followed it."""
        checkpoints = reversed(self.records.snapshot(note).checkpoints)
        later = takewhile(lambda checkpoint: order(checkpoint) > order(note), checkpoints)
        is_followed = any(self.places.is_work_on(checkpoint, note.content.branch) for checkpoint in later)
        return not is_followed and self.places.of(note).merged_at is None

    # Each of these gives the project's own statements, newest first.

    def newest(self, parts: Part, limit: int, since: int = 0) -> list[Statement]:
        return self.records.shared.newest(Scope([self.project], parts, since), limit)

    def dead_ends(self, reported_in: Part, limit: int) -> list[Statement]:
        """Of `limit` listed failures, and as many statements of the parts that may report one."""
        reports = [statement for statement in self.newest(reported_in, limit) if statement.is_dead_end]
        return newest_first([*self.newest(Part.FAILED, limit), *reports])

    def notes_since(self, checkpoint: StoredRecord | None, branch: str, limit: int) -> list[Statement]:
        """The notes on a branch that came after a checkpoint, or all of them."""
        project = checkpoint.project if checkpoint else self.project
        start = order(checkpoint) if checkpoint else (0, 0)
        found = self.records.shared.newest(
            Scope([project], Part.NOTE, start[0]), _NOTES_READ_FOR_EACH * limit
        )
        later = (note for note in found if order(note.record) > start)
        return [note for note in later if self.places.is_work_on(note.record, branch)][:limit]

    # An anchor says how far a briefing had read, so that the next can give only what is new.

    def anchor(self) -> str:
        """Made of what the caller can see, so that it does not move when something hidden does."""
        records = self.records.position(None)
        latest_position = partial(self.view.sessions.latest_position, Filters())
        head = (self.epoch, self._everything.position)
        sessions = self._counts.value(("anchor", self.view.rights), head, latest_position)
        return f"a_{self.epoch}_{records}_{sessions}"

    def positions(self, anchor: str) -> Positions | None:
        """None for an anchor from another store, or from this one's future."""
        given = ANCHOR.fullmatch(anchor.strip())
        if not given or given[1] != self.epoch:
            return None
        found = Positions(int(given[2]), int(given[3]))
        return found if max(found) <= self._everything.position else None
