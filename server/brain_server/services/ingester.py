"""Checks a whole archive, then stores it in short writes. It runs in a child process."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from brain_server.services.censor import Censor
from brain_server.services.staging import Staged
from brain_server.services.unmarked import mark_traffic
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.forgetting import Identity
from brain_server.store.log import JustScrubbedError
from brain_server.store.merging import Merging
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

_BYTES_PER_WRITE = 16 << 20
_DIGEST = re.compile("[0-9a-f]{64}")


def archive_limits(settings: Settings) -> ArchiveLimits:
    return ArchiveLimits(settings.max_unpacked_bytes, settings.max_archive_entries)


def check_scope(names: Names, repositories: Iterable[str]) -> None:
    """A hidden repository is refused in the same words as one that this Brain does not take."""
    for repository in repositories:
        if not names.allows(repository):
            raise RefusedError(
                f"The archive holds {one_line(repository, 200)}, which this Brain does not take "
                f"(it takes {names.scope}). Nothing was published. Make it again without that repository."
            )


class Ingester:
    def __init__(self, settings: Settings, store: Store | None = None) -> None:
        self._settings, self._store = settings, store or Store(settings)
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
            _stage_bodies(archive, sessions, censor, staged, merging, owner)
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
        total, merging = Uploaded(), self._store.merging.limited_to(rights)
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
            total.refused += stored.refused
        return total

    def _bury_expired(self, owner: str, sessions: Sequence[ArchivedSession]) -> None:
        if self._settings.retention_days:
            cutoff = times.now() - self._settings.retention_days * times.DAY
            headers = (session.line.session for session in sessions)
            old = [h for h in headers if h.ended_at < cutoff and not h.is_subagent and h.source != DOCUMENT]
            # A stored session is left to expire by its own date: this may be an old copy of it.
            stored = self._store.sessions.uuids_of(owner, [header.uuid for header in old])
            self._store.forgetting.forget(
                [Identity(owner, h.source, h.uuid) for h in old if h.uuid not in stored]
            )


_AGAIN = "Nothing was published. Run brain-sync again."


def _stage_bodies(
    archive: ArchiveReader,
    sessions: Sequence[ArchivedSession],
    censor: Censor,
    staged: Staged,
    merging: Merging,
    owner: str,
) -> None:
    """Censor the archive's texts, and make its sessions name them as they are then."""
    awaited = {ref.body for session in sessions for ref in session.entries}
    all_rules = any(censor.has_newer_rules(session.line.session) for session in sessions)
    titled: dict[str, list[SessionHeader]] = defaultdict(list)  # by each text that a title may be cut from
    for session in sessions:
        for digest in {ref.body for ref in session.entries} if is_cut(session.line.session.title) else ():
            titled[digest].append(session.line.session)
    renamed = {}
    for digest, text in archive.bodies():
        if digest not in awaited:
            raise InvalidError(f"The archive holds a text twice, or one that no session uses. {_AGAIN}")
        awaited.remove(digest)
        if (censored := censor.body(text, all_rules=all_rules)) is not text:
            renamed[digest] = body_digest(censored)
            for header in titled.get(digest, ()):
                header.title = without_cut_secret(header.title, text.decode(), censored.decode())
        staged.add(renamed.get(digest, digest), censored)
    if not all(map(_DIGEST.fullmatch, awaited)) or awaited - merging.held(owner, awaited):
        raise InvalidError(f"The archive names a text that neither it nor your own sessions hold. {_AGAIN}")
    for ref in (ref for session in sessions for ref in session.entries) if renamed else ():
        ref.body = renamed.get(ref.body, ref.body)


def _batches(
    sessions: Sequence[ArchivedSession], staged: Staged, most: int
) -> Iterator[list[ArchivedSession]]:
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
