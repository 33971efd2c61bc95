"""Working out a chat's folder from the lossy traces that Cursor leaves of it.

A wrong folder could publish a private chat, so a trace that fits several folders gives none.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath

from brain_sync.sources._disk import children
from brain_sync.sources._events import Event
from brain_sync.sources._paths import is_absolute
from brain_sync.sources.base import Damage, Touch
from brain_sync.sources.cursor._chat import Clues

_SEPARATORS = re.compile(r"[^A-Za-z0-9]+")


def touched_paths(events: Iterable[Event]) -> Iterator[str]:
    """The absolute paths that a chat touched, apart from Cursor's own scratch files."""
    paths = (event.path for event in events if isinstance(event, Touch) and is_absolute(event.path))
    return (path for path in paths if "/.cursor/projects/" not in path.replace("\\", "/"))


def from_slug(slug: str, known: Iterable[str], paths: Iterable[str]) -> str | None:
    """The folder whose path, with dashes for all but letters and digits, is `slug`."""
    if not slug or slug.isdigit() or slug == "empty-window":
        return None
    slug = slug.lower()
    named = {folder for folder in known if _slug(folder) == slug}
    matches = _innermost(named | set(_on_disk(slug)))
    if len(matches) != 1:
        above_files = {str(folder) for path in paths for folder in _pure(path).parents}
        matches = _innermost({folder for folder in above_files if _slug(folder) == slug})
    return matches.pop() if len(matches) == 1 else None


def from_md5(digest: str, clues: Clues) -> str | None:
    def folders() -> Iterator[str]:
        yield from clues.known_folders
        for project in children(clues.projects, Damage()):
            yield from _on_disk(project.name.lower())

    return next((folder for folder in folders() if digest in (_md5(folder), _md5(_real(folder)))), None)


def from_paths(paths: Iterable[str]) -> str | None:
    """The deepest folder that holds all of these files."""
    shared: list[PurePath] | None = None
    for path in paths:
        parents = _pure(path).parents
        shared = [folder for folder in (parents if shared is None else shared) if folder in parents]
    return str(shared[0]) if shared and shared[0].name else None


def busiest(roots: list[str], paths: Iterable[str]) -> str:
    """Of a workspace's folders, the one with most of the touched files, else its first."""
    if len(roots) == 1:
        return roots[0]
    touched = [_pure(path) for path in set(paths)]
    return max(roots, key=lambda root: sum(path.is_relative_to(_pure(root)) for path in touched))


def _slug(path: str) -> str:
    return _SEPARATORS.sub("-", path).strip("-").lower()


def _md5(path: str) -> str:
    return hashlib.md5(path.encode(errors="replace"), usedforsecurity=False).hexdigest()


def _pure(path: str) -> PurePath:
    return PurePosixPath(path) if path.startswith("/") else PureWindowsPath(path)


def _real(path: str) -> str:
    return os.path.realpath(path) if os.path.isdir(path) else path  # noqa: PTH112 - never raises


def _innermost(folders: set[str]) -> set[str]:
    """A name with no ASCII letter adds nothing to a slug, so the folder above it matches too."""
    by_real_path = {_pure(_real(folder)): folder for folder in sorted(folders)}
    return {
        folder
        for path, folder in by_real_path.items()
        if not any(path in other.parents for other in by_real_path)
    }


def _on_disk(slug: str) -> Iterator[str]:
    if os.name == "nt":
        drive, _, rest = slug.partition("-")
        return _descend(Path(f"{drive.upper()}:/"), rest)
    return _descend(Path("/"), slug)


def _descend(folder: Path, rest: str) -> Iterator[str]:
    for child in children(folder, Damage()):
        part = _slug(child.name)
        if not part:
            if child.is_dir(follow_symlinks=False):
                yield from _descend(Path(child.path), rest)
        elif rest.startswith(f"{part}-"):
            yield from _descend(Path(child.path), rest[len(part) + 1 :])
        elif part == rest and os.path.isdir(child.path):  # noqa: PTH112 - never raises
            yield child.path
