"""`brain scrub`."""

import getpass
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from brain_server.cli.audited import audited
from brain_server.settings import load_settings
from brain_sync.format.errors import BrainError
from brain_sync.format.text import count
from brain_sync.terminal import confirm, say, warn

if TYPE_CHECKING:
    from brain_server.store.scrubbing import Found

_SEQS_SHOWN = 10


def scrub(
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show where it occurs, and change nothing.")
    ] = False,
) -> None:
    """Redact a leaked secret everywhere, and keep it out from now on. The server may be running.

    The secret is read from standard input, and never printed or stored. On a terminal the prompt hides it, and
    you are asked before anything changes. When it is piped, nothing is asked.
    """
    from brain_server.admin import scrub as scrubbing
    from brain_server.admin.opening import open_existing, require_brain

    settings, attended = load_settings(), sys.stdin.isatty()
    require_brain(settings)
    typed = (
        getpass.getpass("The secret: ").encode()
        if attended
        else sys.stdin.buffer.read(scrubbing.LONGEST_BYTES + 1)
    )
    secret = scrubbing.Secret.of(typed)
    with audited(settings, "scrub") as record:
        with open_existing(settings) as store:
            if dry_run or attended:
                record.detail = f"dry run: {_show(scrubbing.find(store, secret))}"
            if dry_run:
                say("This was a dry run: nothing was changed.")
                return
            if attended and not confirm("Redact it, and keep it out from now on? This cannot be undone."):
                raise BrainError("Nothing was changed.")
            found = scrubbing.scrub(store, secret)
        record.detail = _summary(found) if attended else _show(found)
        warn("Clearing the files. A running server rebuilds its index first.")
        holding = scrubbing.erase_traces(settings, secret)
    say("Redacted, and kept out from now on." if found else "It will be kept out from now on.")
    say("Revoke the secret too: backups, exports and the transcripts on people's machines still hold it.")
    if holding:
        raise BrainError(
            f"These files still hold it: {secret.remove_from(', '.join(map(str, holding)))}. Delete any that is a "
            "copy. In a database it is part of the name of a person, a repository or a session, which is not rewritten."
        )


def _show(found: "Found") -> str:
    """Only ids are printed: a title or a path could be the secret itself."""
    for session_id, places in sorted(found.sessions.items()):
        seqs = [f"seq {seq}" for seq in sorted(places.seqs)]
        more = [f"{len(seqs) - _SEQS_SHOWN:,} more"] if len(seqs) > _SEQS_SHOWN else []
        say(f"session {session_id}: {', '.join([*sorted(places.labels), *seqs[:_SEQS_SHOWN], *more])}")
    for record_id in found.records:
        say(f"record {record_id}")
    say(f"Found in {_summary(found)}.")
    if found.unreadable_bodies:
        warn(f"{count(found.unreadable_bodies, 'damaged text')} could not be searched. Run `brain verify`.")
    return _summary(found)


def _summary(found: "Found") -> str:
    parts = [
        count(len(found.sessions), "session"),
        count(len(found.records), "record"),
        count(len(found.requests), "audit entry", "audit entries"),
    ]
    if found.searches:
        parts.append(count(len(found.searches), "remembered search", "remembered searches"))
    if found.unheld_bodies:
        parts.append(f"{count(found.unheld_bodies, 'text')} that no session holds")
    return ", ".join(parts)
