"""Who may read the sessions that a server already has, and how a sync changes that."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from brain_sync.format.aliases import Aliases
from brain_sync.format.protocol import Closing, Hello, Stored
from brain_sync.format.repositories import Scope
from brain_sync.publish.folders import Folders
from brain_sync.publish.lineage import Stay, repositories_of

StoredSessions = Mapping[tuple[str, str], Stored]  # the publisher's own, by source and uuid


class Withdrawal(NamedTuple):
    """A published session or document that the server is to erase. It can be published again."""

    source: str
    uuid: str
    because: str  # the place out of scope that it ran in, or the path that a document has left

    @property
    def request(self) -> Closing:
        """What the server is told, which leaves out why."""
        return Closing(self.source, self.uuid, withdraw=True)


def withdrawal(stored: Stored, stays: Sequence[Stay], folders: Folders) -> Withdrawal | None:
    """Withdraw a session that surely ran both where it is filed, and somewhere that may not be published.

    A place that the server already knows of was agreed to in another run. One that can no longer be told
    keeps new text back, and is no reason to erase the old.
    """
    if stored.repository not in repositories_of(stays):
        return None
    for stay in stays:
        if stay.in_scope:
            continue
        if stay.placement and set(stored.repositories).isdisjoint(stay.placement.names):
            return Withdrawal(stored.source, stored.uuid, stay.placement.repository)
        if not stay.placement and folders.checkout_of(stay.folder, stay.uuids)[0]:
            return Withdrawal(stored.source, stored.uuid, stay.folder)
    return None


def narrowing(stored: Stored, repositories: Sequence[str]) -> Closing | None:
    """Tell the server of the repositories that it does not know this session to have run in."""
    missing = [name for name in repositories if name not in stored.repositories]
    return Closing(stored.source, stored.uuid, missing) if missing else None


def restricted_among(repositories: Sequence[str], hello: Hello) -> list[str]:
    """Those that only some people may read."""
    return [name for name in repositories if readers_of(name, hello) is not None]


def readers_of(repository: str, hello: Hello) -> list[str] | None:
    """Who alone, beside admins, may read a repository. None if it is not restricted."""
    current = Aliases(hello.repository_aliases).current(repository)
    rules = [pattern for pattern in hello.readers if current in Scope((pattern,))]
    if not rules:
        return None
    narrowest = max(rules, key=lambda rule: (rule == current, len(rule)))
    return hello.readers[narrowest]
