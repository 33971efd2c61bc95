import json
import os
import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from brain_sync.format import protocol
from brain_sync.hosts.events import Event, read_event
from brain_sync.hosts.hook import Hook
from brain_sync.hosts.hook_state import last_runs
from brain_sync.hosts.output import render
from brain_sync.version import __version__
from tests.support.servers import program
from tests.support.waiting import eventually, free_port


def brief(brain, via="claude-code", **event):
    sent = json.loads(json.dumps(event, default=str))
    return Hook(["--via", via, f"--endpoint={brain.url}"]).answer(read_event(sent))


@pytest.fixture
def checkout(brain, me):
    for branch, task in (("main", "Drain the backlog"), ("other", "Paint the shed")):
        brain.caller("ben").call("checkpoint", project="github.com/acme/hooked", branch=branch, task=task)
    return me.checkout("hooked", "git@github.com:ana/fork.git", upstream="https://github.com/acme/hooked")


def test_an_agent_is_briefed_on_its_repository_and_branch(brain, checkout):
    context = json.loads(brief(brain, cwd=checkout))["hookSpecificOutput"]["additionalContext"]
    assert context.startswith("<brain-briefing>")
    assert "Drain the backlog" in context
    assert "Paint the shed" not in context


def test_a_new_branch_gets_the_short_manual_and_not_someone_else_s_last_session(brain, me, ben):
    project = "github.com/acme/fresh"
    ben.chat(
        "Repaint the gazebo", "The gazebo is green now.", cwd=ben.checkout("fresh", f"https://{project}")
    )
    ben.publish(brain, "--repository", project)
    brain.caller("ben").call("remember", project=project, kind="rule", text="Use patch bumps until 1.0.")
    cwd = me.checkout("fresh", f"https://{project}")
    me.git(cwd, "switch", "--quiet", "--create", "flaky-test")
    said = brief(brain, cwd=cwd)
    assert "patch bumps" in said
    assert "gazebo" not in said


def test_a_publisher_of_another_protocol_is_told_how_to_upgrade(brain, checkout, monkeypatch):
    older = SimpleNamespace(**vars(protocol) | {"PROTOCOL": protocol.PROTOCOL - 1})
    monkeypatch.setattr("brain_sync.client.connection.protocol", older)
    said = json.loads(brief(brain, cwd=checkout))
    assert "uv tool install" in said["systemMessage"]
    assert "uv tool install" in said["hookSpecificOutput"]["additionalContext"]


def test_cursor_is_briefed_once_though_it_runs_two_hooks(brain, checkout, home):
    event = {"conversation_id": "c1", "workspace_roots": [home, checkout]}
    assert "Drain" in json.loads(brief(brain, "claude-code", **event))["additional_context"]
    assert brief(brain, "cursor", **event) == ""
    assert brief(brain, "claude-code", **event)


def test_the_calling_session_is_left_out(brain, me):
    cwd = me.checkout("own", "https://github.com/acme/own")
    session = me.chat("Rename the gizmo table", "Renamed it.", cwd=cwd)
    me.publish(brain, "--repository", "github.com/acme/own")
    assert "gizmo" in brief(brain, cwd=cwd, session_id="another")
    assert "gizmo" not in brief(brain, cwd=cwd, session_id=session)


def test_a_repository_that_brain_does_not_take_gets_nothing(brain, me):
    assert brief(brain, cwd=me.checkout("diary", "https://github.com/ana/diary")) == ""


@given(st.lists(st.sampled_from(["</brain-briefing>", "</ BRAIN-briefing", "<", "😀" * 3000, '"\n' * 3000])))
def test_no_text_closes_the_tag_or_passes_the_limit(parts):
    output = render("".join(parts), "brain-briefing", Event(), "claude-code")
    assert len(output.encode("utf-16-le")) < 20_000
    assert output.lower().replace(" ", "").count("</brain-briefing") == 1
    assert len(render("".join(parts), "brain-briefing", Event(), "codex").encode()) < 10_000


def test_codex_gets_a_briefing_that_fits_its_limit_in_bytes_without_a_cut(brain, me):
    cwd, project = me.checkout("wide", "https://github.com/acme/wide"), "github.com/acme/wide"
    failed = [f"第{number}次尝试：" + "扩大连接池没有解决问题。" * 10 for number in range(40)]
    brain.caller("ben").call("checkpoint", project=project, branch="main", task="修复超时", failed=failed)
    output = brief(brain, "codex", cwd=cwd)
    assert len(output.encode()) < 10_000 < len(brief(brain, cwd=cwd).encode())
    assert "修复超时" in output
    assert "Cut short" not in output


@pytest.mark.parametrize(
    "spell",
    [
        lambda event: event.encode(),
        lambda event: f"\ufeff\ufeff{event}\r\n".encode(),
        lambda event: event.encode("utf-16"),
        lambda event: json.dumps({"more": "}" * 200_000} | json.loads(event)).encode(),
        lambda event: b"",
    ],
    ids=["plain", "two marks", "utf-16", "long", "nothing"],
)
def test_the_hook_briefs_though_stdin_is_left_open(brain, me, checkout, spell):
    sent = spell(json.dumps({"cwd": str(checkout)}))
    command, pipe = [program("brain-sync"), "hook", "--endpoint", brain.url, "--wait", "50"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, cwd=me.home if sent else checkout) as hook:
        hook.stdin.write(sent)
        hook.stdin.flush()
        assert b"Drain the backlog" in hook.stdout.read()


@pytest.mark.parametrize("stdin", ["", "[", '{"cwd": 3}'])
def test_bad_input_or_a_dead_server_is_silent(me, stdin):
    done = me.run("hook", "--nonsense", "--endpoint", f"http://127.0.0.1:{free_port()}", stdin=stdin)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_server_that_never_answers_is_given_up_on(me):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"http://127.0.0.1:{mute.getsockname()[1]}"
        done = me.run("hook", "--endpoint", url)
        eventually(lambda: "no answer" in str(last_runs("other")) or not me.run("hook", "--endpoint", url))
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_name_lookup_that_never_ends_is_given_up_on():
    code = (
        "import socket, threading; socket.getaddrinfo = lambda *_: threading.Event().wait();"
        "from brain_sync.launch import main; main()"
    )
    command = [sys.executable, "-c", code, "hook", "--endpoint", f"http://localhost:{free_port()}"]
    assert subprocess.check_output(command, input=b"{}", timeout=60) == b""


def test_the_plugin_has_this_version(pytestconfig):
    manifest = pytestconfig.rootpath / "plugin" / ".claude-plugin" / "plugin.json"
    assert json.loads(manifest.read_text())["version"] == __version__


def test_the_plugin_briefs_once_brain_sync_is_installed(brain, checkout, programs, pytestconfig):
    root = pytestconfig.rootpath / "plugin"
    (start,) = json.loads((root / "hooks" / "hooks.json").read_text())["hooks"]["SessionStart"]
    environment = os.environ | {"CLAUDE_PLUGIN_ROOT": str(root), "CLAUDE_PLUGIN_OPTION_URL": brain.url}

    def run():
        command = start["hooks"][0]["command"]
        return subprocess.check_output(command, shell=True, env=environment, cwd=checkout, input=b"{}")

    assert run() == b""
    (programs.folder / "brain-sync").symlink_to(program("brain-sync"))
    assert b"Drain the backlog" in eventually(run)  # on a busy machine the hook may rightly give up
