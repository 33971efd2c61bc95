"""The reports of merged branches that a sync sends, for the checkouts of the repositories in its scope."""

from collections.abc import Iterable
from pathlib import Path

from brain_sync.format.protocol import MAX_MERGES, BranchReport, MergedBranch
from brain_sync.format.redaction import Redactor
from brain_sync.format.text import one_line
from brain_sync.publish import state
from brain_sync.publish.checkouts import GitError, UntrustedError, is_inside
from brain_sync.publish.merges import Branches, find_merges
from brain_sync.publish.placing import Basis, Placer
from brain_sync.publish.plan import Plan


def plan_branches(plan: Plan, placer: Placer, redactor: Redactor, excluded_folders: Iterable[str]) -> None:
    """Add a report to the plan for each checkout in scope that this machine is known to have."""
    earlier = state.BRANCHES.load()
    found: dict[str, Branches] = {}
    for root in sorted({checkout.main for checkout in placer.folders.remembered.values()}):
        if any(is_inside(root, folder) for folder in excluded_folders):
            continue
        checkout = placer.folders.today(root)
        placement = placer.place(root, None) if checkout and checkout.main == root else None
        if not checkout or not placement or not placement.in_scope:
            continue
        remote = "upstream" if placement.basis is Basis.UPSTREAM else "origin"
        try:
            found[root] = find_merges(root, remote, earlier.get(root, Branches()))
        except UntrustedError:
            continue  # its owner's own sync can report its branches
        except GitError as error:
            plan.note_failure(root, str(error))
            continue
        if found[root].default:
            plan.branches.append(_report(placement.repository, found[root], redactor))
    if any(branches is not earlier.get(root) for root, branches in found.items()):
        state.BRANCHES.save({root: kept for root, kept in (earlier | found).items() if Path(root).exists()})


def _report(repository: str, branches: Branches, redactor: Redactor) -> BranchReport:
    def label(name: str) -> str:
        return one_line(redactor.redact(name), 250)  # as in a session's header

    latest = sorted(branches.merged.items(), key=lambda pair: pair[1].at)[-MAX_MERGES:]
    merged = [MergedBranch(label(name), merge.at, merge.stands) for name, merge in latest]
    return BranchReport(repository, label(branches.default), merged)
