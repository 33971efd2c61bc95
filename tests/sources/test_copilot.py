import pytest

from brain_sync.format.edits import Edit
from brain_sync.sources.base import Place, Touch
from tests.sources.stores import read_all, read_one, write

GITHUB = {"hostType": "github", "repositoryHost": "github.com"}
CONTEXT = {"cwd": "/w/app", "repository": "acme/app", "branch": "pool", **GITHUB}


@pytest.fixture
def session(home):
    def write_session(*events, name="Raise the pool"):
        folder = home / ".copilot/session-state/s1"
        write(folder / "workspace.yaml", f"cwd: /w/app\nname: {name}\n".encode())
        records = []
        for number, line in enumerate([event("session.start", context=CONTEXT), *events]):
            stamp = {"id": f"e{number}", "timestamp": f"2026-06-10T09:00:{number:02}Z"}
            records.append(line if isinstance(line, bytes) else stamp | line)
        write(folder / "events.jsonl", *records)

    return write_session


def event(kind, **data):
    return {"type": kind, "data": data}


def call(name, arguments, output="", **ending):
    request = {"toolCallId": "c", "arguments": arguments}
    ending = {"success": "error" not in ending, "result": {"content": output}} | ending
    return (
        event("assistant.message", toolRequests=[request | {"name": name}]),
        event("tool.execution_start", toolName=name, **request),
        event("tool.execution_complete", toolCallId="c", **ending),
    )


def test_only_an_edit_that_succeeded_touches_its_file(session):
    session(
        *call("edit", {"path": "a.py", "old_str": "1", "new_str": "2"}, fileEdits=[{"path": "/w/app/a.py"}]),
        *call("apply_patch", "*** Begin Patch\n*** Add File: b.py\n+3\n", error={"message": "No"}),
    )
    read = read_one()
    assert read.edits == [Edit("/w/app/a.py", "1", "2"), Edit("/w/app/b.py", "", "3", "write")]
    assert read.touches == [Touch("/w/app/a.py", edited=True)]
    assert read.outcomes == [("c", ""), ("c#2", "failed")]


def test_a_failed_command_is_no_success_whoever_ran_it_or_waited_for_it(session):
    session(
        *call("bash", {"command": "make"}, "boom", shellExecution={"exitCode": 3}),
        *call("bash", {"command": "make test"}, "<command started in background with shellId: s1>"),
        *call("read_bash", {"shellId": "s1"}, "late\n<shellId: s1 completed with exit code 4>"),
        event("tool.user_requested", toolCallId="u", toolName="local_shell", arguments={"command": "ls x"}),
        event("tool.execution_complete", toolCallId="u", success=False, shellExecution={"exitCode": 1}),
    )
    read = read_one()
    assert read.runs == [
        ("make", 3, "failed"),
        ("make test", None, ""),
        ("make test", 4, "failed"),
        ("ls x", 1, "failed"),
    ]
    assert read.texts("user") == ["!ls x"]


def test_the_persons_words_are_prompts_answers_and_reasons(session):
    refusal = {"code": "denied", "message": "Rejected. User feedback: Never push"}
    session(
        event("user.message", content="Raise the pool", transformedContent="<current_datetime>"),
        event("user.message", content="Keep going", source="autopilot"),
        event("user.message", content="How to review", source="skill-review"),
        *call("ask_user", {"question": "How far?", "choices": ["20", "40"]}, "User selected: 40"),
        *call("bash", {"command": "git push"}, error=refusal),
        *call("task_complete", {"summary": "It is 40 now."}),
    )
    read = read_one()
    assert read.texts("user") == [
        "Raise the pool",
        "Asked: How far?\nAnswered: 40\nTurned down: 20",
        "Never push",
    ]
    assert read.texts("system") == ["Keep going"]
    assert read.outcomes[-1] == ("c#2", "refused")
    assert read.said[-1] == ("assistant", "It is 40 now.")


def test_every_folder_that_it_moved_to_or_resumed_in_is_a_place(session):
    session(
        event("user.message", content="Raise the pool"),
        event("session.context_changed", cwd="/w/pay", repository="acme/pay", branch="main", **GITHUB),
        *call("create", {"path": "a.py", "file_text": "1"}),
        event("session.resume", context={"cwd": "/w/ado", "hostType": "ado", "repository": "a/b/c"}),
    )
    read = read_one()
    assert (read.chat.origin, read.chat.branch) == ("ssh://github.com/acme/app", "pool")
    assert {Place("/w/pay", "ssh://github.com/acme/pay"), Place("/w/ado")} <= read.chat.places
    assert read.touches == [Touch("/w/pay/a.py", edited=True)]


def test_a_subagents_events_are_a_session_of_their_own(session):
    asked, started, answered = call("task", {"prompt": "List the callers"}, "Three.")
    theirs = [
        event("subagent.started", toolCallId="c", agentDescription="List callers") | {"agentId": "a1"},
        event("user.message", content="List the callers", source="agent-s1") | {"agentId": "a1"},
        event("assistant.message", content="Three.", parentToolCallId="c"),
    ]
    session(asked, started, *theirs, answered)
    sessions = read_all()
    child = sessions["a1@s1"]
    assert [role for role, _ in sessions["s1"].said] == ["tool_call", "tool_result"]
    assert child.said == [("system", "List the callers"), ("assistant", "Three.")]
    assert (child.chat.parent_uuid, child.chat.parent_call, child.chat.title) == ("s1", "c", "List callers")


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("Raise the...", None),
        ("|-\n  Raise the pool", None),
        ("'Ana''s pool'", "Ana's pool"),
        ('"A: b"', "A: b"),
    ],
)
def test_its_name_is_its_title_unless_that_is_the_first_prompt(session, name, title):
    session(event("user.message", content="Raise the pool"), name=name)
    assert read_one().chat.title == title


def test_a_missing_turn_was_rewound_unless_a_line_is_damaged(session):
    session(event("user.message", content="Raise the pool"))
    assert read_one().chat.erases_undone
    session(event("user.message", content="Raise the pool"), b"{broken\n")
    assert not read_one().chat.erases_undone
