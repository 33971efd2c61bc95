"""The reply to one request, which VS Code saves twice.

`response` lists the parts that were shown. The result's `toolCallRounds` have what the model said and called,
with exact arguments, but a request that was cancelled has none.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from brain_sync.format.sessions import Role
from brain_sync.sources._events import Event, cut_off
from brain_sync.sources._values import Record, dig, integer, mapping, mappings, string
from brain_sync.sources.base import Chat, Entry
from brain_sync.sources.vscode._parts import joined, prose, role_of, shown_parts
from brain_sync.sources.vscode._tools import Tools

_COMPLETE = 1  # of `modelState`


def reply_events(chat: Chat, request: Record) -> Iterator[Event]:
    """All that followed the prompt, but for the work of subagents."""
    metadata = mapping(request, "result", "metadata")
    rounds = mappings(metadata, "toolCallRounds")
    parts = [part for part in shown_parts(request) if not part.get("subAgentInvocationId")]
    tools = Tools(chat, parts, mapping(metadata, "toolCallResults"))
    yield Entry(Role.SUMMARY, string(metadata, "summary", "text"))  # of what came before
    if any(string(step, "response").strip() for step in rounds):
        yield from _from_rounds(rounds, tools)
    else:
        yield from _from_parts(request, parts, rounds, tools)
    yield Entry(Role.SYSTEM, string(request, "result", "errorDetails", "message"))


def subagents(parent: Chat, request: Record) -> Iterator[tuple[Chat, list[Event]]]:
    """Of a subagent, the editor keeps only its task, its calls as they were shown, and its report."""
    parts = shown_parts(request)
    steps: dict[str, list[Record]] = defaultdict(list)
    for part in parts:
        steps[string(part, "subAgentInvocationId")].append(part)
    for part in parts:
        task = mapping(part, "toolSpecificData")
        call_id = string(part, "toolCallId")
        if task.get("kind") != "subagent" or not call_id:
            continue
        chat = Chat(
            f"{call_id}@{parent.uuid}",
            parent.cwd,
            origin=parent.origin,
            is_subagent=True,
            parent_uuid=parent.uuid,
            parent_call=call_id,
            started_at=parent.started_at,
            title=string(task, "description") or None,
            branch=parent.branch,
        )
        tools = Tools(chat, steps[call_id], {})
        events: list[Event] = [Entry(Role.SYSTEM, string(task, "prompt"))]
        for step in steps[call_id]:
            events += tools.shown(step)
        events.append(Entry(Role.ASSISTANT, string(task, "result")))
        yield chat, events


def _from_rounds(rounds: list[Record], tools: Tools) -> list[Event]:
    events: list[Event] = []
    last_round = 0
    for step in rounds:
        last_round = len(events)
        events.append(Entry(Role.THINKING, joined(dig(step, "thinking", "text"))))
        events.append(Entry(Role.ASSISTANT, string(step, "response").strip()))
        for call in mappings(step, "toolCalls"):
            events += tools.called(call)
    events[last_round:last_round] = tools.unaccounted()
    return events


def _from_parts(request: Record, parts: list[Record], rounds: list[Record], tools: Tools) -> Iterator[Event]:
    calls = [call for step in rounds for call in mappings(step, "toolCalls")]
    for call in calls:
        yield from tools.called(call)
    if calls:
        yield from tools.unaccounted()
    for role, group in groupby(parts, key=role_of):
        run = list(group)
        if role is not Role.TOOL_CALL:
            is_cut = run[-1] is parts[-1] and _was_stopped(request)
            yield Entry(role, cut_off(prose(run)) if is_cut else prose(run).strip())
        elif not calls:
            for part in run:
                yield from tools.shown(part)


def _was_stopped(request: Record) -> bool:
    state = integer(request, "modelState", "value")
    return bool(request.get("isCanceled")) or state not in (None, _COMPLETE)
