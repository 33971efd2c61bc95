"""The `exec` tool, whose input is JavaScript that calls the other tools and prints what it likes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from brain_sync.sources._json import decode

_STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`(?:[^`\\]|\\.)*+`"""
_ARGUMENT = re.compile(rf"""\b(cmd|workdir)"?\s{{0,9}}:\s{{0,9}}({_STRING})""", re.DOTALL)
_ANY_STRING = re.compile(_STRING, re.DOTALL)
_LIST = re.compile(rf"\b(?:cmd|command)s\s?=\s?\[((?:\s*+(?:{_STRING})\s*+,?)++)", re.DOTALL)
_DOUBLE_QUOTED = re.compile(r'(?<!\\)"(?:[^"\\\n]|\\.)*+"?')
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_MCP_CALL = re.compile(r"\btools\.(mcp__\w{1,200})\(")
_POLL = re.compile(r"""\btools\.write_stdin\(\{[^{}]{0,200}?session_id"?: ?(\d{1,10})""")
# The words that a script prints before a value, as in `EXIT=${result.exit_code}`.
_LABEL = re.compile(r"""\b([A-Za-z_]{1,40})[\s"'`:=+${]{1,6}[\w\[\]]{1,40}\.(exit_code|session_id)\b""")
_MAX_LABELS = 10
# How a command's result starts, if a script prints it whole.
_WHOLE_RESULT = re.compile(
    r'"wall_time_seconds": ?[\d.e-]{1,30},\s{0,9}"(exit_code|session_id)": ?(-?\d{1,10})'
)


class Reported(NamedTuple):
    """What a script printed about the commands that it ran."""

    exit_codes: list[int]
    running: list[int]  # the ids of those that have not ended


class Script:
    def __init__(self, source: str) -> None:
        self._source = source

    @property
    def readable(self) -> str:
        """Without escapes in its strings. A secret after an escaped newline would look like part of a word."""
        return _DOUBLE_QUOTED.sub(_unescaped, self._source)

    @property
    def only_mcp_tool(self) -> str:
        called = set(_MCP_CALL.findall(self._source))
        return called.pop() if len(called) == 1 else ""

    @property
    def polled(self) -> list[int]:
        """The ids of the running commands that it waits on."""
        return [int(number) for number in _POLL.findall(self._source)]

    def commands(self) -> Iterator[dict[str, str]]:
        """The arguments of each `exec_command`, as far as they are written out."""
        if "tools.exec_command" not in self._source:
            return
        for listed in _LIST.findall(self._source):
            yield from ({"cmd": _value(literal)} for literal in _ANY_STRING.findall(listed))
        arguments: dict[str, str] = {}
        for key, literal in _ARGUMENT.findall(self._source):
            if key in arguments:
                yield arguments
                arguments = {}
            arguments[key] = _value(literal)
        yield arguments

    def reported(self, output: str) -> Reported:
        """Codex saves nothing about a script's commands, so only what the script chose to print is known."""
        values = _WHOLE_RESULT.findall(output)
        labels = _LABEL.findall(_ESCAPE.sub(" ", self._source))  # the `n` of `\n` is no part of one
        for label, key in list(dict.fromkeys(labels))[:_MAX_LABELS]:
            printed = re.findall(rf'\b{label}"?[:= ]{{1,3}}(-?\d{{1,10}})\b', output)
            values += [(key, number) for number in printed]
        return Reported(
            exit_codes=[int(number) for key, number in values if key == "exit_code"],
            running=[int(number) for key, number in values if key == "session_id"],
        )


def _value(literal: str) -> str:
    text = decode(literal)
    if isinstance(text, str):
        return text
    return _ESCAPE.sub(lambda escape: {"n": "\n", "t": "\t"}.get(escape[1], escape[1]), literal[1:-1])


def _unescaped(literal: re.Match[str]) -> str:
    text = decode(literal[0])
    return f'"{text}"' if isinstance(text, str) else literal[0]
