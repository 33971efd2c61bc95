"""Reading a whole vault before an import writes anything."""

from collections.abc import Iterator
from dataclasses import dataclass

from brain_server.admin.vault import format as data
from brain_server.admin.vault.edits import Edit, edits
from brain_server.admin.vault.format import Vault, recast
from brain_server.admin.vault.pages import MEMORIES
from brain_server.settings import Settings
from brain_server.store.contents import Tombstone
from brain_server.store.merging import public_id
from brain_server.store.names import allows
from brain_server.store.records import Content, StoredRecord
from brain_server.store.scrubbed import Fingerprint
from brain_sync.format.errors import InvalidError, LimitError, RefusedError
from brain_sync.format.protocol import BranchReport, MergedBranch
from brain_sync.format.repositories import PROBE
from brain_sync.format.text import one_line, printable, size


@dataclass(frozen=True)
class Checked:
    """All but the sessions, which are too large to keep and are read again."""

    records: list[StoredRecord]
    tombstones: list[Tombstone]
    fingerprints: list[Fingerprint]
    marks: list[int]
    branches: list[BranchReport]
    retractions: dict[str, int]
    write_ids: list[tuple[str, str]]
    edits: list[Edit]  # memories with a new text
    other_edits: list[str]


def check(vault: Vault, settings: Settings) -> Checked:
    """Raises unless the whole vault is sound and in this Brain's scope."""
    records = {
        line.public_id: recast(line, StoredRecord) for line in vault.read(data.RECORDS, data.RecordLine)
    }
    repositories = {record.project for record in records.values() if not record.erased} - {"", PROBE}
    for record in records.values():
        _check_record(vault, record, records)
    for session in vault.read(data.SESSIONS, data.SessionLine):
        repositories.add(session.repository)
        if session.public_id != public_id(session.owner, session.source, session.uuid):
            raise vault.damaged(f"session {session.public_id} has another's id")
        for _ in entries_of(vault, session):
            pass
    stones = [
        Tombstone(line.uuid, line.source, line.owner, line.at)
        for line in vault.read(data.TOMBSTONES, data.TombstoneLine)
    ]
    fingerprints = [
        Fingerprint(bytes.fromhex(line.salt), line.length, line.hint, bytes.fromhex(line.digest))
        for line in vault.read(data.SCRUBBED, data.ScrubbedLine)
    ]
    marks = [int(line.mark, 16) for line in vault.read(data.FORGOTTEN, data.MarkLine)]
    branches = [
        recast(line, BranchReport, merged=[recast(merge, MergedBranch) for merge in line.merged])
        for line in vault.read(data.BRANCHES, data.BranchesLine)
    ]
    _check_scope(settings, repositories | {report.repository for report in branches})
    changed = list(edits(vault))
    rewritten = [edit for edit in changed if _rewrites(edit, records.get(edit.record_id), settings)]
    others = sorted({edit.path for edit in changed} - {edit.path for edit in rewritten})
    return Checked(
        records=list(records.values()),
        tombstones=stones,
        fingerprints=fingerprints,
        marks=marks,
        branches=branches,
        retractions={line.session: line.at for line in vault.read(data.RETRACTIONS, data.RetractionLine)},
        write_ids=[(line.digest, line.record) for line in vault.read(data.WRITES, data.WriteLine)],
        edits=rewritten,
        other_edits=others,
    )


def entries_of(vault: Vault, session: data.SessionLine) -> Iterator[data.EntryLine]:
    """A session's entries, checked as they are read."""
    name = data.entries_path(session.public_id)
    keys = set()
    for seq, entry in enumerate(vault.read(name, data.EntryLine)):
        if entry.seq != seq or entry.key in keys or (entry.follows is not None and entry.follows >= seq):
            raise vault.damaged(f"{name} has an entry missing or repeated")
        keys.add(entry.key)
        yield entry
    if len(keys) != session.entry_count:
        raise vault.damaged(f"{name} is cut short")


def _check_record(vault: Vault, record: StoredRecord, records: dict[str, StoredRecord]) -> None:
    if record.erased != (record.content == Content()) or (record.erased and not record.forgotten):
        raise vault.damaged(f"record {record.public_id} contradicts itself")
    if record.content.supersedes and record.content.supersedes not in records:
        raise vault.damaged(f"record {record.public_id} supersedes one that is missing")


def _check_scope(settings: Settings, repositories: set[str]) -> None:
    outside = sorted(name for name in repositories if not allows(settings, name))
    if outside:
        raise RefusedError(
            f"The vault holds {one_line(', '.join(outside), 300)}, which this {settings.mode} Brain does not take "
            f"(it takes {str(settings.scope) or 'nothing'}). Nothing was imported. Check BRAIN_ALLOWED_REPOSITORIES."
        )


def _rewrites(edit: Edit, record: StoredRecord | None, settings: Settings) -> bool:
    if not record or record.kind not in MEMORIES:
        return False
    if edit.text is None:
        raise InvalidError(
            f"{edit.path} is not a page of UTF-8 text. Nothing was imported. Save it as UTF-8."
        )
    if edit.text in ("", printable(record.content.text).strip()):
        return False
    if len(edit.text.encode()) > settings.max_record_bytes:
        raise LimitError(
            f"{edit.path} is over the limit of {size(settings.max_record_bytes)} for a record "
            "(BRAIN_MAX_RECORD_BYTES). Nothing was imported. Shorten it."
        )
    return True
