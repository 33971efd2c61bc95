"""Asking Brain from a terminal, about the repository and branch that you stand in."""

from collections.abc import Iterator
from typing import Annotated

import typer

from brain_sync.cli.options import EndpointOption, JsonOption, SinceOption, UntilOption, print_json
from brain_sync.cli.visit import (
    BranchOption,
    RepositoryOption,
    WordsArgument,
    local_day,
    record_line,
    show_briefing,
    typed_text,
    visiting,
)
from brain_sync.format import times
from brain_sync.format.replies import SearchReply
from brain_sync.format.text import NOTICE, one_line
from brain_sync.terminal import say

_Person = Annotated[str, typer.Option(metavar="LOGIN", help="Only this person's work.")]


def search(
    words: WordsArgument,
    repository: RepositoryOption = None,
    everywhere: Annotated[bool, typer.Option("--all", help="Search every repository.")] = False,
    person: _Person = "",
    agent: Annotated[str, typer.Option("--source", metavar="AGENT", help="claude, codex or cursor.")] = "",
    branch: Annotated[str, typer.Option(metavar="NAME", help="Only this branch. Default: all.")] = "",
    file: Annotated[str, typer.Option(metavar="PATH", help="Only sessions that read or edited it.")] = "",
    since: SinceOption = None,
    until: UntilOption = None,
    limit: Annotated[int, typer.Option(metavar="N", help="Sessions to show.")] = 10,
    endpoint: EndpointOption = None,
    as_json: JsonOption = False,
) -> None:
    """Search chats and records: this repository's, or all of them when you stand in none."""
    with visiting(endpoint, [""] if everywhere else repository, anywhere=True) as here:
        reply = here.brain.search(
            typed_text(words),
            repository=here.project,
            person=person,
            source=agent,
            branch=branch,
            file=file and here.place.relative(file),
            since=times.typed(since, "--since"),
            until=times.typed(until, "--until", end_of_day=True),
            limit=limit,
        )
    if as_json:
        print_json(reply)
    else:
        say("\n".join(_found(reply, here.project)))


def resume(
    repository: RepositoryOption = None,
    branch: BranchOption = None,
    all_branches: Annotated[bool, typer.Option("--all-branches", help="Leave no branch out.")] = False,
    person: _Person = "",
    since: Annotated[str, typer.Option(metavar="ANCHOR", help="Only what changed after that briefing.")] = "",
    budget: Annotated[int, typer.Option(metavar="TOKENS", help="150 is a brief.")] = 4000,
    endpoint: EndpointOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show where work on this branch stopped."""
    with visiting(endpoint, repository) as here:
        branch = "" if all_branches else here.place.branch if branch is None else branch
        briefing = here.brain.resume(here.project, branch=branch, person=person, since=since, budget=budget)
    show_briefing(briefing, as_json)


def tried(
    words: WordsArgument,
    repository: RepositoryOption = None,
    endpoint: EndpointOption = None,
    as_json: JsonOption = False,
) -> None:
    """Ask whether an approach has already failed for someone, in any repository."""
    with visiting(endpoint, repository, anywhere=True) as here:
        show_briefing(here.brain.before_you_try(typed_text(words), project=here.project), as_json)


def why(
    file: Annotated[str, typer.Argument(help="A path from here, or the tail of one.")],
    repository: RepositoryOption = None,
    endpoint: EndpointOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the decisions, dead ends and chats behind a file."""
    with visiting(endpoint, repository) as here:
        show_briefing(here.brain.why(here.place.relative(file), project=here.project), as_json)


def _found(reply: SearchReply, project: str) -> Iterator[str]:
    yield f"{NOTICE} Searched {project or 'every repository'}."
    for session in reply.sessions:
        facts = (
            local_day(session.ended_at),
            session.person,
            session.source,
            session.repository,
            session.git_branch,
        )
        yield f"\n{one_line(session.title, 100)}"
        yield f"  {one_line(', '.join(filter(None, facts)), 300)}\n  {session.url or session.session_id}"
        yield from (f"    #{hit.seq} {hit.role}: {one_line(hit.text, 400)}" for hit in session.hits)
    if reply.records:
        yield "\nRecords"
        yield from map(record_line, reply.records)
    if reply.note:
        yield f"\n{reply.note}"
