"""With its models on disk, a server asks nothing of the outside, whatever its libraries would like."""

import socketserver
import threading

import pytest

from tests.support.servers import ServerProcess
from tests.support.waiting import eventually


@pytest.fixture
def asked_of_proxy(monkeypatch):
    """The first line of each request that reaches a proxy on loopback, which forwards nothing."""
    requests = []

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            requests.append(self.rfile.readline())

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever).start()
        for name in ("http_proxy", "https_proxy", "all_proxy"):
            for spelling in (name, name.upper()):
                monkeypatch.setenv(spelling, f"http://127.0.0.1:{proxy.server_address[1]}")
        for spelling in ("no_proxy", "NO_PROXY"):
            monkeypatch.setenv(spelling, "127.0.0.1")
        yield requests
        proxy.shutdown()


def test_no_library_reports_to_its_maker(
    asked_of_proxy, tmp_path, home, ana, model, sentence_model, monkeypatch
):
    for name in ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY"):
        monkeypatch.delenv(name, raising=False)  # the server must see to these itself
    ana.chat("Why does the queue stall?", "A worker holds the lock while it sleeps.")
    with ServerProcess(tmp_path / "server", embedding_model=model, sentence_model=sentence_model) as server:
        ana.publish(server)
        ben = server.caller("ben")
        eventually(lambda: not ben.call("stats")["refineLag"], 120)
        assert ben.search("what blocks the jobs?")
    assert asked_of_proxy == []
    assert [path for path in home.rglob("*") if path.is_file()] == []  # such as onnxruntime's device id
