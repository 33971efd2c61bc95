"""A Pi session's file, and which of its lines are the conversation."""

import re
from collections.abc import Iterable, Iterator

from brain_sync.sources._disk import WholeFile
from brain_sync.sources._events import Event, conversation, marked_undone, stamped, with_unique_ids
from brain_sync.sources._json import file_records
from brain_sync.sources._values import Record, moment, string
from brain_sync.sources.base import Chat, Damage
from brain_sync.sources.pi._session import Session

_ID_IN_NAME = re.compile(r"\dZ_([\w-]{1,200})\.jsonl\Z")


class SessionFile(WholeFile):
    def read(self, damage: Damage) -> Iterator[Chat]:
        header = next(file_records(self.file.path, Damage()), {})
        if header.get("type") != "session":
            header = {}
        uuid = string(header, "id") or _id_in(self.file.path)
        if not uuid:  # a file of some extension's
            return
        chat = Chat(
            uuid,
            string(header, "cwd") or None,
            forked_from=_id_in(string(header, "parentSession") or string(header, "branchedFrom")),
            started_at=moment(header.get("timestamp")) or self.file.modified_at,
        )
        chat.events = conversation(with_unique_ids(self._events(chat, damage)))
        yield chat

    def _events(self, chat: Chat, damage: Damage) -> Iterator[Event]:
        """Entries get no id: the oldest files have none, and Pi makes some up when it next opens one."""
        undone = _abandoned(file_records(self.file.path, Damage()))
        session = Session(chat)
        for record in file_records(self.file.path, damage):
            at = moment(record.get("timestamp"))
            events = stamped(session.events(record, at), at)
            yield from marked_undone(events, string(record, "id") in undone)


def _id_in(path: str) -> str | None:
    found = _ID_IN_NAME.search(path)
    return found[1] if found else None


def _abandoned(records: Iterable[Record]) -> set[str]:
    """The ids of the lines that are not on the path to the last one."""
    parents: dict[str, str] = {}
    last = ""
    for record in records:
        name = string(record, "id")
        if not name or name in parents or record.get("type") == "session":
            continue
        parent = string(record, "parentId")
        is_root = record.get("parentId", "") is None
        # If its parent's line is damaged, nothing shows that anything was undone.
        parents[name] = parent if is_root or parent in parents else last
        last = name
    while last:
        last = parents.pop(last)
    return set(parents)
