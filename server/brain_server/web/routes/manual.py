"""A repository's manual, and the page of each failure that it names."""

from fastapi import APIRouter, Response

from brain_server.memory.manual import manual_of
from brain_server.web.briefings import presented
from brain_server.web.errors import PageRoute
from brain_server.web.failures import failure_named, times_hit
from brain_server.web.visitor import Visiting
from brain_sync.format.errors import NotFoundError

router = APIRouter(route_class=PageRoute)

_TIMES_LISTED = 20


@router.get("/manual")
def manual(visitor: Visiting) -> Response:
    visitor.record.name = "manual"
    name = visitor.required_repository()
    return visitor.page("manual", name=name, manual=presented(visitor.services.ask(manual_of, name)))


@router.get("/failure")
def failure(visitor: Visiting) -> Response:
    name = visitor.required_repository()
    found = visitor.services.ask(failure_named, name, visitor.text("key"))
    if not found:
        raise NotFoundError("No such failure is on record. The sessions that hit it may have been forgotten.")
    start = visitor.number("cursor") or 0
    end = start + _TIMES_LISTED
    return visitor.page(
        "failure",
        name=name,
        failure=found,
        times=presented(visitor.services.ask(times_hit, name, found, start, _TIMES_LISTED)),
        cursor=end if end < len(found.known.times) else None,
    )
