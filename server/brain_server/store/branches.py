"""Which branches have merged, as publishers report it from their clones."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sqlalchemy import Connection, select

from brain_server.store.database import Database, insert_rows
from brain_server.store.log import ChangeKind, Log
from brain_server.store.names import Names
from brain_server.store.schema import default_branches, merges
from brain_sync.format.protocol import BranchReport, MergedBranch
from brain_sync.format.repositories import LASTING_BRANCHES
from brain_sync.format.times import SECOND


class Merge(NamedTuple):
    """One merge of a branch into the default one."""

    branch: str
    at: int
    position: int = 0  # in the log, of the report that first named it


class Branches(NamedTuple):
    """What is known of one repository's branches."""

    default: str  # empty until a publisher has said
    # Those that stand, oldest first. A name that was used again is here each time that it merged.
    merges: list[Merge]


class _Reported(NamedTuple):
    """A row of the `merges` table, without its repository."""

    branch: str
    at: int
    position: int
    stands: bool


class BranchStore:
    """Whenever `of` would give something new, `log.latest(ChangeKind.BRANCHES)` has risen.

    A merge that one clone takes back stays so, since others may not have pulled the revert, or may lack the
    commits that were left out. When the branch does come in, that is another merge.
    """

    def __init__(self, database: Database, log: Log, names: Names) -> None:
        self._database = database
        self._log = log
        self._names = names

    def of(self, repository: str) -> Branches:
        """Nothing is known of a repository that the caller may not see."""
        if not self._names.is_visible(repository):
            return Branches("", [])
        spellings = self._names.repositories.spellings(repository)
        with self._database.read() as connection:
            default = _default(connection, spellings)
            reported = _reported(connection, spellings)
        # Clones round a merge's time differently, so it is known by its second.
        taken_back = {(merge.branch, merge.at // SECOND) for merge in reported if not merge.stands}
        standing = {}
        for merge in reported:
            if (merge.branch, merge.at // SECOND) not in taken_back and merge.branch not in LASTING_BRANCHES:
                standing[merge.branch, merge.at] = Merge(merge.branch, merge.at, merge.position)
        return Branches(default, list(standing.values()))

    def add(self, report: BranchReport, scrubs_known: int | None = None) -> None:
        """A report that says nothing new, as most do, writes nothing."""
        repository = report.repository
        spellings = self._names.repositories.spellings(repository)
        with self._database.read() as connection:
            if not any(_news(connection, report, spellings)):
                return
        with self._log.write(scrubs_known) as write:
            connection = write.connection
            default, new = _news(connection, report, spellings)
            position = write.log(ChangeKind.BRANCHES)
            for (branch, at), stands in new.items():
                if not stands:
                    connection.execute(merges.delete().filter_by(repository=repository, branch=branch, at=at))
            rows = [(repository, branch, at, position, stands) for (branch, at), stands in new.items()]
            insert_rows(connection, merges, rows)
            if default:
                connection.execute(default_branches.delete().filter_by(repository=repository))
                insert_rows(connection, default_branches, [(repository, default, position)])


def all_reports(connection: Connection) -> Iterator[BranchReport]:
    """All that is known, under the names that it was reported with."""
    names = select(merges.c.repository).union(select(default_branches.c.repository))
    for repository in sorted(connection.scalars(names)):
        reported = _reported(connection, [repository])
        merged = [MergedBranch(merge.branch, merge.at, merge.stands) for merge in reported]
        yield BranchReport(repository, _default(connection, [repository]), merged)


def _default(connection: Connection, spellings: Iterable[str]) -> str:
    query = select(default_branches.c.branch).where(default_branches.c.repository.in_(spellings))
    return connection.scalar(query.order_by(default_branches.c.position.desc())) or ""


def _reported(connection: Connection, spellings: Iterable[str]) -> list[_Reported]:
    """Oldest first."""
    query = select(merges.c.at, merges.c.branch, merges.c.position, merges.c.stands)
    rows = sorted(connection.execute(query.where(merges.c.repository.in_(spellings))))
    return [_Reported(branch, at, position, stands) for at, branch, position, stands in rows]


def _news(
    connection: Connection, report: BranchReport, spellings: list[str]
) -> tuple[str, dict[tuple[str, int], bool]]:
    """The default branch if that has changed, and whether each merge stands that is new or newly taken back."""
    known = {(merge.branch, merge.at, merge.stands) for merge in _reported(connection, spellings)}
    new = {}
    for merge in sorted(report.merged, key=lambda merge: not merge.stands):
        if known.isdisjoint([(merge.branch, merge.at, merge.stands), (merge.branch, merge.at, False)]):
            new[merge.branch, merge.at] = merge.stands
    if report.default_branch == _default(connection, spellings):
        return "", new
    return report.default_branch, new
