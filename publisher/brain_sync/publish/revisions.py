"""What Git knows of documents: which have been deleted or renamed, and which of two texts is the older."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from brain_sync.format import times
from brain_sync.publish.checkouts import Checkout, git, git_if_present, worktrees

_MOST_REVISIONS = 100  # of one file, the latest
_NAMES = ("--name-only", "-z", "--format=", "--no-show-signature")
_LEFT_OUT_BY_SPARSE_CHECKOUT = "S "


class Revisions:
    """The history of one file, as one checkout sees it. The file need not exist."""

    def __init__(self, checkout: Checkout, path: Path) -> None:
        self._checkout = checkout
        self._root = checkout.root
        self._path = path
        self._name = path.relative_to(checkout.root).as_posix()

    def is_older(self, text: str | None, is_published: Callable[[str], bool], published_at: int) -> bool:
        """Whether the published text surely came after `text`, which is None if the file is gone.

        `is_published` tells whether a text is the published one, and `published_at` is the date of its file.
        """
        if text is None and not self._commits("HEAD"):
            return bool(self._commits("--all") or list(self._other_copies()))  # it has yet to come here
        committed = self._blob("HEAD")
        if self._text(committed) != text:
            return False  # a person has changed it since
        for commit in self._commits("--all"):
            if is_published(self._text(self._blob(commit)) or ""):
                return not self._is_in_head(commit) and self._has_had(committed, commit)
        for root, copy in self._other_copies():
            if is_published(_decoded(copy.read_bytes())):
                return self._has_had(committed, git(root, "rev-parse", "HEAD").strip())
        return self._last_changed_at() < published_at  # then it is from a commit that this clone lacks

    def earlier_paths(self) -> list[Path]:
        """Those that it had before it was renamed, in a commit or in the index."""
        committed = git_if_present(
            self._root, "log", "--follow", *_NAMES, "--ignore-missing", "HEAD", "--", _literal(self._name)
        )
        names = set(_names(committed))
        if self._blob("HEAD") == "" and _has_commits(self._root):
            renames = ("--cached", "--find-renames", "--diff-filter=R", "--name-status", "-z", "HEAD")
            fields = _names(git_if_present(self._root, "diff-index", *renames))
            names.update(
                old for old, new in zip(fields[1::3], fields[2::3], strict=True) if new == self._name
            )
        return [Path(self._root, name) for name in names - {self._name}]

    def _commits(self, reach: str) -> list[str]:
        """Those that changed it, the latest first."""
        options = (f"-{_MOST_REVISIONS}", "--full-history", "--ignore-missing")
        return git(self._root, "rev-list", *options, reach, "--", _literal(self._name)).split()

    def _blob(self, commit: str) -> str:
        """Empty if the commit does not have the file."""
        return git(self._root, "rev-parse", "--verify", "--quiet", f"{commit}:{self._name}").strip()

    def _text(self, blob: str) -> str | None:
        if not blob:
            return None
        return _decoded(os.fsencode(git_if_present(self._root, "cat-file", "blob", blob)))

    def _is_in_head(self, commit: str) -> bool:
        return git(self._root, "merge-base", "HEAD", commit).strip() == commit

    def _has_had(self, blob: str, commit: str) -> bool:
        """By content, since a squash or a rebase gives the same text another commit."""
        return any(self._blob(earlier) == blob for earlier in self._commits(commit))

    def _other_copies(self) -> Iterator[tuple[str, Path]]:
        """Each other worktree that has the file, with its copy."""
        for root in {self._checkout.main, *worktrees(self._checkout.main)} - {self._root}:
            copy = Path(root, self._name)
            if copy.is_file():
                yield root, copy

    def _last_changed_at(self) -> int:
        """A file that Git has just put back counts as changed then."""
        latest = git(self._root, "rev-list", "-1", "--timestamp", "HEAD", "--", _literal(self._name))
        committed_at = int(latest.partition(" ")[0] or 0) * times.SECOND
        on_disk = next(path for path in (self._path, *self._path.parents) if path.exists())
        return max(committed_at, modified_at(on_disk))


def tracked_under(checkout: Checkout, folder: Path) -> set[Path]:
    """Every file that the checked-out commit, or one before it, had in this folder."""
    if not _has_commits(checkout.root):
        return set()
    within = _literal(folder.relative_to(checkout.root).as_posix())
    present = git(checkout.root, "ls-tree", "-r", "--name-only", "-z", "HEAD", "--", within)
    deleted = git_if_present(
        checkout.root, "log", "--no-renames", "--diff-filter=D", *_NAMES, "HEAD", "--", within
    )
    return {Path(checkout.root, name) for name in _names(present) + _names(deleted)}


def is_gone(path: Path, checkout: Checkout | None) -> bool:
    """A sparse checkout lacks files that nobody has deleted."""
    if os.path.lexists(path):
        return False
    if not checkout:
        return True
    name = path.relative_to(checkout.root).as_posix()
    listed = git(checkout.root, "ls-files", "-t", "--", _literal(name))
    return not listed.startswith(_LEFT_OUT_BY_SPARSE_CHECKOUT)


def modified_at(path: Path) -> int:
    """When a file or a folder last changed, as far as a clock can be believed."""
    return min(max(path.stat().st_mtime_ns // 1_000_000, 1), times.now())


def _has_commits(root: str) -> bool:
    return bool(git(root, "rev-parse", "--verify", "--quiet", "HEAD"))


def _literal(name: str) -> str:
    return f":(literal){name}"


def _names(listing: str) -> list[str]:
    return [name for name in listing.split("\0") if name]


def _decoded(content: bytes) -> str:
    """As the file itself is read."""
    return content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
