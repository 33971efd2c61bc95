"""A clone's default branch as Git shows it, and whether some work has reached it. Nothing is fetched."""

import hashlib
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from brain_sync.format import times
from brain_sync.publish.checkouts import GitError, git

_MOST_COMMITS = 5_000  # of the default branch: merges further back are no longer anyone's open work
_MOST_SQUASHES = 1_000
_MOST_OWN_COMMITS = 300
_PLAIN = ("--no-show-signature", "--no-color", "--no-notes", "--encoding=UTF-8")  # whatever the settings say
_DIFF = ("-r", "--no-renames", "--no-ext-diff")


class Commit(NamedTuple):
    sha: str
    parents: list[str]
    at: int  # when it was committed
    authorship: str  # its author, their time and its subject, all of which a rebase keeps
    subject: str


class Work(Struct, array_like=True):
    """A branch's own commits, in the forms by which a copy of them is known."""

    bases: list[str]  # where it left the default branch
    commits: list[tuple[str, int]]  # each one's authorship, and when it was committed
    files: str  # a digest of the paths that it changes


class History:
    def __init__(self, root: str, head: str) -> None:
        self._root, self._head = root, head
        self.commits = {commit.sha: commit for commit in _log(root, f"-{_MOST_COMMITS}", head)}
        self.mainline: list[Commit] = []  # first parents, oldest first
        while commit := self.commits.get(head):
            self.mainline.append(commit)
            head = commit.parents[0] if commit.parents else ""
        self.mainline.reverse()
        self.arrival: dict[str, int] = {}  # for each commit, where in the mainline it came in
        for position, commit in enumerate(self.mainline):
            waiting = [commit.sha]
            while waiting:
                if (sha := waiting.pop()) in self.commits and sha not in self.arrival:
                    self.arrival[sha] = position
                    waiting += self.commits[sha].parents

    def is_on_mainline(self, sha: str) -> bool:
        return sha in self.arrival and self.mainline[self.arrival[sha]].sha == sha

    def work(self, tip: str) -> Work:
        own = _log(self._root, f"-{_MOST_OWN_COMMITS}", f"{self._head}..{tip}")
        shas = {commit.sha for commit in own}
        bases = [parent for commit in own for parent in commit.parents if parent not in shas]
        if not bases or len(own) == _MOST_OWN_COMMITS or not (base := self._base(tip)):
            return Work([], [], "")  # an old merge, or a history of its own
        commits = [(commit.authorship, commit.at) for commit in own if len(commit.parents) == 1]
        paths = self._if_present("diff-tree", *_DIFF, "--name-only", "-z", base, tip)
        return Work(bases, commits, _digest(paths.split("\0")) if paths else "")

    def copy_of(self, tip: str, work: Work) -> int | None:
        """Where in the mainline a rebase or a squash of this work came in."""
        if not work.commits:
            return None
        floor = max((self.arrival.get(base, -1) for base in work.bases), default=-1)
        twins = [(self._by_authorship.get(authorship), at) for authorship, at in work.commits]
        # A twin that is older than its original is what the original was amended from.
        positions = [self.arrival[twin.sha] if twin and twin.at >= at else -1 for twin, at in twins]
        if min(positions) > floor:
            return max(positions)
        alike = [commit for commit in self._by_files.get(work.files, ()) if self.arrival[commit.sha] > floor]
        if not alike or not (change := self._change(self._base(tip), tip)):
            return None
        return next((self.arrival[c.sha] for c in alike if self._change(c.parents[0], c.sha) == change), None)

    @cached_property
    def _by_authorship(self) -> dict[str, Commit]:
        return {c.authorship: c for c in reversed(self.commits.values()) if c.sha in self.arrival}

    @cached_property
    def _by_files(self) -> dict[str, list[Commit]]:
        """Comparing paths first spares reading the text of all but a few commits."""
        recent = [commit for commit in self.mainline[-_MOST_SQUASHES:] if len(commit.parents) == 1]
        shas = "".join(f"{commit.sha}\n" for commit in recent).encode()
        paths: dict[str, list[str]] = {commit.sha: [] for commit in recent}
        changed: list[str] = []
        for field in self._if_present("diff-tree", "--stdin", *_DIFF, "--name-only", "-z", stdin=shas).split(
            "\0"
        ):
            if field in paths:
                changed = paths[field]
            else:
                changed.append(field)
        found: dict[str, list[Commit]] = {}
        for commit in recent:
            found.setdefault(_digest(paths[commit.sha]), []).append(commit)
        return found

    def _base(self, tip: str) -> str:
        return git(self._root, "merge-base", self._head, tip).strip()

    def _change(self, old: str, new: str) -> str:
        """The lines added and removed, wherever they fell: the lines round them may have moved meanwhile."""
        patch = self._if_present("diff-tree", *_DIFF, "--patch", "--unified=0", "--binary", old, new)
        return "\n".join(line for line in patch.split("\n") if not line.startswith(("@@", "index ")))

    def _if_present(self, *arguments: str, stdin: bytes = b"") -> str:
        """A partial clone may lack the files to compare, and then shows no squash."""
        try:
            return git(self._root, *arguments, stdin=stdin)
        except GitError:
            if git(self._root, "config", "--get-regexp", r"^remote\..*\.promisor$"):
                return ""
            raise


def log_lines(root: str, fields: str, *arguments: str) -> list[list[str]]:
    """`fields` are placeholders of `git log`, with spaces between them. Only the last may be free text."""
    output = git(root, "log", *_PLAIN, "-z", f"--format={fields.replace(' ', '%x1f')}", *arguments, "--")
    return [line.split("\x1f", fields.count(" ")) for line in output.split("\0") if line]


def _log(root: str, *arguments: str) -> list[Commit]:
    return [
        Commit(sha, parents.split(), int(at or 0) * times.SECOND, _digest([f"{author} {subject}"]), subject)
        for sha, parents, at, author, subject in log_lines(root, "%H %P %ct %at%ae %s", *arguments)
    ]


def _digest(texts: list[str]) -> str:
    return hashlib.sha256("\0".join(sorted(filter(None, texts))).encode(errors="replace")).hexdigest()[:24]
