"""The front page, and how to connect to this Brain."""

from fastapi import APIRouter, Response

from brain_server.store.sessions import Filters
from brain_server.web import connecting
from brain_server.web.errors import PageRoute
from brain_server.web.visitor import Visiting, Visitor

router = APIRouter(route_class=PageRoute)

_SESSIONS, _REPOSITORIES, _RECORDS = 12, 8, 5
_LATEST = 200  # the sessions whose repositories count as active, so that this page never counts them all


@router.api_route("/", methods=["GET", "HEAD"])
def home(visitor: Visiting) -> Response:
    services = visitor.services
    latest = services.sessions.browse(Filters(), _LATEST)
    records = services.history(limit=_RECORDS).records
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
    # With no public name, the address that reached us is the real one: a container's port may be remapped.
    base_url = settings.base_url if settings.public_hosts else f"http://{visitor.request.headers['host']}"
    endpoint = f"{base_url}/mcp"
    return visitor.page(
        "connect",
        is_empty=is_empty,
        own_machine=settings.machine_file.exists()
        and settings.machine_file.read_text(encoding="utf-8").strip(),
        machines=visitor.services.sessions.tallies("owner") if settings.mode == "personal" else [],
        endpoint=endpoint,
        commands=connecting.commands(settings, visitor.services.names.scope.patterns, endpoint),
        recipes=connecting.recipes(settings, endpoint),
    )
