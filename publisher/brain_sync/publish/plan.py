"""What a sync would publish, and what it leaves behind."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from brain_sync.format.sessions import SessionHeader
from brain_sync.publish.placing import Basis
from brain_sync.publish.spool import Spooled


@dataclass
class Planned:
    header: SessionHeader
    entries: int
    bytes: int
    secrets: dict[str, int] = field(default_factory=dict)
    basis: Basis = Basis.ORIGIN
    folder: str = ""
    transcript: str = ""  # its key
    spooled: Spooled | None = None  # None if its file has not changed, and so has not been read again


@dataclass
class Plan:
    sessions: list[Planned] = field(default_factory=list)
    # How many sessions were left behind: by reason, then by repository or folder where that helps.
    skipped: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    damage: Counter[str] = field(default_factory=Counter)
    unreadable: dict[str, str] = field(default_factory=dict)  # why, by transcript
    secrets: Counter[str] = field(default_factory=Counter)  # counted for the whole, where not by session
    # Gives each of these sessions its `spooled`, or reports it in `unreadable`.
    spool: Callable[[Sequence[Planned]], None] = lambda _: None

    @property
    def repositories(self) -> list[str]:
        return sorted({session.header.repository for session in self.sessions})

    def leave_out(self, uuids: set[str], reason: str) -> None:
        """Drop these sessions and their subagents."""
        left = with_descendants(uuids, [(s.header.uuid, s.header.parent_uuid) for s in self.sessions])
        kept = [session for session in self.sessions if session.header.uuid not in left]
        self.skipped[reason][""] += len(self.sessions) - len(kept)
        self.sessions = kept


def with_descendants(uuids: set[str], links: Sequence[tuple[str, str]]) -> set[str]:
    """`links` pairs each session with its parent."""
    found = set(uuids)
    while found and (children := {child for child, parent in links if parent in found} - found):
        found |= children
    return found
