"""Who can see what, as far as the settings, the rights file and the tokens tell. It decides as the gate does."""

from collections.abc import Sequence
from typing import NamedTuple

from brain_server.access.caller import Caller
from brain_server.access.rules import RightsFile
from brain_server.access.tokens import Tokens
from brain_server.settings import Settings
from brain_server.store.rights import patterns_covering
from brain_sync.format.replies import AccessLevel, Shape
from brain_sync.format.repositories import scope_pattern


class PersonReview(Shape, kw_only=True):
    actor: str
    access: AccessLevel | None = None  # None for someone who is not let in
    token: str | None = None  # its id
    team_memories: bool = False
    visible: list[str] = []
    hidden: list[str] = []


class RepositoryReview(Shape, kw_only=True):
    """Both lists are of the people whom the settings, the rules or the tokens name."""

    repository: str
    is_restricted: bool
    readers: list[str]
    shut_out: list[str]


class _Login(NamedTuple):
    caller: Caller
    token: str | None = None


class Review:
    def __init__(self, settings: Settings, stored: Sequence[str]) -> None:
        rules = RightsFile(settings).rules
        self._settings = settings
        self._rules = rules
        self._renames = settings.repository_aliases
        self._tokens = Tokens(settings).all() if settings.auth_mode == "token" else []
        named = {*stored, *rules.restricted, *(name for name in settings.scope.patterns if "*" not in name)}
        self.repositories = sorted({self._renames.get(name, name) for name in named})
        covered = {pattern for name in stored for pattern in patterns_covering(name)}
        # A misspelt rule leaves open the repository that was meant.
        self.unused_rules = [
            name for name in self.repositories if name in rules.restricted and name not in covered
        ]
        people = [
            *(token.principal for token in self._tokens),
            *settings.tailscale_admin_users,
            *settings.tailscale_allowed_users,
            *rules.confined,
            *rules.everyone_named,
        ]
        actors = sorted(set(map(rules.person, people)))
        self._callers = [login.caller for actor in actors for login in self._logins(actor)]

    def repositories_called(self, name: str) -> list[str]:
        """Those that an origin, `host/org/*` or a short name stands for. None, if it is a login."""
        if "/" not in name:
            return [known for known in self.repositories if known.endswith(f"/{name.strip().lower()}")]
        pattern = scope_pattern(name)
        matching = [
            known
            for known in self.repositories
            if pattern in patterns_covering(known) or known.endswith(f"/{pattern}")
        ]
        return matching or [self._renames.get(pattern, pattern)]

    def person(self, login: str) -> list[PersonReview]:
        """One for each of their tokens, since each may be confined in its own way."""
        actor = self._rules.person(login)
        reviews = [
            PersonReview(
                actor=actor,
                access=caller.level,
                token=token,
                team_memories=caller.rights.allows(""),
                visible=[name for name in self.repositories if caller.rights.allows(name)],
                hidden=[name for name in self.repositories if not caller.rights.allows(name)],
            )
            for caller, token in self._logins(actor)
        ]
        return reviews or [PersonReview(actor=actor)]

    def repository(self, name: str) -> RepositoryReview:
        readers = {caller.actor for caller in self._callers if caller.rights.allows(name)}
        return RepositoryReview(
            repository=name,
            is_restricted=self._rules.readers(name) is not None,
            readers=sorted(readers),
            shut_out=sorted({caller.actor for caller in self._callers} - readers),
        )

    def _logins(self, actor: str) -> list[_Login]:
        settings = self._settings
        rules = self._rules
        if settings.auth_mode == "token":
            return [
                _Login(rules.caller(actor, "", token.access, token.confinements), token.id)
                for token in self._tokens
                if rules.person(token.principal) == actor
            ]
        if settings.auth_mode != "tailscale" or actor.startswith("workload:"):
            return [_Login(rules.caller(actor, "", "read"))]
        if actor in map(rules.person, settings.tailscale_admin_users):
            return [_Login(rules.caller(actor, "", "admin"))]
        allowed = {rules.person(login) for login in settings.tailscale_allowed_users}
        if allowed and actor not in allowed:
            return []
        return [_Login(rules.caller(actor, "", "append"))]
