"""Turning stored text and numbers into the parts of a page."""

import html
import math
import re
from dataclasses import replace
from html.parser import HTMLParser
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brain_server.memory.briefing import Briefing, Detail, Item, Kind, Source
from brain_server.store.audit import Timing
from brain_server.store.sessions import StoredEntry
from brain_server.web import charts
from brain_server.web.briefings import presented
from brain_server.web.highlighting import coloured
from brain_server.web.markdown import rendered, without_marks
from brain_server.web.marking import LiteralMarker, QueryMarker
from brain_server.web.reader.diffs import diffs
from brain_server.web.reader.entries import Focus, lay_out, shown
from brain_server.web.templating import templates
from brain_sync.format import times
from brain_sync.format.edits import Edit
from brain_sync.format.flattened import edits_in
from brain_sync.format.sessions import Role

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
lines = st.lists(st.sampled_from(["", "a", "b", "  c", "+d"]), max_size=25)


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


@given(markdown, st.sampled_from(["word", "a", "<", "script", "&"]))
def test_marking_changes_nothing_but_the_marks(text, sought):
    for marked in (LiteralMarker(sought), QueryMarker(sought)):
        assert text_of(marked(text)) == text
        assert text_of(marked(rendered(text, math.inf))) == text_of(rendered(text, math.inf))


@given(markdown, st.data())
def test_any_words_that_are_shown_can_be_marked(text, data):
    html = rendered(text, math.inf)
    words = text_of(html).split()
    start = data.draw(st.integers(0, len(words)))
    sought = " ".join(words[start : start + 3])
    marks = re.findall("<mark>(.*?)</mark>", LiteralMarker(sought or "absent")(html), re.DOTALL)
    assert "".join(sought.split()) in "".join(text_of("".join(marks)).split())


@pytest.mark.parametrize(
    ("excerpt", "plain"),
    [
        (
            "## Done\n**Fixed** the [pool](https://a.invalid/p), **`drain`** too",
            "Done\nFixed the pool, `drain` too",
        ),
        ("…bold** was cut, and **so was…", "…bold was cut, and so was…"),
        ("src/**/*.ts, dist/**, 2 ** 8, x**2 and `f(**kwargs)`",) * 2,
    ],
)
def test_an_excerpt_loses_markdown_s_marks_and_keeps_code_s(excerpt, plain):
    assert without_marks(excerpt) == plain


@given(lines, lines, st.sampled_from([0, math.inf]))
def test_a_diff_holds_both_sides_and_condensing_it_loses_no_change(old, new, deadline):
    edit = Edit("a.py", "".join(f"{line}\n" for line in old), "".join(f"{line}\n" for line in new))
    ((whole,), (short,)) = (diffs([edit], deadline, whole=whole) for whole in (True, False))
    assert [text for sign, text in whole.lines if sign != "+"] == old
    assert [text for sign, text in whole.lines if sign != "-"] == new
    assert [line for line in short.lines if line.sign in "+-"] == [
        line for line in whole.lines if line.sign in "+-"
    ]


@settings(max_examples=20)
@given(st.sampled_from([*"`\n -+#[*<a", "a: ", "a\n", "\nold_string: "]), st.sampled_from(Role))
def test_a_long_run_of_anything_makes_a_bounded_entry(piece, role):
    text = f"Edit\nfile_path: a.py\nold_string: b\nnew_string: {piece * (90_000 // len(piece))}"
    session = SimpleNamespace(source="claude", is_subagent=False)
    marked = LiteralMarker(piece * 3)
    stored = StoredEntry(1, 0, 0, role, 0, "Edit", 0, text, edits=tuple(edits_in(role, "Edit", text)))
    entry = shown(stored, session, Focus())
    lay_out([entry], marked, Focus())
    assert entry.is_cut
    assert len(entry.html) < 200_000
    assert sum(len(diff.lines) for diff, _ in entry.diffs) < 5_000
    assert text_of(templates.filters["ticks"](text)).replace("`", "") == text.replace("`", "")


def test_a_match_far_into_a_long_entry_is_in_the_part_that_is_shown():
    stored = StoredEntry(1, 0, 0, Role.TOOL_RESULT, 0, "Bash", 0, "hay " * 50_000 + "needle")
    entry = shown(
        stored, SimpleNamespace(source="claude", is_subagent=False), Focus(0, QueryMarker("needles"))
    )
    assert entry.text.startswith("…")
    assert entry.text.endswith("needle")


def test_a_briefing_names_each_source_once_and_leaves_out_what_only_agents_can_use():
    source = Source("ana", 0, "r_1", details=(Detail("on", "main"),))
    task = Item("Task", "Ship it", source)
    own = Item("State", "Half done", replace(source, details=(*source.details, Detail("stale"))), under=task)
    other = Item("Decision", "Use a lease", Source("ben", 0, "r_2"), under=task)
    briefing = Briefing("Digest", "", 0)
    briefing.section("Work").items += [task, own, other]
    briefing.section("").items.append(Item("Call `read_session`", kind=Kind.HINT))
    (block,) = presented(briefing).blocks
    (quote,) = block.quotes
    assert [(one.needs_byline, one.details) for one in (quote, *quote.beneath)] == [
        (True, [Detail("on", "main")]),
        (False, [Detail("stale")]),
        (True, []),
    ]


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
