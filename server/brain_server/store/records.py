"""Records as they were written. Which of them are current is derived elsewhere, and never stored."""

import secrets
from collections.abc import Callable, Collection

import msgspec
from msgspec import Struct
from sqlalchemy import ColumnElement, func, select

from brain_server.store.database import AnyRow, Database, chunks
from brain_server.store.log import ChangeKind, Log, Write
from brain_server.store.names import Names
from brain_server.store.schema import records
from brain_server.store.scrubbed import fingerprints, remove_scrubbed
from brain_sync.format.replies import RecordKind
from brain_sync.format.repositories import PROBE


class Content(Struct, frozen=True, rename="camel", omit_defaults=True, kw_only=True, gc=False):
    """What a record says. A note or memory has `text`; a checkpoint has `task` and what follows it."""

    text: str = ""
    tags: tuple[str, ...] = ()
    supersedes: str = ""  # a record's public id
    task: str = ""
    state: str = ""
    decisions: tuple[str, ...] = ()
    failed: tuple[str, ...] = ()
    next: str = ""
    open_questions: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    handoff_to: str = ""
    done: bool = False
    branch: str = ""
    agent: str = ""

    def with_texts(self, change: Callable[[str], str]) -> "Content":
        """A copy with `change` applied to all that its author wrote."""
        changed: dict[str, object] = {}
        for name, value in msgspec.structs.asdict(self).items():
            if isinstance(value, tuple):
                changed[name] = tuple(map(change, value))
            elif value and isinstance(value, str) and name != "supersedes":
                changed[name] = change(value)
        return msgspec.structs.replace(self, **changed)


class StoredRecord(Struct, frozen=True, kw_only=True, gc=False):
    """A row of `records`, with `author` and `project` under today's names."""

    id: int = 0  # set by the store
    public_id: str = msgspec.field(default_factory=lambda: f"r_{secrets.token_hex(6)}")
    kind: RecordKind
    project: str  # empty for a team-wide memory
    author: str
    recorded_at: int
    received_at: int
    content: Content
    forgotten: bool = False
    erased: bool = False  # its content is gone, and the row stays as its tombstone
    position: int = 0  # of its latest change; set by the store

    @property
    def is_private(self) -> bool:
        """Whether only its author may know of it."""
        return self.kind == "preference" or self.project == PROBE


_decode = msgspec.json.Decoder(Content).decode
_PER_WRITE = 100
_SHARED = (records.c.kind != "preference", records.c.project != PROBE)


class Records:
    """Reads only the records of repositories that `names` shows."""

    def __init__(self, database: Database, log: Log, names: Names) -> None:
        self._database, self._log, self._names = database, log, names

    def add(self, write: Write, record: StoredRecord) -> StoredRecord:
        position = write.log(ChangeKind.RECORD)
        # Under the lock, since a secret may have been scrubbed after the record was drafted.
        scrubbed = fingerprints(write.connection)
        content = record.content.with_texts(lambda text: remove_scrubbed(text, scrubbed))
        record = msgspec.structs.replace(record, id=position, position=position, content=content)
        row = msgspec.structs.asdict(record) | {"content": _encode(record.content)}
        write.connection.execute(records.insert(), row)
        return record

    def set_forgotten(self, record: StoredRecord, forgotten: bool) -> None:
        with self._log.write() as write:
            self._update(write, record, forgotten=forgotten)

    def erase(self, *erased: StoredRecord) -> None:
        for some in chunks(erased, _PER_WRITE):
            with self._log.write() as write:
                for record in some:
                    self._update(write, record, forgotten=True, erased=True, content=_encode(Content()))
                    write.log(ChangeKind.RECORD_ERASURE, record.id)

    def rewrite(self, write: Write, record: StoredRecord, content: Content) -> None:
        """The one exception to immutability: taking a leaked secret out."""
        self._update(write, record, content=_encode(content))
        write.log(ChangeKind.RECORD_ERASURE, record.id)

    def get(self, public_id: str) -> StoredRecord | None:
        return next(iter(self._where(records.c.public_id == public_id)), None)

    def by_ids(self, ids: Collection[int]) -> list[StoredRecord]:
        return [record for some in chunks(sorted(ids)) for record in self._where(records.c.id.in_(some))]

    def by_author(self, author: str, limit: int | None, before_id: int | None = None) -> list[StoredRecord]:
        """Last written first. Forgotten ones are included, since their author may restore them."""
        return self._newest(limit, before_id, records.c.author.in_(self._names.people.spellings(author)))

    def forgotten(self, limit: int, before_id: int | None = None) -> list[StoredRecord]:
        """Last written first: those that can be restored, and are not private."""
        return self._newest(limit, before_id, records.c.forgotten, *_SHARED)

    def all(self) -> list[StoredRecord]:
        """In the order of the log, forgotten and erased ones included."""
        return self._where()

    def authors(self) -> set[str]:
        query = select(records.c.author).where(self._names.visible(records.c.project)).distinct()
        with self._database.read() as connection:
            return set(map(self._names.people.current, connection.scalars(query)))

    def count(self) -> int:
        """Of those that are not private, so that the number gives none away."""
        return self._count(~records.c.forgotten, *_SHARED, self._names.visible(records.c.project))

    def count_since(self, author: str, moment: int) -> int:
        """How many of this person's records were received at or after the moment, forgotten ones included."""
        theirs = records.c.author.in_(self._names.people.spellings(author))
        return self._count(theirs, records.c.received_at >= moment)

    def _count(self, *conditions: ColumnElement[bool]) -> int:
        with self._database.read() as connection:
            return connection.execute(select(func.count()).where(*conditions)).scalar_one()

    def _newest(
        self, limit: int | None, before_id: int | None, *conditions: ColumnElement[bool]
    ) -> list[StoredRecord]:
        query = select(records).where(~records.c.erased, self._names.visible(records.c.project), *conditions)
        if before_id is not None:
            query = query.where(records.c.id < before_id)
        with self._database.read() as connection:
            rows = connection.execute(query.order_by(records.c.id.desc()).limit(limit)).all()
        return [self._record(row) for row in rows]

    def _update(self, write: Write, record: StoredRecord, **values: object) -> None:
        position = write.log(ChangeKind.RECORD, record.id)
        unerased = records.update().where(records.c.id == record.id, ~records.c.erased)
        write.connection.execute(unerased.values(position=position, **values))

    def _where(self, *conditions: ColumnElement[bool]) -> list[StoredRecord]:
        with self._database.read() as connection:
            rows = connection.execute(select(records).where(*conditions).order_by(records.c.id)).all()
        return [self._record(row) for row in rows if self._names.is_visible(row.project)]

    def _record(self, row: AnyRow) -> StoredRecord:
        (
            id_,
            public_id,
            kind,
            project,
            author,
            recorded_at,
            received_at,
            content,
            forgotten,
            erased,
            position,
        ) = row
        return StoredRecord(
            id=id_,
            public_id=public_id,
            kind=kind,
            project=self._names.repositories.current(project),
            author=self._names.people.current(author),
            recorded_at=recorded_at,
            received_at=received_at,
            content=_decode(content),
            forgotten=forgotten,
            erased=erased,
            position=position,
        )


def _encode(content: Content) -> str:
    return msgspec.json.encode(content).decode()
