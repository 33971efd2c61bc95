"""`brain-sync setup`: from a server's address to agents that use it."""

import sys
from typing import Annotated

import msgspec
import typer

from brain_sync.cli.options import EndpointOption, RepositoriesOption, YesOption, make_job
from brain_sync.cli.publishing import Publish
from brain_sync.cli.scheduling import EVERY, MachineOption, filters_before, keep_publishing
from brain_sync.client.tools import Client
from brain_sync.config import Job, config_path, editing_config, load_config
from brain_sync.endpoint import Endpoint, chosen_url, find_endpoint
from brain_sync.format.errors import BrainError
from brain_sync.format.replies import Access
from brain_sync.hosts.hook import WAIT
from brain_sync.hosts.program import OUR_PLACES, carried, lasting_program
from brain_sync.hosts.timer import Timer, remove_timer, usable_scheduler
from brain_sync.hosts.wiring.catalog import chosen_hosts, known_hosts
from brain_sync.hosts.wiring.changes import Change, plan_unwiring, plan_wiring
from brain_sync.hosts.wiring.entries import Link
from brain_sync.terminal import ask, confirm, say, warn

_DRY_RUN = "\nA dry run: nothing was changed or sent."
_BACKUPS = "A file that was changed has its backup beside it, named *.brain-backup-*."


def setup(
    context: typer.Context,
    endpoint: EndpointOption = None,
    host: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Only this one: claude-code, codex, cursor, claude-desktop, vscode, gemini, opencode, "
            "windsurf or zed. Repeatable. Default: all that are installed.",
        ),
    ] = None,
    repository: RepositoriesOption = None,
    machine: MachineOption = None,
    no_schedule: Annotated[bool, typer.Option("--no-schedule", help="Install no timer.")] = False,
    undo: Annotated[
        bool, typer.Option("--undo", help="Remove the wiring, the timer, and the saved address and tokens.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the plan.")] = False,
    yes: YesOption = False,
    hook_wait: Annotated[
        float, typer.Option(metavar="SECONDS", min=0.5, max=55, help="How long a start hook waits for Brain.")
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
    server, named = find_endpoint(endpoint, config), bool(repository) or machine is not None
    job = make_job(
        config, endpoint=server.url, repository=repository, machine=machine, **filters_before(context)
    )
    access = None if dry_run else _identify(server)
    problems = _wire(server, host or [], hook_wait, dry_run=dry_run, yes=yes)
    if dry_run:
        then = f"\nThen it would publish{'' if no_schedule else ' and schedule'} the scope that you named."
        say(then * named + _DRY_RUN)
    elif wanted := job if named else not yes and _offer(job, access):
        _publish(wanted, schedule=not no_schedule, yes=yes)
    elif not config.scheduled_job:
        say(
            "\nNo chats were published. `brain-sync --repository NAME` does that, and `schedule` keeps it up."
        )
    if problems:
        raise BrainError(f"Not set up: {', '.join(problems)}. The reasons are above.")
    if not dry_run:
        say("`brain-sync doctor` tests all this, and `brain-sync setup --undo` takes it back.")


def _identify(server: Endpoint) -> Access | None:
    """A laptop can be wired while it is off the network."""
    try:
        with Client(server.url, token=server.token, timeout=10) as brain:
            access = brain.access()
    except BrainError as error:
        warn(f"Warning: {error} Agents can be wired all the same.\n")
        return None
    say(f"{server.url} knows you as {access.actor}, with {access.access_level} access.\n")
    return access


def _wire(server: Endpoint, keys: list[str], hook_wait: float, *, dry_run: bool, yes: bool) -> list[str]:
    """The hosts that could not be wired."""
    hosts, program, config = chosen_hosts(keys), lasting_program(), load_config()
    link = Link(server.url, bool(server.token), program.command, carried(OUR_PLACES), hook_wait)
    changes = [change for host in hosts for change in plan_wiring(host, link)]
    is_saved = (config.endpoint, config.tokens.get(server.url, "")) == (server.url, server.token)
    ours = [] if is_saved else [f"Save {server.url}{' and its token' * link.has_token} in {config_path()}"]
    ours += program.plan if hosts else []
    _show(ours, changes)
    if not hosts:
        say("No agent that Brain knows was found. Name one with --host, or give yours the address above.")
    if dry_run or not _agreed(ours, changes, yes=yes):
        return _refused(changes)
    if hosts:
        program.ensure()
    with editing_config() as config:
        config.endpoint = server.url
        config.tokens |= {server.url: server.token} if server.token else {}
    problems = _make(changes)
    if wired := [host for host in hosts if host.name not in problems]:
        say(f"\nWired {', '.join(host.name for host in wired)}. Restart any that is running.")
        say("\n".join([*filter(None, (host.afterwards for host in wired)), _BACKUPS]))
    return problems


def _undo(keys: list[str], *, dry_run: bool, yes: bool) -> None:
    """With hosts named, only their wiring."""
    config = load_config()
    changes = [
        change for host in (chosen_hosts(keys) if keys else known_hosts()) for change in plan_unwiring(host)
    ]
    ours = ["Remove the timer"] if config.scheduled_job and not keys else []
    ours += ["Forget the saved address and tokens"] if (config.endpoint or config.tokens) and not keys else []
    _show(ours, changes)
    problems = _refused(changes)
    if dry_run:
        say(_DRY_RUN)
    elif _agreed(ours, changes, yes=yes):
        problems = _make(changes)
        if ours:
            remove_timer()
            with editing_config() as config:
                config.endpoint, config.tokens = "", {}
        say("\nThe backups stay, and so does what was published: `brain-sync forget` takes that back.")
    if problems:
        raise BrainError(f"Not undone: {', '.join(problems)}. The reasons are above.")


def _show(ours: list[str], changes: list[Change]) -> None:
    for line in (*ours, *(f"{change.host.name}: {change.summary}" for change in changes)):
        say(f"- {line}")


def _agreed(ours: list[str], changes: list[Change], *, yes: bool) -> bool:
    """False if there is nothing to agree to."""
    if not ours and not any(change.make for change in changes):
        say("Nothing to change.")
        return False
    if not yes and not confirm("Go ahead?"):
        raise BrainError("Nothing was changed.")
    return True


def _refused(changes: list[Change]) -> list[str]:
    return [change.host.name for change in changes if change.refused]


def _make(changes: list[Change]) -> list[str]:
    problems = _refused(changes)
    for change in changes:
        try:
            if change.make:
                change.make()
        except (BrainError, OSError) as error:
            warn(f"{change.host.name}: {error}")
            problems.append(change.host.name)
    return list(dict.fromkeys(problems))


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
