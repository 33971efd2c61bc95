"""Hints from a real Brain: what is said, how often, and what leaves the machine."""

import json
import socket

import pytest

from brain_sync.client.connection import Connection
from brain_sync.config import editing_config, state_dir
from brain_sync.format.errors import UnavailableError
from brain_sync.hosts.events import read_event
from brain_sync.hosts.hook import Hook
from brain_sync.hosts.hook_state import is_resting
from brain_sync.hosts.session_hints import CAPS
from tests.support.laptops import tool_turns
from tests.support.waiting import eventually

PROMPT = "Raise the connection pool size to stop the webhook stall"
DEAD_END = "Raising the connection pool size only moved the webhook stall"
ERROR = "Exit code 126\nQuiver error: Could not locate executable `thrum` in your project."
SECRET = "brain_token_" + "k3" * 22


class Agent:
    """Claude Code in a checkout, as far as its hooks can tell."""

    def __init__(self, url, project, folder):
        self.url = url
        self.project = project
        self.folder = folder
        self.session = "abcd-1"
        self.requests = []

    def fire(self, name, **fields):
        sent = {"hook_event_name": name, "session_id": self.session, "cwd": str(self.folder)} | fields
        output = Hook(["--via", "claude-code", "--endpoint", self.url]).answer(read_event(sent))
        return output and json.loads(output)["hookSpecificOutput"]["additionalContext"]

    def prompt(self, text=PROMPT, **fields):
        return self.fire("UserPromptSubmit", prompt=text, **fields)

    def fail(self, error=ERROR, command="pnpm build"):
        return self.fire("PostToolUseFailure", tool_name="Bash", tool_input={"command": command}, error=error)

    def read(self, path):
        return self.fire("PostToolUse", tool_name="Read", tool_input={"file_path": str(self.folder / path)})


@pytest.fixture
def agent(brain, me, tmp_path, monkeypatch):
    project = f"github.com/acme/{tmp_path.name}".lower()
    agent = Agent(f"{brain.url}/mcp", project, me.checkout("api", f"https://{project}"))
    brain.caller("ben").call(
        "checkpoint",
        project=project,
        task="Fix timeouts",
        failed=[DEAD_END],
        files=["src/pool.py"],
        done=True,
    )
    with editing_config() as config:
        config.hints[agent.url] = True
        config.agree(agent.url, [project])

    def noting(connection, method, path, **options):
        agent.requests.append(f"{path} {options.get('content')}")
        return send(connection, method, path, **options)

    send = Connection.send
    monkeypatch.setattr(Connection, "send", noting)
    return agent


def test_a_failure_gets_a_teammate_s_remedy_once_in_each_session(agent, brain, ben):
    runs = [
        ("pnpm lint", ERROR),
        ("pnpm install --frozen-lockfile", "Done in 4s"),
        ("pnpm lint", "No problems"),
    ]
    turns = [turn for command, output in runs for turn in tool_turns("Bash", {"command": command}, output)]
    turns[1][1][0]["is_error"] = True
    ben.chat("Lint the project", *turns, cwd=ben.checkout("api", f"https://{agent.project}"))
    ben.publish(brain, "--repository", agent.project)

    said = agent.fail()
    assert said.startswith("<brain-hint>")
    assert "frozen-lockfile" in said
    assert "ben@example.com" in said
    assert not agent.fail(f"{ERROR}\nwhile building", "pnpm test")
    agent.session = "another"
    assert agent.fail() == said


def test_a_dead_end_is_brought_up_once_though_two_moments_lead_to_it(agent):
    assert "only moved" in agent.prompt()
    assert "only moved" not in agent.prompt(f"Please: {PROMPT}")
    assert "only moved" not in agent.read("src/pool.py")
    assert "only moved" in agent.prompt(agent_id="a subagent")


def test_a_hint_with_something_new_does_not_repeat_the_old(agent, brain):
    decisions = ["Keep one pool for each tenant"]
    brain.caller("ben").call(
        "checkpoint", project=agent.project, task="Tenants", decisions=decisions, files=["src/pool.py"]
    )
    assert "only moved" in agent.prompt()
    said = agent.read("src/pool.py")
    assert "each tenant" in said
    assert "only moved" not in said


def test_only_the_first_touch_of_a_file_makes_a_request(agent):
    assert "only moved" in agent.read("src/pool.py")
    assert '"file":"src/pool.py"' in agent.requests[-1]
    agent.requests.clear()
    assert not agent.read("src/../src/pool.py")
    assert not agent.requests


def test_a_session_that_has_reached_its_cap_asks_no_more(agent, brain):
    trees = ["alder", "birch", "cedar", "damson", "elder"]
    for tree in trees:
        failed = [f"Caching the {tree} table served stale rows"]
        brain.caller("ben").call(
            "checkpoint", project=agent.project, task=tree, failed=failed, files=[f"{tree}.py"]
        )
    said = [agent.read(f"{tree}.py") for tree in trees]
    assert sum(map(bool, said)) == sum("/mcp" in request for request in agent.requests) == CAPS["file"]
    assert agent.prompt()


def test_secrets_and_private_text_stay_on_the_machine_and_no_text_is_kept_there(agent):
    agent.prompt(f"{PROMPT} with {SECRET} <private>as the heron asked</private>")
    agent.fail(f"Error: {SECRET} was refused", f"deploy --key {SECRET}")
    sent = "".join(agent.requests)
    assert "webhook stall" in sent
    assert "was refused" in sent
    assert SECRET not in sent
    assert "heron" not in sent
    assert not any(b"webhook" in path.read_bytes() for path in state_dir().rglob("*") if path.is_file())


@pytest.mark.parametrize(
    "setting",
    [
        lambda agent: {"hints": {}},
        lambda agent: {"hints": {agent.url: False}},
        lambda agent: {"agreed": {agent.url: ["github.com/acme/other"], "https://b/mcp": [agent.project]}},
        lambda agent: {"paused": True},
        lambda agent: {"excluded_folders": [str(agent.folder.parent)]},
        lambda agent: {"excluded_sessions": ["abcd"]},
    ],
    ids=["older install", "declined", "not agreed", "paused", "excluded folder", "excluded session"],
)
def test_without_consent_no_request_is_made_until_it_is_given(agent, setting):
    with editing_config() as config:
        before = {name: getattr(config, name) for name in setting(agent)}
        for name, value in setting(agent).items():
            setattr(config, name, value)
    assert [agent.prompt(), agent.fail(), agent.read("src/pool.py"), *agent.requests] == ["", "", ""]
    with editing_config() as config:
        for name, value in before.items():
            setattr(config, name, value)
    assert agent.prompt()


def test_a_publish_is_consent_for_its_repository(agent, me, cli):
    with editing_config() as config:
        config.agreed = {}
    me.chat("Hello", "Hi", cwd=agent.folder)
    cli("--endpoint", agent.url, "--repository", "github.com/acme/*", "--yes")
    assert agent.prompt()


def test_a_session_that_has_been_in_a_private_checkout_sends_nothing_more(agent, me):
    me.checkout("diary", "https://github.com/ana/diary")
    assert [agent.fail(command="cd ../diary && make"), agent.prompt(), *agent.requests] == ["", ""]


@pytest.mark.parametrize(
    "opening",
    [
        lambda original: {"type": "user", "sessionId": original},
        lambda original: {"type": "user", "forkedFrom": {"sessionId": original}},
        lambda original: {"type": "fork-context-ref", "parentSessionId": original},
        lambda original: {"type": "session_meta", "payload": {"forked_from_id": original}},
    ],
)
def test_a_fork_sends_no_more_than_its_original_may(agent, me, tmp_path, opening):
    def prompt_in(fork, original):
        agent.session = fork
        transcript = tmp_path / f"{fork}.jsonl"
        transcript.write_text(json.dumps(opening(original)) + "\n")
        return agent.prompt(transcript_path=str(transcript))

    with editing_config() as config:
        config.excluded_sessions = ["secret-1"]
    me.checkout("diary", "https://github.com/ana/diary")
    agent.session = "wanderer"
    agent.fail(command="cd ../diary && make")
    for fork, original in [("child", "secret-1"), ("grandchild", "child"), ("follower", "wanderer")]:
        assert [prompt_in(fork, original), *agent.requests] == [""]
    assert prompt_in("innocent", "ordinary")


def test_a_fork_that_names_no_original_is_known_by_its_first_record(agent, tmp_path):
    def prompt_in(session, first_record):
        agent.session = session
        transcript = tmp_path / f"{session}.jsonl"
        transcript.write_text(json.dumps({"type": "user", "uuid": first_record, "sessionId": session}) + "\n")
        return agent.prompt(transcript_path=str(transcript))

    with editing_config() as config:
        config.excluded_sessions = ["secret-1"]
    for session in ("secret-1", "copy"):
        assert [prompt_in(session, "a" * 36), *agent.requests] == [""]
    assert prompt_in("innocent", "b" * 36)


def test_a_file_of_another_repository_or_an_excluded_folder_is_not_named(agent, me):
    me.checkout("api/vendor", "https://github.com/ana/diary")
    with editing_config() as config:
        config.excluded_folders = [str(agent.folder / "notes")]
    for path in ("../elsewhere.py", "vendor/pool.py", "notes/pool.py"):
        agent.read(path)
    assert not agent.requests


def test_a_moment_whose_request_failed_may_come_again(agent, monkeypatch):
    def unreachable(*_):
        raise UnavailableError("Cannot reach it.")

    with monkeypatch.context() as patch, pytest.raises(UnavailableError):  # noqa: PT012
        patch.setattr(Connection, "call", unreachable)
        agent.prompt()
    assert agent.prompt()


def test_a_server_that_hangs_is_left_alone_for_a_while(agent, me):
    event = {
        "hook_event_name": "UserPromptSubmit",
        "session_id": "s",
        "cwd": str(agent.folder),
        "prompt": PROMPT,
    }
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"http://127.0.0.1:{mute.getsockname()[1]}/mcp"
        with editing_config() as config:
            config.hints[url] = True
            config.agree(url, [agent.project])
        eventually(lambda: me.run("hook", "--endpoint", url, stdin=json.dumps(event)).stdout or is_resting())
    assert [agent.prompt(), *agent.requests] == [""]
