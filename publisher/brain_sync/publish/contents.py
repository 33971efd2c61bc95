"""A planned session's text as it would be sent, for a person to read before they agree."""

from collections.abc import Iterator, Mapping, Sequence

import msgspec

from brain_sync.format import times
from brain_sync.format.bodies import Body
from brain_sync.format.redaction import MARK
from brain_sync.format.sessions import EntryRef
from brain_sync.format.text import one_line
from brain_sync.publish.plan import Plan, Planned
from brain_sync.publish.spool import SpoolReader

# Characters of its line that are shown with a mark.
_BEFORE = 70
_AFTER = 40


class Redaction(msgspec.Struct):
    uuid: str
    title: str
    role: str
    kind: str
    line: str


def session_text(plan: Plan, session: Planned) -> str:
    """The text is indented, so that none of it can pass for a heading."""
    plan.spool([session])
    header = session.header
    lines = [header.title, f"{header.uuid}  {', '.join(header.repositories)}  {header.branch}".rstrip()]
    if session.spooled and session.spooled.files:
        lines.append(f"Files: {', '.join(dict.fromkeys(file.path for file in session.spooled.files))}")
    for ref, body in _entries(session):
        moment = f"{times.local_day(ref.at)} {times.local_time(ref.at)}"
        lines += ["", f"{ref.role} {ref.tool}".rstrip() + f", {moment}" + ", undone" * ref.undone]
        lines += [f"    {line}" for part in _parts(body) for line in part.splitlines()]
    return "\n".join(lines)


def _parts(body: Body) -> list[str]:
    """The text, and whatever its command and edits say that the text does not."""
    structure = [body.command]
    for edit in body.edits:
        structure += [edit.path, edit.old, edit.new]
    return [body.text, *(part for part in structure if part not in body.text)]


def redactions(plan: Plan, sessions: Sequence[Planned]) -> list[Redaction]:
    """Each mark in its line. An archive does not say which of its sessions have any."""
    marked = [session for session in sessions if session.secrets or plan.secrets]
    plan.spool(marked)
    return [
        Redaction(session.header.uuid, session.header.title, ref.role, kind, line)
        for session in marked
        for ref, body in _entries(session)
        for kind, line in _marks(body.text)
    ]


def redactions_text(found: Sequence[Redaction], numbers: Mapping[str, str] | None = None) -> str:
    """Each session is headed by its number, if it has one, or else by its id."""
    lines = []
    uuid = ""
    for redaction in found:
        if redaction.uuid != uuid:
            uuid = redaction.uuid
            lines.append(f"{(numbers or {}).get(uuid, uuid[:13])}  {one_line(redaction.title, 70)}")
        lines.append(f"    {redaction.role:<11}  {redaction.line}")
    return "\n".join(lines) or "No secret was found."


def _entries(session: Planned) -> Iterator[tuple[EntryRef, Body]]:
    if not (spooled := session.spooled):  # its file has gone since the preview, and it will not be sent
        return
    with SpoolReader() as spool:
        for entry in spool.entries(spooled, session.header.started_at):
            yield entry.ref, Body.parse(spool.read(spooled.file, entry.body).decode())


def _marks(text: str) -> Iterator[tuple[str, str]]:
    for mark in MARK.finditer(text):
        before = text[max(mark.start() - _BEFORE, 0) : mark.start()].rpartition("\n")[2]
        after = text[mark.end() : mark.end() + _AFTER].partition("\n")[0]
        line = f"{'…' * (len(before) == _BEFORE)}{before}{mark[0]}{after}{'…' * (len(after) == _AFTER)}"
        yield mark[1], " ".join(line.split())
