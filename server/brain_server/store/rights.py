"""Which repositories one caller may see."""

from collections.abc import Iterable
from dataclasses import dataclass

from brain_sync.format.repositories import PROBE

Patterns = frozenset[str]  # today's repository names, and `host/org/*`

_LONGEST_PATTERN = 500  # as for any repository's name, though what a caller types can be far longer


@dataclass(frozen=True)
class Rights:
    """Callers who are held to the same rules have equal rights, so these can key a cache."""

    hidden: Patterns = frozenset()
    confinements: frozenset[Patterns] = frozenset()  # a repository must be in every one of them
    excepted: frozenset[str] = frozenset()  # whole names that are allowed whatever the rest says

    @property
    def is_everything(self) -> bool:
        return not (self.hidden or self.confinements)

    def allows(self, repository: str) -> bool:
        """Takes today's name, or "" for the memories that belong to the whole team."""
        if self.is_everything or repository == PROBE or repository in self.excepted:
            return True
        if not repository:
            return not self.confinements
        patterns = patterns_covering(repository)
        return self.hidden.isdisjoint(patterns) and not any(
            listed.isdisjoint(patterns) for listed in self.confinements
        )

    def allows_all(self, audience: Iterable[str]) -> bool:
        """Whether a session or a lesson with this `audience` may be seen."""
        return all(map(self.allows, audience))


UNLIMITED = Rights()
NOTHING = Rights(confinements=frozenset({frozenset()}))


def patterns_covering(repository: str) -> list[str]:
    """`a/b/c` is covered by itself, `a/b/*` and `a/*`. Looking these up is quick however many rules there are."""
    segments = repository[:_LONGEST_PATTERN].split("/")
    return [repository, *("/".join([*segments[:depth], "*"]) for depth in range(1, len(segments)))]
