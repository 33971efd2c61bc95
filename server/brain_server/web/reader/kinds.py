"""What kind of thing an entry is, which decides how a page labels it and shows it."""

import re

from brain_server.store.sessions import StoredEntry, StoredSession
from brain_sync.format.sessions import DOCUMENT, Role
from brain_sync.format.text import one_line

PLAN = "Plan"
SECTION = "Section"  # of a document
_TASK = "Task"  # what a subagent was asked to do
_SPEAKERS = {
    Role.USER: "User",
    Role.ASSISTANT: "Agent",
    Role.THINKING: "Thinking",
    Role.TOOL_CALL: "Tool call",
    Role.TOOL_RESULT: "Result",
    Role.SUMMARY: "Recap",
    Role.SYSTEM: "System",
}
_MESSAGES = frozenset({Role.USER, Role.ASSISTANT, Role.SUMMARY})
_EDITING_TOOL = re.compile("edit|write|replace|patch|change|create|delete", re.IGNORECASE)


def speaker_of(entry: StoredEntry, session: StoredSession) -> str:
    """The word that stands before the entry."""
    if session.source == DOCUMENT:
        return SECTION
    if _is_task(entry, session):
        return _TASK
    return label_of(entry.role, entry.tool)


def label_of(role: Role, tool: str | None) -> str:
    """As `speaker_of`, where the session is not at hand."""
    if role is Role.TOOL_CALL and tool:
        return one_line(tool, 40)
    if role is Role.SUMMARY and tool == "plan":
        return PLAN
    return _SPEAKERS[role]


def is_message(entry: StoredEntry, session: StoredSession) -> bool:
    """Whether it is part of the conversation, and not a step on the way."""
    return entry.role in _MESSAGES or _is_task(entry, session)


def is_markdown(entry: StoredEntry, session: StoredSession) -> bool:
    """What an agent wrote for someone to read. What a person typed, or a program printed, is shown as it is."""
    if session.source == DOCUMENT:
        return session.title.lower().endswith((".md", ".markdown", ".mdx"))
    if entry.role is Role.TOOL_CALL:
        return entry.tool == "ExitPlanMode"
    if entry.role is Role.TOOL_RESULT:
        return entry.tool in ("Task", "Agent")
    return entry.role is Role.THINKING or (is_message(entry, session) and entry.role is not Role.USER)


def is_only_edits(entry: StoredEntry) -> bool:
    """Whether its diff stands for it. A shell command that writes a file may do more."""
    return bool(entry.role is Role.TOOL_CALL and entry.edits and _EDITING_TOOL.search(entry.tool))


def body_of(entry: StoredEntry) -> str:
    """Its text, less the tool's name with which a call begins."""
    if entry.role is not Role.TOOL_CALL:
        return entry.text
    return entry.text.removeprefix(entry.tool).removeprefix("\n").removeprefix("plan: ")


def _is_task(entry: StoredEntry, session: StoredSession) -> bool:
    return session.is_subagent and entry.seq == 0 and entry.role is Role.SYSTEM
