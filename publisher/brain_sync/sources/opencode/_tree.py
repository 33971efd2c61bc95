"""The first generation: a JSON file for each session, message and part."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from brain_sync.sources._disk import File, children, files_among
from brain_sync.sources._json import sidecar
from brain_sync.sources._values import Record, dig, moment, string
from brain_sync.sources.base import Damage
from brain_sync.sources.opencode._messages import Message
from brain_sync.sources.opencode._session import Head


@dataclass(slots=True)
class TreeSession:
    storage: Path
    key: str  # its own file
    stamp: str

    @property
    def session_id(self) -> str:
        return Path(self.key).stem

    @property
    def archived(self) -> bool:
        return bool(dig(sidecar(Path(self.key), Damage()), "time", "archived"))

    def head(self, damage: Damage) -> Head:
        info = sidecar(Path(self.key), damage)
        folders = (string(message.info, "path", "cwd") for message in self.messages(Damage()))
        directory = string(info, "directory") or next(filter(None, folders), "")
        undone_from = string(info, "revert", "messageID")
        parent = string(info, "parentID")
        return Head(directory, string(info, "title"), parent, "", _created(info), undone_from)

    def messages(self, damage: Damage) -> Iterator[Message]:
        infos = _records(self.storage / "message" / self.session_id, damage)
        for name, info in sorted(infos.items(), key=lambda item: (_created(item[1]) or 0, item[0])):
            parts = _records(self.storage / "part" / name, damage)
            yield Message(name, _created(info), string(info, "role"), info, list(parts.values()))


def tree_sessions(storage: Path, damage: Damage) -> Iterator[TreeSession]:
    for project in children(storage / "session", damage):
        for file in _files(Path(project.path), damage):
            messages = _files(storage / "message" / Path(file.path).stem, damage)
            # A message's file is written again when it is complete, so only the last one's parts can be ahead.
            parts = _files(storage / "part" / Path(messages[-1].path).stem, damage) if messages else []
            files = [file, *messages, *parts]
            stamp = f"{len(files)}:{sum(f.size for f in files)}:{max(f.modified_ns for f in files)}"
            yield TreeSession(storage, file.path, stamp)


def _files(folder: Path, damage: Damage) -> list[File]:
    """In the order of their names, which are ids that sort by time."""
    return sorted(files_among(children(folder, damage), (".json",), damage))


def _records(folder: Path, damage: Damage) -> dict[str, Record]:
    paths = (Path(file.path) for file in _files(folder, damage))
    return {path.stem: sidecar(path, damage) for path in paths}


def _created(info: Record) -> int | None:
    return moment(dig(info, "time", "created"))
