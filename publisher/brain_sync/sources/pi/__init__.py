"""Pi: one JSON Lines file for each session, whose lines form a tree."""

import os
from collections.abc import Iterator
from pathlib import Path

from brain_sync.sources._disk import descendants, distinct, files_among, folder_from
from brain_sync.sources._json import sidecar
from brain_sync.sources._values import string
from brain_sync.sources.base import Damage, Transcript
from brain_sync.sources.pi._transcript import SessionFile

NAME = "pi"
LABEL = "Pi"
VERSION = 1
FOLDER_VARIABLES: tuple[str, ...] = ("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR")
OTHER_VARIABLES: tuple[str, ...] = ()


def folders() -> list[Path]:
    root = folder_from("PI_CODING_AGENT_DIR") or Path.home() / ".pi" / "agent"
    return distinct([root / "sessions", folder_from("PI_CODING_AGENT_SESSION_DIR"), _configured_folder(root)])


def memory_folders(checkout: Path) -> list[Path]:
    return []


def discover(damage: Damage) -> Iterator[Transcript]:
    found: dict[str, SessionFile] = {}
    for folder in folders():
        for file in files_among(descendants(folder, damage), (".jsonl",), damage):
            found.setdefault(file.path, SessionFile(file))
    return iter(found.values())


def _configured_folder(root: Path) -> Path | None:
    """A relative one lies in each project, where there is no finding it."""
    setting = string(sidecar(root / "settings.json", Damage()), "sessionDir")
    folder = Path(os.path.expanduser(setting))  # noqa: PTH111 - pathlib raises on ~nobody
    return folder if folder.is_absolute() else None
