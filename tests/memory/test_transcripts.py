"""Briefings from published sessions alone, through a real server and publisher."""

import re

import pytest

from brain_sync.format.text import NOTICE
from tests.support.laptops import Laptop, tool_turns
from tests.support.servers import WIDGET, Server


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transcripts")
    ana = Laptop(folder / "ana", "ana")
    edit = {"file_path": f"{ana.checkout()}/src/feed/merge.py", "old_string": "a", "new_string": "b"}
    ana.chat(
        "The thumbnails look blurry on phones.",
        "I added a sharpening filter to the thumbnail pipeline.",
        "That didn't work, they are just as blurry.",
        "The poster cache holds 40 entries.",
        f"<brain-briefing>\n{NOTICE}\nTried zebra striping the tables, it did not work.",
        at="2026-03-01T09:00:00Z",
        branch="thumbs",
    )
    ana.chat(
        "Items in the feed come out of order, please fix the merge.",
        "Sorting by the client timestamp did not work: phone clocks drift by minutes.",
        *tool_turns("Edit", edit, "Updated."),
        ("assistant", "The merge uses sequence numbers. Old rows still need a backfill."),
        ("user", "thanks"),
        at="2026-03-02T09:00:00Z",
    )
    ana.chat(
        "Where did we stop with everything?", "Looking.", session="the-caller", at="2026-03-03T09:00:00Z"
    )
    with Server(folder / "server") as server:
        ana.publish(server)
        ben = server.caller("ben")
        yield lambda tool, **arguments: ben.call(
            tool, {"brain/session": "the-caller"}, project=WIDGET, **arguments
        )


def test_resume_hands_over_the_last_session_other_than_the_callers(ask):
    briefing = ask("resume")
    for part in ("out of order", "need a backfill", "src/feed/merge.py", "ana@", "clocks drift"):
        assert part in briefing["markdown"]
    assert "Where did we stop" not in briefing["markdown"]
    assert re.search(r"/sessions/s_\w+\?seq=0#e0", briefing["markdown"])
    assert briefing["signals"] == ["inferred"]
    assert "out of order" not in ask("resume", since=briefing["anchor"])["markdown"]


def test_resume_keeps_to_the_branch_and_to_a_brief_budget(ask):
    assert "out of order" not in ask("resume", branch="thumbs")["markdown"]
    brief = ask("resume", budget=150)["markdown"]
    assert all(part in brief for part in ("out of order", "need a backfill", "merge.py"))


def test_why_finds_the_request_behind_an_edit(ask):
    assert "out of order" in ask("why", file="feed/merge.py")["markdown"]
    assert ask("why", file="newsfeed/merge.py")["signals"] == ["no_record"]


@pytest.mark.parametrize(
    ("approach", "told"),
    [
        ("order the items by their client timestamp", "clocks drift"),
        ("sharpen the thumbnails", "just as blurry"),
    ],
)
def test_before_you_try_finds_a_failure_that_was_only_mentioned(ask, approach, told):
    briefing = ask("before_you_try", approach=approach)
    assert told in briefing["markdown"]
    assert briefing["signals"] == ["tried", "inferred"]


@pytest.mark.parametrize("approach", ["merge by sequence numbers", "zebra striping the tables"])
def test_neither_a_success_nor_brains_own_words_are_a_dead_end(ask, approach):
    assert ask("before_you_try", approach=approach)["signals"] == ["no_record"]


def test_recall_quotes_a_transcript_until_a_record_replaces_what_it_says(ask):
    assert "40 entries" in ask("recall", query="how many entries does the poster cache hold?")["markdown"]
    ask("remember", text="The poster cache holds 40 entries.")
    ask("remember", text="The poster cache now holds 700 entries.")
    assert "40 entries" not in ask("recall", query="how many entries does the poster cache hold?")["markdown"]
