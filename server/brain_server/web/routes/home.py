"""The front page, and how to connect to this Brain."""

from fastapi import APIRouter, Response

from brain_server.access.site import base_url
from brain_server.store.sessions import Filters
from brain_server.tools.history import history
from brain_server.web import connecting
from brain_server.web.errors import PageRoute
from brain_server.web.visitor import Visiting, Visitor

router = APIRouter(route_class=PageRoute)

_SESSIONS = 12
_REPOSITORIES = 8
_RECORDS = 5
_LATEST = 200  # the sessions whose repositories count as active, so that this page never counts them all


@router.api_route("/", methods=["GET", "HEAD"])
def home(visitor: Visiting) -> Response:
    services = visitor.services
    latest = services.sessions.browse(Filters(), _LATEST)
    records = services.ask(history, limit=_RECORDS).records
    if not latest and not records:
        return _connect_page(visitor, is_empty=True)
    active: dict[str, int] = {}
    for session in latest:
        active.setdefault(session.repository, session.ended_at)
    sessions = services.browse(Filters(include_subagents=False), _SESSIONS).sessions
    return visitor.page(
        "home", sessions=sessions, active=list(active.items())[:_REPOSITORIES], records=records
    )


@router.get("/connect")
def connect(visitor: Visiting) -> Response:
    return _connect_page(visitor, is_empty=False)


def _connect_page(visitor: Visitor, *, is_empty: bool) -> Response:
    settings = visitor.services.settings
    address = base_url(settings, visitor.request.headers)
    endpoint = f"{address}/mcp"
    own_machine = ""
    if settings.machine_file.exists():
        own_machine = settings.machine_file.read_text(encoding="utf-8").strip()
    return visitor.page(
        "connect",
        is_empty=is_empty,
        own_machine=own_machine,
        machines=visitor.services.sessions.tallies("owner") if settings.mode == "personal" else [],
        endpoint=endpoint,
        commands=connecting.commands(settings, visitor.services.names.scope.patterns, address),
        recipes=connecting.recipes(settings, endpoint),
    )
