"""What an agent tells a hook, read into one shape whichever agent it is.

This runs after every tool call, so it imports only what Python has at hand.
"""

import json
import os
import re
from typing import Any, NamedTuple

_STARTS = ("", "sessionstart")
_PROMPTS = ("userpromptsubmit", "beforeagent", "beforesubmitprompt")
_AFTER_TOOLS = ("posttooluse", "aftertool")
_AFTER_FAILURE = "posttoolusefailure"

_SHELLS = ("bash", "shell", "powershell", "run_shell_command")
_PATH_KEYS = ("file_path", "filePath", "path", "notebook_path")
_FOLDER_KEYS = ("workdir", "dir_path", "working_directory", "cwd")
_PATCH_KEYS = ("command", "patchText", "input")
_TRANSCRIPT_END = 2 << 20  # bytes, which hold the longest output that Codex keeps

# Kept as text: `re` compiles each on first use, and most events need few.
_PATCHED_FILE = r"(?m)^\*\*\* (?:Add|Update|Delete) File: ([^\r\n]+)"
_GEMINI_STATUS = r"(?m)^Exit Code: (-?\d+)\s*$"
_GEMINI_FRAME = r"(?m)^Output: (?:\(empty\))?|^Process Group PGID: \d+|</?untrusted_context>"
_COPILOT_STATUS = r"<[^<>\n]{0,80} exit code (-?\d+)>\s*\Z"


class Run(NamedTuple):
    """A shell command that has ended."""

    command: str
    output: str
    failed: bool | None  # None where the agent does not say
    folder: str = ""  # where it was run, if that was named apart from the command


class Event(NamedTuple):
    name: str = ""  # as the agent spells it
    session: str = ""
    subagent: str = ""
    transcript: str = ""  # the path of the session's file, if the agent has one
    folders: tuple[str, ...] = ()  # where the agent works. Cursor may have several.
    is_from_cursor: bool = False  # which also runs Claude Code's hooks
    prompt: str = ""
    run: Run | None = None
    files: tuple[str, ...] = ()  # that a tool read or wrote

    @property
    def is_start(self) -> bool:
        return self.name.lower() in _STARTS


def parse_json(stdin: bytes) -> dict[str, Any]:
    """What comes before the JSON is dropped. Cursor on Windows puts one or two byte order marks there."""
    start = stdin.find(b"{")
    return {} if start < 0 else _fields(json.loads(stdin[start:]))


def read_event(sent: dict[str, Any]) -> Event:
    """A field of an unexpected type counts as absent."""
    event = Event(
        name=_text(sent, "hook_event_name"),
        session=_text(sent, "conversation_id", "session_id"),
        subagent=_text(sent, "agent_id"),
        transcript=_text(sent, "transcript_path"),
        folders=_folders(sent),
        is_from_cursor="workspace_roots" in sent,
    )
    name = event.name.lower()
    if name in _PROMPTS:
        return event._replace(prompt=_text(sent, "prompt"))
    if name not in (*_AFTER_TOOLS, _AFTER_FAILURE) or sent.get("is_interrupt"):
        return event

    arguments = _fields(sent.get("tool_input"))
    if _text(sent, "tool_name").lower() not in _SHELLS:
        return event._replace(files=_files(sent))
    command = _text(arguments, "command")
    if name == _AFTER_FAILURE:
        run = Run(command, _text(sent, "error", "error_message"), failed=True)
    else:
        run = _finished_run(command, sent)
    folder = run.folder or _text(arguments, *_FOLDER_KEYS) or _text(sent, "cwd")
    return event._replace(run=run._replace(folder=folder), files=_patched_files(command))


def _folders(sent: dict[str, Any]) -> tuple[str, ...]:
    roots = sent.get("workspace_roots")
    if not isinstance(roots, list):
        return (_text(sent, "cwd") or os.getcwd(),)  # noqa: PTH109 - pathlib is slow to import
    return tuple(_local_path(str(root)) for root in roots)  # Cursor starts a hook in a folder of its own


def _local_path(spelled: str) -> str:
    """A path may come as a `file:` address, and a Windows one as /C:/…."""
    path = spelled.removeprefix("file://")
    if path != spelled and "%" in path:
        from urllib.parse import unquote

        path = unquote(path)
    return re.sub(r"^/(?=[A-Za-z]:)", "", path)


def _finished_run(command: str, sent: dict[str, Any]) -> Run:
    response = sent.get("tool_response")
    if isinstance(response, str):  # Codex
        record = _codex_record(_text(sent, "transcript_path"), _text(sent, "tool_use_id"))
        status = record.get("exit_code")
        failed = None if status is None else bool(status)
        return Run(command, response, failed, _local_path(_text(record, "cwd")))
    if "tool_result" in sent:  # Copilot CLI
        output = _text(_fields(sent["tool_result"]), "text_result_for_llm")
        return Run(command, output, _has_failing_status(_COPILOT_STATUS, output))
    if "tool_output" in sent:  # Cursor
        response = _decoded(sent["tool_output"])
    result = _fields(response)
    if "llmContent" in result:  # Gemini CLI
        framed = _text(result, "llmContent")
        output = re.sub(_GEMINI_FRAME, "", framed)
        return Run(command, output, _has_failing_status(_GEMINI_STATUS, framed))
    streams = [_text(result, "stdout", "output"), _text(result, "stderr")]
    return Run(command, "\n".join(filter(None, streams)), failed=bool(result.get("exitCode")))


def _codex_record(transcript: str, call: str) -> dict[str, Any]:
    """Codex tells a hook neither a command's status nor its folder, but has just put both in its transcript."""
    try:
        with open(transcript, "rb") as file:  # noqa: PTH123 - pathlib is slow to import
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - _TRANSCRIPT_END, 0))
            lines = file.read().split(b"\n")
        quoted_call = json.dumps(call).encode()
        for line in reversed(lines):
            if quoted_call in line and b'"exit_code"' in line:
                payload = _fields(parse_json(line).get("payload"))
                record = _fields(payload.get("item", payload))
                if call == _text(record, "call_id", "id"):
                    return record
    except (OSError, ValueError):  # there may be no transcript, or its last line may be half written
        pass
    return {}


def _has_failing_status(pattern: str, output: str) -> bool:
    return any(int(status[:9]) for status in re.findall(pattern, output[-2000:]))


def _decoded(output: object) -> object:
    try:
        return json.loads(output) if isinstance(output, str) else output
    except ValueError:
        return {"output": output}


def _files(sent: dict[str, Any]) -> tuple[str, ...]:
    arguments = _fields(sent.get("tool_input"))
    if path := _text(arguments, *_PATH_KEYS):
        return (path,)
    return _patched_files(_text(arguments, *_PATCH_KEYS) or _text(sent, "tool_input"))


def _patched_files(patch: str) -> tuple[str, ...]:
    return tuple(re.findall(_PATCHED_FILE, patch)) if "*** Begin Patch" in patch else ()


def _fields(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(fields: dict[str, Any], *names: str) -> str:
    """The first of these fields that holds text."""
    values = (fields.get(name) for name in names)
    return next((value for value in values if value and isinstance(value, str)), "")
