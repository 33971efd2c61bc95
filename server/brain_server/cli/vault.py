"""`brain export` and `brain import`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from brain_server.cli.audited import audited
from brain_server.cli.copies import say_kept_out, warn_of_mode
from brain_server.settings import load_settings
from brain_sync.format.errors import InvalidError
from brain_sync.format.text import count
from brain_sync.terminal import say, warn

if TYPE_CHECKING:
    from brain_server.admin.vault.export import Exported


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder, or one exported into before.")],
    git: Annotated[
        bool,
        typer.Option(
            "--git",
            help="Keep only what the whole team may read, with each repository's briefings, and commit it.",
        ),
    ] = False,
    include: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="With --git, add `transcripts`, `preferences` or a restricted repository. Repeatable.",
        ),
    ] = None,
) -> None:
    """Write sessions and records as a Markdown vault for Obsidian and Git. The server may be running.

    Exporting again changes only what changed, removes what was forgotten, and keeps your own files and edits.
    """
    from brain_server.admin.opening import in_mode, open_existing
    from brain_server.admin.vault import export as exporting
    from brain_server.store import Store

    if include and not git:
        raise InvalidError("--include goes with --git. Without that, an export holds everything.")
    settings = load_settings()
    with audited(settings, "export") as record:
        with open_existing(settings) as store:
            settings = in_mode(settings, store.log.head().mode)
        with Store.open(settings) as store:
            if git:
                report = exporting.export_to_git(settings, store, folder, include or [])
            else:
                report = exporting.export(store, folder)
        record.detail = f"{report.held} to {folder.absolute()}"
    _say_exported(report, folder, is_shared=git)


def _say_exported(report: "Exported", folder: Path, *, is_shared: bool) -> None:
    changes = report.changes
    held = str(report.held)
    if is_shared and not report.held.sessions:
        held = count(report.held.records, "record")
    written = count(changes.written, "file")
    say(f"Exported {held} to {folder}: {written} written, {changes.removed:,} removed.")
    if report.commit:
        say(f"Committed {report.commit}. Anyone with a clone can read it.")
    elif is_shared:
        say("Nothing to commit.")
    if report.restricted:
        say(f"Left out {count(report.restricted, 'restricted repository', 'restricted repositories')}.")
    if report.unlisted:
        say(
            f"_brain/records.jsonl also holds {count(report.unlisted, 'record')} with no page: private preferences, "
            "and those forgotten but not erased. Leave _brain/ out of any copy that you share."
        )
    _list(
        "Not updated, since they were written or edited by hand. Import an edited memory, or delete the file:",
        changes.kept,
    )
    _list(
        "Forgotten, scrubbed or renamed in Brain, but not removed, since they were edited by hand:",
        changes.lingering,
    )


def import_(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `brain export` wrote.")],
) -> None:
    """Add a vault's sessions and records to this Brain, or make a Brain from it. The server may be running.

    A memory edited by hand comes back as a newer version. What either side has forgotten or erased stays gone.
    """
    from brain_server.admin.vault.importing import import_vault
    from brain_server.store.adopting import Adopted

    settings = load_settings()
    with audited(settings, "import") as record:
        report = import_vault(settings, folder, editor=record.actor)
        added = (
            f"{count(report.entries, 'new entry', 'new entries')}, "
            f"{count(report.records[Adopted.ADDED], 'new record')} and "
            f"{count(report.edits, 'edited memory', 'edited memories')}"
        )
        record.detail = f"{added} from {folder.absolute()}"
    say(f"Imported {added}.")
    say_kept_out(report.forgotten_sessions, report.records[Adopted.STAYS_ERASED])
    if report.records[Adopted.UNFOUNDED]:
        lessons = count(report.records[Adopted.UNFOUNDED], "lesson")
        say(f"Left out {lessons}, since this Brain does not have the words quoted. Sync, then import again.")
    if report.outdated_sessions:
        outdated = count(report.outdated_sessions, "session")
        say(f"Left out {outdated} that this Brain has since replaced or closed.")
    if report.removed_sessions or report.records[Adopted.ERASED_NOW]:
        sessions = count(report.removed_sessions, "session")
        records = count(report.records[Adopted.ERASED_NOW], "record")
        say(f"The vault's tombstones removed {sessions} and {records} from this Brain.")
    _list(
        "Edited, but not imported. Only a new text for a memory that is not forgotten comes back:",
        report.unused_edits,
    )
    warn_of_mode(settings, report.mode)


def _list(heading: str, paths: Sequence[str]) -> None:
    if paths:
        warn("\n  ".join([heading, *paths]))
