"""Finding a session's folder, of which its file has only the SHA-256."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path, PurePosixPath, PureWindowsPath

from brain_sync.sources._json import sidecar
from brain_sync.sources._render import plain
from brain_sync.sources._values import Record, mapping
from brain_sync.sources.base import Damage

_PATH = re.compile(r"(?:^|[ \"'`])((?:/|[A-Za-z]:\\)[^\n\"'`]{1,500})", re.MULTILINE)
_MAX_PATHS = 500


def project_roots(folder: Path, names: Iterable[str], damage: Damage) -> dict[str, str]:
    """Each project's root by the name of its folder, which is a slug or, in older versions, the root's hash."""
    registry = mapping(sidecar(folder.with_name("projects.json"), damage), "projects")
    roots = {slug: root for root, slug in registry.items() if isinstance(slug, str)}
    for name in names:
        try:
            marked = (folder / name / ".project_root").read_text("utf-8-sig", errors="replace").strip()
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            damage["file"] += 1
            continue
        roots[name] = marked or roots.get(name, "")
    trusted = sidecar(folder.with_name("trustedFolders.json"), Damage())
    return {_hashed(root): root for root in (*trusted, *roots.values())} | roots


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
