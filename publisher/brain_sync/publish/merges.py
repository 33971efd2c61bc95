"""Which of a clone's branches have merged into its default branch, and when.

A branch counts only when all of its commits are in, they are its own, the merge stands, and it does not live on.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from msgspec import Struct, structs

from brain_sync.format import times
from brain_sync.format.repositories import LASTING_BRANCHES
from brain_sync.publish.checkouts import git, read_checkout
from brain_sync.publish.history import History, Work, first_parents
from brain_sync.publish.reflogs import Reflogs
from brain_sync.publish.reverts import Reverts
from brain_sync.publish.subjects import read_subject

_VERSION = 2  # raise it when the same refs would give other merges
_MOST_BRANCHES = 200  # the most recent, of each kind
_USUAL_DEFAULTS = ("main", "master", "trunk", "develop")
# A branch that still exists lives on if it is named for a release, took in this many others, or merged this often.
_RELEASE_LINE = re.compile(r"releases?[/-].+|v?\d+(?:\.\d+)*(?:\.x)?")
_LASTING_AFTER_TAKING_IN = 2
_LASTING_AFTER_MERGING = 3
_SQUASHED_REQUEST = re.compile(r"\(#\d+\)$")


class Merge(Struct, array_like=True, frozen=True):
    """A branch's latest merge."""

    commit: str  # the default branch's, which brought the work in
    at: int
    tip: str = ""  # the branch's last commit that came in
    stands: bool = True  # False if it was reverted, or left some of the branch out


class Branches(Struct):
    """What was last found in one clone. It stands until a ref moves."""

    stamp: str = ""
    default: str = ""
    merged: dict[str, Merge] = {}
    unmerged: dict[str, str] = {}  # each one's tip, which is still known once the branch is deleted
    work_by_tip: dict[str, Work] = {}


class _Refs(NamedTuple):
    default: str
    head: str  # the ref that counts as the default branch: the remote's, if there is one
    shas: dict[str, str]  # by ref, the most recent first
    local: dict[str, str]  # by branch
    remote: dict[str, str]

    def tips(self, name: str) -> set[str]:
        """Where the branch of this name is now, here and on the remote."""
        return {branches[name] for branches in (self.local, self.remote) if name in branches}


def find_merges(root: str, remote: str, earlier: Branches) -> Branches:
    """`remote` is the one that the repository is named after."""
    fields = "--format=%(objectname) %(refname) %(symref)"
    listing = git(root, "for-each-ref", "--sort=-committerdate", fields, "refs/heads", "refs/remotes")
    stamp = hashlib.sha256(f"{_VERSION} {remote} {listing}".encode(errors="replace")).hexdigest()
    if stamp == earlier.stamp:
        return earlier
    refs = _read_refs(listing, remote)
    if not refs:
        return Branches(stamp)
    return _Search(root, refs, earlier).run(stamp)


def _read_refs(listing: str, remote: str) -> _Refs | None:
    rows = [line.split(" ") for line in listing.split("\n") if line]
    shas = {ref: sha for sha, ref, target in rows if not target}
    prefix = f"refs/remotes/{remote}/"
    heads = [target for _, ref, target in rows if ref == f"{prefix}HEAD"]
    heads += [start + name for start in (prefix, "refs/heads/") for name in _USUAL_DEFAULTS]
    head = next((ref for ref in heads if ref in shas), "")
    if not head:
        return None

    def under(start: str) -> dict[str, str]:
        branches = ((ref.removeprefix(start), sha) for ref, sha in shas.items() if ref.startswith(start))
        return dict(islice(branches, _MOST_BRANCHES))

    default = head.removeprefix(prefix).removeprefix("refs/heads/")
    return _Refs(default, head, shas, under("refs/heads/"), under("refs/remotes/origin/") | under(prefix))


class _Search:
    def __init__(self, root: str, refs: _Refs, earlier: Branches) -> None:
        self._root = root
        self._refs = refs
        self._earlier = earlier
        checkout = read_checkout(root)
        self._repositories = checkout.origin + checkout.upstream
        self._history = History(root, refs.shas[refs.head])
        self._reverts = Reverts(self._history)
        self._reflogs = Reflogs(root, [*{refs.head, *(f"refs/heads/{name}" for name in refs.local)}])
        self._merges_of: dict[str, set[str]] = defaultdict(set)  # the merge commits that brought each tip in
        for commit in self._history.commits.values():
            for parent in commit.parents[1:]:
                self._merges_of[parent].add(commit.sha)
        self._work: dict[str, Work] = {}  # by tip, for those that the default branch does not hold
        self._positions: dict[str, int] = {}  # by commit, for work that came in as a copy

    def run(self, stamp: str) -> Branches:
        arrival = self._history.arrival
        tips = self._present(list(self._tips()))
        self._find_copies({tip for _, tip in tips if tip not in arrival})
        # What was found before stays found when its branch and its reflog are gone.
        merged = {name: merge for name, merge in self._earlier.merged.items() if merge.commit in arrival}
        unmerged = {}
        found = list(self._named_in_subjects())
        for name, tip in tips:
            position = arrival.get(tip, self._positions.get(tip))
            if position is not None:
                found.append((name, self._merge(name, position, tip)))
            elif self._work[tip].commits:
                unmerged[name] = tip
        for name, merge in found:
            if name not in merged or arrival[merged[name].commit] < arrival[merge.commit]:
                merged[name] = merge
            elif merged[name].commit == merge.commit and not merged[name].tip:
                merged[name] = structs.replace(merged[name], tip=merge.tip)
        judged = {
            name: self._judged(name, merge)
            for name, merge in merged.items()
            if name != self._refs.default and not self._lives_on(name, merge)
        }
        return Branches(stamp, self._refs.default, judged, unmerged, self._work)

    def _merge(self, name: str, position: int, tip: str) -> Merge:
        return Merge(self._history.mainline[position].sha, self._time(name, position), tip)

    def _named_in_subjects(self) -> Iterator[tuple[str, Merge]]:
        for sha, position in self._history.arrival.items():
            commit = self._history.commits[sha]
            subject = read_subject(commit, self._repositories)
            if not subject or subject.into not in ("", self._refs.default):
                continue
            merge = self._merge(subject.branch, position, commit.parents[1])
            # A fork's merge matters only to deny that it was of our branch, as another clone may report.
            if not subject.is_foreign or self._leaves_out(subject.branch, merge):
                yield subject.branch, merge

    def _find_copies(self, tips: set[str]) -> None:
        """Find which of these came in by a rebase or a squash."""
        for tip in tips:
            self._work[tip] = self._earlier.work_by_tip.get(tip) or self._history.work(tip)
        for tip in sorted(tips, key=lambda tip: len(self._work[tip].commits)):  # a stack, from the bottom
            position = self._history.copy_of(tip, self._work[tip])
            below = next((sha for sha in self._work[tip].line[1:] if sha in self._positions), "")
            if position is None and below:
                position = self._history.squash_of(below, tip, self._positions[below])
            if position is not None:
                for sha in (tip, *(commit.sha for commit in self._work[tip].commits)):
                    self._positions.setdefault(sha, position)

    def _judged(self, name: str, merge: Merge) -> Merge:
        position = self._history.arrival[merge.commit]
        fate = self._reverts.fate(position, {merge.commit, merge.tip, *self._merges_of[merge.tip]} - {""})
        if fate.position != position:
            merge = self._merge(name, fate.position, merge.tip)
        stands = merge.stands and fate.stands and not self._leaves_out(name, merge)
        return structs.replace(merge, stands=stands)

    def _leaves_out(self, name: str, merge: Merge) -> bool:
        """Whether the branch has commits that are not in, and is no later use of its name."""
        history = self._history
        for tip in self._refs.tips(name):
            if tip not in self._work or tip in self._positions:
                continue
            work = self._work[tip]
            left_out = [
                commit
                for commit in work.commits
                if commit.sha not in self._positions and history.twin_of(commit) < 0
            ]
            carries_on = merge.tip in work.line and not history.is_on_mainline(merge.tip)
            # Git's times are whole seconds, so a commit of the merge's own second may have come after it.
            if any(carries_on or commit.authored_at + times.SECOND <= merge.at for commit in left_out):
                return True
        return False

    def _lives_on(self, name: str, merge: Merge) -> bool:
        if name in LASTING_BRANCHES:
            return True
        if not self._refs.tips(name):
            return False
        if _RELEASE_LINE.fullmatch(name):
            return True
        history = self._history
        line = first_parents(merge.tip, history.commits)
        taken_in = 0
        times_merged = 0
        for commit in takewhile(lambda commit: not history.is_on_mainline(commit.sha), line):
            subject = read_subject(commit, self._repositories)
            is_another_s = subject and subject.branch not in (name, self._refs.default, *LASTING_BRANCHES)
            taken_in += bool(is_another_s or _SQUASHED_REQUEST.search(commit.subject))
            times_merged += any(map(history.is_on_mainline, self._merges_of[commit.sha]))
        return taken_in >= _LASTING_AFTER_TAKING_IN or times_merged >= _LASTING_AFTER_MERGING

    def _tips(self) -> Iterator[tuple[str, str]]:
        """Each branch that has work of its own, with the commit that ends that work. The surest come last."""
        refs = self._refs
        reflogs = self._reflogs
        history = self._history
        yield from islice(self._earlier.unmerged.items(), _MOST_BRANCHES)
        for name, sha in list(reflogs.last_made.items())[-_MOST_BRANCHES:]:
            if name not in refs.local or refs.local[name] in history.arrival:
                yield name, sha
        for name, tip in (*refs.remote.items(), *refs.local.items()):
            # A tip on the mainline is where a new branch starts, as well as where a fast-forward ends.
            if not history.is_on_mainline(tip) and not self._is_borrowed(name, tip):
                yield name, tip

    def _is_borrowed(self, name: str, tip: str) -> bool:
        """Whether the branch was started from another one, and has added nothing."""
        reflogs = self._reflogs
        if tip in reflogs.made_on:
            return reflogs.made_on[tip] not in (name, self._refs.default) and name not in reflogs.last_made
        if any(move.sha == tip for move in reflogs.moves[self._refs.head]):  # since pushed aside by a merge
            return True
        others = {other for other, sha in self._refs.remote.items() if sha == tip}
        return bool(others) and name not in others

    def _present(self, tips: list[tuple[str, str]]) -> list[tuple[str, str]]:
        """Git drops the commits of a deleted branch in the end."""
        shas = "".join(f"{sha}\n" for _, sha in tips).encode()
        present = set(git(self._root, "cat-file", "--batch-check=%(objectname)", stdin=shas).split("\n"))
        return [(name, sha) for name, sha in tips if sha in present and name != self._refs.default]

    def _time(self, name: str, position: int) -> int:
        """Never before the merge: what was written on the branch until then is what counts as merged."""
        commit = self._history.mainline[position]
        at = commit.at
        was_own = (
            self._reflogs.made_on.get(commit.sha) == name or self._earlier.unmerged.get(name) == commit.sha
        )
        if was_own:  # a fast-forward makes no commit to carry its time
            logs = (self._reflogs.moves[ref] for ref in (self._refs.head, f"refs/heads/{self._refs.default}"))
            reached = [move.at for log in logs for move in log if self._holds(move.sha, position)]
            at = max(at, min(reached, default=times.now()))
        # Git drops the fraction of a second. It is given back unless the name was taken up again within it.
        starts = [
            move for move in self._reflogs.moves[f"refs/heads/{name}"] if move.message.startswith("branch: ")
        ]
        is_taken_again = any(move.at == at and self._holds(move.sha, position) for move in starts)
        return at if is_taken_again else at + times.SECOND - 1

    def _holds(self, sha: str, position: int) -> bool:
        return self._history.is_on_mainline(sha) and self._history.arrival[sha] >= position
