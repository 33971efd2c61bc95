"""Search. With no words it lists the sessions that pass the filters, newest first."""

from fastapi import APIRouter, Response

from brain_server.access.refusals import status_of
from brain_server.search.searcher import Search
from brain_server.store.sessions import Filters
from brain_server.web.errors import PageRoute
from brain_server.web.highlighting import QueryMarker
from brain_server.web.visitor import Visiting, Visitor
from brain_sync.format.errors import InvalidError, LimitError
from brain_sync.format.sessions import Role
from brain_sync.format.text import one_line

router = APIRouter(route_class=PageRoute)

_FILTERS = ("repository", "person", "source", "branch", "file", "since", "until", "roles", "includeSubagents")
_LISTED = 30
_FOUND, _MOST_FOUND = 10, 40
_HITS, _MOST_HITS = 3, 20


@router.get("/search")
def search(visitor: Visiting) -> Response:
    query = visitor.text("q") or visitor.text("query")
    visitor.record.name, visitor.record.query = "search" if query else "browse", query
    given = {name: visitor.text(name) for name in _FILTERS} | {"roles": ",".join(_role_names(visitor))}
    form: dict[str, object] = {"query": query, "given": given}
    try:
        return _results(visitor, query, form) if query else _listing(visitor, form)
    except (InvalidError, LimitError) as error:  # shown beside the form, where it can be put right
        return visitor.page("search", status_of(error), problem=str(error), **form)


def _results(visitor: Visitor, query: str, form: dict[str, object]) -> Response:
    limit = min(visitor.number("limit") or _FOUND, _MOST_FOUND)
    hits = min(visitor.number("maxHitsPerSession") or _HITS, _MOST_HITS)
    wanted = Search(
        query, _filters(visitor, subagents=True), _roles(visitor), limit, hits, visitor.text("cursor")
    )
    reply = visitor.services.search(wanted)
    return visitor.page("results", reply=reply, marked=QueryMarker(query), **form)


def _listing(visitor: Visitor, form: dict[str, object]) -> Response:
    reply = visitor.services.browse(_filters(visitor, subagents=False), _LISTED, visitor.text("cursor"))
    return visitor.page("browse", reply=reply, **form)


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
    if unknown := set(names) - {*Role, "all"}:
        raise InvalidError(f"There is no role {one_line(min(unknown), 40)!r}. Use any of: {', '.join(Role)}.")
    return frozenset(Role if not names or "all" in names else map(Role, names))
