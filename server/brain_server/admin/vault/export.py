"""Writing a Brain, as it is at one moment, into a vault: all of it, or the part that is shared through Git."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct
from sqlalchemy import Connection

from brain_server.admin.reindex import open_searcher
from brain_server.admin.vault import format as data
from brain_server.admin.vault import git
from brain_server.admin.vault.edits import edits
from brain_server.admin.vault.folder import UNFINISHED, Changes, Folder
from brain_server.admin.vault.format import Vault, encode_line, is_vault_path, recast
from brain_server.admin.vault.pages import HOME, Pages
from brain_server.admin.vault.sharing import BRIEFING_NAMES, Sharing
from brain_server.memory import Memory
from brain_server.settings import Settings
from brain_server.store import Store, contents
from brain_server.store.branches import all_reports
from brain_server.store.copying import Totals
from brain_server.store.forks import all_marks
from brain_server.store.names import Names, allows
from brain_server.store.records import StoredRecord
from brain_server.store.retractions import all_retractions
from brain_server.store.scrubbed import fingerprints
from brain_server.store.sessions import StoredSession
from brain_sync.format.errors import InvalidError
from brain_sync.format.text import count


@dataclass(frozen=True)
class Exported:
    """What an export has to tell."""

    held: Totals
    changes: Changes
    unlisted: int = 0  # records whose text is in the data, but on no page
    restricted: int = 0  # repositories that a shared vault leaves out
    commit: str = ""  # of a shared vault, if anything had changed


def export(store: Store, root: Path) -> Exported:
    """Write all that an import needs to make the same Brain."""
    mode = store.log.head().mode
    with store.database.snapshot() as connection:
        sessions = contents.all_sessions(connection)
        records = list(contents.all_records(connection))
        folder = _open_folder(store, connection, root, sessions, records, is_shared=False)
        pages = Pages(store.names, sessions, records, has_preferences=mode == "personal")
        _write_sessions(connection, folder, sessions)
        _write_records(connection, folder, records, store.names)
        _write_erasures(connection, folder)
        _write_pages(connection, folder, pages, sessions, store.names)
    unlisted = sum(not record.erased for record in records) - len(pages.records)
    return Exported(_totals(sessions, records), folder.finish(mode, is_shared=False), unlisted)


def export_to_git(settings: Settings, store: Store, root: Path, included: Sequence[str]) -> Exported:
    """Write what the whole team may read, and whatever is `included` by name, and commit it."""
    git.require_git()
    sharing = Sharing.of(settings, store, included)
    with store.database.snapshot() as connection:
        all_sessions = contents.all_sessions(connection)
        all_records = list(contents.all_records(connection))
        folder = _open_folder(store, connection, root, all_sessions, all_records, is_shared=True)
        visible = [session for session in all_sessions if sharing.shows(session.audience)]
        sessions = visible if sharing.has_transcripts else []
        records = sharing.records_among(all_records)
        stored_under = {session.repository for session in visible} | {record.project for record in records}
        briefed = {store.names.repositories.current(name) for name in stored_under if allows(settings, name)}
        briefings = dict.fromkeys(sorted(briefed), BRIEFING_NAMES)
        pages = Pages(store.names, sessions, records, has_preferences=True, briefings=briefings)
        _write_records(connection, folder, records, sharing.names)
        _write_pages(connection, folder, pages, sessions, sharing.names)
    with open_searcher(settings, store) as searcher:
        memory = Memory(settings, store, searcher)
        for repository in briefings:
            for name, text in sharing.briefings(memory, repository, settings.base_url):
                folder.write(pages.briefing_path(repository, name), [text.encode()])

    changes = folder.finish(store.log.head().mode, is_shared=True)
    restricted = [name for name in store.names.known_repositories() if not sharing.names.is_visible(name)]
    commit = _commit(root, changes)
    return Exported(_totals(sessions, records), changes, restricted=len(restricted), commit=commit)


def _commit(root: Path, changes: Changes) -> str:
    """Pages that a person has edited, and their own files, are theirs to commit."""
    names = {data.MANIFEST, *Vault(root).manifest.files} - {*changes.kept, *changes.lingering}
    names.update(filter(is_vault_path, git.deleted_files(root)))
    message = f"Update from Brain: {count(changes.written, 'file')} written, {changes.removed:,} removed"
    return git.commit(root, sorted(names), message)


def _totals(sessions: Sequence[StoredSession], records: Sequence[StoredRecord]) -> Totals:
    return Totals(len(sessions), sum(session.entry_count for session in sessions), len(records))


def _open_folder(
    store: Store,
    connection: Connection,
    root: Path,
    sessions: Sequence[StoredSession],
    records: Sequence[StoredRecord],
    *,
    is_shared: bool,
) -> Folder:
    """`sessions` and `records` are all that the store has."""
    if root.exists() and not root.is_dir():
        raise InvalidError(f"{root} is a file. Give a folder to export into.")
    if not (root / data.MANIFEST).exists():
        return Folder(root, {})
    earlier = Vault(root)
    if earlier.manifest.is_shared != is_shared:
        how = "with" if earlier.manifest.is_shared else "without"
        raise InvalidError(
            f"{root} was exported {how} --git, and the two kinds hold different things. Nothing was changed. "
            f"Export {how} it again, or into another folder."
        )
    stored_records = {record.public_id for record in records}
    if not (root / UNFINISHED).exists():
        _check_nothing_is_lost(store, connection, earlier, sessions, stored_records)
    folder = Folder(root, earlier.manifest.files)
    for edit in edits(earlier):
        if edit.new_id in stored_records:
            folder.release(edit.path)
    return folder


def _check_nothing_is_lost(
    store: Store, connection: Connection, vault: Vault, sessions: Sequence[StoredSession], records: set[str]
) -> None:
    """The vault may be the only copy of what another Brain, or this one before a restore, once held."""
    person = store.names.people.current
    known = {(person(session.owner), session.source, session.uuid) for session in sessions}
    known |= {
        (person(stone.owner), stone.source, stone.uuid) for stone in contents.all_tombstones(connection)
    }
    retracted = dict(all_retractions(connection))
    strange_sessions = sum(
        (person(line.owner), line.source, line.uuid) not in known and line.public_id not in retracted
        for line in vault.read(data.SESSIONS, data.SessionLine)
    )
    strange_records = sum(line.public_id not in records for line in vault.read(data.RECORDS, data.RecordLine))
    if strange_sessions or strange_records:
        raise InvalidError(
            f"{vault.folder} holds {count(strange_sessions, 'session')} and {count(strange_records, 'record')} "
            "that this Brain has neither stored nor forgotten, and an export would remove them. Nothing was "
            "changed. Run `brain import` on it first, or export into another folder."
        )


def _write_lines(folder: Folder, name: str, lines: Iterable[Struct]) -> None:
    folder.write(name, map(encode_line, lines))


def _write_sessions(connection: Connection, folder: Folder, sessions: Sequence[StoredSession]) -> None:
    for session in sessions:
        entries = (recast(entry, data.EntryLine) for entry in contents.entries_of(connection, session))
        _write_lines(folder, data.entries_path(session.public_id), entries)
    _write_lines(folder, data.SESSIONS, (_session_line(connection, session) for session in sessions))


def _session_line(connection: Connection, session: StoredSession) -> data.SessionLine:
    files = [recast(file, data.FileLine) for file in contents.files_of(connection, session)]
    return recast(session, data.SessionLine, files=files)


def _write_records(
    connection: Connection, folder: Folder, records: Sequence[StoredRecord], names: Names
) -> None:
    """With the merges, which decide where a record holds."""
    _write_lines(folder, data.RECORDS, (recast(record, data.RecordLine) for record in records))
    branches = [
        recast(report, data.BranchesLine, merged=[recast(merge, data.MergeLine) for merge in report.merged])
        for report in all_reports(connection)
        if names.is_visible(report.repository)
    ]
    _write_lines(folder, data.BRANCHES, branches)


def _write_erasures(connection: Connection, folder: Folder) -> None:
    """All that keeps what was taken back from returning."""
    stones = sorted(contents.all_tombstones(connection))
    _write_lines(folder, data.TOMBSTONES, (data.TombstoneLine(*stone) for stone in stones))
    secrets = (
        data.ScrubbedLine(known.salt.hex(), known.length, known.hint, known.digest.hex())
        for known in fingerprints(connection)
    )
    _write_lines(folder, data.SCRUBBED, secrets)
    _write_lines(folder, data.FORGOTTEN, (data.MarkLine(f"{mark:016x}") for mark in all_marks(connection)))
    _write_lines(folder, data.RETRACTIONS, (data.RetractionLine(*row) for row in all_retractions(connection)))
    _write_lines(folder, data.WRITES, (data.WriteLine(*row) for row in contents.all_write_ids(connection)))


def _write_pages(
    connection: Connection, folder: Folder, pages: Pages, sessions: Sequence[StoredSession], names: Names
) -> None:
    def write(name: str, pieces: Iterable[str]) -> None:
        folder.write(name, map(str.encode, pieces))

    for session in sessions:
        files = contents.files_of(connection, session)
        visible = [file for file in files if names.is_visible(file.repository or session.repository)]
        write(
            pages.session_path(session),
            pages.session(session, visible, contents.entries_of(connection, session)),
        )
    for record in pages.records:
        write(pages.record_path(record), pages.record(record))
    for project in pages.projects:
        write(pages.project_path(project), pages.project(project))
    write(HOME, pages.home())
