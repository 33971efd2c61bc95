"""Codex's tool calls and results, and the files they touch."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from brain_sync.format.edits import Edit
from brain_sync.format.patches import diff_edits
from brain_sync.format.sessions import Role, Status
from brain_sync.sources import _calls
from brain_sync.sources._events import Event
from brain_sync.sources._json import unpacked
from brain_sync.sources._paths import absolute, from_uri
from brain_sync.sources._questions import answered, answers_text, said_in
from brain_sync.sources._render import call_text, message_text, result_text
from brain_sync.sources._values import Record, dig, integer, mapping, mappings, string, strings
from brain_sync.sources.base import Chat, Entry, Touch
from brain_sync.sources.codex._scripts import Script

_SHELL = _calls.runs(("cmd", "command"), folder=("workdir", "working_directory"))
TOOLS = {
    **dict.fromkeys(("exec_command", "shell", "shell_command", "local_shell", "container.exec"), _SHELL),
    "apply_patch": _calls.patches(),
}

# Where each kind of call keeps its arguments. Picking them leaves out a generated image's base64.
CALLS = {
    "function_call": "arguments",
    "custom_tool_call": "input",
    "local_shell_call": "action",
    "web_search_call": "action",
    "tool_search_call": "arguments",
    "image_generation_call": "revised_prompt",
}
RESULTS = ("function_call_output", "custom_tool_call_output", "local_shell_call_output", "tool_search_output")

_PATCH_APPLIED = re.compile(r"^(?:Success\b|Done!)", re.MULTILINE)
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,10})$", re.MULTILINE)
_REFUSAL = re.compile(
    r"(?:rejected|aborted|denied|declined) by (?:the )?user|user (?:rejected|cancelled) |reject command"
    r"|Rejected\(|patch rejected"
)
_FAILURE = re.compile(
    r"Script failed|apply_patch verification failed|(?:exec_command|write_stdin|tool call) (?:failed|error)"
    r"|failed (?:to|in sandbox)|execution error|unsupported call|command timed out"
)
_RUNNING = re.compile(r"^(Process|Script) running with (?:session|cell) ID (\w{1,40})$", re.MULTILINE)


@dataclass(slots=True)
class _Call:
    tool: str = ""
    command: str = ""
    touches: list[Touch] = field(default_factory=list)  # if it succeeds
    edits: tuple[Edit, ...] = ()  # kept only for a shell, where a later command may be what fails
    questions: list[Record] = field(default_factory=list)
    script: Script | None = None
    # What events report before the result comes.
    has_failed: bool = False
    exit_codes: list[int] = field(default_factory=list)
    changes: list[Edit] = field(default_factory=list)


class Tools:
    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self._calls: dict[str, _Call] = {}  # those that have no result yet, by id
        self._processes: dict[str, str] = {}  # commands that outlasted their call, by id
        self._cells: dict[str, _Call] = {}  # scripts that did
        self._script: _Call | None = None  # the one that is running

    def call(self, item: Record, cwd: str | None, at: int | None) -> Entry:
        name = _name(item)
        call_id = _call_id(item)
        arguments = unpacked(item.get(CALLS[string(item, "type")]))
        entry = Entry(Role.TOOL_CALL, "", at, _id("call", call_id), name, call_id)
        if name == "exec" and isinstance(arguments, str):
            call = self._script_call(entry, Script(arguments), cwd)
            self._script = call
        elif name == "wait" and string(arguments, "cell_id") in self._cells:
            call = self._cells.pop(string(arguments, "cell_id"))
            self._script = call
            entry.text = call_text(name, arguments)
            entry.command = call.command
        else:
            call = self._plain_call(entry, arguments, cwd)
        call.tool = entry.tool
        call.command = entry.command
        self._calls[call_id] = call
        return entry

    def result(self, item: Record, at: int | None) -> Iterator[Event]:
        call_id = _call_id(item)
        call = self._calls.pop(call_id, None) or _Call()
        output = item.get("output", item.get("tools"))
        entry = Entry(Role.TOOL_RESULT, "", at, _id("result", call_id), call.tool, call_id)
        _read_output(entry, output)
        self._note_running(entry.text, call)
        if call.script:
            self._end_script(entry, call, call.script, message_text(output))
        if call.has_failed and not entry.status:
            entry.status = "failed"
        call.has_failed = False
        is_patched_anyway = entry.status and call.edits and _PATCH_APPLIED.search(entry.text)
        if is_patched_anyway:
            entry.edits = call.edits
        said = ""
        if call.tool == "request_user_input":
            said = answered(entry, _answers(call.questions, unpacked(output)))
        yield entry
        if said:
            yield said_in(entry, said, f"said:{call_id}")
        if is_patched_anyway or not entry.status:
            yield from call.touches

    def report(self, event: Record, cwd: str | None) -> Iterator[Touch]:
        """Take in an event about a finished patch, command or MCP call, and yield the files that it names."""
        # The calls inside a script have ids of their own.
        call = self._calls.get(_call_id(event)) or self._script or _Call()
        cwd = from_uri(string(event, "cwd")) or cwd
        if "command" in event:
            self._chat.ran_in(cwd)
        exit_code = integer(event, "exit_code")
        if exit_code is not None:
            call.exit_codes.append(exit_code)
        if _reports_failure(event):
            call.has_failed = True
            return
        changes = _calls.placed(_changes(mapping(event, "changes")), cwd)
        call.changes += changes
        yield from _calls.edited(changes)
        for command in mappings(event, "parsed_cmd"):
            path = string(command, "path")
            if path and command.get("type") == "read":
                yield Touch(absolute(path, cwd), edited=False)

    def _plain_call(self, entry: Entry, arguments: object, cwd: str | None) -> _Call:
        entry.text = call_text(entry.tool, _readable(arguments))
        is_by_word = strings(arguments, "command")[:1] == ["apply_patch"]
        tool = _SHELL if is_by_word else TOOLS.get(entry.tool)
        touches = _calls.describe(entry, tool, arguments, self._chat, cwd)
        edits = entry.edits if entry.command else ()
        if entry.tool == "write_stdin":
            entry.command = self._processes.get(str(dig(arguments, "session_id")), "")
        return _Call(touches=touches, edits=edits, questions=mappings(arguments, "questions"))

    def _script_call(self, entry: Entry, script: Script, cwd: str | None) -> _Call:
        """A script can go on after a patch fails, so its patches are taken from the events about them."""
        entry.text = call_text(entry.tool, script.readable)
        entry.tool = script.only_mcp_tool or entry.tool
        call = _Call(script=script)
        for arguments in script.commands():
            call.touches += _calls.describe(entry, _SHELL, arguments, self._chat, cwd)
        polled = (self._processes.get(str(process), "") for process in script.polled)
        entry.command = entry.command or next(filter(None, polled), "")
        return call

    def _note_running(self, text: str, call: _Call) -> None:
        """A later call waits on it, and its result is this command's."""
        running = _RUNNING.search(text.partition("\nOutput:\n")[0])
        if running and running[1] == "Script":
            self._cells[running[2]] = call
        elif running:
            self._processes[running[2]] = call.command
        elif call is self._script:
            self._script = None

    def _end_script(self, result: Entry, call: _Call, script: Script, output: str) -> None:
        reported = script.reported(output)
        for process in reported.running:
            self._processes.setdefault(str(process), call.command)
        codes = call.exit_codes + reported.exit_codes
        if any(codes) or (codes and not reported.running):
            _calls.ended(result, next(filter(None, codes), 0))
        result.edits = tuple(call.changes)
        call.exit_codes.clear()
        call.changes.clear()


def _reports_failure(event: Record) -> bool:
    result = mapping(event, "result")
    outcome = mapping(result, "Ok") or result
    is_error = "Err" in result or outcome.get("isError") or outcome.get("is_error") or event.get("error")
    return bool(is_error) or event.get("success") is False or string(event, "status") not in ("", "completed")


def _changes(changes: Record) -> Iterator[Edit]:
    for path, change in changes.items():
        moved_to = string(change, "move_path")
        kind = string(change, "type")
        if kind == "delete" or moved_to:
            yield Edit(path, "", "", "delete")
        if kind == "add":
            yield Edit(path, "", string(change, "content"), "write")
        elif kind != "delete":
            yield from diff_edits(moved_to or path, string(change, "unified_diff"))


def _call_id(item: Record) -> str:
    return string(item, "call_id") or string(item, "id")


def _id(part: str, call_id: str) -> str | None:
    return f"{part}:{call_id}" if call_id else None


def _name(item: Record) -> str:
    name = string(item, "name") or string(item, "type").removesuffix("_call")
    namespace = string(item, "namespace").rstrip("_")
    return f"{namespace}__{name.lstrip('_')}" if namespace and not name.startswith(namespace) else name


def _read_output(result: Entry, output: object) -> None:
    """Give a result its text, exit code and status."""
    wrapper = mapping(unpacked(output))
    if "metadata" in wrapper and "output" in wrapper:
        result.text = _output_text(wrapper["output"])
        result.exit_code = integer(wrapper, "metadata", "exit_code")
        if result.exit_code:
            result.text = f"Exit code: {result.exit_code}\n{result.text}"
    else:
        result.text = _output_text(output)
    if result.exit_code is None:
        result.exit_code = stated_exit_code(result.text)
    if result.exit_code != 0:
        result.status = _status(result)


def _output_text(output: object) -> str:
    """Codex puts its timings before a tool's output, which may itself be JSON."""
    if isinstance(output, str) and "\nOutput:\n" in output[:300]:
        timings, _, rest = output.partition("\nOutput:\n")
        return f"{timings}\nOutput:\n{result_text(rest)}"
    return result_text(output)


def stated_exit_code(text: str) -> int | None:
    """Only Codex's own words count: those before a command's output, or in place of it."""
    head, has_output, output = text.partition("\nOutput:\n")
    stated = (_EXIT_CODE.search(head) or _EXIT_CODE.match(output)) if has_output else _EXIT_CODE.match(head)
    return int(stated[1]) if stated else None


def _status(result: Entry) -> Status:
    """Codex saves no flag."""
    head, _, output = result.text.partition("\nOutput:\n")
    if _REFUSAL.search(output[:300] if head.startswith("Script failed") else head[:300].partition("\n")[0]):
        return "refused"
    is_unpatched = result.tool == "apply_patch" and not _PATCH_APPLIED.search(result.text)
    return "failed" if result.exit_code or is_unpatched or _FAILURE.match(head) else ""


def _answers(questions: list[Record], output: object) -> str:
    by_id = {string(question, "id"): question for question in questions}
    answers = []
    for question_id, answer in mapping(output, "answers").items():
        said = [line.removeprefix("user_note: ") for line in strings(answer, "answers")]
        answers.append((by_id.get(question_id, {}), said))
    return answers_text(answers)


def _readable(arguments: object) -> object:
    """A command that was saved word by word reads, and is redacted, better on one line."""
    words = strings(arguments, "command")
    if words and words == dig(arguments, "command"):
        return {**mapping(arguments), "command": " ".join(words)}
    return arguments
