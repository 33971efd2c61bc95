"""The places in a session that a reader may want to jump to, whichever page they are on."""

from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Literal, NamedTuple

from brain_server.store.sessions import FileTouch, Sessions, StoredEntry, StoredSession
from brain_server.web.reader.entries import PLAN, label_of
from brain_server.web.reader.scanning import page_of, scan, start_of
from brain_sync.format.sessions import DOCUMENT, Role
from brain_sync.format.text import one_line

_EITHER_WAY = 200  # headings before the page's start, and as many from there on
_HEADING_CHARS = 120


class Heading(NamedTuple):
    seq: int
    page: int
    kind: Literal["request", "plan", "recap", "section"]
    text: str


@dataclass(frozen=True)
class Outline:
    headings: list[Heading]
    is_partial: bool


def outline(sessions: Sessions, session: StoredSession, page: int) -> Outline:
    is_document, start = session.source == DOCUMENT, start_of(sessions, session, page)
    roles = None if is_document else [Role.USER, Role.SUMMARY]
    earlier = () if start is None else scan(sessions, session, roles, start, backwards=True)
    before, after = (
        [_heading(entry, is_document) for entry in islice(entries, _EITHER_WAY + 1)]
        for entries in (
            (entry for entry in earlier if entry.seq != start),
            scan(sessions, session, roles, start),
        )
    )
    headings = before[:_EITHER_WAY][::-1] + after[:_EITHER_WAY]
    return Outline(headings, is_partial=len(headings) < len(before) + len(after))


def at_their_calls(sessions: Sessions, edits: list[FileTouch]) -> list[FileTouch]:
    """An edit is stored with the result that confirmed it, but it is the call that shows the diff."""
    results = sessions.stream_at([(edit.session_id, edit.seq) for edit in edits])
    calls = {result.seq: result.answers for result in results if result.answers is not None}
    return [edit._replace(seq=calls.get(edit.seq, edit.seq)) for edit in edits]


def first_said(sessions: Sessions, session: StoredSession) -> int:
    """When it began. A client may stamp what it injects with the time of its launch, days before."""
    said = sessions.transcript(session.id, None, 1, set(Role) - {Role.SYSTEM})
    return max([session.started_at, *(entry.at for entry in said)])


def _heading(entry: StoredEntry, is_document: bool) -> Heading:
    heading = partial(Heading, entry.seq, page_of(entry))
    if entry.role is Role.USER and not is_document:
        return heading("request", one_line(entry.text, _HEADING_CHARS))
    title = one_line(entry.text[:1000].lstrip("# \n").partition("\n")[0], _HEADING_CHARS)
    if is_document:
        return heading("section", title)
    if label_of(entry.role, entry.tool) == PLAN:
        return heading("plan", title.removeprefix("Plan: "))
    return heading("recap", "of the work so far")
