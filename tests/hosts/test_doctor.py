import json

import pytest

from brain_sync.format.repositories import PROBE
from tests.support.waiting import free_port


@pytest.fixture
def doctor(cli, brain, me):
    def run(url=brain.url):
        done = cli("doctor", "--json", "--endpoint", url)
        report = json.loads(done.out)
        assert report["ok"] == (done.code == 0)
        return {check["name"]: f"{check['status']}: {check['detail']}" for check in report["checks"]}

    return run


def test_the_round_trip_passes_and_erases_leftovers_too(doctor, brain):
    brain.caller("ana").call("checkpoint", project=PROBE, task="left by an interrupted run")
    checks = doctor()
    assert all(checks[name].startswith("ok") for name in ("handshake", "identity", "checkpoint", "resume"))
    assert checks["clean-up"] == "ok: erased 2 test records"
    assert "interrupted" not in str(brain.caller("ana").call("history", project=PROBE))
    assert doctor()["clean-up"] == "ok: erased 1 test record"


def test_a_reader_writes_nothing(doctor, monkeypatch):
    monkeypatch.setenv("BRAIN_TOKEN", "viewer")
    checks = doctor()
    assert [checks[name].split(":")[0] for name in ("checkpoint", "resume")] == ["skipped", "ok"]


def test_each_way_of_not_connecting_is_explained(doctor, brain, monkeypatch):
    assert "Cannot reach" in doctor(f"http://127.0.0.1:{free_port()}")["handshake"]
    assert doctor(f"{brain.url}/elsewhere")["handshake"].startswith("failed")
    monkeypatch.delenv("BRAIN_TOKEN")
    assert "needs a token" in doctor()["handshake"]


def test_an_agent_is_vouched_for_only_once_it_has_run_its_hooks(doctor, cli, brain, me):
    setup = ["setup", "--yes", "--endpoint", brain.url, "--host", "opencode"]
    hook = ["hook", "--via", "opencode", "--wait", 50]
    cli(*setup)
    assert doctor()["OpenCode"].startswith("untested")
    me.run(*hook)
    assert doctor()["OpenCode"].startswith("ok: has the server and plugin. Hook at start: worked")
    me.token = "wrong"
    me.run(*hook)
    assert doctor()["OpenCode"].startswith("warning: has the server and plugin. Hook at start: failed")
    cli(*setup, "--hook-wait", 3)
    assert doctor()["OpenCode"].startswith("untested")


def test_cursor_s_run_of_claude_code_s_hook_vouches_for_cursor_alone(doctor, cli, brain, me):
    cli("setup", "--yes", "--endpoint", brain.url, "--host", "claude-code,cursor")
    me.run("hook", "--via", "claude-code", "--wait", 50, stdin='{"workspace_roots": []}')
    checks = doctor()
    assert [checks[name].split(":")[0] for name in ("Claude Code", "Cursor")] == ["untested", "ok"]


def test_broken_wiring_and_a_stopped_timer_are_found(doctor, cli, brain, home, programs):
    programs.mock("systemctl")
    (home / ".cursor").mkdir()
    assert doctor()["Cursor"].startswith("warning")
    cli("setup", "--yes", "--endpoint", brain.url, "--repository", "github.com/acme/ill")
    checks = doctor()
    assert all(checks[name].startswith("ok") for name in ("hints", "timer", "publishing"))
    hooks = home / ".cursor" / "hooks.json"
    hooks.write_text(hooks.read_text().replace("postToolUseFailure", "stop"))
    assert "has no postToolUseFailure hook" in doctor()["Cursor"]
    cli("setup", "--yes", "--endpoint", brain.url)
    hooks.write_text(hooks.read_text().replace("/brain-sync hook", "/gone/brain-sync hook"))
    programs.mock("systemctl", "echo inactive; exit 3")
    checks = doctor()
    assert "is gone" in checks["Cursor"]
    assert "not running" in checks["timer"]
