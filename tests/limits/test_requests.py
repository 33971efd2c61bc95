"""A request that is too large, too deep, too slow or too frequent is refused, and the limit is named."""

import json
import select
from contextlib import ExitStack, suppress

import pytest

from brain_sync.format import protocol
from tests.support.servers import WIDGET, ServerProcess, ToolError
from tests.support.uploads import archive, upload, upload_headers
from tests.support.waiting import eventually
from tests.support.wire import Wire

MIB = 1 << 20
JSON = {"Content-Type": "application/json", "Accept": "application/json"}
QUESTIONS = [protocol.MISSING_SESSIONS, protocol.MISSING_BODIES, protocol.FINISHED, protocol.FORGET]


def trickle(wire, drop=b"a"):
    """Keep a byte coming until the server answers or hangs up."""
    for _ in range(600):
        if select.select([wire.socket], [], [], 0.1)[0]:
            return
        with suppress(ConnectionError):
            wire.socket.sendall(drop)
    pytest.fail("the server waited for ever")


def hung_up(wire):
    try:
        return wire.socket.recv(1) == b""
    except ConnectionResetError:
        return True


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(
    ("path", "mebibytes", "named"),
    [("/mcp", 2, "1 MiB (BRAIN_MAX_REQUEST_BYTES)"), (protocol.MISSING_BODIES, 17, "16 MiB")],
)
def test_an_oversized_request_is_refused(usual, path, mebibytes, named, chunked):
    blocks = [b" " * MIB] * mebibytes
    content = iter(blocks) if chunked else b"".join(blocks)
    response = usual.caller("ana").http.post(path, content=content, headers=JSON)
    assert (response.status_code, named in response.text) == (413, True)


def test_a_request_at_the_limit_is_served(usual):
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}).encode().ljust(MIB)
    assert usual.caller("ana").http.post("/mcp", content=request, headers=JSON).json()["result"]["tools"]


@pytest.mark.parametrize("length", [(10 << 30) + 1, 2**64 - 1])
@pytest.mark.parametrize(("path", "named"), [("/mcp", "1 MiB"), (protocol.UPLOAD, "10 GiB")])
def test_a_huge_declared_length_is_refused_unread_and_audited(usual, path, named, length):
    root = usual.caller("root")
    with Wire(usual) as wire:
        wire.head(path, upload_headers(b"") | {"Content-Length": length}, token="ben")
        status, text = wire.reply()
    assert (status, named in text) == (413, True)

    def audited():
        latest = root.call("admin_requests", actor="ben@example.com", limit=1)["requests"]
        return latest and latest[0]["name"] == path and latest[0]["requestBytes"] > 10 << 30

    eventually(audited)


def test_an_upload_of_unknown_length_is_refused(usual):
    data = archive({"chunked": ["text"]})
    digest = {protocol.DIGEST_HEADER: upload_headers(data)[protocol.DIGEST_HEADER]}
    response = usual.caller("ana").http.post(protocol.UPLOAD, content=iter([data]), headers=digest)
    assert (response.status_code, "Content-Length" in response.text) == (400, True)


@pytest.mark.parametrize("path", ["/mcp", *QUESTIONS])
@pytest.mark.parametrize("depth", [150, 900, 100_000])
def test_deep_nesting_is_an_error_of_the_caller_s(usual, path, depth):
    nest = "[" * depth + "]" * depth
    call = f'{{"name":"search","arguments":{{"query":{nest}}},"_meta":{{"a":{nest}}}}}'
    body = f'{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{call}}}'
    response = usual.caller("ana").http.post(path, content=body, headers=JSON)
    assert response.status_code == 400 or "Expected `str`" in response.text, response.text


@pytest.mark.parametrize("path", ["/mcp", *QUESTIONS])
@pytest.mark.parametrize("body", [b"", b"\xff\xfe", b"null", b"[]", b'{"a":' + b"9" * 5000 + b"}"], ids=len)
def test_a_malformed_body_is_an_error_of_the_caller_s(usual, path, body):
    assert usual.caller("ana").http.post(path, content=body, headers=JSON).status_code == 400


def test_a_question_about_too_many_texts_is_refused(usual):
    digests = ["0" * 64] * (protocol.MAX_ASKED + 1)
    response = usual.caller("ana").http.post(protocol.MISSING_BODIES, json={"digests": digests})
    assert (response.status_code, str(protocol.MAX_ASKED) in response.text) == (400, True)


@pytest.mark.parametrize(
    ("path", "headers"),
    [("/mcp", {"Long": "a" * 66_000}), ("/mcp", {f"H{n}": "" for n in range(9_000)}), ("/" * 66_000, {})],
    ids=["one header", "many headers", "the address"],
)
def test_oversized_headers_are_refused(usual, path, headers):
    with Wire(usual) as wire:
        wire.head(path, headers)
        status, text = wire.reply()
    assert (status, "64 KiB (BRAIN_MAX_HEADER_BYTES)" in text) == (431, True)


def test_endless_trailers_end_the_connection(usual):
    with Wire(usual) as wire:
        wire.head("/mcp", {"Transfer-Encoding": "chunked"}, then=b"0\r\nTrailer: ")
        with pytest.raises(ConnectionError):
            wire.socket.sendall(b"a" * (64 * MIB))


def test_a_trailer_is_not_a_header(usual):
    with Wire(usual) as wire:
        trailer = b"0\r\nAuthorization: Bearer root\r\n\r\n"
        wire.head(protocol.FORGET, {"Transfer-Encoding": "chunked"}, token="", then=trailer)
        assert wire.reply()[0] == 403


def test_slow_headers_are_cut_off(strict):
    with Wire(strict) as wire:
        wire.socket.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert wire.reply()[0] == 200
        wire.socket.sendall(b"GET /healthz HTTP/1.1\r\nSlow: ")
        trickle(wire)
        status, text = wire.reply()
    assert (status, "1 s (BRAIN_IDLE_TIMEOUT_SECONDS)" in text) == (408, True)


def test_silent_connections_hold_nobody_up_and_are_closed(strict):
    with ExitStack() as stack:
        silent = [stack.enter_context(Wire(strict)) for _ in range(200)]
        assert strict.caller("ana").call("access")
        assert all(map(hung_up, silent))


@pytest.mark.parametrize("path", ["/mcp", protocol.UPLOAD])
def test_a_slow_body_is_refused_and_its_connection_closed(strict, path):
    with Wire(strict) as wire:
        wire.head(path, upload_headers(bytes(100_000)))
        trickle(wire)
        assert "1 s (BRAIN_IDLE_TIMEOUT_SECONDS)" in wire.reply()[1]
        trickle(wire)
        assert hung_up(wire)
    assert not list((strict.data / "uploads").iterdir())


def test_pending_uploads_are_limited_for_each_person_until_they_end(usual):
    ana, data = usual.caller("ana"), archive({"pending": ["text"]})
    with Wire(usual) as wire:
        wire.head(protocol.UPLOAD, upload_headers(b"") | {"Content-Length": 10 << 30})
        eventually(lambda: list((usual.data / "uploads").iterdir()))
        response = upload(ana, data)
        assert (response.status_code, "10 GiB (BRAIN_MAX_PENDING_BYTES)" in response.text) == (413, True)
        assert upload(usual.caller("ben"), data).is_success
    eventually(lambda: upload(ana, data).is_success)


def test_a_record_is_limited_to_64_kib(usual):
    ana, text = usual.caller("ana"), "word " * 13_107
    assert ana.call("note_progress", project=WIDGET, text=text + "x")["outcome"] == "stored"
    before = ana.call("stats")["records"]
    with pytest.raises(ToolError, match=r"64 KiB \(BRAIN_MAX_RECORD_BYTES\)"):
        ana.call("note_progress", project=WIDGET, text=text + "é")
    with pytest.raises(ToolError, match="BRAIN_MAX_RECORD_BYTES"):
        ana.call("checkpoint", project=WIDGET, task="many", failed=[f"{n:0700}" for n in range(100)])
    with pytest.raises(ToolError, match="BRAIN_MAX_LIST_ITEMS"):
        ana.call("checkpoint", project=WIDGET, task="many", failed=[str(n) for n in range(201)])
    assert ana.call("stats")["records"] == before


@pytest.mark.parametrize(
    ("tool", "name"),
    [("search", "query"), ("recall", "query"), ("context", "task"), ("before_you_try", "approach")],
)
def test_a_query_is_limited_to_10_000_characters(usual, tool, name):
    ana, longest = usual.caller("ana"), " ".join(f"w{number}" for number in range(3_000))[:10_000]
    assert ana.call(tool, **{name: longest})
    with pytest.raises(ToolError, match=r"10,000 characters \(BRAIN_MAX_QUERY_CHARS\)"):
        ana.call(tool, **{name: longest + "x"})


def test_the_audit_keeps_only_its_latest_records(strict):
    root = strict.caller("root")
    for number in range(30):
        root.search(f"query{number}")
    kept = root.call("admin_requests", limit=100)["requests"]
    assert len(kept) == 20
    assert "query29" in [request.get("query") for request in kept]


class TestBehindTailscale:
    CAPABILITY = "example.com/cap/brain"

    @pytest.fixture(scope="class")
    @classmethod
    def tight(cls, tmp_path_factory):
        settings = {"rate_limit_per_minute": 5, "search_timeout_seconds": 1e-9}
        settings |= {"auth_mode": "tailscale", "tailscale_app_capability": cls.CAPABILITY}
        with ServerProcess(tmp_path_factory.mktemp("tight"), **settings) as server:
            yield server

    def test_one_caller_over_the_rate_limit_holds_up_nobody_else(self, tight):
        eager = tight.caller(Tailscale_User_Login="eager@example.com")
        responses = [eager.http.get(protocol.HELLO) for _ in range(10)]
        assert [response.status_code for response in responses[:5]] == [200] * 5
        refused = next(response for response in responses if response.status_code == 429)
        assert "5 requests a minute (BRAIN_RATE_LIMIT_PER_MINUTE)" in refused.text
        assert 1 <= int(refused.headers["Retry-After"]) <= 12
        assert tight.caller(Tailscale_User_Login="calm@example.com").call("access")

    def test_a_search_stops_at_its_time_limit(self, tight):
        with pytest.raises(ToolError, match="BRAIN_SEARCH_TIMEOUT_SECONDS"):
            tight.caller(Tailscale_User_Login="ana@example.com").search("anything")

    @pytest.mark.parametrize("opening", ["[", '{"a":'])
    def test_a_deeply_nested_grant_is_refused(self, tight, opening):
        caller = tight.caller(Tailscale_App_Capabilities=f'{{"{self.CAPABILITY}":{opening * 12_000}')
        response = caller.http.get(protocol.HELLO)
        assert (response.status_code, "malformed" in response.text) == (403, True)
