"""A clone's default branch as Git shows it, and whether some work has reached it. Nothing is fetched.

A position is a place on the mainline: the default branch's first parents, oldest first.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from brain_sync.format import times
from brain_sync.publish.checkouts import git, git_if_present

MOST_COMMITS = 5_000  # of the default branch: merges further back are no longer anyone's open work
_MOST_COMPARED = 1_000  # of the mainline, whose changes are read
_MOST_OWN_COMMITS = 300
_MOST_RESULTS = 200
_PLAIN = ("--no-show-signature", "--no-color", "--no-notes", "--encoding=UTF-8")  # whatever the settings say
_DIFF = ("-r", "--no-renames", "--no-ext-diff", "--no-textconv")


class Commit(NamedTuple):
    """What is needed of one commit."""

    sha: str
    parents: list[str]
    at: int  # when it was committed
    authored_at: int
    authorship: str  # a digest of its author, their time and its subject, all of which a rebase keeps
    subject: str


class Change(NamedTuple):
    """What a commit did to one file. Each side is a mode and the id of the contents."""

    path: str
    before: str
    after: str

    @property
    def result(self) -> str:
        """Equal for all changes that leave this file the same."""
        return _digest([f"{self.path} {self.after}"])


class OwnCommit(Struct, array_like=True):
    """A commit of a branch that the default branch lacked."""

    sha: str
    authorship: str
    at: int
    authored_at: int


class Work(Struct, array_like=True):
    """A branch's own commits, in the forms by which a copy of them is known. It is empty if there are none."""

    commits: list[OwnCommit] = []  # the newest first, and no merges
    line: list[str] = []  # its first parents, back to and including the one that the default branch had
    bases: list[str] = []  # where it left the default branch
    files: str = ""  # a digest of the paths that it changes
    results: list[str] = []  # what it leaves in each of them, unless they are very many


class History:
    """The commits that one head holds."""

    def __init__(self, root: str, head: str) -> None:
        self.root = root
        self.head = head
        self.commits = {commit.sha: commit for commit in _log(root, f"-{MOST_COMMITS}", head)}
        self.mainline = list(first_parents(head, self.commits))[::-1]
        self.arrival: dict[str, int] = {}  # for each commit, the position at which it came in
        for position, commit in enumerate(self.mainline):
            waiting = [commit.sha]
            while waiting:
                sha = waiting.pop()
                if sha in self.commits and sha not in self.arrival:
                    self.arrival[sha] = position
                    waiting += self.commits[sha].parents

    def is_on_mainline(self, sha: str) -> bool:
        """Whether the default branch itself once stood at this commit."""
        return sha in self.arrival and self.mainline[self.arrival[sha]].sha == sha

    def work(self, tip: str) -> Work:
        """What a branch that ends at `tip` has, and the default branch lacks."""
        own = {
            commit.sha: commit for commit in _log(self.root, f"-{_MOST_OWN_COMMITS}", f"{self.head}..{tip}")
        }
        bases = [parent for commit in own.values() for parent in commit.parents if parent not in own]
        if not bases or len(own) == _MOST_OWN_COMMITS:
            return Work()  # an old merge, or a history of its own
        base = self._base(tip)
        if not base:
            return Work()
        commits = [
            OwnCommit(commit.sha, commit.authorship, commit.at, commit.authored_at)
            for commit in own.values()
            if len(commit.parents) == 1
        ]
        line = list(first_parents(tip, own))
        changes = self._between(base, tip)
        results = [change.result for change in changes] if len(changes) <= _MOST_RESULTS else []
        shas = [commit.sha for commit in line] + line[-1].parents[:1]
        return Work(commits, shas, bases, _paths_digest(changes), results)

    def copy_of(self, tip: str, work: Work) -> int | None:
        """The position at which a rebase or a squash of all this work came in."""
        if not work.commits:
            return None
        floor = max(self.arrival.get(base, -1) for base in work.bases)
        rebased = [self.twin_of(commit) for commit in work.commits]
        if min(rebased) > floor:
            return max(rebased)
        if self._by_files.get(work.files):
            squashed = self._squash(self._base(tip), tip, work.files, floor)
            if squashed is not None:
                return squashed
        # It may have come in pieces, as a stack of branches does.
        reached = [self._first_result(result, floor) for result in work.results]
        return max(reached) if reached and min(reached) > floor else None

    def squash_of(self, base: str, tip: str, floor: int) -> int | None:
        """The position after `floor` at which just the change from `base` to `tip` came in."""
        return self._squash(base, tip, _paths_digest(self._between(base, tip)), floor)

    def twin_of(self, commit: OwnCommit) -> int:
        """The position at which this commit or a rebased copy of it came in, or -1."""
        twin = self._by_authorship.get(commit.authorship)
        # A twin that is older than its original is what the original was amended from.
        return self.arrival[twin.sha] if twin and twin.at >= commit.at else -1

    @cached_property
    def changes(self) -> dict[str, list[Change]]:
        """What each recent commit of the mainline did to the one before it, oldest first."""
        recent = [commit for commit in self.mainline[-_MOST_COMPARED:] if commit.parents]
        pairs = "".join(f"{commit.sha} {commit.parents[0]}\n" for commit in recent)
        found: dict[str, list[Change]] = {commit.sha: [] for commit in recent}
        for sha, change in self._raw_diff("--stdin", stdin=pairs.encode()):
            found[sha].append(change)
        return found

    @cached_property
    def _by_authorship(self) -> dict[str, Commit]:
        oldest_first = reversed(self.commits.values())
        return {commit.authorship: commit for commit in oldest_first if commit.sha in self.arrival}

    @cached_property
    def _by_files(self) -> dict[str, list[Commit]]:
        """Comparing paths first spares reading the text of all but a few commits."""
        found = defaultdict(list)
        for sha, changes in self.changes.items():
            if changes:
                found[_paths_digest(changes)].append(self.commits[sha])
        return found

    @cached_property
    def _by_result(self) -> dict[str, list[int]]:
        positions = defaultdict(list)
        for sha, changes in self.changes.items():
            for change in changes:
                positions[change.result].append(self.arrival[sha])
        return positions

    def _first_result(self, result: str, floor: int) -> int:
        return next((position for position in self._by_result.get(result, ()) if position > floor), -1)

    def _squash(self, base: str, tip: str, files: str, floor: int) -> int | None:
        alike = [commit for commit in self._by_files.get(files, ()) if self.arrival[commit.sha] > floor]
        lines = self._changed_lines(base, tip) if alike else ""
        for commit in alike if lines else ():
            if self._changed_lines(commit.parents[0], commit.sha) == lines:
                return self.arrival[commit.sha]
        return None

    def _base(self, tip: str) -> str:
        return git(self.root, "merge-base", self.head, tip).strip()

    def _between(self, old: str, new: str) -> list[Change]:
        return [change for _, change in self._raw_diff(old, new)]

    def _raw_diff(self, *arguments: str, stdin: bytes = b"") -> Iterator[tuple[str, Change]]:
        """Each change, with its commit if several were asked about."""
        output = git_if_present(
            self.root, "diff-tree", *_DIFF, "--raw", "--no-abbrev", "-z", *arguments, stdin=stdin
        )
        fields = iter(output.split("\0"))
        sha = ""
        for field in fields:
            if field.startswith(":"):
                old_mode, new_mode, old, new, _ = field[1:].split(" ")
                yield sha, Change(next(fields), f"{old_mode} {old}", f"{new_mode} {new}")
            else:
                sha = field

    def _changed_lines(self, old: str, new: str) -> str:
        """The lines added and removed, wherever they fell: the lines round them may have moved meanwhile."""
        patch = git_if_present(self.root, "diff-tree", *_DIFF, "--patch", "--unified=0", "--binary", old, new)
        return "\n".join(line for line in patch.split("\n") if not line.startswith(("@@", "index ")))


def first_parents(sha: str, commits: dict[str, Commit]) -> Iterator[Commit]:
    """A commit and its first parents, newest first, as far back as `commits` goes."""
    while sha in commits:
        commit = commits[sha]
        yield commit
        sha = commit.parents[0] if commit.parents else ""


def log_lines(root: str, fields: str, *arguments: str) -> list[list[str]]:
    """`fields` are placeholders of `git log`, with spaces between them. Only the last may be free text."""
    output = git(root, "log", *_PLAIN, "-z", f"--format={fields.replace(' ', '%x1f')}", *arguments, "--")
    return [line.split("\x1f", fields.count(" ")) for line in output.split("\0") if line]


def _log(root: str, *arguments: str) -> Iterator[Commit]:
    for sha, parents, at, authored_at, author, subject in log_lines(root, "%H %P %ct %at %ae %s", *arguments):
        authorship = _digest([f"{authored_at} {author} {subject}"])
        yield Commit(sha, parents.split(), _moment(at), _moment(authored_at), authorship, subject)


def _moment(seconds: str) -> int:
    return int(seconds or 0) * times.SECOND


def _paths_digest(changes: list[Change]) -> str:
    return _digest(change.path for change in changes)


def _digest(texts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(sorted(texts)).encode(errors="replace")).hexdigest()[:24]
