"""`blame`: the session that wrote each run of a file's lines."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from brain_server.links import session_link
from brain_server.memory.knowledge import Knowledge
from brain_server.search.lines import LineSource
from brain_server.services.caller_services import Services
from brain_server.tools.toolkit import tool
from brain_sync.format import times
from brain_sync.format.replies import BlameReply, LineRun


@dataclass
class _Run:
    """Lines that follow each other and came from one session, counted from 1."""

    first: int
    last: int
    source: LineSource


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
    """The runs in order. Lines that no session surely wrote are in none."""
    runs = services.ask(_runs, file, code, project)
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


def _runs(knowledge: Knowledge, file: str, code: str, project: str) -> list[_Run]:
    sources = knowledge.searcher.authors(knowledge.view, code, file, knowledge.of(project).project)
    writers = {index + 1: source for source in sources if source.wrote for index in source.lines}
    runs: list[_Run] = []
    for number, source in sorted(writers.items()):
        if runs and runs[-1].last == number - 1 and runs[-1].source.session.id == source.session.id:
            runs[-1].last = number
        else:
            runs.append(_Run(number, number, source))
    return runs
