"""What each agent's events are taken for, before any request."""

import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from brain_sync.hosts.events import read_event
from brain_sync.hosts.moments import moments_of

ERROR = "quiver: Could not locate executable `thrum`"


def moments(name, **fields):
    sent = {"hook_event_name": name, "session_id": "s1", "cwd": "/work/api"} | fields
    return [(moment.kind, moment.text) for moment in moments_of(read_event(sent))]


def claude(command, output, status):
    call = {"tool_name": "Bash", "tool_input": {"command": command}}
    if status:
        return moments("PostToolUseFailure", error=f"Exit code {status}\n{output}", **call)
    return moments("PostToolUse", tool_response={"stdout": output, "stderr": ""}, **call)


def codex(command, output, status):
    return moments("PostToolUse", tool_name="Bash", tool_input={"command": command}, tool_response=output)


def copilot(command, output, status):
    result = {"text_result_for_llm": f"{output}\n<shellId: 0 completed with exit code {status}>"}
    return moments("PostToolUse", tool_name="Bash", tool_input={"command": command}, tool_result=result)


def cursor(command, output, status):
    call = {"tool_name": "Shell", "tool_input": {"command": command}, "workspace_roots": ["/work/api"]}
    return moments("postToolUse", tool_output=json.dumps({"exitCode": status, "stdout": output}), **call)


def gemini(command, output, status):
    text = f"Output: {output or '(empty)'}\n" + f"Exit Code: {status}\n" * bool(status)
    response = {"llmContent": f"{text}Process Group PGID: 71", "returnDisplay": output}
    call = {"tool_name": "run_shell_command", "tool_input": {"command": command}}
    return moments("AfterTool", tool_response=response, **call)


@pytest.mark.parametrize("agent", [claude, codex, copilot, cursor, gemini])
@pytest.mark.parametrize(
    ("command", "output", "status", "is_asked"),
    [
        ("pnpm lint", ERROR, 126, True),
        ("pnpm lint 2>&1 | tail -5", ERROR, 0, True),
        ("pnpm lint", "Checked 12 files, 0 errors", 0, False),
        ("pnpm test | tail", "ok 1 - reports an error when the disk is full\n0 failed", 0, False),
        ("rg thrum", "", 1, False),
        ("cd src && cat errors.py | head", "raise ValueError: not found", 0, False),
        ("brain-sync recall thrum | head", ERROR, 0, False),
    ],
)
def test_only_a_run_that_seems_to_have_failed_is_asked_about(agent, command, output, status, is_asked):
    found = agent(command, output, status)
    assert [(kind, output in text) for kind, text in found] == [("failure", True)] * is_asked


@pytest.mark.parametrize(("output", "status"), [("accepts at most 1 arg", 1), ("fatal: none today", 0)])
def test_codex_s_status_and_folder_are_read_from_its_transcript(tmp_path, output, status):
    item = {"type": "CommandExecution", "id": "call_1", "cwd": "file:///work/my%20diary", "exit_code": status}
    parallel = item | {"id": "call_2", "exit_code": 1 - status}
    lines = [json.dumps({"type": "event_msg", "payload": {"item": one}}) for one in (item, parallel)]
    (tmp_path / "rollout.jsonl").write_text("\n".join([*lines, '{"type": "half writ']))
    call = {"tool_name": "Bash", "tool_input": {"command": "gh pr diff"}, "tool_response": output}
    call |= {"tool_use_id": "call_1", "transcript_path": str(tmp_path / "rollout.jsonl")}
    assert moments("PostToolUse", **call) == [("failure", output)] * status
    assert read_event(call | {"hook_event_name": "PostToolUse"}).run.folder == "/work/my diary"


def test_a_command_that_the_person_interrupted_has_not_failed():
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}}
    assert not moments("PostToolUseFailure", error="Interrupted", is_interrupt=True, **call)


@pytest.mark.parametrize(
    ("prompt", "sent"),
    [
        ("continue", None),
        ("commit this", None),
        ("/commit", None),
        pytest.param("a pasted log " * 20_000, None, id="huge"),
        ("<task-notification>The agent has finished its work</task-notification>", None),
        ("<hook_context>An earlier briefing, in full</hook_context>\n\ngo on", None),
        ("<hook_context>A briefing</hook_context>\n\nRaise the pool size", "Raise the pool size"),
        ("/fix the flaky upload test", "the flaky upload test"),
        ("/etc/hosts is never read", "/etc/hosts is never read"),
        ("修复上传测试的超时问题", "修复上传测试的超时问题"),
    ],
)
def test_a_prompt_is_asked_about_by_the_person_s_own_words(prompt, sent):
    assert moments("BeforeAgent", prompt=prompt) == ([("prompt", sent)] if sent else [])


def test_a_file_is_touched_by_a_tool_a_patch_or_a_pager(tmp_path):
    (tmp_path / "pool.py").touch()
    patch = "*** Begin Patch\n*** Update File: src/a.py\n@@\n*** Add File: b.py\n+x\n*** End Patch"
    assert moments("PostToolUse", tool_name="Read", tool_input={"file_path": "/work/api/a.py"}) == [
        ("file", "/work/api/a.py")
    ]
    assert moments("PostToolUse", tool_name="apply_patch", tool_input={"command": patch}) == [
        ("file", "/work/api/src/a.py"),
        ("file", "/work/api/b.py"),
    ]
    assert codex(f"cd {tmp_path} && sed -n '1,200p' pool.py", "x = 1", 0) == [("file", f"{tmp_path}/pool.py")]


_KEYS = st.sampled_from(
    [
        "tool_name",
        "tool_input",
        "tool_response",
        "tool_output",
        "tool_result",
        "error",
        "command",
        "path",
        "cwd",
    ]
)
_VALUES = st.recursive(
    st.none() | st.integers() | st.text() | st.sampled_from(["Bash", "cat a\0b", "cd ~x; make"]),
    lambda inner: st.lists(inner) | st.dictionaries(_KEYS, inner),
    max_leaves=8,
)


@given(st.sampled_from(["PostToolUse", "PostToolUseFailure"]), st.dictionaries(_KEYS, _VALUES))
def test_an_event_of_any_shape_gives_at_most_a_failure_or_a_few_files(name, fields):
    assert {kind for kind, _ in moments(name, **fields)} in (set(), {"failure"}, {"file"})


def test_the_quick_path_imports_no_library_but_the_one_that_finds_its_folder():
    code = (
        "import sys, brain_sync.launch, brain_sync.hosts.hook, brain_sync.hosts.session_hints;"
        "print({'httpx', 'typer', 'msgspec', 'dataclasses', 'subprocess'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
