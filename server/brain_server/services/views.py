"""Stored things as replies show them, and how much one reply may hold."""

import json
from collections.abc import Iterable, Sequence
from typing import TypeVar

import msgspec

from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.sessions import StoredSession
from brain_sync.format import times
from brain_sync.format.errors import InvalidError
from brain_sync.format.replies import Session

T = TypeVar("T")

REPLY_CHARS = 30_000  # about 8,000 tokens, with room for the reply's frame


def cost(value: object) -> int:
    """Characters of JSON. Escaping non-ASCII makes them count for about the tokens that they take."""
    return len(json.dumps(msgspec.to_builtins(value)))


def fitting(items: Iterable[T], room: int = REPLY_CHARS) -> list[T]:
    """The leading items that fit, and at least the first."""
    kept: list[T] = []
    for item in items:
        room -= cost(item)
        if room < 0 and kept:
            break
        kept.append(item)
    return kept


def make_cursor(*numbers: int) -> str:
    return ".".join(map(str, numbers))


def read_cursor(cursor: str, length: int) -> list[int]:
    parts = cursor.strip().split(".")
    if len(parts) != length or not all(
        part.isascii() and part.isdigit() and len(part) < 18 for part in parts
    ):
        raise InvalidError(
            "The cursor is not one that this tool gave. Pass `nextCursor` back, or leave it out."
        )
    return [int(part) for part in parts]


class Views:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._base_url, self._store = settings.base_url, store

    def url(self, session_id: str, seq: int | None = None) -> str:
        return f"{self._base_url}/sessions/{session_id}" + ("" if seq is None else f"?seq={seq}#e{seq}")

    def sessions(self, stored: Sequence[StoredSession]) -> list[Session]:
        parents = self._store.sessions.parents(stored)
        return [
            Session(
                session_id=session.public_id,
                uuid=session.uuid,
                title=session.title,
                person=session.owner,
                source=session.source,
                repository=session.repository,
                git_branch=session.branch,
                started_at=times.iso(session.started_at),
                ended_at=times.iso(session.ended_at),
                entry_count=session.entry_count,
                is_subagent=session.is_subagent,
                parent_session_id=parents[session.id].public_id if session.id in parents else None,
                url=self.url(session.public_id),
            )
            for session in stored
        ]
