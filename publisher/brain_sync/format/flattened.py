"""Commands and edits, read back from the text of a tool entry.

Readers now give both as data. This serves entries that were stored before they did, so it knows only the
tools of that time, and it serves the search for Brain's own commands, which has only the text.

A call's text is the tool's name, then a `key: value` line for each argument. Values are not escaped
and may run over many lines, so only the keys that a tool is known to have can end one.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from brain_sync.format.edits import Edit, EditKind
from brain_sync.format.patches import diff_edits, patch_edits, shell_work, under
from brain_sync.format.sessions import Role
from brain_sync.format.shell import Span

_LISTED = "Files changed by this command:\n*** Begin Patch\n"


def command_in(role: Role, tool: str, text: str) -> str:
    """The command line of a shell call. The commands of a script each start a line."""
    if role != Role.TOOL_CALL:
        return ""
    return "\n".join(text[start:end] for start, end in command_spans(tool, text))


def edits_in(role: Role, tool: str, text: str) -> list[Edit]:
    """The edits that a call asks for, or that a shell command's result lists as made.

    A call's edits happened only if its result neither failed nor was refused. A result's always did.
    """
    if role == Role.TOOL_RESULT:
        start = text.rfind(_LISTED) if tool in ("Bash", "PowerShell") else -1
        return list(patch_edits(text[start:])) if start >= 0 else []
    if role != Role.TOOL_CALL:
        return []
    name = _bare_name(tool, text)
    if _SHELL.search(name):
        return _shell_edits(tool, text)
    if name in ("applypatch", "patch"):
        return list(patch_edits(text))
    if name == "filechange":
        return list(_file_changes(text))
    return list(_TOOLS[name].edits(text)) if name in _TOOLS else []


def listing(diffs: Iterable[tuple[str, Sequence[str]]]) -> str:
    """What a reader adds to a shell command's result, given each changed file and its lines of diff."""
    lines = [line for path, diff in diffs for line in (f"*** Update File: {path}", *diff)]
    return _LISTED + "\n".join([*lines, "*** End Patch"]) if lines else ""


def _bare_name(tool: str, text: str) -> str:
    name = (tool or text[:100].partition("\n")[0]).lower()
    return name.removeprefix("mcp__acp__").removesuffix("_v2").replace("_", "")


# Tools that take a path and text

_PATHS = ("file_path", "filePath", "notebook_path", "target_file", "target_notebook", "relativeWorkspacePath")
_OLD = ("old_string", "oldString")
_NEW = ("new_string", "newString")
_PAIR = re.compile(r"\n(?:edits|replacements):(?=\n  \w)")
_INDENTED_KEY = re.compile(r"\n  (?=(?:(?:old|new)(?:_s|S)tring|replace(?:_a|A)ll): )")


class _Tool(NamedTuple):
    """The keys of an editing tool's arguments, in every client's spelling."""

    old: tuple[str, ...] = ()
    new: tuple[str, ...] = ()
    others: tuple[str, ...] = ()
    kind: EditKind = "replace"

    def edits(self, text: str) -> Iterator[Edit]:
        head, *pairs = _PAIR.split(text) if self is _MULTIPLE else [text]
        path, old, new = self._arguments(head)
        changes = [self._arguments(_INDENTED_KEY.sub("\n", pair)) for pair in pairs] or [(path, old, new)]
        if path := path or changes[-1][0]:
            yield from (Edit(path, old, new, self.kind) for _, old, new in changes)

    def _arguments(self, text: str) -> tuple[str, str, str]:
        wanted = [_place(text, (*_PATHS, "path"), last=True), _place(text, self.old), _place(text, self.new)]
        others = [_place(text, (key,), last=True) for key in self.others]
        ends = dict(pairwise([*sorted({*wanted, *others}), len(text)]))
        path, old, new = (text[at : ends[at]].partition(": ")[2] if at >= 0 else "" for at in wanted)
        return path.partition("\n")[0].strip(), old, new


def _place(text: str, keys: tuple[str, ...], *, last: bool = False) -> int:
    """Where an argument starts, or -1. A file's own text can have a line that looks like one."""
    first_argument = text.find("\n")
    marks = [f"\n{key}: " for key in keys]
    if text.startswith(tuple(marks), first_argument):
        return first_argument
    places = (text.rfind(mark) if last else text.find(mark) for mark in marks)
    return next((place for place in places if place >= 0), -1)


_OPTIONS = ("replace_all", "replaceAll", "expected_replacements", "allow_multiple", "instruction")
_CELL = ("cell_id", "cell_idx", "cell_number", "cell_type", "cell_language", "is_new_cell", "edit_mode")
_MULTIPLE = _Tool(_OLD, _NEW, _OPTIONS)
_TOOLS = {
    **dict.fromkeys(("edit", "replace", "strreplace", "searchreplace"), _Tool(_OLD, _NEW, _OPTIONS)),
    **dict.fromkeys(("multiedit", "multistrreplace"), _MULTIPLE),
    **dict.fromkeys(("write", "writefile"), _Tool(new=("content", "contents"), kind="write")),
    **dict.fromkeys(("notebookedit", "editnotebook"), _Tool(_OLD, ("new_source", *_NEW), _CELL)),
    **dict.fromkeys(("delete", "deletefile"), _Tool(kind="delete")),
    "editfile": _Tool(new=("code_edit", "streamingContent"), others=("instructions", "noCodeblock")),
}


# Codex's side chats

_CHANGE = re.compile(r"\nchanges:\n  path: (.{1,1000})")


def _file_changes(text: str) -> Iterator[Edit]:
    """The `diff` of a new file is its content."""
    parts = _CHANGE.split(text)
    for path, change in zip(parts[1::2], parts[2::2], strict=True):
        kind, _, diff = change.partition("\n  diff: ")
        yield from [Edit(path, "", diff, "write")] if kind.endswith(": add") else diff_edits(path, diff)


# Shell commands

_SHELL = re.compile(r"bash|shell|exec|terminal|command")
_COMMAND_KEY = re.compile(r"^(?:command|cmd): ", re.MULTILINE)
_NEXT_KEY = re.compile(
    r"\n(?:description|explanation|justification|goal|workdir|working_directory|dir_path|directory|cwd|shell"
    r"|login|tty|mode|prefix_rule|initial_wait|dangerouslyDisableSandbox|isBackground"
    r"|\w{0,20}(?:timeout|_ms|_tokens|_background|_permissions|_approval)): .{0,2000}\Z"
)
_MAX_KEYS = 20
# In a script, whose strings have lost their escapes.
_SCRIPTED_COMMAND = re.compile(
    r"""\bcmd"?: ?(["'`])(.*?)"""
    r"""(?:\1(?=\s{0,40}\}|,\s{0,40}"?\w{1,40}"?:)|\Z)""",
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\([nt\\'\"`$])")


def command_spans(tool: str, text: str) -> list[Span]:
    """Where the command lines stand in the text of a call. Only a shell or a script has any."""
    if not (_SHELL.search(_bare_name(tool, text)) or text.startswith("exec\n")):
        return []
    is_script = "tools." in text and not _COMMAND_KEY.match(text, text.find("\n") + 1)
    if is_script and _SCRIPTED_COMMAND.search(text):
        return [Span(*found.span(2)) for found in _SCRIPTED_COMMAND.finditer(text)]
    key = _COMMAND_KEY.search(text)
    if not key:
        return []
    end = len(text)
    for _ in range(_MAX_KEYS):
        last_line = text.rfind("\n", key.end(), end)
        if last_line < 0 or not _NEXT_KEY.match(text, last_line, end):
            break
        end = last_line
    return [Span(key.end(), end)]


def _shell_edits(tool: str, text: str) -> list[Edit]:
    work = shell_work(command_in(Role.TOOL_CALL, tool, text))
    edits = work.edits
    # A patch in a script, or in a command that was saved word by word.
    if not edits and "*** Begin Patch" in text and "apply_patch" in text:
        is_escaped = "*** Begin Patch\n" not in text
        edits = list(patch_edits(_ESCAPE.sub(_unescaped, text) if is_escaped else text))
    start = _place(text, ("workdir",), last=True)
    folder = text[start:].split("\n", 2)[1].removeprefix("workdir: ") if start >= 0 else ""
    return [edit._replace(path=under(folder, edit.path)) for edit in edits]


def _unescaped(escape: re.Match[str]) -> str:
    return {"n": "\n", "t": "\t"}.get(escape[1], escape[1])
