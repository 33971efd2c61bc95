"""Records as they were written. Which of them are current is derived elsewhere, and never stored."""

import hashlib
import secrets
from collections.abc import Callable, Collection

import msgspec
from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, func, select

from brain_server.store.audiences import audience_of, others_column, others_in
from brain_server.store.database import AnyRow, Database, chunks, insert_rows
from brain_server.store.log import ChangeKind, Log, Write
from brain_server.store.names import Names
from brain_server.store.quotations import Quotation, is_founded
from brain_server.store.schema import records, sessions, write_ids
from brain_server.store.scrubbed import fingerprints, remove_scrubbed
from brain_sync.format.errors import InvalidError
from brain_sync.format.replies import RecordKind
from brain_sync.format.repositories import PROBE

_IDS = ("supersedes", "ends")


class Content(Struct, frozen=True, rename="camel", omit_defaults=True, kw_only=True, gc=False):
    """What a record says. A note or memory has `text`; a checkpoint has `task` and what follows it."""

    text: str = ""
    tags: tuple[str, ...] = ()
    supersedes: str = ""  # a record's public id
    ends: tuple[str, ...] = ()  # the ids of single statements and tasks that it ends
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
    quotation: Quotation | None = None  # which makes a memory a lesson

    def with_texts(self, change: Callable[[str], str]) -> "Content":
        """A copy with `change` applied to all that its author wrote."""
        changed: dict[str, object] = {}
        for name, value in msgspec.structs.asdict(self).items():
            if name in _IDS:
                continue
            if isinstance(value, tuple):
                changed[name] = tuple(map(change, value))
            elif value and isinstance(value, str):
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
    # The store sets these for a lesson, and for whatever supersedes one: both are as private as its session.
    session: str = ""  # its public id
    other_repositories: tuple[str, ...] = ()

    @property
    def audience(self) -> tuple[str, ...]:
        """Every repository that a reader must be allowed to see. An empty name stands for the whole team."""
        return (self.project, *self.other_repositories)

    @property
    def is_private(self) -> bool:
        """Whether only its author may know of it."""
        return self.kind == "preference" or self.project == PROBE


decode_content = msgspec.json.Decoder(Content).decode
_PER_WRITE = 100
_SHARED = (records.c.kind != "preference", records.c.project != PROBE)


class Records:
    """Reads only the records of repositories that `names` shows."""

    def __init__(self, database: Database, log: Log, names: Names) -> None:
        self._database = database
        self._log = log
        self._names = names

    def add(self, write: Write, record: StoredRecord) -> StoredRecord:
        """Store a record. A lesson is refused unless its session has the quoted words at this moment."""
        quotation = record.content.quotation
        if quotation and not is_founded(write.connection, quotation):
            raise InvalidError(
                f"Entry {quotation.seq} of session {quotation.session} does not have the quoted words, "
                "or has just been forgotten. Copy them from `read_session`."
            )
        record = _with_inherited_rights(write.connection, record)
        position = write.log(ChangeKind.RECORD)
        # Under the lock, since a secret may have been scrubbed after the record was drafted.
        scrubbed = fingerprints(write.connection)
        content = record.content.with_texts(lambda text: remove_scrubbed(text, scrubbed))
        record = msgspec.structs.replace(record, id=position, position=position, content=content)
        row = msgspec.structs.asdict(record)
        row["content"] = _encode(content)
        row["other_repositories"] = others_column(record.other_repositories, record.project)
        write.connection.execute(records.insert(), row)
        return record

    def note_write(self, write: Write, author: str, write_id: str, record: StoredRecord) -> None:
        """Remember, for good, which record a client's write made or repeated."""
        row = (_write_digest(author, write_id), record.public_id)
        insert_rows(write.connection, write_ids, [row], skip_existing=True)

    def earlier_write(self, write: Write, author: str, write_id: str) -> StoredRecord | None:
        """The record that this person's write has already made or repeated. It may be erased by now."""
        digests = [_write_digest(name, write_id) for name in self._names.people.spellings(author)]
        query = select(records).join(write_ids, write_ids.c.record == records.c.public_id)
        row = write.connection.execute(query.where(write_ids.c.digest.in_(digests))).first()
        return self._record(row) if row else None

    def erased_at(self, author: str, kind: RecordKind, project: str, recorded_at: int) -> StoredRecord | None:
        """The erased record that a write with no id, but with its own time, would bring back."""
        found = self._where(
            records.c.erased,
            records.c.author.in_(self._names.people.spellings(author)),
            records.c.kind == kind,
            records.c.project.in_(self._names.repositories.spellings(project)),
            records.c.recorded_at == recorded_at,
        )
        return next(iter(found), None)

    def set_forgotten(self, record: StoredRecord, forgotten: bool) -> None:
        """Hide a record, or bring it back."""
        with self._log.write() as write:
            _update(write, record.id, forgotten=forgotten)

    def erase(self, *erased: StoredRecord) -> None:
        """Take their content away for good."""
        for some in chunks(erased, _PER_WRITE):
            with self._log.write() as write:
                for record in some:
                    erase_record(write, record.id)

    def rewrite(self, write: Write, record: StoredRecord, content: Content) -> None:
        """Take a leaked secret out."""
        set_content(write, record.id, content)
        write.log(ChangeKind.RECORD_ERASURE, record.id)

    def get(self, public_id: str) -> StoredRecord | None:
        """It may be forgotten or erased."""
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
        """Under today's names."""
        query = select(records.c.author).where(self._visible()).distinct()
        with self._database.read() as connection:
            return set(map(self._names.people.current, connection.scalars(query)))

    def count(self) -> int:
        """Of those that are not private, so that the number gives none away."""
        return self._count(~records.c.forgotten, *_SHARED, self._visible())

    def last_recorded_at(self, project: str) -> int:
        """The time of the latest shared record that applies to a project, team-wide ones included; else 0."""
        applying = records.c.project.in_(["", *self._names.repositories.spellings(project)])
        query = select(func.max(records.c.recorded_at)).where(applying, ~records.c.forgotten, *_SHARED)
        with self._database.read() as connection:
            return connection.scalar(query.where(self._visible())) or 0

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
        query = select(records).where(~records.c.erased, self._visible(), *conditions)
        if before_id is not None:
            query = query.where(records.c.id < before_id)
        with self._database.read() as connection:
            rows = connection.execute(query.order_by(records.c.id.desc()).limit(limit)).all()
        return [self._record(row) for row in rows]

    def _visible(self) -> ColumnElement[bool]:
        return self._names.visible(records.c.project) & self._names.others_visible(records)

    def _where(self, *conditions: ColumnElement[bool]) -> list[StoredRecord]:
        with self._database.read() as connection:
            rows = connection.execute(select(records).where(*conditions).order_by(records.c.id)).all()
        if not self._names.rights.is_everything:
            rows = [row for row in rows if self._names.shows(row.project, row.other_repositories)]
        return list(map(self._record, rows))

    def _record(self, row: AnyRow) -> StoredRecord:
        # Unpacked, since reading a row's columns by name would double the time that a start takes.
        (
            id_,
            public_id,
            kind,
            stored_project,
            author,
            recorded_at,
            received_at,
            content,
            forgotten,
            erased,
            position,
            session,
            others,
        ) = row
        project = self._names.repositories.current(stored_project)
        return StoredRecord(
            id=id_,
            public_id=public_id,
            kind=kind,
            project=project,
            author=self._names.people.current(author),
            recorded_at=recorded_at,
            received_at=received_at,
            content=self._content(content),
            forgotten=forgotten,
            erased=erased,
            position=position,
            session=session,
            other_repositories=self._names.current_others(others_in(others), project),
        )

    def _content(self, stored: str) -> Content:
        content = decode_content(stored)
        if not content.quotation:
            return content
        person = self._names.people.current(content.quotation.person)
        return msgspec.structs.replace(
            content, quotation=msgspec.structs.replace(content.quotation, person=person)
        )


def set_content(write: Write, record_id: int, content: Content) -> None:
    """For the store's own upkeep. To its callers a record is immutable."""
    _update(write, record_id, content=_encode(content))


def erase_record(write: Write, record_id: int) -> None:
    """Take a record's content away for good. Its row stays, as its tombstone."""
    _update(write, record_id, forgotten=True, erased=True, content=_encode(Content()))
    write.log(ChangeKind.RECORD_ERASURE, record_id)


def _update(write: Write, record_id: int, **values: object) -> None:
    position = write.log(ChangeKind.RECORD, record_id)
    unerased = records.update().where(records.c.id == record_id, ~records.c.erased)
    write.connection.execute(unerased.values(position=position, **values))


def _with_inherited_rights(connection: Connection, record: StoredRecord) -> StoredRecord:
    """A lesson is as private as its session, and a correction as the lesson that it corrects."""
    session = record.session
    repositories = set(record.other_repositories)
    if record.content.supersedes:
        query = select(records.c.session, records.c.other_repositories)
        corrected = connection.execute(query.where(records.c.public_id == record.content.supersedes)).first()
        if corrected:
            session = corrected.session
            repositories.update(others_in(corrected.other_repositories))
    if record.content.quotation:
        session = record.content.quotation.session
    if session:
        for row in connection.execute(select(sessions).where(sessions.c.public_id == session)):
            repositories.update(audience_of(row))
    others = tuple(sorted(repositories - {record.project}))
    return msgspec.structs.replace(record, session=session, other_repositories=others)


def _write_digest(author: str, write_id: str) -> str:
    named = f"{author}\0{write_id}".encode(errors="surrogatepass")
    return hashlib.sha256(named).hexdigest()[:32]


def _encode(content: Content) -> str:
    return msgspec.json.encode(content).decode()
