"""Real coding agents, between a scripted model and a real Brain."""

import json
import re

import pytest

from tests.real_clients.clients import ClaudeCode, Codex, Copilot, Gemini, OpenCode, OpenCode2, Pi
from tests.real_clients.model import Model
from tests.support.laptops import Laptop
from tests.support.servers import WIDGET, Server, program

CLIENTS = [ClaudeCode, Codex, Gemini, OpenCode, Copilot, Pi, OpenCode2]
LINE = "WARM_SECONDS = 47  # the gateway gives up at 50"
HINT = re.compile(r"(?:<|&lt;)brain-hint.*?/brain-hint")
# Its complaint has no such word as "error", so only the client's exit status tells a hook that it failed.
LINT = """\
[ -e .installed ] && echo "No problems" && exit 0
echo "quiver: this project lacks the executable thrum" >&2
exit 126
"""


def name_of(kind):
    return kind.__name__.lower()


@pytest.fixture(scope="module")
def brain(tmp_path_factory):
    """Reached over HTTP, as it needs no token."""
    settings = {"auth_mode": "none", "allowed_repositories": "github.com/acme/*"}
    with Server(tmp_path_factory.mktemp("brain"), **settings) as server:
        yield server


def wired(kind, brain, home, token="", options=()):
    client = kind(Laptop(home, token))
    client.prepare()
    options = ["--yes", "--host", kind.host, "--hook-wait", 55, *options]
    done = client.laptop.run("setup", "--endpoint", brain.url, *options)
    assert done.returncode == 0, done.stdout + done.stderr
    return client


@pytest.mark.parametrize("kind", CLIENTS, ids=name_of)
def test_a_client_is_briefed_calls_tools_and_has_its_transcript_published(brain, tmp_path, kind):
    project = f"github.com/acme/{name_of(kind)}"
    caller = brain.caller()
    client = wired(kind, brain, tmp_path)
    caller.call(
        "checkpoint", project=project, branch="main", task="Ship the export", next="Tag the medlar release"
    )
    caller.call("note_progress", project=project, branch="other", text="The quince cache needs warming")
    folder = client.laptop.checkout("api", f"https://{project}")
    calls = [client.writing(folder / "cache.py", LINE)]
    if kind.has_mcp:
        calls += [
            client.calling("search", {"query": "quince", "repository": project}),
            client.calling("checkpoint", {"project": project, "task": "Warm it", "failed": ["A sloe timer"]}),
        ]
    model = client.converse(folder, "Why is the cache cold?", calls, "The cache is warm now.")

    assert {prompt.count("Tag the medlar release") for prompt in model.prompts} == {1}
    assert not any("medlar" in aside for aside in model.asides)  # or it could end up in a title
    assert (folder / "cache.py").read_text() == f"{LINE}\n", model.results
    if kind.has_mcp:
        assert "needs warming" in model.results[1]
        saved = caller.call("history", project=project)["records"][0]
        assert "A sloe timer" in saved["text"]
        assert saved["recordId"] in model.results[2]
    doctor = client.laptop.run("doctor").stdout
    assert "Hook at start: worked" in doctor, doctor

    client.laptop.publish(brain, "--repository", project)
    (session,) = caller.sessions(repository=project)
    assert session["source"] == kind.source
    entries = caller.call("read_session", sessionId=session["sessionId"])["entries"]
    said = [(entry["role"], entry["text"]) for entry in entries]
    assert said == [("user", "Why is the cache cold?"), ("assistant", "The cache is warm now.")]
    assert "Why is the cache cold?" in client.laptop.run("why", "cache.py:1", "--json", cwd=folder).stdout
    stored = "\n".join(caller.texts(session))
    assert ("checkpoint" in stored) == kind.has_mcp
    assert not any(words in stored for words in ("medlar", "needs warming", "sloe"))  # Brain's own traffic


@pytest.mark.parametrize("kind", CLIENTS, ids=name_of)
def test_a_client_gets_a_hint_at_each_moment_and_the_remedy_that_another_client_found(brain, tmp_path, kind):
    project = f"github.com/acme/hinted-{name_of(kind)}"

    def checkout(client):
        folder = client.laptop.checkout("api", f"https://{project}")
        (folder / "lint.sh").write_text(LINT)
        (folder / "install.sh").write_text("touch .installed; echo Done\n")
        (folder / "limits.py").write_text("CAP = 5\n")
        return folder

    finder = wired(CLIENTS[CLIENTS.index(kind) - 1], brain, tmp_path / "finder")
    commands = ["sh lint.sh", "sh install.sh --frozen-lockfile", "sh lint.sh"]
    finder.converse(checkout(finder), "Lint it", list(map(finder.running, commands)), "It is clean.")
    finder.laptop.publish(brain, "--repository", project)
    client = wired(kind, brain, tmp_path / "next", options=["--repository", project, "--no-schedule"])
    folder = checkout(client)
    for task, failed, files in [
        ("Fix webhook timeouts", "Raising the connection pool size only moved the webhook stall", []),
        ("Lift the cap", "A cap of fifty exhausted the yew quota", ["limits.py"]),
    ]:
        brain.caller().call("checkpoint", project=project, task=task, failed=[failed], files=files, done=True)

    calls = [client.running("sh lint.sh"), client.reading(folder / "limits.py")]
    prompt = "Raise the connection pool size to stop the webhook stall"
    model = client.converse(folder, prompt, calls, "I will try something else.")

    hints = [" ".join(HINT.findall(request)) for request in model.prompts[-3:]]
    heard = [[words in text for words in ("only moved", "frozen-lockfile", "yew quota")] for text in hints]
    assert heard == [[True, False, False], [True, True, False], [True, True, True]], hints
    client.laptop.publish(brain, "--repository", project)
    stored = "\n".join(brain.caller().texts(brain.caller().sessions(repository=project)[0]))
    assert "lacks the executable" in stored
    assert not any(words in stored for words in ("only moved", "frozen-lockfile", "yew quota"))


def test_work_is_handed_from_client_to_client_and_person_to_person(serve, tmp_path):
    """With tokens, so that each goes through the bridge."""
    brain = serve()
    people = ["ana", "ben"]
    handed = None
    for number, kind in enumerate(kind for kind in CLIENTS if kind.has_mcp):
        client = wired(kind, brain, tmp_path / name_of(kind), people[number % 2])
        colleague = f"{people[1 - number % 2]}@example.com"
        handoff = {
            "project": f"git@{WIDGET.replace('/', ':', 1)}.git",
            "branch": "main",
            "task": "Speed up the thumbnails",
            "next": f"Carry on where {name_of(kind)} stopped",
            "handoffTo": colleague,
        }
        calls = [client.calling("checkpoint", handoff)]
        model = client.converse(client.laptop.checkout(), "Carry on", calls, "Handed over.")
        assert "stored" in model.results[0].lower()
        if handed:
            assert handed["next"] in model.prompts[0]
            assert colleague in model.prompts[0]
        handed = handoff


@pytest.mark.parametrize("kind", [ClaudeCode, Codex], ids=name_of)
def test_the_longest_briefing_reaches_the_model_whole(brain, tmp_path, kind):
    project, client = f"github.com/acme/long-{kind.host}", wired(kind, brain, tmp_path)
    failed = [f"第{number}次尝试：" + "扩大连接池没有解决问题。" * 20 for number in range(40)]
    brain.caller().call("checkpoint", project=project, branch="main", task="修复超时", failed=failed)
    folder = client.laptop.checkout("api", f"https://{project}")
    hook = client.laptop.run("hook", "--via", kind.host, "--wait", 55, cwd=folder)
    said = json.loads(hook.stdout)["hookSpecificOutput"]["additionalContext"]
    (prompt,) = client.converse(folder, "Hello", [], "Hello to you.").prompts
    assert prompt.count("扩大") == said.count("扩大") > 100
    assert "</brain-briefing>" in prompt


def test_the_claude_code_plugin_is_valid_and_brings_the_tools_and_hooks(brain, tmp_path, pytestconfig):
    client = ClaudeCode(Laptop(tmp_path))
    client.server = "plugin_brain_brain"
    root = pytestconfig.rootpath
    project = "github.com/acme/plugged"
    with Model([], "") as model:
        for command in (
            ["validate", root / "plugin"],
            ["marketplace", "add", root],
            ["install", "brain@brain", "--config", f"url={brain.url}/mcp"],
        ):
            client.run(["plugin", *command], model, tmp_path)
    # The plugin has no --hook-wait, and a client that is starting can keep the hook from its deadline.
    patient = tmp_path / ".local" / "bin" / "brain-sync"
    patient.parent.mkdir(parents=True, exist_ok=True)
    patient.write_text(f'#!/bin/sh\nexec {program("brain-sync")} "$@" --wait 4.5\n')
    patient.chmod(0o755)
    client.laptop.run("setup", "--yes", "--endpoint", brain.url, "--repository", project, "--no-schedule")
    folder = client.laptop.checkout("api", f"https://{project}")
    (folder / "limits.py").write_text("CAP = 5\n")
    failed = ["A cap of fifty exhausted the yew quota"]
    brain.caller().call(
        "checkpoint", project=project, task="Cap", failed=failed, files=["limits.py"], done=True
    )

    calls = [
        client.calling("note_progress", {"project": project, "text": "Plugged in"}),
        client.reading(folder / "limits.py"),
    ]
    model = client.converse(folder, "Hello", calls, "Hello to you.")
    assert "before-you-try" in model.prompts[0]
    assert "yew quota" in " ".join(HINT.findall(model.prompts[-1]))
    assert brain.caller().call("history", project=project)["records"][0]["text"] == "Plugged in"
