"""Which sessions the one that runs a hook was forked from. No agent tells a hook, so its transcript is asked."""

import re
from pathlib import Path

from brain_sync.hosts.events import Event
from brain_sync.hosts.hook_state import Marks

_OPENING_BYTES = 1 << 18
# As Claude Code and Codex name an original. Loading their readers would double a hint's time, and an id that is
# taken in error can only silence hints.
_SESSION_ID = re.compile(rb'"(?:sessionId|parentSessionId|forked_from_id)": ?"([\w-]{1,200})"')
# Claude Code's `--fork-session` names no original, and keeps the uuids of the records that it copies.
_RECORD_ID = re.compile(rb'"uuid": ?"([\w-]{32,200})"')


def with_originals(event: Event) -> list[str]:
    """The session's id, and then those of its originals, as far back as hooks have seen."""
    own = Marks(event.session)
    opening = _opening_of(Path(event.transcript))
    for original in {found.decode() for found in _SESSION_ID.findall(opening)} - {event.session}:
        own.add("originals", original)
    if first_record := _RECORD_ID.search(opening):
        # Sessions that begin with one record are linked through it, so each counts as an original of the others.
        link = f"record {first_record[1].decode()}"
        own.add("originals", link)
        Marks(link).add("originals", event.session)
    lineage = [event.session]
    for session in lineage:
        lineage += [original for original in Marks(session).listed("originals") if original not in lineage]
    return lineage


def _opening_of(transcript: Path) -> bytes:
    if not transcript.is_file():
        return b""
    with transcript.open("rb") as file:
        return file.read(_OPENING_BYTES)
