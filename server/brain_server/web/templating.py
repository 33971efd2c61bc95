"""Templates, what they may call, and the headers that every page is sent with."""

import hashlib
import html
import re
from datetime import datetime
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup, escape

from brain_server import links
from brain_server.web.highlighting import Marker
from brain_server.web.reader.diffs import Diff
from brain_server.web.reader.entries import file_label, label_of
from brain_sync.format import text, times
from brain_sync.format.repositories import LOCAL
from brain_sync.format.sessions import DOCUMENT
from brain_sync.sources import LABELS

PRIVATE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",  # with no-referrer, our own forms would be sent with `Origin: null`
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-DNS-Prefetch-Control": "off",  # or the hosts that a transcript links to would hear of each reading
}
ASSETS = {
    name: (files(__package__) / "static" / name).read_bytes()
    for name in ("brain.css", "brain.js", "icon.svg")
}

_SOURCES = LABELS | {DOCUMENT: "Document"}
_ALIGNED = re.compile(r"^(?:\t|  |@@ |```|\+\+\+ )", re.MULTILINE)
_DIFF_TAGS = {"+": "ins", "-": "del"}
_TICKED = re.compile(r"`([^`\n]{1,200})`")


def _moment(value: int | str) -> int:
    """The store counts milliseconds, and replies spell ISO times."""
    return value if isinstance(value, int) else times.from_datetime(datetime.fromisoformat(value))


def _clock(moment: int) -> str:
    hours, minutes = divmod(moment % times.DAY // times.MINUTE, 60)
    return f"{hours:02}:{minutes:02}"


def _dated(value: int | str, pattern: str = "{0.day} {0:%b %Y, %H:%M} UTC") -> str:
    return pattern.format(times.to_datetime(_moment(value)))


def _ago(value: int | str) -> Markup:
    moment, now = _moment(value), times.now()
    is_recent = -times.HOUR < now - moment < 30 * times.DAY
    words = times.age(moment, now) if is_recent else _dated(moment, "{0.day} {0:%b %Y}")
    return Markup('<time datetime="{}" title="{}">{}</time>').format(times.iso(moment), _dated(moment), words)


def _short_name(repository: str) -> str:
    if repository.startswith(LOCAL):
        return re.split(r"[/\\]", repository.rstrip("/\\"))[-1] or repository
    return repository.partition("/")[2] or repository


def _ticks(sentence: str) -> Markup:
    """Text that is shown as it was written, but for `code`."""
    return Markup(_TICKED.sub(r"<code>\1</code>", str(escape(sentence))))


def _diff_lines(diff: Diff, marked: Marker) -> Markup:
    """Not in a template, where a page's thousands of lines would take most of its time."""
    rows = []
    has_match = marked.first("\n".join(line.text for line in diff.lines)) >= 0
    for sign, words in diff.lines:
        tag = _DIFF_TAGS.get(sign, "span")
        rows.append(f"<{tag}>{sign} {marked(words) if has_match else html.escape(words)}\n</{tag}>")
    return Markup("".join(rows))


def _duration(milliseconds: float) -> str:
    if milliseconds >= 1000:
        return f"{round(milliseconds / 1000, 1):g} s"
    return f"{round(milliseconds, 1 if milliseconds < 10 else 0):g} ms"


def _asset(name: str) -> str:
    return links.link(f"/static/{name}", v=hashlib.sha256(ASSETS[name]).hexdigest()[:12])


class _Page(Template):
    def render(self, *arguments: Any, **context: Any) -> str:
        """Control characters, such as those that reverse a line, are replaced wherever they stand."""
        return text.printable(super().render(*arguments, **context))


templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.template_class = _Page
templates.filters.update(
    ago=_ago,
    clock=_clock,
    counted=text.count,
    dated=_dated,
    diff_lines=_diff_lines,
    duration=_duration,
    file_label=file_label,
    number="{:,}".format,
    one_line=text.one_line,
    short_name=_short_name,
    size=text.size,
    ticks=_ticks,
)
templates.tests.update(aligned=_ALIGNED.search)  # such as code or a log, which needs a fixed width
templates.globals.update(
    DAY="{0.day} {0:%b %Y}",
    SOURCES=_SOURCES,
    assets={name: _asset(name) for name in ASSETS},
    label_of=label_of,
    link=links.link,
    name_link=links.name_link,
    record_link=links.record_link,
    repository_link=links.repository_link,
    session_link=links.session_link,
    why_link=links.why_link,
)
