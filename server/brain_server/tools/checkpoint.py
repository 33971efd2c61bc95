"""`checkpoint`: save where a task stands."""

from typing import Annotated

from msgspec import Meta

from brain_server.services.caller_services import Services
from brain_server.store.records import Content
from brain_server.tools.toolkit import Agent, Project, RecordedAt, WriteId, moment, tool
from brain_sync.format.replies import Receipt


@tool(
    """
    Save where a task stands, so that anyone can pick it up without this chat: after a step, before you stop,
    for a handoff. `done` closes it.
    """,
    level="append",
    effect="adds",
)
def checkpoint(
    services: Services,
    project: Project,
    task: Annotated[str, Meta(description="One line, worded as last time")],
    state: Annotated[str, Meta(description="What works, and what does not yet")] = "",
    decisions: Annotated[tuple[str, ...], Meta(description="Each with its reason")] = (),
    failed: Annotated[tuple[str, ...], Meta(description="What was tried, and why it failed")] = (),
    next: Annotated[str, Meta(description="The very next step")] = "",
    open_questions: tuple[str, ...] = (),
    files: tuple[str, ...] = (),
    branch: str = "",
    handoff_to: Annotated[str, Meta(description="A person or agent")] = "",
    done: bool = False,
    agent: Agent = "",
    recorded_at: RecordedAt = "",
    write_id: WriteId = "",
) -> Receipt:
    content = Content(
        task=task,
        state=state,
        decisions=decisions,
        failed=failed,
        next=next,
        open_questions=open_questions,
        files=files,
        branch=branch,
        handoff_to=handoff_to,
        done=done,
        agent=agent,
    )
    return services.write("checkpoint", project, content, moment(recorded_at, "brain/recordedAt"), write_id)
