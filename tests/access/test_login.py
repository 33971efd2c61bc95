"""A browser in token mode."""

import html
import re

import pytest

from brain_sync.format import times
from tests.support.servers import WIDGET, Server, token_settings

HOST = "brain.example.com"
PAGE = {"Accept": "text/html"}


@pytest.fixture(scope="module")
def brain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    (folder / "tokens.json").write_text(token_settings()["tokens_json"])
    with Server(folder, auth_mode="token", tokens_file=folder / "tokens.json", public_hosts=HOST) as server:
        yield server


def signed_in(server, token):
    browser = server.caller(**PAGE).http
    assert browser.post("/login", data={"token": f" {token}\n"}).status_code == 303
    return browser


def test_a_page_asks_for_a_token_and_then_opens(brain):
    browser = brain.caller(**PAGE).http
    asked = browser.get("/search?q=a+b")
    assert (asked.status_code, 'value="/search?q=a+b"' in asked.text) == (403, True)
    wrong = browser.post("/login", data={"token": "guess"})
    assert (wrong.status_code, "unknown or was revoked" in wrong.text, dict(browser.cookies)) == (
        403,
        True,
        {},
    )
    opened = browser.post("/login", data={"token": "ana", "next": "/search?q=a+b"}, follow_redirects=True)
    assert (opened.status_code, opened.url.query, "ana@example.com" in opened.text) == (200, b"q=a+b", True)
    assert browser.post("/mcp", json={}).status_code == browser.get("/sync/hello").status_code == 403


@pytest.mark.parametrize(("host", "is_secure"), [("localhost:8788", False), (HOST, True)])
def test_the_cookie_is_guarded(brain, host, is_secure):
    cookie = brain.caller(Host=host).http.post("/login", data={"token": "viewer"}).headers["set-cookie"]
    assert {"HttpOnly", "SameSite=lax", f"Max-Age={14 * 86_400}"} <= set(cookie.split("; "))
    assert ("Secure" in cookie, cookie.startswith("__Host-"), "viewer" in cookie) == (
        is_secure,
        is_secure,
        False,
    )
    assert brain.caller(Host=host, Cookie=cookie.split(";")[0]).http.get("/").status_code == 200


@pytest.mark.parametrize(
    "address", ["https://example.org", "//example.org", "/\\example.org", "/\t/example.org"]
)
def test_signing_in_leads_to_no_other_site(brain, address):
    assert (
        brain.caller().http.post("/login", data={"token": "ana", "next": address}).headers["location"] == "/"
    )


def test_another_site_cannot_sign_a_browser_in(brain):
    response = brain.caller(Origin="https://example.org", **PAGE).http.post("/login", data={"token": "ana"})
    assert (response.status_code, "set-cookie" in response.headers) == (403, False)
    assert "<h1>Brain did not let you in</h1>" in response.text


def test_a_sign_in_ends_with_time_and_with_its_token(brain, monkeypatch):
    browser, later = signed_in(brain, "ben"), times.now() + 15 * times.DAY
    with monkeypatch.context() as patch:
        patch.setattr(times, "now", lambda: later)
        assert browser.get("/").status_code == 403
    assert browser.get("/").status_code == 200
    assert brain.command("token", "revoke", "ben@example.com").returncode == 0
    assert browser.get("/").status_code == 403


def test_signing_in_and_out_holds_on_every_postgres_replica(serve, postgres):
    url = postgres.new_database()
    first, second = serve(database_url=url), serve(database_url=url)
    browser = signed_in(first, "ana")
    elsewhere = second.caller(Cookie=f"brain={browser.cookies['brain']}").http
    assert elsewhere.get("/").status_code == 200
    assert browser.post("/logout").headers["location"] == "/login"
    assert (elsewhere.get("/").status_code, dict(browser.cookies)) == (403, {})


def test_a_form_sent_after_the_sign_in_ended_is_saved_by_signing_in(brain):
    record = brain.caller("ana").call("remember", text="The pool holds ten.", project=WIDGET)["recordId"]
    browser = brain.caller(Origin=brain.url, **PAGE).http
    asked = browser.post(f"/records/{record}/forget", data={"reason": 'a "<b>" & more'})
    assert asked.status_code == 403
    assert "your change is not saved yet" in asked.text
    hidden = re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)">', asked.text)
    fields = {name: html.unescape(value) for name, value in hidden}
    assert fields["reason"] == 'a "<b>" & more'
    assert "your change is not saved yet" in browser.post("/login", data=fields | {"token": "guess"}).text
    saved = browser.post("/login", data=fields | {"token": "ana"}, follow_redirects=True)
    assert "This record is forgotten" in saved.text
