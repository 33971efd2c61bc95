"""`note_progress`: record something between checkpoints."""

from brain_server.services.caller_services import Services
from brain_server.store.records import Content
from brain_server.tools.toolkit import Agent, Project, RecordedAt, WriteId, moment, tool
from brain_sync.format.replies import Receipt


@tool(
    "Note a finding, dead end, answer or change of plan between checkpoints.",
    level="append",
    effect="adds",
)
def note_progress(
    services: Services,
    project: Project,
    text: str,
    branch: str = "",
    agent: Agent = "",
    recorded_at: RecordedAt = "",
    write_id: WriteId = "",
) -> Receipt:
    content = Content(text=text, branch=branch, agent=agent)
    return services.write("note", project, content, moment(recorded_at, "brain/recordedAt"), write_id)
