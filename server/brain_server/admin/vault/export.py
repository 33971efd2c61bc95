"""Writing a Brain, as it is at one moment, into a vault."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection

from brain_server.admin.vault import format as data
from brain_server.admin.vault.edits import edits
from brain_server.admin.vault.folder import UNFINISHED, Changes, Folder
from brain_server.admin.vault.format import Vault, encode_line, recast
from brain_server.admin.vault.pages import HOME, Pages
from brain_server.store import Store, contents
from brain_server.store.branches import all_reports
from brain_server.store.contents import Tombstone
from brain_server.store.copying import Totals, totals
from brain_server.store.forks import all_marks
from brain_server.store.records import StoredRecord
from brain_server.store.retractions import all_retractions
from brain_server.store.scrubbed import fingerprints
from brain_server.store.sessions import StoredSession
from brain_sync.format.errors import InvalidError
from brain_sync.format.protocol import BranchReport
from brain_sync.format.text import count


@dataclass(frozen=True)
class Exported:
    held: Totals
    changes: Changes
    unlisted: int  # records whose text is in the data, but on no page


def export(store: Store, root: Path) -> Exported:
    if root.exists() and not root.is_dir():
        raise InvalidError(f"{root} is a file. Give a folder to export into.")
    mode = store.log.head().mode
    earlier = Vault(root) if (root / data.MANIFEST).exists() else None
    with store.database.snapshot() as connection:
        sessions, records = contents.all_sessions(connection), list(contents.all_records(connection))
        stones = sorted(contents.all_tombstones(connection))
        if earlier and not (root / UNFINISHED).exists():
            _check_nothing_is_lost(
                store, earlier, sessions, records, stones, dict(all_retractions(connection))
            )
        folder, pages = (
            Folder(root, earlier.manifest.files if earlier else {}),
            Pages(store.names, mode, sessions, records),
        )
        imported = {record.public_id for record in records}
        for edit in edits(earlier) if earlier else ():
            if edit.new_id in imported:
                folder.release(edit.path)
        _write_data(connection, folder, sessions, records, stones)
        _write_pages(connection, folder, pages, sessions)
        held = totals(connection)
    return Exported(
        held, folder.finish(mode), sum(not record.erased for record in records) - len(pages.records)
    )


def _check_nothing_is_lost(
    store: Store,
    vault: Vault,
    sessions: Sequence[StoredSession],
    records: Sequence[StoredRecord],
    stones: Sequence[Tombstone],
    retracted: Collection[str],
) -> None:
    """The vault may be the only copy of what another Brain, or this one before a restore, once held."""
    person = store.names.people.current
    known = {(person(s.owner), s.source, s.uuid) for group in (sessions, stones) for s in group}
    known_records = {record.public_id for record in records}
    strangers = sum(
        (person(line.owner), line.source, line.uuid) not in known and line.public_id not in retracted
        for line in vault.read(data.SESSIONS, data.SessionLine)
    )
    strange_records = sum(
        line.public_id not in known_records for line in vault.read(data.RECORDS, data.RecordLine)
    )
    if strangers or strange_records:
        raise InvalidError(
            f"{vault.folder} holds {count(strangers, 'session')} and {count(strange_records, 'record')} that this "
            "Brain has neither stored nor forgotten, and an export would remove them. Nothing was changed. "
            "Run `brain import` on it first, or export into another folder."
        )


def _write_data(
    connection: Connection,
    folder: Folder,
    sessions: Sequence[StoredSession],
    records: Sequence[StoredRecord],
    stones: Sequence[Tombstone],
) -> None:
    for session in sessions:
        lines = (recast(entry, data.EntryLine) for entry in contents.entries_of(connection, session))
        folder.write(data.entries_path(session.public_id), map(encode_line, lines))
    secrets = (
        data.ScrubbedLine(known.salt.hex(), known.length, known.hint, known.digest.hex())
        for known in fingerprints(connection)
    )
    folder.write(data.SESSIONS, (encode_line(_session_line(connection, session)) for session in sessions))
    folder.write(data.RECORDS, (encode_line(recast(record, data.RecordLine)) for record in records))
    folder.write(data.TOMBSTONES, (encode_line(data.TombstoneLine(*stone)) for stone in stones))
    folder.write(data.SCRUBBED, map(encode_line, secrets))
    folder.write(
        data.FORGOTTEN, (encode_line(data.MarkLine(f"{mark:016x}")) for mark in all_marks(connection))
    )
    folder.write(data.BRANCHES, (encode_line(_branches_line(report)) for report in all_reports(connection)))
    retractions = (data.RetractionLine(*retraction) for retraction in all_retractions(connection))
    folder.write(data.RETRACTIONS, map(encode_line, retractions))
    writes = (data.WriteLine(*write) for write in contents.all_write_ids(connection))
    folder.write(data.WRITES, map(encode_line, writes))


def _write_pages(
    connection: Connection, folder: Folder, pages: Pages, sessions: Sequence[StoredSession]
) -> None:
    def write(name: str, pieces: Iterable[str]) -> None:
        folder.write(name, map(str.encode, pieces))

    for session in sessions:
        files, entries = contents.files_of(connection, session), contents.entries_of(connection, session)
        write(pages.session_path(session), pages.session(session, files, entries))
    for record in pages.records:
        write(pages.record_path(record), pages.record(record))
    for project in pages.projects:
        write(pages.project_path(project), pages.project(project))
    write(HOME, pages.home())


def _branches_line(report: BranchReport) -> data.BranchesLine:
    return recast(
        report, data.BranchesLine, merged=[recast(merge, data.MergeLine) for merge in report.merged]
    )


def _session_line(connection: Connection, session: StoredSession) -> data.SessionLine:
    files = [recast(file, data.FileLine) for file in contents.files_of(connection, session)]
    return recast(session, data.SessionLine, files=files)
