"""All that one caller may know, at one moment. Briefings read through it and nothing else."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, tzinfo
from functools import cached_property
from itertools import takewhile
from typing import Self

from brain_server.access.view import View
from brain_server.memory.currency.failures import is_dead_end
from brain_server.memory.currency.judging import Reader
from brain_server.memory.currency.standing import Currency
from brain_server.memory.evidence.transcripts import Transcript
from brain_server.memory.records.branches import Places
from brain_server.memory.records.following import AllRecords
from brain_server.memory.records.listing import Positions
from brain_server.memory.records.visible import VisibleRecords
from brain_server.memory.statements import Part, Scope, Statement, newest_first, order
from brain_server.memory.tasks import Progress, Tasks
from brain_server.search.searcher import Searcher
from brain_server.store.records import StoredRecord
from brain_server.store.sessions import Filters, StoredSession

ANCHOR = re.compile(r"a_([0-9a-f]{1,40})_(\d{1,15})_(\d{1,15})")


@dataclass(frozen=True)
class Knowledge:
    """Made for one call."""

    view: View
    searcher: Searcher
    _everything: AllRecords
    places: Places
    reader: Reader
    now: int
    project: str = ""  # the one asked about; empty for all
    branch: str = ""  # where statements are judged to hold; empty for the default branch
    zone: tzinfo = UTC  # the reader's

    def of(self, project: str) -> Self:
        """For a project as the caller typed it."""
        return replace(self, project=self.view.names.project_to_read(project) if project.strip() else "")

    def person(self, spelling: str) -> str:
        return self.view.names.people.current(spelling.strip().casefold())

    def transcript(self, session: StoredSession) -> Transcript:
        return Transcript(self.view.sessions, session)

    @cached_property
    def records(self) -> VisibleRecords:
        caller = self.person(self.view.caller.actor)
        return VisibleRecords(self._everything, caller, self.view.rights, self.project)

    @cached_property
    def tasks(self) -> Tasks:
        return Tasks(self.records, self.places, self.currency.is_superseded)

    @cached_property
    def currency(self) -> Currency:
        return Currency(self.records, self.places, self.reader, self.branch)

    @property
    def projects(self) -> list[str] | None:
        """Whose records apply: the project's and the whole team's, or everyone's."""
        return [self.project, ""] if self.project else None

    @property
    def epoch(self) -> str:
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
        reports = filter(is_dead_end, self.newest(reported_in, limit))
        return newest_first([*self.newest(Part.FAILED, limit), *reports])

    def notes_since(self, checkpoint: StoredRecord | None, branch: str, limit: int) -> list[Statement]:
        project, start = (checkpoint.project, order(checkpoint)) if checkpoint else (self.project, (0, 0))
        found = self.records.shared.newest(Scope([project], Part.NOTE, start[0]), 5 * limit)
        later = (note for note in found if order(note.record) > start)
        return [note for note in later if self.places.is_work_on(note.record, branch)][:limit]

    # An anchor says how far a briefing had read, so that the next can give only what is new.

    def anchor(self) -> str:
        """Made of what the caller can see, so that it does not move when something hidden does."""
        records, sessions = self.records.position(None), self.view.sessions.latest_position(Filters())
        return f"a_{self._everything.epoch}_{records}_{sessions}"

    def positions(self, anchor: str) -> Positions | None:
        """None for an anchor from another store, or from this one's future."""
        if not (given := ANCHOR.fullmatch(anchor.strip())) or given[1] != self._everything.epoch:
            return None
        found = Positions(int(given[2]), int(given[3]))
        return found if max(found) <= self._everything.position else None
