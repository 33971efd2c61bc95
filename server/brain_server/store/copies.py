"""Recognising a session's entries when they arrive from another of the client's copies.

Cursor keeps a chat in its database and in a transcript, and either can outlive the other. They share no ids,
and they word tool calls differently, but they have the same prompts.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from msgspec import structs

from brain_server.store.incoming import EntryRow, Incoming
from brain_sync.format.sessions import EntryRef, Role

_Entry = TypeVar("_Entry", EntryRow, EntryRef)


def as_stored(incoming: Incoming, stored: Mapping[int, EntryRow]) -> Incoming:
    """The same version, in which an entry that another copy gave already has that entry's key and text."""
    if incoming.header.source != "cursor":
        return incoming
    offered = _turns(incoming.entries)
    held = _turns(stored.values())
    if not (offered and held):
        return incoming
    opening = offered[0][0]
    is_another_copy = opening.key not in stored and opening.body == held[0][0].body
    if not is_another_copy:
        return incoming
    keys = {ref.key for ref in incoming.entries}
    by_prompt: dict[str, deque[list[EntryRow]]] = defaultdict(deque)
    for rows in held:
        by_prompt[rows[0].body].append([row for row in rows if row.key not in keys])
    same: dict[int, EntryRow] = {}
    for refs in offered:
        waiting = by_prompt[refs[0].body]
        if waiting:
            same |= _paired([ref for ref in refs if ref.key not in stored], waiting.popleft())
    entries = [_as_row(ref, same[ref.key]) if ref.key in same else ref for ref in incoming.entries]
    stored_keys = {key: row.key for key, row in same.items()}
    files = [structs.replace(file, key=stored_keys.get(file.key, file.key)) for file in incoming.line.files]
    return replace(incoming, line=structs.replace(incoming.line, files=files), entries=entries)


def _as_row(ref: EntryRef, row: EntryRow) -> EntryRef:
    return structs.replace(
        ref, key=row.key, body=row.body, tool=row.tool, is_traffic=row.is_traffic, undone=row.undone
    )


def _turns(entries: Iterable[_Entry]) -> list[list[_Entry]]:
    """Each opens with a prompt: a person's, or the one that started a subagent."""
    turns: list[list[_Entry]] = []
    for entry in entries:
        if entry.role == Role.USER or not turns:
            turns.append([])
        turns[-1].append(entry)
    return turns


def _paired(refs: Sequence[EntryRef], rows: Sequence[EntryRow]) -> dict[int, EntryRow]:
    """Within one turn: entries of the same text first, then the rest of each role in order."""
    same: dict[int, EntryRow] = {}
    for by_text in (True, False):
        taken = {row.key for row in same.values()}
        free: dict[tuple[str, str], deque[EntryRow]] = defaultdict(deque)
        for row in rows:
            if row.key not in taken:
                free[row.role, row.body if by_text else ""].append(row)
        for ref in refs:
            alike = free[ref.role, ref.body if by_text else ""]
            if alike and ref.key not in same:
                same[ref.key] = alike.popleft()
    return same
