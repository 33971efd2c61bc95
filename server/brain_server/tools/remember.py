"""`remember`: save something that lasts."""

from typing import Annotated

from msgspec import Meta

from brain_server.services.caller_services import Services
from brain_server.store.records import Content
from brain_server.tools.toolkit import Agent, RecordedAt, moment, tool
from brain_sync.format.replies import MemoryKind, Receipt


@tool(
    "Save one lasting fact, decision with its reason, or owner, naming its subject. A preference is private.",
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
    agent: Agent = "",
    recorded_at: RecordedAt = "",
) -> Receipt:
    content = Content(text=text, tags=tags, supersedes=supersedes, agent=agent)
    return services.write(kind, project, content, moment(recorded_at, "brain/recordedAt"))
