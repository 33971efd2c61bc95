"""Which of a clone's branches have merged into its default branch, and when."""

import hashlib
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from msgspec import Struct

from brain_sync.format import times
from brain_sync.publish.checkouts import git
from brain_sync.publish.history import History, Work
from brain_sync.publish.reflogs import Reflogs

_MOST_BRANCHES = 200  # the most recent, of each kind
_USUAL_DEFAULTS = ("main", "master", "trunk", "develop")
# As Git, GitLab, GitHub, Gitea, Bitbucket and Azure DevOps word them.
_MERGE_SUBJECT = re.compile(
    r"Merge (?:branch '|remote-tracking branch '[^/']{1,100}/)(?P<a>[^']{1,300})'(?: of \S+)?"
    r"(?: into '?(?P<into>[^']+)'?)?"
    r"|Merge pull request #\d+ from [^/\s]{1,100}/(?P<b>\S+)"
    r"|Merge pull request .{1,300} from (?P<c>\S+) (?:in)?to (?P<to>\S+)"
    r"|Merged in (?P<d>\S+) \(pull request #\d+\)"
)


class Merge(Struct, array_like=True, frozen=True):
    commit: str  # the default branch's, which brought the work in
    at: int


class Branches(Struct):
    """What was last found in one clone. It stands until a ref moves."""

    stamp: str = ""
    default: str = ""
    merged: dict[str, Merge] = {}
    unmerged: dict[str, str] = {}  # each one's tip, which is still known once the branch is deleted
    work: dict[str, Work] = {}  # by tip


class _Refs(NamedTuple):
    default: str
    head: str  # the ref that counts as the default branch: the remote's, if there is one
    shas: dict[str, str]  # by ref, the most recent first
    local: dict[str, str]  # by branch
    remote: dict[str, str]


def find_merges(root: str, remote: str, earlier: Branches) -> Branches:
    """`remote` is the one that the repository is named after."""
    fields = "--format=%(objectname) %(refname) %(symref)"
    listing = git(root, "for-each-ref", "--sort=-committerdate", fields, "refs/heads", "refs/remotes")
    stamp = hashlib.sha256(f"{remote} {listing}".encode(errors="replace")).hexdigest()
    if stamp == earlier.stamp:
        return earlier
    if not (refs := _read_refs(listing, remote)):
        return Branches(stamp)
    return _Search(root, refs, earlier).run(stamp)


def _read_refs(listing: str, remote: str) -> _Refs | None:
    rows = [line.split(" ") for line in listing.split("\n") if line]
    shas = {ref: sha for sha, ref, target in rows if not target}
    prefix = f"refs/remotes/{remote}/"
    heads = [target for _, ref, target in rows if ref == f"{prefix}HEAD"]
    heads += [start + name for start in (prefix, "refs/heads/") for name in _USUAL_DEFAULTS]
    if not (head := next((ref for ref in heads if ref in shas), "")):
        return None

    def under(start: str) -> dict[str, str]:
        branches = ((ref.removeprefix(start), sha) for ref, sha in shas.items() if ref.startswith(start))
        return dict(islice(branches, _MOST_BRANCHES))

    default = head.removeprefix(prefix).removeprefix("refs/heads/")
    return _Refs(default, head, shas, under("refs/heads/"), under("refs/remotes/origin/") | under(prefix))


class _Search:
    def __init__(self, root: str, refs: _Refs, earlier: Branches) -> None:
        self._root, self._refs, self._earlier = root, refs, earlier
        self._history = History(root, refs.shas[refs.head])
        self._reflogs = Reflogs(root, [*{refs.head, *(f"refs/heads/{name}" for name in refs.local)}])
        self._work: dict[str, Work] = {}

    def run(self, stamp: str) -> Branches:
        positions = dict(self._named_in_subjects())
        unmerged = {}
        for name, tip in self._present(list(self._tips())):
            if (position := self._position(tip)) is not None:
                positions[name] = max(position, positions.get(name, position))
            elif self._work[tip].commits:
                unmerged[name] = tip
        # What was found before stays found when its branch and its reflog are gone.
        merged = {
            name: merge
            for name, merge in self._earlier.merged.items()
            if merge.commit in self._history.arrival
        }
        for name, position in positions.items():
            if name not in merged or self._history.arrival[merged[name].commit] < position:
                merged[name] = Merge(self._history.mainline[position].sha, self._time(name, position))
        merged.pop(self._refs.default, None)
        return Branches(stamp, self._refs.default, merged, unmerged, self._work)

    def _named_in_subjects(self) -> Iterator[tuple[str, int]]:
        """Oldest first."""
        for sha, position in self._history.arrival.items():
            commit = self._history.commits[sha]
            found = _MERGE_SUBJECT.fullmatch(commit.subject[:1000]) if len(commit.parents) > 1 else None
            if found and (found["into"] or found["to"]) in (None, self._refs.default):
                yield found["a"] or found["b"] or found["c"] or found["d"], position

    def _tips(self) -> Iterator[tuple[str, str]]:
        """Each branch that has work of its own, with the commit that ends that work. The surest come last."""
        refs, reflogs, history = self._refs, self._reflogs, self._history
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
        if tip in self._reflogs.made_on:
            return (
                self._reflogs.made_on[tip] not in (name, self._refs.default)
                and name not in self._reflogs.last_made
            )
        if any(
            move.sha == tip for move in self._reflogs.moves[self._refs.head]
        ):  # since pushed aside by a merge
            return True
        others = {other for other, sha in self._refs.remote.items() if sha == tip}
        return bool(others) and name not in others

    def _present(self, tips: list[tuple[str, str]]) -> list[tuple[str, str]]:
        """Git drops the commits of a deleted branch in the end."""
        shas = "".join(f"{sha}\n" for _, sha in tips).encode()
        present = set(git(self._root, "cat-file", "--batch-check=%(objectname)", stdin=shas).split("\n"))
        return [(name, sha) for name, sha in tips if sha in present and name != self._refs.default]

    def _position(self, tip: str) -> int | None:
        if tip in self._history.arrival:
            return self._history.arrival[tip]
        if tip not in self._work:
            self._work[tip] = self._earlier.work.get(tip) or self._history.work(tip)
        return self._history.copy_of(tip, self._work[tip])

    def _time(self, name: str, position: int) -> int:
        """Never before the merge: what was written on the branch until then is what counts as merged."""
        commit = self._history.mainline[position]
        at = commit.at
        was_own = (
            self._reflogs.made_on.get(commit.sha) == name or self._earlier.unmerged.get(name) == commit.sha
        )
        if was_own:  # a fast-forward makes no commit to carry its time
            logs = (self._reflogs.moves[ref] for ref in (self._refs.head, f"refs/heads/{self._refs.default}"))
            reached = [m.at for log in logs for m in log if self._holds(m.sha, position)]
            at = max(at, min(reached, default=times.now()))
        # Git drops the fraction of a second. It is given back unless the name was taken up again within it.
        starts = [
            move for move in self._reflogs.moves[f"refs/heads/{name}"] if move.message.startswith("branch: ")
        ]
        is_taken_again = any(move.at == at and self._holds(move.sha, position) for move in starts)
        return at if is_taken_again else at + times.SECOND - 1

    def _holds(self, sha: str, position: int) -> bool:
        return self._history.is_on_mainline(sha) and self._history.arrival[sha] >= position
