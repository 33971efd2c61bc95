"""Turns what a caller typed into the names that the store uses."""

from sqlalchemy import Column, ColumnElement, Connection, func, select

from brain_server.settings import Settings
from brain_server.store.database import Database
from brain_server.store.schema import records, sessions
from brain_sync.format.aliases import Aliases
from brain_sync.format.errors import InvalidError, RefusedError
from brain_sync.format.repositories import LOCAL, PROBE, Scope, repository_name, scope_pattern
from brain_sync.format.text import one_line


def allows(settings: Settings, repository: str) -> bool:
    """Whether sessions and records may be filed under exactly this name."""
    if repository.startswith(LOCAL):
        return settings.mode == "personal" and repository in settings.scope
    current = settings.repository_aliases.get(repository, repository)
    return repository_name(repository) == repository and current in settings.scope


class Names:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._scope, self._settings = database, settings.scope, settings
        self.repositories = Aliases(settings.repository_aliases)
        self.people = Aliases(settings.person_aliases)

    def allows(self, repository: str) -> bool:
        return allows(self._settings, repository)

    def project(self, spelling: str) -> str:
        """The allowed repository that any spelling, or an unambiguous short name, stands for."""
        name = self._resolve(spelling)
        if name != PROBE and not self.allows(name):
            raise RefusedError(
                f"{one_line(name, 200)} is not allowed in this Brain, which takes: {self._scope}."
            )
        return name

    def repositories_matching(self, spelling: str) -> list[str]:
        """The stored names that a `repository` filter covers. It may be `host/org/*`."""
        if spelling.strip().endswith("/*"):
            scope = Scope((scope_pattern(spelling),))
            return [name for name in self._stored_repositories() if self.repositories.current(name) in scope]
        return self.repositories.spellings(self._resolve(spelling))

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

    def _resolve(self, spelling: str) -> str:
        text = spelling.strip()
        if text.startswith(LOCAL):
            return text
        name = repository_name(text)
        if name and "." in name.partition("/")[0]:
            return self.repositories.current(name)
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
        return matches[0] if matches else self.repositories.current(name or text)

    def _candidates(self) -> set[str]:
        named = [*self._scope.patterns, *self.repositories.renames]
        return {*self._stored_repositories(), *(name for name in named if not name.endswith("*"))}

    def _stored_repositories(self) -> set[str]:
        with self._database.read() as connection:
            stored = {
                *_distinct(connection, sessions.c.repository),
                *_distinct(connection, records.c.project, records.c.kind != "preference"),
            }
        return stored - {PROBE}


def _distinct(connection: Connection, column: Column[str], *conditions: ColumnElement[bool]) -> list[str]:
    """An indexed column's non-empty values, at one seek each, where DISTINCT would read every row."""
    found = select(func.min(column).label("name")).where(column > "", *conditions).cte(recursive=True)
    following = select(func.min(column)).where(column > found.c.name, *conditions).scalar_subquery()
    found = found.union_all(select(following).where(found.c.name.is_not(None)))
    return [name for name in connection.scalars(select(found.c.name)) if name]
