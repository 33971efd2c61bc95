"""`brain-sync forget`: taking back what was published."""

from collections.abc import Iterator
from typing import Annotated

import msgspec
import typer

from brain_sync.cli.options import (
    EndpointOption,
    JsonOption,
    RepositoriesOption,
    SinceOption,
    UntilOption,
    YesOption,
    print_json,
)
from brain_sync.cli.visit import local_day
from brain_sync.client.connection import Connection
from brain_sync.config import Job, load_config
from brain_sync.endpoint import find_endpoint
from brain_sync.format import protocol, times
from brain_sync.format.errors import BrainError, InvalidError
from brain_sync.format.protocol import ForgetReply, ForgetRequest
from brain_sync.format.sessions import DOCUMENT
from brain_sync.format.text import one_line
from brain_sync.publish import state
from brain_sync.publish.document_ids import PublishedDocuments
from brain_sync.publish.documents import id_of_file
from brain_sync.publish.syncing import stored_sessions
from brain_sync.terminal import confirm, say, warn

_TIMEOUT = 600  # seconds; a person's whole history may be selected


def forget(
    session: Annotated[
        str, typer.Argument(help="A sessionId, a session's own id or its start, or a document's path.")
    ] = "",
    repository: RepositoriesOption = None,
    since: SinceOption = None,
    until: UntilOption = None,
    person: Annotated[
        str,
        typer.Option(metavar="LOGIN", help="This person's sessions and records. Another's takes an admin."),
    ] = "",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be forgotten.")] = False,
    yes: YesOption = False,
    endpoint: EndpointOption = None,
    as_json: JsonOption = False,
) -> None:
    """Take published sessions back, for good: one, yours by repository and date, or a person's."""
    if session and (repository or since or until or person):
        raise InvalidError("Name either one session, or a selection by repository, date or person.")
    selection = ForgetRequest(
        repositories=repository or [],
        since=times.typed(since, "--since") or "",
        until=times.typed(until, "--until", end_of_day=True) or "",
        person=person,
    )
    show = warn if as_json else say
    with Connection(find_endpoint(endpoint, load_config()), timeout=_TIMEOUT) as connection:
        requests = _requests_for(session, connection) if session else [selection]
        previews = [connection.ask(protocol.FORGET, request, ForgetReply) for request in requests]
        reply = _combined(previews)
        for line in _listing(reply):
            show(line)
        is_forgetting = bool(_ids(reply)) and not dry_run
        if is_forgetting:
            if not yes and not confirm(f"Forget {reply}? This cannot be undone."):
                raise BrainError("Nothing was forgotten.")
            for request, preview in zip(requests, previews, strict=True):
                request.confirmed = _ids(preview)
            reply = _combined([connection.ask(protocol.FORGET, request, ForgetReply) for request in requests])
            state.note_forgotten([found.uuid for found in reply.sessions])

    if as_json:
        print_json({"forgotten": is_forgetting} | msgspec.structs.asdict(reply))
    elif is_forgetting:
        say(f"Forgot {reply}: hidden now, and erased within the hour.")
        say("No sync brings them back. Backups and exports that were already made still hold them.")
    elif _ids(reply):
        say(f"A dry run: {reply} would be forgotten, and nothing was.")
    else:
        say("No published session matches.")
    if reply.forks:
        show(f"These forks hold some of the same text: {', '.join(reply.forks)}")


def _requests_for(name: str, connection: Connection) -> list[ForgetRequest]:
    """A file stands for its document in each repository that it was added to."""
    file = id_of_file(name)
    if not file:
        return [ForgetRequest(session=name)]
    published = PublishedDocuments(stored_sessions(connection, Job(), DOCUMENT), connection.hello())
    uuids = [copy.uuid for copy in published.copies(file)]
    return [ForgetRequest(session=uuid) for uuid in uuids or [file]]


def _combined(replies: list[ForgetReply]) -> ForgetReply:
    return ForgetReply(
        sessions=[session for reply in replies for session in reply.sessions],
        forks=[fork for reply in replies for fork in reply.forks],
        records=[record for reply in replies for record in reply.records],
    )


def _ids(reply: ForgetReply) -> list[str]:
    return [*(found.session_id for found in reply.sessions), *(found.record_id for found in reply.records)]


def _listing(reply: ForgetReply) -> Iterator[str]:
    for found in reply.sessions:
        title = one_line(f"{'(subagent) ' * found.is_subagent}{found.title}", 100)
        repository = one_line(found.repository, 100) or "(a repository that you can no longer read)"
        yield f"{found.session_id}  {local_day(found.ended_at)}  {found.person}  {repository}  {title}"
    for record in reply.records:
        columns = (
            record.record_id,
            local_day(record.recorded_at),
            record.author,
            one_line(record.project, 100),
        )
        yield f"{'  '.join(filter(None, columns))}  ({record.kind}) {record.gist}".rstrip()
