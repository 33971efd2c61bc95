"""Where a search may look. Filters and rights become conditions here, and each index only tests those."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal, NamedTuple, Self

from brain_server.access.view import View
from brain_server.search.places import ROLE_BITS
from brain_server.store.rights import Rights
from brain_server.store.sessions import Filters, StoredSession
from brain_sync.format.aliases import Aliases
from brain_sync.format.sessions import DOCUMENT, Role, source_name
from brain_sync.format.times import LATEST

ALL_ROLES = frozenset(Role)


class Labels(NamedTuple):
    """What conditions can ask of a session, besides its id."""

    repository: str
    audience: str  # every repository that it ran in, one to a line
    owner: str
    source: str
    branch: str
    agent: str  # "main" or "subagent"

    @classmethod
    def of(cls, session: StoredSession) -> Self:
        """The labels that an index keeps for this session."""
        return cls(
            repository=session.repository,
            audience="\n".join(session.audience),
            owner=session.owner,
            source=session.source,
            branch=session.branch,
            agent="subagent" if session.is_subagent else "main",
        )


class Condition(NamedTuple):
    """A session passes if its id or label is among the values; with `is_wanted` false, if it is not."""

    label: Literal["session", "repository", "audience", "owner", "source", "branch", "agent"]
    values: frozenset[int] | frozenset[str]
    is_wanted: bool = True


@dataclass(frozen=True)
class IndexFilter:
    """Every part of an index applies it before it cuts to its best. Its methods never drop a condition."""

    conditions: tuple[Condition, ...]  # no default, so that a filter without rights is never made by mistake
    excluded: frozenset[int] = frozenset()  # sessions
    roles: frozenset[Role] = ALL_ROLES
    since: int = 0
    until: int = LATEST

    @property
    def role_bits(self) -> list[int]:
        """The roles, as rows hold them."""
        return sorted(ROLE_BITS[role] for role in self.roles)

    @property
    def is_timed(self) -> bool:
        """Whether it leaves out any time."""
        return self.since > 0 or self.until < LATEST

    def only(self, sessions: Iterable[int]) -> Self:
        """Narrowed to these sessions."""
        return replace(self, conditions=(*self.conditions, Condition("session", frozenset(sessions))))

    def without(self, sessions: Iterable[int]) -> Self:
        """Narrowed to the other sessions."""
        return replace(self, excluded=self.excluded.union(sessions))

    def whole_sessions(self) -> Self:
        """The same sessions, with entries of any role and time."""
        return replace(self, roles=ALL_ROLES, since=0, until=LATEST)


def index_filter(
    view: View, filters: Filters, roles: frozenset[Role], audiences: Collection[str]
) -> IndexFilter:
    """A caller's filters and rights. `audiences` are the labels of that name which the index holds."""
    conditions = list(_conditions(view, filters))
    if not view.rights.is_everything:
        # What may be seen is listed, not what is hidden: a repository may appear while the query runs.
        visible = _visible_among(frozenset(audiences), view.rights, view.names.repositories)
        conditions.append(Condition("audience", visible))
    until = LATEST if filters.until is None else filters.until
    return IndexFilter(tuple(conditions), roles=roles, since=filters.since or 0, until=until)


def _conditions(view: View, filters: Filters) -> Iterator[Condition]:
    if filters.repository:
        matching = view.names.repositories_matching(filters.repository)
        spellings = [spelling for name in matching for spelling in view.names.repositories.spellings(name)]
        yield Condition("repository", frozenset(spellings))
    if filters.person:
        yield Condition("owner", frozenset(view.names.people_matching(filters.person)))
    if filters.source:
        yield Condition("source", frozenset({source_name(filters.source)}))
    if filters.branch:
        yield Condition("branch", frozenset({filters.branch.strip()}))
    if not filters.include_subagents:
        yield Condition("agent", frozenset({"main"}))
    if not filters.include_documents:
        yield Condition("source", frozenset({DOCUMENT}), is_wanted=False)
    if filters.file or filters.changed_after:  # only the store knows these
        yield Condition("session", frozenset(span.session_id for span in view.sessions.spans(filters)))


@lru_cache(256)
def _visible_among(audiences: frozenset[str], rights: Rights, aliases: Aliases) -> frozenset[str]:
    return frozenset(
        audience for audience in audiences if rights.allows_all(map(aliases.current, audience.split("\n")))
    )
