"""The identity that every route and tool acts for."""

from dataclasses import dataclass
from typing import get_args

from brain_server.store.rights import UNLIMITED, Rights
from brain_sync.format.errors import RefusedError
from brain_sync.format.replies import AccessLevel

LEVELS: tuple[AccessLevel, ...] = get_args(AccessLevel)  # each includes the one before


@dataclass(frozen=True)
class Caller:
    actor: str  # a login in lower case, or `workload:<name>`
    name: str
    level: AccessLevel
    rights: Rights = UNLIMITED

    def may(self, level: AccessLevel) -> bool:
        return LEVELS.index(self.level) >= LEVELS.index(level)

    def require(self, level: AccessLevel, action: str) -> None:
        if not self.may(level):
            raise RefusedError(
                f"{self.actor} has {self.level} access, and {action} needs {level}. Ask this Brain's admin."
            )
