"""What the team knows about a repository, and about one of its files."""

from fastapi import APIRouter, Response

from brain_server.services.finding import check_query
from brain_server.store.sessions import Filters
from brain_server.web import briefings, charts
from brain_server.web.errors import PageRoute
from brain_server.web.visitor import Visiting, Visitor
from brain_sync.format import times
from brain_sync.format.errors import InvalidError, NotFoundError
from brain_sync.format.text import one_line

router = APIRouter(route_class=PageRoute)

_SESSIONS, _RECORDS = 6, 30
_CHART_DAYS = 60
_HANDOFF_TOKENS = 3_000


@router.get("/repositories")
def repositories(visitor: Visiting) -> Response:
    brain = visitor.brain
    covered = sorted(brain.statistics.repositories(), key=lambda one: one.last_activity_at, reverse=True)
    coverage = {one.name: one for one in covered}
    return visitor.page(
        "repositories",
        names=[*coverage, *(name for name in brain.store.names.known_repositories() if name not in coverage)],
        coverage=coverage,
        health={one.repository: one for one in brain.memory.health()},
    )


@router.get("/repository")
def repository(visitor: Visiting) -> Response:
    brain, caller, name = visitor.brain, visitor.caller, _repository(visitor, "name")
    handoff = brain.memory.resume(caller, name, budget=_HANDOFF_TOKENS)
    window = _activity_window(visitor, name)
    spans = brain.store.sessions.spans(Filters(name, since=window.since, include_subagents=False))
    return visitor.page(
        "repository",
        name=name,
        sections=briefings.sections(handoff.markdown),
        signals=handoff.signals,
        overview=brain.memory.overview(caller, name),
        health=next((one for one in brain.memory.health() if one.repository == name), None),
        activity=charts.activity(spans, window),
        sessions=brain.reading.browse(Filters(name, include_subagents=False), _SESSIONS).sessions,
    )


@router.get("/why")
def why(visitor: Visiting) -> Response:
    name, file = _repository(visitor, "repository"), visitor.text("file")
    check_query(visitor.brain.settings, file, "file")
    briefing = visitor.brain.memory.why(visitor.caller, file, name)
    sections = briefings.sections(briefing.markdown)
    return visitor.page("why", name=name, file=file, sections=sections, signals=briefing.signals)


@router.get("/records")
def records(visitor: Visiting) -> Response:
    name = visitor.text("repository") and _repository(visitor, "repository")
    reply = visitor.brain.memory.history(
        visitor.caller, name, kind=visitor.text("kind"), limit=_RECORDS, cursor=visitor.text("cursor")
    )
    return visitor.page("records", name=name, reply=reply)


def _repository(visitor: Visitor, parameter: str) -> str:
    if not (spelling := visitor.text(parameter)):
        raise InvalidError(f"This page needs a repository, as `?{parameter}=github.com/acme/api`.")
    names = visitor.brain.store.names
    name = names.project(spelling)
    if name not in names.known_repositories():
        raise NotFoundError(f"Nothing has been shared about {one_line(name, 200)} yet.")
    return name


def _activity_window(visitor: Visitor, name: str) -> charts.Window:
    """It ends today, unless the repository has been quiet for so long that the chart would be empty."""
    now, latest = times.now(), visitor.brain.store.sessions.browse(Filters(name), 1)
    is_quiet = latest and latest[0].ended_at < now - (_CHART_DAYS - 1) * times.DAY
    return charts.Window(latest[0].ended_at if is_quiet else now, times.DAY, _CHART_DAYS)
