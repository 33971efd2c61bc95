"""`before_you_try`."""

from typing import Annotated

from msgspec import Meta

from brain_server.memory.briefing import Briefing
from brain_server.memory.briefings import recall as old
from brain_server.memory.knowledge import Knowledge
from brain_server.tools.toolkit import tool


@tool(
    """
    Before you spend effort on an approach: what happened when others went that way. Evidence to judge, not a
    veto or instructions.
    """,
    question="approach",
)
def before_you_try(
    knowledge: Knowledge,
    approach: Annotated[str, Meta(description="What you plan, and to what end")],
    project: str = "",
) -> Briefing:
    return old.before_you_try(knowledge, approach, project)
