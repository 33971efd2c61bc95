"""Maps that would take the sessions which a sync cannot place. They are guesses, so a person must agree."""

import shlex
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from brain_sync.publish.checkouts import is_inside
from brain_sync.publish.placing import Placer


class Suggestion(NamedTuple):
    """A map, with the number of sessions that wait for it."""

    folder: str
    repository: str
    sessions: int

    @property
    def flag(self) -> str:
        """As it would be typed."""
        return "--map " + shlex.quote(f"{self.folder}={self.repository}")


def suggest_maps(folders: Sequence[str], placer: Placer) -> list[Suggestion]:
    """`folders` has one item for each session that could not be placed. The most useful map comes first."""
    if not folders:
        return []
    guesser = _Guesser(placer)
    maps = Counter[tuple[str, str]]()
    for folder, sessions in Counter(folders).items():
        if guess := guesser.guess(folder):
            maps[guess] += sessions
    for inner in sorted(maps, reverse=True):  # a map covers the folders beneath it
        outer = [other for other in maps if other != inner and _covers(other, inner)]
        if outer:
            maps[min(outer)] += maps.pop(inner)
    return [Suggestion(folder, name, sessions) for (folder, name), sessions in maps.most_common()]


def _covers(outer: tuple[str, str], inner: tuple[str, str]) -> bool:
    return outer[1] == inner[1] and PurePath(inner[0]).is_relative_to(outer[0])


class _Guesser:
    def __init__(self, placer: Placer) -> None:
        self._placer = placer
        self._checkouts = [checkout for checkout in placer.folders.remembered.values() if checkout.origin]
        self._wanted = placer.repositories_in_scope()

    def guess(self, folder: str) -> tuple[str, str] | None:
        """The folder to map, which may lie above this one, and its repository."""
        if not folder or _is_shared(folder):
            return None
        if self._placer.folders.today(folder):
            return self._above_checkout(folder)
        return self._by_name(folder) or self._beside_worktrees(folder) or self._above_checkout(folder)

    def _above_checkout(self, folder: str) -> tuple[str, str] | None:
        roots = [checkout.root for checkout in self._checkouts if is_inside(checkout.root, folder)]
        roots += [str(marker.parent) for marker in Path(folder).glob("*/.git")]
        return _only(folder, filter(None, map(self._placer.in_scope_at, roots)))

    def _by_name(self, folder: str) -> tuple[str, str] | None:
        """Tools put worktrees in a folder that has the repository's name, and people name them after it."""
        path = PurePath(folder)
        for candidate in (path, *path.parents):
            named = [name for name in self._wanted if _is_named_after(candidate.name, name)]
            if named and not _is_shared(str(candidate)):
                return _only(str(candidate), named)
        return None

    def _beside_worktrees(self, folder: str) -> tuple[str, str] | None:
        """A folder that is known to have held one repository's worktrees, and no other checkout."""
        parent = str(PurePath(folder).parent)
        beside = [checkout for checkout in self._checkouts if is_inside(checkout.root, parent)]
        if _is_shared(parent) or any(checkout.main == checkout.root for checkout in beside):
            return None
        return _only(parent, (self._placer.in_scope_at(checkout.root) for checkout in beside))


def _only(folder: str, repositories: Iterable[str]) -> tuple[str, str] | None:
    names = set(repositories)
    return (folder, names.pop()) if len(names) == 1 and "" not in names else None


def _is_named_after(folder_name: str, repository: str) -> bool:
    short = repository.rpartition("/")[2]
    name = folder_name.lower()
    return name == short or name.startswith((f"{short}-", f"{short}_", f"{short}."))


def _is_shared(folder: str) -> bool:
    """A map of the home folder, or of one like it, would take every private chat beneath it."""
    return is_inside(str(Path.home()), folder) or is_inside(tempfile.gettempdir(), folder)
