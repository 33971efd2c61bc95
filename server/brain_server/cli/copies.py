"""`brain backup`, `restore` and `move-to-postgres`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from brain_server.cli.audited import audited
from brain_server.settings import Settings, load_settings
from brain_sync.format.errors import BrainError
from brain_sync.format.replies import Mode
from brain_sync.format.text import count, size
from brain_sync.terminal import confirm, say, warn


def backup(
    file: Annotated[Path, typer.Argument(help="Where to write it. An earlier backup there is replaced.")],
) -> None:
    """Write sessions, records, tombstones and the audit to one private file. The server may be running."""
    from brain_server.admin.backup import back_up
    from brain_server.admin.opening import open_existing

    settings = load_settings()
    with audited(settings, "backup") as record, open_existing(settings) as store:
        held = back_up(store, file)
        record.detail = f"{held} to {file.absolute()}"
    say(f"Backed up {held}, with tombstones and the audit, to {file} ({size(file.stat().st_size)}).")
    say("It leaves out the index, which is rebuilt, and your settings and tokens: keep a copy of those.")


def restore(
    file: Annotated[Path, typer.Argument(help="A file that `brain backup` made, on either database.")],
    yes: Annotated[
        bool, typer.Option("--yes", help="On a terminal, do not ask before replacing a Brain.")
    ] = False,
) -> None:
    """Replace this Brain with a backup, or make a Brain from one. Stop the server first.

    What this Brain has forgotten, erased, replaced or scrubbed since the backup stays gone.
    """
    from brain_server.admin import restore as restoring
    from brain_server.store import Store

    settings = load_settings()
    should_ask = not yes and sys.stdin and sys.stdin.isatty() and Store.exists(settings)
    if should_ask and not confirm("All that was stored since the backup will be lost. Go on?"):
        raise BrainError("Nothing was changed.")
    with audited(settings, "restore") as record:
        report = restoring.restore(settings, file)
        record.detail = f"{report.held} from {file.absolute()}"
    say(f"Restored {report.held}. The server rebuilds the index when it starts.")
    say_kept_out(report.forgotten_sessions, report.erased_records)
    if report.retracted_sessions:
        sessions = count(report.retracted_sessions, "session")
        say(f"Did not roll back {sessions} that had been replaced, withdrawn or closed since the backup.")
    if report.scrubbed or report.scrubbed_titles:
        say("The backup held a secret that has been scrubbed since. It was removed again.")
    if report.not_carried:
        warn(
            f"The Brain that was replaced was damaged, so its {', '.join(report.not_carried)} could not all be "
            "carried over. Repeat any forget, erase, scrub or --republish that was done after this backup was made."
        )
    warn_of_mode(settings, report.mode)


def move_to_postgres() -> None:
    """Copy the SQLite Brain in BRAIN_DATA_DIR to the empty database at BRAIN_DATABASE_URL, and verify it.

    Stop the server first. All of it moves or none does, and the SQLite files are left as they were.
    """
    from brain_server.admin import move

    settings = load_settings()
    held = move.move_to_postgres(settings)
    # Only afterwards: a record of a refusal would be written into a database that is not this Brain's.
    with audited(settings, "move-to-postgres") as record:
        record.detail = str(held)
    say(f"Moved {held} to PostgreSQL, and verified the copy. Keep BRAIN_DATABASE_URL set from now on.")
    say(
        f"Once you are satisfied, delete brain.sqlite and audit.sqlite from {settings.data_dir}: "
        "nothing that is forgotten or scrubbed from now on is erased from them."
    )


def say_kept_out(sessions: int, records: int) -> None:
    if sessions:
        say(f"Kept out {count(sessions, 'forgotten or expired session')}: tombstones still hold.")
    if records:
        say(f"Kept out {count(records, 'erased record')}.")


def warn_of_mode(settings: Settings, mode: Mode) -> None:
    if mode != settings.mode:
        warn(f"This is a {mode} Brain. Serve it with BRAIN_MODE={mode}.")
