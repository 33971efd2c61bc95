"""The recorder, between a scripted Desktop and a scripted Codex."""

import os
import signal
import stat
import subprocess
import sys

import pytest

from brain_sync.sources.base import Touch
from tests.sources.stores import jsonl, read_all, read_one

RECORDER = [sys.executable, "-m", "brain_sync.sidechat"]
# For each line that it receives it sends the next file of its script, and it keeps what it received.
CODEX = """\
import os, sys
from pathlib import Path

here = Path(__file__).parent
if "app-server" not in sys.argv:
    sys.exit(print(sys.argv, os.environ.get("CODEX_CLI_PATH")))
print("starting", file=sys.stderr)
with (here / "received").open("wb") as received:
    for number, line in enumerate(sys.stdin.buffer):
        received.write(line)
        sys.stdout.buffer.write((here / f"answer{number}").read_bytes())
        sys.stdout.flush()
sys.exit(7)
"""


def fork(**params):
    request = {"threadId": "main", "ephemeral": True, "excludeTurns": True, **params}
    answer = {"id": 7, "result": {"thread": {"id": "side"}, "cwd": "/w/app", "model": "gpt"}}
    # The server's own request has the same id, and is no answer.
    return {"id": 7, "method": "thread/fork", "params": request}, [{"id": 7, "method": "ask"}, answer]


def notice(method, thread="side", **params):
    return {"method": method, "params": {"threadId": thread, "turnId": "t1", **params}}


def completed(kind, thread="side", **item):
    return notice("item/completed", thread, item={"type": kind, "id": kind, **item})


def turn(*answers, **params):
    content = [{"type": "text", "text": "Why é?"}]
    return notice("turn/start", input=content, **params), [
        completed("userMessage", content=content),
        *answers,
    ]


@pytest.fixture(autouse=True)
def codex(tmp_path, monkeypatch):
    path = tmp_path / "codex"
    path.write_text(f"#!{sys.executable}\n{CODEX}")
    path.chmod(0o700)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / ".codex"))
    monkeypatch.setenv("CODEX_CLI_PATH", "the recorder")
    monkeypatch.setenv("BRAIN_CODEX_PATH", str(path))
    return path


@pytest.fixture
def recordings(tmp_path):
    return tmp_path / ".codex/attachments/sidechats"


@pytest.fixture
def play(tmp_path):
    """Send each request and await its answers, checking that every byte crosses unchanged."""

    def run(*script, command=RECORDER, end_with=None):
        for number, (_, answers) in enumerate(script):
            (tmp_path / f"answer{number}").write_bytes(jsonl(*answers))
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen([*command, "-c", "k=v", "app-server"], **pipes) as process:
            for request, answers in script:
                process.stdin.write(jsonl(request))
                process.stdin.flush()
                assert process.stdout.read(len(jsonl(*answers))) == jsonl(*answers)
            if end_with:
                process.send_signal(end_with)
                return process.wait(30)
            rest, errors = process.communicate(timeout=30)
        assert (rest, process.returncode) == (b"", 7)
        assert (tmp_path / "received").read_bytes() == jsonl(*(request for request, _ in script))
        return errors.decode()

    return run


def test_a_side_chat_is_recorded_privately_and_read_as_a_fork(play, recordings):
    errors = play(
        fork(),
        (notice("thread/inject_items", items=["Side conversation boundary."]), [{"id": 8}]),
        turn(
            completed("agentMessage", "main", text="In the main thread"),
            completed("reasoning", summary=["Hm"]),
            completed("commandExecution", command="ls", aggregatedOutput="a.py"),
            completed("fileChange", changes=[{"path": "a.py"}], status="completed"),
            completed("mcpToolCall", server="brain", tool="search", result={"content": ["Found"]}),
            notice("item/agentMessage/delta", itemId="agentMessage", delta="Bec"),
            completed("agentMessage", text="Because"),
        ),
    )
    read = read_one()
    assert (read.chat.uuid, read.chat.cwd, read.chat.forked_from, read.chat.is_subagent) == (
        "side",
        "/w/app",
        "main",
        False,
    )
    assert read.said == [
        ("user", "Why é?"),
        ("thinking", "Hm"),
        ("tool_call", "commandExecution\ncommand: ls"),
        ("tool_result", "a.py"),
        ("tool_call", "fileChange\nchanges:\n  path: a.py"),
        ("tool_result", ""),
        ("tool_call", "mcp__brain__search"),
        ("tool_result", "Found"),
        ("assistant", "Because"),
    ]
    assert (read.touches, errors) == ([Touch("/w/app/a.py", True)], "starting\n")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (recordings, *recordings.iterdir())] == [
        0o700,
        0o600,
    ]


def test_each_prompt_is_kept_once_whether_or_not_codex_echoes_it(play):
    unanswered = notice("turn/steer", input=[{"type": "text", "text": "Stop"}]), [{"id": 9}]
    play(fork(), turn(notice("turn/completed")), turn(), unanswered)
    assert read_one().texts("user") == ["Why é?", "Why é?", "Stop"]


def test_a_reply_that_never_completes_is_kept_from_its_pieces(play):
    pieces = [notice("item/agentMessage/delta", itemId="m", delta=text) for text in ("Be", "cause of ghp_ha")]
    play(fork(), turn(*pieces))
    assert read_one().texts("assistant") == ["Because of"]


@pytest.mark.parametrize(
    "script",
    [
        [fork(ephemeral=False), turn()],
        [fork(threadSource="thread_description"), turn()],
        [fork(), turn(outputSchema={"type": "object"})],
        [(fork()[0], [{"id": 7, "error": {}}]), turn()],
        [fork(), (notice("thread/unsubscribe"), [{"id": 9}]), turn()],
    ],
)
def test_nothing_but_an_open_side_chat_is_recorded(play, recordings, script):
    play(*script)
    assert not recordings.exists()


def test_bytes_that_are_not_the_protocol_pass_and_recording_goes_on(play):
    noise = [b"\xff\x00 not json\r\n", b"[]\n", b"x" * 300_000 + b"\n", notice("item/completed", item=3)]
    play(fork(), (b"\xfe\r\n", noise), turn(b"no newline"))
    assert read_one().said == [("user", "Why é?")]


def test_a_failure_to_record_is_reported_once_and_disturbs_nothing(play, tmp_path):
    (tmp_path / ".codex").write_text("a file where the folder should be")
    assert play(fork(), turn(), turn()).count("could not record") == 1
    assert read_all() == {}


def test_a_threads_id_cannot_choose_where_it_is_saved(play, tmp_path):
    answer = {"id": 7, "result": {"thread": {"id": "../outside"}}}
    play((fork()[0], [answer, completed("agentMessage", "../outside", text="Hello")]))
    assert not list(tmp_path.rglob("*.jsonl"))


def test_a_signal_reaches_codex_and_ends_the_recorder_the_same_way(play):
    assert play(fork(), turn(), end_with=signal.SIGTERM) == -signal.SIGTERM
    assert read_one().said == [("user", "Why é?")]


def test_other_commands_run_the_real_cli_by_its_real_path(codex, tmp_path, monkeypatch):
    (tmp_path / "link").symlink_to(codex)
    monkeypatch.setenv("BRAIN_CODEX_PATH", str(tmp_path / "link"))
    assert (
        subprocess.check_output([*RECORDER, "--version"], text=True) == f"{[str(codex), '--version']} None\n"
    )


def test_the_installed_launcher_records_with_no_package_and_refuses_to_be_its_own_codex(
    play, tmp_path, monkeypatch
):
    launcher = tmp_path / ".codex/brain-sidechat/codex"
    assert str(launcher) in subprocess.check_output([*RECORDER, "--install-hook"], text=True)
    monkeypatch.delenv("BRAIN_CODEX_PATH")
    play(fork(), turn(), command=[launcher])
    assert read_one().said == [("user", "Why é?")]

    environment = {**os.environ, "BRAIN_CODEX_PATH": str(launcher)}
    refused = subprocess.run([*RECORDER, "app-server"], env=environment, capture_output=True, text=True)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert refused.stderr.endswith("Set BRAIN_CODEX_PATH to its path.\n")


def test_help_names_the_option():
    assert "--install-hook" in subprocess.check_output([*RECORDER, "--help"], text=True)
