"""Through a real proxy that strips and sets headers as Tailscale Serve does, over TCP and the socket."""

import socket
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

from brain_sync.format import protocol
from tests.deployment.proxies import CAPABILITY, balancer, device, installed, like_serve
from tests.support.laptops import Laptop
from tests.support.servers import WIDGET, Caller, Server, ServerProcess, ToolError
from tests.support.uploads import archive, upload
from tests.support.waiting import eventually

HOST = "brain.example.ts.net"
DEVICES = {
    "member": device("member@example.com", "autogroup:member", name="=?utf-8?q?Zo=C3=AB?="),
    "writer": device("writer@example.com", "autogroup:member"),
    "admin": device("admin@example.com", "autogroup:member"),
    "ci": device("", "tag:ci"),
    "shared": device("guest@example.org", "autogroup:shared"),
    "tagged": device("", "tag:printer"),
    "funnel": device(funnel=True),
}
FORGED = {
    "Tailscale-User-Login": "admin@example.com",
    "Tailscale-App-Capabilities": f'{{"{CAPABILITY}": [{{"access": ["admin"], "actor": "forged"}}]}}',
}


@pytest.fixture(scope="module")
def sockets():
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        yield Path(folder)


@pytest.fixture(scope="module", params=["tcp", "socket"])
def tailnet(request, tmp_path_factory, sockets):
    installed("nginx")
    folder = tmp_path_factory.mktemp("tailnet")
    settings = {"auth_mode": "tailscale", "public_hosts": HOST}
    settings |= {"tailscale_app_capability": CAPABILITY, "tailscale_require_capability": True}
    if request.param == "socket":
        settings |= {"socket": sockets / "served.sock", "trusted_proxies": "socket"}
    with ServerProcess(folder, **settings) as server, like_serve(folder, server, DEVICES) as addresses:
        yield SimpleNamespace(server=server, addresses=addresses)


@pytest.fixture
def connect():
    with ExitStack() as stack:

        def caller(url, headers):
            client = httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False, verify=False)
            return Caller(stack.enter_context(client))

        yield caller


@pytest.fixture
def at(tailnet, connect):
    return lambda name, **headers: connect(tailnet.addresses[name], {"Host": HOST} | headers)


@pytest.mark.parametrize("forged", [{}, FORGED], ids=["honest", "forging"])
def test_each_device_gets_what_the_policy_grants_whatever_it_claims(at, forged):
    access = {name: at(name, **forged).call("access") for name in ("member", "writer", "admin", "ci")}
    assert [(reply["actor"], reply["accessLevel"]) for reply in access.values()] == [
        ("member@example.com", "read"),
        ("writer@example.com", "append"),
        ("admin@example.com", "admin"),
        ("workload:ci", "read"),
    ]
    assert access["member"]["name"] == "Zoë"
    for name in ("shared", "tagged", "funnel"):
        for path in ("/", protocol.HELLO):
            assert at(name, **forged).http.get(path).status_code == 403
        with pytest.raises(ToolError):
            at(name, **forged).call("browse")


def test_only_brain_s_own_host_and_origin_are_served(at):
    assert at("writer", Origin=f"https://{HOST}").call("access")
    assert at("writer", Origin="https://other.example.ts.net").http.post("/mcp").status_code == 403
    assert at("writer", Host="rebound.example.org").http.get(protocol.HELLO).status_code == 403


def test_a_laptop_publishes_through_it_and_a_teammate_finds_the_session(tailnet, at, tmp_path):
    laptop = Laptop(tmp_path)
    uuid = laptop.chat("Why does the exporter stall?", "The cursor is never closed.")
    done = laptop.run("--endpoint", tailnet.addresses["writer"], "--repository", WIDGET, "--yes")
    assert done.returncode == 0, done.stderr
    at("member").settle()
    (found,) = at("member").search("exporter")
    assert (found["uuid"], found["person"]) == (uuid, "writer@example.com")
    assert found["hits"][0]["url"].startswith(f"https://{HOST}/")


@pytest.mark.parametrize("tailnet", ["socket"], indirect=True)
def test_a_server_on_a_socket_has_no_tcp_listener_and_cannot_be_displaced(tailnet, at, tmp_path):
    settings = tailnet.server.settings
    with socket.socket() as probe, pytest.raises(ConnectionRefusedError):
        probe.connect(("127.0.0.1", settings["port"]))
    done = Server(tmp_path, socket=settings["socket"]).command("serve")
    assert (done.returncode, "BRAIN_SOCKET" in done.stderr) == (1, True)
    assert at("member").call("access")


def test_the_balancer_spreads_calls_and_outlives_a_server(postgres, sockets, tmp_path, connect):
    installed("haproxy")
    settings = {
        "database_url": postgres.new_database(),
        "auth_mode": "tailscale",
        "trusted_proxies": "socket",
    }
    servers = [
        ServerProcess(tmp_path / name, socket=sockets / f"{name}.sock", **settings)
        for name in ("brain", "brain2")
    ]
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        for server in servers:
            stack.callback(server.stop)
        list(pool.map(ServerProcess.start, servers))
        caller = connect(stack.enter_context(balancer(sockets)), {"Tailscale-User-Login": "ana@example.com"})
        assert upload(caller, archive({"chat": ["through the balancer"]})).is_success
        eventually(lambda: caller.sessions() and all('"browse"' in s.log.read_text() for s in servers))
        servers[0].kill()
        assert all(len(caller.sessions()) == 1 for _ in range(10))
        servers[1].kill()
        response = caller.http.get(protocol.HELLO)
        assert (response.status_code, "try again" in response.json()["error"]) == (503, True)
