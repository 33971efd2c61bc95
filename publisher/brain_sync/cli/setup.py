"""`brain-sync setup`: from a server's address to agents that use it."""

import sys
from typing import Annotated

import msgspec
import typer

from brain_sync.cli.options import EndpointOption, RepositoriesOption, YesOption, make_job
from brain_sync.cli.publishing import Publish
from brain_sync.cli.scheduling import EVERY, MachineOption, filters_before, keep_publishing
from brain_sync.cli.wiring import Connecting, plan_undo
from brain_sync.client.connection import Connection
from brain_sync.config import Job, editing_config, load_config
from brain_sync.endpoint import Endpoint, chosen_url, find_endpoint
from brain_sync.format.errors import BrainError
from brain_sync.format.replies import Access
from brain_sync.hosts.hook import WAIT
from brain_sync.hosts.program import lasting_program
from brain_sync.hosts.timer import Timer, usable_scheduler
from brain_sync.hosts.wiring.catalog import chosen_hosts, known_hosts
from brain_sync.terminal import ask, confirm, say, warn

_DRY_RUN = "\nA dry run: nothing was changed or sent."


def setup(
    context: typer.Context,
    endpoint: EndpointOption = None,
    host: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Only this one: claude-code, codex, copilot, cursor, gemini, opencode, pi, claude-desktop, "
            "vscode, windsurf or zed. Repeatable. Default: all that are installed.",
        ),
    ] = None,
    repository: RepositoriesOption = None,
    machine: MachineOption = None,
    no_schedule: Annotated[bool, typer.Option("--no-schedule", help="Install no timer.")] = False,
    hints: Annotated[
        bool | None,
        typer.Option(
            "--hints/--no-hints",
            help="Whether hooks ask Brain about prompts, failed commands and files. Default: as before, or yes.",
        ),
    ] = None,
    undo: Annotated[
        bool, typer.Option("--undo", help="Remove the wiring, the timer, and the saved address and tokens.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the plan.")] = False,
    yes: YesOption = False,
    hook_wait: Annotated[
        float, typer.Option(metavar="SECONDS", min=0.5, max=55, help="How long a hook waits for Brain.")
    ] = WAIT,
) -> None:
    """Connect this machine's agents to Brain, then offer a first publish and a schedule.

    It shows its plan and asks, keeps a backup of each file, and is safe to repeat. BRAIN_TOKEN, if set, is saved
    privately. With --yes it publishes only what --repository or --machine names.
    """
    if undo:
        _undo(host or [], dry_run=dry_run, yes=yes)
        return
    config = load_config()
    if not chosen_url(endpoint, config) and not yes and sys.stdin.isatty():
        endpoint = ask("Your Brain's address, such as https://brain.example.ts.net/mcp:")
    server = find_endpoint(endpoint, config)
    job = make_job(
        config, endpoint=server.url, repository=repository, machine=machine, **filters_before(context)
    )
    is_named = bool(repository) or machine is not None
    named = job.repositories if repository else ()
    if machine is not None and not repository:
        named = ("*",)
    access = None if dry_run else _identify(server)

    connecting = Connecting(server, chosen_hosts(host or []), named, hints, hook_wait)
    plan = connecting.plan()
    plan.show()
    if not connecting.hosts:
        say("No agent that Brain knows was found. Name one with --host, or give yours the address above.")
    if dry_run:
        if is_named:
            say(f"\nThen it would publish{'' if no_schedule else ' and schedule'} the scope that you named.")
        say(_DRY_RUN)
        _require_none(plan.refused, "Not set up")
        return
    failed = connecting.carry_out(plan) if plan.is_agreed(yes=yes) else plan.refused

    if is_named:
        _publish(job, schedule=not no_schedule, yes=yes)
    elif not yes and (offered := _offer(job, access)):
        _publish(offered, schedule=not no_schedule, yes=False)
    elif not config.scheduled_job and not server.is_local:
        say(
            "\nNo chats were published. `brain-sync --repository NAME` does that, and `schedule` keeps it up."
        )
    _require_none(failed, "Not set up")
    say("`brain-sync doctor` tests all this, and `brain-sync setup --undo` takes it back.")


def offer_to_connect(url: str) -> None:
    """For `brain local` at a terminal: offer to connect the agents that are found.

    It is silent if they are connected already, if they use another Brain, or if the answer was once no.
    """
    config = load_config()
    server = Endpoint(url)
    if config.declined_local or chosen_url(None, config) != server.url:
        return
    try:
        connecting = Connecting(server, chosen_hosts([]))
        plan = connecting.plan()
        if not any(change.make for change in plan.changes):
            return
        say("\nThese agents can be connected now:")
        plan.show()
        if confirm("Connect them?"):
            connecting.carry_out(plan)
            return
    except BrainError as error:  # the server goes on all the same
        warn(f"No agent was connected. {error}")
        return
    with editing_config() as config:
        config.declined_local = True
    say("You will not be asked again. `brain-sync setup` connects them at any time.")


def _identify(server: Endpoint) -> Access | None:
    """A laptop can be wired while it is off the network."""
    try:
        with Connection(server, timeout=10) as connection:
            access = connection.hello().access
    except BrainError as error:
        warn(f"Warning: {error} Agents can be wired all the same.\n")
        return None
    say(f"{server.url} knows you as {access.actor}, with {access.access_level} access.\n")
    return access


def _undo(keys: list[str], *, dry_run: bool, yes: bool) -> None:
    """With hosts named, only their wiring."""
    plan = plan_undo(chosen_hosts(keys) if keys else known_hosts(), everything=not keys)
    plan.show()
    failed = plan.refused
    if dry_run:
        say(_DRY_RUN)
    elif plan.is_agreed(yes=yes):
        failed = plan.carry_out()
        say("\nThe backups stay, and so does what was published: `brain-sync forget` takes that back.")
    _require_none(failed, "Not undone")


def _require_none(failed: list[str], verdict: str) -> None:
    if failed:
        raise BrainError(f"{verdict}: {', '.join(failed)}. The reasons are above.")


def _offer(job: Job, access: Access | None) -> Job | None:
    """The last scope, or else all that a team's Brain takes. `brain local` publishes by itself."""
    scheduled = load_config().scheduled_job
    if not access or access.access_level == "read" or not sys.stdin.isatty():
        return None
    if scheduled and scheduled.endpoint == job.endpoint:
        return None
    if not (job.repositories or job.machine):
        if access.mode == "personal":
            return None
        job = msgspec.structs.replace(job, repositories=tuple(access.allowed_repositories))
    scope = ", ".join(job.repositories) or "all folders"
    return job if confirm(f"\nPreview a first publish of your chats in {scope}?") else None


def _publish(job: Job, *, schedule: bool, yes: bool) -> None:
    say()
    try:
        system = usable_scheduler() if schedule else None
    except BrainError as error:
        warn(f"{error}\n")
        system = None
    if system and (yes or confirm(f"Also keep publishing, every {EVERY // 60} minutes?")):
        keep_publishing(job, Timer(system, lasting_program(), EVERY), yes=yes)
    else:
        Publish(job, yes=yes).run()
