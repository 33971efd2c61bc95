"""Copilot Chat's tool calls and results."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator

from brain_sync.format.paths import segments
from brain_sync.format.sessions import Role, Status
from brain_sync.sources import _calls
from brain_sync.sources._events import Event
from brain_sync.sources._json import unpacked
from brain_sync.sources._locations import location
from brain_sync.sources._questions import ANSWER, ANSWERED
from brain_sync.sources._render import call_text, result_text
from brain_sync.sources._values import Record, dig, integer, mapping, mappings, string
from brain_sync.sources.base import Chat, Entry
from brain_sync.sources.vscode._parts import EDITS, INVOCATION, QUESTIONS, answers_in, edits_of, words

SHELL = "run_in_terminal"
TOOLS = {
    SHELL: _calls.runs(),
    "read_file": _calls.reads("filePath"),
    "create_file": _calls.writes("filePath", "content"),
    "replace_string_in_file": _calls.replaces("filePath", "oldString", "newString"),
    "multi_replace_string_in_file": _calls.replaces("filePath", "oldString", "newString", "replacements"),
    "insert_edit_into_file": _calls.replaces("filePath", (), "code"),
    "edit_notebook_file": _calls.replaces("filePath", (), "newCode"),
    "apply_patch": _calls.patches(),
}

_NOT_CONFIRMED = (0, 5)  # of `isConfirmed`: denied, and skipped
_FAILURE = re.compile(r"ERROR\b|String replacement failed|Applying patch failed")
_REFUSAL = re.compile(r"The user (?:chose to skip|cancell?ed|denied)")
_EXIT_CODE = re.compile(r"^Command exited with code (-?\d{1,10})$", re.MULTILINE)
_ID_SUFFIX = "__vscode-"  # which a call's id has only in the rounds


class Tools:
    """The calls of one request. How a call ended is known from its part, and what it returned from `results`."""

    def __init__(self, chat: Chat, parts: list[Record], results: Record) -> None:
        self._chat = chat
        self._parts = parts
        self._results = results
        self._by_id = {string(part, "toolCallId"): part for part in parts if part.get("kind") == INVOCATION}
        self._questions = {string(part, "resolveId"): part for part in parts if part.get("kind") == QUESTIONS}
        # Older versions give a part an id of its own, and then only its command tells which call it shows.
        self._by_command: dict[str, deque[Record]] = defaultdict(deque)
        for part in self._by_id.values():
            self._by_command[_command(part, "original")].append(part)
        self._edited: set[tuple[str, ...]] = set()

    def called(self, call: Record) -> Iterator[Event]:
        """A call of the rounds, with its result."""
        call_id = string(call, "id").partition(_ID_SUFFIX)[0]
        arguments = unpacked(call.get("arguments"))
        part = self._by_id.get(call_id) or self._next_run_of(string(arguments, "command"))
        output = _returned(mapping(self._results, string(call, "id")))
        answers = answers_in(self._questions.pop(call_id, {}))
        if answers:
            output = ANSWERED
        yield from self._events(string(call, "name"), call_id, arguments, part, output)
        if answers:
            yield Entry(Role.USER, answers, tool=ANSWER)

    def shown(self, part: Record) -> Iterator[Event]:
        """A part for which there is no call in the rounds."""
        if part.get("kind") == INVOCATION:
            name = SHELL if _command(part, "original") else string(part, "toolId")
            yield from self._events(name, string(part, "toolCallId"), _shown_arguments(part), part, "")
        elif part.get("kind") in EDITS:
            yield from self._shown_edits(part)
        elif answers := answers_in(part):
            yield Entry(Role.USER, answers, tool=ANSWER)

    def unaccounted(self) -> Iterator[Event]:
        """The answers and edits that none of the calls so far explains, as in Edit mode."""
        for part in self._questions.values():
            yield from self.shown(part)
        for part in self._parts:
            if part.get("kind") not in EDITS:
                continue
            if not any(segments(edit.path) in self._edited for edit in edits_of(part)):
                yield from self.shown(part)

    def _next_run_of(self, command: str) -> Record:
        runs = self._by_command[command]
        return runs.popleft() if command and runs else {}

    def _events(
        self, name: str, call_id: str, arguments: object, part: Record, output: str
    ) -> Iterator[Event]:
        name = name or "tool"
        if rewritten := _command(part, "userEdited"):
            arguments = {**mapping(arguments), "command": rewritten}
        self._chat.ran_in(location(dig(part, "toolSpecificData", "cwd")))
        call = Entry(Role.TOOL_CALL, call_text(name, arguments), tool=name, call=call_id)
        touches = _calls.describe(call, TOOLS.get(name), arguments, self._chat, self._chat.cwd)
        result = Entry(Role.TOOL_RESULT, output or _shown_output(part), tool=name, call=call_id)
        result.status = _status(part, result)
        if call.command:
            _calls.ended(result, _exit_code(part, result.text))
        yield call
        yield result
        if not result.status:
            self._edited.update(segments(edit.path) for edit in call.edits)
            yield from touches

    def _shown_edits(self, part: Record) -> Iterator[Event]:
        name = string(part, "kind")
        edits = _calls.placed(edits_of(part), self._chat.cwd)
        arguments = [{"filePath": edit.path, "text": edit.new or None} for edit in edits]
        if edits:
            yield Entry(Role.TOOL_CALL, call_text(name, arguments), tool=name, edits=edits)
            yield Entry(Role.TOOL_RESULT, "", tool=name)
            yield from _calls.edited(edits)


def _command(part: Record, version: str) -> str:
    terminal = mapping(part, "toolSpecificData")
    if terminal.get("kind") != "terminal":
        return ""
    return string(terminal, "commandLine", version) or string(terminal, "command")


def _shown_arguments(part: Record) -> object:
    if command := _command(part, "original"):
        return {"command": command}
    given = dig(part, "resultDetails", "input") or dig(part, "toolSpecificData", "rawInput")
    return unpacked(given) or words(part.get("invocationMessage"))


def _shown_output(part: Record) -> str:
    texts = [
        string(part, "toolSpecificData", "terminalCommandOutput", "text"),
        string(part, "toolSpecificData", "result"),
    ]
    for item in mappings(part, "resultDetails", "output"):
        texts.append(string(item, "value") if item.get("isText") else "[document]")
    return result_text("\n".join(filter(None, texts))) or words(part.get("pastTenseMessage"))


def _returned(result: Record) -> str:
    """The text of a result, which is a string or a tree with the text in its leaves."""
    pieces = []
    for item in mappings(result, "content"):
        pieces.append("\n" + string(item, "value"))
        stack = [mapping(item, "value", "node")]
        while stack:
            node = stack.pop()
            pieces.append("\n" if node.get("lineBreakBefore") else "")
            pieces.append(string(node, "text"))
            stack += reversed(mappings(node, "children"))
    return result_text("".join(pieces).strip())


def _status(part: Record, result: Entry) -> Status:
    is_denied = part.get("isConfirmed") is False or integer(part, "isConfirmed", "type") in _NOT_CONFIRMED
    if is_denied or _REFUSAL.match(result.text):
        return "refused"
    reads_as_failure = result.tool != SHELL and _FAILURE.match(result.text)  # a command can print anything
    return "failed" if reads_as_failure or dig(part, "resultDetails", "isError") else ""


def _exit_code(part: Record, output: str) -> int | None:
    saved = integer(part, "toolSpecificData", "terminalCommandState", "exitCode")
    return _calls.stated_exit_code(_EXIT_CODE, output) if saved is None else saved
