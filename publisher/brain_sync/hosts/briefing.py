"""What a start hook tells an agent: where its work stopped, or else the repository's short manual."""

from collections.abc import Callable

from brain_sync.client import rpc
from brain_sync.client.connection import Connection
from brain_sync.config import load_config
from brain_sync.endpoint import find_endpoint
from brain_sync.format.errors import InvalidError, OutdatedError, RefusedError
from brain_sync.format.replies import Briefing, Signal
from brain_sync.format.text import NOTICE
from brain_sync.hosts.events import Event
from brain_sync.hosts.hook_state import claim_start
from brain_sync.hosts.output import render, size_for
from brain_sync.hosts.place import Place

_RESUME_BUDGET = 2000  # tokens
_MANUAL_BUDGET = 700
_ROOM = 9_000  # what an agent's limit leaves for the briefing itself


def start_output(event: Event, via: str, address: str | None) -> str:
    """What to print as a session starts, which is nothing when there is nothing to tell."""
    endpoint = find_endpoint(address, load_config())
    if event.session and not claim_start(f"{endpoint.url} {event.session}", via):
        return ""
    try:
        with Connection(endpoint, hook="start") as connection:
            text = _briefing(connection, event, via)
    except OutdatedError as error:  # the timer fails in the same way, where nobody sees it
        warning = f"Brain gets no chats from this machine, and gives it no briefings. {error}"
        text = f"{NOTICE}\nThe user may not know this yet: {warning}"
        return render(text, "brain-briefing", event, via, warning=warning)
    return text and render(text, "brain-briefing", event, via)


def _briefing(connection: Connection, event: Event, via: str) -> str:
    hello = connection.hello()
    for place in map(Place.of, event.folders):
        try:
            project = place.project(hello)
        except (InvalidError, RefusedError):  # most folders are none of this Brain's business
            continue
        return _related_work_or_manual(connection, project, place.branch, event.session, via)
    return ""


def _related_work_or_manual(connection: Connection, project: str, branch: str, session: str, via: str) -> str:
    meta = {rpc.SESSION: session, rpc.RELATED_ONLY: True}

    def resume(budget: int) -> Briefing:
        arguments = {"project": project, "branch": branch, "budget": budget}
        return connection.call("resume", arguments, Briefing, meta)

    def manual(budget: int) -> Briefing:
        return connection.call("manual", {"project": project, "budget": budget}, Briefing, meta)

    return _fitted(resume, _RESUME_BUDGET, via) or _fitted(manual, _MANUAL_BUDGET, via)


def _fitted(ask: Callable[[int], Briefing], budget: int, via: str) -> str:
    """Asked for again if it is too large: the server knows what matters least, and a cut does not."""
    briefing = ask(budget)
    if Signal.NO_RECORD in briefing.signals:
        return ""
    size = size_for(via, briefing.markdown)
    if size > _ROOM:
        briefing = ask(len(briefing.markdown) // 4 * _ROOM // size)
    return briefing.markdown
