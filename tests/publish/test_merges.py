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
        return {name: merge.at // 1000 * 1000 for name, merge in self._found.merged.items() if merge.stands}

    def taken_back(self):
        return [name for name, merge in self._found.merged.items() if not merge.stands]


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


@pytest.mark.parametrize("name", ["develop", "release/2.1", "team-payments"])
def test_a_release_merge_of_a_branch_that_lives_on_does_not_count(clone, name):
    clone.git("checkout", "-b", name)
    for number, feature in enumerate(("first", "second")):
        clone.git("checkout", "-b", feature)
        clone.commit(feature)
        clone.git("checkout", name)
        clone.git("merge", "--no-ff", "-m", f"Merge pull request #{number} from acme/{feature}", feature)
    clone.git("checkout", "main")
    clone.git("merge", "--no-ff", name)
    assert sorted(clone.merged()) == ["first", "second"]


def test_a_branch_merges_only_once_all_of_its_commits_are_in(clone):
    clone.branch("fix", "one.txt", "two.txt")
    clone.git("merge", "--no-ff", "-m", "Merge pull request #4 from acme/fix", "fix~1")
    assert (clone.merged(), clone.taken_back()) == ({}, ["fix"])
    clone.git("merge", "--no-ff", "fix")
    assert clone.merged() == {"fix": clone.now}
    clone.git("checkout", "fix")
    clone.commit("three.txt")
    assert (clone.merged(), clone.taken_back()) == ({}, ["fix"])


def test_a_local_copy_that_is_behind_a_squashed_branch_does_not_keep_it_open(clone):
    clone.branch("fix", "one.txt", "two.txt")
    squash(clone)
    merged_at = clone.now
    clone.git("update-ref", "refs/remotes/origin/fix", "fix")
    clone.git("branch", "--force", "fix", "fix~1")
    assert clone.merged() == {"fix": merged_at}


@pytest.mark.parametrize(
    ("subject", "own_files"),
    [
        ("Merge pull request #4 from stranger/fix", []),
        ("Merge remote-tracking branch 'stranger/fix'", []),
        ("Merge branch 'fix' of https://github.com/stranger/widget", []),
        ("Merge branch 'fix' into 'main'", ["ours.txt"]),
    ],
)
def test_a_fork_s_branch_of_the_same_name_is_not_ours(clone, subject, own_files):
    clone.branch("fix", *own_files)
    clone.git("checkout", "--detach")
    clone.commit("theirs.txt")
    theirs = clone.git("rev-parse", "HEAD")
    clone.git("checkout", "main")
    clone.git("merge", "--no-ff", "-m", subject, theirs)
    assert clone.merged() == {}


@pytest.mark.parametrize("has_own_words", [False, True])
@pytest.mark.parametrize("merge", [merge_commit, fast_forward, squash, rebase])
def test_a_reverted_merge_is_taken_back_until_the_revert_is_reverted(clone, merge, has_own_words):
    def revert():
        clone.git("revert", "--no-edit", "--mainline=1", "HEAD")
        if has_own_words:
            clone.git("commit", "--amend", "-m", "Think again")

    clone.branch("fix", "one.txt")
    clone.commit("other.txt")
    merge(clone)
    assert list(clone.merged()) == ["fix"]
    revert()
    assert (clone.merged(), clone.taken_back()) == ({}, ["fix"])
    revert()
    assert clone.merged() == {"fix": clone.now}


@pytest.mark.parametrize("has_lower", [True, False], ids=["main moved", "lower unknown"])
def test_each_branch_of_a_squashed_stack_is_merged(clone, has_lower):
    lines = [str(number) for number in range(9)]
    clone.git("checkout", *(["-b", "lower"] if has_lower else ["--detach"]))
    clone.commit("lower.txt")
    lower = clone.git("rev-parse", "HEAD")
    clone.git("checkout", "-b", "upper")
    clone.commit("shared.txt", "\n".join([*lines, "upper"]))
    clone.git("checkout", "main")
    if has_lower:
        clone.commit("shared.txt", "\n".join(["main", *lines]))
    clone.git("merge", "--squash", lower)
    clone.git("commit", "-m", "The lower layer")
    assert "upper" not in clone.merged()
    clone.git("merge", "--squash", "upper")
    clone.git("commit", "-m", "The upper layer")
    assert clone.merged()["upper"] == clone.now
