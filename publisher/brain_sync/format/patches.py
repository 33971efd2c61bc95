"""The edits in a patch or a diff, and those that a shell command spells out."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from brain_sync.format import shell
from brain_sync.format.edits import Edit

_FILE_LINE = re.compile(
    r"^(?:\*\*\* (?P<verb>Add|Update|Delete) File: |\+\+\+ b/)(?P<path>.{1,1000})\n?"
    r"(?:\*\*\* Move to: (?P<moved_to>.{1,1000})\n?)?",
    re.MULTILINE,
)
_END_OF_FILE = ("*** End Patch", "diff --git ", "--- a/", "--- /dev/null")
_ROOTED = re.compile(r"[/~\\]|[A-Za-z]:")
_SIGNS_OF_WORK = ("cd ", "pushd ", "git -C ", "<<", "apply_patch")
_MAX_PATH = 1000


class Work(NamedTuple):
    """What a command line plainly does. Paths are as it gives them: absolute, or from where it starts."""

    folders: list[str]  # those that it runs a command in
    edits: list[Edit]


def patch_edits(text: str) -> Iterator[Edit]:
    """Every file of an `apply_patch` text or a Git diff, wherever in the text it stands."""
    files = list(_FILE_LINE.finditer(text))
    ends = [found.start() for found in files[1:]] + [len(text)]
    for found, end in zip(files, ends, strict=False):
        path = found["path"].strip()
        if found["verb"] == "Delete" or found["moved_to"]:
            yield Edit(path, "", "", "delete")
        if found["verb"] == "Delete":
            continue
        for edit in diff_edits((found["moved_to"] or path).strip(), text[found.end() : end]):
            yield edit._replace(kind="write") if found["verb"] == "Add" else edit


def diff_edits(path: str, diff: str) -> list[Edit]:
    """One edit for each hunk of a file's diff, or one that only names the file."""
    hunks: list[list[str]] = [[]]
    for line in diff.split("\n"):
        if line.startswith("@@"):
            hunks.append([])
        elif line.startswith(_END_OF_FILE):
            break
        elif line[:1] in ("+", "-", " ", ""):
            hunks[-1].append(line)
    edits = [Edit(path, _side(hunk, without="+"), _side(hunk, without="-")) for hunk in hunks]
    return [edit for edit in edits if edit.old != edit.new] or [Edit(path, "", "")]


def shell_work(script: str, folder: str = "", nesting: int = 0) -> Work:
    """Each `cd` and `git -C`, each heredoc that `cat` or `tee` writes to a file, and each patch that is applied."""
    work = Work([], [])
    if nesting > shell.MAX_NESTING or not any(sign in script for sign in _SIGNS_OF_WORK):
        return work
    for pipeline in shell.pipelines(script):
        first = pipeline.commands[0]
        match first.invocation:
            case ["cd" | "pushd", target, *_] if _is_literal(target):
                folder = _entered(folder, target)
                work.folders.append(folder)
            case ["cd" | "pushd" | "popd", *_]:
                folder = ""
            case ["git", "-C", target, *_] if _is_literal(target):
                work.folders.append(_entered(folder, target))
            case _ if first.script:
                inner = shell_work(first.script, folder, nesting + 1)
                work.folders.extend(inner.folders)
                work.edits.extend(inner.edits)
            case _:
                for edit in _pipeline_edits(pipeline):
                    work.edits.append(edit._replace(path=under(folder, edit.path)))
    return work


def _entered(folder: str, target: str) -> str:
    return under(folder, target)[:_MAX_PATH]


def under(folder: str, path: str) -> str:
    """The path as seen from outside the folder."""
    if not folder or _ROOTED.match(path):
        return path
    return f"{folder.rstrip('/')}/{path}"


def _pipeline_edits(pipeline: shell.Pipeline) -> Iterator[Edit]:
    text = None  # what is being passed along, as long as that is a heredoc's text
    for command in pipeline.commands:
        if command.heredoc is not None:
            text = command.heredoc
        match command.invocation:
            case ["apply_patch", *arguments]:
                yield from patch_edits(text or "\n".join(arguments))
                return
            case ["git", "apply", *options] if text and "--check" not in options:
                yield from patch_edits(text)
                return
            case ["cat"] if text is not None:
                yield from _written(command.output, text, appends=command.appends)
            case ["tee", *options, path] if text is not None:
                yield from _written(path, text, appends="-a" in options)
                return
            case _:
                text = None


def _written(path: str, text: str, *, appends: bool) -> Iterator[Edit]:
    if _is_literal(path) and not path.startswith("/dev/"):
        yield Edit(path, "", text, "replace" if appends else "write")


def _is_literal(path: str) -> bool:
    return bool(path) and "$" not in path and not path.startswith("-")


def _side(hunk: list[str], *, without: str) -> str:
    return "\n".join(line[1:] for line in hunk if not line.startswith(without)).rstrip("\n")
