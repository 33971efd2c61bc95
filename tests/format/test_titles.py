import pytest

from brain_sync.format.sessions import Role
from brain_sync.format.titles import UNTITLED, Opening, shortened


def title(*entries, given=None, **options):
    opening = Opening()
    for entry in entries:
        role, *rest = ("user", entry) if isinstance(entry, str) else entry
        opening.add(Role(role), *rest)
    return opening.title(given, **options)


@pytest.mark.parametrize(
    "empty",
    [
        "hi",
        "Hello there, how are you?",
        "你好",
        "Thanks!",
        "yes, go ahead",
        "Implement the plan.",
        "/clear",
        "/model opus",
        "/polish",
        "!git status",
        "[image]",
        ("system", "<system_instruction>\nYou work in a manager.\n</system_instruction>"),
        ("assistant", "Looking at the hinge."),
        ("summary", "This session is being continued from another.\nThe gate was painted."),
    ],
)
def test_an_opening_that_asks_for_nothing_gives_way_to_the_request(empty):
    assert title(empty, "Oil the hinge") == "Oil the hinge"


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("Hey Claude, why does it squeak?", "why does it squeak?"),
        ("Hi!\n\nOil the hinge\nwith care", "Oil the hinge\nwith care"),
        ("Could you please oil the hinge?", "oil the hinge?"),
        ("Garden gate hinge squeaks loudly\n\nLow severity", "Garden gate hinge squeaks loudly"),
        ("Why does this fail?\n\nHingeError: rust", "Why does this fail?\n\nHingeError: rust"),
        ("Hello world prints twice", "Hello world prints twice"),
        ("[Image #1] Centre the logo", "Centre the logo"),
        ("[$audit](/s/audit/SKILL.md) the gate", "the gate"),
        ("<task>\nOil the hinge\n</task>", "Oil the hinge"),
        ("/polish the brass door lever", "polish: the brass door lever"),
        ("/src/gate.py squeaks", "/src/gate.py squeaks"),
        ("修复门的铰链", "修复门的铰链"),
        (("summary", "# Plan: Replace the hinge\n\n## Context\nIt squeaks."), "Replace the hinge"),
        (("summary", "# Implementation Plan\n\n## Context\nIt squeaks."), "It squeaks."),
        (("summary", "Implement the following plan:\n\n**Replace the hinge**\nNow."), "Replace the hinge"),
    ],
)
def test_a_title_starts_where_the_subject_does(entry, expected):
    assert title(entry) == expected


@pytest.mark.parametrize(
    "given",
    ["Greeting", "New chat", "/clear", "<system_instruction> You work in", "Implement the following plan:"],
)
def test_the_clients_title_counts_only_if_it_names_a_subject(given):
    assert title("Oil the hinge", given=given) == "Oil the hinge"
    assert title("Oil the hinge", given="fix-squeak") == "fix-squeak"


def test_a_routine_request_is_explained_by_what_came_of_it():
    replies = [
        ("assistant", "Let me start by reading the gate."),
        ("assistant", "Done.\nThe **gate** is sound now."),
    ]
    expansion = ("system", "You are an auditor. Follow these steps.")
    assert title("/audit 12", expansion, *replies) == "audit 12: The gate is sound now."
    assert title("q", *replies, "Thanks", ("assistant", "You are most welcome.")) == "The gate is sound now."
    assert title("ok lets get back to main", replies[0]) == "ok lets get back to main"
    findings = ("assistant", "Findings:\n\n1. High: the latch is loose.")
    assert title("can you review the changes", findings) == "review the changes: High: the latch is loose."
    review = "Review the code changes against the base branch 'main'. The merge base is abc1234."
    assert (
        title(review, ("assistant", '{"findings": [{"title": "Oil the hinge"}]}')) == "Review: Oil the hinge"
    )


def test_links_are_shown_as_people_say_them():
    url = "https://github.com/acme/api/discussions/7#top"
    assert (
        title(f"is the hinge in [{url}]({url}) [rusty](http://a/b)?")
        == "is the hinge in discussion #7 rusty?"
    )


def run(command):
    return ("tool_call", "Bash", command)


COMMIT = run("git add . && git commit -qm \"$(cat <<'E'\nOil the hinge\n\nIt squeaked.\nE\n)\"")


@pytest.mark.parametrize(
    ("work", "expected"),
    [
        ([COMMIT, run("git commit -m 'Paint the gate'")], "Oil the hinge"),
        ([COMMIT, run("gh pr create --title 'Quiet the gate' --body x")], "Quiet the gate"),
        (
            [("tool_call", "mcp__forge__create_pull_request\ntitle: Quiet the gate\nbase: main")],
            "Quiet the gate",
        ),
        ([run("git commit -m 'Address review feedback'"), run("git commit -m wip")], "Why does it squeak?"),
        (
            [run("echo git commit -m 'Paint the gate'"), run('git commit -m "$SUBJECT line"')],
            "Why does it squeak?",
        ),
    ],
)
def test_a_pull_request_or_a_commit_names_the_session(work, expected):
    assert title("Why does it squeak?", *work) == expected


def test_the_clients_title_gives_way_to_a_commit_only_if_it_says_little():
    assert title("Go", COMMIT, given="Review GitHub issue #70") == "Oil the hinge"
    assert title("Go", COMMIT, given="Noisy garden gate") == "Noisy garden gate"


def test_a_subagent_is_titled_by_its_task():
    entries = (
        ("system", "You are a carpenter.\nMeasure the gate."),
        ("assistant", "Measuring."),
        "Not that one",
    )
    assert title(*entries, is_subagent=True) == "Measure the gate."


def test_a_session_about_nothing_says_so():
    assert title("hi", ("assistant", "Hello! How can I help you today?")) == UNTITLED
    assert title("hi", ("system", "Failed to authenticate. API Error: 401")) == UNTITLED
    assert title("hi", "commit it") == "commit it"


def test_a_title_is_not_cut_before_it_is_redacted():
    prompt = "Use " + "x" * 200 + "\nand more"
    assert title(prompt) == prompt


def test_a_plans_heading_beats_a_slug_and_a_request_that_would_be_cut():
    plan, long = ("summary", "# Replace the hinge\nNow."), "It squeaks " * 20
    assert title("Oil it well", plan, given="fix-gate-squeak") == title(long, plan) == "Replace the hinge"
    assert title("Oil it well", plan) == "Oil it well"
    assert title(long, "And", "Also", "Next", plan) == long.strip()


def test_a_long_title_ends_with_a_sentence_if_it_can():
    sentence = "The gate squeaks whenever the wind blows from the west."
    assert shortened(f"{sentence} Here is\nthe log: {'x' * 200}") == sentence
    assert shortened(f"{sentence} Oil it") == f"{sentence} Oil it"
    assert shortened(f"Look. It {'x' * 200}").endswith("x…")
