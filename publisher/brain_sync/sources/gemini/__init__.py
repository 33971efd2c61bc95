"""Gemini CLI: a folder for each project, with a log for each session, or in older versions one JSON document."""

from collections.abc import Iterator
from pathlib import Path

from brain_sync.sources._disk import children, descendants, file_at, folder_from
from brain_sync.sources.base import Damage, Transcript
from brain_sync.sources.gemini._projects import project_roots
from brain_sync.sources.gemini._recordings import Recording, Recordings

NAME = "gemini"
VERSION = 1

_SHORT_ID = 8  # characters of a session's id, with which its file's name ends


def folders() -> list[Path]:
    return [(folder_from("GEMINI_CLI_HOME") or Path.home()) / ".gemini" / "tmp"]


def discover(damage: Damage) -> Iterator[Transcript]:
    (folder,) = folders()
    projects = children(folder, damage)
    roots = project_roots(folder, [project.name for project in projects], damage)
    groups: dict[str, list[Recording]] = {}
    for project in projects:
        chats = Path(project.path, "chats")
        for child in descendants(chats, damage):
            path = Path(child.path)
            parent = "" if path.parent == chats else path.parent.name
            is_named = not path.name.startswith(".") if parent else path.name.startswith("session-")
            if is_named and path.suffix in (".json", ".jsonl") and (file := file_at(child, damage)):
                name = path.stem if parent else path.stem[-_SHORT_ID:]
                groups.setdefault(name, []).append(Recording(file, roots.get(project.name, ""), parent))
    known = tuple(sorted(set(roots.values())))
    return (Recordings(sorted(group), known) for group in groups.values())
