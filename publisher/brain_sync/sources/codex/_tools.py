"""Codex's tool calls and results, and the files they touch."""

import re
from collections.abc import Iterator

from brain_sync.format.sessions import Role, Status
from brain_sync.sources._events import Event, edits_made
from brain_sync.sources._json import decode, unpacked
from brain_sync.sources._paths import absolute, from_uri
from brain_sync.sources._render import call_text, result_text
from brain_sync.sources._values import Record, dig, integer, mapping, mappings, string, strings
from brain_sync.sources.base import Entry, Touch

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
_LITERAL = re.compile(r'(?<!\\)"(?:[^"\\\n]|\\.)*+"?')
_SCRIPTED_MCP_CALL = re.compile(r"\btools\.(mcp__\w{1,200})\(")


class Tools:
    def __init__(self) -> None:
        self._calls: dict[str, tuple[str, list[Touch]]] = {}  # by id: the tool, and the files it would edit

    def call(self, item: Record, cwd: str | None, at: int | None) -> Entry:
        kind, call_id = string(item, "type"), _call_id(item)
        name, arguments = _name(item), unpacked(item.get(CALLS[kind]))
        tool = name
        if name == "exec":
            # A script, whose commands and patches are string literals.
            called = set(_SCRIPTED_MCP_CALL.findall(string(arguments)))
            tool = called.pop() if len(called) == 1 else name
            arguments = _LITERAL.sub(_unescaped, arguments) if isinstance(arguments, str) else arguments
        text = call_text(name, _readable(arguments))
        entry = Entry(Role.TOOL_CALL, text, at, _id("call", call_id), tool, call_id)
        # A script can go on after a patch fails, so its files are taken from `FileChange` items.
        self._calls[call_id] = (
            tool,
            [] if name == "exec" and "apply_patch" in text else edits_made(entry, cwd),
        )
        return entry

    def result(self, item: Record, at: int | None) -> Iterator[Event]:
        call_id = _call_id(item)
        tool, edits = self._calls.get(call_id, ("", []))
        output, exit_code = item.get("output", item.get("tools")), None
        if "metadata" in (wrapper := mapping(unpacked(output))) and "output" in wrapper:
            output, exit_code = wrapper["output"], integer(wrapper, "metadata", "exit_code")
        text = _output_text(output)
        if exit_code:
            text = f"Exit code: {exit_code}\n{text}"
        status = "" if exit_code == 0 else _status(text, tool)
        said = _answers(unpacked(output)) if tool == "request_user_input" else ""
        yield Entry(
            Role.TOOL_RESULT,
            "The user answered." if said else text,
            at,
            _id("result", call_id),
            tool,
            call_id,
            status,
        )
        if said:
            yield Entry(Role.USER, said, at, f"said:{call_id}")
        if not status or (edits and _PATCH_APPLIED.search(text)):  # a later command may be what failed
            yield from edits


def reported_touches(event: Record, cwd: str | None) -> Iterator[Touch]:
    """The files named by an event about a finished patch or command."""
    if event.get("success") is False or string(event, "status") not in ("", "completed"):
        return
    for path, change in mapping(event, "changes").items():
        for changed in filter(None, (path, string(change, "move_path"))):
            yield Touch(absolute(changed, cwd), edited=True)
    for command in mappings(event, "parsed_cmd"):
        if command.get("type") == "read" and (path := string(command, "path")):
            yield Touch(absolute(path, from_uri(string(event, "cwd")) or cwd), edited=False)


def _call_id(item: Record) -> str:
    return string(item, "call_id") or string(item, "id")


def _id(part: str, call_id: str) -> str | None:
    return f"{part}:{call_id}" if call_id else None


def _name(item: Record) -> str:
    name = string(item, "name") or string(item, "type").removesuffix("_call")
    namespace = string(item, "namespace").rstrip("_")
    return f"{namespace}__{name.lstrip('_')}" if namespace and not name.startswith(namespace) else name


def _unescaped(literal: re.Match[str]) -> str:
    """A secret that follows an escaped newline would look like the end of a longer word."""
    text = decode(literal[0])
    return f'"{text}"' if isinstance(text, str) else literal[0]


def _output_text(output: object) -> str:
    """Codex puts its timings before a tool's output, which may itself be JSON."""
    if isinstance(output, str) and "\nOutput:\n" in output[:300]:
        timings, _, rest = output.partition("\nOutput:\n")
        return f"{timings}\nOutput:\n{result_text(rest)}"
    return result_text(output)


def _status(text: str, tool: str) -> Status:
    """Codex saves no flag. Only its own words count: those before a command's output, or in place of it."""
    head, has_output, output = text.partition("\nOutput:\n")
    code = (_EXIT_CODE.search(head) or _EXIT_CODE.match(output)) if has_output else _EXIT_CODE.match(head)
    if code and not int(code[1]):
        return ""
    if _REFUSAL.search(output[:300] if head.startswith("Script failed") else head[:300].partition("\n")[0]):
        return "refused"
    is_unpatched = tool == "apply_patch" and not _PATCH_APPLIED.search(text)
    return "failed" if code or is_unpatched or _FAILURE.match(head) else ""


def _answers(output: object) -> str:
    answers = (strings(answer, "answers") for answer in mapping(output, "answers").values())
    return "\n".join(line.removeprefix("user_note: ") for answer in answers for line in answer)


def _readable(arguments: object) -> object:
    """A command that was saved word by word reads, and is redacted, better on one line."""
    words = strings(arguments, "command")
    if words and words == dig(arguments, "command"):
        return {**mapping(arguments), "command": " ".join(words)}
    return arguments
