"""The editor's `state.vscdb`: keys with JSON values. It holds logins too, so only named keys are read."""

import sqlite3
from collections.abc import Iterator

from brain_sync.sources._json import decode
from brain_sync.sources._sqlite import failed_with, tables, text
from brain_sync.sources._values import Record, mapping

CHATS = "cursorDiskKV"
ITEMS = "ItemTable"
COMPOSER = "composerData:"  # then a chat's id


class State:
    """Each query runs to its end before anything else is done, so Cursor never waits for a reader."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        self.tables = tables(database)

    def value(self, key: str, table: str = CHATS) -> bytes | None:
        if table not in self.tables:
            return None
        query = f"SELECT value FROM {table} WHERE key = ?"
        try:
            rows = self.database.execute(query, [_storable(key)]).fetchall()
        except sqlite3.DatabaseError as error:
            if not failed_with(error, sqlite3.SQLITE_CORRUPT):
                raise
            return None  # a ruined page costs only the rows on it
        return rows[0][0] if rows and isinstance(rows[0][0], bytes) else None

    def record(self, key: str, table: str = CHATS) -> Record:
        return mapping(decode(self.value(key, table)))

    def records_under(self, prefix: str, table: str = CHATS) -> Iterator[tuple[str, Record]]:
        for (key,) in self.select("key", prefix, table=table):
            yield text(key), self.record(text(key), table)

    def select(
        self, columns: str, prefix: str, more: str = "", *values: object, table: str = CHATS
    ) -> list[tuple[object, ...]]:
        """From the rows whose key starts with `prefix`. A range can seek in the index, unlike LIKE."""
        if table not in self.tables:
            return []
        prefix = _storable(prefix)
        after = prefix[:-1] + chr(ord(prefix[-1]) + 1)
        query = f"SELECT {columns} FROM {table} WHERE key >= ? AND key < ? {more}"
        return self.database.execute(query, [prefix, after, *values]).fetchall()


def _storable(key: str) -> str:
    return key.encode(errors="replace").decode()
