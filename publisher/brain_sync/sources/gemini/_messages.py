"""Turning Gemini CLI's messages into entries."""

import re
from collections.abc import Iterator

from brain_sync.format.edits import edits_in
from brain_sync.format.paths import same_file
from brain_sync.format.sessions import Role, Status
from brain_sync.sources._events import Event, edits_made
from brain_sync.sources._json import unpacked
from brain_sync.sources._markup import BRIEFING, Tags, inside
from brain_sync.sources._paths import absolute
from brain_sync.sources._plans import PLAN
from brain_sync.sources._render import call_text, plain, result_text
from brain_sync.sources._values import Record, blocks, dig, mapping, mappings, moment, string
from brain_sync.sources.base import Chat, Entry, Touch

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
_REFUSAL = re.compile(
    r"\[Operation Cancelled\]|Tool execution [^\n]{0,200}denied|Plan rejected\.|User dismissed"
)
_EXIT_CODE = re.compile(r"^Exit Code: -?[1-9]", re.MULTILINE)
_FEEDBACK, _AFTER_FEEDBACK = "Plan rejected. User feedback:", "\n\nThe plan is stored at:"
_SCHEDULING = "wait_for_previous"  # an argument that the client adds to every tool
_UNDER_WAY = ("validating", "scheduled", "executing", "awaiting_approval")


def spoken(content: object) -> str:
    """The text of a message's parts, without its thoughts."""
    return "\n".join(
        filter(None, (string(part, "text") for part in blocks(content) if not part.get("thought")))
    )


class Messages:
    """A call and its result are in `toolCalls`. They count as parts of a message only if they are not."""

    def __init__(self, chat: Chat, messages: list[Record]) -> None:
        self._chat, self._messages = chat, messages
        calls = [call for message in messages for call in mappings(message, "toolCalls")]
        self._called = {string(call, "id") for call in calls}
        self._answered = {string(call, "id") for call in calls if _has_ended(call)}
        self._calls: dict[str, tuple[Entry, list[Touch]]] = {}
        self._plans: dict[str, str] = {}  # Markdown files as they were last written, by path

    def events(self) -> Iterator[Event]:
        for message in self._messages:
            name, at = string(message, "id"), moment(message.get("timestamp"))
            for role, text in self._said(message):
                if text.strip():
                    yield Entry(role, text, at, f"{name}:{role}" if name else None)
            for part in blocks(message.get("content")):
                yield from self._part(part, at)
            for call in mappings(message, "toolCalls"):
                yield self._call(call, at)
                if _has_ended(call):
                    yield from self._result(call, moment(call.get("timestamp")) or at)

    def _said(self, message: Record) -> Iterator[tuple[Role, str]]:
        content, kind = message.get("content"), message.get("type")
        text = spoken(content)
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
            media = filter(None, map(_placeholder, blocks(content)))
            if self._chat.is_subagent:  # the client's own agents get their task inside a standing prompt
                self._chat.title = self._chat.title or inside("objective", words) or None
            yield (
                Role.SYSTEM if self._chat.is_subagent else Role.USER,
                "\n".join(filter(None, [words, *media])),
            )

    def _part(self, part: Record, at: int | None) -> Iterator[Event]:
        if (call := mapping(part, "functionCall")) and _is_first(call, self._called):
            yield self._call(call, at)
        elif (answer := mapping(part, "functionResponse")) and _is_first(answer, self._answered):
            yield from self._result({**answer, "result": part}, at)

    def _call(self, call: Record, at: int | None) -> Entry:
        name, call_id = string(call, "name") or "tool", string(call, "id")
        arguments = {key: value for key, value in mapping(call, "args").items() if key != _SCHEDULING}
        entry = Entry(Role.TOOL_CALL, call_text(name, arguments), at, _id("call", call_id), name, call_id)
        touches = edits_made(entry, self._chat.cwd)
        path = string(arguments, "file_path") or string(arguments, "absolute_path")
        if name == "read_file" and path:
            touches.append(Touch(absolute(path, self._chat.cwd), edited=False))
        self._calls[call_id] = entry, touches
        return entry

    def _result(self, call: Record, at: int | None) -> Iterator[Event]:
        name, call_id = string(call, "name") or "tool", string(call, "id")
        text, is_error = _output(call)
        entry = Entry(Role.TOOL_RESULT, text, at, _id("result", call_id), name, call_id)
        entry.status = _status(name, text, "error" if is_error else "", string(call, "status"))
        said = ""
        if text.startswith(_FEEDBACK):
            entry.text, said = "Plan rejected.", text.removeprefix(_FEEDBACK).partition(_AFTER_FEEDBACK)[0]
        elif name == "ask_user" and (answers := mapping(unpacked(_raw_output(call)), "answers")):
            entry.text, said = "The user answered.", "\n".join(map(plain, answers.values()))
        yield entry
        if said:
            yield Entry(Role.USER, said.strip(), at, _id("said", call_id))
        if not entry.status and call_id in self._calls:
            asked, touches = self._calls[call_id]
            yield from touches
            yield from self._follow_plans(asked, entry)

    def _follow_plans(self, call: Entry, result: Entry) -> Iterator[Entry]:
        """A plan is a file, which the agent writes and revises before it asks for approval."""
        for path, old, new in edits_in(call.role, call.tool, call.text):
            if path.endswith(".md") and "plans" in path:
                self._plans[path] = self._plans.get(path, "").replace(old, new, 1) if old else new
        if call.tool == "exit_plan_mode":
            approved = result.text.partition("is stored at: ")[2].partition("\n")[0]
            plans = [text for path, text in self._plans.items() if same_file(path, approved)]
            if plans:
                yield Entry(Role.SUMMARY, plans[-1], result.at, _id("plan", call.call), PLAN)


def _id(part: str, call_id: str) -> str | None:
    return f"{part}:{call_id}" if call_id else None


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


def _placeholder(part: Record) -> str:
    if not (data := mapping(part, "inlineData") or mapping(part, "fileData")):
        return ""
    kind = string(data, "mimeType").partition("/")[0]
    return f"[{kind}]" if kind in ("image", "audio") else "[document]"


def _responses(call: Record) -> list[Record]:
    """A call's `result` can hold the answers to the calls that ran beside it too."""
    found = [mapping(part, "functionResponse") for part in blocks(call.get("result"))]
    own = [answer for answer in found if answer and answer.get("id") == call.get("id")]
    return own or list(filter(None, found))


def _raw_output(call: Record) -> object:
    return next((dig(answer, "response", "output") for answer in _responses(call)), None)


def _output(call: Record) -> tuple[str, bool]:
    """The text of a call's result, and whether it is an error."""
    answers = [mapping(answer, "response") for answer in _responses(call)]
    texts = [result_text(answer.get("error") or answer.get("output", answer)) for answer in answers]
    parts = blocks(call.get("result"))
    texts += [spoken(parts), *map(_placeholder, parts)]
    shown = "" if answers else string(call, "resultDisplay")
    return "\n".join(filter(None, texts)) or shown, any(answer.get("error") for answer in answers)


def _status(tool: str, text: str, *states: str) -> Status:
    if "cancelled" in states or _REFUSAL.match(text):
        return "refused"
    has_exit_code = tool == "run_shell_command" and _EXIT_CODE.search(text[-500:])
    return "failed" if "error" in states or has_exit_code else ""
