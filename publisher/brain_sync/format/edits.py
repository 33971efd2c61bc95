"""The edits that a tool entry makes, read from the entry's text as it is stored.

A call's text is the tool's name, then a `key: value` line for each argument. Values are not escaped
and may run over many lines, so only the keys that a tool is known to have can end one.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from brain_sync.format.sessions import Role

EditKind = Literal["replace", "write", "delete"]

_LISTED = "Files changed by this command:\n*** Begin Patch\n"


class Edit(NamedTuple):
    """One change to a file. A move is a deletion and a change.

    `replace` puts `new` where `old` was, and both are empty if only the path is known. `write` makes `new`
    the whole file. `delete` removes the file.
    """

    path: str  # from a reader, absolute where it can tell; once published, from the repository's root
    old: str
    new: str
    kind: EditKind = "replace"

    def added_lines(self) -> list[str]:
        """The lines of `new` that `old` lacks, as written. Blank lines and changes of spacing are none."""
        before = Counter(map(squeezed, self.old.split("\n")))
        added = []
        for line in self.new.split("\n"):
            if before[key := squeezed(line)]:
                before[key] -= 1
            elif key:
                added.append(line.removesuffix("\r"))
        return added


def squeezed(line: str) -> str:
    """The line without any white space, which is what a formatter leaves alone."""
    return "".join(line.split())


def edits_in(role: Role, tool: str, text: str) -> list[Edit]:
    """The edits that a call asks for, or that a shell command's result lists as made.

    A call's edits happened only if its result neither failed nor was refused. A result's always did.
    """
    if role == Role.TOOL_RESULT:
        start = text.rfind(_LISTED) if tool in ("Bash", "PowerShell") else -1
        return list(_patch(text[start:])) if start >= 0 else []
    if role != Role.TOOL_CALL:
        return []
    name = (tool or text[:100].partition("\n")[0]).lower()
    name = name.removeprefix("mcp__acp__").removesuffix("_v2").replace("_", "")
    if name in _SHELLS:
        return list(_shell(text))
    if name in ("applypatch", "patch"):
        return list(_patch(text))
    if name == "filechange":
        return list(_file_changes(text))
    return list(_TOOLS[name].edits(text)) if name in _TOOLS else []


def listing(diffs: Iterable[tuple[str, Sequence[str]]]) -> str:
    """What a reader adds to a shell command's result, given each changed file and its lines of diff."""
    lines = [line for path, diff in diffs for line in (f"*** Update File: {path}", *diff)]
    return _LISTED + "\n".join([*lines, "*** End Patch"]) if lines else ""


# Tools that take a path and text

_PATHS = ("file_path", "filePath", "notebook_path", "target_file", "target_notebook", "relativeWorkspacePath")
_OLD, _NEW = ("old_string", "oldString"), ("new_string", "newString")
_PAIR = re.compile(r"\n(?:edits|replacements):(?=\n  \w)")
_INDENTED_KEY = re.compile(r"\n  (?=(?:(?:old|new)(?:_s|S)tring|replace(?:_a|A)ll): )")


class _Tool(NamedTuple):
    """The keys of an editing tool's arguments, in every client's spelling."""

    old: tuple[str, ...] = ()
    new: tuple[str, ...] = ()
    others: tuple[str, ...] = ()

    def edits(self, text: str) -> Iterator[Edit]:
        head, *pairs = _PAIR.split(text) if self is _MULTIPLE else [text]
        path, old, new = self._arguments(head)
        changes = [self._arguments(_INDENTED_KEY.sub("\n", pair)) for pair in pairs] or [(path, old, new)]
        if path := path or changes[-1][0]:
            yield from (Edit(path, old, new) for _, old, new in changes)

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
    **dict.fromkeys(("write", "writefile"), _Tool(new=("content", "contents"))),
    **dict.fromkeys(("notebookedit", "editnotebook"), _Tool(_OLD, ("new_source", *_NEW), _CELL)),
    **dict.fromkeys(("delete", "deletefile"), _Tool()),
    "editfile": _Tool(new=("code_edit", "streamingContent"), others=("instructions", "noCodeblock")),
}


# Patches

_FILE_LINE = re.compile(
    r"^(?:\*\*\* (?:Add|Update|Delete) File: |\+\+\+ b/)(.{1,1000})\n?(?:\*\*\* Move to: (.{1,1000})\n?)?",
    re.MULTILINE,
)
_ESCAPE = re.compile(r"\\([nt\\'\"`$])")
_CHANGE = re.compile(r"\nchanges:\n  path: (.{1,1000})")


def _patch(text: str) -> Iterator[Edit]:
    """Every file of an `apply_patch` text or a Git diff, wherever in the text it stands."""
    files = list(_FILE_LINE.finditer(text))
    for found, following in zip(files, [*files[1:], None], strict=False):
        diff = text[found.end() : following.start() if following else len(text)]
        if found[2]:
            yield Edit(found[1].strip(), "", "")
        yield from _hunks((found[2] or found[1]).strip(), diff)


def _hunks(path: str, diff: str) -> list[Edit]:
    hunks: list[list[str]] = [[]]
    for line in diff.split("\n"):
        if line.startswith("@@"):
            hunks.append([])
        elif line.startswith(("*** End Patch", "diff --git ", "--- a/", "--- /dev/null")):
            break
        elif line[:1] in ("+", "-", " ", ""):
            hunks[-1].append(line)
    edits = [Edit(path, _side(hunk, "+"), _side(hunk, "-")) for hunk in hunks]
    return [edit for edit in edits if edit.old != edit.new] or [Edit(path, "", "")]


def _side(hunk: list[str], other: str) -> str:
    return "\n".join(line[1:] for line in hunk if not line.startswith(other)).rstrip("\n")


def _file_changes(text: str) -> Iterator[Edit]:
    """The edits of a Codex side chat. The `diff` of a new file is its content."""
    parts = _CHANGE.split(text)
    for path, change in zip(parts[1::2], parts[2::2], strict=True):
        kind, _, diff = change.partition("\n  diff: ")
        yield from [Edit(path, "", diff)] if kind.endswith(": add") else _hunks(path, diff)


# Shell commands

_SHELLS = frozenset(
    {"bash", "shell", "localshell", "shellcommand", "execcommand", "exec", "commandexecution"}
    | {"runterminalcmd", "runterminalcommand", "runshellcommand"}
)
_WORD = r"""(?:"[^"\n]{1,1000}"|'[^'\n]{1,1000}'|[^\s"'<>|;&()]{1,1000})"""
_HEREDOC = re.compile(r"""(?<!<)<<-? ?[\\'"]?(\w{1,40})['"]?""")
_WRITER = re.compile(rf"\bcat\b[^|;&>\n]{{0,100}}(?<!\d)>>? ?({_WORD})|\btee (?:-a )?({_WORD})")
_CD = re.compile(rf"(?:^|: |&& |; |-l?c )cd ({_WORD})", re.MULTILINE)
_ROOTED = re.compile(r"[/~\\]|[A-Za-z]:")
_MAX_COMMAND_LINE = 2000


def _shell(text: str) -> Iterator[Edit]:
    edits: list[Edit] = []
    if "*** Begin Patch" in text and "apply_patch" in text:
        is_literal = "*** Begin Patch\\n" in text and "*** Begin Patch\n" not in text  # in a script
        edits += _patch(_ESCAPE.sub(_unescaped, text) if is_literal else text)
    elif "<<" in text:
        edits += _heredocs(text)
    if not edits:
        return
    folder = _folder(text)
    yield from (edit._replace(path=_under(folder, edit.path)) for edit in edits)


def _folder(text: str) -> str:
    """Where a command is when it starts to write: its `workdir`, then each `cd` that comes first."""
    start = _place(text, ("workdir",), last=True)
    folder = text[start:].split("\n", 2)[1].removeprefix("workdir: ") if start >= 0 else ""
    opening = text[:_MAX_COMMAND_LINE].partition("<<")[0].partition("*** Begin Patch")[0]
    for target in _CD.findall(opening):
        folder = "" if "$" in target else _under(folder, target.strip("'\""))
    return folder


def _heredocs(text: str) -> Iterator[Edit]:
    """Files written by `cat > FILE <<END` or `tee FILE <<END`, and diffs given to `git apply`."""
    lines = iter(text.split("\n"))
    for line in lines:
        if "<<" not in line or len(line) > _MAX_COMMAND_LINE or not (opening := _HEREDOC.search(line)):
            continue
        body = []
        for inner in lines:  # in a script, the string that holds the command may end on the last line
            if inner.strip() == opening[1] or inner.startswith(tuple(opening[1] + end for end in "\"'`")):
                break
            body.append(inner)
        else:
            return
        command = re.split(r"&&|;", line[: opening.start()])[-1] + line[opening.end() :]
        if "git apply" in command:
            yield from _patch("\n".join(body))
        elif writer := _WRITER.search(command):
            path = (writer[1] or writer[2]).strip("'\"")
            if "$" not in path and not path.startswith("/dev/"):
                yield Edit(path, "", "\n".join(body))


def _under(folder: str, path: str) -> str:
    return path if not folder or _ROOTED.match(path) else f"{folder.rstrip('/')}/{path}"


def _unescaped(escape: re.Match[str]) -> str:
    return {"n": "\n", "t": "\t"}.get(escape[1], escape[1])
