"""`blame`."""

from typing import Annotated

from msgspec import Meta

from brain_server.links import session_link
from brain_server.memory.briefings import why as old
from brain_server.services.caller_services import Services
from brain_server.tools.toolkit import tool
from brain_sync.format import times
from brain_sync.format.replies import BlameReply, LineRun


@tool(
    """
    The chat that wrote each line of a file. It is for programs, and is left out of the list.
    """,
    question="file",
    listed=False,
)
def blame(
    services: Services, file: str, code: Annotated[str, Meta(description="Its text")], project: str = ""
) -> BlameReply:
    runs = services.ask(old.blame, file, code, project)
    sessions = services.shown_sessions([run.source.session for run in runs])
    return BlameReply(
        runs=[
            LineRun(
                first=run.first,
                last=run.last,
                session=session,
                seq=run.source.seq,
                timestamp=times.iso(run.source.at),
                url=services.settings.base_url + session_link(session.session_id, run.source.seq),
            )
            for run, session in zip(runs, sessions, strict=True)
        ]
    )
