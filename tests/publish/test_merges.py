"""Which branches a clone shows as merged, and when. Real repositories, and no server."""

import pytest

from brain_sync.format import times
from brain_sync.publish.merges import Branches, find_merges


class Clone:
    """Its clock moves an hour with each command."""

    def __init__(self, laptop):
        self._laptop, self.root, self.now = laptop, laptop.checkout(), times.parse("2026-03-01", "start")
        self._found = Branches()
        self.commit("shared.txt", "\n".join(map(str, range(9))))

    def git(self, *arguments):
        self.now += times.HOUR
        return self._laptop.git(self.root, *arguments, at=times.iso(self.now))

    def commit(self, name, text="text"):
        (self.root / name).write_text(f"{text}\n")
        self.git("add", ".")
        self.git("commit", "-m", f"Write {name}")

    def branch(self, name, *files):
        self.git("checkout", "-B", name, "main")
        for file in files:
            self.commit(file)
        self.git("checkout", "main")

    def merged(self):
        """By branch, to the second."""
        self._found = find_merges(str(self.root), "origin", self._found)
        return {name: merge.at // 1000 * 1000 for name, merge in self._found.merged.items()}


@pytest.fixture
def clone(ana):
    return Clone(ana)


def merge_commit(clone):
    clone.git("merge", "--no-ff", "-m", "A subject that names no branch", "fix")


def fast_forward(clone):
    clone.git("rebase", "main", "fix")
    clone.git("checkout", "main")
    clone.git("merge", "--ff-only", "fix")


def squash(clone):
    clone.git("merge", "--squash", "fix")
    clone.git("commit", "-m", "Fix it (#12)")


def rebase(clone):
    clone.git("cherry-pick", "main..fix")


@pytest.mark.parametrize("is_deleted", [False, True], ids=["kept", "deleted"])
@pytest.mark.parametrize("merge", [merge_commit, fast_forward, squash, rebase])
def test_each_way_of_merging_is_found_with_its_time(clone, merge, is_deleted):
    clone.branch("open", "open.txt")
    clone.branch("fix", "one.txt")
    clone.git("checkout", "fix")
    clone.commit("shared.txt", "\n".join("0 1 2 3 4 five 6 7 8".split()))  # noqa: SIM905
    clone.git("checkout", "main")
    clone.commit("shared.txt", "\n".join("new 0 1 2 three 4 5 6 7 8".split()))  # noqa: SIM905
    merge(clone)
    merged_at = clone.now
    if is_deleted:
        clone.git("branch", "-D", "fix")
    clone.commit("later.txt")
    assert clone.merged() == {"fix": merged_at}


def test_a_branch_with_no_work_of_its_own_is_not_merged(clone):
    clone.branch("fresh")
    clone.branch("rebased")
    clone.branch("fix", "one.txt")
    clone.git("branch", "stacked", "fix")
    clone.commit("other.txt")
    squash(clone)
    clone.git("rebase", "main", "rebased")
    assert list(clone.merged()) == ["fix"]


def test_a_name_used_again_merges_only_when_it_merges_again(clone):
    clone.branch("fix", "one.txt")
    squash(clone)
    first = clone.now
    assert clone.merged() == {"fix": first}
    clone.git("branch", "-D", "fix")
    clone.branch("fix")
    assert clone.merged() == {"fix": first}
    clone.branch("fix", "two.txt")
    assert clone.merged() == {"fix": first}
    squash(clone)
    assert clone.merged() == {"fix": clone.now}


def test_another_change_to_the_same_file_is_no_squash(clone):
    clone.branch("fix", "one.txt")
    clone.commit("one.txt", "other text")
    assert clone.merged() == {}


def test_a_merge_counts_once_the_remote_has_it_and_its_subject_outlives_the_branch(clone, ana):
    clone.git("update-ref", "refs/remotes/origin/trunk", "main")
    clone.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/trunk")
    clone.git("checkout", "--detach")
    clone.commit("theirs.txt")
    theirs = clone.git("rev-parse", "HEAD")
    clone.git("checkout", "main")
    clone.git("merge", "--no-ff", "-m", "Merge pull request #7 from acme/ben/export", theirs)
    merged_at = clone.now
    assert clone.merged() == {}
    clone.git("update-ref", "refs/remotes/origin/trunk", "main")
    assert clone.merged()["ben/export"] == merged_at
    assert find_merges(str(clone.root), "origin", Branches()).default == "trunk"


def test_a_repository_with_no_commit_has_nothing_to_tell(ana):
    assert not find_merges(str(ana.checkout()), "origin", Branches()).default
