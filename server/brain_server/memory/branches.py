"""Where a record holds. What is written on a branch holds there, and everywhere once the branch has merged."""

from collections.abc import Callable, Hashable
from functools import cache
from typing import NamedTuple

from brain_server.store.branches import Branches
from brain_server.store.records import StoredRecord
from brain_server.store.sessions import StoredSession
from brain_sync.format.times import LATEST

_USUAL_TRUNKS = ("", "HEAD", "main", "master", "trunk")


class Place(NamedTuple):
    """One life of a branch: a name that is used again after a merge is another place."""

    branch: str  # empty for the default branch
    merged_at: int | None = None

    @property
    def is_unmerged(self) -> bool:
        return bool(self.branch) and self.merged_at is None


class Places:
    """As publishers had reported the branches by one position of the log. Each repository is read once."""

    def __init__(self, branches_of: Callable[[str], Branches], version: Hashable) -> None:
        self.branches_of = cache(branches_of)
        self.version = version

    def at(self, project: str, branch: str, moment: int = LATEST) -> Place:
        """The life that a branch was in at that moment, or is in now."""
        if branch in _USUAL_TRUNKS:
            return Place("")
        known = self.branches_of(project)
        if branch == known.default:
            return Place("")
        later = (merge.at for merge in known.merges if merge.branch == branch and merge.at >= moment)
        return Place(branch, min(later, default=None))

    def of(self, record: StoredRecord) -> Place:
        return self.at(record.project, record.content.branch, record.recorded_at)

    def of_session(self, session: StoredSession) -> Place:
        return self.at(session.repository, session.branch, session.ended_at)

    def holds_on(self, record: StoredRecord, branch: str) -> bool:
        """Whether what it says is true of the code on that branch, or with no branch on the default one."""
        return not self.of(record).is_unmerged or record.content.branch == branch

    def is_work_on(self, record: StoredRecord, branch: str) -> bool:
        """Whether it tells of the work there. Any record does for no branch, and one that names none for all."""
        if not branch or not record.content.branch:
            return True
        written = self.of(record)
        asked = self.at(record.project, branch)
        return written == asked or (not asked.branch and not written.is_unmerged)
