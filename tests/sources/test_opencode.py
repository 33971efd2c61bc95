import json
import sqlite3
from contextlib import closing

import pytest

from brain_sync.sources import opencode
from brain_sync.sources.base import Damage, Touch
from tests.sources.stores import CASES, lay_out, read_all


@pytest.fixture
def database(home):
    """Open, in write-ahead mode, as the client has it."""
    lay_out(CASES / "opencode-three-generations", home, home)
    with closing(sqlite3.connect(home / ".local/share/opencode/opencode.db", isolation_level=None)) as live:
        live.execute("PRAGMA journal_mode = WAL")
        yield live


def set_part(database, name, **part):
    database.execute(
        "UPDATE part SET data = ?, time_updated = time_updated + 9 WHERE id = ?", [json.dumps(part), name]
    )


def test_sessions_have_their_titles_models_parents_and_files(database, home):
    sessions = read_all()
    assert {uuid: (read.chat.title, read.chat.parent_uuid) for uuid, read in sessions.items()} == {
        "ses_tree": ("Old gate", None),
        "ses_one": (None, None),
        "ses_child": ("Measure the gate", "ses_one"),
        "ses_two": (None, None),
    }
    assert (sessions["ses_one"].chat.model, sessions["ses_two"].chat.model) == ("oak", "elm")
    assert sessions["ses_one"].touches == [
        Touch(str(home / name), edited=True) for name in ("gate.py", "shell.py")
    ]


def test_a_part_that_changes_in_place_changes_only_its_sessions_stamp(database):
    before = {found.key: found.stamp for found in opencode.discover(Damage())}
    set_part(database, "prt_4", type="text", text="Longer")
    changed = [found.key for found in opencode.discover(Damage()) if found.stamp != before[found.key]]
    assert [key.rpartition("#")[2] for key in changed] == ["ses_one"]
    assert read_all()["ses_one"].texts("assistant")[0] == "Longer"


@pytest.mark.parametrize(
    ("state", "outcomes", "said"),
    [
        ({"status": "running"}, [], []),
        ({"status": "error", "error": "No such text"}, [("c1", "failed")], []),
        ({"status": "completed", "output": "", "metadata": {"exit": 2}}, [("c1", "failed")], []),
        (
            {"status": "error", "error": "The user rejected permission with the following feedback: Not it"},
            [("c1", "refused")],
            ["Not it"],
        ),
    ],
)
def test_a_call_that_did_not_succeed_edits_nothing(database, state, outcomes, said):
    set_part(
        database,
        "prt_5",
        type="tool",
        tool="write",
        callID="c1",
        state={"input": {"filePath": "/a"}, **state},
    )
    read = read_all()["ses_one"]
    assert (read.outcomes, read.texts("user")[1:]) == (outcomes, said)
    assert Touch("/a", edited=True) not in read.touches


def test_a_damaged_row_costs_only_itself(database):
    database.execute("UPDATE part SET data = '{\"type\":' WHERE id = 'prt_4'")
    damage = Damage()
    assert read_all(damage)["ses_one"].outcomes == [("c1", "")]
    assert damage == {"row": 1}


def test_the_database_can_be_named(home, monkeypatch):
    lay_out(CASES / "opencode-three-generations", home, home)
    (home / "db").mkdir()
    moved = (home / ".local/share/opencode/opencode.db").rename(home / "db/chats.sqlite")
    monkeypatch.setenv("OPENCODE_DB", str(moved))
    assert "ses_two" in read_all()
    assert moved.parent in opencode.folders()


def messages_of(database, session):
    query = "SELECT id FROM message WHERE session_id = ? ORDER BY time_created, id"
    return [name for (name,) in database.execute(query, [session])]


def test_undo_marks_the_turns_from_the_message_that_it_names(database):
    before = {found.stamp for found in opencode.discover(Damage())}
    first_undone = messages_of(database, "ses_one")[1]
    database.execute("ALTER TABLE session ADD COLUMN revert")
    database.execute(
        "UPDATE session SET revert = ? WHERE id = 'ses_one'", [json.dumps({"messageID": first_undone})]
    )
    read = read_all()["ses_one"]
    assert {entry.undone for entry in read.entries if entry.role == "user"} == {False}
    assert read.texts("assistant")[0] in read.undone
    assert not any(touch.edited for touch in read.touches)
    assert read.chat.erases_undone
    assert len({found.stamp for found in opencode.discover(Damage())} - before) == 1


def add_reply(database, name, **part):
    database.execute(
        "INSERT OR REPLACE INTO message (id, session_id, time_created, time_updated, data) "
        "VALUES (?, 'ses_one', 1900000000000, 1900000000000, '{\"role\": \"assistant\"}')",
        [name],
    )
    database.execute(
        "INSERT OR REPLACE INTO part (id, message_id, session_id, time_updated, data) "
        "VALUES (?, ?, 'ses_one', 1, ?)",
        [name, name, json.dumps({"type": "text", **part})],
    )


def test_a_reply_that_is_still_arriving_waits_and_one_that_never_ended_loses_its_last_word(database):
    whole = read_all()["ses_one"].texts("assistant")
    add_reply(database, "msg_y", text="The key:\nghp_half", time={"start": 1900000000000})
    assert read_all()["ses_one"].texts("assistant") == whole
    add_reply(database, "msg_z", text="Done", time={"start": 1900000000000, "end": 1900000000001})
    assert read_all()["ses_one"].texts("assistant") == [*whole, "The key:", "Done"]


def add_rows(database, *rows):
    for seq, (kind, data) in enumerate(rows, 100):
        database.execute(
            "INSERT INTO session_message (id, session_id, type, seq, time_created, time_updated, data) "
            "VALUES (?, 'ses_two', ?, ?, 1900000000000, 1900000000000, ?)",
            [f"msg_{seq}", kind, seq, json.dumps(data)],
        )


def test_version_2_moves_runs_commands_and_streams(database):
    state = {
        "status": "completed",
        "input": {"command": "make", "workdir": "/w/lib"},
        "metadata": {"exit": 3},
    }
    content = [
        {"type": "tool", "id": "t9", "name": "shell", "state": state},
        {"type": "text", "text": "ghp_half"},
    ]
    moved = {"location": {"directory": "/w/open"}, "previous": {"location": {"directory": "/w/pay"}}}
    add_rows(
        database, ("location-switched", moved), ("assistant", {"time": {"created": 1}, "content": content})
    )
    read = read_all()["ses_two"]
    assert (read.chat.cwd, read.folders) == ("/w/pay", {"/w/pay", "/w/open", "/w/lib"})
    assert read.runs[-1] == ("make", 3, "failed")
    assert "ghp_half" not in read.texts("assistant")


def test_version_2_names_changed_files_from_the_root_of_the_checkout(database):
    database.execute("ALTER TABLE session_v2 ADD COLUMN path")
    database.execute("UPDATE session_v2 SET directory = '/w/app/lib', path = 'lib'")
    add_rows(database, ("assistant", {"snapshot": {"files": ["lib/pool.py"]}}))
    assert read_all()["ses_two"].touches[-1] == Touch("/w/app/lib/pool.py", edited=True)


def test_a_reply_that_ended_in_an_error_loses_its_last_word(database):
    content = [{"type": "text", "text": "The key is ghp_half"}]
    add_rows(database, ("assistant", {"content": content, "error": {"message": "Aborted"}}))
    assert read_all()["ses_two"].said[-2:] == [("assistant", "The key is"), ("system", "Aborted")]


@pytest.mark.parametrize(
    ("saved", "typed"),
    [
        ('"Oil the \\"old\\" hinge"', 'Oil the "old" hinge'),
        ('"Oil it"\n', "Oil it"),
        ('"Explain this"\nPiped in', "Explain this\nPiped in"),
        ('"Oil it" means "grease it"', '"Oil it" means "grease it"'),
    ],
)
def test_the_quotes_of_opencode_run_are_removed(database, saved, typed):
    add_rows(database, ("user", {"text": saved}))
    assert read_all()["ses_two"].texts("user")[-1] == typed
