"""Splits sessions into archives that stay well inside a server's limits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import msgspec

from brain_sync.format.archive import ArchivedSession, SessionLine
from brain_sync.format.protocol import MAX_ASKED, Hello
from brain_sync.format.sessions import DOCUMENT, EntryRef
from brain_sync.publish.plan import Planned
from brain_sync.publish.spool import Extent, SpoolReader

# A part ends at the start of the session that would take it past one of these three.
_USUAL_ENTRIES = 20_000
_USUAL_BYTES = 16 << 20
_USUAL_SESSIONS = 400
_MOST_BYTES = 512 << 20  # or here, inside a session
_ENTRY_LINE_BYTES = 200


@dataclass
class Part:
    """What goes in one archive."""

    sessions: list[ArchivedSession] = field(default_factory=list)
    bodies: dict[str, tuple[str, Extent]] = field(default_factory=dict)  # in the spool, by digest
    entries: int = 0
    bytes: int = 0

    def add(self, planned: Planned, refs: list[EntryRef], *, replace: bool, is_last: bool) -> None:
        """The session's version goes with its last slice, so one that is cut short is sent again."""
        header = planned.header
        if len(refs) < planned.entries:
            header = msgspec.structs.replace(header, erases_undone=False)
        if not is_last:
            header = msgspec.structs.replace(header, version="")
        files = planned.spooled.files if is_last and planned.spooled else []
        self.sessions.append(ArchivedSession(SessionLine(header, len(refs), files, replace), refs))


def split(sessions: Sequence[Planned], spool: SpoolReader, hello: Hello, *, replace: bool) -> Iterator[Part]:
    """Sessions stay whole where they can. With `replace`, each takes the place of the stored one."""
    most_entries = min(hello.max_archive_entries, MAX_ASKED)
    most_bytes = min(hello.max_archive_bytes // 2, _MOST_BYTES)
    part = Part()
    for planned in sessions:
        if not planned.spooled:
            continue
        fits = (
            part.entries + planned.entries <= min(most_entries, _USUAL_ENTRIES)
            and part.bytes + planned.bytes <= min(most_bytes // 2, _USUAL_BYTES)
            and len(part.sessions) < _USUAL_SESSIONS
        )
        if part.sessions and not fits:
            yield part
            part = Part()
        refs: list[EntryRef] = []
        replaces = replace or planned.header.source == DOCUMENT  # true of its first slice alone
        for entry in spool.entries(planned.spooled, planned.header.started_at):
            size = entry.body.length + _ENTRY_LINE_BYTES
            if refs and (part.entries >= most_entries or part.bytes + size > most_bytes):
                part.add(planned, refs, replace=replaces, is_last=False)
                yield part
                part = Part()
                refs = []
                replaces = False
            refs.append(entry.ref)
            part.bodies[entry.ref.body] = (planned.spooled.file, entry.body)
            part.entries += 1
            part.bytes += size
        part.add(planned, refs, replace=replaces, is_last=True)
    if part.sessions:
        yield part
