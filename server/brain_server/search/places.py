"""Where a search may look, and where it found something."""

from dataclasses import dataclass

from msgspec import Struct

from brain_sync.format.sessions import Role
from brain_sync.format.times import LATEST

ROLE_BITS = {role: 1 << number for number, role in enumerate(Role)}  # stored in the index: append only
PROSE_ROLES = frozenset({Role.USER, Role.ASSISTANT, Role.SUMMARY})


@dataclass(frozen=True)
class Within:
    """Filters in the index's terms. Every index applies them before it cuts to its best."""

    sessions: list[int] | None = None  # None for all
    excluded: frozenset[int] = frozenset()
    roles: frozenset[Role] = frozenset(Role)
    since: int = 0
    until: int = LATEST

    @property
    def role_bits(self) -> int:
        return sum(ROLE_BITS[role] for role in self.roles)

    @property
    def timed(self) -> bool:
        return (self.since, self.until) != (0, LATEST)


class Scored(Struct, frozen=True, gc=False):
    session: int
    seq: int
    score: float
    offset: int = 0  # of the passage, for a match by meaning
