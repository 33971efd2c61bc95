"""Reading a session, by pages that are fixed so that a link to an entry stays good as the session grows."""

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse

from brain_server.links import place_link, session_link
from brain_server.store.sessions import StoredEntry, StoredSession
from brain_server.web.errors import PageRoute
from brain_server.web.marking import UNMARKED, LiteralMarker, Marker, NearMarker, QueryMarker
from brain_server.web.reader.entries import Focus, description_of
from brain_server.web.reader.finding import Finder
from brain_server.web.reader.outline import at_their_diffs, first_said, outline
from brain_server.web.reader.scanning import PAGE_ENTRIES, last_page, page_of
from brain_server.web.reader.subagents import starting_call
from brain_server.web.reader.transcript import stretches
from brain_server.web.templating import PRIVATE_HEADERS
from brain_server.web.visitor import Visiting, Visitor
from brain_sync.format.errors import NotFoundError
from brain_sync.format.text import count

router = APIRouter(route_class=PageRoute)

_MOST_SUBAGENTS = 300
_MOST_FILES = 200
_MARKED_CHARS = 300


@router.get("/sessions/{session}")
def read(visitor: Visiting) -> Response:
    sessions = visitor.services.sessions
    session = _session(visitor)
    linked = visitor.number("seq")
    pages = last_page(sessions, session)
    page, here = _place(visitor, session, linked, pages)
    sought = visitor.text("find", most=_MARKED_CHARS)
    query = visitor.text("q")[:_MARKED_CHARS]
    steps = visitor.text("steps")
    if not sought and visitor.text("from"):  # the find box was emptied
        return visitor.redirect(session_link(session.public_id, visitor.number("from"), steps=steps))

    marked: Marker = QueryMarker(query) if query else UNMARKED
    matches = None
    if sought:
        marked = LiteralMarker(sought)
        finder: Finder = visitor.request.app.state.finder
        matches = finder.find(sessions, session, marked, here)
        if matches.found and linked is None and not visitor.text("page"):
            first = matches.found[0].seq
            return visitor.redirect(place_link(session.public_id, first, find=sought, steps=steps))
    near = visitor.text("near")[:_MARKED_CHARS]
    focus = Focus(linked, NearMarker(near) if near else marked, visitor.text("file"))

    parent = sessions.parents([session]).get(session.id)
    call = starting_call(sessions, parent, session) if parent else None
    purpose = description_of(_entry(visitor, parent, call).text) if parent and call is not None else ""
    subagents = sessions.subagents(session)
    edited = [touch for touch in sessions.files(session.id) if touch.edited]
    return visitor.page(
        "session",
        session=session,
        title=purpose or session.title or "Untitled session",
        started_at=first_said(sessions, session),
        parent=parent,
        starting_call=call,
        subagents=subagents[:_MOST_SUBAGENTS],
        subagent_count=len(subagents),
        edited=at_their_diffs(sessions, edited[-_MOST_FILES:]),
        edited_count=len(edited),
        outline=outline(sessions, session, page),
        stretches=stretches(sessions, session, page, subagents[:_MOST_SUBAGENTS], focus, marked),
        marked=marked,
        matches=matches,
        sought=sought,
        query=query,
        linked=linked,
        page=page,
        pages=pages,
        is_unfolded=steps == "open",
        may_forget=visitor.services.may_forget(session),
    )


@router.get("/sessions/{session}/text")
def plain_text(visitor: Visiting) -> Response:
    """One whole entry, exactly as it is stored."""
    entry = _entry(visitor, _session(visitor), visitor.number("seq") or 0)
    return PlainTextResponse(entry.text, headers=PRIVATE_HEADERS)


def _place(
    visitor: Visitor, session: StoredSession, seq: int | None, pages: int
) -> tuple[int, tuple[int, int]]:
    """The page that is asked for, and the `order` of the place on it. A result is on its call's page."""
    if seq is None:
        page = min(visitor.number("page") or 1, pages)
        return page, ((page - 1) * PAGE_ENTRIES, -1)
    entry = _entry(visitor, session, seq)
    return page_of(entry if entry.answers is None else _entry(visitor, session, entry.answers)), entry.order


def _session(visitor: Visitor) -> StoredSession:
    try:
        return visitor.services.open_session(visitor.path_text("session"))
    except NotFoundError:
        raise NotFoundError(
            "There is no such session. It may have been forgotten, or have expired."
        ) from None


def _entry(visitor: Visitor, session: StoredSession, seq: int) -> StoredEntry:
    found = visitor.services.sessions.transcript(session.id, seq, 1) if seq < session.entry_count else []
    if not found:
        held = count(session.entry_count, "entry", "entries")
        raise NotFoundError(f"This session has {held}, counted from 0, so there is no entry {seq}.")
    return found[0]
