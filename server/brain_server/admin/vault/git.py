"""Keeping a vault as a Git repository."""

import os
import shutil
import subprocess
from collections.abc import Collection
from pathlib import Path

from brain_sync.format.errors import NotFoundError, UnavailableError
from brain_sync.format.text import one_line

_IDENTITY = {
    "GIT_AUTHOR_NAME": "Brain",
    "GIT_AUTHOR_EMAIL": "brain@localhost",
    "GIT_COMMITTER_NAME": "Brain",
    "GIT_COMMITTER_EMAIL": "brain@localhost",
}
# Git sets these for a hook, and they would send an export that a hook runs into that other repository.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
_ERROR_CHARS = 400


def require_git() -> None:
    """Raises NotFoundError unless Git is installed."""
    if not shutil.which("git"):
        raise NotFoundError("--git needs Git, which is not installed here. Nothing was changed.")


def commit(root: Path, names: Collection[str], message: str) -> str:
    """Commit these files as they are now, present or not, making the repository if need be.

    Returns the commit's short hash, or "" if nothing had changed.
    """
    if not (root / ".git").exists():
        _git(root, "init", "--quiet", "--initial-branch=main")
    listed = "".join(f"{name}\0" for name in names)
    _git(root, "update-index", "--add", "--remove", "-z", "--stdin", given=listed)
    if not _git(root, "diff", "--cached", "--name-only"):
        return ""
    _git(root, "commit", "--quiet", "--message", message)
    return _git(root, "rev-parse", "--short", "HEAD").strip()


def deleted_files(root: Path) -> list[str]:
    """Those that the repository tracks and the folder no longer has."""
    if not (root / ".git").exists():
        return []
    return _git(root, "ls-files", "--deleted", "-z").split("\0")[:-1]


def _git(root: Path, *arguments: str, given: str = "") -> str:
    environment = {name: value for name, value in os.environ.items() if name not in _INHERITED}
    done = subprocess.run(
        ["git", *arguments],
        cwd=root,
        env=_IDENTITY | environment,
        input=given,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if done.returncode:
        raise UnavailableError(
            f"The files in {root} were written, but `git {arguments[0]}` failed: "
            f"{one_line(done.stderr or done.stdout, _ERROR_CHARS)} Put that right, and export again."
        )
    return done.stdout
