"""The audit's records: who asked for what, and how it went. Never a body, a record's text or a reply."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
from msgspec import Struct
from sqlalchemy import ColumnElement, func, or_, select

from brain_server.store.database import Database
from brain_server.store.names import Names
from brain_server.store.schema import requests
from brain_sync.format.repositories import scope_pattern


class AuditRecord(Struct, kw_only=True, gc=False):
    id: int = 0  # set by the store
    at: int
    actor: str
    name: str
    outcome: str  # ok, error or refused
    duration_ms: float = 0
    request_bytes: int = 0
    response_bytes: int = 0
    query: str = ""
    detail: str = ""  # ids, counts or Brain's own reason
    repositories: tuple[str, ...] = ()  # those whose sessions or records the reply showed


class Timing(NamedTuple):
    at: int
    name: str
    outcome: str
    duration_ms: float


@dataclass(frozen=True)
class AuditFilters:
    actor: str = ""
    name: str = ""
    outcome: str = ""
    since: int | None = None
    until: int | None = None
    words: str = ""  # text within the search or question, in any case
    repository: str = ""  # one that the call read, as a caller would type it


class AuditStore:
    def __init__(self, database: Database, names: Names, max_records: int) -> None:
        self.database, self._names, self._max_records = database, names, max_records

    def add(self, batch: Sequence[AuditRecord]) -> None:
        rows = [msgspec.structs.asdict(record) for record in batch]
        for row in rows:
            del row["id"]
            row["repositories"] = "\n".join(row["repositories"])
        with self.database.write() as connection:
            connection.execute(requests.insert(), rows)
            newest = connection.execute(select(func.max(requests.c.id))).scalar_one()
            connection.execute(requests.delete().where(requests.c.id <= newest - self._max_records))

    def find(
        self, filters: AuditFilters, limit: int | None = None, before_id: int | None = None
    ) -> list[AuditRecord]:
        """Newest first."""
        query = select(requests).where(*self._conditions(filters)).order_by(requests.c.id.desc()).limit(limit)
        if before_id is not None:
            query = query.where(requests.c.id < before_id)
        with self.database.read() as connection:
            return [
                AuditRecord(**{**row, "repositories": tuple(row["repositories"].splitlines())})
                for row in connection.execute(query).mappings()
            ]

    def timings(self, filters: AuditFilters) -> list[Timing]:
        """Only what a chart needs, which is far quicker to read than whole records."""
        query = select(*(requests.c[name] for name in Timing._fields)).where(*self._conditions(filters))
        with self.database.read() as connection:
            return list(map(Timing._make, connection.execute(query).all()))

    def _conditions(self, filters: AuditFilters) -> list[ColumnElement[bool]]:
        conditions: list[ColumnElement[bool]] = []
        if actor := filters.actor.strip().lower():
            conditions.append(requests.c.actor.in_(self._names.people.spellings(actor)))
        if filters.name:
            conditions.append(requests.c.name == filters.name)
        if filters.outcome:
            conditions.append(requests.c.outcome == filters.outcome)
        if words := filters.words.strip():
            conditions.append(requests.c.query.icontains(words, autoescape=True))
        if repository := filters.repository.strip():
            conditions.append(self._having_read(repository))
        if filters.since is not None:
            conditions.append(requests.c.at >= filters.since)
        if filters.until is not None:
            conditions.append(requests.c.at <= filters.until)
        return conditions

    def _having_read(self, spelling: str) -> ColumnElement[bool]:
        if spelling.endswith("/*"):
            starts = [scope_pattern(spelling).removesuffix("*")]
        else:
            starts = [f"{name}\n" for name in self._names.repositories_matching(spelling)]
        lines = "\n" + requests.c.repositories + "\n"
        return or_(*(lines.contains(f"\n{start}", autoescape=True) for start in starts))
