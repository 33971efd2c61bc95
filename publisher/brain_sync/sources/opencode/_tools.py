"""OpenCode's tool calls. One part is both the call and its result."""

from collections.abc import Iterator

from brain_sync.format.sessions import Role
from brain_sync.sources import _calls
from brain_sync.sources._events import Event
from brain_sync.sources._questions import answered, answers_text, said_in
from brain_sync.sources._render import call_text, result_text
from brain_sync.sources._values import Record, dig, integer, mapping, mappings, moment, string, strings
from brain_sync.sources.base import Chat, Entry

_PATH = ("filePath", "path")
TOOLS = {
    **dict.fromkeys(("bash", "shell"), _calls.runs(folder="workdir")),
    **dict.fromkeys(("edit", "multiedit"), _calls.replaces(_PATH, "oldString", "newString")),
    **dict.fromkeys(("apply_patch", "patch"), _calls.patches("patchText")),
    "write": _calls.writes(_PATH, "content"),
    "read": _calls.reads(_PATH),
}

_REFUSALS = ("The user rejected permission", "The user dismissed", "The user has specified a rule")
_FEEDBACK = " with the following feedback:"


def tool_events(part: Record, chat: Chat, cwd: str | None) -> Iterator[Event]:
    """The call, and its result if it has ended."""
    state = mapping(part, "state")
    status = string(state, "status")
    if status in ("pending", "streaming"):  # its arguments are still arriving
        return
    name = string(part, "tool") or string(part, "name") or "tool"
    call_id = string(part, "callID") or string(part, "id")
    at = moment(dig(state, "time", "start"))
    text = call_text(name, state.get("input"))
    call = Entry(Role.TOOL_CALL, text, at, call_id and f"call:{call_id}", name, call_id)
    touches = _calls.describe(call, TOOLS.get(name), state.get("input"), chat, cwd)
    yield call
    if status == "running":
        return
    result, said = _result(call, state)
    yield result
    if not result.status:
        yield from touches
    if said:
        yield said_in(result, said)


def error_message(error: object) -> str:
    """Its message alone: the rest can be a provider's whole response, headers included."""
    return string(error) or string(error, "message") or string(error, "data", "message")


def _result(call: Entry, state: Record) -> tuple[Entry, str]:
    """The result, and anything that the person said in it."""
    text = error_message(state.get("error")) or _output(state)
    at = moment(dig(state, "time", "end"))
    result = Entry(Role.TOOL_RESULT, text, at, call.call and f"result:{call.call}", call.tool, call.call)
    said = ""
    if state.get("status") != "error":
        _calls.ended(result, integer(state, "metadata", "exit"))
    elif text.removeprefix("Error: ").startswith(_REFUSALS):
        result.status = "refused"
        result.text, _, said = text.partition(_FEEDBACK)
    else:
        result.status = "failed"
    if call.tool == "question" and not result.status:
        said = answered(result, _answers(state))
    return result, said.strip()


def _answers(state: Record) -> str:
    """There is a list of answers for each question, in the same order."""
    questions = iter(mappings(state, "input", "questions"))
    answers = dig(state, "metadata", "answers")
    if not isinstance(answers, list):
        return ""
    return answers_text((next(questions, {}), strings(said) or [string(said)]) for said in answers)


def _output(state: Record) -> str:
    if "output" in state:
        return result_text(state["output"])
    # A file's `uri` can be its whole content, in base64.
    content = mappings(state, "content")
    return "\n".join("[document]" if item.get("type") == "file" else result_text([item]) for item in content)
