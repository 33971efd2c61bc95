"""What a tool call does, taken from its arguments. Each source lists its own tools in these terms."""

import os
import re
import shlex
from collections.abc import Callable, Iterable
from typing import NamedTuple

from brain_sync.format.edits import Edit
from brain_sync.format.patches import patch_edits, shell_work
from brain_sync.format.sessions import Role
from brain_sync.format.shell import script_in
from brain_sync.sources._paths import absolute, from_uri
from brain_sync.sources._values import dig, mappings, string, strings
from brain_sync.sources.base import Chat, Entry, Touch

Keys = str | tuple[str, ...]  # an argument's name, or the names that it has had

_ENDING_CHARS = 4000  # enough for a hint of Brain's to follow the exit status


class Action(NamedTuple):
    """Paths are as the agent gave them."""

    command: str = ""
    folder: str = ""  # where the command starts, if not in the session's folder
    edits: tuple[Edit, ...] = ()
    read: str = ""


Tool = Callable[[object], Action]


def runs(command: Keys = "command", folder: Keys = ()) -> Tool:
    """A shell. Its command may be saved as one line or word by word."""

    def action(arguments: object) -> Action:
        saved = next((dig(arguments, key) for key in _names(command) if dig(arguments, key)), "")
        words = strings(saved)
        line = string(saved) or script_in(words) or shlex.join(words)
        return Action(command=line, folder=_argument(arguments, folder))

    return action


def reads(path: Keys) -> Tool:
    """A tool that shows a file."""
    return lambda arguments: Action(read=_argument(arguments, path))


def writes(path: Keys, content: Keys) -> Tool:
    """A tool that is given a whole file."""

    def action(arguments: object) -> Action:
        return Action(edits=(Edit(_argument(arguments, path), "", _argument(arguments, content), "write"),))

    return action


def replaces(path: Keys, old: Keys, new: Keys, several: Keys = "edits") -> Tool:
    """A tool that is given old and new text, or a list of such pairs under `several`."""

    def action(arguments: object) -> Action:
        listed: list[object] = [pair for key in _names(several) for pair in mappings(arguments, key)]
        edits = []
        for pair in listed or [arguments]:
            file = _argument(pair, path) or _argument(arguments, path)
            edits.append(Edit(file, _argument(pair, old), _argument(pair, new)))
        return Action(edits=tuple(edits))

    return action


def deletes(path: Keys) -> Tool:
    """A tool that removes a file."""
    return lambda arguments: Action(edits=(Edit(_argument(arguments, path), "", "", "delete"),))


def patches(patch: Keys = ("input", "patch")) -> Tool:
    """A tool that is given a patch, alone or as an argument."""

    def action(arguments: object) -> Action:
        text = string(arguments) or _argument(arguments, patch)
        return Action(edits=tuple(patch_edits(text)))

    return action


def describe(call: Entry, tool: Tool | None, arguments: object, chat: Chat, cwd: str | None) -> list[Touch]:
    """Give a call its command and edits, and the chat the places where the command runs.

    Returns the files that the call touches if it succeeds.
    """
    if not tool:
        return []
    action = tool(arguments)
    if action.folder:
        cwd = _resolved(action.folder, cwd)
        chat.ran_in(cwd)
    work = shell_work(action.command)
    for folder in work.folders:
        chat.ran_in(_resolved(folder, cwd))
    edits = placed([*action.edits, *work.edits], cwd)
    call.command = "\n".join(filter(None, [call.command, action.command]))  # a script can run several
    call.edits += edits
    read = [Touch(_resolved(action.read, cwd), edited=False)] if action.read else []
    return read + edited(edits)


def placed(edits: Iterable[Edit], cwd: str | None) -> tuple[Edit, ...]:
    """The edits that name a file, with absolute paths."""
    return tuple(edit._replace(path=_resolved(edit.path, cwd)) for edit in edits if edit.path)


def edited(edits: Iterable[Edit]) -> list[Touch]:
    """One touch for each file."""
    return [Touch(path, edited=True) for path in dict.fromkeys(edit.path for edit in edits)]


def ended(result: Entry, exit_code: int | None) -> None:
    """Note a command's exit status on its result, which has failed unless that is zero."""
    result.exit_code = exit_code
    if exit_code and not result.status:
        result.status = "failed"


def stated_exit_code(statement: re.Pattern[str], output: str) -> int | None:
    """The number in a client's words below a command's output. That output may hold the same words."""
    stated = statement.findall(output[-_ENDING_CHARS:])
    return int(stated[-1]) if stated else None


def typed_run(command: str, at: int | None, entry_id: str, chat: Chat, cwd: str | None) -> Entry:
    """A command that the person ran through the client. Its output is a result with the same `call`."""
    run = Entry(Role.USER, f"!{command}", at, entry_id, call=entry_id)
    describe_run(run, chat, cwd)
    return run


def describe_run(run: Entry, chat: Chat, cwd: str | None) -> None:
    """As `describe`, for a prompt that is a `!` command."""
    describe(run, runs(), {"command": run.text.removeprefix("!")}, chat, cwd)


def _resolved(path: str, cwd: str | None) -> str:
    if path.startswith("~/"):
        path = os.path.expanduser(path)  # noqa: PTH111 - pathlib raises where there is no home
    return absolute(from_uri(path), cwd)


def _names(keys: Keys) -> tuple[str, ...]:
    return (keys,) if isinstance(keys, str) else keys


def _argument(arguments: object, keys: Keys) -> str:
    return next(filter(None, (string(arguments, key) for key in _names(keys))), "")
