"""Every tool that quotes a record tells how it stands now."""

import re

import pytest

from brain_server.memory.briefing import Kind
from brain_sync.format import times

ASKING = [("recall", "how is the web app deployed?"), ("context", "deploy the web app"), ("about", "Vercel")]


@pytest.mark.parametrize(("tool", "subject"), [("why", "src/export.py"), ("recall", "the invoice export")])
def test_a_closed_task_does_not_look_open(team, tool, subject):
    team.checkpoint(
        "ana", "Invoice export", files=["src/export.py"], next="Add the export's header", days_ago=3
    )
    team.checkpoint("ana", "Invoice export", done=True)
    briefing = team.call("ben", tool, subject)
    items = [item for section in briefing.sections for item in section.items]
    assert "Invoice export" in [item.text for item in items]
    assert not any(item.kind is Kind.OPEN_TASK for item in items)
    told = team.ask("ben", tool, subject).markdown
    assert "Done" in told
    assert "header" not in told


def test_a_task_that_was_closed_long_after_a_period_does_not_head_its_digest(team):
    team.checkpoint("ana", "Invoice export", days_ago=100)
    team.checkpoint("ana", "Invoice export", done=True, days_ago=1)
    team.checkpoint("ben", "Font hosting", done=True, days_ago=99)
    team.checkpoint("ben", "Icon cleanup", done=True)
    since, until = (times.day(times.now() - days * times.DAY) for days in (101, 95))
    told = team.ask("cy", "digest", since=since, until=until).markdown
    assert re.search(r"- Done.*Font hosting.*\n- Worked on.*closed on.*Invoice export", told)
    assert "Icon" not in told


@pytest.mark.parametrize(("tool", "subject"), [*ASKING, ("digest", None), ("why", "vercel.json")])
def test_what_may_have_been_replaced_stands_beneath_the_newer(team, tool, subject):
    team.remember(
        "ana", "The web app is deployed to Vercel from vercel.json by hand.", "decision", days_ago=2
    )
    team.remember("ana", "The web app is deployed to Vercel from vercel.json on every merge.", "decision")
    told = team.ask("ben", tool, *filter(None, [subject])).markdown
    assert re.search(r"on every merge.*\n +- Earlier on this subject.*by hand", told), told


@pytest.mark.parametrize("query", ["key decisions", "What did we decide?"])
def test_a_question_about_decisions_lists_them(team, query):
    team.remember("ana", "Fonts are self-hosted.", "decision")
    assert "self-hosted" in team.ask("ben", "recall", query).markdown
