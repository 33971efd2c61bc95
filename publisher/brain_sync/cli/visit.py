"""What the commands that call Brain's tools share: where the person stands, and how a reply is shown."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from brain_sync.cli.options import print_json
from brain_sync.client.connection import Connection
from brain_sync.client.tools import Client
from brain_sync.config import load_config
from brain_sync.endpoint import find_endpoint
from brain_sync.format import protocol, times
from brain_sync.format.errors import InvalidError, RefusedError
from brain_sync.format.replies import Briefing, Record
from brain_sync.format.text import one_line
from brain_sync.hosts.place import Place
from brain_sync.terminal import say

RepositoryOption = Annotated[
    list[str] | None,  # a list, as `brain-sync --repository NAME resume` passes one on
    typer.Option("--repository", "--project", metavar="NAME", help="Default: the one that you stand in."),
]
BranchOption = Annotated[
    str | None, typer.Option("--branch", metavar="NAME", help="Default: the one that is checked out.")
]
BudgetOption = Annotated[
    int, typer.Option("--budget", metavar="TOKENS", help="The longest reply, at 4 characters a token.")
]
EverywhereOption = Annotated[bool, typer.Option("--all", help="Cover every repository.")]
WordsArgument = Annotated[
    list[str], typer.Argument(metavar="TEXT", help="The words, or - to read them from stdin.")
]


class Visit(NamedTuple):
    """A Brain, and the repository to ask it about."""

    brain: Client
    project: str
    place: Place
    hello: protocol.Hello


def whereabouts(named: list[str] | None) -> tuple[str | None, Place]:
    """The repository that was named, if one was, and the checkout as far as it bears on that."""
    if named and len(named) > 1:
        raise InvalidError("This command works on one repository. Give --repository once.")
    repository = named[0] if named else None
    place = Place.of(str(Path.cwd()))
    if repository and not place.is_in(repository):
        place = Place(place.folder, place.folder)  # this checkout's branch says nothing about that one
    return repository, place


@contextmanager
def visiting(endpoint: str | None, named: list[str] | None, *, anywhere: bool = False) -> Iterator[Visit]:
    """With `anywhere`, a folder that this Brain does not cover gives no project, rather than an error."""
    found = find_endpoint(endpoint, load_config())
    repository, place = whereabouts(named)
    with Connection(found) as connection:
        hello = connection.hello()
    try:
        project = place.project(hello) if repository is None else repository
    except (InvalidError, RefusedError):
        if not anywhere:
            raise
        project = ""
    with Client(found.url, token=found.token) as brain:
        yield Visit(brain, project, place, hello)


def typed_text(words: list[str]) -> str:
    """The words of a command line, or for `-` all of stdin."""
    return sys.stdin.buffer.read().decode("utf-8-sig", "replace") if words == ["-"] else " ".join(words)


def record_line(record: Record) -> str:
    """A record as one row of a list."""
    kind = record.kind if record.status == "current" else f"{record.kind} ({record.status})"
    day = local_day(record.recorded_at)
    return f"  {record.record_id}  {day}  {record.author}  {kind}: {one_line(record.text, 400)}"


def local_day(moment: str) -> str:
    """The day of a moment in a reply, on this machine's calendar."""
    return times.local_day(times.parse(moment, "A date in the server's reply"))


def local_moment(moment: str) -> str:
    """As `local_day`, with the time on this machine's clock."""
    at = times.parse(moment, "A date in the server's reply")
    return f"{times.local_day(at)} {times.local_time(at)}"


def show_briefing(briefing: Briefing, as_json: bool) -> None:
    """With its signals and its anchor."""
    if as_json:
        print_json(briefing)
    else:
        signals = ", ".join(briefing.signals) or "none"
        say(f"{briefing.markdown.rstrip()}\n\nSignals: {signals}. Anchor: {briefing.anchor}")


def show_markdown(briefing: Briefing, as_json: bool) -> None:
    """With nothing beside it, so that it can be piped or pasted."""
    if as_json:
        print_json(briefing)
    else:
        say(briefing.markdown.rstrip())
