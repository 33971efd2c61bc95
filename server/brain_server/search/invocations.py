"""Which of a project's own commands a line runs: `cd web && npm run build 2>&1 | tail` runs `npm run build`."""

import re
import shlex
from functools import lru_cache
from itertools import dropwhile, pairwise
from typing import NamedTuple

from brain_sync.format import shell

_READ_CHARS = 1_000
_SHELL_WORDS = frozenset(["if", "then", "else", "do", "while", "!", "{", "time"])
_LAUNCHER = re.compile(r"\w+=.*|env|sudo|timeout|\d+[sm]?", re.DOTALL)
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
_QUESTIONS = frozenset(["--help", "-h", "help", "--version", "version", "env", "doc", "list"])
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
    """Of each pipeline only the first command counts, since the others only filter its output."""
    line = command[:_READ_CHARS]
    pipelines = shell.pipelines(line)
    invocations = []
    folder = ""
    for pipeline in pipelines:
        words = list(dropwhile(_SHELL_WORDS.__contains__, pipeline.commands[0].words))
        if words[:1] == ["cd"]:
            folder = words[-1]
        elif name := _name_of(words):
            invocations.append(Invocation(name, shlex.join(words), folder))
    is_piped = any(len(pipeline.commands) > 1 for pipeline in pipelines)
    runs_on = any("&&" not in line[first.end : second.start] for first, second in pairwise(pipelines))
    return CommandLine(tuple(invocations), hides_status=is_piped or runs_on)


def does_work(invocation: Invocation) -> bool:
    """Whether it is worth counting: not a question about the tool, a wrapped `git`, or a script from someone's disk."""
    _, *arguments = invocation.text.split()
    is_question = not _QUESTIONS.isdisjoint(arguments)
    is_personal = any(word.startswith(("/", "~")) for word in invocation.name.split())
    return not (is_question or is_personal or invocation.name.endswith((" git", " gh")))


def _name_of(words: list[str]) -> str:
    """Empty for an everyday command, or for a script that was written on the spot."""
    program, *arguments = list(dropwhile(_LAUNCHER.fullmatch, words)) or [""]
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
