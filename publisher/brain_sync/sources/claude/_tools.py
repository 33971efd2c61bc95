"""Claude Code's tool calls and results, with the files they touch and the people they quote."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from brain_sync.format.edits import listing
from brain_sync.format.sessions import Role
from brain_sync.sources._events import Event, edits_made
from brain_sync.sources._paths import absolute
from brain_sync.sources._plans import PLAN
from brain_sync.sources._render import call_text, result_text
from brain_sync.sources._values import Record, mapping, mappings, string, strings
from brain_sync.sources.base import Entry, Touch
from brain_sync.sources.claude._prompts import without_reminders
from brain_sync.sources.claude._refusals import outcome

_EDITS = {"Edit": True, "MultiEdit": True, "Write": True, "NotebookEdit": True, "Read": False}
_SAVED_TO = re.compile(r"saved to: .{0,1000}?([\w-][\w.-]{0,200})[ \r]{0,9}$", re.MULTILINE)
_MAX_SPILLED_BYTES = 8 << 20
_PLANNERS = ("ExitPlanMode", "exit_plan_mode")
_APPROVED_PLAN = re.compile(r"\n## Approved Plan[^\n]{0,40}\n")
# These change files too, but with lines that somebody else wrote.
_CHECKOUT = re.compile(
    r"\bgit (?:checkout|switch|pull|merge|rebase|stash|reset|restore|revert|cherry-pick)\b"
)


class _Call(NamedTuple):
    name: str = ""
    touches: tuple[Touch, ...] = ()
    checks_out: bool = False
    proposal: Entry | None = None  # the call itself, if it asks for a plan to be approved
    plan: str = ""


class Tools:
    def __init__(self, spill_folder: Path) -> None:
        self._spill_folder = spill_folder
        self._calls: dict[str, _Call] = {}

    def call(self, block: Record, cwd: str | None, at: int | None, entry_id: str | None) -> Entry:
        name, arguments = string(block, "name") or "tool", block.get("input")
        entry = Entry(Role.TOOL_CALL, call_text(name, arguments), at, entry_id, name, string(block, "id"))
        path = string(arguments, "file_path") or string(arguments, "notebook_path")
        if name in _PLANNERS:
            call = _Call(name, proposal=entry, plan=string(arguments, "plan"))
        elif path and name in _EDITS:
            call = _Call(name, (Touch(absolute(path, cwd), _EDITS[name]),))
        else:
            call = _Call(
                name, tuple(edits_made(entry, cwd)), bool(_CHECKOUT.search(string(arguments, "command")))
            )
        self._calls[entry.call] = call
        return entry

    def result(self, block: Record, record: Record, at: int | None, entry_id: str | None) -> Iterator[Event]:
        call_id = string(block, "tool_use_id")
        call = self._calls.get(call_id, _Call())
        details = mapping(record, "toolUseResult")  # a structured copy, which is never text of its own
        text, said = without_reminders(result_text(block.get("content"))), ""
        entry = Entry(Role.TOOL_RESULT, text, at, entry_id, call.name, call_id)
        if text.startswith("<persisted-output>"):
            entry.text = self._spilled(text) or max(text, string(details, "stdout"), key=len)
        if block.get("is_error") or text.startswith("The user doesn't want to"):
            entry.status, entry.text, said = outcome(entry.text, call.name, string(record, "version"))
        elif call.proposal:
            yield from _approval(entry, call.proposal, string(details, "plan") or call.plan)
            return
        elif call.name in ("AskUserQuestion", "") and (said := _answers(details)):
            entry.text = "The user answered."
        changed = {} if call.checks_out else _shell_edits(mapping(details, "bashEditDiff"))
        entry.text = "\n\n".join(filter(None, [entry.text, listing(changed.items())]))
        yield entry
        yield from () if entry.status else call.touches
        yield from (Touch(absolute(path, string(record, "cwd")), edited=True) for path in changed)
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


def _approval(result: Entry, proposal: Entry, plan: str) -> Iterator[Entry]:
    """The call and its result can both hold the plan. It becomes a summary, and they give it up."""
    notice, *quoted = _APPROVED_PLAN.split(result.text, maxsplit=1)
    plan = (quoted[0] if quoted else plan).strip()  # the person may have edited it
    if not plan:
        yield result
        return
    # The plan takes the result's id, and so its place in a session that is already stored.
    summary = Entry(Role.SUMMARY, plan, result.at, result.id, PLAN, known_as=Role.TOOL_RESULT)
    proposal.text, result.text = proposal.tool, notice.strip()
    result.id = f"{result.id or result.call}:approved"
    yield result
    yield summary


def _shell_edits(report: Record) -> dict[str, list[str]]:
    """The files that a command changed, each with its diff. The client gives only the first few diffs."""
    diffs: dict[str, list[str]] = {path: [] for path in strings(report, "changedFiles")}
    for file in mappings(report, "files"):
        hunks = mappings(file, "hunks")
        diffs[string(file, "filePath")] = [line for hunk in hunks for line in ("@@", *strings(hunk, "lines"))]
    return {path: diff for path, diff in diffs.items() if path}


def _answers(details: Record) -> str:
    chosen = [string(answer) or ", ".join(strings(answer)) for answer in mapping(details, "answers").values()]
    notes = (string(note, "notes") for note in mapping(details, "annotations").values())
    return "\n".join([*chosen, *(note for note in notes if note and note not in chosen)])
