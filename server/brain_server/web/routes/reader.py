"""Reading a session, by pages that are fixed so that a link to an entry stays good as the session grows."""

import math

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse

from brain_server.store.sessions import StoredSession
from brain_server.web.errors import PageRoute
from brain_server.web.templating import PRIVATE_HEADERS
from brain_server.web.transcript import PAGE_ENTRIES, passages, shown_entries
from brain_server.web.visitor import Visiting, Visitor
from brain_sync.format.errors import NotFoundError
from brain_sync.format.text import count

router = APIRouter(route_class=PageRoute)

_MOST_SUBAGENTS = 300
_MOST_FILES = 40


@router.get("/sessions/{session}")
def read(visitor: Visiting) -> Response:
    services, session, linked = visitor.services, _session(visitor), visitor.number("seq")
    pages = max(1, math.ceil(session.entry_count / PAGE_ENTRIES))
    if linked is None:
        page = min(visitor.number("page") or 1, pages)
    else:
        _check_seq(session, linked)
        page = linked // PAGE_ENTRIES + 1
    stored = services.sessions.stream(session, (page - 1) * PAGE_ENTRIES)
    entries = shown_entries(stored, linked)
    subagents = services.sessions.subagents(session)
    edited = [touch.path for touch in reversed(services.sessions.files(session.id)) if touch.edited]
    return visitor.page(
        "session",
        session=session,
        parent=services.sessions.parents([session]).get(session.id),
        subagents=subagents[:_MOST_SUBAGENTS],
        subagent_count=len(subagents),
        edited=edited[:_MOST_FILES],
        edited_count=len(edited),
        prompts=[entry for entry in entries if entry.role == "user"],
        passages=passages(entries, subagents[:_MOST_SUBAGENTS]),
        page=page,
        pages=pages,
        may_forget=services.may_forget(session),
    )


@router.get("/sessions/{session}/text")
def plain_text(visitor: Visiting) -> Response:
    """One whole entry, exactly as it is stored."""
    session, seq = _session(visitor), visitor.number("seq") or 0
    _check_seq(session, seq)
    entries = visitor.services.sessions.entries(session.id, seq, 1)
    return PlainTextResponse("".join(entry.text for entry in entries), headers=PRIVATE_HEADERS)


def _session(visitor: Visitor) -> StoredSession:
    try:
        return visitor.services.open_session(visitor.path_text("session"))
    except NotFoundError:
        raise NotFoundError(
            "There is no such session. It may have been forgotten, or have expired."
        ) from None


def _check_seq(session: StoredSession, seq: int) -> None:
    if seq >= session.entry_count:
        held = count(session.entry_count, "entry", "entries")
        raise NotFoundError(f"This session has {held}, counted from 0, so there is no entry {seq}.")
