"""Finding secrets in all that is stored, and rewriting what holds them in short writes.

Each rewrite reads its rows again under the lock, since the store moves on after the search.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, Table, select

from brain_server.store import Store
from brain_server.store import bodies as body_store
from brain_server.store.bodies import UNREADABLE_BODY
from brain_server.store.contents import all_records
from brain_server.store.copying import FEW, stream
from brain_server.store.database import AnyRow, chunks
from brain_server.store.lessons import recheck_lessons
from brain_server.store.log import ChangeKind, Write
from brain_server.store.schema import (
    bodies,
    default_branches,
    entries,
    merges,
    records,
    remembered_searches,
    requests,
    session_files,
    sessions,
)
from brain_server.store.titles import without_cut_secret
from brain_sync.format.bodies import changed_body, text_of
from brain_sync.format.paths import file_name
from brain_sync.format.sessions import body_digest
from brain_sync.format.text import one_line

Clean = Callable[[str], str]  # gives a text back without the secret

_LABELS = ("title", "branch", "model")
_REQUEST_TEXTS = ("actor", "name", "query", "detail", "project")
_PER_WRITE = 20
_SHORT_ROWS_PER_WRITE = 200
_EXAMPLES = 30
_EXAMPLE_CHARS = 120


@dataclass
class Places:
    """Where in one session."""

    seqs: list[int] = field(default_factory=list)
    labels: set[str] = field(default_factory=set)


class Example(NamedTuple):
    """A line of an entry, as it will read."""

    session: str
    seq: int
    line: str


@dataclass
class Found:
    """Everywhere that holds a secret. It is false if nowhere does."""

    sessions: dict[str, Places] = field(default_factory=lambda: defaultdict(Places))  # by public id
    bodies: list[int] = field(default_factory=list)
    unheld_bodies: int = 0  # those among them that no session holds
    unreadable_bodies: int = 0
    records: list[str] = field(default_factory=list)
    requests: list[int] = field(default_factory=list)
    searches: list[AnyRow] = field(default_factory=list)
    branches: list[str] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)
    scanned: list[AnyRow] = field(default_factory=list)  # every session's id, version and length at the time

    def __bool__(self) -> bool:
        return any((self.sessions, self.bodies, self.records, self.requests, self.searches, self.branches))


class Scrubbing:
    """`clean` decides what is a secret."""

    def __init__(self, store: Store, clean: Clean) -> None:
        self._store = store
        self._clean = clean

    def find(self) -> Found:
        """Search all that is stored, and change nothing."""
        found = Found()
        with self._store.database.snapshot() as connection:
            self._find_bodies(connection, found)
            for public_id, label in self._find_labels(connection):
                found.sessions[public_id].labels.add(label)
            found.records = [
                record.public_id
                for record in all_records(connection)
                if record.content.with_texts(self._clean) != record.content
            ]
            names = connection.scalars(select(merges.c.branch).union(select(default_branches.c.branch)))
            found.branches = [name for name in names if self._clean(name) != name]
            found.scanned = list(
                stream(connection, select(sessions.c.id, sessions.c.version, sessions.c.entry_count))
            )
        self.find_queries(found)
        return found

    def find_queries(self, found: Found) -> None:
        """Search the audit and the remembered searches."""
        with self._store.database.snapshot() as connection:
            searches = stream(connection, select(remembered_searches))
            found.searches = [row for row in searches if self._search_changes(row)]
        with self._store.audit.database.snapshot() as connection:
            audited = stream(connection, select(requests))
            found.requests = [row.id for row in audited if self._changes(row, _REQUEST_TEXTS)]

    def remove(self, found: Found) -> None:
        """The old text is still in the files until the next purge and the next rebuild of the index."""
        labelled = [public_id for public_id, places in found.sessions.items() if places.labels]
        for body_ids in chunks(found.bodies, _PER_WRITE):
            with self._store.log.write() as write:
                holders: set[int] = set()
                for body_id in body_ids:
                    holders.update(self._rewrite_body(write.connection, body_id))
                _revise(write, holders)
        for public_ids in chunks(labelled, _PER_WRITE):
            with self._store.log.write() as write:
                query = select(sessions).where(sessions.c.public_id.in_(public_ids))
                rows = write.connection.execute(query).all()
                for row in rows:
                    self._rewrite_labels(write.connection, row)
                _revise(write, [row.id for row in rows])
        for public_ids in chunks(found.records, _PER_WRITE):
            with self._store.log.write() as write:
                unerased = all_records(
                    write.connection, records.c.public_id.in_(public_ids), ~records.c.erased
                )
                for record in list(unerased):
                    self._store.records.rewrite(write, record, record.content.with_texts(self._clean))
        for name in found.branches:
            with self._store.log.write() as write:
                # Dropped, not renamed: the next report brings each back under its censored name.
                for table in (merges, default_branches):
                    write.connection.execute(table.delete().where(table.c.branch == name))
                write.log(ChangeKind.BRANCHES)
        self.remove_queries(found)

    def stamp(self, found: Found, redactor_version: str) -> None:
        """After `remove`, note which rules each session has been through, unless it has changed since `find`."""
        for some in chunks(found.scanned, _SHORT_ROWS_PER_WRITE):
            with self._store.log.write() as write:
                for row in some:
                    unchanged = sessions.update().filter_by(**row._asdict())
                    write.connection.execute(unchanged.values(redactor_version=redactor_version))

    def remove_queries(self, found: Found) -> None:
        """Rewrite what `find_queries` found."""
        for searches in chunks(found.searches, _PER_WRITE):
            with self._store.database.write() as connection:
                for row in searches:
                    same = remembered_searches.update().filter_by(**row._asdict())
                    connection.execute(same.values(self._search_changes(row)))
        for ids in chunks(found.requests, _SHORT_ROWS_PER_WRITE):
            with self._store.audit.database.write() as connection:
                for row in connection.execute(select(requests).where(requests.c.id.in_(ids))).all():
                    self._update(connection, requests, row, _REQUEST_TEXTS)

    def _find_bodies(self, connection: Connection, found: Found) -> None:
        holders = select(sessions.c.public_id, entries.c.seq).join(
            entries, entries.c.session_id == sessions.c.id
        )
        for body_id, data in stream(connection, select(bodies.c.id, bodies.c.data), FEW):
            try:
                text = body_store.unpack(data)
            except UNREADABLE_BODY:  # one damaged text must not keep the secret in all the others
                found.unreadable_bodies += 1
                continue
            cleaned = changed_body(text, self._clean)
            if cleaned != text:
                places = connection.execute(holders.where(entries.c.body_id == body_id)).all()
                found.bodies.append(body_id)
                found.unheld_bodies += not places
                for public_id, seq in places:
                    found.sessions[public_id].seqs.append(seq)
                if places and len(found.examples) < _EXAMPLES:
                    found.examples.append(
                        Example(places[0].public_id, places[0].seq, _first_change(text, cleaned))
                    )

    def _find_labels(self, connection: Connection) -> Iterator[tuple[str, str]]:
        for row in stream(connection, select(sessions)):
            yield from ((row.public_id, label) for label in self._changes(row, _LABELS))
        for column, label in ((session_files.c.path, "file path"), (entries.c.tool, "tool name")):
            holders = select(sessions.c.public_id).join(
                column.table, column.table.c.session_id == sessions.c.id
            )
            for (text,) in stream(connection, select(column).distinct()):
                if self._clean(text) != text:
                    public_ids = connection.scalars(holders.where(column == text).distinct()).all()
                    yield from ((public_id, label) for public_id in public_ids)

    def _rewrite_body(self, connection: Connection, body_id: int) -> Collection[int]:
        """Returns the sessions that held it."""
        data = connection.scalar(select(bodies.c.data).where(bodies.c.id == body_id))
        old = body_store.unpack(data) if data else ""
        new = changed_body(old, self._clean)
        if new == old:
            return ()
        raw = new.encode()
        holding = entries.c.body_id == body_id
        holders = connection.scalars(select(entries.c.session_id).where(holding).distinct()).all()
        (new_id,) = body_store.ensure(connection, [body_digest(raw)], lambda _: body_store.pack(raw)).values()
        connection.execute(entries.update().where(holding).values(body_id=new_id))
        connection.execute(bodies.delete().where(bodies.c.id == body_id))
        for some in chunks(holders):
            titles = select(sessions.c.id, sessions.c.title).where(sessions.c.id.in_(some))
            for session_id, title in connection.execute(titles).all():
                kept = without_cut_secret(title, old, new)
                if kept != title:
                    connection.execute(sessions.update().filter_by(id=session_id).values(title=kept))
        return holders

    def _rewrite_labels(self, connection: Connection, session: AnyRow) -> None:
        self._update(connection, sessions, session, _LABELS)
        own_files = session_files.c.session_id == session.id
        for old in connection.scalars(select(session_files.c.path).where(own_files).distinct()).all():
            new = self._clean(old)
            if new != old:
                named = session_files.update().where(own_files, session_files.c.path == old)
                connection.execute(named.values(path=new, name=file_name(new)))
        own_entries = entries.c.session_id == session.id
        for old in connection.scalars(select(entries.c.tool).where(own_entries).distinct()).all():
            new = self._clean(old)
            if new != old:
                connection.execute(
                    entries.update().where(own_entries, entries.c.tool == old).values(tool=new)
                )

    def _update(self, connection: Connection, table: Table, row: AnyRow, columns: Iterable[str]) -> None:
        changes = self._changes(row, columns)
        if changes:
            connection.execute(table.update().where(table.c.id == row.id).values(changes))

    def _changes(self, row: AnyRow, columns: Iterable[str]) -> dict[str, str]:
        cleaned = {name: self._clean(getattr(row, name)) for name in columns}
        return {name: text for name, text in cleaned.items() if text != getattr(row, name)}

    def _search_changes(self, row: AnyRow) -> dict[str, str]:
        changes = self._changes(row, ["query"])
        old = msgspec.json.decode(row.filters)
        new = {name: self._clean(value) if isinstance(value, str) else value for name, value in old.items()}
        if new != old:
            changes["filters"] = msgspec.json.encode(new).decode()
        return changes


def _first_change(old: str, new: str) -> str:
    """Part of the first line of `new` that differs, with the difference in it."""
    pairs = enumerate(zip(old, new, strict=False))
    at = next((offset for offset, (before, after) in pairs if before != after), len(new))
    start = max(new.rfind("\n", 0, at) + 1, new.rfind("\0", 0, at) + 1, at - _EXAMPLE_CHARS // 2)
    return one_line(text_of(new[start:]).partition("\n")[0], _EXAMPLE_CHARS)


def _revise(write: Write, session_ids: Collection[int]) -> None:
    """Have every index read these sessions again, and then shed their old words."""
    for some in chunks(sorted(session_ids)):
        stored = select(sessions.c.id, sessions.c.public_id).where(sessions.c.id.in_(some))
        for session_id, public_id in write.connection.execute(stored).all():
            recheck_lessons(write, public_id)
            position = write.log(ChangeKind.SESSION, session_id)
            revised = sessions.update().values(revision=sessions.c.revision + 1, position=position)
            write.connection.execute(revised.where(sessions.c.id == session_id))
            write.log(ChangeKind.ERASURE, session_id)
