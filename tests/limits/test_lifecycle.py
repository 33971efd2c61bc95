"""What an admin sees of the process: its log, its metrics, how it stops and when it will not start."""

import asyncio
import json
import socket
import sqlite3
from contextlib import closing, suppress

import httpx
import pytest
import uvicorn
from starlette.responses import Response

from brain_server.access.connections import BoundedServer, bounded_protocol
from brain_server.settings import load_settings
from brain_sync.format import protocol
from tests.support.processes import children, running
from tests.support.servers import WIDGET, Server, ServerProcess, ToolError
from tests.support.uploads import archive, pack, session, upload, upload_headers
from tests.support.waiting import eventually
from tests.support.wire import Wire

PRIVATE = "zanzibar"


def test_the_log_is_json_lines_with_no_text_or_token_even_at_debug(serve):
    server = serve(ServerProcess, log_level="debug")
    ana = server.caller("ana")
    assert upload(ana, archive({"chat": [f"about {PRIVATE}"]}, title=PRIVATE)).is_success
    upload(ana, pack([session(PRIVATE, [PRIVATE], repository=PRIVATE)], []))
    ana.call("note_progress", project=WIDGET, text=PRIVATE)
    ana.search(PRIVATE)
    for method, params in [
        ("tools/call", {"name": PRIVATE}),
        ("tools/call", {"name": [PRIVATE]}),
        (PRIVATE, {}),
    ]:
        with suppress(ToolError):
            ana.rpc(method, params)
    for path in ("/mcp", protocol.FORGET, f"/{PRIVATE}", f"/search?q={PRIVATE}"):
        ana.http.get(path)
        ana.http.post(path, json={"jsonrpc": "2.0", "method": f"notifications/{PRIVATE}", PRIVATE: PRIVATE})
    server.caller(PRIVATE).http.get(protocol.HELLO)
    server.stop()
    lines = [json.loads(line) for line in server.log.read_text().splitlines()]
    assert {"search", protocol.UPLOAD} <= {line["message"] for line in lines}
    assert PRIVATE not in server.log.read_text()


def test_metrics_are_for_admins(usual):
    statuses = [usual.caller(token).http.get("/metrics").status_code for token in ("", "viewer", "ana")]
    assert statuses == [403, 403, 403]
    metrics = usual.caller("root").http.get("/metrics").text
    assert 'brain_requests_total{name="/metrics",outcome="refused"}' in metrics
    assert "brain_index_lag" in metrics


def test_sigterm_finishes_the_request_under_way_and_leaves_no_process(serve):
    server, data = serve(ServerProcess), archive({"chat": ["sent during shutdown"]})
    family = children(server.process.pid)

    def stopped_listening():
        with suppress(httpx.TransportError):
            return not server.caller().http.get("/healthz")
        return True

    with Wire(server) as wire:
        wire.head(protocol.UPLOAD, upload_headers(data), then=data[:100])
        eventually(lambda: list((server.data / "uploads").iterdir()))
        server.process.terminate()
        eventually(stopped_listening)
        wire.socket.sendall(data[100:])
        assert wire.reply()[0] == 200
    assert server.process.wait(60) == 0
    assert family
    eventually(lambda: not any(map(running, family)))
    assert {json.loads(line)["level"] for line in server.log.read_text().splitlines()} == {"info"}
    with closing(sqlite3.connect(server.data / "brain.sqlite")) as database:
        assert database.execute("SELECT uuid FROM sessions").fetchall() == [("chat",)]


@pytest.mark.parametrize("turns", range(6))
def test_a_connection_that_arrives_as_the_server_stops_does_not_hold_it_up(turns):
    """The event loop takes a few turns to set a connection up, and the stop may come in any of them."""
    http = bounded_protocol(load_settings(_env_file=None))
    config = uvicorn.Config(
        Response(), http=http, lifespan="off", log_config=None, timeout_graceful_shutdown=1
    )
    server = BoundedServer(config)

    async def connections_left(listener):
        config.load()
        server.lifespan = config.lifespan_class(config)
        await server.startup([listener])
        with socket.create_connection(listener.getsockname()):
            for _ in range(turns):
                await asyncio.sleep(0)
            await server.shutdown()
            return len(server.server_state.connections)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert asyncio.run(connections_left(listener)) == 0


def test_a_second_server_on_one_folder_is_refused_and_disturbs_nothing(usual, tmp_path):
    data = archive({"undisturbed": ["text"]})
    with Wire(usual) as wire:
        wire.head(protocol.UPLOAD, upload_headers(data), then=data[:100])
        done = Server(tmp_path, data_dir=usual.data).command("serve")
        wire.socket.sendall(data[100:])
        assert wire.reply()[0] == 200
    assert done.returncode == 1
    assert f"Another Brain is using {usual.data}" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_folder_from_a_newer_version_is_refused_and_left_alone(tmp_path):
    server = Server(tmp_path)
    server.data.mkdir()
    with closing(sqlite3.connect(server.data / "brain.sqlite")) as database:
        database.executescript("CREATE TABLE alembic_version AS SELECT '9999' AS version_num")
        before = list(database.iterdump())
        done = server.command("serve")
        assert list(database.iterdump()) == before
    assert done.returncode == 1
    assert "written by a newer Brain" in done.stderr
    assert "Traceback" not in done.stderr
