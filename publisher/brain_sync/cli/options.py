"""Flags that several commands share, and turning them into a job."""

import json
import os
import re
from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer

from brain_sync.config import Config, Job
from brain_sync.endpoint import chosen_url
from brain_sync.format import times
from brain_sync.format.errors import InvalidError
from brain_sync.format.repositories import Scope, scope_pattern
from brain_sync.format.sessions import source_name
from brain_sync.sources import SOURCES
from brain_sync.terminal import say

EndpointOption = Annotated[
    str | None,
    typer.Option(
        "--endpoint",
        metavar="URL",
        help="The server's /mcp address. Default: BRAIN_MCP_URL, or the saved one.",
    ),
]
RepositoriesOption = Annotated[
    list[str] | None,
    typer.Option(
        "--repository", metavar="NAME", help="Such as github.com/acme/api or github.com/acme/*. Repeatable."
    ),
]
SinceOption = Annotated[
    str | None, typer.Option("--since", metavar="DATE", help="Only sessions active from this date.")
]
UntilOption = Annotated[
    str | None, typer.Option("--until", metavar="DATE", help="Only up to the end of this date.")
]
VisibilityOption = Annotated[
    str | None, typer.Option("--visibility", metavar="LABEL", help="Stop unless the server's label is this.")
]
ExcludeOption = Annotated[
    list[str] | None,
    typer.Option(
        "--exclude", metavar="SESSION", help="Leave out this id, or ids that start so, from now on."
    ),
]
MapOption = Annotated[
    list[str] | None,
    typer.Option(
        "--map", metavar="FOLDER=REPOSITORY", help="For a folder that is gone or has no origin. It is kept."
    ),
]
YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Consent without being asked.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]

_DURATION = re.compile(r"(\d{1,9}(?:\.\d{1,9})?) ?(s|sec|second|m|min|minute|h|hr|hour|d|day|)s?")
_UNITS = {"s": times.SECOND, "m": times.MINUTE, "h": times.HOUR, "d": times.DAY}
_SHORTEST_PREFIX = 4


def print_json(value: object) -> None:
    """ASCII only, so that no terminal acts on any of it."""
    say(json.dumps(msgspec.to_builtins(value)))


def duration(text: str, flag: str) -> int:
    """Milliseconds. A bare number is seconds."""
    if not (found := _DURATION.fullmatch(text.strip().lower())):
        raise InvalidError(f"{flag} takes a time such as 90s, 10m or 2h, not {text!r}.")
    return round(float(found[1]) * _UNITS[found[2][:1] or "s"])


def session_prefix(text: str) -> str:
    if len(text.strip()) < _SHORTEST_PREFIX:
        raise InvalidError(f"{text!r} is too short to name a session. `brain-sync --list` shows their ids.")
    return text.strip().lower()


def folder_path(text: str) -> str:
    """Absolute, with links left as they are: a folder that is gone cannot be resolved."""
    if re.match(r"[A-Za-z]:[\\/]", text):  # a transcript that came from Windows
        return text
    return os.path.abspath(Path(text).expanduser())  # noqa: PTH100


def make_job(
    config: Config,
    *,
    endpoint: str | None = None,
    repository: list[str] | None = None,
    machine: str | None = None,
    visibility: str | None = None,
    source: list[str] | None = None,
    since: str | None = None,
    until: str | None = None,
    exclude_subagents: bool = False,
    exclude_archived: bool = False,
    exclude: list[str] | None = None,
    folder_map: list[str] | None = None,
    delay: str | None = None,
) -> Job:
    """Naming a scope starts a new job. Otherwise the flags adjust the last one for this server."""
    url, last = chosen_url(endpoint, config), config.last_job
    job = last if last and last.endpoint == url and not repository and machine is None else Job(endpoint=url)
    if machine is not None and not machine.strip():
        raise InvalidError("--machine needs a name, such as laptop.")
    given: dict[str, Any] = {
        "repositories": Scope.of(name for names in repository or () for name in names.split(",")).patterns,
        "machine": (machine or "").strip(),
        "visibility": (visibility or "").strip(),
        "sources": _sources(source or []),
        "since": since and times.parse(since, "--since", local=True),
        "until": until and times.parse(until, "--until", end_of_day=True, local=True),
        "exclude_subagents": exclude_subagents,
        "exclude_archived": exclude_archived,
        "excluded_sessions": tuple(map(session_prefix, exclude or ())),
        "folder_map": tuple(map(_mapping, folder_map or ())),
    }
    job = msgspec.structs.replace(job, **{name: value for name, value in given.items() if value})
    if job.since and job.until and job.since > job.until:
        raise InvalidError("--since is after --until, which leaves nothing. Swap them.")
    return job if delay is None else msgspec.structs.replace(job, delay=duration(delay, "--delay"))


def _sources(spellings: list[str]) -> tuple[str, ...]:
    names = tuple(source_name(name) for names in spellings for name in names.split(","))
    known = [source.NAME for source in SOURCES]
    if unknown := [name for name in names if name not in (*known, "all")]:
        raise InvalidError(
            f"--source {unknown[0]!r} is not an agent that Brain reads. Use {', '.join(known)}."
        )
    return tuple(known) if "all" in names else names


def _mapping(text: str) -> tuple[str, str]:
    folder, _, repository = text.rpartition("=")
    if not folder or repository.strip().endswith("*"):
        raise InvalidError(
            f"--map takes FOLDER=REPOSITORY, such as ~/old/api=github.com/acme/api, not {text!r}."
        )
    return folder_path(folder), scope_pattern(repository)
