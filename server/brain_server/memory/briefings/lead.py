"""Which checkpoint `resume` leads with, when many people share a branch."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

from brain_server.memory.items import on_branch, order
from brain_server.memory.ledger import View
from brain_server.store.records import StoredRecord
from brain_sync.format.sessions import source_name

_RECENT_RECORDS = 500


@dataclass(frozen=True)
class Request:
    project: str
    branch: str
    names: frozenset[str]  # in lower case, of the person or agent whose work is wanted
    after: int  # a log position, or 0 for everything

    def is_for(self, person: str) -> bool:
        spelled = person.casefold().removeprefix("@")
        if spelled in self.names or source_name(spelled) in map(source_name, self.names):
            return True
        # Two logins at different domains are two people, whatever comes before the `@`.
        return spelled.partition("@")[0] in self.names and not any("@" in name for name in self.names)


def choose(view: View, request: Request) -> StoredRecord | None:
    """The one handed to them, else their own, else the latest. A finished task leads only if none is open."""
    shelf = view.team.shelf
    tasks = shelf.tasks[request.project]

    def latest(wanted: Callable[[StoredRecord], object]) -> StoredRecord | None:
        return next((one for one in tasks.open(request.branch, wanted) if not shelf.superseders(one)), None)

    named = {person for person in tasks.people if request.is_for(person)}
    handed = latest(lambda one: one.content.handoff_to in named) if named else None
    own = latest(lambda one: one.author in named) if named else None
    agent = _usual_agent(view, request)
    if agents := {person for person in tasks.people if source_name(person) == agent}:
        to_agent = latest(lambda one: one.content.handoff_to in agents)
        own = max(filter(None, (own, to_agent)), key=order, default=None)
    exact = latest(lambda one: one.content.branch == request.branch) if request.branch else None
    choices = [one for one in (handed, own, exact, latest(bool)) if one]
    choices.sort(key=lambda one: bool(request.branch) and one.content.branch != request.branch)
    closed = (
        one for one in reversed(tasks.checkpoints) if one.content.done and on_branch(one, request.branch)
    )
    return choices[0] if choices else next(closed, None)


def _usual_agent(view: View, request: Request) -> str:
    """`resume` is not told which agent calls it, but the person's latest record says which they use."""
    recent = islice(reversed(view.team.shelf.timeline(None)), _RECENT_RECORDS)
    agents = (record.content.agent for record in recent if record.author in request.names)
    return source_name(next(filter(None, agents), ""))
