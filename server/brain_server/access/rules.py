"""The rules of `BRAIN_RIGHTS_FILE`: who may read which repository."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from brain_server.access.caller import Caller
from brain_server.reloading import ReloadedFile
from brain_server.settings import Settings
from brain_server.store.rights import Patterns, Rights, patterns_covering
from brain_sync.format.aliases import Aliases
from brain_sync.format.errors import InvalidError
from brain_sync.format.replies import AccessLevel
from brain_sync.format.repositories import scope_pattern
from brain_sync.format.text import one_line

_EXAMPLE = '{"restricted": {REPOSITORY: [PERSON, ...]}, "confined": {PERSON: [REPOSITORY, ...]}}'


class Rules:
    """Under today's names. Every rule that covers a repository or a person must let them in."""

    def __init__(
        self,
        settings: Settings,
        restricted: Mapping[str, Sequence[str]],
        confined: Mapping[str, Sequence[str]],
    ) -> None:
        self._people = Aliases(settings.person_aliases)
        self._renamed: dict[str, set[str]] = {}  # today's names of what a pattern covered before a rename
        for old, new in settings.repository_aliases.items():
            for pattern in patterns_covering(old):
                self._renamed.setdefault(pattern, set()).add(new)
        self.restricted: dict[str, frozenset[str]] = {}
        for spelling, logins in restricted.items():
            named = frozenset(map(self.person, logins))
            for pattern in self._patterns([spelling]):
                self.restricted[pattern] = self.restricted.get(pattern, named) & named
        self.confined: dict[str, set[Patterns]] = {}
        for login, spellings in confined.items():
            self.confined.setdefault(self.person(login), set()).add(self._patterns(spellings))
        self.everyone_named = frozenset[str]().union(*self.restricted.values())
        self._hidden: dict[str, Patterns] = {}

    def person(self, login: str) -> str:
        return self._people.current(login.strip().lower())

    def caller(
        self, login: str, name: str, level: AccessLevel, confinements: Iterable[Sequence[str]] = ()
    ) -> Caller:
        """`confinements` are the lists of repositories that came with a token or with grants."""
        actor = self.person(login)
        rights = Rights(
            hidden=frozenset() if level == "admin" else self._hidden_from(actor),
            confinements=frozenset([*self.confined.get(actor, ()), *map(self._patterns, confinements)]),
        )
        if level == "admin" and rights.confinements:
            level = "append"  # the audit, the metrics and the admin pages tell of every repository
        return Caller(actor, name or actor, level, rights)

    def readers(self, repository: str) -> list[str] | None:
        """Who alone, beside admins, may read a repository or all of `host/org/*`. None if it is not restricted."""
        covering = patterns_covering(repository)
        lists = [self.restricted[pattern] for pattern in covering if pattern in self.restricted]
        return sorted(lists[0].intersection(*lists)) if lists else None

    def readers_known_to(self, rights: Rights) -> dict[str, list[str]]:
        """`readers` of all that is restricted and that these rights allow. The longest matching key counts."""
        patterns = filter(rights.allows, sorted({*self.restricted}.union(*rights.confinements)))
        readers = {pattern: self.readers(pattern) for pattern in patterns}
        return {pattern: named for pattern, named in readers.items() if named is not None}

    def _hidden_from(self, actor: str) -> Patterns:
        key = actor if actor in self.everyone_named else ""  # all others share one answer
        if key not in self._hidden:
            hidden = [pattern for pattern, named in self.restricted.items() if key not in named]
            self._hidden[key] = frozenset(hidden)
        return self._hidden[key]

    def _patterns(self, spellings: Iterable[str]) -> Patterns:
        written = frozenset(map(scope_pattern, spellings))
        return written.union(*(self._renamed.get(pattern, ()) for pattern in written))


class _Written(Struct, forbid_unknown_fields=True):
    restricted: dict[str, Any] = {}
    confined: dict[str, Any] = {}


def parse_rules(settings: Settings, data: bytes) -> Rules:
    """Raises ValueError, which names the place."""
    written = msgspec.convert(json.loads(data, object_pairs_hook=_without_repeats), _Written)
    for section, rules in msgspec.structs.asdict(written).items():
        for key, value in rules.items():
            try:
                listed = msgspec.convert(value, list[str])
                if section == "restricted":
                    _check_names(repositories=[key], people=listed)
                else:
                    _check_names(repositories=listed, people=[key])
            except (msgspec.ValidationError, InvalidError) as error:
                raise ValueError(f"in {section}, at {one_line(key, 100)!r}: {error}") from None
    return Rules(settings, written.restricted, written.confined)


def _check_names(repositories: list[str], people: list[str]) -> None:
    for repository in repositories:
        if "*" in repository.strip().removesuffix("/*"):
            raise InvalidError(f"{one_line(repository, 80)!r} can have a * only as its whole last part")
        scope_pattern(repository)
    for person in people:
        if not person.strip() or "*" in person:
            raise InvalidError(f"{one_line(person, 80)!r} is not a login")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON lets the last of two equal keys win, which would silently drop a restriction."""
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"{one_line(key, 100)!r} is written twice")
        members[key] = value
    return members


class RightsFile:
    """The rules in force. A file that is wrong at first raises InvalidError; later, the last good rules hold."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._no_rules = Rules(settings, {}, {})
        self._file: ReloadedFile[Rules] | None = None
        if settings.rights_file:
            self._file = ReloadedFile("BRAIN_RIGHTS_FILE", settings.rights_file, self._parse)

    @property
    def rules(self) -> Rules:
        return self._file.value if self._file else self._no_rules

    @property
    def problem(self) -> str:
        """Why the file's present content is not in force, if it is not."""
        return self._file.problem if self._file else ""

    def _parse(self, data: bytes) -> Rules:
        try:
            return parse_rules(self._settings, data)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{str(error).rstrip('.')}. Its form is `{_EXAMPLE}`") from None
