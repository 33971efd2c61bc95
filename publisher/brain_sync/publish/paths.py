"""The names under which a session's files are published: from a repository's root, as on every laptop."""

from pathlib import PurePath, PureWindowsPath
from typing import NamedTuple

from brain_sync.publish.folders import WORKTREE_FOLDERS
from brain_sync.publish.placing import Placer


class Located(NamedTuple):
    """Where a file is."""

    path: str  # from a repository's root; as it was written if it lies in none that is in scope
    repository: str = ""  # empty for the session's own, and for none


class Paths:
    """Locates one session's files. With no placer, it knows only the session's own checkout."""

    def __init__(self, root: str, repository: str = "", placer: Placer | None = None) -> None:
        self._root = root
        self._repository = repository
        self._placer = placer
        self._kind = PureWindowsPath if "\\" in root else PurePath
        self._located: dict[str, Located] = {}
        self.other_checkouts: dict[str, str] = {}  # each one's repository, or "" if that is not in scope

    def locate(self, path: str) -> Located:
        """The repository that holds a file, and the file's path there."""
        if path not in self._located:
            self._located[path] = self._in_other_checkout(path) or self._in_own_checkout(path)
        return self._located[path]

    def own(self, path: str) -> str:
        """From the root if the file is in the session's own repository, and otherwise as it was written."""
        located = self.locate(path)
        return path if located.repository else located.path

    def _in_other_checkout(self, path: str) -> Located | None:
        if not self._placer:
            return None
        root = self._placer.folders.root_above(path)
        if not root or PurePath(self._root).is_relative_to(root):
            return None
        repository = self._placer.in_scope_at(root)
        self.other_checkouts[root] = repository
        if not repository:
            return None
        relative = PurePath(path).relative_to(root).as_posix()
        return Located(relative, "" if repository == self._repository else repository)

    def _in_own_checkout(self, path: str) -> Located:
        if not self._root or not self._kind(path).is_relative_to(self._root):
            return Located(path)
        parts = self._kind(path).relative_to(self._root).parts
        # A removed worktree, such as `.claude/worktrees/fix`. Under a folder that is not hidden, it may be code.
        for depth, part in enumerate(parts[:2]):
            if part in WORKTREE_FOLDERS and parts[0].startswith(".") and parts[depth + 2 :]:
                return Located("/".join(parts[depth + 2 :]))
        return Located("/".join(parts) or ".")
