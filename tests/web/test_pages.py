"""What the pages promise at the level of HTTP."""

import html
import re

import httpx
import pytest

from tests.support.laptops import Laptop
from tests.support.servers import WIDGET
from tests.web.history import HUGE_TEXT, LONG_ENTRIES, every_page

OWN_PAGE = {"Sec-Fetch-Site": "same-origin"}


def links(response, start):
    return [html.unescape(link) for link in re.findall(f'href="({re.escape(start)}[^"]*)"', response.text)]


def test_no_page_may_be_cached_framed_or_run_a_script_but_brain_s_own(team):
    http = team.caller("root", Accept="text/html").http
    for path in [*every_page(team), f"/sessions/{team.ids['hostile']}/text?seq=1"]:
        headers = http.get(path).headers
        policy = headers["content-security-policy"]
        assert policy.startswith("default-src 'none';"), path
        assert "frame-ancestors 'none'" in policy, path
        assert "script-src 'self';" in policy, path
        assert "unsafe" not in policy, path
        assert headers["cache-control"] == "no-store", path


def test_pages_need_an_identity_and_leave_other_paths_alone(team):
    stranger, member = team.caller(Accept="text/html").http, team.caller("ana", Accept="text/html").http
    assert {stranger.get(path).status_code for path in every_page(team)} == {403}
    assert member.get("/.well-known/oauth-authorization-server").status_code == 404
    assert member.get("/mcp").status_code == 405
    assert team.caller("ana").http.get("/nothing").json() == {"detail": "Not Found"}


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/nothing", 404, "no page at this address"),
        ("/sessions/s_0%00", 404, "no such session"),
        ("/sessions/{long}?seq=" + str(LONG_ENTRIES), 404, "has 20,000 entries"),
        ("/sessions/{long}?seq=-1", 400, "whole number"),
        ("/sessions/{long}/text?seq=" + "9" * 5000, 400, "whole number"),
        ("/search?q=a&since=soon", 400, "ISO date"),
        ("/search?q=a&roles=robot", 400, "no role"),
        ("/search?q=a&includeSubagents=maybe", 400, "true or false"),
        ("/search?cursor=x", 400, "cursor"),
        ("/search?q=" + "a" * 10_001, 413, "BRAIN_MAX_QUERY_CHARS"),
        ("/repository", 400, "needs a repository"),
        ("/repository?name=github.com/else/where", 403, "not allowed"),
        ("/why?code=" + "a" * 10_001, 413, "10,000 characters"),
        ("/sessions/{long}?find=" + "a" * 301, 413, "300 characters"),
        ("/digest?since=2026-03-05&until=2026-03-04", 400, "Swap the dates"),
        ("/admin/audit?since=2026-03-05&until=2026-03-04", 400, "Swap the dates"),
        ("/ask?q=a&tool=forget", 400, "recall or before_you_try"),
        ("/records/r_0", 404, "no such record"),
        ("/admin?period=ever", 400, "day, week, month"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_wrong_address_gets_a_page_that_says_why(team, path, status, words):
    response = team.caller("root", Accept="text/html").http.get(path.format(**team.ids))
    assert (response.status_code, response.headers["content-type"]) == (status, "text/html; charset=utf-8")
    assert words in response.text


def test_a_fault_gets_a_page_that_keeps_its_details_back(team, monkeypatch):
    monkeypatch.setattr(team.brain.reading, "browse", lambda *_: {}["a private detail"])
    response = team.caller("ana", Accept="text/html").http.get("/shared")
    assert response.status_code == 500
    assert "Something went wrong" in response.text
    assert "private detail" not in response.text


@pytest.mark.parametrize(
    ("token", "headers"),
    [
        ("ana", {}),
        ("ana", {"Sec-Fetch-Site": "none"}),
        ("ana", {"Sec-Fetch-Site": "same-site"}),
        ("ana", {"Origin": "null"}),
        ("ana", {"Origin": "https://evil.invalid"}),
        ("ben", OWN_PAGE),
        ("viewer", OWN_PAGE),
    ],
)
def test_only_the_owner_on_one_of_our_pages_can_forget(team, token, headers):
    ana = team.caller("ana")
    record = ana.call("remember", kind="fact", text="The office closes at six.")["recordId"]
    session = f"/sessions/{team.ids['retry']}"
    for path in (
        f"{session}/forget",
        *(f"/records/{record}/{act}" for act in ("forget", "erase", "restore")),
    ):
        assert team.caller(token).http.post(path, headers=headers).status_code == 403
    assert ana.http.get(session).status_code == 200
    assert record in [found["recordId"] for found in ana.call("history")["records"]]


@pytest.mark.parametrize(("token", "headers"), [("ana", {}), ("viewer", OWN_PAGE)])
def test_only_a_writer_on_one_of_our_pages_can_correct_or_close(team, token, headers):
    ana = team.caller("ana")
    before = ana.call("history", kind="checkpoint")["records"]
    for act in ("correct", "strike", "settle", "close"):
        path = f"/records/{before[0]['recordId']}/{act}"
        assert team.caller(token).http.post(path, data={"text": "No."}, headers=headers).status_code == 403
    assert ana.call("history", kind="checkpoint")["records"] == before


def test_a_browser_that_sends_only_an_origin_can_forget_and_is_redirected_relatively(team):
    ana = team.caller("ana", Origin=team.url)
    assert ana.http.post(f"/sessions/{team.ids['slip']}/forget").status_code == 200
    assert ana.http.get(f"/sessions/{team.ids['slip']}").status_code == 404
    record = ana.call("remember", kind="fact", text="Lunch is at noon.")["recordId"]
    response = ana.http.post(f"/records/{record}/forget")
    assert (response.status_code, response.headers["location"]) == (303, f"/records/{record}")
    assert team.caller("ben").http.get(f"/records/{record}").status_code == 404


def test_a_preference_is_on_nobody_else_s_pages(team):
    record = team.caller("ana").call(
        "remember", kind="preference", project=WIDGET, text="I like tabs, never spaces."
    )
    paths = [f"/records/{record['recordId']}", "/records", "/shared/records", "/search?q=like+tabs", "/"]
    for path in paths:
        assert "never spaces" in team.caller("ana").http.get(path).text, path
        assert "never spaces" not in team.caller("root").http.get(path).text, path


def test_what_i_shared_lists_only_my_own(team):
    bens = {link.split("/")[2] for link in links(team.caller("ben").http.get("/shared"), "/sessions/")}
    assert bens == {team.ids["hostile"], team.ids["bens"]}
    assert links(team.caller("viewer").http.get("/shared"), "/sessions/") == []
    assert "Ship from CI" not in team.caller("ana").http.get("/shared/records").text


def test_huge_entries_make_a_bounded_page_that_links_to_their_whole_text(team):
    http = team.caller("viewer").http
    response = http.get(f"/sessions/{team.ids['huge']}?seq=1")
    assert len(response.content) < 2 << 20
    whole = http.get(links(response, f"/sessions/{team.ids['huge']}/text")[0])
    assert whole.headers["content-type"] == "text/plain; charset=utf-8"
    assert whole.text == HUGE_TEXT


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"branch": "signing"}, {"bens"}),
        ({"file": "retry.py"}, {"retry"}),
        ({"until": "2026-03-04", "repository": "widget"}, {"bens"}),
        ({"source": "codex"}, set()),
        ({"roles": ["tool_call", "thinking"]}, set()),
        ({"roles": "user,assistant", "includeSubagents": "False"}, {"retry", "bens"}),
    ],
)
def test_search_takes_the_tool_s_filters(team, filters, expected):
    response = team.caller("viewer").http.get("/search", params={"q": "webhook"} | filters)
    assert response.status_code == 200
    found = {
        link.split("/")[2].partition("?")[0] for link in links(response, "/sessions/") if "seq" not in link
    }
    assert found == {team.ids[name] for name in expected}


def test_an_empty_brain_shows_how_to_connect_at_its_public_address(serve):
    server = serve(public_hosts="brain.example.ts.net", allowed_repositories=f"{WIDGET},x.test/a/*")
    page = html.unescape(server.caller("ana").http.get("/").text)
    assert "empty so far" in page
    assert "claude mcp add --transport http --scope user brain https://brain.example.ts.net/mcp" in page
    assert (
        f"brain-sync --endpoint https://brain.example.ts.net/mcp --repository {WIDGET} --repository 'x.test/a/*'"
        in page
    )
    assert 'uv tool install --reinstall "https://brain.example.ts.net/install/brain_sync-' in page
    assert "--bearer-token-env-var BRAIN_TOKEN" in page


def test_a_personal_brain_pages_through_its_owner_s_sessions_folders_and_records(
    serve, database_url, tmp_path
):
    server = serve(mode="personal", auth_mode="none", allowed_repositories="", database_url=database_url)
    owner, laptop = server.caller(), Laptop(tmp_path / "laptop")
    assert "http://localhost:9000/mcp" in owner.http.get("/", headers={"Host": "localhost:9000"}).text
    folder = laptop.checkout("notes & <drafts> #1?", origin=None)
    for number in range(35):
        laptop.chat(f"Errand {number}", "Done.", cwd=folder)
        owner.call("remember", kind="fact", text=f"Shelf {number} holds box {number}.")
    laptop.publish(server, "--machine", "attic")

    for path in ("/shared", "/shared/records"):
        first = owner.http.get(path)
        both = [first, owner.http.get(links(first, f"{path}?cursor")[0])]
        assert len({link for page in both for link in links(page, "/") if link.endswith("/forget")}) == 35
    (address,) = links(owner.http.get("/repositories"), "/repository?")
    assert httpx.URL(address).params["name"] == f"local:{folder}"
    assert "<h1>notes &amp; &lt;drafts&gt; #1?</h1>" in owner.http.get(address).text
    assert "/sync/upload" in owner.http.get("/admin").text

    assert "<code>attic</code>" in owner.http.get("/connect").text
    (server.data / "machine").write_text("attic")  # as `brain local` leaves it
    assert "There is nothing to do" in (page := owner.http.get("/connect").text)
    assert "--machine" not in page
