"""Copilot CLI: a folder for each session, with a log of typed events."""

from collections.abc import Iterator
from pathlib import Path

from brain_sync.sources._disk import children, file_at, folder_from
from brain_sync.sources.base import Damage, Transcript
from brain_sync.sources.copilot._transcript import EventLog

NAME = "copilot"
LABEL = "Copilot CLI"
VERSION = 1
FOLDER_VARIABLES: tuple[str, ...] = ("COPILOT_HOME",)
OTHER_VARIABLES: tuple[str, ...] = ()


def folders() -> list[Path]:
    root = folder_from("COPILOT_HOME") or Path.home() / ".copilot"
    return [root / "session-state"]


def memory_folders(checkout: Path) -> list[Path]:
    return []  # its memories are kept by GitHub


def discover(damage: Damage) -> Iterator[Transcript]:
    logs: dict[str, EventLog] = {}
    for folder in folders():
        for child in children(folder, damage):
            path = Path(child.path)
            if path.suffix == ".jsonl":  # early versions gave a session no folder
                if file := file_at(child, damage):
                    logs.setdefault(path.stem, EventLog(file, path.stem))
            elif file := file_at(path / "events.jsonl", damage):
                logs[path.name] = EventLog(file, path.name, file_at(path / "workspace.yaml", damage))
    return iter(logs.values())
