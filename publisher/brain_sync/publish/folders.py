"""Which checkout a session ran in. Folders are deleted and reused, so today's answer may not be the session's."""

import glob
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from enum import Enum, auto
from pathlib import Path
from stat import S_ISDIR

from msgspec import Struct, structs

from brain_sync.publish.checkouts import (
    Checkout,
    GitError,
    UntrustedError,
    checkout_root,
    git,
    read_checkout,
    worktrees,
)

WORKTREE_FOLDERS = ("worktrees", ".worktrees", ".trees")  # where agents make them, inside the checkout
_DEEPEST = 200  # folders in a path; a transcript can hold anything


class Known(Enum):
    """How a session's checkout is known."""

    TODAY = auto()
    BEFORE_REUSE = auto()
    BEFORE_REMOVAL = auto()
    FROM_ABOVE = auto()  # its folder is gone, and the checkout that held it is still there


class Sighting(Struct, array_like=True):
    """What a folder was when a sync first saw these sessions in it."""

    checkout: Checkout
    uuids: list[str]


class Folders:
    """Git is asked once for each checkout, so make a new one to see changes."""

    def __init__(self, remembered: Mapping[str, Checkout], sightings: Mapping[str, list[Sighting]]) -> None:
        self._before = remembered
        self.remembered = dict(remembered)  # by folder; it grows as folders are seen
        self._seen = _by_session(sightings)
        self._folders_of: dict[str, set[str]] = defaultdict(set)
        for folder, uuid in self._seen:
            self._folders_of[uuid].add(folder)
        self._roots: dict[str, str] = {}
        self.newly_seen: dict[tuple[str, str], Checkout] = {}
        self.failures: dict[str, str] = {}  # why a folder that may be there cannot be asked
        self._today: dict[str, Checkout | None] = {}
        self._searched: set[Path] = set()

    def checkout_of(self, cwd: str, uuids: Iterable[str]) -> tuple[Checkout | None, Known]:
        """`uuids` are a session's own, and then its parent's."""
        today = self.today(cwd)
        earlier = next((self._seen[cwd, uuid] for uuid in uuids if (cwd, uuid) in self._seen), None)
        if today and (not earlier or _continues(earlier, today)):
            return today, Known.TODAY
        if today and earlier and today.made_at:
            return earlier, Known.BEFORE_REUSE
        if not earlier and cwd not in self.failures:
            try:
                earlier = self._gone(cwd)
            except GitError as error:
                self.failures[cwd] = str(error)
        is_above = earlier and earlier.root != cwd and self.today(earlier.root)
        return earlier, Known.FROM_ABOVE if is_above else Known.BEFORE_REMOVAL

    def seen_in(self, uuid: str) -> set[str]:
        """The folders in which earlier syncs saw a session."""
        return self._folders_of.get(uuid, set())

    def root_above(self, path: str) -> str:
        """The top of the nearest checkout that holds this path, or that is known to have. Git is not asked."""
        folder = os.path.dirname(path)  # noqa: PTH120 (several times faster, and asked of every file)
        if folder == path or not os.path.isabs(folder) or folder.count(os.sep) > _DEEPEST:  # noqa: PTH117
            return ""
        if folder not in self._roots:
            known = self.remembered.get(folder)
            is_root = bool(known and known.main and known.root == folder) or os.path.lexists(f"{folder}/.git")
            self._roots[folder] = folder if is_root else self.root_above(folder)
        return self._roots[folder]

    def settle(self, cwd: str, uuids: tuple[str, ...], started_at: int | None) -> None:
        """Bind a session to its checkout for good."""
        checkout, _ = self.checkout_of(cwd, uuids)
        if checkout and (cwd, uuids[0]) not in self._seen:
            # It may have been written after the last sync, and before the folder was reused.
            before = self._before.get(cwd) or self._before.get(checkout.main)
            if before and started_at and before.made_at <= started_at < checkout.made_at:
                checkout = checkout if _continues(before, checkout) else before
        if checkout and self._seen.get((cwd, uuids[0])) != checkout:
            self._seen[cwd, uuids[0]] = self.newly_seen[cwd, uuids[0]] = checkout

    def today(self, folder: str) -> Checkout | None:
        """None if it is gone, or is among the `failures`."""
        if folder not in self._today:
            try:
                self._today[folder] = self._look(folder)
            except GitError as error:
                self._today[folder], self.failures[folder] = None, str(error)
        return self._today[folder]

    def _look(self, folder: str) -> Checkout | None:
        if not _is_folder(folder):
            return None
        root = checkout_root(folder)
        if not root:
            checkout = Checkout(folder, inode=Path(folder).stat().st_ino)
        else:
            checkout = self._today.get(root) or self._read(root)
        self.remembered[folder] = checkout
        return checkout

    def _read(self, root: str) -> Checkout:
        checkout = self._today[root] = read_checkout(root)
        for folder in (*worktrees(checkout.main), root):
            self.remembered[folder] = structs.replace(checkout, root=folder)
        return checkout

    def _gone(self, cwd: str) -> Checkout | None:
        path = Path(cwd)
        if not path.is_absolute() or "\0" in cwd:
            return None
        above = next(filter(os.path.isdir, path.parents), Path(path.anchor))
        if above not in self._searched:
            self._searched.add(above)
            self._notice_worktrees_near(above)
        # Git lists a worktree by its real path, and a transcript may name it through a link.
        spellings = (path, above.resolve() / path.relative_to(above))
        depth = len(path.parts) - len(above.parts)
        gone = [str(folder) for spelled in spellings for folder in (spelled, *spelled.parents)[:depth]]
        if cwd in self.remembered and self.remembered[cwd].root:
            return self.remembered[cwd]
        if found := next((c for f in gone if (c := self.remembered.get(f)) and c.root == f and c.main), None):
            return found
        if cwd in self.remembered or not (enclosing := self.today(str(above))) or not enclosing.main:
            return None
        self.remembered[cwd] = _within(enclosing, spellings[1])  # a miss is kept too, as it is slow to find
        return self.remembered[cwd] if self.remembered[cwd].root else None

    def _notice_worktrees_near(self, folder: Path) -> None:
        """A worktree is most often made beside its checkout, which lists it until it is pruned."""
        for listing in glob.glob("*/.git/worktrees", root_dir=folder):  # noqa: PTH207 (it skips what it may not read)
            self.today(str((folder / listing).parents[1]))


def with_sightings(
    sightings: Mapping[str, list[Sighting]], newly_seen: Mapping[tuple[str, str], Checkout]
) -> dict[str, list[Sighting]]:
    grouped: dict[str, dict[Checkout, list[str]]] = {}
    for (cwd, uuid), checkout in (_by_session(sightings) | dict(newly_seen)).items():
        grouped.setdefault(cwd, {}).setdefault(checkout, []).append(uuid)
    return {cwd: [Sighting(*group) for group in groups.items()] for cwd, groups in grouped.items()}


def _by_session(sightings: Mapping[str, list[Sighting]]) -> dict[tuple[str, str], Checkout]:
    return {(cwd, uuid): s.checkout for cwd, some in sightings.items() for s in some for uuid in s.uuids}


def _continues(earlier: Checkout, today: Checkout) -> bool:
    """Whether it is the same repository: cloned again, or given its first origin."""
    if earlier.origin:
        return not set(earlier.origin).isdisjoint(today.origin)
    if earlier.made_at:
        return earlier.made_at == today.made_at
    return not today.is_clone and earlier.inode in (0, today.inode)


def _within(checkout: Checkout, gone: Path) -> Checkout:
    """What a folder that lay inside a checkout was. It is empty if that may have been a repository of its own."""
    parts = gone.relative_to(checkout.root).parts if gone.is_relative_to(checkout.root) else ()
    if any(part in WORKTREE_FOLDERS for part in parts[:-1]):
        first = next(depth for depth, part in enumerate(parts, 2) if part in WORKTREE_FOLDERS)
        # The session may have begun in a subfolder of the worktree, which the checkout will have too.
        depth = next(n for n in range(first, len(parts) + 1) if Path(checkout.root, *parts[n:]).is_dir())
        return structs.replace(checkout, root=str(Path(checkout.root, *parts[:depth])))
    if not parts:
        return Checkout("")
    # Asking for what lay beneath it leaves out a submodule, which is one entry.
    beneath = "/".join(map(glob.escape, parts)) + "/?*"
    try:
        was_tracked = git(checkout.root, "rev-list", "-1", "--all", "--", beneath)
    except UntrustedError:
        return Checkout("")
    return checkout if was_tracked else Checkout("")


def _is_folder(folder: str) -> bool:
    try:
        return Path(folder).is_absolute() and S_ISDIR(Path(folder).stat().st_mode)
    except PermissionError as error:
        raise GitError(f"{folder} cannot be read: {error.strerror}") from None
    except (OSError, ValueError):
        return False
