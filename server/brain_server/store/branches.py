"""Which branches have merged, as publishers report it from their clones."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sqlalchemy import Connection, select

from brain_server.store.database import Database, insert_rows
from brain_server.store.log import ChangeKind, Log
from brain_server.store.names import Names
from brain_server.store.schema import default_branches, merges
from brain_sync.format.protocol import BranchReport, MergedBranch


class Merge(NamedTuple):
    branch: str
    at: int
    position: int = 0  # in the log, of the report that first named it


class Branches(NamedTuple):
    default: str  # empty until a publisher has said
    merges: list[Merge]  # oldest first; a name that was used again is here each time that it merged


class BranchStore:
    """Whenever `of` would give something new, `log.latest(ChangeKind.BRANCHES)` has risen."""

    def __init__(self, database: Database, log: Log, names: Names) -> None:
        self._database, self._log, self._names = database, log, names

    def of(self, repository: str) -> Branches:
        if not self._names.is_visible(repository):
            return Branches("", [])
        with self._database.read() as connection:
            return _branches(connection, self._names.repositories.spellings(repository))

    def add(self, report: BranchReport, scrubs_known: int | None = None) -> None:
        """A report that says nothing new, as most do, writes nothing."""
        spellings = self._names.repositories.spellings(report.repository)
        with self._database.read() as connection:
            if not any(_news(report, _branches(connection, spellings))):
                return
        with self._log.write(scrubs_known) as write:
            default, merged = _news(report, _branches(write.connection, spellings))
            position = write.log(ChangeKind.BRANCHES)
            insert_rows(write.connection, merges, [(report.repository, *merge, position) for merge in merged])
            if default:
                write.connection.execute(default_branches.delete().filter_by(repository=report.repository))
                insert_rows(write.connection, default_branches, [(report.repository, default, position)])


def all_reports(connection: Connection) -> Iterator[BranchReport]:
    """All that is known, under the names that it was reported with."""
    names = select(merges.c.repository).union(select(default_branches.c.repository))
    for repository in sorted(connection.scalars(names)):
        known = _branches(connection, [repository])
        yield BranchReport(repository, known.default, [MergedBranch(m.branch, m.at) for m in known.merges])


def _branches(connection: Connection, spellings: Iterable[str]) -> Branches:
    default = select(default_branches.c.branch).where(default_branches.c.repository.in_(spellings))
    merged = select(merges.c.branch, merges.c.at, merges.c.position).where(merges.c.repository.in_(spellings))
    once = {(row.at, row.branch): Merge(*row) for row in connection.execute(merged)}
    return Branches(
        connection.scalar(default.order_by(default_branches.c.position.desc())) or "",
        [once[when] for when in sorted(once)],
    )


def _news(report: BranchReport, known: Branches) -> tuple[str, set[tuple[str, int]]]:
    """The default branch if that has changed, and the merges that are not known yet."""
    merged = {(merge.branch, merge.at) for merge in report.merged}
    return (
        "" if report.default_branch == known.default else report.default_branch,
        merged - {(merge.branch, merge.at) for merge in known.merges},
    )
