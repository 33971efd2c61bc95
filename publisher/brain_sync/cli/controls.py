"""`status`, `pause` and `forget`: seeing what is shared, and stopping or undoing it."""

from collections.abc import Iterator
from typing import Annotated

import msgspec
import typer

from brain_sync.cli.options import (
    EndpointOption,
    JsonOption,
    RepositoriesOption,
    SinceOption,
    UntilOption,
    YesOption,
    print_json,
)
from brain_sync.client import outbox
from brain_sync.client.connection import Connection
from brain_sync.config import editing_config, load_config
from brain_sync.endpoint import chosen_url, find_endpoint
from brain_sync.format import protocol, times
from brain_sync.format.errors import BrainError, InvalidError
from brain_sync.format.protocol import ForgetReply, ForgetRequest
from brain_sync.format.text import count, one_line
from brain_sync.hosts.timer import missing_part
from brain_sync.publish import state
from brain_sync.publish.documents import document_id
from brain_sync.terminal import confirm, say, warn

_OVERDUE = times.DAY


def status(endpoint: EndpointOption = None, as_json: JsonOption = False) -> None:
    """Say where this machine publishes, and when that last worked."""
    config = load_config()
    url, now = chosen_url(endpoint, config), times.now()
    outcome = state.OUTCOMES.load().get(url, state.Outcome())
    scheduled = (
        config.scheduled_job if config.scheduled_job and config.scheduled_job.endpoint == url else None
    )
    job = scheduled or (config.last_job if config.last_job and config.last_job.endpoint == url else None)
    succeeded, failed = outcome.last_success_at, outcome.last_failure_at
    overdue = bool(scheduled) and not config.paused and now - (succeeded or 0) > _OVERDUE
    broken = missing_part(config) if scheduled else ""
    waiting = outbox.waiting(url)
    if as_json:
        print_json(
            {
                "endpoint": url or None,
                "repositories": job.repositories if job else [],
                "machine": (job and job.machine) or None,
                "scheduled": bool(scheduled),
                "paused": config.paused,
                "overdue": overdue,
                "timerProblem": broken or None,
                "lastSuccessAt": succeeded and times.iso(succeeded),
                "lastFailureAt": failed and times.iso(failed),
                "lastFailure": outcome.last_failure or None,
                "waiting": waiting,
            }
        )
        return
    rows = {
        "Server": url or "none yet: run `brain-sync setup`",
        "Scope": (", ".join(job.repositories) or f"everything, as {job.machine}") if job else "none yet",
        "Schedule": "on" if scheduled else "off: `brain-sync schedule` keeps publishing",
        "Paused": config.paused and "yes: `brain-sync pause --off` carries on",
        "Last success": f"{times.iso(succeeded)} ({times.age(succeeded, now)})" if succeeded else "never",
        "Last failure": failed and f"{times.age(failed, now)}: {outcome.last_failure}",
        "Warning": broken or (overdue and "the timer has not succeeded for a day. Run `brain-sync doctor`."),
        "Waiting": waiting
        and f"\n{'':14}".join([f"{count(len(waiting), 'record')} not yet sent:", *map(str, waiting)]),
        "Excluded": ", ".join([*config.excluded_folders, *config.excluded_sessions]),
        "Mapped": ", ".join(f"{folder}={saved.repository}" for folder, saved in config.folder_maps.items()),
    }
    say("\n".join(f"{label:<14}{text}" for label, text in rows.items() if text))


def pause(off: Annotated[bool, typer.Option("--off", help="Carry on publishing.")] = False) -> None:
    """Stop the timer and any watcher from publishing."""
    with editing_config() as config:
        config.paused = not off
    say(
        "The timer and watchers publish again, including what was written while they were paused."
        if off
        else "Paused: the timer and watchers publish nothing until `brain-sync pause --off`."
    )


def forget(
    session: Annotated[
        str, typer.Argument(help="A sessionId, a session's own id or its start, or a document's path.")
    ] = "",
    repository: RepositoriesOption = None,
    since: SinceOption = None,
    until: UntilOption = None,
    person: Annotated[
        str,
        typer.Option(metavar="LOGIN", help="This person's sessions and records. Another's takes an admin."),
    ] = "",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be forgotten.")] = False,
    yes: YesOption = False,
    endpoint: EndpointOption = None,
    as_json: JsonOption = False,
) -> None:
    """Take published sessions back, for good: one, yours by repository and date, or a person's."""
    if session and (repository or since or until or person):
        raise InvalidError("Name either one session, or a selection by repository, date or person.")
    request = ForgetRequest(
        session=session and (document_id(session) or session),
        repositories=repository or [],
        since=times.typed(since, "--since") or "",
        until=times.typed(until, "--until", end_of_day=True) or "",
        person=person,
    )
    show = warn if as_json else say
    with Connection(find_endpoint(endpoint, load_config()), timeout=600) as connection:
        reply = connection.ask(protocol.FORGET, request, ForgetReply)
        for line in _selection(reply):
            show(line)
        ids = [*(found.session_id for found in reply.sessions), *(found.record_id for found in reply.records)]
        go_ahead = bool(ids) and not dry_run
        if go_ahead:
            if not yes and not confirm(f"Forget {reply}? This cannot be undone."):
                raise BrainError("Nothing was forgotten.")
            request.confirmed = ids
            reply = connection.ask(protocol.FORGET, request, ForgetReply)
            state.note_forgotten([found.uuid for found in reply.sessions])
    if as_json:
        print_json({"forgotten": go_ahead} | msgspec.structs.asdict(reply))
    elif go_ahead:
        say(f"Forgot {reply}: hidden now, and erased within the hour.")
        say("No sync brings them back. Backups and exports that were already made still hold them.")
    else:
        say(
            f"A dry run: {reply} would be forgotten, and nothing was."
            if ids
            else "No published session matches."
        )
    if reply.forks:
        show(f"These forks hold some of the same text: {', '.join(reply.forks)}")


def _selection(reply: ForgetReply) -> Iterator[str]:
    for found in reply.sessions:
        title = one_line(f"{'(subagent) ' * found.is_subagent}{found.title}", 100)
        repository = one_line(found.repository, 100) or "(a repository that you can no longer read)"
        yield f"{found.session_id}  {found.ended_at[:10]}  {found.person}  {repository}  {title}"
    for record in reply.records:
        columns = (record.record_id, record.recorded_at[:10], record.author, one_line(record.project, 100))
        yield f"{'  '.join(filter(None, columns))}  ({record.kind}) {record.gist}".rstrip()
