"""The repositories, and the page on which someone catches up with one."""

from fastapi import APIRouter, Response

from brain_server.memory.briefing import Briefing, Kind
from brain_server.memory.manual import manual_of
from brain_server.memory.overview import overview
from brain_server.store.sessions import Filters
from brain_server.tools.digest import digest
from brain_server.tools.resume import resume
from brain_server.web import charts, clock
from brain_server.web.briefings import Block, presented
from brain_server.web.errors import PageRoute
from brain_server.web.visitor import Visiting
from brain_sync.format import times

router = APIRouter(route_class=PageRoute)

_SESSIONS = 6
_CHAPTERS = 4  # of the manual, with which the page begins
_CHAPTERS_TOLD_BELOW = ("Open", "Latest work", "Changed")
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
        health={health.repository: health for health in services.health()},
    )


@router.get("/repository")
def repository(visitor: Visiting) -> Response:
    services = visitor.services
    name = visitor.required_repository("name")
    latest = visitor.latest_activity(name)
    if not latest and not services.sessions.browse(Filters(name), 1):
        return visitor.page("repository_empty", name=name)
    # Counted back from its last activity, so that a quiet repository's page still tells what was done.
    first_day = clock.local(max((latest or times.now()) - _RECENT, times.DAY), visitor.zone).date()
    since = clock.parse_typed(first_day.isoformat(), "since", visitor.zone)
    resumed = presented(services.ask(resume, name))
    handoff = [block for block in resumed.blocks if block.section.source]
    recent = services.ask(digest, name, since=times.iso(since))
    _leave_out_what_stands_above(recent, handoff)
    known = presented(services.ask(overview, name))
    standing = {block.section.heading: block for block in known.chapters if block.quotes}
    manual = presented(services.ask(manual_of, name))
    told_below = {*standing, *_CHAPTERS_TOLD_BELOW}
    chapters = [block for block in manual.chapters if block.section.heading not in told_below]
    sessions = Filters(name, include_subagents=False)
    ends = [span.ended_at for span in services.sessions.spans(sessions)]
    return visitor.page(
        "repository",
        name=name,
        since=since,
        manual=manual,
        chapters=chapters[:_CHAPTERS],
        handoff=handoff,
        signals=resumed.signals,
        digest=presented(recent),
        conflicts=[block for block in standing.values() if block.quotes[0].item.kind is Kind.CONFLICT],
        known=known,
        standing=standing,
        health=next((health for health in services.health() if health.repository == name), None),
        session_count=len(ends),
        activity=charts.activity(ends, visitor.zone) if ends else None,
        sessions=services.browse(sessions, _SESSIONS).sessions,
    )


def _leave_out_what_stands_above(recent: Briefing, handoff: list[Block]) -> None:
    """The page has shown the leading checkpoint in full, and the conflicts."""
    sources = [block.section.source for block in handoff]
    shown = {source.id for source in sources if source and source.is_record}
    for section in recent.sections:
        section.items = [
            item
            for item in section.items
            if item.kind is not Kind.CONFLICT and not (item.source and item.source.id in shown)
        ]
