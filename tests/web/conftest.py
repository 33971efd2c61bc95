import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.laptops import Laptop
from tests.web.history import write_history
from tests.web.teams import TokenTeam

expect.set_options(timeout=60_000)  # only to end a hang


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program:
        pytest.skip("Chromium is not on PATH")
    # Not for the whole run: while it lasts, Playwright keeps an event loop running in this thread.
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="session")
def team(tmp_path_factory):
    """One Brain for all these tests. Those that forget something have a session set aside for it."""
    folder = tmp_path_factory.mktemp("web")
    with TokenTeam(folder / "server") as server:
        server.ids = write_history(server, Laptop(folder / "ana", "ana"), Laptop(folder / "ben", "ben"))
        yield server


@pytest.fixture
def visit(browser, team):
    """Opens a page as someone. A test fails if a page asks another origin, opens a dialog or breaks its policy."""
    mishaps = []

    def keep_home(route):
        mishaps.append(route.request.url)
        route.abort()

    def open_page(token, path, **options):
        headers = team.identity(token)
        context = browser.new_context(base_url=team.url, extra_http_headers=headers, **options)
        contexts.callback(context.close)
        context.route(lambda url: not url.startswith(f"{team.url}/"), keep_home)
        page = context.new_page()
        page.on("dialog", lambda dialog: (mishaps.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda said: "Content Security Policy" in said.text and mishaps.append(said.text))
        page.goto(path)
        return page

    with ExitStack() as contexts:
        yield open_page
    assert mishaps == []
