from brain_server.store.log import ChangeKind
from brain_server.store.sessions import Filters
from brain_sync.format.protocol import BranchReport, MergedBranch

OLD, NEW = "github.com/acme/old", "github.com/acme/new"


def test_each_merge_of_a_name_is_kept_once_and_only_news_is_logged(open_store):
    with open_store() as store:
        store.branches.add(BranchReport(OLD, "master", [MergedBranch("fix", 5), MergedBranch("fix", 5)]))
    with open_store(repository_aliases=f"{OLD}={NEW}") as store:
        store.branches.add(BranchReport(NEW, "main", [MergedBranch("fix", 9), MergedBranch("fix", 5)]))
        store.branches.add(BranchReport(NEW, "", [MergedBranch("fix", 5)]))
        assert store.branches.of(NEW) == ("main", [("fix", 5, 1), ("fix", 9, 2)])
        assert store.log.latest(ChangeKind.BRANCHES) == store.sessions.latest_position(Filters()) == 2


def test_a_merge_that_is_taken_back_stays_so_and_a_lasting_branch_never_merges(open_store):
    with open_store() as store:
        merged = [MergedBranch("fix", 5_999), MergedBranch("other", 5_999), MergedBranch("develop", 5_999)]
        store.branches.add(BranchReport(NEW, "main", merged))
        store.branches.add(BranchReport(NEW, "main", [MergedBranch("fix", 5_999, stands=False)]))
        stale = [*merged, MergedBranch("fix", 5_000), MergedBranch("fix", 9_999)]
        store.branches.add(BranchReport(NEW, "main", stale))
        assert [merge[:2] for merge in store.branches.of(NEW).merges] == [("other", 5_999), ("fix", 9_999)]
