"""Turning stored text and numbers into the parts of a page."""

import html
import math
import re
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from brain_server.store.audit import Timing
from brain_server.web import charts
from brain_server.web.highlighting import QueryMarker, coloured
from brain_server.web.markdown import rendered
from brain_sync.format import times

_TAGS = "p br hr a em strong s code pre span blockquote ul ol li h3 h4 h5 h6 table thead tbody tr th td"
_PIECES = [
    *"[]()<>!*_`\"'&#|:\\ \n",
    *(
        "javascript:x",
        "https://a.invalid",
        "data:,",
        "<script>",
        "&#106;",
        "```",
        "```html\n",
        "|-:|",
        "\n\n",
    ),
    *("[a](", "![a](", "> ", "- ", "3. ", "# ", "word"),
]
markdown = st.lists(st.sampled_from(_PIECES), max_size=30).map("".join)


def tags_of(markup):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(str(markup))
    return found


def text_of(markup):
    return html.unescape(re.sub("<[^>]*>", "", str(markup)))


@given(markdown)
def test_markdown_gives_only_harmless_tags_and_web_links(text):
    for tag, attributes in tags_of(rendered(text, math.inf)):
        assert tag in _TAGS.split()
        assert set(attributes) <= {"href", "rel", "title", "class", "start", "tabindex"}
        assert attributes.get("href", "https://").startswith("https://")


@pytest.mark.parametrize(
    "text",
    ["> " * 40 + "buried", "|a" * 200 + "\n" + "|-" * 200 + "\n" + "b\n" * 200],
    ids=["too deep", "a table of empty cells"],
)
def test_markdown_that_would_lose_text_or_balloon_is_shown_as_written(text):
    assert text_of(rendered(text, math.inf)) == text


def test_a_long_address_cannot_be_multiplied_by_citing_it():
    text = f"[a]: https://a.invalid/{'x' * 5000}\n\n" + "[a] " * 2000
    assert len(rendered(text, math.inf)) < 2 * len(text)


def test_markdown_is_given_up_part_way_when_its_time_runs_out(monkeypatch):
    clock = iter(range(10_000))
    monkeypatch.setattr("brain_server.web.markdown.thread_time", lambda: next(clock))
    text = "[*a " * 1000
    assert text_of(rendered(text, deadline=50)) == text


@given(markdown, st.sampled_from(["python", "HTML", "sh", "json", "yaml", "klingon"]))
def test_colouring_leaves_the_code_as_it_was(code, language):
    assert text_of(coloured(code, language, math.inf)) == code


def test_matches_are_marked_once_and_the_rest_is_escaped():
    marked = QueryMarker('"drain backlog" amp')
    assert marked("<b> & drain backlog") == "&lt;b&gt; &amp; <mark>drain backlog</mark>"


def test_charts_count_each_request_in_its_hour():
    noon = times.parse("2026-03-04T12:00", "noon")
    timings = [Timing(noon - 1, "search", "ok", 10), Timing(noon - 3 * times.HOUR, "search", "ok", 999)]
    timings += [
        Timing(noon, "search", outcome, ms) for outcome, ms in (("ok", 1), ("ok", 2), ("refused", 70))
    ]
    volume, latency = charts.volume_and_latency(timings, charts.Window(noon + times.MINUTE, times.HOUR, 3))
    assert volume.bars == [("4 Mar 10:00", 0, 0), ("4 Mar 11:00", 1, 0), ("4 Mar 12:00", 3, 1)]
    assert latency.bars[-1] == ("4 Mar 12:00", 70, 2)
    assert (volume.ceiling, latency.ceiling) == (4, 80)
