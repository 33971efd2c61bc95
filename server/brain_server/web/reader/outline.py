"""The places in a session that a reader may want to jump to, whichever page they are on."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Literal, NamedTuple

from brain_server.store.sessions import FileTouch, Sessions, StoredEntry, StoredSession
from brain_server.web.markdown import without_marks
from brain_server.web.reader.kinds import PLAN, label_of
from brain_server.web.reader.scanning import page_of, scan, start_of
from brain_sync.format.sessions import DOCUMENT, Role
from brain_sync.format.text import one_line

_EITHER_WAY = 200  # headings before the page's start, and as many from there on
_HEADING_CHARS = 120
_BARE_COMMAND = re.compile(r"\s*/[\w:-]+\s*")  # such as `/context`, which says nothing of the work

_Kind = Literal["request", "plan", "recap", "section"]


class Heading(NamedTuple):
    seq: int
    page: int
    kind: _Kind
    text: str
    is_undone: bool


@dataclass(frozen=True)
class Outline:
    headings: list[Heading]
    is_partial: bool


def outline(sessions: Sessions, session: StoredSession, page: int) -> Outline:
    """The session's requests and plans, or a document's sections, round this page."""
    is_document = session.source == DOCUMENT
    roles = None if is_document else [Role.USER, Role.SUMMARY]
    start = start_of(sessions, session, page)
    before = []
    if start is not None:
        earlier = scan(sessions, session, roles, start, backwards=True)
        before = _headings((entry for entry in earlier if entry.seq != start), is_document)
    after = _headings(scan(sessions, session, roles, start), is_document)
    headings = before[:_EITHER_WAY][::-1] + after[:_EITHER_WAY]
    return Outline(headings, is_partial=len(headings) < len(before) + len(after))


def at_their_diffs(sessions: Sessions, touches: list[FileTouch]) -> list[FileTouch]:
    """An edit is stored with the result that confirmed it, but most often it is the call that has the diff."""
    calls = {}
    for result in sessions.stream_at([(touch.session_id, touch.seq) for touch in touches]):
        if result.answers is not None and not result.edits:
            calls[result.seq] = result.answers
    return [touch._replace(seq=calls.get(touch.seq, touch.seq)) for touch in touches]


def first_said(sessions: Sessions, session: StoredSession) -> int:
    """When it began. A client may stamp what it injects with the time of its launch, days before."""
    said = sessions.transcript(session.id, None, 1, set(Role) - {Role.SYSTEM})
    return max([session.started_at, *(entry.at for entry in said)])


def _headings(entries: Iterable[StoredEntry], is_document: bool) -> list[Heading]:
    """One more than is shown, to tell whether there are more."""
    headings = []
    telling = (entry for entry in entries if not _BARE_COMMAND.fullmatch(entry.text))
    for entry in islice(telling, _EITHER_WAY + 1):
        kind, text = _kind_and_text(entry, is_document)
        text = one_line(without_marks(text), _HEADING_CHARS)
        headings.append(Heading(entry.seq, page_of(entry), kind, text, entry.undone))
    return headings


def _kind_and_text(entry: StoredEntry, is_document: bool) -> tuple[_Kind, str]:
    opening = entry.text[:1000]
    title = opening.lstrip("# \n").partition("\n")[0]
    if is_document:
        return "section", title
    if entry.role is Role.USER:
        return "request", opening
    if label_of(entry.role, entry.tool) == PLAN:
        return "plan", title.removeprefix("Plan: ")
    return "recap", "of the work so far"
