"""Listing the chats in the editor's global database without reading them: it runs to gigabytes."""

import heapq
import zlib
from functools import lru_cache
from pathlib import Path

from brain_sync.sources._sqlite import database_stamp, reading, text
from brain_sync.sources.base import Damage
from brain_sync.sources.cursor._composer import Composer
from brain_sync.sources.cursor._heads import Head, heads
from brain_sync.sources.cursor._state import COMPOSER, State
from brain_sync.sources.cursor._workspaces import Workspace

_RECENT_CHATS = 10
_RECENT_BUBBLES = 20


def editor_chats(user: Path, spaces: dict[str, Workspace], damage: Damage) -> list[Composer]:
    path = user / "globalStorage" / "state.vscdb"
    version = database_stamp(path, damage)
    if not version:
        return []
    noted = heads(path, version, spaces)
    stamps = _stamps(path, version)
    return [Composer(chat, path, version, stamp, noted.get(chat, Head())) for chat, stamp in stamps.items()]


@lru_cache(maxsize=4)
def _stamps(path: Path, _version: str) -> dict[str, str]:
    with reading(path) as database:
        return _read_stamps(State(database))


def _read_stamps(state: State) -> dict[str, str]:
    """Cursor changes a row by replacing it, which gives it a new rowid, and the index alone shows that."""
    stamps = {}
    newest = {}
    for key, rowid in state.select("key, rowid", COMPOSER):
        chat = text(key).removeprefix(COMPOSER)
        ((count, last),) = state.select("count(*), max(rowid)", f"bubbleId:{chat}:")
        stamps[chat] = f"{rowid}:{count}:{last}"
        newest[chat] = max(number for number in (rowid, last) if isinstance(number, int))
    # A change made in place keeps the rowid, so the rows most likely to be in use are read too.
    for chat in heapq.nlargest(_RECENT_CHATS, newest, key=newest.__getitem__):
        checksum = zlib.crc32(state.value(COMPOSER + chat) or b"")
        recent = state.select("key", f"bubbleId:{chat}:", "ORDER BY +rowid DESC LIMIT ?", _RECENT_BUBBLES)
        for (key,) in recent:
            checksum = zlib.crc32(state.value(text(key)) or b"", checksum)
        stamps[chat] += f":{checksum}"
    return stamps
