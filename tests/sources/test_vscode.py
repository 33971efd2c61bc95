import json
from pathlib import Path

import pytest

from brain_sync.format.edits import Edit
from brain_sync.sources import vscode
from brain_sync.sources.base import Touch
from tests.sources.stores import read_all, read_one, write


@pytest.fixture
def storage(home):
    folder = home / ".config/Code/User/workspaceStorage/5f1c"
    write(folder / "workspace.json", {"folder": "file:///w/app"})
    return folder


@pytest.fixture
def session(storage):
    return lambda *changes: write(storage / "chatSessions/s1.jsonl", {"kind": 0, "v": {}}, *changes)


def asked(prompt, *parts, rounds=(), results=None, at=None, **more):
    """The change that adds a finished request, in place of those from `at` on."""
    metadata = {"toolCallRounds": list(rounds), "toolCallResults": results}
    request = {"requestId": prompt, "message": {"text": prompt}, "response": list(parts)}
    return {"kind": 2, "k": ["requests"], "i": at, "v": [request | {"result": {"metadata": metadata}} | more]}


def step(name, call_id, **arguments):
    call = {"id": f"{call_id}__vscode-1", "name": name, "arguments": json.dumps(arguments)}
    return {"response": "Next.", "toolCalls": [call]}


def shown(call_id, **more):
    return {"kind": "toolInvocationSerialized", "toolCallId": call_id, "toolId": "tool"} | more


def terminal(call_id, command, exit_code, **more):
    state = {"terminalCommandState": {"exitCode": exit_code}, "terminalCommandOutput": {"text": "Output"}}
    return shown(
        call_id, toolSpecificData={"kind": "terminal", "commandLine": {"original": command}} | state | more
    )


def edit_group(path, text):
    return {"kind": "textEditGroup", "uri": {"scheme": "file", "path": path}, "edits": [[{"text": text}]]}


def test_calls_have_their_exact_edits_and_how_they_ended(session):
    rounds = [
        step("replace_string_in_file", "c1", filePath="/w/app/a.py", oldString="1", newString="2"),
        step("replace_string_in_file", "c2", filePath="/w/app/b.py", oldString="3", newString="4"),
        step("run_in_terminal", "c3", command="make"),
        step("run_in_terminal", "c4", command="make"),
        step("run_in_terminal", "c5", command="git push"),
    ]
    results = {"c2__vscode-1": {"content": [{"value": "String replacement failed: no match"}]}}
    parts = [edit_group("/w/app/a.py", "2"), terminal("own-id", "make", 2), terminal("other-id", "make", 0)]
    session(asked("Raise it", *parts, shown("c5", isConfirmed={"type": 0}), rounds=rounds, results=results))
    read = read_one()
    assert read.edits == [Edit("/w/app/a.py", "1", "2"), Edit("/w/app/b.py", "3", "4")]
    assert read.touches == [Touch("/w/app/a.py", edited=True)]
    assert read.runs == [("make", 2, "failed"), ("make", 0, ""), ("git push", None, "refused")]


def test_an_edit_that_no_call_explains_comes_before_the_last_reply(session):
    session(asked("Raise it", edit_group("/w/app/a.py", "X = 2"), rounds=[{"response": "Raised."}]))
    read = read_one()
    assert read.edits == [Edit("/w/app/a.py", "", "X = 2")]
    assert read.said[-1] == ("assistant", "Raised.")


def test_a_cancelled_request_is_read_from_what_was_shown(session):
    run = terminal("c1", "make", 2, cwd={"scheme": "file", "path": "/w/lib"})
    parts = [terminal("c1", "make", None), {"value": "The key is ghp_ha"}, run]
    session(asked("Build it", *parts, modelState={"value": 2}))
    read = read_one()
    assert read.runs == [("make", 2, "failed")]
    assert read.texts("assistant") == ["The key is"]
    assert read.folders == {"/w/app", "/w/lib"}


def test_a_reply_waits_until_it_is_whole(session):
    session(asked("Build it", {"value": "The key is ghp_ha"}, result=None))
    assert read_one().said == [("user", "Build it")]


def test_requests_that_were_replaced_or_taken_back_are_undone(session):
    session(
        asked("Cache it"),
        asked("Use Redis", {"value": "Done"}),
        asked("Use a dict", at=1),
        asked("Drop the cache"),
        {"kind": 1, "k": ["requests", 2, "shouldBeRemovedOnSend"], "v": {"requestId": "Drop the cache"}},
    )
    read = read_one()
    assert read.texts("user") == ["Cache it", "Use Redis", "Use a dict", "Drop the cache"]
    assert read.undone == ["Use Redis", "Done", "Drop the cache"]
    assert read.chat.erases_undone


def test_a_lost_request_does_not_shift_the_replies_after_it(session):
    def reply(place, text):
        return {"kind": 2, "k": ["requests", place, "response"], "v": [{"value": text}]}

    session(b"{broken\n", reply(0, "First"), asked("Second prompt"), reply(1, "Second"))
    read = read_one()
    assert [text for _, text in read.said] == ["First", "Second prompt", "Second"]
    assert not read.chat.erases_undone


def test_an_answer_follows_its_call_and_the_editors_requests_are_not_the_persons(session):
    options = [{"label": "Twenty", "value": "20"}, {"label": "Forty", "value": "40"}]
    questions = [{"id": "q", "title": "Size", "message": "How far?", "options": options}]
    carousel = {"kind": "questionCarousel", "resolveId": "c1", "questions": questions}
    answered = carousel | {"data": {"q": {"selectedValue": "40"}}}
    rounds = [step("vscode_askQuestions", "c1"), {"response": "Raised."}]
    session(asked("Raise it", carousel, answered, rounds=rounds), asked("It ended", isSystemInitiated=True))
    assert read_one().said[-3:] == [
        ("user", "Asked: How far?\nAnswered: Forty\nTurned down: Twenty"),
        ("assistant", "Raised."),
        ("system", "It ended"),
    ]


def test_a_subagent_is_a_session_of_its_own(session):
    task = {"kind": "subagent", "description": "Callers", "prompt": "List the callers", "result": "Three."}
    inner = terminal("c2", "rg pool", 0) | {"subAgentInvocationId": "c1"}
    session(asked("Raise it", shown("c1", toolSpecificData=task), inner))
    sessions = read_all()
    child = sessions["c1@s1"]
    assert (sessions["s1"].runs, child.runs) == ([], [("rg pool", 0, "")])
    assert (child.said[0], child.said[-1]) == (("system", "List the callers"), ("assistant", "Three."))


def test_every_folder_of_every_workspace_that_has_the_chat_is_a_place(session, storage, home):
    session(asked("Raise it"))
    listing = write(home / "both.code-workspace", {"folders": [{"path": "/w/app"}, {"path": "/w/pay"}]})
    write(storage.with_name("77aa") / "workspace.json", {"workspace": listing.as_uri()})
    write(storage.with_name("77aa") / "chatSessions/s1.json", {"requests": []})
    assert read_one().folders == {"/w/app", "/w/pay"}
    assert vscode.memory_folders(Path("/w/app")) == [
        storage / "GitHub.copilot-chat/memory-tool/memories/repo"
    ]
