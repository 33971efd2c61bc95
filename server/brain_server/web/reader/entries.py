"""Entries as a page shows them. Their size and cost are bounded, whatever they hold."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from time import thread_time

from markupsafe import Markup

from brain_server.store.sessions import StoredEntry, StoredSession
from brain_server.web.highlighting import Marker
from brain_server.web.markdown import rendered
from brain_server.web.reader.diffs import Diff, diffs
from brain_sync.format.edits import Edit, edits_in
from brain_sync.format.sessions import DOCUMENT, Role
from brain_sync.format.text import one_line

_PAGE_CHARS = 200_000  # for the conversation, and as much again for what is folded
_MESSAGE_CHARS, _STEP_CHARS = 20_000, 4_000
_LINKED_CHARS = 40_000  # for the entry that the reader came to see
_LONGEST_EDIT = 100_000  # a longer one is shown as its arguments
_LINE_CHARS = 10  # what a line of a diff counts for beside its text, so that blank ones are not free
_PAGE_SECONDS, _ENTRY_SECONDS = 0.6, 0.15  # of CPU for Markdown and diffs; after them, text is shown plain
_PREVIEW_CHARS = 140

_MESSAGES = frozenset({Role.USER, Role.ASSISTANT, Role.SUMMARY})
PLAN = "Plan"
_SECTION, _TASK = "Section", "Task"  # of a document; and what a subagent was asked to do
_SPEAKERS = {
    Role.USER: "User",
    Role.ASSISTANT: "Agent",
    Role.THINKING: "Thinking",
    Role.TOOL_CALL: "Tool call",
    Role.TOOL_RESULT: "Result",
    Role.SUMMARY: "Recap",
    Role.SYSTEM: "System",
}
# The argument that says most about a call, in order of preference.
_FILE_ARGUMENTS = ("file_path", "filePath", "target_file", "notebook_path", "path")
_ARGUMENTS = ("command", "cmd", "pattern", "query", "url", *_FILE_ARGUMENTS, "subject", "description")
_EDITING_TOOL = re.compile("edit|write|replace|patch|change", re.IGNORECASE)


@dataclass
class Shown:
    seq: int
    role: Role
    at: int
    tool: str
    answers: int | None
    status: str
    speaker: str
    preview: str
    text: str  # as much as is shown
    is_cut: bool
    is_linked: bool
    is_message: bool  # part of the conversation, and not a step on the way
    is_markdown: bool
    edits: list[Edit]
    html: Markup = field(default_factory=Markup)  # of Markdown
    diffs: list[Diff] = field(default_factory=list)
    added: int = 0
    removed: int = 0

    @property
    def is_only_edits(self) -> bool:
        """A shell command that writes a file may do more, so its diff does not stand for it."""
        return bool(self.edits and _EDITING_TOOL.search(self.tool))


def speaker_of(entry: StoredEntry, session: StoredSession) -> str:
    if session.source == DOCUMENT:
        return _SECTION
    if session.is_subagent and entry.seq == 0 and entry.role is Role.SYSTEM:
        return _TASK
    return label_of(entry.role, entry.tool)


def label_of(role: Role, tool: str | None) -> str:
    if role is Role.TOOL_CALL and tool:
        return one_line(tool, 40)
    return PLAN if (role, tool) == (Role.SUMMARY, "plan") else _SPEAKERS[role]


def shown(entry: StoredEntry, session: StoredSession, marker: Marker, *, is_linked: bool) -> Shown:
    """Still to be laid out, together with the rest of its page."""
    is_call, speaker = entry.role is Role.TOOL_CALL, speaker_of(entry, session)
    is_message = entry.role in _MESSAGES or (speaker == _TASK and not is_call)
    text = entry.text.removeprefix(entry.tool).removeprefix("\n") if is_call else entry.text
    text = text.removeprefix("plan: ") if is_call else text
    edits = edits_in(entry.role, entry.tool, entry.text) if is_call and len(text) <= _LONGEST_EDIT else []
    most = _LINKED_CHARS if is_linked else _MESSAGE_CHARS if is_message or edits else _STEP_CHARS
    first = marker.first(text) if is_linked and len(text) > most else 0
    start = first - most // 10 if first > most * 9 // 10 else 0
    return Shown(
        seq=entry.seq,
        role=entry.role,
        at=entry.at,
        tool=entry.tool,
        answers=entry.answers,
        status=entry.status,
        speaker=speaker,
        preview=one_line(_main_argument(text, edits) if is_call else text, _PREVIEW_CHARS),
        text="…" * bool(start) + text[start : start + most],
        is_cut=len(text) > most,
        is_linked=is_linked,
        is_message=is_message,
        is_markdown=_is_markdown(entry, session, is_message),
        edits=edits,
    )


def lay_out(entries: Sequence[Shown], marker: Marker) -> None:
    """Share out the page's room and time. What the reader came for goes first, then the conversation."""
    for is_message in (True, False):
        _shorten([entry for entry in entries if entry.is_message == is_message and not entry.is_linked])
    page_deadline = thread_time() + _PAGE_SECONDS
    for entry in sorted(entries, key=lambda entry: (not entry.is_linked, not entry.is_message)):
        deadline = min(page_deadline, thread_time() + _ENTRY_SECONDS)
        if entry.is_markdown:
            entry.html = rendered(entry.text, deadline, marker, reflow=entry.speaker == _SECTION)
        elif entry.edits:
            _add_diffs(entry, deadline)


def file_label(path: str, segments: int = 3) -> str:
    return "/".join(path.replace("\\", "/").split("/")[-segments:])


def description_of(call: str) -> str:
    """What an agent says that a call is for."""
    return one_line(_arguments(call).get("description", ""), _PREVIEW_CHARS)


def _is_markdown(entry: StoredEntry, session: StoredSession, is_message: bool) -> bool:
    """What an agent wrote for someone to read. What a person typed, or a program printed, is shown as it is."""
    if session.source == DOCUMENT:
        return session.title.lower().endswith((".md", ".markdown", ".mdx"))
    if entry.role is Role.TOOL_CALL:
        return entry.tool == "ExitPlanMode"
    if entry.role is Role.TOOL_RESULT:
        return entry.tool in ("Task", "Agent")
    return entry.role is Role.THINKING or (is_message and entry.role is not Role.USER)


def _arguments(text: str) -> dict[str, str]:
    """The first line of the first few. Further down, a value's own text could pass for one."""
    lines = reversed(text[:2000].split("\n")[:6])
    return {name: value for name, _, value in (line.partition(": ") for line in lines)}


def _main_argument(text: str, edits: list[Edit]) -> str:
    if edits:
        return ", ".join(dict.fromkeys(file_label(edit.path) for edit in edits[:10]))
    arguments = _arguments(text)
    name = next((name for name in _ARGUMENTS if arguments.get(name)), None)
    return file_label(arguments[name]) if name in _FILE_ARGUMENTS else arguments[name] if name else text


def _shorten(entries: list[Shown]) -> None:
    """Cut the longest texts, and only those, until all fit."""
    room = _PAGE_CHARS
    for position, entry in enumerate(sorted(entries, key=lambda entry: len(entry.text))):
        share = room // (len(entries) - position)
        entry.text, entry.is_cut = entry.text[:share], entry.is_cut or len(entry.text) > share
        room -= len(entry.text)


def _add_diffs(entry: Shown, deadline: float) -> None:
    """They may take twice the room that the call's text was given, which a real diff never needs."""
    room, is_cut = 2 * len(entry.text) + 100, False
    for diff in diffs(entry.edits, deadline, whole=entry.is_linked):
        entry.added, entry.removed = entry.added + diff.count("+"), entry.removed + diff.count("-")
        room -= len(diff.path)
        kept = [line for line in diff.lines if (room := room - len(line.text) - _LINE_CHARS) >= 0]
        is_cut |= room < 0
        if kept or room >= 0:
            entry.diffs.append(Diff(diff.path, kept))
    entry.is_cut = is_cut or (entry.is_cut and not entry.is_only_edits)
