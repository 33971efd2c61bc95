"""The audit's records: who asked for what, and how it went. Never a body, a record's text or a reply."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from sqlalchemy import ColumnElement, Select, func, or_, select

from brain_server.store.database import Database
from brain_server.store.names import Names
from brain_server.store.schema import requests
from brain_sync.format.repositories import scope_pattern

HINT = "hint"  # the tool whose arguments are never kept
_LISTS = ("repositories", "cited")  # stored one to a line
_WORD = re.compile(r"[^\W_]+")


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
    hook: str = ""  # the moment at which a hook made the call; empty for a deliberate one
    project: str = ""  # the repository that the call asked about
    no_record: bool = False  # the reply had nothing to say
    cited: tuple[str, ...] = ()  # the ids that a hint showed, or that a read opened


class Timing(NamedTuple):
    at: int
    name: str
    outcome: str
    duration_ms: float


@dataclass(frozen=True)
class AuditFilters:
    """Letter case is ignored in all of them."""

    actor: str = ""  # a login, or words of one, such as a first name
    name: str = ""
    outcome: str = ""
    since: int | None = None
    until: int | None = None
    words: str = ""  # text within the search or question
    repository: str = ""  # one that the call read or asked about, as a caller would type it
    by_hook: bool | None = None


def audit_record(row: Mapping[Any, Any]) -> AuditRecord:
    """From a row of `requests`, as any release stored it."""
    lists = {name: tuple(row.get(name, "").splitlines()) for name in _LISTS}
    return AuditRecord(**{**row, **lists})


class AuditStore:
    def __init__(self, database: Database, names: Names, max_records: int) -> None:
        self.database = database
        self._names = names
        self._max_records = max_records

    def add(self, batch: Sequence[AuditRecord]) -> None:
        """Store these, and drop the oldest of any beyond the limit."""
        rows = [msgspec.structs.asdict(record) for record in batch]
        for row in rows:
            del row["id"]
            for name in _LISTS:
                row[name] = "\n".join(row[name])
        with self.database.write() as connection:
            connection.execute(requests.insert(), rows)
            newest = connection.execute(select(func.max(requests.c.id))).scalar_one()
            connection.execute(requests.delete().where(requests.c.id <= newest - self._max_records))

    def find(
        self, filters: AuditFilters, limit: int | None = None, before_id: int | None = None
    ) -> list[AuditRecord]:
        """Newest first."""
        query = self._passing(filters).order_by(requests.c.id.desc()).limit(limit)
        if before_id is not None:
            query = query.where(requests.c.id < before_id)
        return self._records(query)

    def slowest(self, filters: AuditFilters, limit: int) -> list[AuditRecord]:
        """Those that took longest, the slowest first."""
        return self._records(self._passing(filters).order_by(requests.c.duration_ms.desc()).limit(limit))

    def of_help(self, since: int) -> list[AuditRecord]:
        """Hints, reads, and questions that got nothing, oldest first."""
        is_telling = or_(requests.c.name == HINT, requests.c.cited != "", requests.c.no_record)
        query = self._passing(AuditFilters(outcome="ok", since=since)).where(is_telling)
        return self._records(query.order_by(requests.c.at, requests.c.id))

    def timings(self, filters: AuditFilters) -> list[Timing]:
        """Only what a chart needs, which is far quicker to read than whole records."""
        query = self._passing(filters).with_only_columns(*(requests.c[name] for name in Timing._fields))
        with self.database.read() as connection:
            return list(map(Timing._make, connection.execute(query).all()))

    def _records(self, query: Select[Any]) -> list[AuditRecord]:
        with self.database.read() as connection:
            return [audit_record(row) for row in connection.execute(query).mappings()]

    def _passing(self, filters: AuditFilters) -> Select[Any]:
        query = select(requests)
        if filters.actor.strip():
            query = query.where(requests.c.actor.in_(self._actors_called(filters.actor.strip())))
        if filters.name.strip():
            query = query.where(requests.c.name == filters.name.strip().lower())
        if filters.outcome.strip():
            query = query.where(requests.c.outcome == filters.outcome.strip().lower())
        if filters.words.strip():
            pattern = _in_any_case(filters.words.strip())
            query = query.where(requests.c.query != "", requests.c.query.regexp_match(pattern))
        if filters.repository.strip():
            query = query.where(self._about(filters.repository.strip()))
        if filters.since is not None:
            query = query.where(requests.c.at >= filters.since)
        if filters.until is not None:
            query = query.where(requests.c.at <= filters.until)
        if filters.by_hook is not None:
            query = query.where(requests.c.hook != "" if filters.by_hook else requests.c.hook == "")
        return query

    def _actors_called(self, spelling: str) -> list[str]:
        """Whoever has this login. Failing that, everyone whose login has these words before its `@`."""
        with self.database.read() as connection:
            actors = connection.execute(select(requests.c.actor).distinct()).scalars().all()
        logins = list(self._names.people.spellings(spelling.lower()))
        words = set(_WORD.findall(spelling.lower()))
        if "@" in spelling or not words or set(logins) & set(actors):
            return logins
        return [actor for actor in actors if words <= set(_WORD.findall(actor.partition("@")[0].lower()))]

    def _about(self, spelling: str) -> ColumnElement[bool]:
        if spelling.endswith("/*"):
            starts = [scope_pattern(spelling).removesuffix("*")]
        else:
            starts = [f"{name}\n" for name in self._names.repositories_matching(spelling)]
        lines = "\n" + requests.c.repositories + "\n" + requests.c.project + "\n"
        return or_(*(lines.contains(f"\n{start}", autoescape=True) for start in starts))


def _in_any_case(text: str) -> str:
    """A pattern for it. SQLite, and PostgreSQL in the C locale, would fold only the case of ASCII letters."""
    pattern = ""
    for character in text:
        cases = {form for form in (character, character.lower(), character.upper()) if len(form) == 1}
        pattern += f"[{''.join(sorted(cases))}]" if len(cases) > 1 else re.escape(character)
    return pattern
