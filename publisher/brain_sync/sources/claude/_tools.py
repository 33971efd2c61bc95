"""Claude Code's tool calls and results, with the files they touch and the people they quote."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from brain_sync.format.sessions import Role
from brain_sync.sources._events import Event
from brain_sync.sources._paths import absolute
from brain_sync.sources._render import call_text, result_text
from brain_sync.sources._values import Record, mapping, string, strings
from brain_sync.sources.base import Entry, Touch
from brain_sync.sources.claude._prompts import split_rejection, without_reminders

_EDITS = {"Edit": True, "MultiEdit": True, "Write": True, "NotebookEdit": True, "Read": False}
_SAVED_TO = re.compile(r"saved to: .*?([\w-][\w.-]{0,200})[ \r]*$", re.MULTILINE)
_MAX_SPILLED_BYTES = 8 << 20


class Tools:
    def __init__(self, spill_folder: Path) -> None:
        self._spill_folder = spill_folder
        self._calls: dict[str, tuple[str, Touch | None]] = {}

    def call(self, block: Record, cwd: str | None, at: int | None, entry_id: str | None) -> Entry:
        name = string(block, "name") or "tool"
        path = string(block, "input", "file_path") or string(block, "input", "notebook_path")
        touch = Touch(absolute(path, cwd), _EDITS[name]) if path and name in _EDITS else None
        self._calls[string(block, "id")] = name, touch
        return Entry(Role.TOOL_CALL, call_text(name, block.get("input")), at, entry_id, name)

    def result(self, block: Record, details: Record, at: int | None, entry_id: str | None) -> Iterator[Event]:
        """`details` is the record's structured copy of the result, which is never text of its own."""
        name, touch = self._calls.get(string(block, "tool_use_id"), ("", None))
        text, said = without_reminders(result_text(block.get("content"))), ""
        if text.startswith("<persisted-output>"):
            text = self._spilled(text) or max(text, string(details, "stdout"), key=len)
        elif block.get("is_error") or text.startswith("The user doesn't want to"):
            (text, said), touch = split_rejection(text), None
        elif name in ("AskUserQuestion", "") and (said := _answers(details)):
            text = "The user answered."
        yield Entry(Role.TOOL_RESULT, text, at, entry_id, name)
        if touch:
            yield touch
        if said:
            yield Entry(Role.USER, said, at, entry_id and f"{entry_id}:said")

    def _spilled(self, preview: str) -> str:
        """Output too large for the transcript. Of the path it gives, only the last name is trusted."""
        found = _SAVED_TO.search(preview, 0, 2000)
        if not found:
            return ""
        path = self._spill_folder / found[1]
        with suppress(OSError):  # the client deletes these in time, and then the preview serves
            if path.is_file() and not path.is_symlink():
                with path.open("rb") as stream:
                    data = stream.read(_MAX_SPILLED_BYTES)
                if len(data) == _MAX_SPILLED_BYTES:  # cut between lines, so as not to halve a secret
                    data = data.rpartition(b"\n")[0]
                return result_text(data.decode("utf-8-sig", errors="replace"))
        return ""


def _answers(details: Record) -> str:
    answers = mapping(details, "answers").values()
    return "\n".join(string(answer) or ", ".join(strings(answer)) for answer in answers)
