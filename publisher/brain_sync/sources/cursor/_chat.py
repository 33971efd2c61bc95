"""One Cursor chat, which several stores may each hold a copy of."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Protocol

from brain_sync.sources._events import conversation, with_unique_ids
from brain_sync.sources.base import Chat, Damage


class Clues(NamedTuple):
    """What the other stores say about a chat, for a copy that does not say it itself."""

    projects: Path  # holds a folder of transcripts for each slug
    known_folders: tuple[str, ...]
    slug: str = ""
    parent: str = ""


class Copy(Protocol):
    @property
    def chat_id(self) -> str: ...

    @property
    def key(self) -> str: ...

    @property
    def stamp(self) -> str: ...

    @property
    def archived(self) -> bool: ...

    def read(self, clues: Clues, damage: Damage) -> Iterator[Chat]:
        """Yield the chat, if this copy has it, and keep the store open meanwhile."""


@dataclass(slots=True)
class MergedChat:
    copies: list[Copy]  # databases first, as they alone have tool results
    clues: Clues

    @property
    def key(self) -> str:
        return self.copies[0].key

    @property
    def stamp(self) -> str:
        return "|".join(copy.stamp for copy in self.copies)

    @property
    def archived(self) -> bool:
        return self.copies[0].archived

    def read(self, damage: Damage) -> Iterator[Chat]:
        """Yield the first copy that has any messages."""
        for copy in self.copies:
            try:
                for chat in copy.read(self.clues, damage):
                    events = conversation(with_unique_ids(chat.events))
                    if first := next(events, None):
                        chat.events = chain([first], events)
                        yield chat
                        return
            except sqlite3.DatabaseError as error:
                # A ruined database gives way to the next copy. One that is only busy is tried again later.
                if copy is self.copies[-1] or isinstance(error, sqlite3.OperationalError):
                    raise
                damage["file"] += 1
