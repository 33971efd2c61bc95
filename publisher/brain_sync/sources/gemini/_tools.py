"""Gemini CLI's tool calls and results, and the plans that they write."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from brain_sync.format.paths import same_file
from brain_sync.format.sessions import Role, Status
from brain_sync.sources import _calls
from brain_sync.sources._events import Event
from brain_sync.sources._json import unpacked
from brain_sync.sources._markup import Tags
from brain_sync.sources._plans import PLAN
from brain_sync.sources._questions import answered, answers_text, said_in
from brain_sync.sources._render import call_text, plain, result_text
from brain_sync.sources._values import Record, blocks, mapping, mappings, string
from brain_sync.sources.base import Chat, Entry, Touch
from brain_sync.sources.gemini._parts import placeholder, spoken

SHELL = "run_shell_command"
TOOLS = {
    SHELL: _calls.runs(folder=("dir_path", "directory")),
    "read_file": _calls.reads(("file_path", "absolute_path")),
    "write_file": _calls.writes("file_path", "content"),
    "replace": _calls.replaces("file_path", "old_string", "new_string"),
}

_REFUSAL = re.compile(
    r"\[Operation Cancelled\]|Tool execution [^\n]{0,200}denied|Plan rejected\.|User dismissed"
)
_EXIT_CODE = re.compile(r"^Exit Code: (-?\d{1,10})\b", re.MULTILINE)
_STILL_RUNNING = re.compile(
    r"(?i)\bbackground\b[^\n]{0,40}\bPID\b|^Signal: (?!\(none\))|^Command was", re.MULTILINE
)
_FROM_HOOKS = Tags("hook_context")
_FEEDBACK = "Plan rejected. User feedback:"
_AFTER_FEEDBACK = "\n\nThe plan is stored at:"
_SCHEDULING = "wait_for_previous"  # an argument that the client adds to every tool


class _Call(NamedTuple):
    entry: Entry
    touches: list[Touch]
    questions: list[Record]


class Tools:
    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self._calls: dict[str, _Call] = {}
        self._plans: dict[str, str] = {}  # Markdown files as they were last written, by path

    def call(self, call: Record, at: int | None) -> Entry:
        name = string(call, "name") or "tool"
        call_id = string(call, "id")
        arguments = {key: value for key, value in mapping(call, "args").items() if key != _SCHEDULING}
        entry = Entry(Role.TOOL_CALL, call_text(name, arguments), at, _id("call", call_id), name, call_id)
        touches = _calls.describe(entry, TOOLS.get(name), arguments, self._chat, self._chat.cwd)
        self._calls[call_id] = _Call(entry, touches, mappings(arguments, "questions"))
        return entry

    def result(self, call: Record, at: int | None) -> Iterator[Event]:
        name = string(call, "name") or "tool"
        call_id = string(call, "id")
        asked = self._calls.get(call_id)
        text, is_error = _output(call)
        entry = Entry(Role.TOOL_RESULT, text, at, _id("result", call_id), name, call_id)
        entry.status = _status(text, "error" if is_error else "", string(call, "status"))
        if name == SHELL:
            _calls.ended(entry, _exit_code(entry))
        said = ""
        if text.startswith(_FEEDBACK):
            entry.text = "Plan rejected."
            said = text.removeprefix(_FEEDBACK).partition(_AFTER_FEEDBACK)[0]
        elif name == "ask_user":
            said = answered(entry, _answers(call, asked.questions if asked else []))
        yield entry
        if said:
            yield said_in(entry, said.strip(), _id("said", call_id))
        if asked and not entry.status:
            yield from asked.touches
            yield from self._follow_plans(asked.entry, entry)

    def _follow_plans(self, call: Entry, result: Entry) -> Iterator[Entry]:
        """A plan is a file, which the agent writes and revises before it asks for approval."""
        for path, old, new, _ in call.edits:
            if path.endswith(".md") and "plans" in path:
                self._plans[path] = self._plans.get(path, "").replace(old, new, 1) if old else new
        if call.tool == "exit_plan_mode":
            approved = result.text.partition("is stored at: ")[2].partition("\n")[0]
            plans = [text for path, text in self._plans.items() if same_file(path, approved)]
            if plans:
                yield Entry(Role.SUMMARY, plans[-1], result.at, _id("plan", call.call), PLAN)


def _id(part: str, call_id: str) -> str | None:
    return f"{part}:{call_id}" if call_id else None


def _responses(call: Record) -> list[Record]:
    """A call's `result` can hold the answers to the calls that ran beside it too."""
    found = [mapping(part, "functionResponse") for part in blocks(call.get("result"))]
    own = [answer for answer in found if answer and answer.get("id") == call.get("id")]
    return own or list(filter(None, found))


def _answers(call: Record, questions: list[Record]) -> str:
    """They are keyed by the question's place in the list."""
    output = next((string(answer, "response", "output") for answer in _responses(call)), "")
    by_place = {str(place): question for place, question in enumerate(questions)}
    answers = mapping(unpacked(_FROM_HOOKS.removed(output)), "answers")
    return answers_text((by_place.get(place, {}), [plain(said)]) for place, said in answers.items())


def _output(call: Record) -> tuple[str, bool]:
    """The text of a call's result, and whether it is an error."""
    answers = [mapping(answer, "response") for answer in _responses(call)]
    texts = [result_text(answer.get("error") or answer.get("output", answer)) for answer in answers]
    parts = blocks(call.get("result"))
    texts += [spoken(parts), *map(placeholder, parts)]
    shown = "" if answers else string(call, "resultDisplay")
    text = _FROM_HOOKS.removed("\n".join(filter(None, texts)) or shown)
    return text, any(answer.get("error") for answer in answers)


def _status(text: str, *states: str) -> Status:
    if "cancelled" in states or _REFUSAL.match(text):
        return "refused"
    return "failed" if "error" in states else ""


def _exit_code(result: Entry) -> int | None:
    """It stands below the output. Newer versions leave it out when it is zero."""
    ending = result.text[-500:]
    if stated := _EXIT_CODE.findall(ending):
        return int(stated[-1])
    return None if result.status or _STILL_RUNNING.search(ending) else 0
