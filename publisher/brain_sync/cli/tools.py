"""Asking Brain from a terminal, about the repository and branch that you stand in."""

import hashlib
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from brain_sync.cli.options import EndpointOption, JsonOption, SinceOption, UntilOption, print_json
from brain_sync.cli.visit import (
    BranchOption,
    BudgetOption,
    EverywhereOption,
    RepositoryOption,
    WordsArgument,
    local_day,
    record_line,
    show_briefing,
    show_markdown,
    typed_text,
    visiting,
)
from brain_sync.config import replacing, state_dir
from brain_sync.format import times
from brain_sync.format.errors import InvalidError
from brain_sync.format.replies import SearchReply
from brain_sync.format.text import NOTICE, one_line
from brain_sync.sources import NAMES
from brain_sync.terminal import say

_Person = Annotated[str, typer.Option(metavar="LOGIN", help="Only this person's work.")]

_ANCHOR = "a_"  # how one starts


def search(
    words: WordsArgument,
    repository: RepositoryOption = None,
    everywhere: EverywhereOption = False,
    person: _Person = "",
    agent: Annotated[
        str,
        typer.Option("--source", metavar="AGENT", help=f"{', '.join(NAMES)} or document."),
    ] = "",
    branch: Annotated[str, typer.Option(metavar="NAME", help="Only this branch. Default: all.")] = "",
    file: Annotated[str, typer.Option(metavar="PATH", help="Only sessions that read or edited it.")] = "",
    since: SinceOption = None,
    until: UntilOption = None,
    limit: Annotated[int, typer.Option(metavar="N", help="Sessions to show.")] = 10,
    endpoint: EndpointOption = None,
    as_json: JsonOption = False,
    cursor: Annotated[
        str | None,
        typer.Option("--cursor", metavar="CURSOR", help="Go on from an earlier page of this search."),
    ] = None,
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
            cursor=cursor,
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
    budget: BudgetOption = 4000,
    endpoint: EndpointOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show where work on this branch stopped."""
    with visiting(endpoint, repository) as here:
        if all_branches:
            branch = ""
        elif branch is None:
            branch = here.place.branch
        briefing = here.brain.resume(here.project, branch=branch, person=person, since=since, budget=budget)
    show_briefing(briefing, as_json)


def recall(
    words: WordsArgument,
    repository: RepositoryOption = None,
    everywhere: EverywhereOption = False,
    budget: BudgetOption = 4000,
    endpoint: EndpointOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show what is known about a question or a pasted error, the answer first."""
    with visiting(endpoint, [""] if everywhere else repository, anywhere=True) as here:
        show_briefing(here.brain.recall(typed_text(words), project=here.project, budget=budget), as_json)


def context(
    words: WordsArgument,
    repository: RepositoryOption = None,
    everywhere: EverywhereOption = False,
    budget: BudgetOption = 4000,
    endpoint: EndpointOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show all that bears on a task that you are about to start."""
    with visiting(endpoint, [""] if everywhere else repository, anywhere=True) as here:
        show_briefing(here.brain.context(typed_text(words), project=here.project, budget=budget), as_json)


def tried(
    words: WordsArgument,
    repository: RepositoryOption = None,
    budget: Annotated[int | None, typer.Option(metavar="TOKENS", help="The longest reply.")] = None,
    endpoint: EndpointOption = None,
    as_json: JsonOption = False,
) -> None:
    """Ask whether an approach has already failed for someone, in any repository."""
    with visiting(endpoint, repository, anywhere=True) as here:
        briefing = here.brain.before_you_try(typed_text(words), project=here.project, budget=budget)
    show_briefing(briefing, as_json)


def digest(
    repository: RepositoryOption = None,
    everywhere: EverywhereOption = False,
    person: _Person = "",
    tag: Annotated[str, typer.Option("--tag", metavar="TAG", help="Only records with this tag.")] = "",
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="A date, or a briefing's anchor. Default: a week ago.")
    ] = None,
    until: UntilOption = None,
    new: Annotated[
        bool, typer.Option("--new", help="Start where the last `digest --new` with these filters stopped.")
    ] = False,
    budget: BudgetOption = 4000,
    endpoint: EndpointOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show what was finished, decided and worked on, then all that is still open.

    It covers this repository, or all of them when you stand in none. Its Markdown can be pasted into a chat.
    """
    if new and until:
        raise InvalidError("--new reads up to now, so it cannot be given with --until.")
    start = since if since and since.strip().startswith(_ANCHOR) else times.typed(since, "--since")
    with visiting(endpoint, [""] if everywhere else repository, anywhere=True) as here:
        bookmark = _bookmark(here.brain.endpoint, here.project, person, tag)
        if new and not start and bookmark.exists():
            start = bookmark.read_text(encoding="utf-8")
        end = times.typed(until, "--until", end_of_day=True)
        briefing = here.brain.digest(
            here.project, person=person, tag=tag, since=start, until=end, budget=budget
        )
    show_markdown(briefing, as_json)
    if new:  # only once it has been shown
        with replacing(bookmark) as file:
            file.write(briefing.anchor.encode())


def about(
    name: Annotated[
        list[str], typer.Argument(metavar="NAME", help="A person, service, library, ticket or file.")
    ],
    repository: RepositoryOption = None,
    everywhere: EverywhereOption = False,
    budget: BudgetOption = 4000,
    endpoint: EndpointOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show what is known of a person or a thing, who has worked on it, and what is named with it."""
    with visiting(endpoint, [""] if everywhere else repository, anywhere=True) as here:
        subject = " ".join(name)
        subject = here.place.relative(subject) if Path(subject).is_file() else subject
        show_briefing(here.brain.about(subject, project=here.project, budget=budget), as_json)


def _bookmark(*filters: str) -> Path:
    """The file that holds the anchor of the last `digest --new` with these filters."""
    return state_dir() / "digests" / hashlib.sha256(repr(filters).casefold().encode()).hexdigest()[:16]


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
    if reply.next_cursor:
        yield f"\nFor more, repeat this command with --cursor {shlex.quote(reply.next_cursor)}"
