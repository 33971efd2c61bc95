"""Text inside a JSON string, read as if it stood alone: `\\n` as a line break, and `\\"` as a quote."""

import re
from bisect import bisect_left

from brain_sync.format.patterns import deferred
from brain_sync.format.redaction.values import Span

_ESCAPE = deferred(r"\\(\\{0,15}+)(?:([nrt\"])|(?:u001[bB]|x1[bB]|033|e)\[[\d;]{0,40}m)")
_MEANS = {"n": "\n", "r": "\r", "t": "\t", '"': '"', None: ""}


class Unescaped:
    def __init__(self, written: str) -> None:
        self._places: list[int] = []  # of each escape, in `text`
        self._lost = [0]  # how many characters shorter `text` is, after none, one, two… of them
        self.text = _ESCAPE.sub(self._plain, written)

    def as_written(self, span: Span) -> Span:
        start, end = (at + self._lost[bisect_left(self._places, at)] for at in (span.start, span.end))
        return Span(start, end, span.kind)

    def _plain(self, escape: re.Match[str]) -> str:
        continues_line = escape[1] == "\\\\" and escape[2] == "n"
        plain = "\\\n" if continues_line else _MEANS[escape[2]]
        self._places.append(escape.start() - self._lost[-1])
        self._lost.append(self._lost[-1] + len(escape[0]) - len(plain))
        return plain
