"""Errors, commands and related work, from a real publisher to the `hint` tool."""

import json

import pytest

from brain_sync.format.hints import MAX_HINT_CHARS
from tests.support.laptops import Laptop, tool_turns
from tests.support.servers import WIDGET, Server, ToolError
from tests.support.waiting import eventually

VAULT = "github.com/acme/vault"
NO_THRUM = "Quiver error: Could not locate executable `thrum` in /Users/ana/widget/node_modules."
NO_DAEMON = "Cannot connect to the Docker daemon at unix:///var/run/docker.sock."
NOISE = "telemetry: failed to send the usage report, continuing"
SUMMARY = "ERROR the check task failed with problems"
SIGNING = "fatal: the signing token of the vault has expired"


def passes(command, output="Done."):
    return tool_turns("Bash", {"command": command}, output)


def fails(command, output):
    turns = tool_turns("Bash", {"command": command}, f"Exit code 1\n{output}")
    turns[-1][1][0]["is_error"] = True
    return turns


def edits(laptop, path):
    edit = {"file_path": f"{laptop.checkout()}/{path}", "old_string": "old", "new_string": "new"}
    return tool_turns("Edit", edit, "Updated.")


def past_thrum():
    return [
        *fails("pnpm lint", f"{NOISE}\n{NO_THRUM}\n{SUMMARY}"),
        ("assistant", "The thrum executable is missing in this fresh worktree."),
        *passes("ls node_modules"),
        *passes("pnpm install --frozen-lockfile"),
        *passes("pnpm lint", f"{NOISE}\nNo problems"),
    ]


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hints")
    ana = Laptop(folder / "ana", "ana")
    ana.chat("Lint the project.", *past_thrum(), session="first", at="2026-03-01T09:00:00Z")
    ana.chat("Tidy the imports.", *past_thrum(), at="2026-03-02T09:00:00Z")
    ana.chat(
        "Add a discount to the cart.",
        *fails("go build ./...", "cart.go:12:3: undefined: applyDiscount in total"),
        *edits(ana, "pricing.go"),
        *passes("go build ./..."),
        *fails("docker compose up", NO_DAEMON),
        ("user", "Leave that, and bump the version."),
        *passes("npm version patch"),
        session="alone",
        at="2026-03-03T09:00:00Z",
    )
    for day in (4, 5):
        turns = fails("make deploy", "make: *** No rule to make target 'deploy'.  Stop.")
        ana.chat(
            "Ship it to staging.", *turns, ("assistant", "There is none."), at=f"2026-03-0{day}T09:00:00Z"
        )
    ana.chat(
        "The webhook retries arrive twice, because the idempotency key is missing from the outbox relay.",
        "I made the outbox relay send the webhook's idempotency key with all retries.",
        session="webhooks",
        at="2026-03-06T09:00:00Z",
    )
    ana.chat(
        "Sign the release.",
        *fails("vault-sign release", SIGNING),
        *passes("vault-sign release --renew"),
        cwd=ana.checkout("vault", f"https://{VAULT}.git"),
    )
    rights = folder / "rights.json"
    rights.write_text(json.dumps({"restricted": {VAULT: ["ana@example.com"]}}))
    with Server(folder / "server", allowed_repositories="github.com/acme/*", rights_file=rights) as server:
        ana.publish(server, "--repository", "github.com/acme/*")
        yield server


def hint(team, who="ben", project=WIDGET, **arguments):
    reply = team.caller(who).call("hint", project=project, **arguments)
    assert len(reply["markdown"]) <= MAX_HINT_CHARS
    assert (reply["markdown"] == "") == ("no_record" in reply["signals"]) == (reply["cited"] == [])
    return reply


def test_a_failed_command_gets_what_got_a_teammate_past_the_same_error(team):
    elsewhere = NO_THRUM.replace("/Users/ana/widget", "C:\\work\\widget")
    said = hint(team, command="pnpm build", output=f"Exit code 126\r\n{elsewhere}\r\n")["markdown"]
    for part in (
        "Seen in 2 sessions",
        "ana@",
        "fresh worktree",
        "`pnpm install --frozen-lockfile`",
        "it passed",
    ):
        assert part in said
    assert "ls node_modules" not in said


@pytest.mark.parametrize(
    "output",
    [
        NOISE,  # runs that pass print it too
        f"prettier: cannot parse the stylesheet\n{SUMMARY}",  # it only follows other errors
        "Quiver error: the lock file is not valid YAML.",
        "order.go:80:1: undefined: applyDiscount in total",  # the edit was of other code
        NO_DAEMON,  # nothing followed it but the next prompt
        "",
    ],
)
def test_silence_for_an_error_with_nothing_to_teach(team, output):
    assert not hint(team, command="make", output=output)["markdown"]


def test_a_session_is_not_told_its_own_text_or_the_same_thing_twice(team):
    assert "Seen in 1 session" in hint(team, output=NO_THRUM, excludeSession="first")["markdown"]
    assert not hint(team, output=NO_THRUM, told=hint(team, output=NO_THRUM)["cited"])["markdown"]


def test_errors_stay_in_their_repository_and_under_its_rights(team):
    assert "--renew" in hint(team, "ana", VAULT, output=SIGNING)["markdown"]
    assert not hint(team, "ana", WIDGET, output=SIGNING)["markdown"]
    assert not hint(team, "ben", VAULT, output=SIGNING)["markdown"]
    assert "--renew" in team.caller("ana").call("search", query=SIGNING)["knownError"]
    assert "renew" not in json.dumps(team.caller("ben").call("search", query=SIGNING))


def test_a_prompt_gets_related_work_and_routine_ones_get_nothing(team):
    prompt = "Why does the outbox relay drop the idempotency key on webhook retries?"
    reply = hint(team, prompt=prompt)
    assert "with all retries" in reply["markdown"]
    assert reply["cited"][0] in reply["markdown"]
    assert not hint(team, prompt=prompt, excludeSession="webhooks")["markdown"]
    assert not hint(team, prompt=f"<system_instruction>{prompt}</system_instruction>\nSay hello.")["markdown"]
    for routine in ("commit", "continue", "yes, please", "Translate the onboarding emails into Finnish."):
        assert not hint(team, prompt=routine)["markdown"]


def test_a_file_gets_its_decisions_and_other_peoples_open_tasks(team):
    ana = team.caller("ana")
    ana.call(
        "checkpoint",
        project=WIDGET,
        task="Split the ledger by month",
        failed=["Sharding the ledger by customer made the reports crawl"],
        files=["src/ledger.py"],
    )
    said = hint(team, file="src/ledger.py")["markdown"]
    assert "reports crawl" in said
    assert "Split the ledger" in said
    assert "Task" not in hint(team, "ana", file="src/ledger.py")["markdown"]
    assert not hint(team, file="src/other.py")["markdown"]


def test_the_server_keeps_none_of_the_text_and_lists_no_such_tool(team):
    hint(team, prompt="the heron is in the outbox")
    hint(team, output="error: the heron has flown", command="heron --fly")
    team.caller("ben").call("recall", query="a later request")
    root = team.caller("root")
    requests = eventually(lambda: (text := json.dumps(root.call("admin_requests"))).count("a later") and text)
    assert "hint" in requests
    assert "heron" not in requests
    assert "hint" not in [tool["name"] for tool in root.rpc("tools/list", {})["tools"]]


@pytest.mark.parametrize("arguments", [{}, {"prompt": "a", "file": "b"}, {"output": "x" * 10_001}])
def test_a_wrong_call_is_refused(team, arguments):
    with pytest.raises(ToolError, match=r"takes one of|over the limit"):
        hint(team, **arguments)


def test_the_manual_follows_sessions_as_they_come_and_go(serve, ana):
    server = serve()
    owner = server.caller("ana")
    ana.chat("Lint the project.", *past_thrum())
    for sessions in (2, 3):
        ana.chat("Lint the project.", *past_thrum())
        ana.publish(server)
        assert f"Seen in {sessions} sessions" in owner.call("manual", project=WIDGET)["markdown"]
    for session in owner.sessions():
        owner.call("forget", sessionId=session["sessionId"])
    assert "thrum" not in owner.call("manual", project=WIDGET)["markdown"]


def test_a_forgotten_session_takes_its_remedy_with_it(serve, ana):
    server = serve()
    ana.chat("Lint the project.", *past_thrum())
    ana.publish(server)
    owner = server.caller("ana")
    owner.settle()
    assert "frozen-lockfile" in hint(server, output=NO_THRUM)["markdown"]
    owner.call("forget", sessionId=owner.sessions()[0]["sessionId"])
    assert not hint(server, output=NO_THRUM)["markdown"]
