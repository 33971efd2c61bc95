"""One OpenCode session, of which each generation of storage may hold a copy."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, Protocol

from brain_sync.sources._events import Event, conversation, with_unique_ids
from brain_sync.sources.base import Chat, Damage
from brain_sync.sources.opencode._messages import Message, events

_PLACEHOLDER = re.compile(r"(?:New|Child) session - \d{4}-")
_AGENT_NOTE = re.compile(r" \(@[\w-]{1,100} subagent\)\Z")


class Head(NamedTuple):
    """What is saved about a session apart from its messages."""

    directory: str
    title: str
    parent: str
    forked_from: str
    created_at: int | None
    undone_from: str  # the first message that `/undo` took back, until the next prompt deletes it
    subfolder: str = ""  # `directory`, from the root of its checkout


class Copy(Protocol):
    @property
    def session_id(self) -> str: ...

    @property
    def key(self) -> str: ...

    @property
    def stamp(self) -> str: ...

    @property
    def archived(self) -> bool: ...

    def head(self, damage: Damage) -> Head: ...

    def messages(self, damage: Damage) -> Iterator[Message]: ...


@dataclass(slots=True)
class Session:
    copies: list[Copy]  # the newest generation first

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
        """Yield the first copy in which anything was said."""
        for copy in self.copies:
            head = copy.head(damage)
            chat = Chat(
                copy.session_id,
                head.directory or None,
                is_subagent=bool(head.parent),
                parent_uuid=head.parent or None,
                forked_from=head.forked_from or None,
                started_at=head.created_at,
                title=None if _PLACEHOLDER.match(head.title) else _AGENT_NOTE.sub("", head.title) or None,
            )
            said = _events(chat, copy, head, damage)
            if first := next(said, None):
                chat.events = chain([first], said)
                yield chat
                return


def _events(chat: Chat, copy: Copy, head: Head, damage: Damage) -> Iterator[Event]:
    damage_before = damage.total()
    said = events(chat, copy.messages(damage), head.undone_from or None, head.subfolder)
    yield from conversation(with_unique_ids(said))
    chat.erases_undone = damage.total() == damage_before  # or a missing turn may only be unreadable
