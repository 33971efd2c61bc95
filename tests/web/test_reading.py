"""The pages say what is there, and keep the reader's place."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.laptops import Laptop
from tests.support.servers import WIDGET
from tests.web.awkward import DELETED, PATCHED, TITLE, write_sessions
from tests.web.history import REPOSITORY_PAGE
from tests.web.teams import TokenTeam

EMPTY = "github.com/acme/empty"


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reading")
    with TokenTeam(folder / "server", allowed_repositories=f"{WIDGET},{EMPTY}") as server:
        server.ids = write_sessions(server, Laptop(folder / "ana", "ana"))
        server.talk = f"/sessions/{server.ids['talk']}"
        yield server


def find(page, words):
    page.get_by_role("searchbox", name="Find in this session").fill(words)
    page.keyboard.press("Enter")


def test_find_searches_what_is_shown(visit, team):
    page = visit("ben", team.talk, java_script_enabled=False)
    find(page, "the lease timeout to 30s as the guide says")
    expect(page.get_by_role("status")).to_have_text("1 of 1 entry")
    assert (
        "".join(page.locator("#e1 mark").all_text_contents()) == "the lease timeout to 30s as the guide says"
    )
    for hidden in ("walrus", "**lease"):
        page.goto(team.talk)
        find(page, hidden)
        expect(page.get_by_role("status")).to_have_text("Not found")


def test_a_hit_lands_on_its_excerpt_which_shows_no_marks_of_markdown(visit):
    page = visit("ben", "/search?q=heron+estuary", java_script_enabled=False)
    hit = page.locator(".hits a", has_text="The heron nests by the estuary")
    assert "**" not in hit.inner_text()
    hit.click()
    expect(page.locator("mark", has_text="estuary")).to_be_in_viewport()


def test_each_next_match_is_one_key_away(visit, team):
    page = visit("ben", team.talk)
    find(page, "damson")
    for number in (1, 2, 3):
        expect(page.get_by_role("status")).to_contain_text(f"{number} of 12")
        expect(page.locator(".transcript [aria-current] mark")).to_be_in_viewport()
        expect(page.get_by_role("link", name="Next match")).to_be_focused()
        page.keyboard.press("Enter")


def test_without_a_script_the_next_match_and_the_outline_are_near_too(visit, team):
    page = visit("ben", f"{team.talk}?find=damson", java_script_enabled=False)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("2 of 12")

    page.goto(team.talk)
    for key in ("Tab", "Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    expect(page.locator("#outline a").first).to_be_focused()
    assert "/context" not in page.locator("#outline").inner_text()


@pytest.mark.parametrize("has_script", [True, False])
def test_unfolding_and_clearing_a_find_keep_the_place(visit, team, has_script):
    page = visit("ben", f"{team.talk}?find=Reply+7", java_script_enabled=has_script)
    reply = page.locator("article", has_text="Reply 7")
    page.get_by_role("link", name="Unfold steps").click()
    expect(page.get_by_role("link", name="Fold steps", exact=True)).to_be_visible()
    expect(reply).to_be_in_viewport()
    find(page, "")
    expect(page.get_by_role("status")).to_have_count(0)
    expect(reply).to_be_in_viewport()


def test_unfolding_keeps_a_place_that_was_scrolled_to(visit, team):
    page = visit("ben", team.talk)
    reply = page.locator("article", has_text="Reply 9")
    reply.evaluate("element => element.scrollIntoView({block: 'start'})")
    for link, afterwards in (("Unfold steps", "Fold steps"), ("Fold steps", "Unfold steps")):
        page.get_by_role("link", name=link, exact=True).click()
        expect(page.get_by_role("link", name=afterwards, exact=True)).to_be_visible()
        expect(reply).to_be_in_viewport()


def test_a_patch_names_every_file_and_the_one_that_it_deletes(visit, team):
    page = visit("ben", f"/sessions/{team.ids['patch']}", java_script_enabled=False)
    expect(page.locator(".step > summary")).to_contain_text([re.compile("11 files.*1 deleted", re.DOTALL)])
    expect(page.locator(".diff figcaption")).to_contain_text([*PATCHED, DELETED])
    expect(page.locator("figcaption", has_text=DELETED)).to_contain_text("Deleted")

    page.locator("#files").get_by_role("link", name="part7.py src").click()
    wanted = page.locator(".diff", has_text=PATCHED[7])
    expect(wanted.locator("figcaption")).to_be_in_viewport()
    expect(wanted.locator("pre ins")).to_have_count(300)


def test_undone_turns_are_folded_and_marked(visit, team):
    page = visit("ben", f"/sessions/{team.ids['undone']}", java_script_enabled=False)
    expect(page.locator(".undone > summary")).to_have_text("Undone Rewrite it in Perl")
    expect(page.get_by_text("It is Perl now.")).to_be_hidden()
    expect(page.get_by_text("Kept.")).to_be_visible()
    page.locator("#outline").get_by_role("link", name="Undone Rewrite it in Perl").click()
    expect(page.get_by_text("It is Perl now.")).to_be_visible()


def test_times_and_days_are_the_reader_s(visit, team):
    page = visit("ben", team.talk, timezone_id="Asia/Tokyo")
    expect(page.locator(".heading .meta")).to_contain_text("5 Mar 2026, 08:30 JST")
    expect(page.locator("#e0 .permalink")).to_contain_text("08:30")
    page.goto("/search?since=2026-03-05&until=2026-03-05")
    expect(page.get_by_role("heading", level=3)).to_have_text([TITLE])


def test_a_title_is_escaped_once_and_an_empty_repository_has_no_date(visit):
    page = visit("ben", REPOSITORY_PAGE)
    expect(page.locator("#activity").get_by_role("link", name=TITLE)).to_be_visible()
    page.goto(f"/repository?name={EMPTY}")
    expect(page.locator("main")).to_contain_text("Nothing has been published")
    assert "1970" not in page.locator("main").inner_text()


@pytest.mark.parametrize(
    ("path", "words"),
    [
        (
            "/search?q=heron&person=zoe",
            "Nobody called zoe has published a session. Those who have are ana@example.com.",
        ),
        ("/search?person=an", "Did you mean ana@example.com?"),
        ("/search?q=heron&branch=mian", "No session is on the branch mian."),
        ("/digest?person=zoe", "Nobody called zoe"),
    ],
)
def test_a_filter_that_nothing_passes_is_named(visit, path, words):
    expect(visit("ben", path).get_by_role("status")).to_contain_text(words)


@pytest.mark.parametrize(
    ("path", "label", "typed"),
    [
        ("/search?q=heron&repository=", "Repository", "widgte"),
        ("/digest?repository=", "Repository", "widgte"),
        ("/admin/audit?repository=", "Repository", "widgte"),
        ("/admin/audit?since=", "Since", "soon"),
        ("/ask?repository=widgte&q=", "A question", "heron"),
        ("/why?repository=widgte&file=", "Path of a file", "a.py"),
        ("/about?repository=widgte&name=", "A name", "heron"),
    ],
)
def test_a_mistyped_filter_leaves_the_form_as_it_was(visit, path, label, typed):
    page = visit("root", path + typed)
    expect(page.get_by_role("alert")).to_be_visible()
    expect(page.get_by_label(label)).to_have_value(typed)


def test_a_link_keeps_its_place_through_signing_in(browser, team):
    with browser.new_context(base_url=team.url) as context:
        page = context.new_page()
        page.goto(f"{team.talk}?seq=51#e51")
        page.get_by_label("Paste your token").fill("ben")
        page.keyboard.press("Enter")
        expect(page.locator("#e51")).to_be_in_viewport()
