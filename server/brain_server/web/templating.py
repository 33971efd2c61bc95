"""Templates, what they may call, and the headers that every page is sent with."""

import hashlib
import re
from importlib.resources import files
from typing import Any, Protocol

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup, escape

from brain_server import links
from brain_server.web import clock
from brain_server.web.markdown import without_bold, without_marks
from brain_server.web.marking import HERE, opening_of
from brain_server.web.reader.entries import file_label
from brain_server.web.reader.kinds import label_of
from brain_sync.format import text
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
_ALIGNED = re.compile(r"^(?:\t|  |@@ |```|\+\+\+ )", re.MULTILINE)  # code or a log, which needs a fixed width
_SESSION_ID = re.compile(r"s_[0-9a-f]{16}")
_TICKED = re.compile(r"`([^`\n]{1,200})`")


class _Titled(Protocol):
    title: str


def _title_of(session: _Titled) -> str:
    return without_marks(session.title) or "Untitled session"


def _excerpt_link(session_id: str, seq: int, excerpt: str, query: str) -> str:
    """To where the excerpt is in its entry, with the query's words marked."""
    return links.place_link(session_id, seq, q=query[:300], near=opening_of(without_marks(excerpt[:1000])))


def _short_name(repository: str) -> str:
    if repository.startswith(LOCAL):
        return re.split(r"[/\\]", repository.rstrip("/\\"))[-1] or repository
    return repository.partition("/")[2] or repository


def _ticks(sentence: str) -> Markup:
    """Text that is shown as it was written, but for `code`."""
    return Markup(_TICKED.sub(r"<code>\1</code>", str(escape(sentence))))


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
    ago=clock.ago,
    counted=text.count,
    dated=clock.dated,
    duration=_duration,
    file_label=file_label,
    number="{:,}".format,
    one_line=text.one_line,
    short_name=_short_name,
    size=text.size,
    ticks=_ticks,
    title_of=_title_of,
    without_bold=without_bold,
    without_marks=without_marks,
)
templates.tests.update(aligned=_ALIGNED.search, session_id=_SESSION_ID.fullmatch)
templates.globals.update(
    DAY=clock.DAY,
    HERE=HERE,
    SOURCES=_SOURCES,
    assets={name: _asset(name) for name in ASSETS},
    excerpt_link=_excerpt_link,
    failure_link=links.failure_link,
    label_of=label_of,
    link=links.link,
    manual_link=links.manual_link,
    name_link=links.name_link,
    place_link=links.place_link,
    record_link=links.record_link,
    repository_link=links.repository_link,
    session_link=links.session_link,
    why_link=links.why_link,
)
