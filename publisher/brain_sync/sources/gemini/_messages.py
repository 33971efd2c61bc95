"""Turning Gemini CLI's messages into entries."""

import re
from collections.abc import Container, Iterator

from brain_sync.format.sessions import Role
from brain_sync.sources._calls import ended, typed_run
from brain_sync.sources._events import Event, marked_undone
from brain_sync.sources._markup import BRIEFING, Tags, inside
from brain_sync.sources._values import Record, blocks, mapping, mappings, moment, string
from brain_sync.sources.base import Chat, Entry
from brain_sync.sources.gemini._parts import placeholder, spoken
from brain_sync.sources.gemini._tools import SHELL, Tools

_ADDED = Tags("session_context", "hook_context", BRIEFING)
_REFERENCES = ("--- Content from referenced files ---", "--- End of content ---")
_NOTICES = (
    "I ran the following shell command:",
    "System: Please continue.",
    "[System: ",
    "This is the Gemini CLI.",
)
# The client puts these in the model's mouth.
_STOCK_REPLIES = ("Got it. Thanks for the", "[The previous response was interrupted")
_UNDER_WAY = ("validating", "scheduled", "executing", "awaiting_approval")
_WORKSPACE = re.compile(r"\*\*Workspace Directories:\*\*((?:\n {1,4}- .{1,4096})++)")
_TYPED_RUN = re.compile(
    r"I ran the following shell command:\n```sh\n(.{1,10000}?)\n```\n\nThis produced the following result:\n```\n",
    re.DOTALL,
)
_EXITED = re.compile(r"Command exited with code (\d{1,10})\.")
_BLOCKED = "Agent execution blocked:"
_QUICKER_THAN_TYPING_MS = 500


class Messages:
    """A call and its result are in `toolCalls`. They count as parts of a message only if they are not."""

    def __init__(self, chat: Chat, messages: list[Record], undone: Container[str]) -> None:
        self._chat = chat
        self._messages = messages
        self._undone = undone
        self._tools = Tools(chat)
        self._hooks = _HookFeedback()
        calls = [call for message in messages for call in mappings(message, "toolCalls")]
        self._called = {string(call, "id") for call in calls}
        self._answered = {string(call, "id") for call in calls if _has_ended(call)}

    def events(self) -> Iterator[Event]:
        for message in self._messages:
            yield from marked_undone(self._message(message), string(message, "id") in self._undone)

    def _message(self, message: Record) -> Iterator[Event]:
        name = string(message, "id")
        at = moment(message.get("timestamp"))
        for role, text in self._said(message):
            if text.strip():
                entry = Entry(role, text, at, f"{name}:{role}" if name else None)
                if self._hooks.wrote(entry, message):
                    entry.text = _ADDED.removed(spoken(message.get("content")))
                    entry.recast(Role.SYSTEM)
                yield from _with_typed_run(entry, self._chat)
        for part in blocks(message.get("content")):
            yield from self._part(part, at)
        for call in mappings(message, "toolCalls"):
            yield self._tools.call(call, at)
            if _has_ended(call):
                yield from self._tools.result(call, moment(call.get("timestamp")) or at)

    def _said(self, message: Record) -> Iterator[tuple[Role, str]]:
        content = message.get("content")
        kind = message.get("type")
        text = spoken(content)
        if workspace := _WORKSPACE.search(inside("session_context", text)):
            for line in workspace[1].strip().split("\n"):
                self._chat.ran_in(line.strip().removeprefix("- "))
        if kind == "gemini":
            self._chat.model = string(message, "model") or self._chat.model
            yield Role.THINKING, _thinking(message)
            yield Role.ASSISTANT, "" if text.startswith(_STOCK_REPLIES) else text
        elif kind != "user":
            yield Role.SYSTEM, _ADDED.removed(text)
        elif text.lstrip().startswith(("<state_snapshot>", "<scratchpad>")):
            yield Role.SUMMARY, text
        elif text.startswith(_NOTICES):
            yield Role.SYSTEM, text
        elif not any("functionResponse" in part for part in blocks(content)):
            words = _without_references(_ADDED.removed(spoken(message.get("displayContent")) or text))
            media = filter(None, map(placeholder, blocks(content)))
            if self._chat.is_subagent:  # the client's own agents get their task inside a standing prompt
                self._chat.title = self._chat.title or inside("objective", words) or None
            role = Role.SYSTEM if self._chat.is_subagent else Role.USER
            yield role, "\n".join(filter(None, [words, *media]))

    def _part(self, part: Record, at: int | None) -> Iterator[Event]:
        call = mapping(part, "functionCall")
        answer = mapping(part, "functionResponse")
        if call and _is_first(call, self._called):
            yield self._tools.call(call, at)
        elif answer and _is_first(answer, self._answered):
            yield from self._tools.result({**answer, "result": part}, at)


class _HookFeedback:
    """A hook that sends the agent back to work has its reason saved as a prompt, with no mark on it."""

    def __init__(self) -> None:
        self._previous = Entry(Role.SYSTEM, "")
        self._follows_reply = False
        self._last_prompt = ""
        self._is_interactive = False

    def wrote(self, entry: Entry, message: Record) -> bool:
        """Call it with each entry of text, in order."""
        is_feedback = entry.role is Role.USER and self._follows_reply and self._is_feedback(entry, message)
        if entry.role is Role.USER and not is_feedback:
            self._is_interactive = bool(self._last_prompt)
            self._last_prompt = entry.text
        if entry.role is not Role.SYSTEM:
            self._follows_reply = entry.role is Role.ASSISTANT and not message.get("toolCalls")
        self._previous = Entry(entry.role, entry.text, entry.at)
        return is_feedback

    def _is_feedback(self, entry: Entry, message: Record) -> bool:
        previous = self._previous
        pause = (entry.at or 0) - (previous.at or 0)
        is_instant = 0 < pause < _QUICKER_THAN_TYPING_MS
        if previous.role is Role.SYSTEM and previous.text.startswith(_BLOCKED):
            return is_instant or entry.text in previous.text
        # It is shown as the prompt that began the turn. A slash command is shown unlike its content too.
        is_disguised = entry.text == self._last_prompt and entry.text not in spoken(message.get("content"))
        if is_disguised and message.get("displayContent") and not entry.text.startswith("/"):
            return True
        # Without a terminal there is only the timing. In one, a prompt that was queued comes as quickly.
        return is_instant and not self._is_interactive


def _with_typed_run(entry: Entry, chat: Chat) -> Iterator[Entry]:
    """The client saves a `!` command and its output as one notice."""
    found = _TYPED_RUN.match(entry.text)
    if found and entry.role is Role.SYSTEM:
        run = typed_run(found[1], entry.at, f"run:{entry.id or entry.at}", chat, chat.cwd)
        yield run
        entry.recast(Role.TOOL_RESULT)
        entry.text = entry.text[found.end() :].removesuffix("\n```")
        entry.tool = SHELL
        entry.call = run.call
        exited = _EXITED.match(entry.text)
        ended(entry, int(exited[1]) if exited else None)
    yield entry


def _is_first(part: Record, seen: set[str]) -> bool:
    """With no id there is no telling, and the part is most likely a copy."""
    call_id = string(part, "id")
    is_new = bool(call_id) and call_id not in seen
    seen.add(call_id)
    return is_new


def _has_ended(call: Record) -> bool:
    return call.get("result") is not None or string(call, "status") not in ("", *_UNDER_WAY)


def _thinking(message: Record) -> str:
    noted = (
        "\n".join(filter(None, (string(thought, "subject"), string(thought, "description"))))
        for thought in mappings(message, "thoughts")
    )
    parts = (string(part, "text") for part in blocks(message.get("content")) if part.get("thought"))
    return "\n\n".join(filter(None, noted)) or "\n\n".join(filter(None, parts))


def _without_references(prompt: str) -> str:
    """The client appends each file that the prompt names with `@`."""
    start, end = _REFERENCES
    words, found, rest = prompt.partition(start)
    return f"{words.strip()}\n{rest.rpartition(end)[2] if found and end in rest else ''}".strip()
