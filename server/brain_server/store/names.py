"""Turns what a caller typed into the names that the store uses."""

import copy
from functools import lru_cache
from typing import NamedTuple, Self

from sqlalchemy import Column, ColumnElement, Connection, Table, bindparam, func, select, true

from brain_server.settings import Settings
from brain_server.store.audiences import others_in
from brain_server.store.database import Database
from brain_server.store.rights import UNLIMITED, Rights
from brain_server.store.schema import records, sessions, state
from brain_sync.format.aliases import Aliases
from brain_sync.format.errors import InvalidError, RefusedError
from brain_sync.format.repositories import LOCAL, PROBE, Scope, repository_name, scope_pattern
from brain_sync.format.text import one_line

_HEAD = select(state.c.epoch, state.c.position)


def allows(settings: Settings, repository: str) -> bool:
    """Whether sessions and records may be filed under exactly this name."""
    if repository.startswith(LOCAL):
        return settings.mode == "personal" and repository in settings.scope
    current = settings.repository_aliases.get(repository, repository)
    return repository_name(repository) == repository and current in settings.scope


class _Stored(NamedTuple):
    """The names that rows are stored under."""

    repositories: tuple[str, ...]
    others: tuple[str, ...]  # the values of `other_repositories`, less the empty one


class Names:
    """Resolves, suggests and lists only what its `rights` allow."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._scope = settings.scope
        self._settings = settings
        self.repositories = Aliases(settings.repository_aliases)
        self.people = Aliases(settings.person_aliases)
        self.rights = UNLIMITED
        self.is_personal = settings.mode == "personal"
        # Shared with every limited copy.
        self._stored_at = lru_cache(1)(self._read_stored)
        self._visible_among = lru_cache(256)(self._filter)

    def limited_to(self, rights: Rights) -> Self:
        """The same names, as a caller with these rights may know them."""
        limited = copy.copy(self)
        limited.rights = rights
        return limited

    def is_visible(self, repository: str) -> bool:
        """Takes any name that a row may be stored under, or "" for the whole team."""
        return self.rights.allows(self.repositories.current(repository))

    def shows(self, repository: str, other_repositories: str) -> bool:
        """Whether a session or record with these two columns may be seen."""
        return self.is_visible(repository) and all(map(self.is_visible, others_in(other_repositories)))

    def current_others(self, others: tuple[str, ...], own: str) -> tuple[str, ...]:
        """A row's other repositories under today's names, less any that has been renamed to its `own`."""
        if not others:
            return ()
        return tuple(sorted(set(map(self.repositories.current, others)) - {own}))

    def allows(self, repository: str) -> bool:
        """Whether this caller may file sessions and records under exactly this name."""
        return allows(self._settings, repository) and self.is_visible(repository)

    @property
    def scope(self) -> Scope:
        """What this Brain takes, as far as it may be told to this caller."""
        named = self.rights.excepted.union(*self.rights.confinements)
        taken = [*self._scope.patterns, *(pattern for pattern in sorted(named) if pattern in self._scope)]
        return Scope(tuple(dict.fromkeys(filter(self.is_visible, taken))))

    def visible(self, column: Column[str]) -> ColumnElement[bool]:
        """The condition that a column of repository names holds one that may be seen."""
        if self.rights.is_everything:
            return true()
        # What may be seen is listed, not what is hidden: a repository may appear while the query runs.
        names = [*self._stored_repositories(), *filter(self.is_visible, ("", PROBE))]
        return _among(column, names)

    def others_visible(self, table: Table) -> ColumnElement[bool]:
        """The condition that the `other_repositories` of a session or record may all be seen."""
        if self.rights.is_everything:
            return true()
        return _among(table.c.other_repositories, ["", *self._stored().others])

    def project(self, spelling: str) -> str:
        """The repository that any spelling, or an unambiguous short name, stands for. It may be written to."""
        name = self._resolve(spelling)
        if name != PROBE and not self.allows(name):
            raise self._not_allowed(name)
        return name

    def project_to_read(self, spelling: str) -> str:
        """As `project`, but a hidden repository passes wherever an empty one would, and must read as empty."""
        name = self._resolve(spelling)
        if name != PROBE and not (allows(self._settings, name) and name in self.scope):
            raise self._not_allowed(name)
        return name

    def repositories_matching(self, spelling: str) -> list[str]:
        """The stored names that a `repository` filter covers. It may be `host/org/*`."""
        if spelling.strip().endswith("/*"):
            scope = Scope((scope_pattern(spelling),))
            return [name for name in self._stored_repositories() if self.repositories.current(name) in scope]
        name = self._resolve(spelling)
        return self.repositories.spellings(name) if self.is_visible(name) else []

    def people_matching(self, spelling: str) -> list[str]:
        """The stored owners that a `person` filter covers: a login in any case, or its part before `@`."""
        wanted = spelling.strip().lower()
        with self._database.read() as connection:
            known = {
                *_distinct(connection, sessions.c.owner),
                *self.people.renames,
                *self.people.renames.values(),
            }
        named = [name for name in known if name.lower() == wanted]
        named = named or [name for name in known if name.lower().partition("@")[0] == wanted]
        return [spelling for name in named for spelling in self.people.spellings(name)]

    def known_repositories(self) -> list[str]:
        """Those that hold something or are allowed by name, under today's names."""
        return sorted({self.repositories.current(name) for name in self._candidates()})

    def _not_allowed(self, name: str) -> RefusedError:
        return RefusedError(f"{one_line(name, 200)} is not allowed in this Brain, which takes: {self.scope}.")

    def _resolve(self, spelling: str) -> str:
        text = spelling.strip()
        if text.startswith(LOCAL):
            return text
        name = repository_name(text)
        if name and "." in name.partition("/")[0]:
            return self._current(name)
        ending = "/" + (name or text.lower().strip("/").removesuffix(".git"))
        candidates = (known for known in self._candidates() if f"/{known}".lower().endswith(ending))
        matches = sorted({self.repositories.current(known) for known in candidates})
        if len(matches) > 1:
            raise InvalidError(f"{text!r} could be {' or '.join(matches[:5])}. Give the whole name.")
        if not (matches or name):
            known = ", ".join(self.known_repositories()[:10]) or "none yet"
            raise InvalidError(
                f"No repository is called {one_line(text, 80)!r}. Give its Git origin "
                f"(`git remote get-url origin`), such as github.com/acme/api. Known here: {known}."
            )
        return matches[0] if matches else self._current(name or text)

    def _current(self, name: str) -> str:
        """A hidden repository keeps the name that was typed, since its new one is not this caller's to learn."""
        return self.repositories.current(name) if self.is_visible(name) else name

    def _candidates(self) -> set[str]:
        renames = self.repositories.renames
        named = [*self.scope.patterns, *filter(self.is_visible, [*renames, *renames.values()])]
        return {*self._stored_repositories(), *(name for name in named if not name.endswith("*"))}

    def _stored_repositories(self) -> tuple[str, ...]:
        return self._stored().repositories

    def _stored(self) -> _Stored:
        """Those that may be seen. Every query of a limited caller needs them, so they are kept until the log moves."""
        with self._database.read() as connection:
            head = tuple(connection.execute(_HEAD).one())
        return self._visible_among(head, self.rights)

    def _read_stored(self, _head: object) -> _Stored:
        with self._database.read() as connection:
            repositories = {
                *_distinct(connection, sessions.c.repository),
                *_distinct(connection, records.c.project, records.c.kind != "preference"),
            }
            others = {
                *_distinct(connection, sessions.c.other_repositories),
                *_distinct(connection, records.c.other_repositories),
            }
        return _Stored(tuple(sorted(repositories - {PROBE})), tuple(sorted(others)))

    def _filter(self, head: object, rights: Rights) -> _Stored:
        stored = self._stored_at(head)
        is_visible = self.limited_to(rights).is_visible
        return _Stored(
            tuple(filter(is_visible, stored.repositories)),
            tuple(others for others in stored.others if all(map(is_visible, others_in(others)))),
        )


def _among(column: Column[str], values: list[str]) -> ColumnElement[bool]:
    """They are written into the statement, since there can be more than it takes parameters."""
    return column.in_(bindparam(None, values, expanding=True, literal_execute=True))


def _distinct(connection: Connection, column: Column[str], *conditions: ColumnElement[bool]) -> list[str]:
    """An indexed column's non-empty values, at one seek each, where DISTINCT would read every row."""
    found = select(func.min(column).label("name")).where(column > "", *conditions).cte(recursive=True)
    following = select(func.min(column)).where(column > found.c.name, *conditions).scalar_subquery()
    found = found.union_all(select(following).where(found.c.name.is_not(None)))
    return [name for name in connection.scalars(select(found.c.name)) if name]
