"""Loading a vault into a Brain, new or not, in short writes. Whatever is there already stays."""

import tempfile
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import msgspec

from brain_server.admin.erasure import discard_if_stopped, purge
from brain_server.admin.opening import in_mode
from brain_server.admin.vault import format as data
from brain_server.admin.vault.checking import Checked, check, entries_of
from brain_server.admin.vault.edits import Edit
from brain_server.admin.vault.format import Vault, recast
from brain_server.services.censor import Censor
from brain_server.services.ingester import Ingester
from brain_server.services.staging import Staged
from brain_server.services.unmarked import mark_traffic
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.adopting import (
    Adopted,
    adopt_marks,
    adopt_records,
    adopt_retractions,
    adopt_tombstones,
    adopt_write_ids,
    outdated_by_retractions,
)
from brain_server.store.bodies import unpack
from brain_server.store.incoming import Incoming
from brain_server.store.log import JustScrubbedError
from brain_server.store.records import StoredRecord
from brain_server.store.scrubbed import remove_scrubbed
from brain_server.store.scrubbing import Scrubbing
from brain_server.store.titles import without_cut_secret
from brain_sync.format import times
from brain_sync.format.archive import ArchivedSession, SessionLine
from brain_sync.format.bodies import Body, text_of
from brain_sync.format.protocol import SessionVersion, Uploaded
from brain_sync.format.replies import Mode
from brain_sync.format.sessions import EntryRef, FileRef, SessionHeader, body_digest

_ENTRIES_PER_BATCH = 6_000


@dataclass
class Imported:
    """What an import has to tell."""

    mode: Mode
    entries: int = 0  # that are new
    forgotten_sessions: int = 0  # in the vault, and kept out by this Brain's tombstones or its retention
    outdated_sessions: int = 0  # in the vault, with text or readers that this Brain has since taken back
    removed_sessions: int = 0  # in this Brain, and removed by the vault's tombstones
    records: Counter[Adopted] = field(default_factory=Counter)
    edits: int = 0
    unused_edits: list[str] = field(default_factory=list)


def import_vault(settings: Settings, root: Path, editor: str) -> Imported:
    """`editor` becomes the author of memories that were edited by hand."""
    vault = Vault(root)
    settings = in_mode(settings, _mode_of_brain(settings) or vault.manifest.mode)
    checked = check(vault, settings)
    report = Imported(settings.mode)
    with Store.open(settings) as store:
        erased = _adopt_erasures(store, checked, report)
        outdated = outdated_by_retractions(store, checked.retractions)
        for batch in _batches(vault, outdated, report):
            stored = _store_sessions(settings, store, vault, batch)
            report.entries += stored.entries
            report.forgotten_sessions += stored.forgotten
        adopt_retractions(store, checked.retractions)
        # Only now: the vault's forks were stored before those were forgotten, and its lessons need their sessions.
        adopt_marks(store, checked.marks)
        censor = Censor(settings, store)
        report.records = adopt_records(store, [_censored(record, censor) for record in checked.records])
        adopt_write_ids(store, checked.write_ids)
        for branches in checked.branches:
            # This Brain's own word on the default branch is the later one.
            default = store.branches.of(branches.repository).default or branches.default_branch
            store.branches.add(censor.branches(msgspec.structs.replace(branches, default_branch=default)))
        _apply_edits(store, checked, censor, editor, report)
        if erased or report.records[Adopted.ERASED_NOW]:
            purge(store)
            discard_if_stopped(settings)  # a running server rebuilds its own
    return report


def _mode_of_brain(settings: Settings) -> Mode | None:
    if not Store.exists(settings):
        return None
    with Store.open(settings) as store:
        return store.log.head().mode


def _adopt_erasures(store: Store, checked: Checked, report: Imported) -> bool:
    """Returns whether they took anything out of this Brain."""
    report.removed_sessions = adopt_tombstones(store, checked.tombstones)
    has_new_secrets = False
    for fingerprint in checked.fingerprints:
        has_new_secrets |= store.scrubbed.add(fingerprint)
    if not has_new_secrets:
        return report.removed_sessions > 0
    scrubbing = Scrubbing(store, partial(remove_scrubbed, fingerprints=checked.fingerprints))
    found = scrubbing.find()
    scrubbing.remove(found)
    return bool(found or report.removed_sessions)


def _censored(record: StoredRecord, censor: Censor) -> StoredRecord:
    content = record.content.with_texts(lambda text: censor.body(text.encode()).decode())
    return msgspec.structs.replace(record, content=content)


def _batches(vault: Vault, outdated: Collection[str], report: Imported) -> Iterator[list[data.SessionLine]]:
    """Runs of one owner's sessions, in the vault's order, which decides ties in every list."""
    batch: list[data.SessionLine] = []
    entries = 0
    for session in vault.read(data.SESSIONS, data.SessionLine):
        if session.public_id in outdated:
            report.outdated_sessions += 1
            continue
        if batch and (session.owner != batch[0].owner or entries > _ENTRIES_PER_BATCH):
            yield batch
            batch = []
            entries = 0
        batch.append(session)
        entries += session.entry_count + len(session.files)
    if batch:
        yield batch


def _store_sessions(
    settings: Settings, store: Store, vault: Vault, batch: Sequence[data.SessionLine]
) -> Uploaded:
    owner = batch[0].owner
    states = store.merging.states(owner, [recast(line, SessionVersion) for line in batch])
    # A session can have been closed to more readers with no change to its version.
    wanted = [
        line
        for line, state in zip(batch, states, strict=True)
        if state != "current" or not line.version or line.other_repositories
    ]
    while True:
        censor = Censor(settings, store)
        with tempfile.TemporaryFile(dir=settings.data_dir) as scratch:
            staged = Staged(scratch)
            sessions = [_stage(vault, line, censor, staged) for line in wanted]
            try:
                return Ingester(settings, store).store(owner, sessions, staged, censor.scrubs_known)
            except JustScrubbedError:
                continue  # storing a session a second time adds nothing


def _stage(vault: Vault, line: data.SessionLine, censor: Censor, staged: Staged) -> Incoming:
    """Brain's own traffic is kept as the vault has it, for its owner to read."""
    header = recast(line, SessionHeader)
    refs = []
    readers = {}
    follows = {}
    for entry in entries_of(vault, line):
        written = Body(entry.text, entry.command, entry.edits).joined().encode()
        body = censor.body(written)
        if body is not written:
            header.title = without_cut_secret(header.title, entry.text, text_of(body.decode()))
        refs.append(recast(entry, EntryRef, body=body_digest(body)))
        staged.add(refs[-1].body, body)
        readers[entry.key] = entry.reader
        if entry.follows is not None:
            follows[entry.key] = entry.follows
    files = [recast(file, FileRef) for file in line.files]
    session = censor.session(ArchivedSession(SessionLine(header, len(refs), files), refs))
    if vault.manifest.version == 1:
        mark_traffic(refs, lambda digest: unpack(staged.packed(digest)))
    return Incoming(session.line, refs, line.published_at or line.ended_at, readers, follows, line.distilled)


def _apply_edits(store: Store, checked: Checked, censor: Censor, editor: str, report: Imported) -> None:
    report.unused_edits = list(checked.other_edits)
    records = {record.public_id: record for record in store.records.all()} if checked.edits else {}
    successors = {
        record.content.supersedes: record
        for record in records.values()
        if record.content.supersedes and not record.forgotten
    }
    for edit in checked.edits:
        if edit.new_id in records:
            continue
        if edit.record_id not in records:  # a lesson whose session is not here
            report.unused_edits.append(edit.path)
            continue
        original = records[edit.record_id]
        latest = original
        # The page may have been edited and imported before, or the memory replaced in Brain meanwhile.
        while latest.public_id in successors:
            latest = successors.pop(latest.public_id)
        version = _new_version(edit, original, latest, censor, editor)
        if original.forgotten or version.content.text == original.content.text:
            report.unused_edits.append(edit.path)
        else:
            report.edits += adopt_records(store, [version])[Adopted.ADDED]


def _new_version(
    edit: Edit, original: StoredRecord, latest: StoredRecord, censor: Censor, editor: str
) -> StoredRecord:
    now = times.now()
    text = censor.text(edit.text or "")
    return StoredRecord(
        public_id=edit.new_id,
        kind=original.kind,
        project=original.project,
        author=original.author if original.kind == "preference" else editor,  # only its author sees one
        recorded_at=max(now, latest.recorded_at),
        received_at=now,
        content=msgspec.structs.replace(original.content, text=text, supersedes=latest.public_id, agent=""),
    )
