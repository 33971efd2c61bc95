"""The manual, its lessons and its recurring failures."""

import html
import json
import re

import pytest
from playwright.sync_api import expect

from tests.support.laptops import Laptop
from tests.support.servers import WIDGET
from tests.web.accessibility import serious_violations
from tests.web.history import REPOSITORY_PAGE
from tests.web.teaching import ERROR, RULINGS, TIMES_HIT, write_lessons
from tests.web.teams import TokenTeam

MANUAL = f"/manual?repository={WIDGET}"


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    with TokenTeam(folder / "server") as server:
        write_lessons(server, Laptop(folder / "ana", "ana"))
        yield server


def manual_text(team):
    return team.caller("ana").call("manual", project=WIDGET)["markdown"]


def test_the_manual_leads_a_repository_s_page_and_has_its_own(visit):
    page = visit("viewer", REPOSITORY_PAGE, java_script_enabled=False)
    expect(page.get_by_role("heading", level=2).first).to_have_text("The manual")
    expect(page.locator("#manual h3")).to_contain_text(["Rules", "Commands that work", "Failures that recur"])
    page.get_by_role("link", name="Read all of it").click()
    expect(page.locator("#commands-that-work")).to_contain_text("pnpm lint")
    expect(page.locator("main")).to_contain_text("Not yet distilled")
    expect(page.locator("code", has_text="distill")).to_have_count(0)
    expect(page.get_by_role("link", name="Correct or strike")).to_have_count(0)


def test_a_lesson_shows_who_said_what_and_leads_to_the_place(visit):
    page = visit("viewer", MANUAL)
    lesson = page.locator("#rules > ul > li", has_text="Releases are patch versions")
    expect(lesson.locator("> div")).to_contain_text("ana@example.com")
    expect(lesson.locator("> div")).to_contain_text("distilled by ben@example.com")
    expect(lesson.locator(".quotation")).to_contain_text(RULINGS["Releases are patch versions."])
    lesson.get_by_role("link", name="Rule", exact=True).click()
    page.locator("#quotation").get_by_role("link", name="Said").click()
    expect(page.locator(".transcript [aria-current]")).to_contain_text("we only do patch")


def test_a_lesson_is_struck_and_another_corrected(visit, team):
    page = visit("ana", MANUAL, java_script_enabled=False)
    page.locator("#rules > ul > li", has_text="No drafts").get_by_role(
        "link", name="Correct or strike"
    ).click()
    page.get_by_role("button", name="Strike it").click()
    expect(page.get_by_role("status")).to_contain_text("struck")
    assert "No drafts" not in manual_text(team)

    page.goto(MANUAL)
    page.locator("#rules > ul > li", has_text="Indent").get_by_role("link", name="Correct or strike").click()
    page.get_by_label("What is true").fill("Makefiles alone take tabs.")
    page.get_by_role("button", name="Save the correction").click()
    expect(page.locator("#it-replaced")).to_contain_text("Indent with tabs.")
    page.goto(MANUAL)
    expect(page.locator("#rules")).to_contain_text("Makefiles alone take tabs.")
    expect(page.locator("#rules")).to_contain_text("Releases are patch versions.")
    for gone in ("Indent with tabs.", "No drafts", "history"):
        expect(page.locator("main")).not_to_contain_text(gone)


def test_a_failure_s_page_has_each_time_and_what_followed(visit):
    page = visit("viewer", MANUAL, java_script_enabled=False)
    page.get_by_role("link", name=f"Seen in {TIMES_HIT} sessions").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(ERROR)
    expect(page.locator(".heading")).to_contain_text(f"{TIMES_HIT} times")
    expect(page.locator("#times .briefing").first).to_contain_text("pnpm install --frozen-lockfile")
    titles = page.locator("#times h3").all_inner_texts()
    page.get_by_role("link", name="Older").click()
    titles += page.locator("#times h3").all_inner_texts()
    assert titles == [f"Tidy up the module number {number}" for number in reversed(range(TIMES_HIT))]
    page.locator("#times h3 a").first.click()
    expect(page.locator(".transcript [aria-current]")).to_contain_text("thrum")
    assert page.goto(f"/failure?repository={WIDGET}&key=0").status == 404


def test_a_pasted_error_leads_with_what_got_past_it(visit):
    page = visit("viewer", "/")
    page.get_by_role("searchbox").fill(ERROR)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=2).first).to_have_text("This error is on record")
    expect(page.locator("#known-error")).to_contain_text("pnpm install --frozen-lockfile")


def test_admins_see_a_hint_that_was_followed_and_none_of_its_text(visit, team):
    hook = team.caller("ben", Brain_Hook="failure")
    hint = hook.call("hint", project=WIDGET, command="pnpm lint --marzipan", output=ERROR)
    hook.call("hint", project=WIDGET, prompt="Water the marzipan orchids")
    assert "pnpm install" in hint["markdown"]
    for session in team.caller("ben").sessions():
        if session["sessionId"] in hint["markdown"]:
            team.caller("ben").call("read_session", sessionId=session["sessionId"])
    page = visit("root", "/admin/helping")
    expect(page.locator("#hints td")).to_have_text(["acme/widget", "2", "1", "1"])
    page.goto("/admin/audit?name=hint&by=hook")
    expect(page.locator("tbody .tag")).to_have_text(["Failure hook"] * 2)
    assert "marzipan" not in page.content()
    assert "thrum" not in page.content()


def test_a_restricted_repository_has_no_manual_or_failure_for_others(serve, tmp_path):
    rights = tmp_path / "rights.json"
    rights.write_text(json.dumps({"restricted": {WIDGET: ["ana@example.com", "ben@example.com"]}}))
    server = serve(rights_file=rights)
    write_lessons(server, Laptop(tmp_path / "ana", "ana"))
    failure = html.unescape(
        re.search(r'href="(/failure[^"]+)"', server.caller("ana").http.get(MANUAL).text)[1]
    )
    assert "pnpm" in server.caller("ana").http.get(failure).text
    for path in (MANUAL, failure, f"/search?q={ERROR}"):
        page = server.caller("viewer").http.get(path).text
        assert "pnpm" not in page, path
        assert "patch versions" not in page, path


def test_the_pages_fit_a_phone_and_axe_finds_nothing_serious(visit):
    page = visit("ana", MANUAL, viewport={"width": 360, "height": 740})
    links = [page.get_by_role("link", name=name).first for name in ("Seen in", "Correct or strike")]
    for address in [MANUAL, *[link.get_attribute("href") for link in links]]:
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, address
        assert serious_violations(page) == [], address
