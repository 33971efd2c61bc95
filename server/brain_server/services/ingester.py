"""Checks a whole archive, then stores it in short writes. It runs in a child process."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from brain_server.services.censor import Censor
from brain_server.services.staging import Staged
from brain_server.services.unmarked import mark_traffic
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.forgetting import Identity
from brain_server.store.log import JustScrubbedError
from brain_server.store.merging import BYTES_PER_WRITE, Merging
from brain_server.store.names import Names
from brain_server.store.rights import UNLIMITED, Rights
from brain_server.store.titles import is_cut, without_cut_secret
from brain_sync.format import times
from brain_sync.format.archive import ArchivedSession, ArchiveLimits, ArchiveReader, open_archive
from brain_sync.format.errors import InvalidError, RefusedError
from brain_sync.format.protocol import SessionVersion, Uploaded
from brain_sync.format.sessions import DOCUMENT, SessionHeader, body_digest
from brain_sync.format.text import one_line
from brain_sync.format.titles import shortened

_DIGEST = re.compile("[0-9a-f]{64}")
_AGAIN = "Nothing was published. Run brain-sync again."


def archive_limits(settings: Settings) -> ArchiveLimits:
    """What this server lets one upload unpack to."""
    return ArchiveLimits(settings.max_unpacked_bytes, settings.max_archive_entries)


def check_scope(names: Names, repositories: Iterable[str]) -> None:
    """A hidden repository is refused in the same words as one that this Brain does not take."""
    for repository in repositories:
        if not names.allows(repository):
            raise RefusedError(
                f"The archive holds {one_line(repository, 200)}, which this Brain does not take "
                f"(it takes {names.scope}). Nothing was published. Make it again without that repository."
            )


@dataclass
class _Batch:
    """Whole sessions, as many as one short write can take. A large one goes alone."""

    sessions: list[ArchivedSession] = field(default_factory=list)
    entries: int = 0
    sizes: dict[str, int] = field(default_factory=dict)  # of their staged texts, by digest
    bytes: int = 0


class Ingester:
    """Given no store, it opens one of its own, as a child process must."""

    def __init__(self, settings: Settings, store: Store | None = None) -> None:
        self._settings = settings
        self._store = store or Store(settings)
        if not store:
            self._store.database.expect_bulk_writes()

    def ingest(self, path: Path, owner: str, rights: Rights = UNLIMITED) -> Uploaded:
        """An archive that is damaged, forged or out of scope raises before anything is written."""
        while True:
            try:
                return self._ingest(path, owner, rights, Censor(self._settings, self._store))
            except JustScrubbedError:
                continue  # storing a session a second time adds nothing
            finally:
                self._store.database.drop_caches()

    def _ingest(self, path: Path, owner: str, rights: Rights, censor: Censor) -> Uploaded:
        with (
            open_archive(path, archive_limits(self._settings)) as archive,
            tempfile.TemporaryFile(dir=path.parent) as scratch,
        ):
            sessions = list(archive.sessions())
            staged = Staged(scratch)
            names = self._store.names.limited_to(rights)
            merging = self._store.merging.limited_to(rights)
            check_scope(names, archive.manifest.repositories)
            left_out = _stage_bodies(archive, sessions, censor, staged)
            _check_held(merging, owner, left_out)
            for session in sessions:
                line = censor.session(session).line
                line.session.title = shortened(line.session.title)
                line.files = [
                    file for file in line.files if not file.repository or names.allows(file.repository)
                ]
                if not line.session.read_at:  # then it is from an archive that 0.2.0 or 0.1.0 made
                    mark_traffic(session.entries, partial(merging.body, packed=staged.packed))
            return self.store(owner, sessions, staged, censor.scrubs_known, rights)

    def store(
        self,
        owner: str,
        sessions: Sequence[ArchivedSession],
        staged: Staged,
        scrubs_known: int | None = None,
        rights: Rights = UNLIMITED,
    ) -> Uploaded:
        """Store sessions that have been checked and censored."""
        merging = self._store.merging.limited_to(rights)
        self._bury_expired(owner, sessions)
        most_entries = self._store.database.entries_per_write
        total = Uploaded()
        for batch in _batches(sessions, staged, most_entries):
            is_large = len(batch.sizes) > most_entries or batch.bytes > BYTES_PER_WRITE
            if is_large and not _is_forgotten(merging, owner, batch.sessions[0].line.session):
                merging.store_bodies(batch.sizes, staged.packed, scrubs_known)
            stored = merging.merge(owner, batch.sessions, staged.packed, scrubs_known)
            total.sessions += stored.sessions
            total.entries += stored.entries
            total.forgotten += stored.forgotten
            total.refused += stored.refused
        return total

    def _bury_expired(self, owner: str, sessions: Sequence[ArchivedSession]) -> None:
        if not self._settings.retention_days:
            return
        cutoff = times.now() - self._settings.retention_days * times.DAY
        headers = (session.line.session for session in sessions)
        expired = [
            header
            for header in headers
            if header.ended_at < cutoff and not header.is_subagent and header.source != DOCUMENT
        ]
        # A stored session is left to expire by its own date: this may be an old copy of it.
        stored = self._store.sessions.uuids_of(owner, [header.uuid for header in expired])
        self._store.forgetting.forget(
            [Identity(owner, header.source, header.uuid) for header in expired if header.uuid not in stored]
        )


def _is_forgotten(merging: Merging, owner: str, header: SessionHeader) -> bool:
    (state,) = merging.states(owner, [SessionVersion(header.source, header.uuid, "")])
    return state == "forgotten"


def _stage_bodies(
    archive: ArchiveReader, sessions: Sequence[ArchivedSession], censor: Censor, staged: Staged
) -> set[str]:
    """Censor the archive's texts, and make its sessions name them as they are then.

    Returns the digests of the texts that its sessions use and that it does not hold.
    """
    awaited = {ref.body for session in sessions for ref in session.entries}
    all_rules = any(censor.has_newer_rules(session.line.session) for session in sessions)
    titled = _cut_titles(sessions)
    renamed = {}
    for digest, text in archive.bodies():
        if digest not in awaited:
            raise InvalidError(f"The archive holds a text twice, or one that no session uses. {_AGAIN}")
        awaited.remove(digest)
        censored = censor.body(text, all_rules=all_rules)
        if censored is text:
            staged.add(digest, text)
            continue
        renamed[digest] = body_digest(censored)
        staged.add(renamed[digest], censored)
        for header in titled.get(digest, ()):
            header.title = without_cut_secret(header.title, text.decode(), censored.decode())
    if renamed:
        for session in sessions:
            for ref in session.entries:
                ref.body = renamed.get(ref.body, ref.body)
    return awaited


def _cut_titles(sessions: Sequence[ArchivedSession]) -> dict[str, list[SessionHeader]]:
    """The headers whose titles were cut to length, by each text that one may have been cut from."""
    titled = defaultdict(list)
    for session in sessions:
        if is_cut(session.line.session.title):
            for digest in {ref.body for ref in session.entries}:
                titled[digest].append(session.line.session)
    return titled


def _check_held(merging: Merging, owner: str, digests: set[str]) -> None:
    if not all(map(_DIGEST.fullmatch, digests)) or digests - merging.held(owner, digests):
        raise InvalidError(f"The archive names a text that neither it nor your own sessions hold. {_AGAIN}")


def _batches(sessions: Sequence[ArchivedSession], staged: Staged, most_entries: int) -> Iterator[_Batch]:
    batch = _Batch()
    for session in sessions:
        sizes = staged.sizes(session)
        size = sum(sizes.values())
        fits = batch.entries + len(session.entries) <= most_entries and batch.bytes + size <= BYTES_PER_WRITE
        if batch.sessions and not fits:
            yield batch
            batch = _Batch()
        batch.sessions.append(session)
        batch.entries += len(session.entries)
        batch.sizes |= sizes
        batch.bytes += size
    if batch.sessions:
        yield batch
