"""Gemini CLI: a folder for each project, with a log for each session, or in older versions one JSON document."""

from collections.abc import Iterator
from pathlib import Path

from brain_sync.sources._disk import descendants, files_among, folder_from
from brain_sync.sources.base import Damage, Transcript
from brain_sync.sources.gemini._projects import Project, noted_roots, projects_in
from brain_sync.sources.gemini._recordings import Recording, Recordings

NAME = "gemini"
LABEL = "Gemini CLI"
VERSION = 2
FOLDER_VARIABLES: tuple[str, ...] = ("GEMINI_CLI_HOME",)
OTHER_VARIABLES: tuple[str, ...] = ()

_SHORT_ID = 8  # characters of a session's id, with which its file's name ends


def folders() -> list[Path]:
    home = folder_from("GEMINI_CLI_HOME") or Path.home()
    in_macos_sandbox = home / ".cache" / ".gemini" / "tmp"
    return [home / ".gemini" / "tmp", in_macos_sandbox]


def memory_folders(checkout: Path) -> list[Path]:
    projects = [project for folder in folders() for project in projects_in(folder, Damage())]
    return [project.folder / "memory" for project in projects if project.root == str(checkout)]


def discover(damage: Damage) -> Iterator[Transcript]:
    groups: dict[str, list[Recording]] = {}
    roots: set[str] = set()
    for folder in folders():
        for project in projects_in(folder, damage):
            roots.add(project.root)
            for name, recording in _recordings(project, damage):
                groups.setdefault(name, []).append(recording)
        roots.update(noted_roots(folder, Damage()).values())
    known = tuple(sorted(roots - {""}))
    return (Recordings(sorted(group), known) for group in groups.values())


def _recordings(project: Project, damage: Damage) -> Iterator[tuple[str, Recording]]:
    """Each of a project's files, under a name that all the files of one session share."""
    chats = project.folder / "chats"
    for file in files_among(descendants(chats, damage), (".json", ".jsonl"), damage):
        path = Path(file.path)
        if path.parent != chats:
            yield path.stem, Recording(file, project.root, parent=path.parent.name)
        elif path.name.startswith("session-"):
            yield path.stem[-_SHORT_ID:], Recording(file, project.root, parent="")
