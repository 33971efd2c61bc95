"""What a shell command line runs: `cd web && npm run build 2>&1 | tail` runs `npm run build`."""

import re
from functools import lru_cache
from typing import NamedTuple

_READ_CHARS = 1_000
_REDIRECTION = re.compile(r" +(?:\d?>&\d|[\d&]?>>? ?[^\s;&|]+)")
# A command runs to the next separator that is not in quotes.
_SIMPLE_COMMAND = re.compile(
    r"""(?P<text>(?:"(?:[^"\\]|\\.)*+"|'[^']*+'|\\.|[^;&|\n\\])++)(?P<then>[;&|\n]*+)""", re.DOTALL
)
_PREFIX = re.compile(
    r"""(?:(?:\w+=(?:"[^"]*+"|'[^']*+'|\S*+)|env|time|sudo|timeout \d+\w?|do|then|[({!]) +|\()*+"""
)
_PROGRAM = re.compile(r"[\w./~@+-]+")
_SUBCOMMAND = re.compile(r"[a-z]+(?:[:-][a-z0-9]+)*")
_RUNS_NEXT_WORD = ("run", "exec", "x", "task", "tool", "-m")
# Every project uses these in the same way, so they teach nothing about one.
_EVERYDAY = frozenset(
    """
    [ [[ awk basename break case cat cd chmod command continue cp curl cut date df diff dirname done du echo elif else
    esac exit export false fd fi file find for gh git grep head hexdump if jq kill less ln ls lsof mkdir mktemp mv nl od
    open perl pgrep pkill printenv printf ps pwd read readlink realpath rg rm rmdir sed set sleep sort source stat
    strings tail tar tee test touch tr tree true type uniq unset unzip wait wc wget which while xargs xxd
    """.split()  # noqa: SIM905
)
_INTERPRETERS = frozenset(["bash", "sh", "zsh", "python", "python3", "node", "ruby"])


class Invocation(NamedTuple):
    """One of a project's own commands."""

    name: str  # its program and subcommand, such as `go test`
    text: str  # with its arguments, and without pipes or redirections
    folder: str  # where an earlier `cd` on the line went


class CommandLine(NamedTuple):
    invocations: tuple[Invocation, ...]  # without everyday commands such as `ls` and `git`
    hides_status: bool  # a pipe or a later command may have hidden a failure


@lru_cache(maxsize=8192)
def parse(command: str) -> CommandLine:
    """Read as much of the shell's grammar as tells one command from the next."""
    before_document = command[:_READ_CHARS].partition("<<")[0]
    parts = list(_SIMPLE_COMMAND.finditer(_REDIRECTION.sub("", before_document).strip()))
    invocations = []
    folder = ""
    for part in parts:
        text = " ".join(part["text"].replace("\\\n", " ").split())
        if text.startswith("cd "):
            folder = text.removeprefix("cd ")
        elif name := _name_of(text):
            invocations.append(Invocation(name, text.strip("()"), folder))
    hides_status = any(part["then"].strip("\n") != "&&" for part in parts[:-1])
    return CommandLine(tuple(invocations), hides_status)


def _name_of(text: str) -> str:
    """Empty for an everyday command, or for a script that was written on the spot."""
    prefix = _PREFIX.match(text)
    program, *arguments = text[prefix.end() if prefix else 0 :].split() or [""]
    if program in _EVERYDAY or not _PROGRAM.fullmatch(program):
        return ""
    if program in _INTERPRETERS and arguments[:1] != ["-m"]:
        is_script = bool(arguments) and not arguments[0].startswith("-")
        return f"{program} {arguments[0]}" if is_script else ""
    name = [program]
    for argument in arguments:
        if not (_SUBCOMMAND.fullmatch(argument) or argument in _RUNS_NEXT_WORD):
            break
        name.append(argument)
        if argument not in _RUNS_NEXT_WORD:
            break
    return " ".join(name)
