"""Reading, catching up and putting things right: with tokens on SQLite, and with Tailscale on PostgreSQL."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.laptops import Laptop
from tests.support.servers import WIDGET
from tests.web.history import REPOSITORY_PAGE
from tests.web.teams import TailnetTeam, TokenTeam
from tests.web.workweek import FERRIES, PASTED, days_ago, remember, write_week


@pytest.fixture(scope="module", params=["tokens-sqlite", "tailscale-postgres"])
def team(request, tmp_path_factory):
    folder, is_on_tailnet = tmp_path_factory.mktemp("journeys"), request.param == "tailscale-postgres"
    database_url = request.getfixturevalue("postgres").new_database() if is_on_tailnet else None
    with (TailnetTeam if is_on_tailnet else TokenTeam)(
        folder / "server", database_url=database_url
    ) as server:
        server.ids = write_week(server, Laptop(folder / "ana", "ana"))
        if is_on_tailnet:
            server.join_tailnet()
        yield server


def test_the_reader_tells_what_happened(visit, team):
    page = visit("ben", f"/sessions/{team.ids['parallel']}", java_script_enabled=False)
    assert page.locator("#e0 .verbatim").inner_text() == PASTED
    expect(page.locator(".steps > summary .tag")).to_have_text(["1 failed", "1 refused"])

    page.get_by_role("link", name="Unfold steps").click()
    steps = [page.locator(".step", has_text=f"cat {word}") for word in ("first", "second", "third", "fourth")]
    for step, words in zip(
        steps, ("Text of the first", "No output", "No such file", "rejected"), strict=True
    ):
        expect(step.locator(".result")).to_contain_text(words, use_inner_text=True)
    assert [step.locator("summary .tag").all_inner_texts() for step in steps] == [
        [],
        [],
        ["Failed"],
        ["Refused"],
    ]

    page.locator(".spawned a").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Find open transactions")
    expect(page.get_by_text("List every transaction")).to_be_visible()
    page.locator(".eyebrow a").last.click()
    expect(page.locator(".transcript [aria-current] > summary")).to_contain_text("Find open transactions")

    page.goto(f"/sessions/{team.ids['launched']}")
    expect(page.locator(".heading .meta")).to_contain_text("4 Mar 2026")


def test_a_long_session_has_an_outline_diffs_and_find_across_its_pages(visit, team):
    page = visit("ben", f"/sessions/{team.ids['long']}?seq=200", java_script_enabled=False)
    expect(page.locator("#e199 #e200")).to_contain_text("Checked across the break", use_inner_text=True)
    expect(page.locator("#outline a")).to_have_text(
        ["Plan Lease the deliveries", "Now shorten the transaction"]
    )

    page.locator("#files a").first.click()
    expect(page.locator(".step[aria-current] .diff del")).to_have_text(
        ["- with db.begin():", "- post(batch)"]
    )
    expect(page.locator(".diff ins").first).to_be_in_viewport()
    assert "old_string" not in page.content()
    assert "Checked across the break" not in page.content()

    page.get_by_role("searchbox", name="Find in this session").fill("quince")
    page.keyboard.press("Enter")
    for status, word in (("1 of 2", "quince"), ("2 of 2", "QUINCE"), ("1 of 2", "quince")):
        expect(page.get_by_role("status")).to_contain_text(status)
        expect(page.locator(".transcript [aria-current] mark")).to_have_text(word)
        page.get_by_role("link", name="Next match").click()


def test_a_search_s_words_are_marked_in_the_reader_and_its_link_can_be_copied(visit, team):
    page = visit("ben", "/search?q=reverting+pools", permissions=["clipboard-read", "clipboard-write"])
    page.get_by_role("link", name="did not help").click()
    entry = page.locator(".transcript [aria-current]")
    expect(entry.locator("mark")).to_have_text(["pool", "reverted"])
    entry.locator(".permalink").click()
    expect(page.get_by_text("Link copied")).to_be_visible()
    assert (
        page.evaluate("navigator.clipboard.readText()")
        == f"{team.url}/sessions/{team.ids['parallel']}?seq=9#e9"
    )


def test_search_pages_through_one_ranking_and_says_what_is_amiss(visit):
    page = visit("ben", "/search?q=ferry")
    titles = page.get_by_role("heading", level=3).all_inner_texts()
    page.get_by_role("link", name="More results").click()
    expect(page.get_by_role("link", name="Best results")).to_be_visible()
    titles += page.get_by_role("heading", level=3).all_inner_texts()
    assert len(titles) == len(set(titles)) == FERRIES
    expect(page.get_by_role("link", name="More results")).to_have_count(0)

    page.goto("/search?q=ferry+zeppelin+gondola+tundra+obsidian+walrus")
    expect(page.get_by_role("status")).to_contain_text("No session matches well")
    page.goto("/search?since=2026-03-05&until=2026-03-04")
    expect(page.get_by_role("alert")).to_contain_text("later than")
    expect(page.get_by_label("Since")).to_have_value("2026-03-05")


def test_every_page_counts_a_repository_s_sessions_alike(visit):
    page = visit("ben", "/repositories")
    _, sessions, subagents, *_ = page.get_by_role("cell").all_inner_texts()
    assert subagents == "1"
    page.get_by_role("link", name="acme/widget").click()
    page.get_by_role("link", name=f"{sessions} sessions").click()
    expect(page.get_by_role("heading", level=3)).to_have_count(int(sessions))


def test_a_repository_s_page_draws_on_sessions_and_answers_questions(visit, team):
    yesterday = {"brain/recordedAt": days_ago(1).isoformat()}
    team.as_person("ana").call(
        "checkpoint", yesterday, project=WIDGET, task="Renew the certificate", done=True
    )
    page = visit("ben", REPOSITORY_PAGE)
    expect(page.locator("main")).to_contain_text("Renew the certificate")
    expect(page.locator("#dead-ends")).to_contain_text("The sessions may still hold some")

    page.get_by_label("A question").fill("raise the pool to 40")
    page.get_by_role("button", name="Was it tried?").click()
    page.locator("#answer li", has_text="did not help").last.locator(".label a").click()
    expect(page.locator(".transcript [aria-current]")).to_contain_text("did not help")

    page.get_by_role("link", name="Digest").click()
    expect(page.locator("main")).to_contain_text("Renew the certificate")
    page.get_by_role("link", name="Earlier").click()
    expect(page.get_by_role("link", name="Later")).to_be_visible()
    expect(page.locator("main")).not_to_contain_text("Renew the certificate")

    page = visit("root", "/admin/audit?name=before_you_try&words=POOL")
    expect(page.get_by_role("row", name="raise the pool to 40")).to_contain_text("ben@example.com")


def test_pasted_lines_lead_to_the_session_that_wrote_them(visit, team):
    page = visit("ben", REPOSITORY_PAGE)
    page.get_by_label("Path of a file").fill("retry.py")
    page.get_by_label("Lines of code").fill("    claimed = claim_batch(limit=50)\n    post(claimed)")
    page.get_by_role("button", name="Ask why").click()
    expect(page.locator("#answer")).to_contain_text("Now shorten the transaction")
    page.locator("#answer h3 a").first.click()
    expect(page.locator(".diff ins").first).to_be_in_viewport()


def test_a_name_leads_to_its_neighbours_and_to_a_document(visit):
    page = visit("ben", REPOSITORY_PAGE)
    page.get_by_label("A name").fill("haproxy")
    page.keyboard.press("Enter")
    expect(page.get_by_role("img", name="Sessions per day")).to_be_visible()
    page.locator(".names").get_by_role("link", name="PgBouncer").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("PgBouncer")

    page.locator("#answer li", has_text="runbook.md").get_by_role("link", name="Document").first.click()
    assert page.locator("#e0 p").inner_text() == "Promote the standby, then restart PgBouncer."
    expect(page.locator("#outline a")).to_have_text(["Failover", "Afterwards"])


def test_a_person_settles_a_conflict_corrects_the_result_and_sees_the_chain(visit, team):
    ana, ben = team.as_person("ana"), team.as_person("ben")
    dropped = remember(ana, "Webhook deliveries are retried for 24 hours.")
    remember(ben, "Webhook deliveries are retried for 72 hours.")
    page = visit("ben", REPOSITORY_PAGE)
    page.get_by_role("link", name="Settle").first.click()
    expect(page.get_by_role("status")).to_contain_text("disputed")
    page.get_by_role("button", name="Keep what ben@example.com said").click()
    expect(page.locator("#it-replaced")).to_contain_text("24 hours")
    briefing = ana.call("recall", project=WIDGET, query="How long are webhook deliveries retried?")
    assert "conflict" not in briefing["signals"]
    assert "24 hours" not in briefing["markdown"]

    page.get_by_label("What is true").fill("Webhook deliveries are retried for 96 hours.")
    page.get_by_role("button", name="Save the correction").click()
    expect(page.locator("#it-replaced")).to_contain_text("72 hours")
    briefing = ana.call("recall", project=WIDGET, query="How long are webhook deliveries retried?")
    assert re.findall(r"\d\d hours\.", briefing["markdown"]) == ["96 hours."]

    page.goto(f"/records/{dropped}")
    expect(page.get_by_role("status")).to_contain_text("was replaced")
    expect(page.locator("#replaced-by")).to_contain_text("ben@example.com")


def test_settling_against_a_checkpoint_s_decision_leaves_its_task_open(visit, team):
    ana, ben = team.as_person("ana"), team.as_person("ben")
    ana.call(
        "checkpoint", project=WIDGET, task="Cache the fares", decisions=["The fare cache holds 500 entries."]
    )
    page = visit("ben", f"/records/{remember(ben, 'The fare cache holds 900 entries.')}")
    page.get_by_role("button", name="Keep what ben@example.com said").click()
    expect(page.locator("#it-replaced")).to_be_visible()
    briefing = ana.call("resume", project=WIDGET)["markdown"]
    assert "Cache the fares" in briefing
    assert "500 entries" not in briefing


def test_a_person_closes_someone_s_task(visit, team):
    team.as_person("ana").call(
        "checkpoint", project=WIDGET, task="Paint the gangway", branch="paint", next="Buy paint"
    )
    page = visit("ben", "/digest")
    close = page.locator("li", has_text="Paint the gangway").get_by_role("link", name="Close")
    close.first.click()
    page.get_by_label("How it ended").fill("The yard did it.")
    page.get_by_role("button", name="Close the task").click()
    expect(page.locator(".briefing")).to_contain_text("The yard did it.")
    page.goto("/digest")
    expect(close).to_have_count(0)


def test_forgetting_twice_is_no_error_and_an_admin_restores_a_record(visit, team):
    page = visit("ana", f"/sessions/{team.ids['regret']}/forget")
    page.get_by_role("button", name="Forget for good").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Session forgotten")
    assert page.reload().status == 200
    expect(page.get_by_role("heading", level=1)).to_have_text("Nothing left to forget")

    ana = team.as_person("ana")
    ana.call("forget", recordId=remember(ana, "The kumquat key is under the mat."))
    page = visit("root", "/admin/forgotten")
    page.get_by_role("link", name="Restore The kumquat key").click()
    page.get_by_role("button", name="Restore").click()
    expect(page.get_by_role("link", name="Forget…")).to_be_visible()
    assert "under the mat" in ana.call("recall", query="kumquat key")["markdown"]

    page.goto("/search?q=gooseberries")
    page.goto("/admin/audit?name=search")
    expect(page.get_by_role("row", name="gooseberries")).to_contain_text("root@example.com")
