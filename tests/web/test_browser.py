"""The pages, as a person uses them in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.servers import WIDGET
from tests.web.accessibility import serious_violations
from tests.web.history import ATTACK, LONG_ENTRIES, REPOSITORY_PAGE, every_page

_ACTIVE_CONTENT = """() => [...document.querySelectorAll('body *')].filter(element =>
    element.matches('script, style, iframe, object, embed, meta, base, [style], img:not(.brand img)')
    || element.getAttributeNames().some(name => name.startsWith('on'))
).map(element => element.outerHTML)"""
_UNLABELLED = """() => [...document.querySelectorAll(
    'input:not([type=hidden]), select, textarea, svg:not([aria-hidden])'
)].filter(element => !element.labels?.length && !element.ariaLabel).map(element => element.outerHTML)"""


def test_a_search_leads_to_the_reader_and_on_to_forgetting(visit, team):
    page = visit("ana", "/")
    page.get_by_role("searchbox").fill("marzipan")
    page.keyboard.press("Enter")
    expect(page.locator("mark").first).to_have_text("marzipan")

    page.get_by_role("link", name="Here is the marzipan draft").click()
    expect(page).to_have_url(re.compile(f"/sessions/{team.ids['regret']}.seq=1&q=marzipan"))
    expect(page.locator("#e1")).to_have_attribute("aria-current", "true")

    page.get_by_role("link", name="Forget this session").click()
    expect(page.get_by_text("This cannot be undone.")).to_be_visible()
    assert team.caller("ana").search("marzipan")
    page.get_by_role("button", name="Forget for good").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Session forgotten")

    page.goto("/search?q=marzipan")
    expect(page.get_by_text("No session matches")).to_be_visible()
    assert page.goto(f"/sessions/{team.ids['regret']}").status == 404
    audited = team.caller("root").call("admin_requests", name="forget", actor="ana@example.com")["requests"]
    assert f"forgotten {team.ids['regret']}" in [request["detail"] for request in audited]


def test_filters_narrow_a_search_and_live_in_its_address(visit):
    page = visit("viewer", "/search?q=webhook")
    expect(page.get_by_role("heading", level=3)).to_have_count(2)
    page.get_by_text("Filters").click()
    page.get_by_label("Person").fill("ben")
    page.get_by_role("button", name="Apply").click()
    expect(page).to_have_url(re.compile("person=ben"))

    shared = visit("ana", page.url)
    expect(shared.get_by_role("heading", level=3)).to_have_text(["Tune the webhook signatures"])
    expect(shared.get_by_label("Person")).to_have_value("ben")


def test_a_tool_s_link_opens_a_folded_entry_and_marks_it(visit, team):
    hit = team.caller("viewer").search("overflow reached", roles=["tool_result"])[0]["hits"][0]
    page = visit("viewer", hit["url"])
    entry = page.locator(".transcript [aria-current]")
    expect(entry).to_have_id(f"e{hit['seq']}")
    expect(entry.locator("pre")).to_have_text("TimeoutError: overflow reached")
    expect(entry.locator("pre")).to_be_in_viewport()
    expect(page.locator("#e1 > pre")).to_be_in_viewport()


def test_the_reader_renders_markdown_folds_tools_and_links_subagents(visit, team):
    page = visit("viewer", f"/sessions/{team.ids['retry']}")
    expect(page.locator(".prose strong")).to_have_text("lock")
    expect(page.locator(".prose .t-keyword")).to_have_text(["def", "return"])
    expect(page.locator("#e2")).to_be_hidden()
    page.get_by_text("grep QueuePool").first.click()
    expect(page.locator("#e2")).to_be_visible()

    page.get_by_role("link", name="Find the open transactions").click()
    expect(page.get_by_text("There are two.")).to_be_visible()
    page.get_by_role("link", name="Why do the webhook retries stall?").click()
    expect(page).to_have_url(f"/sessions/{team.ids['retry']}")


def test_a_long_session_opens_at_any_entry_and_turns_by_pages(visit, team):
    page = visit("viewer", f"/sessions/{team.ids['long']}?seq=12345#e12345")
    expect(page.locator("#e12345")).to_be_in_viewport()
    expect(page.locator("article")).to_have_count(200)
    page.get_by_role("link", name="Next").first.click()
    expect(page.locator("article").first).to_have_id("e12400")
    page.get_by_role("link", name="Last").first.click()
    expect(page.locator("article").last).to_have_id(f"e{LONG_ENTRIES - 1}")


def test_a_repository_shows_its_handoff_dead_ends_decisions_conflicts_and_why(visit):
    page = visit("ana", REPOSITORY_PAGE)
    expect(page.locator("#handoff")).to_contain_text("Add a lease to __claimed__ deliveries")
    expect(page.locator("#dead-ends")).to_contain_text("A bigger connection pool only moved the stall")
    decision = page.locator("#decisions li", has_text="Ship from CI.")
    expect(decision.locator("ul")).to_contain_text("Deploy by hand on Fridays.")
    expect(page.locator("#conflicts .verbatim")).to_contain_text(["72 hours", "24 hours"])
    expect(page.locator("#health")).to_contain_text("of 100")
    expect(page.get_by_role("img", name=re.compile("Sessions per week.*Highest"))).to_be_visible()

    page.get_by_label("Path of a file").fill("retry.py")
    page.get_by_role("button", name="Ask why").click()
    expect(page.get_by_text("Commit before sending")).to_be_visible()
    page.get_by_role("link", name="Why do the webhook retries stall?").first.click()
    expect(page.locator(".transcript [aria-current]")).to_be_visible()


def test_a_record_is_forgotten_restored_and_erased_from_what_i_shared(visit, team):
    ana = team.caller("ana")
    ana.call("remember", kind="fact", text="The kumquat key is under the mat.")

    def is_known():
        return any("kumquat" in record["text"] for record in ana.call("history")["records"])

    page = visit("ana", "/shared/records")
    page.get_by_role("link", name="Forget The kumquat key").click()
    page.get_by_role("button", name="Forget", exact=True).click()
    expect(page.get_by_role("status")).to_contain_text("forgotten")
    assert not is_known()

    page.get_by_role("button", name="Restore").click()
    expect(page.get_by_role("status")).to_have_count(0)
    assert is_known()

    page.get_by_role("link", name="Forget…").click()
    page.get_by_role("button", name="Erase for good").click()
    expect(page.get_by_role("status")).to_contain_text("erased")
    assert "kumquat" not in page.content() + ana.http.get("/shared/records").text


@pytest.mark.parametrize(
    ("token", "may_forget", "is_admin"),
    [("viewer", False, False), ("ben", False, False), ("ana", True, False), ("root", True, True)],
)
def test_people_are_offered_only_what_they_may_do(visit, team, token, may_forget, is_admin):
    page = visit(token, f"/sessions/{team.ids['retry']}")
    expect(page.get_by_role("link", name="Forget this session")).to_have_count(int(may_forget))
    expect(page.get_by_role("link", name="Admin")).to_have_count(int(is_admin))
    assert page.goto(f"/sessions/{team.ids['retry']}/forget").status == (200 if may_forget else 403)
    for path in ("/admin", "/admin/audit", "/admin/helping", "/admin/forgotten", "/admin/status"):
        assert page.goto(path).status == (200 if is_admin else 403)
        expect(page.get_by_role("heading", level=1)).to_have_text("Admin" if is_admin else "Not allowed")


def test_an_admin_sees_searches_charts_and_uploads(visit, team):
    team.caller("ben").http.get("/search", params={"q": "quarterly gooseberries"})
    page = visit("root", "/admin")
    expect(page.get_by_role("img", name="Requests per hour")).to_be_visible()
    expect(page.get_by_role("img", name="Latency")).to_be_visible()
    page.get_by_role("link", name="Audit", exact=True).click()
    expect(page.get_by_role("row", name="quarterly gooseberries")).to_contain_text("ben@example.com")
    page.get_by_role("link", name="Index and uploads").click()
    expect(page.get_by_role("row", name="ben@example.com")).to_contain_text("stored")


def test_hostile_text_is_shown_as_text_and_only_web_links_lead_anywhere(visit, team):
    page = visit("viewer", f"/sessions/{team.ids['hostile']}")
    expect(page.locator("#e0")).to_contain_text(ATTACK.replace("\u202e", "\ufffd"))
    links = page.locator("#e1 .prose a[href]").evaluate_all(
        "links => links.map(link => [link.href, link.rel])"
    )
    assert links == [
        ["https://evil.invalid/d.png", "noopener noreferrer nofollow"],
        ["https://evil.invalid/e", "noopener noreferrer nofollow"],
    ]
    page.locator("#e1").get_by_text("script", exact=True).first.click()
    expect(page).to_have_url(f"/sessions/{team.ids['hostile']}")


def test_every_page_is_inert_labelled_and_fits_a_phone(visit, team):
    author, admin = (visit(token, "/", viewport={"width": 360, "height": 740}) for token in ("ben", "root"))
    for path in every_page(team):
        page = admin if path.startswith("/admin") else author
        assert page.goto(path).status == 200 or "script" in path, path
        expect(page.get_by_role("heading", level=1)).not_to_have_text("Something went wrong")
        assert page.evaluate(_ACTIVE_CONTENT) == [], path
        assert page.evaluate(_UNLABELLED) == [], path
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        assert "\u202e" not in page.content(), path


def test_axe_finds_no_serious_violation_in_light_or_dark(visit, team):
    record = team.caller("ben").call("recall", query="webhook deliveries retried", project=WIDGET)["markdown"]
    reader = f"/sessions/{team.ids['hostile']}?seq=3&find=script&steps=open"
    both = [REPOSITORY_PAGE, reader, f"/sessions/{team.ids['retry']}?steps=open&q=lock"]
    disputed = f"/records/{re.search('r_[0-9a-f]{12}', record)[0]}"
    light = [
        "/",
        "/search?q=webhook&person=ana",
        "/digest",
        "/about?name=webhook",
        "/ask?q=retries+stall",
        disputed,
        "/connect",
        "/admin",
        "/admin/audit",
        "/admin/helping",
        "/records",
    ]
    for scheme, paths in {"light": both + light, "dark": both}.items():
        page = visit("root", "/", color_scheme=scheme)
        for path in paths:
            page.goto(path)
            assert serious_violations(page) == [], (scheme, path)


def test_the_keyboard_can_skip_to_the_content_and_search(visit):
    page = visit("viewer", "/")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to content")).to_be_in_viewport()
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    expect(page.get_by_role("searchbox")).to_be_focused()
    expect(page.get_by_role("searchbox")).to_have_css("outline-style", "solid")


def test_colours_follow_the_system_s_scheme(visit):
    def brightness(scheme):
        page = visit("viewer", "/", color_scheme=scheme)
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return max(map(int, re.findall(r"\d+", colour)))

    assert brightness("dark") < 50 < 200 < brightness("light")
