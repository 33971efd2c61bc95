"""`remember`: save something that lasts. With a quotation from a session, it is a lesson."""

from typing import Annotated

from msgspec import Meta

from brain_server.memory.lessons import quotation_in
from brain_server.services.caller_services import Services
from brain_server.store.records import Content
from brain_server.tools.toolkit import Agent, RecordedAt, WriteId, moment, tool
from brain_sync.format.errors import InvalidError
from brain_sync.format.replies import MemoryKind, Receipt


@tool(
    "Save one lasting fact, rule, decision or owner, naming its subject. A preference is private.",
    level="append",
    effect="adds",
)
def remember(
    services: Services,
    text: str,
    kind: MemoryKind = "fact",
    project: Annotated[str, Meta(description="Omit for team-wide")] = "",
    tags: tuple[str, ...] = (),
    supersedes: Annotated[str, Meta(description="The recordId it replaces")] = "",
    session_id: str = "",
    quote: Annotated[str, Meta(description="That session's exact words")] = "",
    agent: Agent = "",
    recorded_at: RecordedAt = "",
    write_id: WriteId = "",
) -> Receipt:
    """A lesson with no project takes its session's, and a correction takes that of what it corrects."""
    if bool(session_id.strip()) != bool(quote.strip()):
        raise InvalidError("A lesson needs both a sessionId and a quote from that session.")
    quotation = None
    if quote.strip():
        session = services.sessions.find(session_id, services.caller.actor)
        quotation = quotation_in(services.sessions, session, quote)
        if not project.strip() and not supersedes.strip():
            project = session.repository
    content = Content(text=text, tags=tags, supersedes=supersedes, agent=agent, quotation=quotation)
    return services.write(kind, project, content, moment(recorded_at, "brain/recordedAt"), write_id)
