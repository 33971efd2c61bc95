"""The main paths in Firefox, on the demo's history. Marionette drives a stock Firefox, which Playwright cannot."""

import shutil

import pytest
from marionette_driver import By, Keys, Wait
from marionette_driver.errors import NoSuchElementException
from marionette_driver.marionette import Marionette

from brain_server.demo import REPOSITORIES, load_demo
from tests.support.waiting import free_port


@pytest.fixture
def firefox(tmp_path):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("Firefox is not on PATH")
    browser = Marionette(
        bin=program,
        headless=True,
        port=free_port(),
        gecko_log=str(tmp_path / "firefox.log"),
        workspace=str(tmp_path),
        prefs={"network.dns.disabled": True},  # so that it calls nobody but the server under test
    )
    browser.start_session()
    yield browser
    browser.quit(in_app=False, clean=True)
    browser.cleanup()


def test_signing_in_searching_reading_and_settling_a_conflict(serve, firefox):
    server = serve(allowed_repositories=",".join(REPOSITORIES))
    load_demo(server.brain)
    server.caller("ana").settle()

    # Pressing Enter does not wait for the next page, so each look is repeated until that has come.
    wait = Wait(firefox, 120, ignored_exceptions=NoSuchElementException)

    def find(selector, by=By.CSS_SELECTOR):
        return wait.until(lambda _: firefox.find_element(by, selector))

    def follow(words):
        find(words, By.PARTIAL_LINK_TEXT).click()

    firefox.navigate(f"{server.url}/")
    find("[name=token]").send_keys("ana", Keys.ENTER)
    find(".hero input").send_keys("QueuePool", Keys.ENTER)
    follow("TimeoutError")
    assert find(".transcript [aria-current] mark").is_displayed()
    assert "Find transactions" in find(".spawned").text
    assert "claim_batch" in find(".diff ins").get_property("textContent")
    assert find(".diff ins").value_of_css_property("display") == "block"
    find("article:last-of-type .permalink").click()
    wait.until(lambda _: find("#copied").text == "Link copied")

    find("[name=find]").send_keys("recording", Keys.ENTER)
    assert "No recording named" in find(".step.failed [aria-current]").text

    follow("harbor/ferry-api")
    assert "Add a lease" in find("#handoff").text
    follow("Settle")
    find(".choice button").click()
    assert "24 hours" in find("#it-replaced").text

    find("footer button").click()
    assert find("[name=token]").is_displayed()
