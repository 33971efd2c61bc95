"""The repositories, and the page on which someone catches up with one."""

from fastapi import APIRouter, Response

from brain_server.memory.briefing import Briefing, Kind
from brain_server.store.sessions import Filters
from brain_server.web import charts
from brain_server.web.briefings import Block, blocks
from brain_server.web.errors import PageRoute
from brain_server.web.visitor import Visiting
from brain_sync.format import times
from brain_sync.format.errors import InvalidError

router = APIRouter(route_class=PageRoute)

_SESSIONS = 6
_RECENT = 14 * times.DAY


@router.get("/repositories")
def repositories(visitor: Visiting) -> Response:
    services = visitor.services
    latest_first = sorted(services.sessions.tallies("repository"), key=lambda tally: -tally.ended_at)
    tallies = {tally.name: tally for tally in latest_first}
    return visitor.page(
        "repositories",
        names=[*tallies, *(name for name in services.names.known_repositories() if name not in tallies)],
        tallies=tallies,
        health={one.repository: one for one in services.health()},
    )


@router.get("/repository")
def repository(visitor: Visiting) -> Response:
    services, name = visitor.services, visitor.repository("name")
    if not name:
        raise InvalidError("This page needs a repository, as `?name=github.com/acme/api`.")
    # Counted back from its last activity, so that a quiet repository's page still tells what was done.
    since = times.day(max(visitor.latest_activity(name) - _RECENT, 0))
    resumed, digest = services.resume(name), services.digest(name, since=since)
    handoff = [block for block in blocks(resumed) if block.section.source]
    _leave_out_what_stands_above(digest, handoff)
    known = blocks(services.overview(name))
    sessions = Filters(name, include_subagents=False)
    ends = [span.ended_at for span in services.sessions.spans(sessions)]
    return visitor.page(
        "repository",
        name=name,
        since=since,
        handoff=handoff,
        signals=resumed.signals,
        digest=blocks(digest),
        conflicts=[block for block in known if block.quotes[0].item.kind is Kind.CONFLICT],
        standing={block.section.heading: block for block in known},
        health=next((one for one in services.health() if one.repository == name), None),
        session_count=len(ends),
        activity=charts.activity(ends) if ends else None,
        sessions=services.browse(sessions, _SESSIONS).sessions,
    )


def _leave_out_what_stands_above(digest: Briefing, handoff: list[Block]) -> None:
    """The page has shown the leading checkpoint in full, and the conflicts."""
    shown = {source.id for block in handoff if (source := block.section.source) and source.is_record}
    for section in digest.sections:
        section.items = [
            item
            for item in section.items
            if item.kind is not Kind.CONFLICT and not (item.source and item.source.id in shown)
        ]
