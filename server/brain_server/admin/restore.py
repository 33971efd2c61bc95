"""Restoring a backup. The new Brain is finished to one side, and only then takes the old one's place."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError, NoSuchTableError

from brain_server.admin.backup import check_seal, refusal
from brain_server.admin.erasure import discard_derived, purge
from brain_server.admin.files import put_in_place
from brain_server.admin.opening import require_no_servers, server_stopped
from brain_server.settings import Settings
from brain_server.store import AUDIT_FILE, DATABASE_FILE, Store, contents
from brain_server.store.adopting import (
    Adopted,
    adopt_marks,
    adopt_records,
    adopt_retractions,
    adopt_scrubbed_titles,
    adopt_tombstones,
    adopt_write_ids,
)
from brain_server.store.audit import AuditRecord
from brain_server.store.checks import faults
from brain_server.store.copying import MANY, Totals, copy_store, drop_tables, split_off_audit, totals
from brain_server.store.database import Database
from brain_server.store.forks import all_marks
from brain_server.store.log import Log
from brain_server.store.migrations import migrate
from brain_server.store.overwriting import overwrite_session
from brain_server.store.retractions import all_retractions
from brain_server.store.scrubbed import fingerprints, remove_scrubbed
from brain_server.store.scrubbing import Found, Scrubbing
from brain_sync.format.errors import InvalidError, UnavailableError
from brain_sync.format.replies import Mode

T = TypeVar("T")


@dataclass
class Restored:
    """What a restore has to tell."""

    held: Totals = field(default_factory=lambda: Totals(0, 0, 0))
    mode: Mode = "team"
    forgotten_sessions: int = 0  # in the backup, and kept out
    retracted_sessions: int = 0  # replaced, withdrawn or closed since the backup, and left as they are now
    erased_records: int = 0
    scrubbed: Found = field(default_factory=Found)
    scrubbed_titles: int = 0
    not_carried: list[str] = field(default_factory=list)  # what the old Brain was too damaged to give up


def restore(settings: Settings, backup: Path) -> Restored:
    """Replace the Brain that the settings name. Whatever it had taken back stays gone."""
    length = check_seal(backup)
    report = Restored()
    with server_stopped(settings), _workshop(settings) as aside:
        _unpack(backup, length, aside.data_dir / DATABASE_FILE)
        with Store.open(aside) as new:
            split_off_audit(new)
            with _old_databases(settings) as (truth, audit):
                _carry_erasures(truth, new, report)
                _carry_retractions(truth, new, report)
                _carry_audit(audit, new, report)
                _finish(new, report)
                _discard_cluster_index(settings, truth, report)
            if settings.database_url:
                _replace_tables(settings.database_url.get_secret_value(), new)
        if not settings.database_url:
            _replace_files(settings, aside.data_dir)
        discard_derived(settings)
    return report


@contextmanager
def _workshop(settings: Settings) -> Iterator[Settings]:
    """It lies among the uploads, which a server clears as it starts, in case this process is killed."""
    folder = settings.inbox_dir / "restore"
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(mode=0o700, parents=True)
    try:
        yield settings.model_copy(update={"data_dir": folder, "database_url": None})
    finally:
        if folder.exists():
            shutil.rmtree(folder)


def _unpack(backup: Path, length: int, path: Path) -> None:
    path.touch(0o600)
    shutil.copyfile(backup, path)
    os.truncate(path, length)
    with closing(Database.draft(path)) as database, database.write() as connection:
        try:
            migrate(connection, ("truth", "trail"))
            fault = next(faults(connection), None)
        except InvalidError as error:
            raise InvalidError(f"{backup} cannot be restored, and nothing was changed. {error}") from None
        except DBAPIError as error:
            fault = str(error.orig)
        if fault:
            raise refusal(backup, fault.rstrip("."))


@contextmanager
def _old_databases(settings: Settings) -> Iterator[tuple[Database | None, Database | None]]:
    """The truth and the audit, where they exist. They are not migrated: they may be damaged, or newer."""
    with ExitStack() as stack:
        if settings.database_url:
            shared = stack.enter_context(closing(Database.postgres(settings.database_url.get_secret_value())))
            require_no_servers(shared)
            yield (shared, shared) if Store.exists(settings) else (None, None)
        else:
            truth = _open_if_present(stack, settings.data_dir / DATABASE_FILE)
            audit = _open_if_present(stack, settings.data_dir / AUDIT_FILE)
            yield truth, audit


def _open_if_present(stack: ExitStack, path: Path) -> Database | None:
    if not path.exists():
        return None
    return stack.enter_context(closing(Database.sqlite(path)))


def _salvage(
    old: Database | None, read: Callable[[Connection], Iterable[T]], what: str, report: Restored
) -> Iterator[T]:
    """As much as can be read."""
    if not old:
        return
    try:
        with old.snapshot() as connection:
            yield from read(connection)
    except (UnavailableError, DBAPIError, NoSuchTableError) as error:
        if isinstance(error, UnavailableError) and not old.path:
            raise  # PostgreSQL is away, not damaged, and its tombstones are worth waiting for
        if what not in report.not_carried:
            report.not_carried.append(what)


def _carry_erasures(old: Database | None, new: Store, report: Restored) -> None:
    stones = list(_salvage(old, contents.all_tombstones, "forgotten sessions", report))
    erased = list(_salvage(old, contents.erased_records, "erased records", report))
    report.forgotten_sessions = adopt_tombstones(new, stones)
    adopt_marks(new, list(_salvage(old, all_marks, "forgotten sessions", report)))
    report.erased_records = adopt_records(new, erased)[Adopted.ERASED_NOW]
    adopt_write_ids(new, list(_salvage(old, contents.all_write_ids, "erased records", report)))
    for fingerprint in _salvage(old, fingerprints, "scrubbed secrets", report):
        new.scrubbed.add(fingerprint)
    titles = dict(_salvage(old, contents.cut_titles, "scrubbed secrets", report))
    report.scrubbed_titles = adopt_scrubbed_titles(new, titles)


def _carry_retractions(old: Database | None, new: Store, report: Restored) -> None:
    """A session from which text or readers were taken after the backup stays as the old Brain has it."""
    theirs = dict(_salvage(old, all_retractions, "replaced sessions", report))
    with new.database.read() as connection:
        ours = dict(all_retractions(connection))

    def overwrite(public_id: str, source: Connection) -> list[bool]:
        with new.log.write() as write:
            return [overwrite_session(write, source, public_id)]

    for public_id, at in theirs.items():
        if at > ours.get(public_id, 0):
            overwritten = _salvage(old, partial(overwrite, public_id), "replaced sessions", report)
            report.retracted_sessions += sum(overwritten)
    adopt_retractions(new, theirs)


def _carry_audit(old: Database | None, new: Store, report: Restored) -> None:
    """A restore must not be a way to lose the record of what happened since the backup."""

    def identity(record: AuditRecord) -> tuple[int, str, float]:
        return record.at, record.name, record.duration_ms

    with new.audit.database.snapshot() as connection:
        known = set(map(identity, contents.all_requests(connection)))
    batch = []
    for record in _salvage(old, contents.all_requests, "audit records", report):
        if identity(record) not in known:
            batch.append(record)
        if len(batch) == MANY:
            new.audit.add(batch)
            batch = []
    if batch:
        new.audit.add(batch)


def _finish(new: Store, report: Restored) -> None:
    scrubbed = new.scrubbed.all()
    if scrubbed:
        scrubbing = Scrubbing(new, partial(remove_scrubbed, fingerprints=scrubbed))
        report.scrubbed = scrubbing.find()
        scrubbing.remove(report.scrubbed)
    new.log.renew_epoch()
    purge(new)
    sessions = report.forgotten_sessions + report.retracted_sessions
    if sessions or report.erased_records or report.scrubbed or report.scrubbed_titles:
        new.database.rebuild_file()
        new.audit.database.rebuild_file()
    report.mode = new.log.head().mode
    with new.database.read() as connection:
        report.held = totals(connection)


def _discard_cluster_index(settings: Settings, old: Database | None, report: Restored) -> None:
    """Its names hold the old epoch, so after the restore nothing would erase anything from it."""
    if old and settings.search_url:
        from brain_server.search.cluster.commands import discard  # it needs an optional package

        for head in _salvage(old, lambda _: [Log(old).head()], "search indexes' names", report):
            discard(settings, head.epoch)


def _replace_tables(url: str, new: Store) -> None:
    with closing(Database.postgres(url)) as database:
        require_no_servers(database)
        with database.write() as connection:
            drop_tables(connection)
            copy_store(new, connection)


def _replace_files(settings: Settings, finished: Path) -> None:
    # The audit goes first: the new one holds all of the old, so stopping between the two loses nothing.
    for name in (AUDIT_FILE, DATABASE_FILE):
        # Closing the old database emptied its journal, unless it is damaged. The new one must not replay it.
        for suffix in ("-wal", "-shm", "-journal"):
            (settings.data_dir / f"{name}{suffix}").unlink(missing_ok=True)
        put_in_place(finished / name, settings.data_dir / name)
