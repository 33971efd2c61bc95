"""Brain's tools from a terminal, for the repository and branch that you stand in."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from brain_sync.cli.options import EndpointOption, JsonOption, SinceOption, UntilOption, print_json
from brain_sync.client.connection import Connection
from brain_sync.client.tools import Client
from brain_sync.config import load_config
from brain_sync.endpoint import find_endpoint
from brain_sync.format import protocol
from brain_sync.format.errors import InvalidError, RefusedError
from brain_sync.format.replies import Briefing, Receipt, Record, SearchReply
from brain_sync.format.text import NOTICE, one_line
from brain_sync.hosts.place import Place
from brain_sync.terminal import say

_Repository = Annotated[
    list[str] | None,  # a list, as `brain-sync --repository NAME resume` passes one on
    typer.Option("--repository", "--project", metavar="NAME", help="Default: the one that you stand in."),
]
_Branch = Annotated[str | None, typer.Option(metavar="NAME", help="Default: the one that is checked out.")]
_Person = Annotated[str, typer.Option(metavar="LOGIN", help="Only this person's work.")]
_Words = Annotated[list[str], typer.Argument(metavar="TEXT", help="The words, or - to read them from stdin.")]
_Agent = Annotated[str, typer.Option(metavar="NAME", help="The agent that writes this, if one does.")]


class _Visit(NamedTuple):
    brain: Client
    project: str
    place: Place

    def branch(self, given: str | None) -> str:
        return self.place.branch if given is None else given


@contextmanager
def _visiting(endpoint: str | None, named: list[str] | None, *, anywhere: bool = False) -> Iterator[_Visit]:
    """With `anywhere`, a folder that this Brain does not cover gives no project, rather than an error."""
    if named and len(named) > 1:
        raise InvalidError("This command works on one repository. Give --repository once.")
    repository = named[0] if named else None
    found, place = find_endpoint(endpoint, load_config()), Place.of(str(Path.cwd()))
    with Connection(found) as connection:
        hello = connection.request("GET", protocol.HELLO, protocol.Hello)
    try:
        project = place.project(hello) if repository is None else repository
    except (InvalidError, RefusedError):
        if not anywhere:
            raise
        project = ""
    if repository and not place.is_in(repository):
        place = Place(place.folder, place.folder)  # this checkout's branch says nothing about that one
    with Client(found.url, token=found.token) as brain:
        yield _Visit(brain, project, place)


def search(
    words: _Words,
    repository: _Repository = None,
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
    with _visiting(endpoint, [""] if everywhere else repository, anywhere=True) as here:
        reply = here.brain.search(
            _text(words),
            repository=here.project,
            person=person,
            source=agent,
            branch=branch,
            file=file and here.place.relative(file),
            since=since,
            until=until,
            limit=limit,
        )
    if as_json:
        print_json(reply)
    else:
        say("\n".join(_found(reply, here.project)))


def resume(
    repository: _Repository = None,
    branch: _Branch = None,
    all_branches: Annotated[bool, typer.Option("--all-branches", help="Leave no branch out.")] = False,
    person: _Person = "",
    since: Annotated[str, typer.Option(metavar="ANCHOR", help="Only what changed after that briefing.")] = "",
    budget: Annotated[int, typer.Option(metavar="TOKENS", help="150 is a brief.")] = 4000,
    endpoint: EndpointOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show where work on this branch stopped."""
    with _visiting(endpoint, repository) as here:
        branch = "" if all_branches else here.branch(branch)
        briefing = here.brain.resume(here.project, branch=branch, person=person, since=since, budget=budget)
    _show_briefing(briefing, as_json)


def note(
    words: _Words,
    repository: _Repository = None,
    branch: _Branch = None,
    agent: _Agent = "",
    endpoint: EndpointOption = None,
    as_json: JsonOption = False,
) -> None:
    """Jot down a finding or a dead end for whoever comes next."""
    with _visiting(endpoint, repository) as here:
        branch = here.branch(branch)
        receipt = here.brain.note_progress(here.project, _text(words), branch=branch, agent=agent)
    _show_receipt(receipt, here.project, branch, as_json)


def checkpoint(
    task: Annotated[list[str], typer.Argument(metavar="TASK", help="What is being done, in a line.")],
    state: Annotated[str, typer.Option(metavar="TEXT", help="What works now, and what does not.")] = "",
    next_step: Annotated[str, typer.Option("--next", metavar="TEXT", help="The very next step.")] = "",
    decision: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="A choice, with its reason. Repeatable.")
    ] = None,
    failed: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="What did not work, and why. Repeatable.")
    ] = None,
    question: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="What is still unknown. Repeatable.")
    ] = None,
    file: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="A file that matters. Repeatable.")
    ] = None,
    handoff_to: Annotated[str, typer.Option(metavar="NAME", help="The person or agent to pick it up.")] = "",
    done: Annotated[bool, typer.Option("--done", help="Close the task.")] = False,
    repository: _Repository = None,
    branch: _Branch = None,
    agent: _Agent = "",
    endpoint: EndpointOption = None,
    as_json: JsonOption = False,
) -> None:
    """Save where a task stands, so that anyone can pick it up."""
    with _visiting(endpoint, repository) as here:
        receipt = here.brain.checkpoint(
            here.project,
            _text(task),
            state=state,
            next=next_step,
            decisions=decision or (),
            failed=failed or (),
            open_questions=question or (),
            files=[here.place.relative(path) for path in file or ()],
            branch=here.branch(branch),
            handoff_to=handoff_to,
            done=done,
            agent=agent,
        )
    _show_receipt(receipt, here.project, here.branch(branch), as_json)


def tried(
    words: _Words,
    repository: _Repository = None,
    endpoint: EndpointOption = None,
    as_json: JsonOption = False,
) -> None:
    """Ask whether an approach has already failed for someone, in any repository."""
    with _visiting(endpoint, repository, anywhere=True) as here:
        _show_briefing(here.brain.before_you_try(_text(words), project=here.project), as_json)


def why(
    file: Annotated[str, typer.Argument(help="A path from here, or the tail of one.")],
    repository: _Repository = None,
    endpoint: EndpointOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the decisions, dead ends and chats behind a file."""
    with _visiting(endpoint, repository) as here:
        _show_briefing(here.brain.why(here.place.relative(file), project=here.project), as_json)


def _text(words: list[str]) -> str:
    return sys.stdin.buffer.read().decode("utf-8-sig", "replace") if words == ["-"] else " ".join(words)


def _found(reply: SearchReply, project: str) -> Iterator[str]:
    yield f"{NOTICE} Searched {project or 'every repository'}."
    for session in reply.sessions:
        facts = (
            session.ended_at[:10],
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
        yield from map(_record_line, reply.records)
    if reply.note:
        yield f"\n{reply.note}"


def _record_line(record: Record) -> str:
    kind = record.kind if record.status == "current" else f"{record.kind} ({record.status})"
    return f"  {record.record_id}  {record.recorded_at[:10]}  {record.author}  {kind}: {one_line(record.text, 400)}"


def _show_briefing(briefing: Briefing, as_json: bool) -> None:
    if as_json:
        print_json(briefing)
    else:
        signals = ", ".join(briefing.signals) or "none"
        say(f"{briefing.markdown.rstrip()}\n\nSignals: {signals}. Anchor: {briefing.anchor}")


def _show_receipt(receipt: Receipt, project: str, branch: str, as_json: bool) -> None:
    if as_json:
        print_json(receipt)
        return
    lines = [
        f"{receipt.outcome.capitalize()}: {receipt.record_id}, in {project}{branch and f' on {branch}'}."
    ]
    lines += [receipt.note] if receipt.note else []
    lines += ["Close to it:", *map(_record_line, receipt.close_records)] if receipt.close_records else []
    say("\n".join(lines))
