"""In Firefox, what depends on the browser: landing, focus, scrolling, the clock, forms and signing in.

Marionette drives a stock Firefox, which Playwright cannot.
"""

import shutil

import pytest
from marionette_driver import By, Keys, Wait
from marionette_driver.errors import NoSuchElementException, StaleElementException
from marionette_driver.marionette import Marionette

from brain_server.demo import REPOSITORIES, load_demo
from tests.support.laptops import Laptop
from tests.support.servers import WIDGET
from tests.support.waiting import free_port
from tests.web.awkward import PATCHED, write_sessions
from tests.web.teams import TokenTeam

_IS_IN_VIEW = (
    "const box = arguments[0].getBoundingClientRect(); return box.bottom > 0 && box.top < innerHeight"
)


class Tab:
    """Pressing a key does not wait for the next page, so each look is repeated until that has come."""

    def __init__(self, browser, team):
        self.browser = browser
        self.team = team

    def until(self, condition):
        not_yet = (NoSuchElementException, StaleElementException)
        return Wait(self.browser, 30, ignored_exceptions=not_yet).until(lambda _: condition())

    def open(self, path):
        self.browser.navigate(self.team.url + path)

    def sign_in(self):
        self.find("[name=token]").send_keys("ana", Keys.ENTER)
        self.find("footer")

    def find(self, selector, by=By.CSS_SELECTOR):
        return self.until(lambda: self.browser.find_element(by, selector))

    def follow(self, words):
        self.find(words, By.PARTIAL_LINK_TEXT).click()

    def shows(self, selector, words):
        return self.until(lambda: words in self.find(selector).text)

    def has_in_view(self, selector, by=By.CSS_SELECTOR):
        return self.until(lambda: self.browser.execute_script(_IS_IN_VIEW, [self.find(selector, by)]))


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    folder = tmp_path_factory.mktemp("firefox")
    with TokenTeam(folder / "server", allowed_repositories=",".join([WIDGET, *REPOSITORIES])) as server:
        load_demo(server.brain)
        server.ids = write_sessions(server, Laptop(folder / "ana", "ana"))
        server.talk = f"/sessions/{server.ids['talk']}"
        yield server


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        pytest.skip("Firefox is not on PATH")
    folder = tmp_path_factory.mktemp("profile")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "Asia/Tokyo")
        browser = Marionette(
            bin=program,
            headless=True,
            port=free_port(),
            gecko_log=str(folder / "firefox.log"),
            workspace=str(folder),
            prefs={"network.dns.disabled": True},  # so that it calls nobody but the server under test
        )
    browser.start_session()
    yield browser
    browser.quit(in_app=False, clean=True)
    browser.cleanup()


@pytest.fixture
def tab(firefox, team):
    """Signed in, and with the page's script past its first visit."""
    opened = Tab(firefox, team)
    opened.open("/login")
    opened.sign_in()
    opened.shows("footer", "Asia/Tokyo")
    return opened


def test_searching_and_reading(tab):
    tab.find(".hero input").send_keys("QueuePool", Keys.ENTER)
    tab.follow("TimeoutError")
    assert tab.has_in_view(".transcript [aria-current] mark")
    assert "claim_batch" in tab.find(".diff ins").get_property("textContent")
    assert tab.find(".diff ins").value_of_css_property("display") == "block"
    tab.find("article:last-of-type .permalink").click()
    assert tab.shows("#copied", "Link copied")


def test_a_link_keeps_its_place_through_signing_in_and_times_are_the_reader_s(tab, team):
    tab.find("footer button").click()
    tab.find("[name=token]")
    tab.open(f"{team.talk}?seq=51#e51")
    tab.sign_in()
    assert tab.has_in_view("#e51")
    assert tab.shows(".heading .meta", "5 Mar 2026, 08:30 JST")


def test_a_hit_lands_on_its_excerpt_and_a_file_on_its_diff(tab, team):
    tab.open("/search?q=heron+estuary")
    tab.follow("nests by the estuary")
    assert tab.has_in_view("//mark[.='estuary']", By.XPATH)
    tab.open(f"/sessions/{team.ids['patch']}")
    tab.follow("part7.py")
    tab.find("#here")
    assert tab.has_in_view(f"//figcaption[contains(., '{PATCHED[7]}')]", By.XPATH)


def test_each_match_is_one_key_away_and_unfolding_keeps_the_place(tab, team):
    tab.open(team.talk)
    tab.find("[name=find]").send_keys("names the damson", Keys.ENTER)
    for number in range(1, 8):
        assert tab.shows("[role=status]", f"{number} of 12")
        tab.find("#next-match:focus").send_keys(Keys.ENTER)
    assert tab.shows("[role=status]", "8 of 12")
    for link, afterwards in (("Unfold steps", "Fold steps"), ("Clear", "Fold steps")):
        tab.follow(link)
        tab.find(afterwards, By.LINK_TEXT)
        assert tab.has_in_view("//article[contains(., 'Reply 7')]", By.XPATH)


def test_a_lesson_is_corrected_although_the_sign_in_has_ended(tab):
    tab.open("/repository?name=ferry-api")
    tab.follow("Read all of it")
    tab.find("#rules .act").click()
    tab.find("#change textarea").send_keys(" Except on Sundays.")
    tab.browser.delete_cookie("brain")
    tab.find("#change button").click()
    tab.sign_in()
    assert tab.shows(".briefing", "Except on Sundays.")
    assert tab.find("#it-replaced").is_displayed()


def test_a_failure_is_read_and_a_conflict_settled(tab):
    tab.open("/repository?name=ferry-api")
    tab.follow("Seen in")
    assert tab.shows("#times", "Then ran")
    tab.follow("harbor/ferry-api")
    tab.follow("Settle")
    tab.find(".choice button").click()
    assert tab.shows("#it-replaced", "hours")
