"""`brain-sync read`: a published session, in a terminal."""

import re
import shlex
from collections.abc import Iterator
from typing import Annotated

import typer

from brain_sync.cli.options import EndpointOption, JsonOption, print_json
from brain_sync.cli.visit import local_moment
from brain_sync.client.tools import Client
from brain_sync.format.replies import Entry, SessionDetail
from brain_sync.format.text import NOTICE, count, one_line
from brain_sync.terminal import say

_LINK = re.compile(r"/sessions/(?P<session>[^/?#]+)(?:\?seq=(?P<seq>\d{1,9}))?")
_INDENT = "    "  # so that no stored text can pass for a heading


def read(
    session: Annotated[
        str, typer.Argument(help="A sessionId, a link to the session, or its own id or the start of that.")
    ],
    around: Annotated[
        int | None, typer.Option(metavar="SEQ", help="Only the entries round this one, such as a hit.")
    ] = None,
    role: Annotated[
        list[str] | None,
        typer.Option("--role", metavar="ROLE", help="Default: user, assistant and summary. Repeatable."),
    ] = None,
    all_roles: Annotated[
        bool, typer.Option("--all", help="Add thinking, tool calls and their output.")
    ] = False,
    limit: Annotated[int | None, typer.Option(metavar="N", help="Only this many entries.")] = None,
    cursor: Annotated[
        str | None, typer.Option("--cursor", metavar="CURSOR", help="Go on from an earlier page.")
    ] = None,
    endpoint: EndpointOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print a published session: all of it, or with --around, --limit or --json one page."""
    if link := _LINK.search(session):
        session = link["session"]
        if around is None and link["seq"]:
            around = int(link["seq"])
    roles = ["all"] if all_roles else [name.strip() for names in role or () for name in names.split(",")]
    with Client(endpoint) as brain:
        page = brain.read_session(session, roles=roles, around=around, limit=limit, cursor=cursor)
        if as_json:
            print_json(page)
            return
        say("\n".join(_heading(page.session)))
        entries = page.entries
        while page.next_cursor and around is None and limit is None:
            page = brain.read_session(session, roles=roles, cursor=page.next_cursor)
            *whole, last = _joined([*entries, *page.entries])
            _show(whole)
            entries = [last]  # which may go on in the next page
    _show(entries)
    if page.next_cursor:
        say(f"\nFor more, repeat this command with --cursor {shlex.quote(page.next_cursor)}")


def _heading(session: SessionDetail) -> Iterator[str]:
    facts = (session.person, session.source, session.repository, session.git_branch)
    yield f"# {one_line(session.title, 100)}"
    yield NOTICE
    yield one_line(", ".join(filter(None, facts)), 300)
    entries = count(session.entry_count, "entry", "entries")
    yield f"{local_moment(session.started_at)} to {local_moment(session.ended_at)}, {entries}"
    yield session.url or session.session_id
    if session.parent_session_id:
        yield f"A subagent of {session.parent_session_id}"
    if session.subagents:
        yield f"Subagents: {', '.join(session.subagents)}"


def _joined(pieces: list[Entry]) -> list[Entry]:
    """A long entry comes in pieces, under one `seq`."""
    entries: list[Entry] = []
    for piece in pieces:
        if entries and entries[-1].seq == piece.seq:
            entries[-1].text += piece.text
        else:
            entries.append(piece)
    return entries


def _show(entries: list[Entry]) -> None:
    for entry in entries:
        speaker = one_line(f"{entry.role} {entry.tool or ''}", 100)
        facts = (speaker, local_moment(entry.timestamp), entry.status, "undone" if entry.undone else None)
        lines = [f"{_INDENT}{line}".rstrip() for line in entry.text.splitlines()]
        say("\n".join([f"\n#{entry.seq} {', '.join(filter(None, facts))}", *lines]))
