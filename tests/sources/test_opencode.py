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
