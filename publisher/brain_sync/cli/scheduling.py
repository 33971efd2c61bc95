"""`brain-sync schedule`: publishing that goes on by itself."""

from typing import Annotated, Any

import typer

from brain_sync.cli.options import (
    EndpointOption,
    ExcludeOption,
    MapOption,
    RepositoriesOption,
    VisibilityOption,
    YesOption,
    duration,
    make_job,
)
from brain_sync.cli.publishing import Publish
from brain_sync.config import Job, load_config
from brain_sync.format import times
from brain_sync.format.errors import BrainError, InvalidError
from brain_sync.hosts.program import lasting_program
from brain_sync.hosts.timer import Timer, remove_timer, usable_scheduler
from brain_sync.terminal import say

EVERY = 15 * 60  # seconds

MachineOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Publish everything to a personal Brain, under this name.")
]


def schedule(
    context: typer.Context,
    endpoint: EndpointOption = None,
    repository: RepositoriesOption = None,
    machine: MachineOption = None,
    visibility: VisibilityOption = None,
    every: Annotated[str, typer.Option(metavar="TIME", help="From 1m to 12h.")] = f"{EVERY // 60}m",
    delay: Annotated[
        str | None, typer.Option(metavar="TIME", help="Hold new messages back this long, such as 10m.")
    ] = None,
    no_timer: Annotated[
        bool, typer.Option("--no-timer", help="Install nothing; print a command for cron or the like.")
    ] = False,
    remove: Annotated[bool, typer.Option("--remove", "--off", help="Remove the timer.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be done.")] = False,
    yes: YesOption = False,
    exclude: ExcludeOption = None,
    folder_map: MapOption = None,
) -> None:
    """Publish now, and keep publishing with a launchd or systemd user timer.

    The scope and filters are those of the last publish, unless you name a scope. It shows them and asks first.
    """
    config = load_config()
    if remove and dry_run:
        say("A dry run: the schedule would be removed." if config.scheduled_job else "Nothing is scheduled.")
        return
    if remove:
        say(
            "The schedule is removed. What was published stays."
            if remove_timer()
            else "Nothing is scheduled."
        )
        return
    interval = duration(every, "--every")
    if not times.MINUTE <= interval <= 12 * times.HOUR:
        raise InvalidError(f"--every takes from 1m to 12h, not {every!r}.")
    filters: dict[str, Any] = filters_before(context) | {"visibility": visibility, "delay": delay}
    for name, given in (("exclude", exclude), ("folder_map", folder_map)):  # on either side of `schedule`
        filters[name] = [*filters.get(name, ()), *(given or ())]
    job = make_job(config, endpoint=endpoint, repository=repository, machine=machine, **filters)
    if not (job.repositories or job.machine):
        raise InvalidError("Name what to publish with --repository, or with --machine for a personal Brain.")
    timer = Timer(None if no_timer else usable_scheduler(), lasting_program(), interval // times.SECOND)
    if dry_run:
        say("\n".join([*timer.plan, f"Scope: {_scope(job)}", "A dry run: nothing was sent or installed."]))
    else:
        keep_publishing(job, timer, yes=yes or machine is not None)


def filters_before(context: typer.Context) -> dict[str, Any]:
    """Those in `brain-sync --since DATE schedule`. Dropping one would publish more than was meant."""
    given = context.find_root().params
    names = ("source", "since", "until", "exclude_subagents", "exclude_archived", "exclude", "folder_map")
    return {name: given[name] for name in (*names, "visibility", "delay") if given.get(name)}


def keep_publishing(job: Job, timer: Timer, *, yes: bool) -> None:
    config = load_config()
    if config.paused:
        raise BrainError("Publishing is paused. Run `brain-sync pause --off` first.")
    earlier = config.scheduled_job
    replaces = [f"Replace the schedule for {_scope(earlier)} at {earlier.endpoint}."] if earlier else []
    say("\n".join([*timer.plan, *replaces, ""]))
    agreed = Publish(job, yes=yes).run(ongoing=True)
    timer.install(agreed)
    if timer.system:
        say(f"The timer now publishes {_scope(agreed)}. `brain-sync schedule --remove` ends that.")
    else:
        say(f"Have this run regularly (in a crontab, write each % as \\%):\n  {timer.command_line}")


def _scope(job: Job) -> str:
    return ", ".join(job.repositories) or f"everything, as {job.machine}"
