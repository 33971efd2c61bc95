"""The main paths in Firefox, on the demo's history. Marionette drives a stock Firefox, which Playwright cannot."""

import shutil

import pytest
from marionette_driver import By, Keys, Wait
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
    browser.timeout.implicit = 60  # only to end a hang
    yield browser
    browser.quit()
    browser.cleanup()


def test_signing_in_searching_reading_and_settling_a_conflict(serve, firefox):
    server = serve(allowed_repositories=",".join(REPOSITORIES))
    load_demo(server.brain)
    server.caller("ana").settle()

    def find(selector):
        return firefox.find_element(By.CSS_SELECTOR, selector)

    def follow(words):
        firefox.find_element(By.PARTIAL_LINK_TEXT, words).click()

    firefox.navigate(f"{server.url}/")
    find("[name=token]").send_keys("ana", Keys.ENTER)
    find(".hero input").send_keys("QueuePool", Keys.ENTER)
    follow("TimeoutError")
    assert find(".transcript [aria-current] mark").is_displayed()
    assert "Find transactions" in find(".spawned").text
    assert "claim_batch" in find(".diff ins").get_property("textContent")
    assert find(".diff ins").value_of_css_property("display") == "block"
    find("article:last-of-type .permalink").click()
    Wait(firefox, 60).until(lambda _: find("#copied").text == "Link copied")

    find("[name=find]").send_keys("recording", Keys.ENTER)
    assert "No recording named" in find(".step.failed [aria-current]").text

    follow("harbor/ferry-api")
    assert "Add a lease" in find("#handoff").text
    follow("Settle")
    find(".choice button").click()
    assert "24 hours" in find("#it-replaced").text

    find("footer button").click()
    assert find("[name=token]").is_displayed()
