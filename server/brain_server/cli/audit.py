"""`brain audit`."""

from typing import TYPE_CHECKING, Annotated

import typer

from brain_server.settings import load_settings
from brain_sync.cli.options import JsonOption, print_json
from brain_sync.format import times
from brain_sync.format.errors import InvalidError
from brain_sync.format.text import one_line
from brain_sync.terminal import say

if TYPE_CHECKING:
    from brain_server.store.audit import AuditRecord

_OUTCOMES = ("ok", "error", "refused")


def audit(
    actor: Annotated[
        str, typer.Option(help="Only this login or first name; a command's is shell:USER.")
    ] = "",
    name: Annotated[
        str, typer.Option(help="Only this tool, route or command, such as search or export.")
    ] = "",
    outcome: Annotated[str, typer.Option(help="Only ok, error or refused.")] = "",
    repository: Annotated[
        str, typer.Option(help="Only calls that read or asked about this repository.")
    ] = "",
    words: Annotated[str, typer.Option(help="Only searches and questions that hold this text.")] = "",
    since: Annotated[str, typer.Option(help="From this ISO date or time, in UTC unless it says.")] = "",
    until: Annotated[str, typer.Option(help="Up to this time, or to the end of this date.")] = "",
    limit: Annotated[int, typer.Option(min=1, max=1 << 31, help="At most this many.")] = 100,
    hooks: Annotated[
        bool | None,
        typer.Option("--hooks/--no-hooks", help="Only calls that a hook made, or only the others."),
    ] = None,
    slowest: Annotated[bool, typer.Option("--slowest", help="The slowest first.")] = False,
    as_json: JsonOption = False,
) -> None:
    """List who asked for what, newest first. The server may be running."""
    from brain_server.access.audit import as_request
    from brain_server.admin.opening import open_existing
    from brain_server.store.audit import AuditFilters

    filters = AuditFilters(
        actor=actor,
        name=name,
        outcome=outcome.strip().lower(),
        repository=repository,
        words=words,
        since=times.parse(since, "--since") if since else None,
        until=times.parse(until, "--until", end_of_day=True) if until else None,
        by_hook=hooks,
    )
    if filters.outcome and filters.outcome not in _OUTCOMES:
        raise InvalidError(f"--outcome must be one of {', '.join(_OUTCOMES)}.")
    with open_existing(load_settings()) as store:
        found = store.audit.slowest(filters, limit) if slowest else store.audit.find(filters, limit)
    if as_json:
        print_json([as_request(record) for record in found])
    else:
        say("\n".join(map(_line, found)) or "No audit record matches.")


def _line(record: "AuditRecord") -> str:
    """One line whatever a caller sent, so that no query can pass for a record of its own."""
    actor = one_line(record.actor, 100)
    name = one_line(record.name, 60)
    hook = f"({record.hook} hook)" if record.hook else ""
    read = f"read {', '.join(record.repositories)}" if record.repositories else ""
    said = "  ".join(one_line(part, 200) for part in (hook, record.query, record.detail, read) if part)
    when = times.iso(record.at)
    return f"{when}  {actor:<24}  {name:<16}  {record.outcome:<7}  {record.duration_ms:>6.0f} ms  {said}".rstrip()
