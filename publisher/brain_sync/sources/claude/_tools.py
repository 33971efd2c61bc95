"""Claude Code's tool calls and results, with the files they touch and the people they quote."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from brain_sync.format.flattened import listing
from brain_sync.format.patches import diff_edits
from brain_sync.format.sessions import Role
from brain_sync.sources import _calls
from brain_sync.sources._events import Event
from brain_sync.sources._markup import inside
from brain_sync.sources._plans import PLAN
from brain_sync.sources._questions import answered, answers_text, said_in
from brain_sync.sources._render import call_text, result_text
from brain_sync.sources._values import Record, mapping, mappings, string, strings
from brain_sync.sources.base import Chat, Entry, Touch
from brain_sync.sources.claude._prompts import without_reminders
from brain_sync.sources.claude._refusals import outcome

TOOLS = {
    "Bash": _calls.runs(),
    "PowerShell": _calls.runs(),
    "Read": _calls.reads("file_path"),
    "Write": _calls.writes("file_path", "content"),
    "Edit": _calls.replaces("file_path", "old_string", "new_string"),
    "MultiEdit": _calls.replaces("file_path", "old_string", "new_string"),
    "NotebookEdit": _calls.replaces("notebook_path", (), "new_source"),
}
_POLLS = {"BashOutput": "bash_id", "TaskOutput": "task_id"}  # with the argument that names the command
_THROUGH_AN_EDITOR = "mcp__acp__"

_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (-?\d{1,10})\b")
_NUMBER = re.compile(r"-?\d{1,10}")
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
    command: str = ""
    questions: tuple[Record, ...] = ()
    proposal: Entry | None = None  # the call itself, if it asks for a plan to be approved
    plan: str = ""


class Tools:
    def __init__(self, chat: Chat, spill_folder: Path) -> None:
        self._chat = chat
        self._spill_folder = spill_folder
        self._calls: dict[str, _Call] = {}
        self._in_background: dict[str, str] = {}  # commands, by the id of their task

    def call(self, block: Record, cwd: str | None, at: int | None, entry_id: str | None) -> Entry:
        name = string(block, "name") or "tool"
        arguments = block.get("input")
        entry = Entry(Role.TOOL_CALL, call_text(name, arguments), at, entry_id, name, string(block, "id"))
        tool = TOOLS.get(name.removeprefix(_THROUGH_AN_EDITOR))
        touches = _calls.describe(entry, tool, arguments, self._chat, cwd)
        if name in _POLLS:
            entry.command = self._in_background.get(string(arguments, _POLLS[name]), "")
        call = _Call(name, tuple(touches), entry.command, tuple(mappings(arguments, "questions")))
        if name in _PLANNERS:
            call = _Call(name, proposal=entry, plan=string(arguments, "plan"))
        self._calls[entry.call] = call
        return entry

    def result(self, block: Record, record: Record, at: int | None, entry_id: str | None) -> Iterator[Event]:
        call_id = string(block, "tool_use_id")
        call = self._calls.get(call_id, _Call())
        details = mapping(record, "toolUseResult")  # a structured copy, which is never text of its own
        text = without_reminders(result_text(block.get("content")))
        entry = Entry(Role.TOOL_RESULT, text, at, entry_id, call.name, call_id)
        said = ""
        if text.startswith("<persisted-output>"):
            entry.text = self._spilled(text) or max(text, string(details, "stdout"), key=len)
        if block.get("is_error") or text.startswith("The user doesn't want to"):
            entry.status, entry.text, said = outcome(entry.text, call.name, string(record, "version"))
        elif call.proposal:
            yield from _approval(entry, call.proposal, string(details, "plan") or call.plan)
            return
        elif call.name in ("AskUserQuestion", ""):
            said = answered(entry, _answers(call, details))
        if call.command:
            _calls.ended(entry, _exit_code(entry, details))
        if task := string(details, "backgroundTaskId"):
            self._in_background[task] = call.command
        changes = mapping(details, "bashEditDiff")
        if changes and not _CHECKOUT.search(call.command):
            _add_shell_edits(entry, changes, string(record, "cwd"))
        yield entry
        if not entry.status:
            yield from call.touches
        yield from _calls.edited(entry.edits)
        if said:
            yield said_in(entry, said, entry_id and f"{entry_id}:said")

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
    proposal.text = proposal.tool
    result.text = notice.strip()
    result.id = f"{result.id or result.call}:approved"
    yield result
    yield summary


def _exit_code(result: Entry, details: Record) -> int | None:
    """The client gives a number only for a failure, or when it is asked about a command in the background."""
    if result.tool in _POLLS:
        polled = inside("exit_code", result.text[:1000])
        return int(polled) if _NUMBER.fullmatch(polled) else None
    if result.status:
        stated = _EXIT_CODE.match(result.text)
        return int(stated[1]) if stated else None
    # It excuses some statuses, such as that of a `grep` with no match, and then does not say which.
    is_unknown = any(map(details.get, ("backgroundTaskId", "interrupted", "returnCodeInterpretation")))
    return None if is_unknown or result.text.startswith("Command running in background") else 0


def _add_shell_edits(result: Entry, report: Record, cwd: str) -> None:
    """The client lists the files that a command changed, and gives the diffs of the first few."""
    diffs: dict[str, list[str]] = {path: [] for path in strings(report, "changedFiles")}
    for file in mappings(report, "files"):
        hunks = mappings(file, "hunks")
        diffs[string(file, "filePath")] = [line for hunk in hunks for line in ("@@", *strings(hunk, "lines"))]
    diffs.pop("", None)
    edits = (edit for path, diff in diffs.items() for edit in diff_edits(path, "\n".join(diff)))
    result.edits = _calls.placed(edits, cwd)
    result.text = "\n\n".join(filter(None, [result.text, listing(diffs.items())]))


def _answers(call: _Call, details: Record) -> str:
    questions = [*call.questions, *mappings(details, "questions")]
    by_text = {string(question, "question"): question for question in questions}
    answers = []
    for asked, answer in mapping(details, "answers").items():
        choice = string(answer) or ", ".join(strings(answer))
        note = string(details, "annotations", asked, "notes")
        answers.append((by_text.get(asked, {"question": asked}), list(dict.fromkeys([choice, note]))))
    return answers_text(answers)
