"""Splitting a shell command line into its commands. Nothing is run or expanded.

`shlex` knows quotes, but not heredocs, substitutions or where a word stood, and it refuses unclosed quotes.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from brain_sync.format.patterns import deferred

MAX_NESTING = 3  # of shells inside shells, as far as callers look
_MAX_DEPTH = 20  # of substitutions inside one another

_BLANK = deferred(r"(?:[ \t\r]|\\\r?\n)++|#[^\n]*+")
_REDIRECTION = deferred(r"(\d?(?:<<<|<<-?|&?>>?|<)&?)[ \t]*+")
_SEPARATOR = deferred(r"&&|\|\||\|&?|[;&()\n]")
# A backslash before a letter stays, as in a Windows path.
_PLAIN = deferred(r"(?:[^ \t\r\n;&|()<>'\"`$\\]|\$(?!\()|\\(?=\w|\Z))++")
_QUOTED = deferred(r"(?:[^\"`$\\]|\$(?!\()|\\(?![\"`$\\]))++")
_LINE = deferred(r"([^\n]*+)\n?")
_SHELL = deferred(r"(?:ba|z|da)?sh|pwsh|powershell")
# Words that can come before the program: launchers, their options, variables, and the shell's own words.
_LEAD_IN = deferred(
    r"uvx?|pipx|tool|run|python[\d.]{0,5}|env|time|timeout|exec|nice|sudo|xargs|watch|(?:ba|z|da)?sh"
    r"|if|then|else|do|while|[!{]|\d{1,6}[sm]?"
)
_ASSIGNMENT = deferred(r"\w{1,200}=")


class Span(NamedTuple):
    start: int
    end: int


@dataclass(slots=True)
class Command:
    """One program with its arguments."""

    words: list[str] = field(default_factory=list)  # without their quotes
    output: str = ""  # the file that `>` or `>>` names
    appends: bool = False
    heredoc: str | None = None

    @property
    def invocation(self) -> list[str]:
        """The program's bare name, then its arguments. What only launches it is left out."""
        previous = ""
        for place, word in enumerate(self.words):
            name = _program_name(word)
            is_option = word.startswith("-") or previous.startswith("--")
            if not (is_option or _ASSIGNMENT.match(word) or _LEAD_IN.fullmatch(name)):
                return [name, *self.words[place + 1 :]]
            previous = word
        return []

    @property
    def script(self) -> str:
        """What it gives another shell to run, with `-c` or in a heredoc."""
        for place, word in enumerate(self.words):
            if _SHELL.fullmatch(_program_name(word)):
                return script_in(self.words[place:]) or self.heredoc or ""
        return ""


@dataclass(slots=True)
class Pipeline:
    """Commands that feed one another, through pipes or substitutions."""

    start: int
    end: int
    commands: list[Command] = field(default_factory=list)
    heredocs: list[Span] = field(default_factory=list)  # those that stand below its end
    has_substitution: bool = False


@lru_cache(maxsize=8)  # a reader asks about a command, and redaction a moment later
def pipelines(script: str) -> Sequence[Pipeline]:
    """The pipelines of a command line, in order. A quote that is never closed runs to the end."""
    return _Scanner(script).pipelines()


def commands(script: str) -> Iterator[Command]:
    """Every command of a command line, those inside substitutions included."""
    for pipeline in pipelines(script):
        yield from pipeline.commands


def script_in(words: Sequence[str]) -> str:
    """The script in words such as `bash -lc SCRIPT`. Any other command has none."""
    if len(words) < 3 or not _SHELL.fullmatch(_program_name(words[0])):
        return ""
    return words[-1] if words[-2] in ("-c", "-lc", "-Command") else ""


def _program_name(word: str) -> str:
    return word.replace("\\", "/").rpartition("/")[2].removesuffix(".exe")


class _Heredoc(NamedTuple):
    """One whose text starts on the next line."""

    delimiter: str
    command: Command
    pipeline: Pipeline


class _Scanner:
    def __init__(self, script: str) -> None:
        self._script = script
        self._at = 0
        self._awaited: list[_Heredoc] = []
        self._depth = 0

    def pipelines(self, closer: str = "") -> list[Pipeline]:
        """Read up to the mark that closes a substitution, or to the end."""
        found: list[Pipeline] = []
        is_piped = False
        while self._skip_blanks() and not (closer and self._take_text(closer)):
            if separator := self._take(_SEPARATOR):
                if separator[0] == "\n":
                    self._read_heredocs()
                else:
                    is_piped = separator[0] in ("|", "|&")
                continue
            if not (is_piped and found):
                found.append(Pipeline(self._at, self._at))
            self._read_command(found[-1], closer)
            is_piped = False
        return found

    def _read_command(self, pipeline: Pipeline, closer: str) -> None:
        command = Command()
        pipeline.commands.append(command)
        while self._skip_blanks():
            if redirection := self._take(_REDIRECTION):
                self._redirect(redirection[1], self._word(pipeline, closer), command, pipeline)
            elif _SEPARATOR.match(self._script, self._at) or self._script[self._at] == closer:
                return
            else:
                command.words.append(self._word(pipeline, closer))
            pipeline.end = self._at

    def _redirect(self, operator: str, target: str, command: Command, pipeline: Pipeline) -> None:
        if operator in ("<<", "<<-") and target:
            self._awaited.append(_Heredoc(target.lstrip("\\"), command, pipeline))
        elif operator in (">", ">>"):
            command.output = target
            command.appends = operator == ">>"

    def _read_heredocs(self) -> None:
        for delimiter, command, pipeline in self._awaited:
            start = self._at
            while self._at < len(self._script) and (line := self._take(_LINE)):
                if line[1].strip() == delimiter:
                    command.heredoc = self._script[start : line.start()].removesuffix("\n")
                    break
            pipeline.heredocs.append(Span(start, self._at))
        self._awaited.clear()

    def _word(self, pipeline: Pipeline, closer: str) -> str:
        pieces = []
        is_quoted = False
        while self._at < len(self._script):
            if plain := self._take(_QUOTED if is_quoted else _PLAIN):
                pieces.append(plain[0])
            elif self._take_text('"'):
                is_quoted = not is_quoted
            elif self._take_text("'"):
                pieces.append(self._text_until("'"))
            elif self._take_text("\\"):
                pieces.append(self._script[self._at].strip("\n"))
                self._at += 1
            elif self._take_text("$("):
                pieces.append(self._substitution(pipeline, ")"))
            elif (is_quoted or closer != "`") and self._take_text("`"):
                pieces.append(self._substitution(pipeline, "`"))
            else:
                break
        return "".join(pieces)

    def _substitution(self, pipeline: Pipeline, closer: str) -> str:
        """Its value is known only if it prints a heredoc, as agents write the message of a commit."""
        if self._depth >= _MAX_DEPTH:
            return "$(…)"
        self._depth += 1
        inner = [command for nested in self.pipelines(closer) for command in nested.commands]
        self._depth -= 1
        pipeline.commands += inner
        pipeline.has_substitution = True
        if len(inner) == 1 and inner[0].words == ["cat"] and inner[0].heredoc is not None:
            return inner[0].heredoc
        return "$(…)"

    def _text_until(self, mark: str) -> str:
        start = self._at
        end = self._script.find(mark, start)
        if end < 0:
            end = len(self._script)
        self._at = min(end + len(mark), len(self._script))
        return self._script[start:end]

    def _skip_blanks(self) -> bool:
        """Whether anything follows them."""
        while self._take(_BLANK):
            pass
        return self._at < len(self._script)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self._script, self._at)
        if found:
            self._at = found.end()
        return found

    def _take_text(self, text: str) -> bool:
        is_next = self._script.startswith(text, self._at)
        if is_next:
            self._at += len(text)
        return is_next
