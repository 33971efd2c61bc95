"""Which of its parent's calls started a subagent. Where the client does not say, the call holds its prompt."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple, Protocol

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


class _Prompt(NamedTuple):
    at: int
    text: str  # its start


def starting_call(sessions: Sessions, parent: StoredSession, subagent: StoredSession) -> int | None:
    """Its `seq` in the parent."""
    known = sessions.starting_calls(parent).get(subagent.id)
    if known is not None:
        return known
    prompt = _prompts(sessions, [subagent]).get(subagent.id)
    if not prompt:
        return None
    calls = scan(sessions, parent, [Role.TOOL_CALL])
    return _likeliest(takewhile(lambda call: call.at <= prompt.at + _STARTING_TIME, calls), prompt)


def started_by(
    sessions: Sessions, parent: StoredSession, calls: Sequence[Call], subagents: Sequence[StoredSession]
) -> dict[int, list[StoredSession]]:
    """By the `seq` of each of a page's calls."""
    if not subagents:
        return {}
    seqs = sessions.starting_calls(parent)
    started = defaultdict(list)
    prompts = _prompts(sessions, [subagent for subagent in subagents if subagent.id not in seqs])
    for subagent in subagents:
        seq = seqs.get(subagent.id)
        prompt = prompts.get(subagent.id)
        if prompt and any(abs(prompt.at - call.at) <= _STARTING_TIME for call in calls):
            seq = _likeliest(calls, prompt)
        if seq is not None:
            started[seq].append(subagent)
    return started


def _prompts(sessions: Sessions, subagents: Sequence[StoredSession]) -> dict[int, _Prompt]:
    openings = sessions.stream_at([(subagent.id, 0) for subagent in subagents])
    return {entry.session_id: _Prompt(entry.at, entry.text.strip()[:_PROMPT_CHARS]) for entry in openings}


def _likeliest(calls: Iterable[Call], prompt: _Prompt) -> int | None:
    """A call that holds the prompt, or else one that delegates; of several, the nearest in time."""
    ranked = []
    for call in calls:
        holds_prompt = bool(prompt.text) and prompt.text in call.text
        delegates = bool(_DELEGATING.match(call.tool))
        wait = abs(prompt.at - call.at)
        if holds_prompt or (delegates and wait <= _STARTING_TIME):
            ranked.append((not holds_prompt, not delegates, wait, call.seq))
    return min(ranked)[-1] if ranked else None
