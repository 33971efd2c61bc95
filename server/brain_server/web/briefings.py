"""A briefing's Markdown, taken back apart into label, quote and source.

A briefing quotes stored text unescaped, so rendering it whole would let a quote restyle Brain's own words.
A line that this does not recognise is shown as it stands.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from time import thread_time

from markupsafe import Markup

from brain_server.links import session_link
from brain_server.web.markdown import rendered
from brain_sync.format.text import NOTICE

_SECONDS = 0.2  # of CPU, for the Markdown of all its quotes
_CITING = re.compile(r"(?P<title>.+?)(?:: | by )(?P<about>.+) \((?P<id>[rs]_\w+)\)")
_QUOTING = re.compile(r"- (?P<label>[^“]+?): “(?P<quote>.*?)”(?: \((?P<source>.*)\))?")
_SAYING = re.compile(r"- (?P<label>.+?)(?: \((?P<source>.*)\))?(?P<is_fenced>:)?")
_ENTRY = re.compile(
    r"(?:, s_\w+ )?seq \d+, https?://[^\s/]+/sessions/(?P<id>s_\w+)\?seq=(?P<seq>\d{1,9})#e\d+\Z"
)
_RECORD = re.compile(r", (?P<id>r_[0-9a-f]+)(?=, |\Z)")


@dataclass(frozen=True)
class Line:
    label: str
    quote: str = ""
    source: str = ""
    link: str = ""  # to the record or entry that it cites
    html: Markup | None = None  # the quote, if it is a transcript's Markdown


@dataclass(frozen=True)
class Section:
    heading: str
    about: str = ""  # the author and age of all its lines
    link: str = ""
    lines: list[Line] = field(default_factory=list)


def sections(markdown: str) -> list[Section]:
    found, rows, deadline = [Section("")], iter(markdown.split("\n")), thread_time() + _SECONDS
    for row in rows:
        if row.startswith("## "):
            found.append(_section(row.removeprefix("## ")))
        elif row.strip() and row != NOTICE and not row.startswith("# "):
            found[-1].lines.append(_line(row, rows, deadline))
    return [section for section in found if section.lines]


def _section(heading: str) -> Section:
    if not (parts := _CITING.fullmatch(heading)):
        return Section(heading)
    cited = parts["id"]
    link = session_link(cited) if cited.startswith("s_") else f"/records/{cited}"
    return Section(parts["title"], parts["about"], link)


def _line(row: str, following: Iterator[str], deadline: float) -> Line:
    if parts := _QUOTING.fullmatch(row):
        quote = parts["quote"]
    elif parts := _SAYING.fullmatch(row):
        quote = _fenced(following) if parts["is_fenced"] else ""
    else:
        return Line(row)
    label, source = parts["label"], parts["source"] or ""
    if cited := _ENTRY.search(source):
        link, html = session_link(cited["id"], int(cited["seq"])), rendered(quote, deadline)
        return Line(label, quote, source[: cited.start()], link, html if "\n" in quote else None)
    if cited := _RECORD.search(source):
        return Line(label, quote, source.replace(cited[0], "", 1), f"/records/{cited['id']}")
    return Line(label, quote, source)


def _fenced(rows: Iterator[str]) -> str:
    fence = next(rows, "")
    return "\n".join(row.removeprefix("  ") for row in takewhile(lambda row: row != fence, rows))
