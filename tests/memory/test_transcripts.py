"""Briefings from published sessions alone, through a real server and publisher."""

import re

import pytest

from brain_sync.format.text import NOTICE
from tests.support.laptops import Laptop, tool_turns
from tests.support.servers import WIDGET, Server

REPORT = "The retry loop now backs off with jitter, so workers no longer wake at once. " * 5


def failing(turns):
    turns[-1][1][0]["is_error"] = True
    return turns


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
    ana.chat("Reply with exactly: OK", "OK", at="2026-03-02T10:00:00Z")
    ana.chat("thank you", "You are welcome! Let me know if you need more.", at="2026-03-02T11:00:00Z")
    ana.chat(
        "Where did we stop with everything?", "Looking.", session="the-caller", at="2026-03-03T09:00:00Z"
    )
    tests = {"command": "pytest tests/test_retry.py"}
    for day, branch, turns in [
        (1, "red", failing(tool_turns("Bash", tests, "E assert 3 == 4\n1 failed, 9 passed"))),
        (2, "piped", [*tool_turns("Bash", tests, "2 failed, 8 passed"), ("assistant", "Looking into it.")]),
        (
            3,
            "green",
            [
                *tool_turns("Bash", tests, "0 failed, 10 passed"),
                ("assistant", "No test failed."),
                ("user", "/exit"),
            ],
        ),
    ]:
        ana.chat(
            "Make the retry loop back off.", REPORT, *turns, at=f"2026-02-0{day}T09:00:00Z", branch=branch
        )
    for day, said in [
        (10, "The gossip interval is set to 10 seconds."),
        (20, "I raised the gossip interval to 120 seconds."),
    ]:
        ana.chat(f"Look at the gossip interval ({day}).", said, at=f"2026-01-{day}T09:00:00Z")
    with Server(folder / "server") as server:
        ana.publish(server)
        ben = server.caller("ben")
        yield lambda tool, **arguments: ben.call(
            tool, {"brain/session": "the-caller"}, project=WIDGET, **arguments
        )


def test_resume_hands_over_the_last_work_and_passes_over_probes_thanks_and_the_caller(ask):
    briefing = ask("resume")
    for part in ("out of order", "need a backfill", "src/feed/merge.py", "ana@", "clocks drift"):
        assert part in briefing["markdown"]
    assert not re.search("Where did we stop|exactly|thank|welcome|mid-turn", briefing["markdown"])
    assert re.search(r"/sessions/s_\w+\)", briefing["markdown"])
    assert briefing["signals"] == ["inferred"]
    assert "out of order" not in ask("resume", since=briefing["anchor"])["markdown"]


def test_resume_keeps_to_the_branch_and_to_a_brief_budget(ask):
    assert "out of order" not in ask("resume", branch="thumbs")["markdown"]
    assert "out of order" in ask("resume", branch="brand-new")["markdown"]
    brief = ask("resume", budget=150)["markdown"]
    assert all(part in brief for part in ("out of order", "need a backfill", "merge.py"))


def test_resume_tells_of_a_failing_last_run_and_of_no_other(ask):
    red, piped, green = (ask("resume", branch=branch)["markdown"] for branch in ("red", "piped", "green"))
    assert all(
        part in red for part in ("last run failed", "$ pytest tests/test_retry.py", "3 == 4", "mid-turn")
    )
    assert "2 failed" in piped
    assert not re.search("run failed|Dead end|mid-turn|/exit", green)


def test_why_finds_the_request_behind_an_edit(ask):
    assert "out of order" in ask("why", file="feed/merge.py:12")["markdown"]
    assert ask("why", file="newsfeed/merge.py")["signals"] == ["no_record"]


def test_before_you_try_signals_a_failure_that_a_session_plainly_states(ask):
    briefing = ask("before_you_try", approach="sort the items by their client timestamp")
    assert "clocks drift" in briefing["markdown"]
    assert briefing["signals"] == ["tried", "inferred"]


def test_before_you_try_shows_what_was_said_next(ask):
    assert "just as blurry" in ask("before_you_try", approach="add a sharpening filter")["markdown"]


def test_a_request_is_shown_with_what_came_of_it(ask):
    assert "need a backfill" in ask("recall", query="items come out of order")["markdown"]


def test_what_worked_is_shown_without_being_called_a_dead_end(ask):
    briefing = ask("before_you_try", approach="merge by sequence numbers")
    assert "uses sequence numbers" in briefing["markdown"]
    assert briefing["signals"] == ["inferred"]


def test_brain_s_own_words_are_no_evidence(ask):
    assert ask("before_you_try", approach="zebra striping the tables")["signals"] == ["no_record"]


def test_context_shows_what_a_new_task_builds_on(ask):
    task = "replicate the poster cache to Zanzibar with Quokkanet"
    assert ask("recall", query=task)["signals"] == ["no_record"]
    assert "40 entries" in ask("context", task=task)["markdown"]
    assert ask("context", task="replicate to Zanzibar with Quokkanet")["signals"] == ["no_record"]


def test_recall_shows_sessions_dated_and_in_order_of_time(ask):
    told = ask("recall", query="What is the gossip interval set to?")["markdown"]
    places = [
        told.index(part)
        for part in ("2026-01-10", "10 seconds", "2026-01-20", "120 seconds", "`read_session`")
    ]
    assert places == sorted(places)


def test_recall_quotes_a_transcript_until_a_record_replaces_what_it_says(ask):
    assert "40 entries" in ask("recall", query="how many entries does the poster cache hold?")["markdown"]
    ask("remember", text="The poster cache holds 40 entries.")
    ask("remember", text="The poster cache now holds 700 entries.")
    assert "40 entries" not in ask("recall", query="how many entries does the poster cache hold?")["markdown"]


def test_a_digest_keeps_apart_sessions_that_share_only_a_title(ask):
    told = ask("digest", since="2026-02-01", until="2026-03-02")["markdown"]
    assert told.count("“Make the retry loop back off") == 3
    assert re.search(r"  - Ended with .*sequence numbers", told)
    assert not re.search("exactly|thank|gossip", told)
