import json

import pytest

from brain_server.api.mcp import TOOLS
from brain_sync.format import protocol
from tests.support.secrets import TOKEN
from tests.support.servers import WIDGET, ToolError

ROUTES = [
    ("GET", "/"),
    ("GET", "/search?q=x"),
    ("GET", "/metrics"),
    ("GET", "/no-such-page"),
    ("POST", "/mcp"),
    ("GET", protocol.HELLO),
    *(
        ("POST", path)
        for path in (protocol.UPLOAD, protocol.MISSING_SESSIONS, protocol.MISSING_BODIES, protocol.FORGET)
    ),
]


def test_every_route_but_the_health_check_needs_an_identity(serve):
    server = serve()
    stranger, misdirected = server.caller().http, server.caller("root", Host="evil.example").http
    for method, path in ROUTES:
        assert stranger.request(method, path).status_code == 403, path
        assert misdirected.request(method, path).status_code == 403, path
    assert stranger.get("/healthz").status_code == 200
    assert stranger.get("/.well-known/oauth-protected-resource").status_code == 404
    assert server.caller("ana").http.get("/mcp").status_code == 405
    assert server.caller("viewer").http.post(protocol.UPLOAD, content=b"x").status_code == 403


def test_tokens_are_made_and_revoked_without_a_restart(serve):
    server = serve(auth_mode="token")
    secret = server.command("token", "create", "Cy@example.com", "--access", "read").stdout.strip()
    assert server.caller(secret).call("access")["actor"] == "cy@example.com"
    [listed] = json.loads(server.command("token", "list", "--json").stdout)
    assert secret not in (server.data / "tokens.json").read_text()
    assert server.command("token", "revoke", listed["id"]).returncode == 0
    with pytest.raises(ToolError, match=r"403.*revoked"):
        server.caller(secret).call("access")


def test_the_audit_keeps_searches_and_refusals_but_no_record_or_secret(server):
    ana, root = server.caller("ana"), server.caller("root")
    ana.search(f"needle {TOKEN} " + "x " * 1500 + "tailword")
    ana.call("remember", text="The private launch date is in May.", project=WIDGET)
    with pytest.raises(ToolError, match="needs admin"):
        ana.call("admin_requests")
    server.caller("wrong").http.get("/")
    requests = list(root.pages("admin_requests", "requests", limit=2))
    seen = [(request["actor"].split("@")[0], request["name"], request["outcome"]) for request in requests]
    assert seen[-3:] == [
        ("ana", "admin_requests", "refused"),
        ("ana", "remember", "ok"),
        ("ana", "search", "ok"),
    ]
    assert ("anonymous", "other", "refused") in seen
    assert len(requests[-1]["query"]) == 2000
    assert not [word for word in (TOKEN, "tailword", "launch date") if word in json.dumps(requests)]
    counts = root.call("admin_request_stats", actor="Ana@example.com")
    assert (counts["total"], sum(row["failures"] for row in counts["requests"])) == (3, 1)


def test_the_audit_is_bounded(serve):
    server = serve(audit_max_records=5)
    for number in range(12):
        server.caller("ana").search(f"query {number}")
    kept = server.caller("root").call("admin_requests")["requests"]
    assert [request["query"] for request in kept] == [f"query {number}" for number in range(11, 6, -1)]


def test_a_known_caller_who_is_refused_connects_and_is_told_why(serve):
    server = serve(
        auth_mode="tailscale", tailscale_admin_users="root@example.com", tailscale_allowed_users="ben"
    )
    ana = server.caller(Tailscale_User_Login="ana@example.com")
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}
    assert ana.rpc("initialize", hello)["serverInfo"]["name"] == "brain"
    assert [tool["name"] for tool in ana.rpc("tools/list", {})["tools"]] == ["access"]
    for tool in TOOLS:
        with pytest.raises(ToolError, match=r"^ana@example.com is not in BRAIN_TAILSCALE_ALLOWED_USERS"):
            ana.call(tool)
    page = ana.http.get("/", headers={"Accept": "text/html"})
    assert (page.status_code, "Ask the admin" in page.text, "<form" in page.text) == (403, True, False)
    with pytest.raises(ToolError, match="HTTP 403"):
        server.caller().call("access")
    audit = server.caller(Tailscale_User_Login="root@example.com").call(
        "admin_requests", actor="ana@example.com"
    )
    assert {request["outcome"] for request in audit["requests"]} == {"refused"}
