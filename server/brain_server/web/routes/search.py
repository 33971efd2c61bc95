"""Search. With no words it lists the sessions that pass the filters, newest first."""

from fastapi import APIRouter, Response

from brain_server.search.searcher import Search
from brain_server.store.sessions import Filters
from brain_server.web.briefings import presented
from brain_server.web.errors import PageRoute
from brain_server.web.failures import known_error
from brain_server.web.filters import why_nothing_passes
from brain_server.web.marking import QueryMarker
from brain_server.web.visitor import Context, Visiting, Visitor
from brain_sync.format.errors import InvalidError
from brain_sync.format.sessions import Role
from brain_sync.format.text import one_line

router = APIRouter(route_class=PageRoute)

_FILTERS = ("repository", "person", "source", "branch", "file", "since", "until", "roles", "includeSubagents")
_LISTED = 30
_FOUND = 10
_MOST_FOUND = 40
_HITS = 3
_MOST_HITS = 20


@router.get("/search")
def search(visitor: Visiting) -> Response:
    query = visitor.text("q") or visitor.text("query")
    visitor.record.name = "search" if query else "browse"
    visitor.record.query = query
    given = {name: visitor.text(name) for name in _FILTERS}
    given["roles"] = ",".join(_role_names(visitor))
    if query:
        return visitor.form_page("results", lambda: _results(visitor, query), query=query, given=given)
    return visitor.form_page("browse", lambda: _listing(visitor), query="", given=given)


def _results(visitor: Visitor, query: str) -> Context:
    filters = _filters(visitor, subagents=True)
    limit = min(visitor.number("limit") or _FOUND, _MOST_FOUND)
    hits = min(visitor.number("maxHitsPerSession") or _HITS, _MOST_HITS)
    reply = visitor.services.search(
        Search(query, filters, _roles(visitor), limit, hits, visitor.text("cursor"))
    )
    reasons = [] if reply.sessions else why_nothing_passes(visitor.services.sessions, filters)
    error = None
    if reply.known_error:  # which is laid out for an agent
        error = presented(visitor.services.ask(known_error, query, filters))
    return {"reply": reply, "reasons": reasons, "error": error, "marked": QueryMarker(query)}


def _listing(visitor: Visitor) -> Context:
    filters = _filters(visitor, subagents=False)
    reply = visitor.services.browse(filters, _LISTED, visitor.text("cursor"))
    reasons = [] if reply.sessions else why_nothing_passes(visitor.services.sessions, filters)
    return {"reply": reply, "reasons": reasons}


def _filters(visitor: Visitor, *, subagents: bool) -> Filters:
    choice = visitor.text("includeSubagents").lower()
    if choice not in ("", "true", "false"):
        raise InvalidError("includeSubagents must be true or false.")
    since, until = visitor.period()
    return Filters(
        repository=visitor.text("repository"),
        person=visitor.text("person"),
        source=visitor.text("source"),
        branch=visitor.text("branch"),
        file=visitor.text("file"),
        since=since,
        until=until,
        include_subagents=choice == "true" if choice else subagents,
    )


def _role_names(visitor: Visitor) -> list[str]:
    """`roles` may be repeated, or list them with commas."""
    return ",".join(visitor.request.query_params.getlist("roles")).lower().replace(",", " ").split()


def _roles(visitor: Visitor) -> frozenset[Role]:
    names = _role_names(visitor)
    unknown = set(names) - {*Role, "all"}
    if unknown:
        raise InvalidError(f"There is no role {one_line(min(unknown), 40)!r}. Use any of: {', '.join(Role)}.")
    return frozenset(Role if not names or "all" in names else map(Role, names))
