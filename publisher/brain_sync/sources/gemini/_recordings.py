"""Which sessions a group of files holds. One session can be in several: copied, converted or continued."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from brain_sync.sources._disk import File
from brain_sync.sources._events import Event, conversation, with_unique_ids
from brain_sync.sources._json import file_records, sidecar
from brain_sync.sources._values import Record, moment, string
from brain_sync.sources.base import Chat, Damage
from brain_sync.sources.gemini._history import History
from brain_sync.sources.gemini._messages import Messages
from brain_sync.sources.gemini._projects import root_with_hash


class Recording(NamedTuple):
    file: File
    root: str  # of its project, if the client noted it
    parent: str  # the session that started it, if it is a subagent

    @property
    def path(self) -> Path:
        return Path(self.file.path)

    def header(self) -> Record:
        return next((record for record in self.records(Damage()) if string(record, "sessionId")), {})

    def records(self, damage: Damage) -> Iterator[Record]:
        """A whole document is one record, shaped like a log's header with the messages in it."""
        if self.path.suffix == ".json":
            yield sidecar(self.path, damage)
        else:
            yield from file_records(self.path, damage)


@dataclass
class Recordings:
    """The files whose names end with the same few characters of an id."""

    files: list[Recording]
    known_roots: tuple[str, ...]

    @property
    def key(self) -> str:
        return self.files[0].file.path

    @property
    def stamp(self) -> str:
        return "|".join(f"{recording.file.stamp}:{recording.root}" for recording in self.files)

    @property
    def archived(self) -> bool:
        return False

    def read(self, damage: Damage) -> Iterator[Chat]:
        headers: dict[str, Record] = {}
        sessions: dict[str, dict[str, Recording]] = {}
        # Of the copies that share a name, a log beats the document that it was made from, then the longer wins.
        for recording in sorted(self.files, key=lambda copy: (copy.path.suffix == ".jsonl", copy.file.size)):
            header = recording.header()
            uuid = string(header, "sessionId") or recording.path.stem
            parent = recording.parent
            if header.get("kind") == "subagent" and not parent:
                # Some versions save it beside its parent, and under its parent's id.
                parent = uuid
            if parent == uuid:
                uuid = f"{recording.path.stem}@{uuid}"
            headers.setdefault(uuid, header)
            sessions.setdefault(uuid, {})[recording.path.stem] = recording._replace(parent=parent)
        for uuid, by_name in sessions.items():
            yield self._chat(uuid, headers[uuid], [by_name[name] for name in sorted(by_name)], damage)

    def _chat(self, uuid: str, header: Record, files: list[Recording], damage: Damage) -> Chat:
        first = files[0]
        records = (record for recording in files for record in recording.records(Damage()))
        chat = Chat(
            uuid,
            first.root or root_with_hash(string(header, "projectHash"), self.known_roots, records),
            is_subagent=bool(first.parent),
            parent_uuid=first.parent or None,
            started_at=moment(header.get("startTime")) or first.file.modified_at,
        )
        chat.events = _events(chat, files, damage)
        return chat


def _events(chat: Chat, files: list[Recording], damage: Damage) -> Iterator[Event]:
    history = History()
    for recording in files:
        chat.ran_in(recording.root)
        for record in recording.records(damage):
            history.apply(record)
    chat.title = history.summary or None
    for folder in history.folders:
        chat.ran_in(folder)
    messages = Messages(chat, list(history.messages.values()), history.undone)
    yield from conversation(with_unique_ids(messages.events()))
