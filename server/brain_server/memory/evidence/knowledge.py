"""All that one caller may know, at one moment. Briefings read through it and nothing else."""

from dataclasses import dataclass, replace
from functools import cached_property

from brain_server.access.view import View
from brain_server.memory.currency import Currency, Judge
from brain_server.memory.records.branches import Places
from brain_server.memory.records.statements import Part, Statement
from brain_server.memory.records.tasks import Progress, Tasks
from brain_server.memory.records.visible import VisibleRecords
from brain_server.search.searcher import Searcher


@dataclass(frozen=True)
class Knowledge:
    """Made for one call."""

    view: View
    searcher: Searcher
    records: VisibleRecords
    places: Places
    judge: Judge
    project: str  # the one asked about; empty for all
    now: int
    branch: str = ""  # where statements are judged to hold; empty for the default branch

    @cached_property
    def tasks(self) -> Tasks:
        return Tasks(self.records, self.places, self.currency.is_superseded)

    @cached_property
    def currency(self) -> Currency:
        return Currency(self.records, self.places, self.judge, self.branch)

    @property
    def projects(self) -> list[str] | None:
        """Whose records apply: the project's and the whole team's, or everyone's."""
        return [self.project, ""] if self.project else None

    def on(self, branch: str) -> "Knowledge":
        return replace(self, branch=branch)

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
