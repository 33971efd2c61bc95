import json

import pytest

from brain_sync.format.edits import Edit
from brain_sync.sources.base import Damage, Touch
from tests.sources.stores import read_all, read_one, write

NAME = "2026-06-10T09-00-00-000Z_s1.jsonl"


@pytest.fixture
def session(home):
    """Writes a session in which each line follows the one before, unless it names a parent."""

    def write_session(*lines, folder=home / ".pi/agent/sessions/--w-app--", **header):
        records = [{"type": "session", "id": "s1", "cwd": "/w/app", **header}]
        for number, line in enumerate(lines):
            place = {"id": f"n{number}", "parentId": f"n{number - 1}" if number else None}
            time = {"timestamp": f"2026-06-10T09:00:{number:02}Z"}
            records.append(line if isinstance(line, bytes) else place | time | line)
        return write(folder / NAME, *records)

    return write_session


def message(role, content=None, **more):
    return {"type": "message", "message": {"role": role, "content": content, **more}}


def call(name, output, is_error=False, **arguments):
    asked = message("assistant", [{"type": "toolCall", "id": "c", "name": name, "arguments": arguments}])
    return asked, message("toolResult", output, toolCallId="c", toolName=name, isError=is_error)


def test_only_an_edit_that_succeeded_touches_its_file(session):
    session(
        message("user", "Raise it"),
        *call("edit", "Replaced", path="a.py", edits=[{"oldText": "1", "newText": "2"}]),
        *call("write", "Disk full", is_error=True, path="b.py", content="3"),
    )
    read = read_one()
    assert read.edits == [Edit("/w/app/a.py", "1", "2"), Edit("/w/app/b.py", "", "3", "write")]
    assert read.touches == [Touch("/w/app/a.py", edited=True)]
    assert read.outcomes == [("c", ""), ("c#2", "failed")]


def test_commands_have_their_exit_codes_and_places(session):
    session(
        *call("bash", "boom\n\nCommand exited with code 3", is_error=True, command="cd /w/lib && make"),
        *call("bash", "Command exited with code 9", command="cat log"),
        message("bashExecution", command="npm test", output="2 failed", exitCode=1),
        message("bashExecution", command="cd /w/pay; cat key", output="HIDDEN", excludeFromContext=True),
    )
    read = read_one()
    assert read.runs == [("cd /w/lib && make", 3, "failed"), ("cat log", 0, ""), ("npm test", 1, "failed")]
    assert read.texts("user") == ["!npm test"]
    assert read.folders == {"/w/app", "/w/lib", "/w/pay"}


@pytest.mark.parametrize(
    ("parent", "undone"), [("n1", ["Use Redis", "Done"]), (None, ["Cache it", "Cached"])]
)
def test_turns_off_the_path_to_the_last_line_are_undone(session, parent, undone):
    turns = [message("user", "Cache it"), message("assistant", "Cached")]
    if parent:
        turns += [message("user", "Use Redis"), message("assistant", "Done")]
    session(*turns, message("user", "Write the changelog") | {"parentId": parent})
    assert read_one().undone == undone


def test_a_damaged_line_undoes_nothing(session):
    session(message("user", "Cache it"), b"{broken\n", message("user", "Thanks, now ship"))
    damage = Damage()
    assert (read_one(damage).undone, damage) == ([], {"line": 1})


def test_a_reply_that_was_stopped_loses_its_last_word_and_its_calls(session):
    half_call = {"type": "toolCall", "id": "c", "name": "bash", "arguments": {"command": "ghp_ha"}}
    session(
        message("assistant", [{"type": "text", "text": "The key is ghp_ha"}], stopReason="aborted"),
        message("assistant", [half_call], stopReason="error", errorMessage="Overloaded"),
    )
    assert read_one().said == [("assistant", "The key is"), ("system", "Overloaded")]


def test_what_pi_and_its_extensions_add_is_not_the_persons(session):
    session(
        message("user", '<skill name="review" location="/s.md">\nRead it all.\n</skill>\n\nthe pool'),
        message("user", '<file name="/w/app/a.py">\nX = 1\n</file>\nExplain it'),
        {"type": "custom_message", "content": "<brain-briefing>Old work</brain-briefing>"},
        {"type": "compaction", "summary": "So far"},
        {"type": "session_info", "name": "Pool review"},
    )
    read = read_one()
    assert read.said == [("user", "/skill:review the pool"), ("user", "Explain it"), ("summary", "So far")]
    assert read.chat.title == "Pool review"


def test_a_fork_in_a_configured_folder_names_its_original(session, home):
    write(home / ".pi/agent/settings.json", json.dumps({"sessionDir": "~/chats"}).encode())
    write(home / "chats/notes.jsonl", message("user", "Not a session"))
    session(
        message("user", "Go on"), folder=home / "chats", parentSession="/x/2026-06-01T08-00-00-000Z_s0.jsonl"
    )
    assert {uuid: read.chat.forked_from for uuid, read in read_all().items()} == {"s1": "s0"}
