"""What the team knows about a repository, and about one of its files."""

from fastapi import APIRouter, Response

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
    services = visitor.services
    covered = sorted(services.coverage(), key=lambda one: one.last_activity_at, reverse=True)
    coverage = {one.name: one for one in covered}
    return visitor.page(
        "repositories",
        names=[*coverage, *(name for name in services.names.known_repositories() if name not in coverage)],
        coverage=coverage,
        health={one.repository: one for one in services.health()},
    )


@router.get("/repository")
def repository(visitor: Visiting) -> Response:
    services, name = visitor.services, _repository(visitor, "name")
    handoff = services.resume(name, budget=_HANDOFF_TOKENS)
    window = _activity_window(visitor, name)
    spans = services.sessions.spans(Filters(name, since=window.since, include_subagents=False))
    return visitor.page(
        "repository",
        name=name,
        sections=briefings.sections(handoff.markdown),
        signals=handoff.signals,
        overview=services.overview(name),
        health=next((one for one in services.health() if one.repository == name), None),
        activity=charts.activity(spans, window),
        sessions=services.browse(Filters(name, include_subagents=False), _SESSIONS).sessions,
    )


@router.get("/why")
def why(visitor: Visiting) -> Response:
    name, file = _repository(visitor, "repository"), visitor.text("file")
    visitor.record.name = "why"
    visitor.services.note_question(file, "file")
    briefing = visitor.services.why(file, name)
    sections = briefings.sections(briefing.markdown)
    return visitor.page("why", name=name, file=file, sections=sections, signals=briefing.signals)


@router.get("/records")
def records(visitor: Visiting) -> Response:
    name = visitor.text("repository") and _repository(visitor, "repository")
    reply = visitor.services.history(
        name, kind=visitor.text("kind"), limit=_RECORDS, cursor=visitor.text("cursor")
    )
    return visitor.page("records", name=name, reply=reply)


def _repository(visitor: Visitor, parameter: str) -> str:
    if not (spelling := visitor.text(parameter)):
        raise InvalidError(f"This page needs a repository, as `?{parameter}=github.com/acme/api`.")
    names = visitor.services.names
    name = names.project_to_read(spelling)
    if name not in names.known_repositories():
        raise NotFoundError(f"Nothing has been shared about {one_line(name, 200)} yet.")
    return name


def _activity_window(visitor: Visitor, name: str) -> charts.Window:
    """It ends today, unless the repository has been quiet for so long that the chart would be empty."""
    now, latest = times.now(), visitor.services.sessions.browse(Filters(name), 1)
    is_quiet = latest and latest[0].ended_at < now - (_CHART_DAYS - 1) * times.DAY
    return charts.Window(latest[0].ended_at if is_quiet else now, times.DAY, _CHART_DAYS)
