"""What a person has shared, and taking it back. A GET only asks; the POST from its form does it."""

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from brain_server.store.sessions import Filters, StoredSession
from brain_server.web.errors import PageRoute
from brain_server.web.templating import PRIVATE_HEADERS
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
    visitor.record.name = "forget"
    visitor.require_own_page()
    try:
        receipt = visitor.services.forget_session(visitor.path_text("session"))
    except NotFoundError:  # a second click, or a reload
        return visitor.page("gone")
    visitor.record.detail = f"{receipt.outcome} {receipt.session_id}"
    return visitor.page("forgotten", receipt=receipt, forks=_forks(visitor, receipt.forks))


@router.get("/records/{record}")
def record(visitor: Visiting) -> Response:
    return _record_page(visitor, "record")


@router.get("/records/{record}/forget")
def confirm_forgetting_record(visitor: Visiting) -> Response:
    visitor.caller.require("append", "forgetting")
    return _record_page(visitor, "forget_record")


@router.post("/records/{record}/forget")
def forget_record(visitor: Visiting) -> Response:
    return _change_record(visitor)


@router.post("/records/{record}/erase")
def erase_record(visitor: Visiting) -> Response:
    return _change_record(visitor, erase=True)


@router.post("/records/{record}/restore")
def restore_record(visitor: Visiting) -> Response:
    return _change_record(visitor, undo=True)


def _change_record(visitor: Visitor, *, undo: bool = False, erase: bool = False) -> Response:
    visitor.record.name = "forget"
    visitor.require_own_page()
    visitor.caller.require("append", "forgetting")
    receipt = visitor.services.forget_record(visitor.path_text("record"), undo=undo, erase=erase)
    visitor.record.detail = f"{receipt.outcome} {receipt.record_id}"
    return RedirectResponse(f"/records/{receipt.record_id}", 303, PRIVATE_HEADERS)


def _record_page(visitor: Visitor, template: str) -> Response:
    caller, found = visitor.caller, visitor.services.record(visitor.path_text("record"))
    is_own = found.author == caller.actor
    may_forget = caller.may("admin") or (is_own and caller.may("append"))
    return visitor.page(
        template if may_forget and not found.erased else "record", record=found, may_forget=may_forget
    )


def _forks(visitor: Visitor, session_ids: list[str]) -> list[StoredSession]:
    return [visitor.services.sessions.find(session_id) for session_id in session_ids[:_FORKS_NAMED]]
