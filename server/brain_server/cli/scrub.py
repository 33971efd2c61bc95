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
_CLEARING = "Clearing the old text out of the database and the search index. This can take some minutes."
_STILL_HELD = (
    "Revoke what leaked too: backups, exports and the transcripts on people's machines still hold it."
)


def scrub(
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show where it occurs, and change nothing.")
    ] = False,
    rules: Annotated[
        bool,
        typer.Option("--rules", help="Read no secret: apply today's redaction rules to all that is stored."),
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="With --rules, apply them without asking.")] = False,
) -> None:
    """Redact a leaked secret everywhere, and keep it out from now on. The server may be running.

    The secret is read from standard input, and never printed or stored. On a terminal the prompt hides it, and
    you are asked before anything changes. When it is piped, nothing is asked.

    With --rules it shows, then removes, whatever today's rules and your team's patterns find in old text.
    """
    if rules:
        _apply_rules(dry_run=dry_run, yes=yes)
    else:
        _scrub_secret(dry_run=dry_run)


def _apply_rules(*, dry_run: bool, yes: bool) -> None:
    from brain_server.admin.opening import open_existing
    from brain_server.admin.redacting import Redacting

    settings = load_settings()
    with audited(settings, "scrub") as record, open_existing(settings) as store:
        redacting = Redacting(settings, store)
        found = redacting.find()
        _show(found)
        record.detail = f"rules, dry run: {_summary(found)}"
        if found.examples:
            say("\nSome lines, as they will read:")
        for example in found.examples:
            say(f"  {example.session} seq {example.seq}: {example.line}")
        if dry_run:
            say("This was a dry run: nothing was changed.")
            return
        if found and not yes and not confirm("Redact all of these? This cannot be undone."):
            raise BrainError("Nothing was changed.")
        redacting.apply(found)
        record.detail = f"rules: {_summary(found)}"
        warn(_CLEARING)
        redacting.erase_traces()  # even if nothing was found, since an earlier run may have been cut short
    say(f"Redacted. {_STILL_HELD}" if found else "Today's rules find nothing more to redact.")


def _scrub_secret(*, dry_run: bool) -> None:
    from brain_server.admin import scrub as scrubbing
    from brain_server.admin.opening import open_existing, require_brain

    settings = load_settings()
    attended = sys.stdin.isatty()
    require_brain(settings)
    secret = scrubbing.Secret.of(_read_secret(scrubbing.LONGEST_BYTES + 1))
    with audited(settings, "scrub") as record:
        with open_existing(settings) as store:
            if dry_run or attended:
                found = scrubbing.find(store, secret)
                _show(found)
                record.detail = f"dry run: {_summary(found)}"
            if dry_run:
                say("This was a dry run: nothing was changed.")
                return
            if attended and not confirm("Redact it, and keep it out from now on? This cannot be undone."):
                raise BrainError("Nothing was changed.")
            found = scrubbing.scrub(store, secret)
        if not attended:
            _show(found)
        record.detail = _summary(found)
        warn(_CLEARING)
        holding = scrubbing.erase_traces(settings, secret)
    say("Redacted, and kept out from now on." if found else "It will be kept out from now on.")
    say(_STILL_HELD)
    if holding:
        raise BrainError(
            f"These files still hold it: {secret.remove_from(', '.join(map(str, holding)))}. Delete any that is a "
            "copy. In a database it is part of the name of a person, a repository or a session, which is not rewritten."
        )


def _read_secret(most_bytes: int) -> bytes:
    if sys.stdin.isatty():
        return getpass.getpass("The secret: ").encode()
    return sys.stdin.buffer.read(most_bytes)


def _show(found: "Found") -> None:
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


def _summary(found: "Found") -> str:
    parts = [
        count(len(found.sessions), "session"),
        count(len(found.records), "record"),
        count(len(found.requests), "audit entry", "audit entries"),
    ]
    if found.searches:
        parts.append(count(len(found.searches), "remembered search", "remembered searches"))
    if found.branches:
        parts.append(count(len(found.branches), "branch name"))
    if found.unheld_bodies:
        parts.append(f"{count(found.unheld_bodies, 'text')} that no session holds")
    return ", ".join(parts)
