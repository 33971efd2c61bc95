"""Turning Pi's lines into entries."""

import re
from collections.abc import Iterator

from brain_sync.format.sessions import Role
from brain_sync.sources import _calls
from brain_sync.sources._events import Event, cut_off
from brain_sync.sources._markup import BRIEFING, Tags
from brain_sync.sources._render import call_text, message_text, result_text
from brain_sync.sources._values import Record, blocks, integer, mapping, string
from brain_sync.sources.base import Chat, Entry, Touch

SHELL = "bash"
TOOLS = {
    SHELL: _calls.runs(),
    "read": _calls.reads("path"),
    "write": _calls.writes("path", "content"),
    "edit": _calls.replaces("path", "oldText", "newText"),
}

_BRIEFING = Tags(BRIEFING)
_ATTACHED = Tags("file")
_SKILL = re.compile(r'<skill name="([^"\n]{1,200})" location="')
_EXIT_CODE = re.compile(r"^Command exited with code (-?\d{1,10})$", re.MULTILINE)
_REFUSAL = re.compile(r"Tool execution was blocked|Blocked by user|Skipped due to queued user message")


class Session:
    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self._touches: dict[str, list[Touch]] = {}  # of the calls that have no result yet

    def events(self, record: Record, at: int | None) -> Iterator[Event]:
        """Those of one line."""
        match record.get("type"):
            case "message":
                yield from self._message(mapping(record, "message"), at)
            case "compaction":
                yield Entry(Role.SUMMARY, string(record, "summary"))
            case "branch_summary":  # of turns that were undone, so it is no recap of this conversation
                yield Entry(Role.SYSTEM, string(record, "summary"))
            case "custom_message":
                yield _from_extension(record)
            case "session_info":
                self._chat.title = string(record, "name") or None

    def _message(self, message: Record, at: int | None) -> Iterator[Event]:
        match message.get("role"):
            case "user":
                yield Entry(Role.USER, _typed(message_text(message.get("content"))))
            case "assistant":
                yield from self._reply(message)
            case "toolResult":
                yield from self._result(message)
            case "bashExecution":
                yield from self._typed_run(message, at)
            case "custom" | "hookMessage":
                yield _from_extension(message)

    def _reply(self, message: Record) -> Iterator[Entry]:
        self._chat.model = string(message, "model") or self._chat.model
        was_stopped = message.get("stopReason") in ("aborted", "error")
        content = blocks(message.get("content"))
        for block in content:
            text = string(block, "text") or string(block, "thinking")
            if was_stopped and block is content[-1]:
                text = cut_off(text)
            match block.get("type"):
                case "text":
                    yield Entry(Role.ASSISTANT, text)
                case "thinking" if not block.get("redacted"):
                    yield Entry(Role.THINKING, text)
                case "toolCall" if not was_stopped:  # or it never ran, and its arguments may be half there
                    yield self._call(block)
        yield Entry(Role.SYSTEM, string(message, "errorMessage"))

    def _call(self, block: Record) -> Entry:
        name = string(block, "name") or "tool"
        arguments = block.get("arguments")
        call = Entry(Role.TOOL_CALL, call_text(name, arguments), tool=name, call=string(block, "id"))
        touches = _calls.describe(call, TOOLS.get(name), arguments, self._chat, self._chat.cwd)
        self._touches[call.call] = touches
        return call

    def _result(self, message: Record) -> Iterator[Event]:
        text = result_text(message.get("content"))
        result = Entry(Role.TOOL_RESULT, text, tool=string(message, "toolName"))
        result.call = string(message, "toolCallId")
        if message.get("isError"):
            result.status = "refused" if _REFUSAL.match(text) else "failed"
        if result.tool == SHELL:  # Pi gives a number only for a failure
            result.exit_code = _calls.stated_exit_code(_EXIT_CODE, text) if result.status else 0
        touches = self._touches.pop(result.call, [])
        yield result
        if not result.status:
            yield from touches

    def _typed_run(self, message: Record, at: int | None) -> Iterator[Entry]:
        run = _calls.typed_run(string(message, "command"), at, f"run:{at}", self._chat, self._chat.cwd)
        if message.get("excludeFromContext"):  # with `!!`, the person keeps it even from the model
            return
        yield run
        output = Entry(Role.TOOL_RESULT, string(message, "output"), tool=SHELL, call=run.call)
        _calls.ended(output, integer(message, "exitCode"))
        yield output


def _from_extension(message: Record) -> Entry:
    return Entry(Role.SYSTEM, _BRIEFING.removed(message_text(message.get("content"))))


def _typed(prompt: str) -> str:
    """Pi puts a skill's text in place of its command, and the files that are named with `@` first."""
    if skill := _SKILL.match(prompt):
        arguments = prompt.partition("\n</skill>")[2].strip()
        return f"/skill:{skill[1]} {arguments}".rstrip()
    if prompt.startswith('<file name="'):
        return _ATTACHED.removed(prompt) or "[document]"
    return prompt
