"""Which sessions the one that runs a hook was forked from. No agent tells a hook, so its transcript is asked."""

import re
from pathlib import Path

from brain_sync.hosts.events import Event
from brain_sync.hosts.hook_state import Marks

_OPENING_BYTES = 1 << 18
# As Claude Code and Codex name an original. Loading their readers would double a hint's time, and an id that is
# taken in error can only silence hints.
_SESSION_ID = re.compile(rb'"(?:sessionId|parentSessionId|forked_from_id)": ?"([\w-]{1,200})"')


def with_originals(event: Event) -> list[str]:
    """The session's id, and then those of its originals, as far back as hooks have seen."""
    own = Marks(event.session)
    for original in _ids_in(Path(event.transcript)) - {event.session}:
        own.add("originals", original)
    lineage = [event.session]
    for session in lineage:
        lineage += [original for original in Marks(session).listed("originals") if original not in lineage]
    return lineage


def _ids_in(transcript: Path) -> set[str]:
    if not transcript.is_file():
        return set()
    with transcript.open("rb") as file:
        return {found.decode() for found in _SESSION_ID.findall(file.read(_OPENING_BYTES))}
