"""`BRAIN_AUTH_MODE=account`, which `brain local` uses: only the account that runs the server gets in."""

import os
import socket
import subprocess
import sys

import pytest

from brain_server.access.accounts import Address, is_held_by_own_process, is_own_connection
from brain_sync.format import protocol
from tests.support.servers import WIDGET, ToolError

NOBODY = 65534
needs_root = pytest.mark.skipif(
    sys.platform != "linux" or os.geteuid() != 0, reason="acting as another account needs root on Linux"
)
each_way = pytest.mark.parametrize("is_own", [is_own_connection, is_held_by_own_process])


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        listening.settimeout(60)
        yield listening


def ends(accepted):
    return Address(*accepted.getpeername()), Address(*accepted.getsockname())


def as_nobody(server, path, *options):
    command = ["curl", "-q", "-s", "--noproxy", "*", "-w", "\n%{http_code}", *options, server.url + path]
    output = subprocess.run(command, user=NOBODY, cwd="/", capture_output=True, text=True, check=True).stdout
    body, _, status = output.rpartition("\n")
    return int(status), body


@each_way
def test_a_connection_is_ones_own_only_while_it_is_open(listener, is_own):
    with socket.create_connection(listener.getsockname()) as client, listener.accept()[0] as accepted:
        addresses = ends(accepted)
        assert is_own(*addresses)
        client.close()
        assert not is_own(*addresses)


@each_way
@pytest.mark.skipif(not socket.has_dualstack_ipv6(), reason="this machine has no IPv6")
def test_a_client_with_an_ipv6_socket_is_known_too(listener, is_own):
    with socket.socket(socket.AF_INET6) as client:
        client.connect(("::ffff:127.0.0.1", listener.getsockname()[1]))
        with listener.accept()[0] as accepted:
            assert is_own(*ends(accepted))


@each_way
def test_a_listener_on_the_client_s_port_does_not_vouch_for_it(listener, is_own):
    with socket.create_server(("127.0.0.1", 0)) as other:
        assert not is_own(Address(*other.getsockname()), Address(*listener.getsockname()))


@needs_root
@each_way
def test_another_account_s_connection_is_not_ones_own(listener, is_own):
    command = ["curl", "-q", "-s", "--noproxy", "*", f"http://127.0.0.1:{listener.getsockname()[1]}"]
    with subprocess.Popen(command, user=NOBODY, cwd="/"), listener.accept()[0] as accepted:
        assert not is_own(*ends(accepted))


def test_the_owner_needs_no_token_and_cannot_be_proxied(serve):
    server = serve(auth_mode="account")
    assert server.caller().call("access")["accessLevel"] == "admin"
    assert server.caller().http.get("/login", follow_redirects=True).url.path == "/"
    with pytest.raises(ToolError, match="refuses proxied requests"):
        server.caller(X_Forwarded_For="100.64.0.7").call("access")


@needs_root
def test_another_account_can_neither_read_nor_change_anything_without_a_token(serve):
    server = serve(auth_mode="account")
    record = server.caller().call("remember", text="The genet diary is private.", project=WIDGET)["recordId"]
    for path in ("/", "/records", f"/records/{record}", "/admin/audit", "/metrics", protocol.HELLO):
        status, body = as_nobody(server, path, "-H", "Accept: text/html")
        assert status == 403
        assert "genet" not in body
    for path in ("/mcp", f"/records/{record}/erase", protocol.FORGET, protocol.UPLOAD):
        assert as_nobody(server, path, "-d", "{}", "-H", f"Origin: {server.url}")[0] == 403
    assert "only the account that runs it" in as_nobody(server, "/mcp", "-d", "{}")[1]

    token = server.command("token", "create", "local", "--access", "admin").stdout.strip()
    status, body = as_nobody(server, "/records", "-H", f"Authorization: Bearer {token}")
    assert status == 200
    assert "genet" in body
