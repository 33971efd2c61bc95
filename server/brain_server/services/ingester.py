"""Checks a whole archive, then stores it in short writes. It runs in a child process."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from brain_server.services.censor import Censor
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.bodies import pack
from brain_server.store.forgetting import Identity
from brain_server.store.log import JustScrubbedError
from brain_sync.format import times
from brain_sync.format.archive import ArchivedSession, ArchiveLimits, ArchiveReader, open_archive
from brain_sync.format.errors import InvalidError, RefusedError, UnavailableError
from brain_sync.format.protocol import SessionVersion, Uploaded
from brain_sync.format.sessions import body_digest
from brain_sync.format.text import one_line

_BYTES_PER_WRITE = 16 << 20
_DIGEST = re.compile("[0-9a-f]{64}")


def archive_limits(settings: Settings) -> ArchiveLimits:
    return ArchiveLimits(settings.max_unpacked_bytes, settings.max_archive_entries)


def check_scope(store: Store, settings: Settings, repositories: Sequence[str]) -> None:
    for repository in repositories:
        if not store.names.allows(repository):
            raise RefusedError(
                f"The archive holds {one_line(repository, 200)}, which this Brain does not take "
                f"(it takes {settings.scope}). Nothing was published. Make it again without that repository."
            )


class Staged:
    """Verified, compressed texts in a scratch file, waiting for their sessions to be stored."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._end = file, 0
        self._places: dict[str, tuple[int, int]] = {}

    def add(self, digest: str, text: bytes) -> None:
        length = self._file.write(pack(text))
        self._places[digest] = (self._end, length)
        self._end += length

    def sizes(self, sessions: Sequence[ArchivedSession]) -> dict[str, int]:
        places = self._places
        return {ref.body: places[ref.body][1] for s in sessions for ref in s.entries if ref.body in places}

    def packed(self, digest: str) -> bytes:
        if digest not in self._places:
            raise UnavailableError(
                "Text that this upload relied on has just been erased. Sync again to send it."
            )
        offset, length = self._places[digest]
        self._file.seek(offset)
        return self._file.read(length)


class Ingester:
    def __init__(self, settings: Settings, store: Store | None = None) -> None:
        self._settings, self._store = settings, store or Store(settings)
        if not store:
            self._store.database.expect_bulk_writes()

    def ingest(self, path: Path, owner: str) -> Uploaded:
        """An archive that is damaged, forged or out of scope raises before anything is written."""
        while True:
            try:
                return self._ingest(path, owner, Censor(self._settings, self._store))
            except JustScrubbedError:
                continue  # storing a session a second time adds nothing

    def _ingest(self, path: Path, owner: str, censor: Censor) -> Uploaded:
        with open_archive(path, archive_limits(self._settings)) as archive:
            sessions = [censor.session(session) for session in archive.sessions()]
            check_scope(
                self._store, self._settings, list({s.line.session.repository: None for s in sessions})
            )
            with tempfile.TemporaryFile(dir=path.parent) as scratch:
                staged = self._stage(archive, sessions, owner, censor, Staged(scratch))
                return self.store(owner, sessions, staged, censor.scrubs_known)

    def store(
        self, owner: str, sessions: list[ArchivedSession], staged: Staged, scrubs_known: int | None = None
    ) -> Uploaded:
        total, merging = Uploaded(), self._store.merging
        self._bury_expired(owner, sessions)
        most = self._store.database.entries_per_write
        for batch in _batches(sessions, staged, most):
            sizes, header = staged.sizes(batch), batch[0].line.session
            is_large = len(sizes) > most or sum(sizes.values()) > _BYTES_PER_WRITE
            if is_large and merging.states(owner, [SessionVersion(header.source, header.uuid, "")]) != [
                "forgotten"
            ]:
                merging.store_bodies(sizes, staged.packed, scrubs_known)
            stored = merging.merge(owner, batch, staged.packed, scrubs_known)
            total.sessions += stored.sessions
            total.entries += stored.entries
            total.forgotten += stored.forgotten
        return total

    def _stage(
        self,
        archive: ArchiveReader,
        sessions: list[ArchivedSession],
        owner: str,
        censor: Censor,
        staged: Staged,
    ) -> Staged:
        awaited = {ref.body for session in sessions for ref in session.entries}
        renamed = {}
        for digest, text in archive.bodies():
            if digest not in awaited:
                raise InvalidError(f"The archive holds a text twice, or one that no session uses. {_AGAIN}")
            awaited.remove(digest)
            if (censored := censor.body(text)) is not text:
                renamed[digest] = body_digest(censored)
            staged.add(renamed.get(digest, digest), censored)
        if not all(map(_DIGEST.fullmatch, awaited)) or awaited - self._store.merging.held(owner, awaited):
            raise InvalidError(
                f"The archive names a text that neither it nor your own sessions hold. {_AGAIN}"
            )
        for ref in (ref for session in sessions for ref in session.entries) if renamed else ():
            ref.body = renamed.get(ref.body, ref.body)
        return staged

    def _bury_expired(self, owner: str, sessions: list[ArchivedSession]) -> None:
        if self._settings.retention_days:
            cutoff = times.now() - self._settings.retention_days * times.DAY
            headers = (session.line.session for session in sessions)
            old = [header for header in headers if header.ended_at < cutoff and not header.is_subagent]
            # A stored session is left to expire by its own date: this may be an old copy of it.
            stored = self._store.sessions.uuids_of(owner, [header.uuid for header in old])
            self._store.forgetting.forget(
                [Identity(owner, h.source, h.uuid) for h in old if h.uuid not in stored]
            )


_AGAIN = "Nothing was published. Run brain-sync again."


def _batches(sessions: list[ArchivedSession], staged: Staged, most: int) -> Iterator[list[ArchivedSession]]:
    """Whole sessions, as many as one short write can take; a large one goes alone."""
    batch: list[ArchivedSession] = []
    entries = size = 0
    for session in sessions:
        own_size = sum(staged.sizes([session]).values())
        if batch and (entries + len(session.entries) > most or size + own_size > _BYTES_PER_WRITE):
            yield batch
            batch, entries, size = [], 0, 0
        batch.append(session)
        entries, size = entries + len(session.entries), size + own_size
    if batch:
        yield batch
