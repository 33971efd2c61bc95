"""What a person has shared, and taking it back. A GET only asks; the POST from its form does it."""

from fastapi import APIRouter, Response

from brain_server.store.sessions import Filters, StoredSession
from brain_server.web.errors import PageRoute
from brain_server.web.visitor import Visiting, Visitor
from brain_sync.format.errors import NotFoundError
from brain_sync.format.protocol import ForgetRequest

router = APIRouter(route_class=PageRoute)

_LISTED = 30
_FORKS_NAMED = 20


@router.get("/shared")
def sessions(visitor: Visiting) -> Response:
    # On a personal server sessions are filed under machines, which are all the one person's.
    person = "" if visitor.services.settings.mode == "personal" else visitor.caller.actor
    reply = visitor.services.browse(Filters(person=person), _LISTED, visitor.text("cursor"))
    # The filter takes `ana` for `ana@example.com` when it knows no `ana`, but those are two people.
    own = [session for session in reply.sessions if person in ("", session.person)]
    return visitor.page("shared_sessions", sessions=own, cursor=reply.next_cursor if own else None)


@router.get("/shared/records")
def records(visitor: Visiting) -> Response:
    found = visitor.services.own_records(_LISTED + 1, visitor.number("cursor"))
    cursor = found[_LISTED - 1].id if len(found) > _LISTED else None
    return visitor.page("shared_records", records=found[:_LISTED], cursor=cursor)


@router.get("/sessions/{session}/forget")
def confirm_forgetting_session(visitor: Visiting) -> Response:
    selection = ForgetRequest(session=visitor.path_text("session"))
    try:
        preview = visitor.services.forget_many(selection)
    except NotFoundError:
        return visitor.page("gone")
    session, *subagents = preview.sessions
    forks = _forks(visitor, preview.forks)
    return visitor.page("forget_session", session=session, subagents=subagents, forks=forks)


@router.post("/sessions/{session}/forget")
def forget_session(visitor: Visiting) -> Response:
    visitor.require_form("forget")
    try:
        receipt = visitor.services.forget_session(visitor.path_text("session"))
    except NotFoundError:  # a second click, or a reload
        return visitor.page("gone")
    visitor.record.detail = f"{receipt.outcome} {receipt.session_id}"
    return visitor.page("forgotten", receipt=receipt, forks=_forks(visitor, receipt.forks))


def _forks(visitor: Visitor, session_ids: list[str]) -> list[StoredSession]:
    return [visitor.services.sessions.find(session_id) for session_id in session_ids[:_FORKS_NAMED]]
