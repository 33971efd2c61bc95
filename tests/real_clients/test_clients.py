"""Claude Code, Codex, Gemini CLI and OpenCode themselves, between a scripted model and a real Brain."""

import json

import pytest

from tests.real_clients.clients import ClaudeCode, Codex, Gemini, OpenCode
from tests.real_clients.model import Call, Model
from tests.support.laptops import Laptop
from tests.support.servers import WIDGET, Server

CLIENTS = [ClaudeCode, Codex, Gemini, OpenCode]
LINE = "WARM_SECONDS = 47  # the gateway gives up at 50"


@pytest.fixture(scope="module")
def brain(tmp_path_factory):
    """Reached over HTTP, as it needs no token."""
    settings = {"auth_mode": "none", "allowed_repositories": "github.com/acme/*"}
    with Server(tmp_path_factory.mktemp("brain"), **settings) as server:
        yield server


def wired(kind, brain, home, token=""):
    client = kind(Laptop(home, token))
    client.prepare()
    done = client.laptop.run(
        "setup", "--yes", "--host", kind.host, "--endpoint", brain.url, "--hook-wait", 55
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return client


@pytest.mark.parametrize("kind", CLIENTS, ids=lambda kind: kind.host)
def test_a_client_is_briefed_calls_tools_and_has_its_transcript_published(brain, tmp_path, kind):
    project, caller = f"github.com/acme/{kind.host}", brain.caller()
    client = wired(kind, brain, tmp_path)
    caller.call(
        "checkpoint", project=project, branch="main", task="Ship the export", next="Tag the medlar release"
    )
    caller.call("note_progress", project=project, branch="other", text="The quince cache needs warming")
    folder = client.laptop.checkout("api", f"https://{project}")
    calls = [
        client.writing(folder / "cache.py", LINE),
        Call("brain:search", {"query": "quince", "repository": project}),
        Call("brain:checkpoint", {"project": project, "task": "Warm the cache", "failed": ["A sloe timer"]}),
    ]
    model = client.converse(folder, "Why is the cache cold?", calls, "The cache is warm now.")

    assert {prompt.count("Tag the medlar release") for prompt in model.prompts} == {1}
    assert not any("medlar" in aside for aside in model.asides)  # or it could end up in a title
    assert (folder / "cache.py").read_text() == f"{LINE}\n", model.results
    assert "needs warming" in model.results["brain:search"]
    saved = caller.call("history", project=project)["records"][0]
    assert "A sloe timer" in saved["text"]
    assert saved["recordId"] in model.results["brain:checkpoint"]

    client.laptop.publish(brain, "--repository", project)
    (session,) = caller.sessions(repository=project)
    assert session["source"] == kind.source
    entries = caller.call("read_session", sessionId=session["sessionId"])["entries"]
    said = [(entry["role"], entry["text"]) for entry in entries]
    assert said == [("user", "Why is the cache cold?"), ("assistant", "The cache is warm now.")]
    assert "Why is the cache cold?" in client.laptop.run("why", "cache.py:1", "--json", cwd=folder).stdout
    stored = "\n".join(caller.texts(session))
    assert "checkpoint" in stored
    assert not any(words in stored for words in ("medlar", "needs warming", "sloe"))  # Brain's own traffic


def test_work_is_handed_from_client_to_client_and_person_to_person(serve, tmp_path):
    """With tokens, so that each goes through the bridge."""
    brain, people, handed = serve(), ["ana", "ben", "ana", "ben", "ana"], None
    for number, kind in enumerate(CLIENTS):
        client = wired(kind, brain, tmp_path / kind.host, people[number])
        handoff = {
            "project": f"git@{WIDGET.replace('/', ':', 1)}.git",
            "branch": "main",
            "task": "Speed up the thumbnails",
            "next": f"Carry on where {kind.host} stopped",
            "handoffTo": f"{people[number + 1]}@example.com",
        }
        calls = [Call("brain:checkpoint", handoff)]
        model = client.converse(client.laptop.checkout(), "Carry on", calls, "Handed over.")
        assert "stored" in model.results["brain:checkpoint"].lower()
        if handed:
            assert handed["next"] in model.prompts[0]
            assert f"{people[number - 1]}@example.com" in model.prompts[0]
        handed = handoff


@pytest.mark.parametrize("kind", [ClaudeCode, Codex], ids=lambda kind: kind.host)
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


def test_the_claude_code_plugin_is_valid_and_brings_the_tools(brain, tmp_path, pytestconfig):
    client, root, project = ClaudeCode(Laptop(tmp_path)), pytestconfig.rootpath, "github.com/acme/plugged"
    client.server = "plugin_brain_brain"
    with Model([], "") as model:
        for command in (
            ["validate", root / "plugin"],
            ["marketplace", "add", root],
            ["install", "brain@brain", "--config", f"url={brain.url}/mcp"],
        ):
            client.run(["plugin", *command], model, tmp_path)
    calls = [Call("brain:note_progress", {"project": project, "text": "Plugged in"})]
    model = client.converse(client.laptop.checkout(), "Hello", calls, "Hello to you.")
    assert "before-you-try" in model.prompts[0]
    assert [record["text"] for record in brain.caller().call("history", project=project)["records"]] == [
        "Plugged in"
    ]
