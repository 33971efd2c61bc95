"""Copilot CLI's tool calls and results."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from brain_sync.format.sessions import Role
from brain_sync.sources import _calls
from brain_sync.sources._events import Event
from brain_sync.sources._json import unpacked
from brain_sync.sources._paths import absolute
from brain_sync.sources._questions import answered, answers_text, said_in
from brain_sync.sources._render import call_text, result_text
from brain_sync.sources._values import Record, dig, integer, mappings, string
from brain_sync.sources.base import Chat, Entry, Touch

TOOLS = {
    **dict.fromkeys(("bash", "powershell", "local_shell"), _calls.runs()),
    **dict.fromkeys(("edit", "str_replace"), _calls.replaces("path", "old_str", "new_str")),
    "insert": _calls.replaces("path", (), "new_str"),
    "create": _calls.writes("path", "file_text"),
    "view": _calls.reads("path"),
    "apply_patch": _calls.patches(),
}
_EDITOR = "str_replace_editor"  # its argument `command` names one of the others
_POLLS = ("read_bash", "write_bash", "read_powershell", "write_powershell")
_LAST_WORD = "task_complete"  # what it is given is shown as the reply

_EXIT_CODE = re.compile(r"^<[^<>\n]{0,80}exit code (-?\d{1,10})>$", re.MULTILINE)
_SHELL_ID = re.compile(r"^<[^<>\n]{0,80}shellId: ([\w.-]{1,100})", re.MULTILINE)
_ANSWERS = ("User selected:", "User responded:")
_FEEDBACK = " User feedback:"


class _Call(NamedTuple):
    name: str = ""
    command: str = ""
    touches: tuple[Touch, ...] = ()
    arguments: object = None


class Tools:
    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self._calls: dict[str, _Call] = {}  # those that have no result yet, by id
        self._shells: dict[str, str] = {}  # the last command of each shell, by its id

    def call(self, name: str, request: Record, cwd: str | None) -> Iterator[Entry]:
        """The call, unless it is known already."""
        name = name or "tool"
        call_id = string(request, "toolCallId")
        arguments = unpacked(request.get("arguments"))
        if call_id in self._calls and self._calls[call_id].arguments == arguments:
            return
        entry = Entry(Role.TOOL_CALL, call_text(name, arguments), tool=name, call=call_id)
        tool = TOOLS.get(string(arguments, "command") if name == _EDITOR else name)
        touches = _calls.describe(entry, tool, arguments, self._chat, cwd)
        if name in _POLLS:
            entry.command = self._shells.get(string(arguments, "shellId"), "")
        self._calls[call_id] = _Call(name, entry.command, tuple(touches), arguments)
        yield Entry(Role.ASSISTANT, string(arguments, "summary")) if name == _LAST_WORD else entry

    def typed_run(self, request: Record, cwd: str | None) -> Iterator[Entry]:
        """A `!` command."""
        call_id = string(request, "toolCallId")
        if command := string(request, "arguments", "command"):
            self._calls[call_id] = _Call(string(request, "toolName"), command, (), request["arguments"])
            yield _calls.typed_run(command, None, call_id, self._chat, cwd)

    def result(self, data: Record, cwd: str | None) -> Iterator[Event]:
        call_id = string(data, "toolCallId")
        call = self._calls.pop(call_id, _Call())
        if call.name == _LAST_WORD:
            return
        text = string(data, "error", "message") or result_text(dig(data, "result", "content"))
        result = Entry(Role.TOOL_RESULT, text, tool=call.name, call=call_id)
        said = ""
        if string(data, "error", "code") in ("denied", "rejected"):
            result.status = "refused"
            result.text, _, said = text.partition(_FEEDBACK)
        elif data.get("success") is False:
            result.status = "failed"
        elif call.name == "ask_user" and text.startswith(_ANSWERS):
            said = answered(result, _answer(call.arguments, text.partition(":")[2].strip()))
        if call.command or call.name in _POLLS:
            _calls.ended(result, _exit_code(data, text))
            for shell_id in _SHELL_ID.findall(text):
                self._shells[shell_id] = call.command
        yield result
        if not result.status:
            yield from call.touches
        yield from _files_changed(data, cwd, known=() if result.status else call.touches)
        if said:
            yield said_in(result, said.strip())


def _exit_code(data: Record, output: str) -> int | None:
    """Older versions give it only below the output. A command that fails still counts as a `success`."""
    saved = integer(data, "shellExecution", "exitCode")
    return _calls.stated_exit_code(_EXIT_CODE, output) if saved is None else saved


def _files_changed(data: Record, cwd: str | None, known: tuple[Touch, ...]) -> list[Touch]:
    """The client's own account, which covers a patch that failed half way."""
    paths = filter(None, (string(edit, "path") for edit in mappings(data, "fileEdits")))
    touches = [Touch(absolute(path, cwd), edited=True) for path in paths]
    return [touch for touch in touches if touch not in known]


def _answer(arguments: object, said: str) -> str:
    asked = string(arguments, "question") or string(arguments, "message")
    return answers_text([({"question": asked, "options": dig(arguments, "choices")}, [said])])
