import hashlib
import json
from pathlib import Path

import pytest

from brain_sync.sources import gemini
from brain_sync.sources.base import Touch
from tests.sources.stores import read_all, read_one, write

HEADER = {"sessionId": "0a1b2c3d-1", "projectHash": hashlib.sha256(b"/w/app").hexdigest()}


def message(name, kind, content="", **fields):
    return {"id": name, "timestamp": "2026-03-04T09:00:00.000Z", "type": kind, "content": content, **fields}


def tool(name, arguments, output, status="success"):
    result = [{"functionResponse": {"id": name, "name": name, "response": output}}]
    call = {"id": name, "name": name, "args": arguments, "status": status, "result": result}
    return message(f"m-{name}", "gemini", toolCalls=[call])


@pytest.fixture
def session(home):
    def save(*records, project="app", name="session-2026-03-04T09-00-0a1b2c3d.jsonl", header=HEADER):
        write(home / ".gemini/tmp" / project / "chats" / name, header, *records)

    return save


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("tmp/app/.project_root", b"/w/app\n"),
        ("projects.json", {"projects": {"/w/app": "app"}}),
        ("trustedFolders.json", {"/w/app": "TRUST_FOLDER"}),
    ],
)
def test_the_folder_is_the_one_that_the_client_noted(session, home, name, content):
    session(message("m1", "user", "Go"), project=HEADER["projectHash"] if "trusted" in name else "app")
    write(home / ".gemini" / name, content)
    assert read_one().chat.cwd == "/w/app"


@pytest.mark.parametrize(("path", "cwd"), [("/w/app/src/a.py", "/w/app"), ("/w/other/a.py", None)])
def test_a_folder_that_nothing_notes_must_have_the_sessions_hash(session, path, cwd):
    session(tool("read_file", {"absolute_path": path}, {"output": "x"}))
    assert read_one().chat.cwd == cwd


def test_the_home_can_be_moved(session, home, monkeypatch):
    session(message("m1", "user", "Go"))
    monkeypatch.setenv("GEMINI_CLI_HOME", str(home))
    monkeypatch.setenv("HOME", str(home / "elsewhere"))
    assert read_one().said == [("user", "Go")]


def test_a_rewind_undoes_turns_unless_its_target_is_unknown(session):
    prompts = [message(name, "user", name) for name in ("one", "two", "three")]
    session(*prompts, {"$rewindTo": "two"}, {"$rewindTo": "lost"}, message("m4", "user", "one"))
    assert read_one().texts("user") == ["one", "two", "three", "one"]
    assert read_one().undone == ["two", "three"]


@pytest.mark.parametrize("as_patch", [True, False])
def test_compression_adds_its_summary_and_neither_drops_nor_repeats_a_turn(session, as_patch):
    turns = [message("m1", "user", "First"), message("m2", "user", "Second"), message("m3", "gemini", "Done")]
    again = [
        message("n1", "user", [{"text": "<state_snapshot>So far</state_snapshot>"}]),
        message("n2", "gemini", [{"text": "Got it. Thanks for the additional context!"}]),
        message("n3", "user", [{"text": "Second"}]),
        message("n4", "gemini", [{"text": "Done"}]),
    ]
    patch = [*again, {"$patch": {"removeIds": ["m1", "m2", "m3"]}}]
    session(
        *turns, *(patch if as_patch else [{"$set": {"messages": again}}]), message("m4", "user", "Second")
    )
    assert [role for role, _ in read_one().said] == ["user", "user", "assistant", "summary", "user"]


def test_files_of_one_session_join_and_another_with_a_like_name_stays_apart(session):
    session(message("m1", "user", "First"))
    session(message("m2", "user", "Second"), name="session-2026-03-04T10-00-0a1b2c3d.jsonl")
    session(message("m1", "user", "Other"), project="other", header={"sessionId": "0a1b2c3d-2"})
    assert {uuid: read.texts("user") for uuid, read in read_all().items()} == {
        "0a1b2c3d-1": ["First", "Second"],
        "0a1b2c3d-2": ["Other"],
    }


def test_only_an_edit_that_succeeded_touches_its_file(session):
    session(
        tool("write_file", {"file_path": "/a", "content": "x", "wait_for_previous": True}, {"output": ""}),
        tool("replace", {"file_path": "/b"}, {"error": "[Operation Cancelled] Reason: no"}, "cancelled"),
        tool("run_shell_command", {"command": "tee /c <<E\nx\nE"}, {"output": "Output: no\nExit Code: 1"}),
    )
    read = read_one()
    assert read.outcomes == [("write_file", ""), ("replace", "refused"), ("run_shell_command", "failed")]
    assert (read.touches, read.entries[0].text) == (
        [Touch("/a", True)],
        "write_file\nfile_path: /a\ncontent: x",
    )


@pytest.mark.parametrize(
    ("output", "last"),
    [
        ("Plan approved.\n\nThe approved plan is stored at: /t/plans/a.md\nFollow it.", ("summary", "# Oil")),
        (
            "Plan rejected. User feedback: Too much\n\nThe plan is stored at: /t/plans/a.md",
            ("user", "Too much"),
        ),
    ],
)
def test_a_plan_is_a_summary_if_it_is_approved(session, output, last):
    session(
        tool("write_file", {"file_path": "/t/plans/a.md", "content": "# Paint"}, {"output": "ok"}),
        tool("replace", {"file_path": "/t/plans/a.md", "old_string": "Paint", "new_string": "Oil"}, {}),
        tool("exit_plan_mode", {}, {"output": output}),
    )
    assert read_one().said[-1] == last


def test_an_answer_to_a_question_is_the_persons(session):
    session(
        tool(
            "ask_user",
            {"questions": [{"question": "Which oil?"}]},
            {"output": json.dumps({"answers": {"0": "Linseed"}})},
        )
    )
    assert read_one().texts("user") == ["Asked: Which oil?\nAnswered: Linseed"]


def test_a_subagent_with_its_parents_id_is_a_session_of_its_own(session):
    session(message("m1", "user", "Go"))
    name = "session-2026-03-04T09-01-0a1b2c3d"
    session(
        message("s1", "user", "List them"),
        message("s2", "gemini", "Two"),
        name=f"{name}.jsonl",
        header=HEADER | {"kind": "subagent"},
    )
    assert {uuid: (read.chat.parent_uuid, read.texts("user")) for uuid, read in read_all().items()} == {
        "0a1b2c3d-1": (None, ["Go"]),
        f"{name}@0a1b2c3d-1": ("0a1b2c3d-1", []),
    }


@pytest.mark.parametrize(
    ("notices", "fields", "is_hook"),
    [
        ([], {"timestamp": "2026-03-04T09:00:00.030Z"}, True),
        ([], {"displayContent": "Go"}, True),
        ([message("w", "warning", "Agent execution blocked: Lint it")], {}, True),
        ([], {"timestamp": "2026-03-04T09:00:01.000Z"}, False),
    ],
)
def test_a_hooks_feedback_is_not_the_person(session, notices, fields, is_hook):
    session(
        message("m1", "user", "Go"),
        message("m2", "gemini", "Gone"),
        *notices,
        message("m3", "user", "Lint it", **fields),
    )
    last = read_one().entries[-1]
    assert (last.role, last.text, last.id) == ("system" if is_hook else "user", "Lint it", "m3:user")


def test_commands_have_their_exit_codes_and_no_hooks_text(session):
    output = "Output: No rule\nExit Code: 2\n\n<hook_context>" + "advice " * 200 + "</hook_context>"
    typed = "I ran the following shell command:\n```sh\nls\n```\n\nThis produced the following result:\n```\na\n```"
    ran = tool("run_shell_command", {"command": "make", "dir_path": "/w/lib"}, {"output": output})
    session(ran, message("m2", "user", typed), {"$set": {"directories": ["/w/pay"]}})
    read = read_one()
    assert read.runs == [("make", 2, "failed"), ("ls", None, "")]
    assert read.texts("tool_result") == ["Output: No rule\nExit Code: 2", "a"]
    assert read.folders >= {"/w/lib", "/w/pay"}


def test_the_folder_of_the_macos_sandbox_is_read(session, home):
    session(message("m1", "user", "Go"))
    write(home / ".gemini/tmp/app/.project_root", b"/w/app")
    (home / ".cache").mkdir()
    moved = (home / ".gemini").rename(home / ".cache/.gemini")
    assert read_one().chat.cwd == "/w/app"
    assert gemini.memory_folders(Path("/w/app")) == [moved / "tmp/app/memory"]
