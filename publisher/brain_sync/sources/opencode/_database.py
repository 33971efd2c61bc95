"""The database. It holds logins too, so only the tables of sessions are read.

Version 1 has `session`, `message` and `part`. Version 2 has `session_v2` and `session_message`.
"""

import heapq
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from brain_sync.sources._json import decode
from brain_sync.sources._sqlite import database_stamp, reading, tables, text
from brain_sync.sources._values import Record, mapping, moment, string
from brain_sync.sources.base import Damage
from brain_sync.sources.opencode._messages import Message, from_version_2
from brain_sync.sources.opencode._session import Head

# Each table of sessions with a table of their messages, the best first. Late 1.x has the last pair too.
_LAYOUTS = (("session_v2", "session_message"), ("session", "message"), ("session", "session_message"))
_HEAD = ("directory", "title", "parent_id", "fork_session_id", "revert", "path", "time_created")
_RECENT_SESSIONS = 20


@dataclass(slots=True)
class DatabaseSession:
    session_id: str
    path: Path
    table: str  # of its messages
    stamp: str
    archived: bool
    saved: Head

    @property
    def key(self) -> str:
        return f"{self.path}#{self.session_id}"

    def head(self, damage: Damage) -> Head:
        return self.saved

    def messages(self, damage: Damage) -> Iterator[Message]:
        with reading(self.path) as database:
            database.execute("BEGIN")  # the client changes rows in place
            read = _version_1 if self.table == "message" else _version_2
            yield from read(database, self.session_id, damage)


def database_sessions(path: Path, damage: Damage) -> list[DatabaseSession]:
    version = database_stamp(path, damage)
    return _sessions(path, version) if version else []


@lru_cache(maxsize=4)
def _sessions(path: Path, _version: str) -> list[DatabaseSession]:
    found = []
    with reading(path) as database:
        database.execute("BEGIN")
        present = tables(database)
        for sessions, messages in (layout for layout in _LAYOUTS if present.issuperset(layout)):
            stamps = _stamps(database, messages, "part" in present and messages == "message")
            for name, head, is_archived in _heads(database, sessions):
                if name not in stamps:
                    continue
                if messages == "session_message":
                    head = head._replace(directory=_first_folder(database, name) or head.directory)
                stamp = f"{stamps[name]}:{zlib.crc32(ascii(head).encode())}"
                found.append(DatabaseSession(name, path, messages, stamp, is_archived, head))
    return found


def _heads(database: sqlite3.Connection, table: str) -> Iterator[tuple[str, Head, bool]]:
    """Each session's id, its head, and whether it is archived. Older versions lack some columns."""
    present = _columns(database, table)
    wanted = [name if name in present else "NULL" for name in ("id", "time_archived", *_HEAD)]
    for name, archived, *facts, created in database.execute(f"SELECT {', '.join(wanted)} FROM {table}"):
        directory, title, parent, forked_from, revert, subfolder = map(text, facts)
        undone_from = string(decode(revert), "messageID")
        head = Head(directory, title, parent, forked_from, moment(created), undone_from, subfolder)
        yield text(name), head, bool(archived)


def _stamps(database: sqlite3.Connection, messages: str, has_parts: bool) -> dict[str, str]:
    """A session's own row can lag, so its messages are looked at. Parts run to gigabytes, and most are counted."""
    query = f"SELECT session_id, count(*), max(time_updated) FROM {messages} GROUP BY session_id"
    rows = database.execute(query).fetchall()
    stamps = {text(name): f"{count}:{updated!r}" for name, count, updated in rows}
    if has_parts:
        for name, count in database.execute("SELECT session_id, count(*) FROM part GROUP BY session_id"):
            if text(name) in stamps:
                stamps[text(name)] += f":{count}"
        for name, _, _ in heapq.nlargest(_RECENT_SESSIONS, rows, key=lambda row: moment(row[2]) or 0):
            newest = database.execute("SELECT max(time_updated) FROM part WHERE session_id = ?", [text(name)])
            stamps[text(name)] += f":{newest.fetchall()}"
    return stamps


def _first_folder(database: sqlite3.Connection, session: str) -> str:
    """Where a session began, if it has moved. Its own row names the folder that it is in now."""
    query = (
        "SELECT data FROM session_message WHERE session_id = ? AND type = 'location-switched' "
        "ORDER BY time_created LIMIT 1"
    )
    moves = database.execute(query, [session]).fetchall()
    return string(decode(moves[0][0]), "previous", "location", "directory") if moves else ""


def _columns(database: sqlite3.Connection, table: str) -> set[str]:
    return {text(name) for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", [table])}


def _version_1(database: sqlite3.Connection, session: str, damage: Damage) -> Iterator[Message]:
    places: dict[bytes, list[int]] = defaultdict(list)
    query = "SELECT message_id, rowid FROM part WHERE session_id = ? ORDER BY id"
    for message, rowid in database.execute(query, [session]):
        places[message].append(rowid)
    query = "SELECT id, time_created, data FROM message WHERE session_id = ? ORDER BY time_created, id"
    for name, created, data in database.execute(query, [session]):
        rows = (database.execute("SELECT data FROM part WHERE rowid = ?", [rowid]) for rowid in places[name])
        info = _record(data, damage)
        parts = [_record(part, damage) for row in rows for (part,) in row]
        yield Message(text(name), moment(created), string(info, "role"), info, parts)


def _version_2(database: sqlite3.Connection, session: str, damage: Damage) -> Iterator[Message]:
    order = "seq" if "seq" in _columns(database, "session_message") else "time_created, id"
    query = f"SELECT id, time_created, type, data FROM session_message WHERE session_id = ? ORDER BY {order}"
    for name, created, kind, data in database.execute(query, [session]):
        yield from_version_2(text(name), moment(created), text(kind), _record(data, damage))


def _record(data: object, damage: Damage) -> Record:
    value = decode(data)
    if not isinstance(value, dict):
        damage["row"] += 1
    return mapping(value)
