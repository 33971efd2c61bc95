"""Merging a new version into a stored session. It adds entries, corrects some in place, and removes none."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, bindparam, select

from brain_server.store import bodies as body_store
from brain_server.store.audiences import audience_of, others_column
from brain_server.store.bodies import Packed
from brain_server.store.corrections import Corrector
from brain_server.store.database import AnyRow, insert_rows
from brain_server.store.incoming import BODY_FIELD, CALLERS, EntryRow, Incoming, version_number
from brain_server.store.lessons import recheck_lessons
from brain_server.store.log import ChangeKind, Write
from brain_server.store.retractions import note_retraction
from brain_server.store.schema import bodies, entries, session_files, sessions
from brain_server.store.titles import title_after
from brain_sync.format import times
from brain_sync.format.paths import file_name
from brain_sync.format.repositories import LOCAL
from brain_sync.format.sessions import FileRef, Role

Touches = dict[tuple[str, bool, str], int]  # the last seq, by path, whether it was edited, and repository

_STORED = (
    select(*(bodies.c.digest if name == "body" else entries.c[name] for name in EntryRow._fields))
    .join(bodies, bodies.c.id == entries.c.body_id)
    .where(entries.c.session_id == bindparam("session"))
    .order_by(entries.c.seq)
)
_CORRECTABLE = ("role", "tool", "call", "answers", "status", "reader", "is_traffic", "exit_code", "undone")
_CORRECT = entries.update().where(
    entries.c.session_id == bindparam("session"), entries.c.seq == bindparam("place")
)
_FILES = select(
    session_files.c.path, session_files.c.edited, session_files.c.repository, session_files.c.seq
).where(session_files.c.session_id == bindparam("session"))


def stored_entries(connection: Connection, session_id: int) -> dict[int, EntryRow]:
    """By key."""
    stored = {}
    for columns in connection.execute(_STORED, {"session": session_id}).all():
        row = EntryRow._make((*columns[:BODY_FIELD], columns[BODY_FIELD].hex(), *columns[BODY_FIELD + 1 :]))
        stored[row.key] = row
    return stored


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
        self._write = write
        self._session = session
        self._stored = stored
        self._incoming = incoming
        self._packed = packed
        self._offered = incoming.rows(stored)
        self.new = [row for row in self._offered if row.key not in stored]

        header = incoming.header
        self._read_at = min(header.read_at, times.now())
        self._reader_gain = version_number(header.reader_version) - version_number(session.reader_version)
        last_at = max([session.ended_at, *(row.at for row in stored.values())])
        self._is_current = header.ended_at >= last_at and self._read_at >= session.read_at
        self._corrector = Corrector(
            read_body=lambda digest: body_store.read_body(write.connection, digest, packed),
            is_current=self._is_current,
            is_later=self._is_current and self._read_at > session.read_at,
            redactor_gain=version_number(header.redactor_version) - version_number(session.redactor_version),
            has_same_redactor=header.redactor_version == session.redactor_version,
        )

    def apply(self) -> None:
        """All but storing the `new` entries, which the caller does for many sessions at once."""
        session = self._session
        merged = self._merged_entries()
        changed = [row for key, row in merged.items() if row != self._stored[key]]
        self._correct(changed)
        files_changed = self._merge_files({row.seq for row in merged.values() if row.undone})

        described = self._described() | self._dated()
        values = {name: value for name, value in described.items() if value != getattr(session, name)}
        is_retitled = "title" in values and self._reader_gain > 0
        is_revised = is_retitled or any(_says_otherwise(row, self._stored[row.key]) for row in changed)
        if self.new or values or is_revised or files_changed:
            values["entry_count"] = len(self._stored) + len(self.new)
            values["revision"] = session.revision + is_revised
            values["position"] = self._write.log_again(session.id, session.position)
        values["version"] = self._incoming.header.version
        values["redactor_version"] = self._redactor(merged)
        if self._is_current:
            values["read_at"] = self._read_at
        self._write.connection.execute(sessions.update().where(sessions.c.id == session.id).values(values))

        if self._corrector.erases:
            self._write.log(ChangeKind.ERASURE, session.id)
        hides_traffic = any(row.is_traffic and not self._stored[row.key].is_traffic for row in changed)
        if self._corrector.erases or hides_traffic:
            note_retraction(self._write.connection, session.public_id)
            recheck_lessons(self._write, session.public_id)

    def _merged_entries(self) -> dict[int, EntryRow]:
        """Every stored entry, by key, as it should now be."""
        merged = dict(self._stored)
        for offered in self._offered:
            old = self._stored.get(offered.key)
            if old:
                merged[offered.key] = self._corrector.corrected(old, offered)

        new_calls = {row.call: row.seq for row in reversed(self.new) if row.role in CALLERS and row.call}
        for row in list(merged.values()):
            if row.role == Role.TOOL_RESULT and row.answers is None and row.call in new_calls:
                merged[row.key] = row._replace(answers=new_calls[row.call])

        if self._incoming.header.erases_undone and self._is_current and self._offered:
            last_at = max(row.at for row in self._offered)
            for key in merged.keys() - {row.key for row in self._offered}:
                if merged[key].at < last_at:
                    merged[key] = merged[key]._replace(undone=True)
        return merged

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
        """An old archive rolls back no title or branch either."""
        header = self._incoming.header
        session = self._session
        names = []
        if self._is_current:
            names += ["branch", "model"]
        if self._reader_gain >= 0:
            names += ["reader_version", "parent_call"]
        values: dict[str, object] = {name: getattr(header, name) for name in names if getattr(header, name)}
        if self._reader_gain > 0 or (self._is_current and self._reader_gain == 0):
            values["title"] = title_after(session.title, header.title)
        if self._has_moved():
            values["repository"] = header.repository
            values["other_repositories"] = others_column(audience_of(session), header.repository)
        return values

    def _has_moved(self) -> bool:
        """A laptop that does not know where the session was filed may be misled by a folder that was reused."""
        filed_under: str = self._session.repository
        is_known = filed_under in self._incoming.header.repositories or filed_under.startswith(LOCAL)
        return self._is_current and is_known

    def _dated(self) -> dict[str, object]:
        header = self._incoming.header
        session = self._session
        published_at = session.published_at
        if self.new:
            published_at = max(published_at, self._incoming.published_at or times.now())
        if self._reader_gain > 0:
            started_at = header.started_at
        elif self._reader_gain < 0:
            started_at = session.started_at
        else:
            started_at = min(session.started_at, header.started_at)
        return {
            "published_at": published_at,
            "started_at": min(started_at, published_at),
            "ended_at": min(max(session.ended_at, header.ended_at), published_at),
        }

    def _redactor(self, merged: Mapping[int, EntryRow]) -> str:
        """The oldest rules that any of its text has been through."""
        kept: str = self._session.redactor_version
        offered = self._incoming.header.redactor_version
        if version_number(offered) < version_number(kept):
            took_text = self.new or any(row.body != self._stored[key].body for key, row in merged.items())
            return offered if took_text else kept
        rescanned = sum(row.key in merged and merged[row.key].body == row.body for row in self._offered)
        return offered if offered and rescanned == len(self._stored) else kept

    def _merge_files(self, undone: set[int]) -> bool:
        """`undone` has the `seq` of each entry that was taken back, which has therefore edited nothing."""
        connection = self._write.connection
        stored = self._stored
        found = connection.execute(_FILES, {"session": self._session.id})
        before = {(path, edited, repository): seq for path, edited, repository, seq in found}
        # What a newer reader says of an entry replaces what an older one did: a failed edit touched nothing.
        reread = {
            row.seq for row in self._offered if row.key in stored and row.reader > stored[row.key].reader
        }
        kept = {touch: seq for touch, seq in before.items() if seq not in reread and seq not in undone}
        known = [*self.new, *stored.values()] if self._reader_gain >= 0 else self.new
        after = with_files(kept, self._incoming.line.files, known)
        if after == before:
            return False
        connection.execute(session_files.delete().where(session_files.c.session_id == self._session.id))
        insert_files(connection, self._session.id, after)
        return True


def _says_otherwise(row: EntryRow, old: EntryRow) -> bool:
    return row._replace(reader=old.reader) != old


def with_files(touches: Touches, files: Sequence[FileRef], rows: Sequence[EntryRow]) -> Touches:
    """Adds the files that were touched at one of `rows`, or before the first entry."""
    latest = dict(touches)
    if not files:
        return latest
    seqs = {0: 0} | {row.key: row.seq for row in rows}
    for file in files:
        if file.key in seqs:
            touch = (file.path, file.edited, file.repository)
            latest[touch] = max(seqs[file.key], latest.get(touch, 0))
    return latest


def insert_files(connection: Connection, session_id: int, touches: Touches) -> None:
    """Store the files that a session read and edited."""
    rows = [
        (session_id, path, file_name(path), edited, seq, repository)
        for (path, edited, repository), seq in touches.items()
    ]
    insert_rows(connection, session_files, rows)
