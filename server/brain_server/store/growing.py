"""Merging a new version into a stored session.

It adds entries and removes none. A newer reader corrects what an older one gave, and never the other way round.
"""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, bindparam, select

from brain_server.store import bodies as body_store
from brain_server.store.database import AnyRow, insert_rows
from brain_server.store.incoming import EntryRow, Incoming, Packed, version_number
from brain_server.store.log import ChangeKind, Write
from brain_server.store.schema import bodies, entries, session_files, sessions
from brain_server.store.titles import title_after
from brain_sync.format import times
from brain_sync.format.paths import file_name
from brain_sync.format.sessions import FileRef, Role

Touches = dict[tuple[str, bool], int]  # the last seq, by path and whether it was edited

_STORED = (
    select(*(bodies.c.digest if name == "body" else entries.c[name] for name in EntryRow._fields))
    .join(bodies, bodies.c.id == entries.c.body_id)
    .where(entries.c.session_id == bindparam("session"))
    .order_by(entries.c.seq)
)
_CORRECTABLE = ("role", "tool", "call", "answers", "status", "reader", "is_traffic")
_CORRECT = entries.update().where(
    entries.c.session_id == bindparam("session"), entries.c.seq == bindparam("place")
)
_FILES = select(session_files.c.path, session_files.c.edited, session_files.c.seq).where(
    session_files.c.session_id == bindparam("session")
)


def stored_entries(connection: Connection, session_id: int) -> dict[int, EntryRow]:
    """By key."""
    rows = connection.execute(_STORED, {"session": session_id}).all()
    return {row[1]: EntryRow._make((*row[:5], row[5].hex(), *row[6:])) for row in rows}


class Growth:
    """One version meeting the stored session, whose row is `session`."""

    def __init__(
        self,
        write: Write,
        session: AnyRow,
        stored: Mapping[int, EntryRow],
        incoming: Incoming,
        packed: Packed,
    ) -> None:
        self._write, self._session, self._stored = write, session, stored
        self._incoming, self._packed = incoming, packed
        self._offered = incoming.rows(stored)
        self._reader_gain = version_number(incoming.header.reader_version) - version_number(
            session.reader_version
        )
        self._erases = False
        self.new = [row for row in self._offered if row.key not in stored]

    def apply(self) -> None:
        """All but storing the `new` entries, which the caller does for many sessions at once."""
        session, stored = self._session, self._stored
        merged = {row.key: self._merged(stored[row.key], row) for row in self._offered if row.key in stored}
        changed = [row for key, row in merged.items() if row != stored[key]]
        revised = any(row._replace(reader=0) != stored[row.key]._replace(reader=0) for row in changed)
        self._correct(changed)
        files_changed = self._merge_files()
        described = self._described() | self._dated()
        values = {name: value for name, value in described.items() if value != getattr(session, name)}
        if self.new or revised or values or files_changed:
            values |= {
                "entry_count": len(stored) + len(self.new),
                "revision": session.revision + (revised or ("title" in values and self._reader_gain > 0)),
                "position": self._write.log_again(session.id, session.position),
            }
        if self._erases:
            self._write.log(ChangeKind.ERASURE, session.id)
        values |= {"version": self._incoming.header.version, "redactor_version": self._redactor(merged)}
        self._write.connection.execute(sessions.update().where(sessions.c.id == session.id).values(values))

    def _merged(self, old: EntryRow, offered: EntryRow) -> EntryRow:
        if offered.reader < old.reader:
            return old
        # One reader also changes its mind in one way: a plan becomes a summary once it is approved.
        is_newer = offered.reader > old.reader or offered.role == Role.SUMMARY != old.role
        body = offered.body if self._takes_text(old, offered, is_newer) else old.body
        if is_newer:
            is_traffic = offered.is_traffic or (old.is_traffic and body != offered.body)
            return offered._replace(at=old.at, follows=old.follows, body=body, is_traffic=is_traffic)
        status = old.status or offered.status  # a client can learn it after it has saved the result
        return old if (body, status) == (old.body, old.status) else old._replace(body=body, status=status)

    def _takes_text(self, old: EntryRow, offered: EntryRow, is_newer: bool) -> bool:
        if offered.body == old.body or offered.is_traffic or (old.is_traffic and not is_newer):
            return False
        before, after = (
            body_store.text_of(self._write.connection, row.body, self._packed) for row in (old, offered)
        )
        if after.startswith(before):  # it was first published while the agent was still writing it
            return True
        # Clients delete long outputs in time, and then a reader finds only their beginnings.
        is_output = offered.role == Role.TOOL_RESULT and offered.status != "refused" and not old.is_traffic
        takes = is_newer and not (is_output and len(after) < len(before) // 2)
        self._erases |= takes
        return takes

    def _correct(self, rows: Sequence[EntryRow]) -> None:
        if not rows:
            return
        connection = self._write.connection
        ids = body_store.ensure(connection, dict.fromkeys(row.body for row in rows), self._packed)
        values = [
            {name: getattr(row, name) for name in _CORRECTABLE}
            | {"body_id": ids[row.body], "session": self._session.id, "place": row.seq}
            for row in rows
        ]
        connection.execute(_CORRECT, values)

    def _described(self) -> dict[str, object]:
        header, session = self._incoming.header, self._session
        names = []
        latest = max([session.ended_at, *(row.at for row in self._stored.values())])
        if is_latest := header.ended_at >= latest:  # an old archive rolls back no title or branch either
            names += ["branch", "model", "repository"]
        if self._reader_gain >= 0:
            names += ["reader_version", "parent_call"]
        values: dict[str, object] = {name: value for name in names if (value := getattr(header, name))}
        if self._reader_gain > 0 or (is_latest and not self._reader_gain):
            values["title"] = title_after(session.title, header.title)
        return values

    def _dated(self) -> dict[str, object]:
        header, session = self._incoming.header, self._session
        published_at = session.published_at
        if self.new:
            published_at = max(published_at, self._incoming.published_at or times.now())
        started_at = min(session.started_at, header.started_at)
        if self._reader_gain:
            started_at = header.started_at if self._reader_gain > 0 else session.started_at
        return {
            "published_at": published_at,
            "started_at": min(started_at, published_at),
            "ended_at": min(max(session.ended_at, header.ended_at), published_at),
        }

    def _redactor(self, merged: Mapping[int, EntryRow]) -> str:
        """The oldest rules that any of its text has been through."""
        kept: str = self._session.redactor_version
        offered = self._incoming.header.redactor_version
        rescanned = sum(row.key in merged and merged[row.key].body == row.body for row in self._offered)
        if version_number(offered) < version_number(kept):
            return (
                offered
                if self.new or any(r.body != self._stored[k].body for k, r in merged.items())
                else kept
            )
        return offered if offered and rescanned == len(self._stored) else kept

    def _merge_files(self) -> bool:
        connection, stored = self._write.connection, self._stored
        found = connection.execute(_FILES, {"session": self._session.id})
        before = {(path, edited): seq for path, edited, seq in found}
        # What a newer reader says of an entry replaces what an older one did: a failed edit touched nothing.
        reread = {
            row.seq for row in self._offered if row.key in stored and row.reader > stored[row.key].reader
        }
        known = [*self.new, *stored.values()] if self._reader_gain >= 0 else self.new
        kept = {touch: seq for touch, seq in before.items() if seq not in reread}
        after = with_files(kept, self._incoming.line.files, known)
        if after != before:
            connection.execute(session_files.delete().where(session_files.c.session_id == self._session.id))
            insert_files(connection, self._session.id, after)
        return after != before


def with_files(touches: Touches, files: Sequence[FileRef], rows: Sequence[EntryRow]) -> Touches:
    """Adds the files that were touched at one of `rows`, or before the first entry."""
    seqs = {0: 0} | {row.key: row.seq for row in rows} if files else {}
    latest = dict(touches)
    for file in files:
        if file.key in seqs:
            latest[file.path, file.edited] = max(seqs[file.key], latest.get((file.path, file.edited), 0))
    return latest


def insert_files(connection: Connection, session_id: int, touches: Touches) -> None:
    rows = [(session_id, path, file_name(path), edited, seq) for (path, edited), seq in touches.items()]
    insert_rows(connection, session_files, rows)
