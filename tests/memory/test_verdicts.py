"""What leads a briefing, and what counts as an outcome, through a real server and publisher."""

import json
import re

import pytest

from tests.memory.test_transcripts import failing
from tests.support.laptops import Laptop, tool_turns
from tests.support.servers import WIDGET, Server

MINOR = "I bumped the package to a minor version, since the export adds a feature. " * 6
RULING = "No, we only do patch releases before the launch."
POOL = "POOL_CONNECTIONS_PER_WORKER = 40"
REDIS = "BASKET_STORE = RedisBasketStore()"
NO_LOCKFILE = "error: the lockfile is out of date with the quince manifest, and cannot be rewritten here"


def run(command, output):
    return tool_turns("Bash", {"command": command}, output)


def edit(laptop, path, old, new):
    arguments = {"file_path": f"{laptop.checkout()}/{path}", "old_string": old, "new_string": new}
    return tool_turns("Edit", arguments, "Updated.")


def on(day):
    return f"2026-03-{day:02}T09:00:00Z"


def rewind(laptop, session, to_line, prompt, reply):
    """Claude Code's /rewind: the next prompt follows an earlier line."""
    path = laptop.transcript(session)
    lines = [json.loads(row) for row in path.read_text().splitlines()]
    parents = [None, *(line["uuid"] for line in lines)]
    lines = [line | {"parentUuid": parent} for line, parent in zip(lines, parents, strict=False)]
    parent = lines[to_line]["uuid"]
    for second, (role, text) in enumerate([("user", prompt), ("assistant", reply)]):
        message = {"role": role, "content": [{"type": "text", "text": text}]}
        timestamp = f"{lines[0]['timestamp'][:10]}T10:00:0{second}Z"
        new = {"type": role, "uuid": f"after-{role}", "parentUuid": parent, "timestamp": timestamp}
        lines.append(lines[0] | new | {"message": message})
        parent = new["uuid"]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    folder = tmp_path_factory.mktemp("verdicts")
    ana = Laptop(folder / "ana", "ana")
    ana.chat(
        "Prepare the changeset for the export.",
        "Let me look at the version of the package.",
        *edit(ana, "changeset.md", "level: none at all", "release level: minor version"),
        ("assistant", MINOR),
        ("user", RULING),
        *edit(ana, "changeset.md", "release level: minor version", "release level: patch"),
        ("assistant", "The changeset is a patch now, as asked."),
        ("user", "thanks"),
        ("assistant", "You are welcome, any time at all, whatever you need!"),
        at=on(1),
    )
    ana.chat(
        "The webhook drain stalls in drain_queue.",
        *edit(ana, "src/pool.py", "# pool", f"# pool\n{POOL}"),
        (
            "assistant",
            "I raised the connection pool for the webhook drain in drain_queue. All 69 tests pass.",
        ),
        ("user", "Under load drain_queue hangs just the same."),
        ("assistant", "Then that was not enough: drain_queue also holds a lock across the request."),
        at=on(2),
    )
    ana.chat(
        "Tidy the constants.", *edit(ana, "src/pool.py", POOL, "# gone"), ("assistant", "Tidied."), at=on(3)
    )
    for day in range(4, 13):
        ana.chat(
            f"Repaint banner number {day} in {'C++' if day == 4 else 'plain c'}.",
            *edit(ana, "src/banner.py", "a", "b"),
            *failing(run("pnpm build", f"{NO_LOCKFILE}\n")),
            *run("pnpm install --no-frozen-lockfile", "Done."),
            *run("pnpm build", "Built."),
            *run("pnpm test:unit", "12 passed"),
            *failing(run("pnpm deploy:staging", "fatal: the walnut cluster is gone")),
            ("assistant", "Repainted."),
            at=on(day),
        )
    basket = ana.chat(
        "Where is the shopping basket kept?",
        "The shopping basket is kept in a signed cookie.",
        "Move the shopping basket to Redis.",
        *edit(ana, "src/basket.py", "# store", f"# store\n{REDIS}"),
        ("assistant", "The shopping basket now lives in Redis. All tests pass."),
        at=on(13),
    )
    with Server(folder / "server") as server:
        ana.publish(server)
        rewind(ana, basket, 1, "Just shorten the cookie's life.", "The cookie now lasts for one single day.")
        ana.publish(server)
        ben = server.caller("ben")
        yield lambda tool, **arguments: ben.call(tool, project=WIDGET, **arguments)


@pytest.mark.parametrize(
    ("tool", "argument"), [("before_you_try", "approach"), ("recall", "query"), ("context", "task")]
)
def test_a_ruling_comes_before_the_choice_that_it_overruled(ask, tool, argument):
    told = ask(tool, **{argument: "bump the package to a minor version"})["markdown"]
    assert told.index(RULING) < told.index("I bumped the package")
    assert "some of its lines changed later in this session" in told
    assert "Let me look" not in told


def test_a_small_budget_keeps_the_ruling(ask):
    told = ask("before_you_try", approach="bump the package to a minor version", budget=80)["markdown"]
    assert len(told) <= 4 * 80
    assert RULING in told


def test_a_later_change_is_told_though_its_session_shares_no_word_with_the_question(ask):
    tidying = ask("search", query="Tidy the constants")["sessions"][0]["sessionId"]
    told = ask("before_you_try", approach="raise the connection pool for the webhook drain")["markdown"]
    assert f"some of its lines changed later in {tidying}" in told


def test_an_outcome_is_how_the_work_ended_and_not_its_longest_report(ask):
    for told in (
        ask("digest", since="2026-03-01")["markdown"],
        ask("about", name="changeset.md")["markdown"],
    ):
        assert "is a patch now" in told
        assert not re.search("minor version|welcome", told)


def test_why_reads_on_past_a_fix_that_proved_not_to_be_enough(ask):
    told = ask("why", file="src/pool.py", code=POOL)["markdown"]
    assert re.search("Ended with.*not enough", told)
    assert "69 tests" not in told


def test_the_same_lines_in_another_file_are_shown_as_a_guess(ask):
    briefing = ask("why", file="lib/workers.py", code=POOL)
    assert "no_record" in briefing["signals"]
    assert "written to another file" in briefing["markdown"]
    assert "Written in a session" not in briefing["markdown"]


def test_why_says_how_many_sessions_it_left_out(ask):
    briefing = ask("why", file="src/banner.py")
    assert "6 of 9 sessions" in briefing["markdown"]
    assert "truncated" in briefing["signals"]


def test_a_change_s_story_is_short_and_tells_what_was_reworked(ask):
    diff = (
        "--- a/changeset.md\n+++ b/changeset.md\n@@ -0,0 +1,2 @@\n+release level: patch\n+written by hand\n"
    )
    told = ask("why", code=diff)["markdown"]
    assert len(told.splitlines()) <= 15
    assert re.search(f"{RULING}.*is a patch now.*1 of 2 added lines", told, re.DOTALL)


def test_a_sign_is_part_of_a_name(ask):
    assert re.findall(r"Worked on.*number (\d+)", ask("about", name="C++")["markdown"]) == ["4"]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("recall", {"query": "where is the shopping basket kept?"}),
        ("context", {"task": "change the shopping basket"}),
        ("digest", {"since": "2026-03-13"}),
        ("about", {"name": "basket"}),
        ("resume", {}),
    ],
)
def test_a_turn_that_was_undone_after_it_was_published_is_not_told_as_done(ask, tool, arguments):
    told = ask(tool, **arguments)["markdown"]
    assert "cookie" in told
    assert not re.search(r"Redis|basket\.py", told)


def test_an_undone_turn_wrote_no_lines(ask):
    assert ask("why", file="src/basket.py", code=REDIS)["signals"] == ["no_record"]
    assert ask("blame", file="src/basket.py", code=REDIS)["runs"] == []
    assert "Edited" not in ask("why", file="src/basket.py")["markdown"]


def test_an_undone_turn_is_shown_as_an_attempt_and_marked(ask):
    told = ask("before_you_try", approach="move the shopping basket to Redis")["markdown"]
    with_redis = [row for row in told.splitlines() if "Redis" in row]
    assert with_redis
    assert all("in a turn that was undone" in row for row in with_redis)


def first_item(briefing):
    return next(row for row in briefing["markdown"].splitlines() if row.startswith("- "))


@pytest.mark.parametrize("query", ["How do I run the tests?", "which commands should I use?"])
def test_a_question_about_commands_gets_one_that_works_first(ask, query):
    assert re.match(r"- Worked in 9 sessions.*`pnpm ", first_item(ask("recall", query=query)))


@pytest.mark.parametrize("query", [NO_LOCKFILE, f'CI says "{NO_LOCKFILE}", so what now?', "Known traps"])
def test_an_error_leads_with_what_got_past_it(ask, query):
    briefing = ask("recall", query=query)
    assert first_item(briefing).startswith("- Seen in 9 sessions")
    assert "--no-frozen-lockfile" in briefing["markdown"]


def test_a_command_that_keeps_failing_is_known_before_it_is_tried(ask):
    briefing = ask("before_you_try", approach="run `pnpm deploy:staging` first")
    assert first_item(briefing).startswith("- Failed in the last 9 sessions")
    assert "tried" in briefing["signals"]


def test_a_question_about_conventions_gets_rules_and_says_what_nobody_has_read(ask):
    told = ask("recall", query="What conventions should I follow in this repo?")["markdown"]
    assert RULING in told
    assert "Not yet distilled" in told
