import json
import sqlite3
from contextlib import closing

import pytest

from brain_sync.sources import cursor
from brain_sync.sources.base import Damage, Touch
from tests.sources.stores import read_all, read_one, slug, write

IN_APP = {"workspaceIdentifier": {"uri": {"scheme": "file", "fsPath": "/w/app"}}}
SCHEMA = """
    PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0;
    CREATE TABLE ItemTable (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB);
    CREATE TABLE cursorDiskKV (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB);
"""


class Database:
    """Stays open, as Cursor's does, so that all it holds is in the write-ahead log."""

    def __init__(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path = path
        self.connection = sqlite3.connect(path, isolation_level=None)
        self.connection.executescript(SCHEMA)

    def put(self, key, value, table="cursorDiskKV"):
        stored = json.dumps(value) if isinstance(value, dict) else value
        self.connection.execute(f"INSERT INTO {table} VALUES (?, ?)", [key, stored])

    def chat(self, name, /, *bubbles, **fields):
        headers = [{"bubbleId": f"b{n}"} for n in range(len(bubbles))]
        self.put(f"composerData:{name}", {"fullConversationHeadersOnly": headers, **fields})
        for n, bubble in enumerate(bubbles):
            self.put(f"bubbleId:{name}:b{n}", bubble)

    def close(self):
        self.connection.close()


def asked(text="Go", **fields):
    return {"type": 1, "text": text, **fields}


def said(text="Done", **fields):
    return {"type": 2, "text": text, **fields}


def tool(name, arguments, **fields):
    return {"type": 2, "toolFormerData": {"name": name, "rawArgs": json.dumps(arguments), **fields}}


def stamps():
    return {transcript.key.rpartition("#")[2]: transcript.stamp for transcript in cursor.discover(Damage())}


def transcript(home, name, text, folder="/w/app"):
    path = home / ".cursor/projects" / slug(folder) / "agent-transcripts" / f"{name}.jsonl"
    write(path, {"role": "user", "message": {"content": text}})


@pytest.fixture
def user(home):
    return home / ".config/Cursor/User"


@pytest.fixture
def editor(user):
    with closing(Database(user / "globalStorage/state.vscdb")) as database:
        yield database


@pytest.mark.parametrize(
    ("variable", "folder"),
    [
        (None, "Library/Application Support"),
        (None, "AppData/Roaming"),
        ("APPDATA", "Roaming"),
        ("XDG_CONFIG_HOME", "50% off? #1 é"),
    ],
)
def test_each_systems_database_is_found(home, monkeypatch, variable, folder):
    if variable:
        monkeypatch.setenv(variable, str(home / folder))
    with closing(Database(home / folder / "Cursor/User/globalStorage/state.vscdb")) as database:
        database.chat("c", asked())
    assert read_one().said == [("user", "Go")]


def test_a_live_database_is_read_without_being_changed(editor):
    editor.chat("c", asked(modelInfo={"modelName": "gpt"}), name="Cogs", modelConfig={"modelName": "default"})
    editor.put("messageRequestContext:c:b0", {"gitStatusRaw": "On branch fix/v1.2\nnothing to commit"})
    files = [editor.path, editor.path.with_name("state.vscdb-wal")]
    before = [file.read_bytes() for file in files]
    chat = read_one().chat
    assert (chat.title, chat.model, chat.branch) == ("Cogs", "gpt", "fix/v1.2")
    assert [file.read_bytes() for file in files] == before


def test_a_chat_being_read_holds_no_lock(editor):
    editor.chat("c", asked(), said(), said("More"))
    (found,) = cursor.discover(Damage())
    for chat in found.read(Damage()):
        next(chat.events)
        assert editor.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0
        assert len(list(chat.events)) == 2


def test_the_log_that_a_crash_left_is_read(user, tmp_path):
    with closing(Database(tmp_path / "state.vscdb")) as database:
        database.chat("c", asked())
        for name in ("state.vscdb", "state.vscdb-wal"):
            write(user / "globalStorage" / name, (tmp_path / name).read_bytes())
    assert read_one().said == [("user", "Go")]


def test_a_database_that_needs_recovery_is_read_from_a_copy_that_is_then_removed(user, tmp_path, monkeypatch):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    with closing(Database(tmp_path / "state.vscdb")) as database:
        database.chat("c", asked())
        database.connection.executescript("PRAGMA journal_mode = DELETE; PRAGMA cache_size = 1; BEGIN")
        database.chat("c", *[asked("Never committed " * 1000)] * 20)
        for name in ("state.vscdb", "state.vscdb-journal"):
            write(user / "globalStorage" / name, (tmp_path / name).read_bytes())
    assert read_one().said == [("user", "Go")]
    assert (user / "globalStorage/state.vscdb-journal").exists()
    assert not list(scratch.iterdir())


def test_only_the_chat_that_changed_gets_a_new_stamp(editor):
    editor.chat("quiet", asked())
    editor.chat("busy", asked(), said("Do"))
    first = stamps()
    editor.put("bubbleId:busy:b1", said("Done"))
    second = stamps()
    editor.connection.execute("UPDATE cursorDiskKV SET value = '{}' WHERE key = 'bubbleId:busy:b1'")
    readings = [first, second, stamps()]
    assert [len({reading[chat] for reading in readings}) for chat in ("quiet", "busy")] == [1, 3]


def test_bad_rows_are_counted_and_cost_only_themselves(editor):
    editor.chat("c", asked(), None, b"", "{broken", said("Lost"), json.dumps(said("Kept")).encode())
    editor.connection.execute("DELETE FROM cursorDiskKV WHERE key = 'bubbleId:c:b4'")
    editor.put("bubbleId:c:discarded", said("Another branch"))
    editor.put("composerData:null", None)
    editor.chat("draft", text="Not sent")
    damage = Damage()
    assert read_one(damage).said == [("user", "Go"), ("assistant", "Kept")]
    assert damage == {"row": 5}


def test_older_layouts_keep_their_messages_and_tools(editor):
    editor.put(
        "composerData:map",
        {"fullConversationHeadersOnly": [{"bubbleId": "b"}], "conversationMap": {"b": asked()}},
    )
    calls = json.dumps({"b": {"name": "grep", "params": '{"pattern":"cog"}', "result": '{"hits":1}'}})
    capabilities = [{"type": 15, "data": {"bubbleDataMap": calls}}]
    editor.put(
        "composerData:inline", {"conversation": [said("", bubbleId="b")], "capabilities": capabilities}
    )
    assert {uuid: read.said for uuid, read in read_all().items()} == {
        "map": [("user", "Go")],
        "inline": [("tool_call", "grep\npattern: cog"), ("tool_result", "hits: 1")],
    }


def test_rich_text_and_timings_serve_when_text_and_time_are_missing(editor):
    paragraphs = [{"type": "paragraph", "children": [{"text": word}]} for word in ("One", "Two")]
    timing = {"clientStartTime": 5123.5, "clientRpcSendTime": 1736950050000}
    editor.chat("c", asked("", richText=json.dumps({"root": {"children": paragraphs}}), timingInfo=timing))
    assert [(entry.text, entry.at) for entry in read_one().entries] == [("One\nTwo", 1736950050000)]


def test_a_result_appears_only_once_it_is_final(editor):
    editor.chat("c", tool("run_terminal_cmd", {"command": "ls"}, status="loading", result='{"output":"a"}'))
    early = read_one()
    editor.chat(
        "c", tool("run_terminal_cmd", {"command": "ls"}, status="completed", result='{"output":"a\\nb"}')
    )
    late = read_one()
    assert (early.entries, late.texts("tool_result")) == (late.entries[:1], ["output: a\nb"])


def test_a_calls_keys_are_left_out_and_an_mcp_call_names_its_server(editor):
    params = {"query": "cog", "repositoryInfo": {"repoOwner": "me"}, "pathEncryptionKey": "sealed"}
    search = {"type": 2, "toolFormerData": {"params": json.dumps(params)}}
    editor.chat("c", search, tool("call_mcp_tool", {"server": "brain", "toolName": "search"}))
    first, second = read_one().entries
    assert (first.text, second.tool) == ("tool\nquery: cog", "mcp__brain__search")


def test_a_rejected_edit_touches_nothing(editor):
    bubbles = [
        tool("read_file_v2", {"target_file": "a.py"}),
        tool("search_replace", {"file_path": "b.py"}, userDecision="rejected"),
        tool("write", {"file_path": "c.py"}, status="error"),
    ]
    editor.chat(
        "c", *bubbles, originalFileStates={"file:///w/app/b.py": {}, "file:///w/app/d%20e.py": {}}, **IN_APP
    )
    assert read_one().touches == [Touch("/w/app/a.py", False), Touch("/w/app/d e.py", True)]


@pytest.mark.parametrize(
    ("uri", "cwd"),
    [
        ("file:///c%3A/w/my%20app", "c:/w/my app"),
        ("file:///w/caf%C3%A9", "/w/café"),
        ("vscode-remote://ssh-remote%2Bbox/w/app", "vscode-remote://ssh-remote+box/w/app"),
        ("vscode-remote://wsl%2BUbuntu/w/app", "/w/app"),
    ],
)
def test_a_workspaces_uri_is_decoded_and_a_remote_one_is_never_local(editor, user, monkeypatch, uri, cwd):
    monkeypatch.setenv("WSL_DISTRO_NAME", "Ubuntu")
    write(user / "workspaceStorage/w1/workspace.json", b"\xef\xbb\xbf", {"folder": uri})
    editor.chat("c", asked(), workspaceIdentifier={"id": "w1"})
    assert read_one().chat.cwd == cwd


def test_each_trace_of_a_chats_folder_is_followed(editor, user, home):
    write(user / "workspaceStorage/w1/workspace.json", {"folder": "file:///w/pane"})
    with closing(Database(user / "workspaceStorage/w1/state.vscdb")) as workspace:
        workspace.put(
            "workbench.panel.composerChatViewPane.1", {"workbench.panel.aichat.view.pane": {}}, "ItemTable"
        )
    editor.chat("pane", asked())
    editor.chat("tree", asked(), gitWorktree={"worktreePath": "/w/tree", "branchName": "try"}, **IN_APP)
    editor.chat(
        "remote",
        asked(),
        workspaceIdentifier={
            "uri": {"scheme": "vscode-remote", "authority": "box", "path": "/w", "fsPath": "/w"}
        },
    )
    editor.chat("hint", asked(workspaceProjectDir="/w/hint"))
    editor.chat("paths", tool("read_file", {"path": "/w/paths/a/1"}), tool("write", {"path": "/w/paths/2"}))
    editor.chat("slug", asked())
    transcript(home, "slug", "Go", folder=home)
    editor.chat("none", asked(), workspaceIdentifier={"id": "1772614800000"})
    assert {uuid: read.chat.cwd for uuid, read in read_all().items()} == {
        **{name: f"/w/{name}" for name in ("pane", "tree", "hint", "paths")},
        "remote": "vscode-remote://box/w",
        "slug": str(home),
        "none": None,
    }


def test_a_chat_in_a_workspace_of_several_folders_belongs_where_it_worked(editor, user, home):
    listing = write(
        home / "all.code-workspace", b'{"folders": [{"path": "a"}, // main\n {"uri": "file:///w/b"},]}'
    )
    write(user / "workspaceStorage/w1/workspace.json", {"workspace": listing.as_uri()})
    editor.chat("talk", asked(), workspaceIdentifier={"id": "w1"})
    editor.chat("work", tool("write", {"path": "/w/b/x.py"}), workspaceIdentifier={"id": "w1"})
    assert {uuid: read.chat.cwd for uuid, read in read_all().items()} == {
        "talk": str(home / "a"),
        "work": "/w/b",
    }


def test_a_subagent_that_names_no_parent_finds_it_and_its_folder(editor):
    editor.chat("other", tool("task", {}, toolCallId="call_10"))
    editor.chat("parent", tool("task", {}, toolCallId="call_1\nfc_2"), subComposerIds=["best"], **IN_APP)
    for child in ("task-call_1\nfc_2", "best"):
        editor.chat(child, asked(), said())
    children = [read for read in read_all().values() if read.chat.is_subagent]
    assert [(read.chat.parent_uuid, read.chat.cwd, read.texts("system")) for read in children] == [
        ("parent", "/w/app", ["Go"])
    ] * 2


def test_the_database_wins_over_a_transcript_unless_it_has_no_messages(editor, home):
    editor.chat("full", asked("From the database"))
    editor.chat("emptied")
    for name in ("full", "emptied"):
        transcript(home, name, "From the transcript")
    assert {uuid: read.texts("user") for uuid, read in read_all().items()} == {
        "full": ["From the database"],
        "emptied": ["From the transcript"],
    }


def test_a_transcript_does_not_stand_in_while_the_database_is_locked(editor, home, monkeypatch):
    monkeypatch.setattr("brain_sync.sources._sqlite._BUSY_SECONDS", 0)
    editor.chat("c", asked("From the database"))
    transcript(home, "c", "From the transcript")
    editor.connection.executescript("PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE")
    damage = Damage()
    assert (read_all(damage), damage) == ({}, {"file": 1})
    editor.connection.execute("COMMIT")
    assert read_one().texts("user") == ["From the database"]


def test_a_ruined_database_costs_only_itself(user, home):
    write(user / "globalStorage/state.vscdb", b"not a database" * 100)
    transcript(home, "c", "Go")
    damage = Damage()
    assert (read_one(damage).said, damage) == ([("user", "Go")], {"file": 1})
