"""A briefing's Markdown, taken back apart into label, quote and source.

A briefing quotes stored text unescaped, so a Markdown renderer would reword it. A line that this does not
recognise is shown as it stands.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from brain_server.web.links import session_link
from brain_sync.format.text import NOTICE

_QUOTING = re.compile(r"- (?P<label>[^“]+?): “(?P<quote>.*?)”(?: \((?P<source>.*)\))?")
_SAYING = re.compile(r"- (?P<label>.+?)(?: \((?P<source>.*)\))?(?P<is_fenced>:)?")
_SESSION_URL = re.compile(r",? ?https?://[^\s/]+/sessions/(?P<id>[\w-]+)\?seq=(?P<seq>\d{1,9})#e\d+\Z")


@dataclass(frozen=True)
class Line:
    label: str
    quote: str = ""
    source: str = ""
    link: str = ""


@dataclass(frozen=True)
class Section:
    heading: str
    lines: list[Line] = field(default_factory=list)


def sections(markdown: str) -> list[Section]:
    found, rows = [Section("")], iter(markdown.split("\n"))
    for row in rows:
        if row.startswith("## "):
            found.append(Section(row.removeprefix("## ")))
        elif row.strip() and row != NOTICE and not row.startswith("# "):
            found[-1].lines.append(_line(row, rows))
    return [section for section in found if section.lines]


def _line(row: str, following: Iterator[str]) -> Line:
    if parts := _QUOTING.fullmatch(row):
        quote = parts["quote"]
    elif parts := _SAYING.fullmatch(row):
        quote = _fenced(following) if parts["is_fenced"] else ""
    else:
        return Line(row)
    source = parts["source"] or ""
    if cited := _SESSION_URL.search(source):
        return Line(
            parts["label"], quote, source[: cited.start()], session_link(cited["id"], int(cited["seq"]))
        )
    return Line(parts["label"], quote, source)


def _fenced(rows: Iterator[str]) -> str:
    fence = next(rows, "")
    return "\n".join(row.removeprefix("  ") for row in takewhile(lambda row: row != fence, rows))
