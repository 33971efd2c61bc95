"""Briefings through the life of a branch, and of the tasks on it."""

import pytest

REDIS = "Idempotency keys are stored in Redis. Keys expire after 24 hours."


def resume(team, who="ana", **arguments):
    return team.ask(who, "resume", **arguments).markdown


def test_a_branch_with_no_history_gets_the_repository_s(team):
    team.checkpoint("ben", "Queue the export", branch="main", next="Add retries")
    assert "Add retries" in resume(team, branch="fresh")
    team.note("ana", "Started on the footer.", branch="fresh")
    assert "Add retries" not in resume(team, branch="fresh")


def test_a_handoff_reaches_its_person_on_any_branch_until_they_take_it_up(team):
    team.checkpoint("ana", "Tidy the footer", branch="main", days_ago=1)
    team.checkpoint("ben", "Finish the import", branch="ben/import", handoffTo="ana", next="Map the columns")
    assert resume(team, branch="main").index("Finish the import") < resume(team, branch="main").index(
        "footer"
    )
    assert "import" not in resume(team, "cy", branch="main")
    team.checkpoint("ana", "Import", branch="ana/import", next="Load March")
    assert "Map the columns" not in resume(team)


def test_what_is_written_on_a_branch_replaces_nothing_elsewhere_until_it_merges(team):
    team.remember("ana", REDIS, "decision", days_ago=15)
    team.note("ben", "We moved idempotency keys from Redis to DynamoDB.", branch="spike", days_ago=3)
    before = team.ask("cy", "recall", "Where are idempotency keys stored?")
    assert REDIS in before.markdown
    assert "unmerged, on spike" in before.markdown
    assert "in Redis" not in resume(team, branch="spike")
    team.merge("spike", days_ago=1)
    after = team.ask("cy", "recall", "Where are idempotency keys stored?")
    assert ("in Redis" in after.markdown, "unmerged" in after.markdown) == (False, False)
    assert "“Keys expire after 24 hours.”" in after.markdown
    assert "changed" in after.signals


def test_a_merged_task_is_not_open_and_a_name_used_again_starts_afresh(team):
    team.checkpoint("ana", "Add the export", branch="fix", next="Open the pull request", days_ago=20)
    team.merge("fix", days_ago=19)
    merged = team.ask("ana", "resume")
    assert "## Merged, ana" in merged.markdown
    assert "pull request" not in merged.markdown
    assert "stale" not in merged.signals
    team.checkpoint("ana", "Repair the footer", branch="fix", next="Check it on phones")
    assert "export" not in resume(team, branch="fix")
    assert "## Checkpoint, ana" in resume(team, branch="fix")


@pytest.mark.parametrize(
    ("who", "title", "branch", "closes"),
    [
        ("ana", "Fix the failing tests", "main", True),
        ("ana", "PAY-12 Freeze time in refunds", "main", True),
        ("ana", "PAY-13 Fix failing tests", "payments", False),
        ("ana", "Fix failing refund tests", "other", False),
        ("ben", "Fix failing tests", "payments", True),
        ("ben", "Fix failing tests", "", False),
        ("ben", "Fix failing tests", "main", False),
        ("ben", "Fix failing snapshot tests", "payments", False),
        ("cy", "Fix failing tests", "cy/tests", True),
    ],
)
def test_which_done_closes_a_task(team, who, title, branch, closes):
    team.checkpoint(
        "ana",
        "PAY-12 Fix failing tests",
        branch="payments",
        next="Mock the clock",
        handoffTo="cy",
        days_ago=1,
    )
    team.checkpoint(who, title, branch=branch, done=True)
    assert ("Mock the clock" not in resume(team, branch="payments")) == closes


def test_a_task_retitled_under_its_ticket_is_open_once(team):
    team.checkpoint("ana", "PAY-12: look into double charges", failed=["A lock per user"], days_ago=2)
    team.checkpoint("ana", "Dedupe webhooks in Postgres (PAY-12)")
    assert "double charges”" not in resume(team)
    assert "A lock per user" in resume(team)


def test_work_finished_yesterday_leads_a_task_that_was_left_a_month_ago(team):
    team.checkpoint("ana", "Rebuild the index", next="Backfill March", days_ago=30)
    team.checkpoint("ana", "Migrate the blog", done=True, next="Redirect the old feed", days_ago=1)
    brief = resume(team, budget=150)
    assert brief.index("Migrate the blog") < brief.index("Redirect the old feed")
    assert "Rebuild the index" in resume(team)


def test_work_finished_lately_is_listed_beside_the_open_task(team):
    team.checkpoint("ben", "Migrate the blog", done=True, next="Redirect the old feed", days_ago=1)
    team.checkpoint("ana", "Rebuild the index", days_ago=30)
    assert "Redirect the old feed" in resume(team)
