"""Writes made while the server is out of reach."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from brain_sync.client import outbox
from brain_sync.client.connection import Connection
from brain_sync.client.servers import note_hello
from brain_sync.config import state_dir
from brain_sync.endpoint import Endpoint
from brain_sync.format.errors import UnavailableError

SECRET = "brain_token_" + "k3" * 22


@pytest.fixture
def project(brain, me, monkeypatch, tmp_path):
    name = f"github.com/acme/{tmp_path.name}"
    monkeypatch.chdir(me.checkout("fork", "https://github.com/ana/fork", upstream=f"https://{name}"))
    monkeypatch.setenv("BRAIN_MCP_URL", brain.url)
    return name


@pytest.fixture
def offline(cli, monkeypatch):
    def unreachable(*_, **__):
        raise UnavailableError("Cannot reach it.")

    def run(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(Connection, "send", unreachable)
            return cli(*arguments)

    return run


def deliver(brain):
    with Connection(Endpoint(brain.url, "ana")) as connection:
        return outbox.send_waiting(connection, connection.hello())


def history(brain, project):
    return brain.caller("ana").call("history", project=project)["records"][::-1]


def test_they_wait_redacted_and_arrive_once_in_order_with_their_own_times(brain, project, offline):
    assert "kept on this machine" in offline("note", f"The key was {SECRET}").out
    assert (
        json.loads(offline("checkpoint", "Warm the cache", "--failed", SECRET, "--json").out)["outcome"]
        == "kept"
    )
    assert not any(SECRET in path.read_text() for path in state_dir().rglob("*.json"))
    written = [write.at for write in outbox.waiting(f"{brain.url}/mcp")]
    with ThreadPoolExecutor() as pool:
        assert sum(delivery.sent for delivery in pool.map(deliver, [brain] * 3)) == 2
    records = history(brain, project)
    assert [(record["kind"], record["branch"]) for record in records] == [
        ("note", "main"),
        ("checkpoint", "main"),
    ]
    assert [record["recordedAt"] for record in records] == written
    assert not outbox.waiting(f"{brain.url}/mcp")


def test_status_shows_what_waits_until_a_sync_sends_it(brain, project, offline, cli):
    offline("note", "The sloe cache needs warming")
    assert "The sloe cache needs warming" in cli("status").out
    assert cli("--repository", project, "--dry-run").code == 0
    assert not history(brain, project)
    assert cli("--repository", project, "--yes").code == 0
    assert [record["text"] for record in history(brain, project)] == ["The sloe cache needs warming"]
    assert json.loads(cli("status", "--json").out)["waiting"] == []


def test_one_whose_receipt_was_lost_is_not_stored_twice(brain, project, offline):
    offline("note", "Once")
    (path,) = state_dir().glob("outbox/*/*.json")
    kept = path.read_bytes()
    deliver(brain)
    brain.caller("ana").call("note_progress", project=project, branch="main", text="Meanwhile")
    path.write_bytes(kept)
    deliver(brain)
    assert [record["text"] for record in history(brain, project)] == ["Once", "Meanwhile"]


def test_one_for_another_spelling_of_the_address_is_shown_and_sent(brain, project, offline, cli):
    offline("note", "Spelled out", "--endpoint", brain.url.replace("127.0.0.1", "LocalHost"))
    assert "Spelled out" in cli("status").out
    assert deliver(brain).sent == 1


def test_one_follows_its_brain_to_a_new_address_and_goes_to_no_other(brain, project, offline, cli, serve):
    other = serve(allowed_repositories="github.com/acme/*")
    with Connection(Endpoint(brain.url, "ana")) as connection:
        note_hello("https://old.invalid/mcp", connection.hello())
    offline("note", "Moved house", "--endpoint", "https://old.invalid")
    cli("setup", "--yes", "--endpoint", other.url)
    assert not deliver(other)
    assert deliver(brain).sent == 1


def test_setup_sends_on_one_for_an_address_that_never_answered(brain, project, offline, cli):
    offline("note", "Misaddressed", "--endpoint", "https://typo.invalid")
    assert not deliver(brain)
    assert "1 record kept for another address" in cli("setup", "--yes").out
    assert deliver(brain).sent == 1


def test_one_that_was_erased_does_not_return_with_a_replay(brain, project, offline):
    offline("note", "Said in haste")
    (path,) = state_dir().glob("outbox/*/*.json")
    kept = path.read_bytes()
    deliver(brain)
    brain.caller("ana").call("forget", recordId=history(brain, project)[0]["recordId"], erase=True)
    path.write_bytes(kept)
    assert deliver(brain).sent == 1
    assert not history(brain, project)


def test_a_later_write_takes_the_waiting_ones_with_it(brain, project, offline, cli):
    offline("note", "First")
    assert "Sent 1 record" in cli("note", "Second").err
    assert [record["text"] for record in history(brain, project)] == ["First", "Second"]


def test_one_that_is_refused_or_damaged_stays_and_holds_up_no_other(brain, project, offline):
    url = f"{brain.url}/mcp"
    offline("note", "Cut short")
    next(state_dir().glob("outbox/*/*.json")).write_text("{")
    offline("note", "Lost its way", "--repository", "github.com/other/place")
    offline("note", "Fine")
    outbox.keep(
        "https://another.invalid/mcp", outbox.Write("note_progress", {"project": project, "text": "No"})
    )
    assert deliver(brain) == outbox.Delivery(sent=1, refused=2)
    assert [record["text"] for record in history(brain, project)] == ["Fine"]
    damaged, refused, elsewhere = map(str, outbox.waiting(url))
    assert "damaged" in damaged
    assert "waits for https://another.invalid/mcp" in elsewhere
    assert all(words in refused for words in ("Lost its way", "github.com/other/place", "delete"))


def test_a_write_that_the_server_refuses_is_not_kept(brain, project, cli, monkeypatch):
    monkeypatch.setenv("BRAIN_TOKEN", "viewer")
    assert cli("note", "Hello").code == 1
    assert not outbox.waiting(f"{brain.url}/mcp")
