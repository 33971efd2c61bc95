"""Which of its parent's calls started a subagent. Where the client does not say, the call holds its prompt."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Protocol

from brain_server.store.sessions import Sessions, StoredSession
from brain_server.web.reader.scanning import scan
from brain_sync.format import times
from brain_sync.format.sessions import Role

_PROMPT_CHARS = 300
_STARTING_TIME = times.MINUTE  # between a call and its subagent's first entry, at most
_DELEGATING = re.compile(r"(?:task|agent|subagent|spawn_agent)(?:_v\d)?\Z", re.IGNORECASE)


class Call(Protocol):
    seq: int
    at: int
    tool: str
    text: str


def starting_call(sessions: Sessions, parent: StoredSession, subagent: StoredSession) -> int | None:
    """Its `seq` in the parent."""
    if (known := sessions.starting_calls(parent).get(subagent.id)) is not None:
        return known
    latest = subagent.started_at + _STARTING_TIME
    calls = takewhile(lambda call: call.at <= latest, scan(sessions, parent, [Role.TOOL_CALL]))
    return _likeliest(sessions, calls, subagent)


def started_by(
    sessions: Sessions, parent: StoredSession, calls: Sequence[Call], subagents: Sequence[StoredSession]
) -> dict[int, list[StoredSession]]:
    """By the `seq` of each of a page's calls."""
    known, started = sessions.starting_calls(parent) if subagents else {}, defaultdict(list)
    for subagent in subagents:
        seq = known.get(subagent.id)
        if seq is None and any(abs(subagent.started_at - call.at) <= _STARTING_TIME for call in calls):
            seq = _likeliest(sessions, calls, subagent)
        if seq is not None:
            started[seq].append(subagent)
    return started


def _likeliest(sessions: Sessions, calls: Iterable[Call], subagent: StoredSession) -> int | None:
    """A call that holds the prompt, or else one that delegates; of several, the nearest in time."""
    prompt = "".join(entry.text.strip()[:_PROMPT_CHARS] for entry in sessions.entries(subagent.id, 0, 1))
    ranked = []
    for call in calls:
        holds_prompt, delegates = bool(prompt) and prompt in call.text, bool(_DELEGATING.match(call.tool))
        wait = abs(subagent.started_at - call.at)
        if holds_prompt or (delegates and wait <= _STARTING_TIME):
            ranked.append((not holds_prompt, not delegates, wait, call.seq))
    return min(ranked)[-1] if ranked else None
