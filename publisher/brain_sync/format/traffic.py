"""Brain's own traffic inside a transcript: calls to it, its replies, and what its hooks inject.

These are copies of text that may be private, restricted or forgotten later, so only the fact of a call is kept.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from brain_sync.format import shell
from brain_sync.format.flattened import command_spans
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
_SCRIPTED_CALL = re.compile(r"""\btools((?:\.[\w-]{1,200}|\[["'][\w-]{1,200}["']\]){1,2})\(""")
_NAME = re.compile(r"[\w-]+")

_PROGRAMS = ("brain-sync", "brain_sync")
_SUBCOMMAND = re.compile(r"[a-z]{1,20}")
_IDLE = ("cd", "pushd", "export", "set", "true", "sleep")  # beside ours, these are no work of their own
# These mark where they start to print stored text: with the notice below a title, or the records in a receipt.
_READERS = ("search", "read", "resume", "recall", "context", "manual", "tried", "digest", "about", "why")
_MOSTLY_SILENT = ("note", "checkpoint", "doctor", "setup", "schedule", "pause")  # they may print none
_CLOSE_RECORDS = "Close to it:"
_REPLY_START = re.compile(rf"^(?:# [^\n]{{0,300}}\n)?{re.escape(NOTICE)}|^{_CLOSE_RECORDS}", re.MULTILINE)
_BRIEFING_END = re.compile(r"^Signals: [a-z_, ]{1,200}\. Anchor: \S{0,200}$", re.MULTILINE)

# What hooks inject. Gemini CLI escapes the tags, and Copilot CLI puts a line of its own first.
# A tag with only its `<` escaped is one that the injected text quotes.
_TAG = "brain-(?:briefing|hint)"
_BLOCK = re.compile(
    rf"(?:<hook_context>|^Tool [^\n]{{0,200}} from postToolUse\w{{0,20}} hooks:\n)?(?:<{_TAG}>|&lt;{_TAG}&gt;)",
    re.MULTILINE,
)
_BLOCK_END = re.compile(rf"(?:</{_TAG}>|&lt;/{_TAG}&gt;)(?:</hook_context>)?")
_SIGNS = (NOTICE, OMITTED, _CLOSE_RECORDS, *_PROGRAMS, "tools.", "tools[")


class Kept(NamedTuple):
    """What may be stored of an entry."""

    text: str
    is_only_fact: bool = False  # nothing is left but that Brain was called, or spoke


class _Call(NamedTuple):
    """A call that reaches Brain."""

    kept: Kept
    # For a command that shares its call with other work: how to tell the two outputs apart.
    is_marked: bool = False  # all stored text that it prints follows a `_REPLY_START`
    always_prints: bool = True  # so if that mark is missing, something cut it off
    is_single: bool = False  # no second command of ours can print after the first


class Traffic:
    """Follows one session. Let it `learn` from a run of entries, then ask what is `kept` of each in order."""

    def __init__(self) -> None:
        self._servers: set[str] = set()  # other names under which this client knows Brain
        self._calls: dict[int, _Call] = {}
        self._awaited_tools: set[str] = set()  # for results that do not say which call they answer
        self._last_role = Role.USER

    def learn(self, role: Role, tool: str, text: str) -> None:
        """People may connect Brain under any name, which only its replies give away."""
        server = _server_of(tool) if role is Role.TOOL_RESULT else None
        if server is not None and NOTICE in _without_blocks(text):
            self._servers.add(server)

    def kept(self, role: Role, tool: str, text: str, call: int = 0) -> Kept:
        """The entry's text without Brain's part in it. Other work that shares the entry stays."""
        if role is Role.USER or (role is Role.TOOL_CALL and self._last_role is not Role.TOOL_CALL):
            self._awaited_tools.clear()
        self._last_role = role
        if role is Role.TOOL_CALL:
            return self._kept_call(tool, text, call)
        if role is Role.USER and call and text.startswith("!"):  # a command that the person typed
            typed = self._kept_call("shell", f"shell\ncommand: {text[1:]}", call)
            return typed._replace(text="!" + typed.text.partition("command: ")[2])
        rest = _without_blocks(text)
        if role is Role.TOOL_RESULT:
            rest = self._kept_result(tool, rest, call)
        elif (text and not rest) or (role is Role.SYSTEM and NOTICE in rest):
            rest = OMITTED
        return Kept(rest, is_only_fact=rest == OMITTED)

    def includes(self, role: Role, tool: str, text: str, call: int = 0) -> bool:
        """Whether an entry that is stored as it is has any traffic. Ask this or `kept`, not both."""
        kept = self.kept(role, tool, text, call)
        return kept.is_only_fact or kept.text != text

    def _kept_call(self, tool: str, text: str, call: int) -> Kept:
        ours = _Call(Kept(tool, is_only_fact=True)) if self._is_our_tool(tool) else _shell_call(tool, text)
        if not ours:
            self._calls.pop(call, None)  # some providers use their ids again
            return Kept(text)
        self._calls[call] = ours
        self._awaited_tools.add(tool)
        return ours.kept

    def _kept_result(self, tool: str, text: str, call: int) -> str:
        if call and call in self._calls:
            return _others_output(text, self._calls[call])
        is_awaited = not call and (tool in self._awaited_tools if tool else self._awaited_tools)
        return OMITTED if is_awaited or self._is_our_tool(tool) or NOTICE in text else text

    def _is_our_tool(self, tool: str) -> bool:
        server = _server_of(tool)
        return server is not None and (server in self._servers or _names_brain(tool))


def fact_of(role: Role, tool: str, text: str) -> str:
    """What others may see of an entry that was stored with its traffic."""
    if role is Role.TOOL_CALL:
        ours = _shell_call(tool, text)
        return ours.kept.text if ours else tool
    if role in (Role.TOOL_RESULT, Role.SYSTEM):
        return OMITTED
    return _without_blocks(text) or OMITTED


def kept_command(command: str) -> str:
    """A command line in which only the names of Brain's commands are left, without what they were given."""
    if not any(program in command for program in _PROGRAMS):
        return command
    cuts = []
    for pipeline in shell.pipelines(command):
        if ours := _our_invocation(pipeline):
            cuts.append((pipeline.start, pipeline.end, _name_of(ours)))
            cuts += [(start, end, "") for start, end in pipeline.heredocs]
    return _replaced(command, cuts)


def has_signs(text: str) -> bool:
    """False means that the text says nothing of whether its entry is traffic, so it need not be at hand."""
    return any(sign in text for sign in _SIGNS)


@lru_cache(maxsize=1024)
def _server_of(tool: str) -> str | None:
    """What precedes the name, if that is the name of one of Brain's tools."""
    found = _TOOL.search(tool)
    return tool[: found.start(1)] if found else None


def _names_brain(tool: str) -> bool:
    return bool(_SERVER.search(tool)) or tool.lower().endswith(_UNMISTAKABLE)


def _shell_call(tool: str, text: str) -> _Call | None:
    """How a shell or a script calls Brain, if it does."""
    if tool.startswith("exec") or text.startswith("exec\n"):
        for path in _SCRIPTED_CALL.findall(text):
            name = ".".join(_NAME.findall(path))
            if _server_of(name) is not None and _names_brain(name):
                return _Call(Kept(f"{tool}\ncommand: tools.{name}()", is_only_fact=True))
    if not any(program in text for program in _PROGRAMS):
        return None
    spans = command_spans(tool, text)
    pipelines = [pipeline for start, end in spans for pipeline in shell.pipelines(text[start:end])]
    invocations = [(pipeline, _our_invocation(pipeline)) for pipeline in pipelines]
    ours = [(pipeline, words) for pipeline, words in invocations if words]
    if not ours:
        return None
    if len(ours) + sum(map(_is_idle, pipelines)) == len(pipelines):
        return _Call(Kept(f"{tool}\ncommand: {_name_of(ours[0][1])}", is_only_fact=True))
    return _Call(
        Kept(_replaced(text, [(start, end, kept_command(text[start:end])) for start, end in spans])),
        is_marked=all(_prints_marked(pipeline, words) for pipeline, words in ours),
        always_prints=any(_subcommand(words) not in _MOSTLY_SILENT for _, words in ours),
        is_single=len(ours) == 1,
    )


def _our_invocation(pipeline: shell.Pipeline, nesting: int = 0) -> list[str]:
    """The words with which a pipeline runs `brain-sync`. One that only names it has none."""
    for command in pipeline.commands:
        words = command.invocation
        if words and words[0] in _PROGRAMS:
            return words
        if nesting >= shell.MAX_NESTING:
            continue
        for inner in shell.pipelines(command.script):
            if words := _our_invocation(inner, nesting + 1):
                return words
    return []


def _subcommand(words: list[str]) -> str:
    return words[1] if len(words) > 1 and _SUBCOMMAND.fullmatch(words[1]) else ""


def _name_of(words: list[str]) -> str:
    return f"brain-sync {_subcommand(words)}".rstrip()


def _is_idle(pipeline: shell.Pipeline) -> bool:
    words = pipeline.commands[0].invocation
    return (not words or words[0] in _IDLE) and not _our_invocation(pipeline)


def _prints_marked(pipeline: shell.Pipeline, words: list[str]) -> bool:
    """A filter such as `tail` could drop the mark and keep what follows it."""
    last = pipeline.commands[-1]
    is_saved = last.output not in ("", "/dev/null")
    is_filtered = last.invocation != words or pipeline.has_substitution or is_saved
    return _subcommand(words) in (*_MOSTLY_SILENT, *_READERS) and "--json" not in words and not is_filtered


def _others_output(output: str, ours: _Call) -> str:
    """What the other commands printed: all before Brain's reply, and all after it if its end is certain."""
    if not ours.is_marked:
        return OMITTED
    start = _REPLY_START.search(output)
    if not start:
        is_cut_off = ours.always_prints and OMITTED not in output
        return OMITTED if is_cut_off or NOTICE in output else output
    before = output[: start.start()]
    if NOTICE in before:
        return OMITTED
    ends = [found.end() for found in _BRIEFING_END.finditer(output, start.end())]
    after = output[ends[-1] :] if ends and ours.is_single else ""
    return before + OMITTED + ("" if _REPLY_START.search(after) or NOTICE in after else after)


def _replaced(text: str, cuts: list[tuple[int, int, str]]) -> str:
    pieces = []
    position = 0
    for start, end, replacement in sorted(cuts):
        pieces += [text[position:start], replacement]
        position = max(position, end)
    return "".join(pieces) + text[position:]


def _without_blocks(text: str) -> str:
    """The text without the briefings and hints in it. A tag that holds neither is only being mentioned."""
    if NOTICE not in text:
        return text
    openings = list(_BLOCK.finditer(text))
    limits = [opening.start() for opening in openings[1:]] + [len(text)]
    cuts = []
    for opening, limit in zip(openings, limits, strict=False):
        closing = _BLOCK_END.search(text, opening.end(), limit)
        end = closing.end() if closing else limit
        if text.find(NOTICE, opening.end(), end) >= 0:
            cuts.append((opening.start(), end, ""))
    return _replaced(text, cuts).strip() if cuts else text
