"""What a sync would publish, and what it leaves behind."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

import msgspec

from brain_sync.config import FolderMap
from brain_sync.format.protocol import BranchReport, Closing
from brain_sync.format.sessions import DOCUMENT, SessionHeader
from brain_sync.format.text import count
from brain_sync.publish.audiences import StoredSessions, Withdrawal
from brain_sync.publish.placing import Basis
from brain_sync.publish.spool import Spooled
from brain_sync.publish.suggestions import Suggestion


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
    copies: Collection[str] = ()  # the other sessions that begin with the same turn


@dataclass
class Plan:
    sessions: list[Planned] = field(default_factory=list)
    # How many sessions were left behind: by reason, then by repository or folder where that helps.
    skipped: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    damage: Counter[str] = field(default_factory=Counter)
    unreadable: dict[str, str] = field(default_factory=dict)  # why, by transcript
    secrets: Counter[str] = field(default_factory=Counter)  # counted for the whole, where not by session
    branches: list[BranchReport] = field(default_factory=list)
    new_maps: dict[str, FolderMap] = field(default_factory=dict)  # to keep, once they are agreed to
    suggestions: list[Suggestion] = field(default_factory=list)
    # What changes for sessions that are already published, by source and uuid.
    withdrawals: dict[tuple[str, str], Withdrawal] = field(default_factory=dict)
    narrowings: dict[tuple[str, str], Closing] = field(default_factory=dict)
    widenings: dict[tuple[str, str], list[str]] = field(default_factory=dict)  # the repositories it leaves
    older_copies: list[str] = field(default_factory=list)  # documents whose published text is the newer
    # Why a folder or a repository could not be published. The others are, and then the sync fails.
    failures: dict[str, str] = field(default_factory=dict)
    # Gives each of these sessions its `spooled`, or reports it in `unreadable`.
    spool: Callable[[Sequence[Planned]], None] = lambda _: None

    @property
    def repositories(self) -> list[str]:
        """Every repository that a session to be published ran in."""
        return sorted({name for session in self.sessions for name in session.header.repositories})

    @property
    def is_documents(self) -> bool:
        """Whether it is about documents, and no chats."""
        sources = {session.header.source for session in self.sessions}
        sources.update(source for source, _ in self.withdrawals)
        return sources == {DOCUMENT} or bool(self.older_copies)

    @property
    def has_merges(self) -> bool:
        """Whether it tells of any branch's merge."""
        return any(report.merged for report in self.branches)

    @property
    def is_empty(self) -> bool:
        """Whether there is nothing to agree to."""
        return not (self.sessions or self.withdrawals or self.narrowings or self.has_merges)

    @property
    def counted(self) -> str:
        return count(len(self.sessions), "document" if self.is_documents else "session")

    @property
    def failure(self) -> str:
        reasons = list(dict.fromkeys(self.failures.values()))
        more = f" ({count(len(reasons) - 1, 'other place')} failed too.)" if reasons[1:] else ""
        return f"Not everything could be published. {reasons[0]}{more}" if reasons else ""

    def note_failure(self, folder: str, reason: str) -> None:
        remedy = "Mend that, or leave the folder out with `brain-sync exclude FOLDER`."
        self.failures[folder] = f"{reason.rstrip('.')}. {remedy}"

    def note_widenings(self, stored: StoredSessions) -> None:
        """Find the sessions that replacing would free from a repository, and so show to more people."""
        for session in self.sessions:
            identity = (session.header.source, session.header.uuid)
            before = stored[identity].repositories if identity in stored else []
            if left := [name for name in before if name not in session.header.repositories]:
                self.widenings[identity] = left

    def leave_out(self, uuids: set[str], reason: str) -> None:
        """Drop these sessions and their subagents."""
        left = with_descendants(uuids, [(s.header.uuid, s.header.parent_uuid) for s in self.sessions])
        kept = [session for session in self.sessions if session.header.uuid not in left]
        self.skipped[reason][""] += len(self.sessions) - len(kept)
        self.sessions = kept
        self.widenings = {
            identity: names for identity, names in self.widenings.items() if identity[1] not in left
        }


def filed(header: SessionHeader, repository: str, *others: str) -> SessionHeader:
    """The header of a session that belongs to `repository`, and also ran in the others."""
    others = tuple(sorted(others))
    version = hashlib.sha256(" ".join([header.version, repository, *others]).encode()).hexdigest()[:32]
    return msgspec.structs.replace(header, repository=repository, other_repositories=others, version=version)


def with_descendants(uuids: set[str], links: Sequence[tuple[str, str]]) -> set[str]:
    """`links` pairs each session with its parent."""
    found = set(uuids)
    while found and (children := {child for child, parent in links if parent in found} - found):
        found |= children
    return found
