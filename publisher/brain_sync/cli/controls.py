"""`status` and `pause`: seeing whether this machine publishes, and stopping it."""

from collections.abc import Iterator
from typing import Annotated

import typer
from msgspec import Struct

from brain_sync.cli.options import EndpointOption, JsonOption, print_json
from brain_sync.cli.visit import local_moment
from brain_sync.client import outbox
from brain_sync.config import Config, editing_config, load_config
from brain_sync.endpoint import chosen_url
from brain_sync.format import times
from brain_sync.format.text import count
from brain_sync.hosts.timer import missing_part
from brain_sync.publish import state
from brain_sync.terminal import say

_OVERDUE = times.DAY


class _Status(Struct, rename="camel"):
    endpoint: str | None
    repositories: tuple[str, ...]
    machine: str | None
    scheduled: bool
    paused: bool
    overdue: bool
    timer_problem: str | None
    last_success_at: str | None
    last_failure_at: str | None
    last_failure: str | None
    waiting: list[outbox.Waiting]


def status(endpoint: EndpointOption = None, as_json: JsonOption = False) -> None:
    """Say where this machine publishes, and when that last worked."""
    config = load_config()
    found = _status(chosen_url(endpoint, config), config)
    if as_json:
        print_json(found)
    else:
        say("\n".join(f"{label:<14}{text}" for label, text in _rows(found, config)))


def pause(off: Annotated[bool, typer.Option("--off", help="Carry on publishing.")] = False) -> None:
    """Stop the timer and any watcher from publishing."""
    with editing_config() as config:
        config.paused = not off
    if off:
        say("The timer and watchers publish again, including what was written while they were paused.")
    else:
        say("Paused: the timer and watchers publish nothing until `brain-sync pause --off`.")


def _status(url: str, config: Config) -> _Status:
    outcome = state.OUTCOMES.load().get(url, state.Outcome())
    jobs = (job for job in (config.scheduled_job, config.last_job) if job and job.endpoint == url)
    job = next(jobs, None)
    is_scheduled = job is not None and job is config.scheduled_job
    since_success = times.now() - (outcome.last_success_at or 0)
    timer_problem = missing_part(config) if is_scheduled else ""
    return _Status(
        endpoint=url or None,
        repositories=job.repositories if job else (),
        machine=job.machine if job and job.machine else None,
        scheduled=is_scheduled,
        paused=config.paused,
        overdue=is_scheduled and not config.paused and since_success > _OVERDUE,
        timer_problem=timer_problem or None,
        last_success_at=times.iso(outcome.last_success_at) if outcome.last_success_at else None,
        last_failure_at=times.iso(outcome.last_failure_at) if outcome.last_failure_at else None,
        last_failure=outcome.last_failure or None,
        waiting=outbox.waiting(url),
    )


def _rows(found: _Status, config: Config) -> Iterator[tuple[str, str]]:
    yield "Server", found.endpoint or "none yet: run `brain-sync setup`"
    yield (
        "Scope",
        ", ".join(found.repositories) or (f"everything, as {found.machine}" if found.machine else "none yet"),
    )
    yield "Schedule", "on" if found.scheduled else "off: `brain-sync schedule` keeps publishing"
    if found.paused:
        yield "Paused", "yes: `brain-sync pause --off` carries on"
    yield "Last success", _when(found.last_success_at) if found.last_success_at else "never"
    if found.last_failure_at:
        yield "Last failure", f"{_when(found.last_failure_at)}: {found.last_failure}"
    if found.timer_problem or found.overdue:
        yield (
            "Warning",
            found.timer_problem or "the timer has not succeeded for a day. Run `brain-sync doctor`.",
        )
    if found.waiting:
        yield "Waiting", f"{count(len(found.waiting), 'record')} not yet sent:"
        yield from (("", str(write)) for write in found.waiting)
    if excluded := [*config.excluded_folders, *config.excluded_sessions]:
        yield "Excluded", ", ".join(excluded)
    for number, (folder, saved) in enumerate(config.folder_maps.items()):
        yield "" if number else "Mapped", f"{folder}={saved.repository}"


def _when(moment: str) -> str:
    return f"{local_moment(moment)} ({times.age(times.parse(moment, 'A date'), times.now())})"
