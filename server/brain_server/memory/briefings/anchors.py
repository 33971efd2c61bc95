"""An anchor says how far a briefing had read, so that the next can give only what is new."""

import re
from typing import NamedTuple

from brain_server.memory.evidence.knowledge import Knowledge
from brain_server.store.sessions import Filters

_ANCHOR = re.compile(r"a_([0-9a-f]{1,40})_(\d{1,15})_(\d{1,15})")


class Positions(NamedTuple):
    """In the change log. Zero is its start."""

    records: int = 0
    sessions: int = 0


def anchor(knowledge: Knowledge) -> str:
    """Made of what the caller can see, so that it does not move when something hidden does."""
    records, sessions = knowledge.records.position(None), knowledge.view.sessions.latest_position(Filters())
    return f"a_{knowledge.records.epoch}_{records}_{sessions}"


def is_anchor(text: str) -> bool:
    return bool(_ANCHOR.fullmatch(text.strip()))


def positions(knowledge: Knowledge, since: str) -> Positions | None:
    """None for an anchor from another store, or from this one's future."""
    given = _ANCHOR.fullmatch(since.strip())
    if not given or given[1] != knowledge.records.epoch:
        return None
    found = Positions(int(given[2]), int(given[3]))
    return found if max(found) <= knowledge.records.log_position else None
