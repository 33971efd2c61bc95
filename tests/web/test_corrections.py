"""Each action on a page changes exactly what was chosen, and no page shows a closed task as open."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.laptops import Laptop, tool_turns
from tests.support.servers import WIDGET
from tests.web.teams import TokenTeam
from tests.web.workweek import remember

EDITING_SESSIONS = 15
CLOSED = re.compile("closed|finished|done", re.IGNORECASE)


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corrections")
    laptop = Laptop(folder / "ana", "ana")
    for number in range(EDITING_SESSIONS):
        edit = {
            "file_path": str(laptop.checkout() / "fares.py"),
            "old_string": "a",
            "new_string": f"b{number}",
        }
        request = ("Port the fares to C++", "Fix option c of the fares")[number > 0]
        laptop.chat(
            f"{request}, step {number}", *tool_turns("Edit", edit, "Updated."), ("assistant", "Done.")
        )
    with TokenTeam(folder / "server") as server:
        laptop.publish(server)
        server.caller("ana").settle()
        yield server


def checkpoint(team, person, meta=None, **fields):
    return team.caller(person).call("checkpoint", meta, project=WIDGET, **fields)["recordId"]


def recalled(team, query):
    return team.caller("ana").call("recall", project=WIDGET, query=query)["markdown"]


def record(team, record_id):
    records = team.caller("ana").call("history", project=WIDGET, limit=100)["records"]
    return next(found for found in records if found["recordId"] == record_id)


def test_close_leaves_the_clicker_s_own_task_of_that_ticket_open(visit, team):
    theirs = checkpoint(team, "ana", task="FER-12 repaint the gangway", branch="paint")
    own = checkpoint(team, "ben", task="FER-12 order the brushes", branch="brushes")
    page = visit("ben", f"/records/{theirs}", java_script_enabled=False)
    page.get_by_role("button", name="Close the task").click()
    expect(page.locator(".heading .tag")).to_have_text("Closed")
    assert record(team, theirs)["progress"] == "done"
    assert record(team, own)["progress"] == "open"


def test_a_closed_task_is_shown_as_closed_and_in_its_own_period(visit, team):
    fields = {"task": "Dredge the marina channel", "files": ["dredge.py"]}
    checkpoint(team, "ana", {"brain/recordedAt": "2025-12-01"}, next="Hire a dredger", **fields)
    checkpoint(team, "ana", {"brain/recordedAt": "2025-12-05"}, done=True, **fields)
    page = visit("ben", "/records")
    expect(page.locator(".rows > li", has_text="Dredge").locator(".tag")).to_have_text(["Closed"] * 2)
    for path in ("/why?file=dredge.py", "/ask?q=dredge+the+marina+channel"):
        page.goto(path)
        expect(page.locator("#answer")).to_contain_text("Dredge the marina")
        expect(page.locator("#answer")).to_contain_text(CLOSED)
        expect(page.get_by_role("link", name="Close…")).to_have_count(0)
    page.goto("/digest?since=2026-03-01&until=2026-03-31")
    expect(page.locator("main")).not_to_contain_text("Dredge")


def test_settle_offers_every_side_of_each_dispute_and_drops_no_other_sentence(visit, team):
    first = remember(
        team.caller("ana"), "The ferry carries 40 cars. The kiosk sells pretzels. The pier is 90 m long."
    )
    remember(team.caller("ben"), "The ferry carries 55 cars.")
    remember(team.caller("root"), "The ferry carries 70 cars.")
    remember(team.caller("ben"), "The pier is 120 m long.")
    page = visit("ben", f"/records/{first}", java_script_enabled=False)
    cars = page.locator(".dispute", has_text="cars")
    expect(cars.get_by_role("button")).to_have_count(3)
    expect(page.locator(".dispute", has_text="pier").get_by_role("button")).to_have_count(2)
    cars.locator("form", has_text="70 cars").get_by_role("button").click()
    expect(page.locator("#it-replaced")).to_be_visible()

    answer = recalled(team, "How many cars does the ferry carry?")
    assert [number for number in ("40", "55", "70") if f"{number} cars" in answer] == ["70"]
    assert "sells pretzels" in recalled(team, "What does the kiosk sell?")
    page.goto(f"/records/{first}")
    expect(page.locator(".dispute .verbatim")).to_contain_text(["90 m", "120 m"])


def test_correct_offers_only_what_still_holds(visit, team):
    ana = team.caller("ana")
    old = remember(ana, "The lighthouse interval is 8 seconds. The keeper lives in Oban.")
    remember(ana, "The lighthouse interval is 12 seconds.")
    page = visit("ben", f"/records/{old}")
    expect(page.get_by_label("What is true")).to_have_value("The keeper lives in Oban.")
    page.get_by_label("What is true").fill("The keeper moved to Mull.")
    page.get_by_role("button", name="Save the correction").click()
    expect(page.locator("#it-replaced")).to_be_visible()
    answer = recalled(team, "What is the lighthouse interval?")
    assert "12 seconds" in answer
    assert "8 seconds" not in answer


def test_one_decision_of_a_checkpoint_is_corrected_and_the_rest_stands(visit, team):
    decisions = ["Tickets are printed on card", "Refunds go through the purser"]
    task = checkpoint(team, "ana", task="Rework the tickets", branch="tickets", decisions=decisions)
    page = visit("ben", f"/records/{task}", java_script_enabled=False)
    printed = page.locator("#change details", has_text="printed on card")
    printed.locator("summary").click()
    printed.get_by_label("What is true").fill("Tickets are sent by mail")
    printed.get_by_role("button", name="Save the correction").click()
    expect(page.locator("#it-replaced")).to_be_visible()
    page.goto(f"/records/{task}")
    expect(page.locator("#change summary")).to_have_text(["Decision Refunds go through the purser"])
    expect(page.locator(".heading .tag")).to_have_text("Open")


def test_a_stale_page_overrules_nobody_and_gives_back_what_was_typed(visit, team):
    old = remember(team.caller("ana"), "The harbour gate code is kept by Ines.")
    page = visit("ben", f"/records/{old}")
    remember(team.caller("root"), "Nobody needs a code, as the gate is gone.", supersedes=old)
    page.get_by_label("What is true").fill("The harbour gate code is kept by Omar.")
    page.get_by_role("button", name="Save the correction").click()
    expect(page.get_by_role("alert")).to_contain_text("nothing was saved")
    expect(page.locator("#unsaved")).to_contain_text("kept by Omar")
    expect(page.locator("#replaced-by")).to_contain_text("the gate is gone")
    assert "Omar" not in recalled(team, "Who keeps the harbour gate code?")


def test_a_stale_page_closes_no_task_that_has_moved_on(visit, team):
    page = visit("ben", f"/records/{checkpoint(team, 'ana', task='Oil the winch', branch='winch')}")
    latest = checkpoint(team, "ana", task="Oil the winch", branch="winch", next="It still squeaks")
    page.get_by_role("button", name="Close the task").click()
    expect(page.get_by_role("alert")).to_contain_text("nothing was saved")
    assert record(team, latest)["progress"] == "open"


def test_a_blank_correction_leaves_the_form(visit, team):
    page = visit("ben", f"/records/{remember(team.caller('ana'), 'The buoy is green.')}")
    page.get_by_label("What is true").fill("   ")
    page.get_by_role("button", name="Save the correction").click()
    expect(page.get_by_role("alert")).to_contain_text("empty")
    expect(page.get_by_label("What is true")).to_be_editable()


def test_a_correction_sent_after_the_sign_in_ended_is_saved_by_signing_in(browser, team):
    with browser.new_context(base_url=team.url) as context:
        page = context.new_page()
        page.goto(f"/records/{remember(team.caller('ana'), 'The galley serves herring.')}")
        page.get_by_label("Paste your token").fill("ben")
        page.keyboard.press("Enter")
        page.get_by_label("What is true").fill("The galley serves mackerel.")
        context.clear_cookies()
        page.get_by_role("button", name="Save the correction").click()
        expect(page.get_by_role("status")).to_contain_text("not saved yet")
        page.get_by_label("Paste your token").fill("ben")
        page.keyboard.press("Enter")
        expect(page.locator("#it-replaced")).to_contain_text("herring")


def test_what_may_have_been_replaced_stands_beneath_the_newer(visit, team):
    ana = team.caller("ana")
    earlier = remember(ana, "The timetable scraper runs nightly on Jenkins.")
    remember(ana, "The timetable scraper runs nightly on Buildkite.")
    page = visit("ben", "/ask?q=Where+does+the+timetable+scraper+run")
    beneath = page.locator("#answer li", has_text="Buildkite").locator("li")
    expect(beneath).to_contain_text([re.compile("Earlier on this subject.*Jenkins", re.DOTALL)])
    page.goto(f"/records/{earlier}")
    expect(page.locator("#later-on-this-subject")).to_contain_text("Buildkite")


def test_a_digest_begins_with_what_is_open(visit, team):
    checkpoint(team, "ana", task="Varnish the rail", branch="rail")
    page = visit("ben", "/digest?since=2026-03-01", viewport={"width": 360, "height": 740})
    expect(page.locator(".briefing").first).to_contain_text("Varnish the rail")
    expect(page.locator(".briefing").first).to_be_in_viewport()


def test_why_says_that_there_are_more_sessions_than_it_shows(visit):
    page = visit("ben", f"/why?repository={WIDGET}&file=fares.py")
    expect(page.locator("#answer .cut").first).to_contain_text(re.compile(r"\d+"))
    page.get_by_role("link", name="All sessions that read or edited it").click()
    expect(page.get_by_role("heading", level=3)).to_have_count(EDITING_SESSIONS)


def test_a_name_with_signs_is_not_taken_for_its_letters(visit):
    page = visit("ben", "/about?name=C%2B%2B")
    expect(page.locator("#answer")).to_contain_text("Port the fares to C++")
    expect(page.locator("#answer")).not_to_contain_text("option c")
