"""Brain's own traffic inside a transcript: calls to it, its replies, and the briefings that its hook injects.

These are copies of text that may be private, restricted or forgotten later, so only the fact of a call is kept.
"""

import re
from functools import lru_cache
from itertools import pairwise

from brain_sync.format.sessions import Role
from brain_sync.format.text import NOTICE

OMITTED = "[What Brain said here is not kept.]"

TOOLS = (
    *("search", "browse", "read_session", "stats", "access", "history", "forget"),
    *("checkpoint", "note_progress", "remember", "admin_requests", "admin_request_stats"),
    *("resume", "context", "recall", "before_you_try", "why", "blame", "digest", "about"),
    *("manual", "distill", "hint"),
)
_UNMISTAKABLE = ("before_you_try", "note_progress")
# Clients join a server's name to its tool's in many ways: mcp__brain__search, mcp_brain_search, brain.search.
_TOOL = re.compile(rf"(?:^|[\W_])({'|'.join(TOOLS)})\Z", re.IGNORECASE)
_SERVER = re.compile(r"(?<![a-z])brain(?![a-z])", re.IGNORECASE)
_SHELL = re.compile(r"bash|shell|exec|terminal|command", re.IGNORECASE)
_SCRIPTED_CALL = re.compile(r"\btools\.(\w{1,200})\(")
_PROGRAM = re.compile(r"""brain[-_]sync(?:\.exe)?(?=["'`);|&]|\s|\Z)["']?(?: ([a-z]{1,20})\b)?""")
_COMMAND_START = re.compile(r"""[\n;&|(`!{]|\b(?:command|cmd)"?:|\s-l?c\s""")
# Words that can come before the program in a command: launchers, their options, and the shell's own.
_LEAD_IN = re.compile(
    r"uvx?|pipx|tool|run|python[\d.]{0,5}(?:\.exe)?|env|time|timeout|exec|nice|sudo|xargs|watch"
    r"|if|then|else|do|while|-[\w-]{1,40}|\d{1,6}[sm]?"
)
_LOOK_BACK = 300
_OPENING, _CLOSING = "<brain-briefing>", "</brain-briefing>"
_SIGNS = (NOTICE, OMITTED, _OPENING, "brain-sync", "brain_sync", "tools.")


class Traffic:
    """Follows one session. Let it `learn` from a run of entries, then ask `includes` of each in order."""

    def __init__(self) -> None:
        self._servers: set[str] = set()  # other names under which this client knows Brain
        self._calls: set[int] = set()
        self._awaited_tools: set[str] = set()  # for results that do not say which call they answer
        self._last_role = Role.USER

    def learn(self, role: Role, tool: str, text: str) -> None:
        """People may connect Brain under any name, which only its replies give away."""
        if role is Role.TOOL_RESULT and (found := _TOOL.search(tool)) and NOTICE in text:
            self._servers.add(tool[: found.start(1)])

    def includes(self, role: Role, tool: str, text: str, call: int = 0) -> bool:
        if role is Role.USER or (role is Role.TOOL_CALL and self._last_role is not Role.TOOL_CALL):
            self._awaited_tools.clear()
        self._last_role = role
        if role is Role.TOOL_CALL:
            return self._note_call(tool, text, call)
        if role is Role.TOOL_RESULT:
            awaited = call in self._calls if call else self._may_be_awaited(tool)
            return awaited or self._is_our_tool(tool) or NOTICE in text or text == OMITTED
        return text == OMITTED or (role is Role.SYSTEM and NOTICE in text) or _without_briefings(text) != text

    def _note_call(self, tool: str, text: str, call: int) -> bool:
        ours = self._is_our_tool(tool) or bool(_our_command(tool, text))
        if ours:
            self._calls.add(call)
            self._awaited_tools.add(tool)
        else:
            self._calls.discard(call)  # some providers use their ids again
        return ours

    def _may_be_awaited(self, tool: str) -> bool:
        return tool in self._awaited_tools if tool else bool(self._awaited_tools)

    def _is_our_tool(self, tool: str) -> bool:
        server = _server_of(tool)
        return server is not None and (server in self._servers or _names_brain(tool))


def fact_of(role: Role, tool: str, text: str) -> str:
    """What is kept of an entry that is Brain's traffic."""
    if role is Role.TOOL_CALL:
        command = _our_command(tool, text)
        return f"{tool}\ncommand: {command}" if command else tool
    if role in (Role.TOOL_RESULT, Role.SYSTEM):
        return OMITTED
    return _without_briefings(text) or OMITTED


def has_signs(text: str) -> bool:
    """False means that the rules treat this text as they do an empty one, so it need not be at hand."""
    return any(sign in text for sign in _SIGNS)


def may_be_ours(tool: str) -> bool:
    """A session has no traffic unless this holds for one of its tools, or one of its texts `has_signs`."""
    return _server_of(tool) is not None


@lru_cache(maxsize=1024)
def _server_of(tool: str) -> str | None:
    """What precedes the name, if that is the name of one of Brain's tools."""
    found = _TOOL.search(tool)
    return tool[: found.start(1)] if found else None


def _names_brain(tool: str) -> bool:
    return bool(_SERVER.search(tool)) or tool.lower().endswith(_UNMISTAKABLE)


def _our_command(tool: str, text: str) -> str:
    """How a shell or a script calls Brain, without the arguments. Empty if it does not."""
    if not _SHELL.search(tool):
        return ""
    for scripted in _SCRIPTED_CALL.finditer(text) if "tools." in text else ():
        if _server_of(scripted[1]) is not None and _names_brain(scripted[1]):
            return f"tools.{scripted[1]}()"
    for found in _PROGRAM.finditer(text):
        if _is_run(text[max(found.start() - _LOOK_BACK, 0) : found.start()]):
            return f"brain-sync {found[1] or ''}".rstrip()
    return ""


def _is_run(before: str) -> bool:
    """Whether the program that follows this text is run, rather than named in another's arguments."""
    command = _COMMAND_START.split(before)[-1].lstrip(" \t[")
    if command.startswith(("'", '"')) and command.endswith(("/", "\\")) and command.count(command[0]) == 1:
        return True  # a quoted path, which may hold spaces
    *words, folder = (command.lstrip("'\"") + ".").split()
    return (folder == "." or folder.endswith(("/.", "\\."))) and all(
        "=" in word or previous.startswith("--") or _LEAD_IN.fullmatch(word.rpartition("/")[2])
        for previous, word in pairwise(["", *words])
    )


def _without_briefings(text: str) -> str:
    """A tag that holds no briefing is only being mentioned."""
    if _OPENING not in text:
        return text
    first, *rests = text.split(_OPENING)
    pieces = [first]
    for rest in rests:
        inside, _, after = rest.partition(_CLOSING)
        pieces.append(after if NOTICE in inside else _OPENING + rest)
    kept = "".join(pieces)
    return kept if kept == text else kept.strip()
