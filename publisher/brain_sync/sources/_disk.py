"""Finding agents' files. Discovery runs on every watch tick, so it costs one `stat` a file."""

import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from brain_sync.sources.base import Damage

APPLICATION_DATA_VARIABLES = ("XDG_CONFIG_HOME", "APPDATA")


class File(NamedTuple):
    path: str
    size: int
    modified_ns: int

    @property
    def stamp(self) -> str:
        return f"{self.size}:{self.modified_ns}"

    @property
    def modified_at(self) -> int:
        return self.modified_ns // 1_000_000


@dataclass
class WholeFile:
    """The base of a transcript that is one file, in a store with no archive."""

    file: File

    @property
    def key(self) -> str:
        return self.file.path

    @property
    def stamp(self) -> str:
        return self.file.stamp

    @property
    def archived(self) -> bool:
        return False


def folder_from(variable: str) -> Path | None:
    """The folder that an environment variable names. A blank one counts as unset."""
    value = os.environ.get(variable, "").strip()
    return Path(os.path.expanduser(value)) if value else None  # noqa: PTH111 - pathlib raises on ~nobody


def application_data() -> list[Path]:
    """Where desktop applications keep their data, this system's own place first.

    The others serve a home folder that was copied from another system, or a shell with other variables.
    """
    home = Path.home()
    places = {
        "linux": folder_from("XDG_CONFIG_HOME") or home / ".config",
        "darwin": home / "Library" / "Application Support",
        "win32": folder_from("APPDATA") or home / "AppData" / "Roaming",
    }
    return distinct([places.get(sys.platform), *places.values(), home / ".config"])


def distinct(folders: Iterable[Path | None]) -> list[Path]:
    """The folders in order, without a second name for the same one."""
    by_real_path: dict[str, Path] = {}
    for folder in filter(None, folders):
        by_real_path.setdefault(os.path.realpath(folder), folder)
    return list(by_real_path.values())


def children(folder: str | Path, damage: Damage) -> list[os.DirEntry[str]]:
    """What a folder holds: nothing, if it is gone or is not a folder."""
    try:
        with os.scandir(folder) as found:
            return list(found)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError:
        damage["file"] += 1
        return []


def descendants(folder: str | Path, damage: Damage) -> Iterator[os.DirEntry[str]]:
    """Everything under a folder but its subfolders. Links to folders are not followed: they can loop."""
    for child in children(folder, damage):
        if child.is_dir(follow_symlinks=False):
            yield from descendants(child.path, damage)
        else:
            yield child


def files_among(
    found: Iterable[os.DirEntry[str]], endings: tuple[str, ...], damage: Damage
) -> Iterator[File]:
    """Those with such a name, unless it is hidden, as a copy that is being written often is."""
    for child in found:
        if not child.name.endswith(endings) or child.name.startswith("."):
            continue
        if file := file_at(child, damage):
            yield file


def file_at(place: os.DirEntry[str] | Path, damage: Damage) -> File | None:
    """The file, unless it is gone or empty. Pipes and devices, which would block a reader, have no size."""
    try:
        status = place.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        damage["file"] += 1
        return None
    return File(os.fspath(place), status.st_size, status.st_mtime_ns) if status.st_size else None
