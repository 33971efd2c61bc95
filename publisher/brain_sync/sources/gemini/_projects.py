"""Finding a session's folder, of which its file has only the SHA-256."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import NamedTuple

from brain_sync.sources._disk import children
from brain_sync.sources._json import sidecar
from brain_sync.sources._render import plain
from brain_sync.sources._values import Record, mapping
from brain_sync.sources.base import Damage

_PATH = re.compile(r"(?:^|[ \"'`])((?:/|[A-Za-z]:\\)[^\n\"'`]{1,500})", re.MULTILINE)
_MAX_PATHS = 500


class Project(NamedTuple):
    folder: Path  # named by a slug or, in older versions, by the root's hash
    root: str  # where its sessions ran, if the client noted it


def projects_in(folder: Path, damage: Damage) -> Iterator[Project]:
    """The projects in one of the client's `tmp` folders."""
    noted = noted_roots(folder, damage)
    for child in children(folder, damage):
        project = Path(child.path)
        yield Project(project, _marked_root(project, damage) or noted.get(child.name, ""))


def noted_roots(folder: Path, damage: Damage) -> dict[str, str]:
    """The roots that the client lists beside a `tmp` folder, by their slugs and by their hashes."""
    registry = mapping(sidecar(folder.with_name("projects.json"), damage), "projects")
    trusted = sidecar(folder.with_name("trustedFolders.json"), Damage())
    by_slug = {slug: root for root, slug in registry.items() if isinstance(slug, str)}
    by_hash = {_hashed(root): root for root in (*trusted, *registry)}
    return by_hash | by_slug


def _marked_root(project: Path, damage: Damage) -> str:
    try:
        return (project / ".project_root").read_text("utf-8-sig", errors="replace").strip()
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except OSError:
        damage["file"] += 1
        return ""


def root_with_hash(digest: str, known: Iterable[str], records: Iterable[Record]) -> str | None:
    """Tries the known roots, then every folder above the working one or above a path in the session."""

    def candidates() -> Iterator[str]:
        yield from known
        with suppress(FileNotFoundError):  # the working folder was deleted
            yield from _and_parents(str(Path.cwd()))
        paths = (path for record in records for path in _PATH.findall(plain(record)))
        for path in islice(paths, _MAX_PATHS):
            yield from _and_parents(path.rstrip())

    return next((root for root in candidates() if _hashed(root) == digest), None)


def _and_parents(path: str) -> Iterator[str]:
    pure = PurePosixPath(path) if path.startswith("/") else PureWindowsPath(path)
    return map(str, (pure, *pure.parents))


def _hashed(root: str) -> str:
    return hashlib.sha256(root.encode(errors="replace")).hexdigest()
