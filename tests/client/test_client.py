import inspect
import subprocess
import sys
import typing
from datetime import UTC, datetime

import msgspec
import pytest

from brain_server.api.mcp import TOOLS
from brain_sync import Client
from brain_sync.client.connection import Connection
from brain_sync.config import editing_config
from brain_sync.endpoint import Endpoint
from brain_sync.format import errors
from brain_sync.format.replies import Receipt
from tests.support.laptops import Laptop
from tests.support.servers import WIDGET, Server
from tests.support.waiting import free_port

_OWN_ARGUMENTS = {"self", "recorded_at", "exclude_session"}


@pytest.fixture(scope="module")
def brain(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("brain")) as server:
        yield server


def test_there_is_a_method_for_each_tool_and_no_other():
    assert {name for name in dir(Client) if not name.startswith("_")} == {*TOOLS, "close", "endpoint"}


@pytest.mark.parametrize("tool", TOOLS.values(), ids=TOOLS)
def test_a_method_has_its_tool_s_arguments_defaults_and_reply(tool):
    method = getattr(Client, tool.name)
    parameters, fields = inspect.signature(method).parameters, msgspec.structs.fields(tool.arguments)
    assert set(parameters) | _OWN_ARGUMENTS == {field.name for field in fields} | _OWN_ARGUMENTS
    assert typing.get_type_hints(method)["return"] is tool.reply
    for field in fields:
        default = parameters[field.name].default
        assert (default is inspect.Parameter.empty) == field.required
        assert field.required or default in (None, (), field.default)


def test_every_tool_answers_in_its_type(brain, tmp_path):
    laptop = Laptop(tmp_path, "root")
    laptop.chat("Why do webhooks stall?", "They share a pool.")
    laptop.publish(brain)
    with Client(brain.url, token="root") as client:
        (found,) = client.search("webhooks stall", max_hits_per_session=1).sessions
        assert client.read_session(found.session_id, around=0).entries[1].text == "They share a pool."
        assert client.browse(since=datetime(2020, 1, 1, tzinfo=UTC)).sessions[0].uuid == found.uuid
        client.checkpoint(WIDGET, "Fix the stall", decisions=["Own pool"], files=["pool.py"], branch="x")
        client.note_progress(WIDGET, "A bigger pool did not work", branch="x")
        fact = client.remember("Staging runs in Oslo", recorded_at=datetime(2020, 1, 2, tzinfo=UTC))
        assert "Fix the stall" in client.resume(WIDGET, branch="x", exclude_session=found.uuid).markdown
        assert "Oslo" in client.recall("where does staging run").markdown
        assert "Oslo" in client.context("move staging out of Oslo").markdown
        assert "bigger pool" in client.before_you_try("a bigger pool").markdown
        assert "Own pool" in client.why("pool.py", project=WIDGET).markdown
        assert client.blame("pool.py", "POOL_SIZE = 12", project=WIDGET).runs == []
        assert "Fix the stall" in client.digest(WIDGET).markdown
        assert "Oslo" in client.about("Oslo").markdown
        assert "bigger pool" in client.manual(WIDGET).markdown
        assert "webhooks stall" in client.distill(WIDGET).markdown
        lesson = client.remember(
            "Webhooks share a pool.", session_id=found.session_id, quote="They share a pool"
        )
        assert client.forget(record_id=lesson.record_id, erase=True).outcome == "forgotten"
        hint = client.hint(WIDGET, file="pool.py", branch="x")
        assert "Own pool" in hint.markdown
        assert "Own pool" not in client.hint(WIDGET, file="pool.py", branch="x", told=hint.cited).markdown
        assert client.history(person="nobody@example.com").records == []
        assert client.history(kind="fact").records[0].recorded_at.startswith("2020-01-02")
        assert client.forget(record_id=fact.record_id).outcome == "forgotten"
        assert client.stats().sessions == 1
        assert client.admin_requests(actor="nobody").requests == []
        assert client.admin_request_stats(actor="nobody").total == 0


@pytest.mark.parametrize(
    ("token", "call", "error"),
    [
        ("viewer", lambda client: client.remember("x"), errors.RefusedError),
        ("wrong", lambda client: client.access(), errors.RefusedError),
        ("ana", lambda client: client.read_session("0123456789"), errors.NotFoundError),
        ("ana", lambda client: client.remember("x", kind="rumour"), errors.InvalidError),
        ("ana", lambda client: client.search("x" * 10_001), errors.LimitError),
    ],
)
def test_a_failure_raises_its_own_class(brain, token, call, error):
    with Client(brain.url, token=token) as client, pytest.raises(error):
        call(client)


def test_a_reply_of_another_shape_says_where_the_matching_version_is(brain):
    with Connection(Endpoint(brain.url, "ana")) as connection, pytest.raises(errors.OutdatedError) as raised:
        connection.call("access", {}, Receipt)
    assert f"{brain.url}/connect" in str(raised.value)


def test_a_server_that_is_down_is_unavailable():
    with Client(f"http://127.0.0.1:{free_port()}") as client, pytest.raises(errors.UnavailableError):
        client.access()


def test_endpoint_and_token_come_from_the_environment_and_then_from_setup(brain, monkeypatch):
    with editing_config() as config:
        config.endpoint, config.tokens = f"{brain.url}/mcp", {f"{brain.url}/mcp": "ana"}
    with Client() as client:
        assert client.access().actor == "ana@example.com"
    monkeypatch.setenv("BRAIN_TOKEN", "ben")
    with Client() as client:
        assert client.access().actor == "ben@example.com"


def test_the_example_hands_a_task_over(brain, pytestconfig, ana):
    command = [sys.executable, pytestconfig.rootpath / "examples" / "handoff.py", WIDGET, brain.url]
    output = subprocess.check_output(command, env=ana.environment, text=True)
    assert "Decode images in strips" in output
    assert "tried already" in output
