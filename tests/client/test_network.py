"""Proxies and certificates, against servers that the tests start on loopback."""

import http.server
import os
import select
import shutil
import socket
import socketserver
import ssl
import subprocess
import threading

import pytest

from brain_sync import Client
from brain_sync.client.connection import Connection
from brain_sync.client.network import proxy_for
from brain_sync.endpoint import Endpoint
from brain_sync.format.errors import InvalidError, RefusedError, UnavailableError
from tests.support.servers import Server


@pytest.fixture(autouse=True)
def _no_proxy_of_this_machine(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="module")
def brain(tmp_path_factory):
    settings = {"auth_mode": "trusted-header", "public_hosts": "brain.invalid"}
    with Server(tmp_path_factory.mktemp("brain"), **settings) as server:
        yield server


class _Proxy(socketserver.BaseRequestHandler):
    """Speaks SOCKS 5 or HTTP, and takes every caller to the one Brain."""

    def handle(self):
        first = self.request.recv(65536)
        if first[0] == 5:
            self.request.sendall(b"\x05\x00")
            self.server.asked.append(self.request.recv(65536))
            self.request.sendall(b"\x05\x00\x00\x01" + bytes(6))
            first = self.request.recv(65536)
        else:
            self.server.asked.append(first)
        with socket.create_connection(("127.0.0.1", self.server.brain_port)) as brain:
            brain.sendall(first.replace(b"\r\n", b"\r\nX-Brain-Principal: ana\r\n", 1))
            other = {brain: self.request, self.request: brain}
            while data := (source := select.select(other, [], [])[0][0]).recv(65536):
                other[source].sendall(data)


@pytest.fixture
def proxy(brain):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Proxy) as server:
        server.asked, server.brain_port = [], brain.settings["port"]
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("scheme", ["socks5://", "socks5h://", "http://", ""])
def test_a_call_goes_through_the_proxy_that_the_environment_names(proxy, monkeypatch, scheme):
    monkeypatch.setenv("ALL_PROXY", f"{scheme}127.0.0.1:{proxy.server_address[1]}")
    monkeypatch.setenv("NO_PROXY", "fd7a:115c:a1e0::/48,[::1],[::1]:80,*.example.com,<local>")
    with Client("http://brain.invalid") as client:
        assert client.access().actor == "ana"
    assert b"brain.invalid" in proxy.asked[0]


def test_a_proxy_never_sees_local_traffic(brain, proxy, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"127.0.0.1:{proxy.server_address[1]}")
    with Client(brain.url) as client, pytest.raises(RefusedError):
        client.access()
    assert not proxy.asked


def test_a_proxy_that_fails_is_named_without_its_password(brain, monkeypatch):
    address = f"127.0.0.1:{brain.settings['port']}"  # which speaks no SOCKS
    monkeypatch.setenv("https_proxy", f"socks5://ana:ses%40me@{address}")
    with Client("https://brain.invalid") as client, pytest.raises(UnavailableError) as raised:
        client.access()
    assert f"through the proxy socks5://{address}:" in str(raised.value)


@pytest.mark.parametrize("setting", ["socks4://ana:sesame@proxy", "http://proxy:port"])
def test_a_proxy_that_cannot_be_used_is_explained(monkeypatch, setting):
    monkeypatch.setenv("ALL_PROXY", setting)
    with pytest.raises(InvalidError, match="NO_PROXY") as raised:
        proxy_for("https://brain.invalid/mcp")
    assert "sesame" not in str(raised.value)


@pytest.mark.parametrize(
    ("host", "exceptions", "is_direct"),
    [
        ("brain.example.ts.net", ".ts.net", True),
        ("brain.example.ts.net", "a, *.TS.net", True),
        ("brain.example.ts.net:8788", "a, ts.net:8788", True),
        ("brain.example.ts.net", "a,*", True),
        ("brain.example.ts.net", "s.net,ts.net:80,10.0.0.0/8,.,", False),
        ("100.64.1.2:8788", "100.64.0.0/10", True),
        ("100.128.1.2", "100.64.0.0/10,::/0", False),
        ("[fd7a:115c:a1e0::9]", "fd7a:115c:a1e0::/48", True),
        ("[fd7a:115c:a1e0::9]", "fd7a:115c:a1e0:0::9", True),
        ("[fd7a:115c:a1e0::9]:8788", "[fd7a:115c:a1e0::9]:8788", True),
        ("[fd7b::9]", "fd7a:115c:a1e0::/48,[::1]", False),
    ],
)
def test_no_proxy_takes_domains_ports_addresses_and_ranges(monkeypatch, host, exceptions, is_direct):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.invalid:3128")
    monkeypatch.setenv("NO_PROXY", exceptions)
    assert (proxy_for(f"https://{host}/mcp") is None) == is_direct


def test_a_socks_proxy_that_says_nothing_is_given_up_on(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{mute.getsockname()[1]}")
        with Client("https://brain.invalid", timeout=0.2) as client, pytest.raises(UnavailableError):
            client.access()


def test_a_reply_that_trickles_for_ever_is_given_up_on():
    def trickle(server):
        with server.accept()[0] as caller:
            caller.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 999999\r\n\r\n")
            while not given_up.wait(0.02):
                caller.sendall(b" ")

    given_up = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=trickle, args=[server], daemon=True).start()
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        with Client(url, timeout=0.3) as client, pytest.raises(UnavailableError):
            client.access()
        given_up.set()


class _Moved(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(307)
        self.send_header("Location", "/elsewhere")
        self.end_headers()


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_https_needs_a_trusted_certificate_and_follows_no_redirect(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    making = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(["openssl", *making.split(), *names], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with http.server.HTTPServer(("127.0.0.1", 0), _Moved) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=lambda: [server.handle_request() for _ in range(2)], daemon=True).start()
        endpoint = Endpoint(f"https://127.0.0.1:{server.server_port}", "sesame")
        with Connection(endpoint) as connection, pytest.raises(UnavailableError, match="CERTIFICATE"):
            connection.send("GET", "/")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        with Connection(endpoint) as connection, pytest.raises(InvalidError, match="answered 307"):
            connection.request("GET", "/", dict)
