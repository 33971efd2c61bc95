"""`note` and `checkpoint`: writing to Brain from a terminal, whether or not it is in reach."""

from collections.abc import Iterator
from typing import Annotated, Any

import typer

from brain_sync.cli.options import EndpointOption, JsonOption, print_json
from brain_sync.cli.visit import (
    BranchOption,
    RepositoryOption,
    WordsArgument,
    record_line,
    typed_text,
    whereabouts,
)
from brain_sync.client import outbox
from brain_sync.client.connection import Connection
from brain_sync.config import load_config
from brain_sync.endpoint import find_endpoint
from brain_sync.format.errors import UnavailableError
from brain_sync.format.replies import Receipt
from brain_sync.terminal import say, warn

_Agent = Annotated[str, typer.Option(metavar="NAME", help="The agent that writes this, if one does.")]


def note(
    words: WordsArgument,
    repository: RepositoryOption = None,
    branch: BranchOption = None,
    agent: _Agent = "",
    endpoint: EndpointOption = None,
    as_json: JsonOption = False,
) -> None:
    """Jot down a finding or a dead end for whoever comes next."""
    _write(
        "note_progress", {"text": typed_text(words), "agent": agent}, repository, branch, endpoint, as_json
    )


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
    repository: RepositoryOption = None,
    branch: BranchOption = None,
    agent: _Agent = "",
    endpoint: EndpointOption = None,
    as_json: JsonOption = False,
) -> None:
    """Save where a task stands, so that anyone can pick it up."""
    arguments = {
        "task": typed_text(task),
        "state": state,
        "next": next_step,
        "decisions": decision,
        "failed": failed,
        "openQuestions": question,
        "files": file and list(map(whereabouts(repository)[1].relative, file)),
        "handoffTo": handoff_to,
        "done": done,
        "agent": agent,
    }
    _write("checkpoint", arguments, repository, branch, endpoint, as_json)


def _write(
    tool: str,
    arguments: dict[str, Any],
    named: list[str] | None,
    branch: str | None,
    endpoint: str | None,
    as_json: bool,
) -> None:
    server = find_endpoint(endpoint, load_config())
    repository, place = whereabouts(named)
    branch = place.branch if branch is None else branch
    if repository is None:
        write = outbox.Write(tool, arguments | {"branch": branch}, place.folder, place.remotes)
    else:
        write = outbox.Write(tool, arguments | {"branch": branch, "project": repository})
    try:
        with Connection(server) as connection:
            hello = connection.hello()
            if earlier := outbox.send_waiting(connection, hello):
                warn(str(earlier))
            receipt = outbox.send(write, connection, hello)
    except UnavailableError as error:
        kept = outbox.keep(server.url, write)
        warn(str(error))
        if as_json:
            print_json({"outcome": "kept", "note": kept})
        else:
            say(kept)
        return
    if as_json:
        print_json(receipt)
    else:
        say("\n".join(_receipt_lines(receipt, write.project(hello), branch)))


def _receipt_lines(receipt: Receipt, project: str, branch: str) -> Iterator[str]:
    yield f"{receipt.outcome.capitalize()}: {receipt.record_id}, in {project}{branch and f' on {branch}'}."
    if receipt.note:
        yield receipt.note
    if receipt.close_records:
        yield "Close to it:"
        yield from map(record_line, receipt.close_records)
