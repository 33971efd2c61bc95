"""The CLI's stores, and transcripts."""

import hashlib
import json
import sqlite3
from contextlib import closing

import pytest

from brain_sync.format.times import iso
from brain_sync.sources.base import Damage, Touch
from tests.sources.stores import md5, read_one, slug, write


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, *values):
    if isinstance(values[0], int):
        return varint(number << 3) + varint(values[0])
    data = b"".join(value.encode() if isinstance(value, str) else value for value in values)
    return varint(number << 3 | 2) + varint(len(data)) + data


class Store:
    def __init__(self, path):
        path.parent.mkdir(parents=True)
        self.connection = sqlite3.connect(path, isolation_level=None)
        self.connection.executescript("""
            PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0;
            CREATE TABLE blobs (id TEXT PRIMARY KEY, data BLOB);
            CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT);
        """)

    def blob(self, *parts):
        data = b"".join(parts)
        digest = hashlib.sha256(data)
        self.connection.execute("REPLACE INTO blobs VALUES (?, ?)", [digest.hexdigest(), data])
        return digest.digest()

    def message(self, role, content, **fields):
        return field(1, self.blob(json.dumps({"role": role, "content": content, **fields}).encode()))

    def turn(self, prompt, *steps, simulated=0):
        asked = field(1, self.blob(field(1, prompt), field(5, simulated)))
        return field(8, self.blob(field(1, asked, *(field(2, self.blob(step)) for step in steps))))

    def root(self, *parts, **meta):
        value = json.dumps({"latestRootBlobId": self.blob(*parts).hex(), **meta})
        self.connection.execute("REPLACE INTO meta VALUES ('0', ?)", [value.encode().hex()])

    def close(self):
        self.connection.close()


@pytest.fixture
def store(home):
    with closing(Store(home / ".cursor/chats" / md5(home) / "c/store.db")) as store:
        yield store


@pytest.fixture
def transcript(home):
    def read(*records, name="c.jsonl", folder=home):
        write(home / ".cursor/projects" / slug(folder) / "agent-transcripts" / name, *records)
        return read_one()

    return read


def prompt(text):
    return {"role": "user", "message": {"content": [{"type": "text", "text": text}]}}


@pytest.mark.parametrize(
    ("variable", "place"),
    [
        (None, ".config/cursor/chats/x"),
        (None, ".cursor/acp-sessions"),
        ("CURSOR_CONFIG_DIR", "elsewhere/chats/x"),
        ("XDG_CONFIG_HOME", "elsewhere/cursor/chats/x"),
    ],
)
def test_every_root_is_searched(home, monkeypatch, variable, place):
    if variable:
        monkeypatch.setenv(variable, str(home / "elsewhere"))
    with closing(Store(home / place / "c/store.db")) as store:
        store.root(store.message("user", "Go"), name="Cogs", workspacePath="/w/app")
    chat = read_one().chat
    assert (chat.uuid, chat.cwd, chat.title) == ("c", "/w/app", "Cogs")


def test_identical_messages_share_a_blob_and_both_are_kept(store):
    store.root(*[store.message("user", "more"), store.message("assistant", "ok")] * 2)
    assert read_one().said == [("user", "more"), ("assistant", "ok")] * 2


def test_a_store_with_no_json_is_read_from_its_turns(store):
    shell = field(
        2, field(1, field(1, field(1, "ls")), field(2, field(1, field(5, "a.py")))), field(57, "t1")
    )
    edit = field(2, field(12, field(1, field(1, "a.py")), field(2, field(1, field(3, field(1, "Edited"))))))
    typed = field(
        8, store.blob(field(2, field(1, store.blob(field(1, "pwd"))), field(2, store.blob(field(1, "/w")))))
    )
    store.root(
        store.turn("Go", field(3, field(1, "Hm")), shell, edit, field(1, field(1, "Done"))),
        typed,
        store.turn("Continue", simulated=1),
        field(9, "file:///w/my%20app"),
        field(14, field(2, 1772614800000)),
        field(21, field(2, "fix")),
    )
    read = read_one()
    assert read.said == [
        ("user", "Go"),
        ("thinking", "Hm"),
        ("tool_call", "Shell\ncommand: ls"),
        ("tool_result", "a.py"),
        ("tool_call", "Edit\npath: a.py"),
        ("tool_result", "Edited"),
        ("assistant", "Done"),
        ("user", "!pwd"),
        ("tool_result", "/w"),
        ("system", "Continue"),
    ]
    assert (read.chat.branch, read.entries[0].at, read.touches) == (
        "fix",
        1772614800000,
        [Touch("/w/my app/a.py", True)],
    )


@pytest.mark.parametrize("archived", [True, False])
def test_a_summary_loses_no_message_and_changes_no_id(store, archived):
    messages = [store.message("user", "<user_query>Go</user_query>"), store.message("assistant", "Done")]
    turn = store.turn("Go", field(1, field(1, "Done")))
    store.root(*messages, turn)
    before = read_one()
    archive = field(13, store.blob(*messages, field(2, "Went"))) if archived else b""
    recap = store.message("user", "[Previous conversation summary]: Went")
    store.root(recap, archive, turn, field(6, store.blob(field(1, "Went"))))
    after = read_one()
    assert (after.said, after.ids[:2]) == ([*before.said, ("summary", "Went")], before.ids)


def test_a_missing_blob_costs_only_itself(store):
    store.root(store.message("user", "Go"), field(1, b"\1" * 32), store.message("assistant", "Done"))
    damage = Damage()
    assert (len(read_one(damage).entries), damage) == (2, {"row": 1})


def test_without_a_root_the_messages_are_read_in_the_order_saved(store):
    store.message("user", "<user_info>\nWorkspace Path: /w/app\n</user_info>")
    store.message("user", "Go")
    store.message(
        "assistant",
        None,
        tool_calls=[{"id": "t", "function": {"name": "Write", "arguments": '{"path":"a"}'}}],
    )
    store.message("tool", "Written", tool_call_id="t")
    read = read_one()
    assert read.said == [("user", "Go"), ("tool_call", "Write\npath: a"), ("tool_result", "Written")]
    assert read.touches == [Touch("/w/app/a", True)]


def test_a_subagents_store_names_its_parent_and_a_hash_finds_its_folder(store, home):
    (home / ".cursor/projects" / slug(home)).mkdir(parents=True)
    store.root(
        store.message("user", "Look"), store.message("assistant", "Seen"), subagentInfo={"parentAgentId": "p"}
    )
    read = read_one()
    assert (read.chat.parent_uuid, read.chat.cwd, read.texts("system")) == ("p", str(home), ["Look"])


def test_a_transcript_and_the_store_that_follows_it_agree_on_ids(store, transcript):
    before = transcript(
        prompt("<user_query>\nGo\n</user_query>"),
        {"role": "assistant", "message": {"content": "Done\n\n[REDACTED]"}},
    )
    store.root(
        store.message("user", "<user_query>Go</user_query>"), store.message("assistant", ["Done", "More"])
    )
    assert read_one().ids[:-1] == before.ids


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("<user_query>Go <system_reminder>Mind</system_reminder></user_query>", "Go"),
        (
            "<rules>Obey the <user_query></rules><user_query>Add <rules>x</rules></user_query>",
            "Add <rules>x</rules>",
        ),
        ("<git_status>clean</git_status>\n<b>Go</b>", "<b>Go</b>"),
    ],
)
def test_a_prompt_keeps_only_what_the_person_wrote(transcript, text, words):
    assert transcript(prompt(text)).said == [("user", words)]


@pytest.mark.parametrize(
    ("stamp", "at"),
    [
        ("Wednesday, Mar 4, 2026, 9:00 AM (UTC-7)", "2026-03-04T16:00:00.000Z"),
        ("Wednesday, March 4, 2026, 12:05\u202fAM (UTC+5:30)", "2026-03-03T18:35:00.000Z"),
        ("Wednesday, Mar 4, 9:00 AM (UTC)", None),
        ("Monday, Feb 30, 2026, 9:00 AM (UTC)", None),
    ],
)
def test_a_prompts_time_is_the_one_it_states_or_none(transcript, stamp, at):
    (entry,) = transcript(prompt(f"<timestamp>{stamp}</timestamp><user_query>Go</user_query>")).entries
    assert (entry.at and iso(entry.at)) == at


def test_the_text_form_is_known_by_its_content(transcript):
    lines = ["user:", "<user_query>", "Fix:", "user:", "</user_query>", "assistant:", "[Thinking]", "  Hm"]
    lines += ["[Tool call] Write", "  path=/a", "  contents=x", "  y", "[Tool result] Write", "  ok", "Done"]
    assert transcript("\r\n".join(lines).encode("utf-8-sig")).said == [
        ("user", "Fix:\nuser:"),
        ("thinking", "Hm"),
        ("tool_call", "Write\npath: /a\ncontents: x\ny"),
        ("tool_result", "ok"),
        ("assistant", "Done"),
    ]


def test_a_slug_that_fits_two_folders_gives_none_unless_the_chat_tells_them_apart(transcript, home):
    for name in ("my_app", "my/app"):
        (home / name).mkdir(parents=True)
    assert transcript(prompt("Go"), folder=home / "my_app").chat.cwd is None
    edit = {"type": "tool_use", "name": "Write", "input": {"path": str(home / "my/app/a.py")}}
    read = transcript({"role": "assistant", "message": {"content": [edit]}}, folder=home / "my_app")
    assert read.chat.cwd == str(home / "my/app")


def test_a_slug_is_found_below_a_name_that_adds_nothing_to_it(transcript, home):
    folder = home / "作業" / ".my app"
    folder.mkdir(parents=True)
    assert transcript(prompt("Go"), folder=folder).chat.cwd == str(folder)


def test_a_thought_runs_on_to_the_reply_and_a_files_text_to_the_next_marker(transcript):
    thought = "It squeaks.\n\nTwo causes:\n1. Rust.\n2. Dust.\n\nOil should do."
    old, new = "gate:\n  hinge: dry", "  gate:\n  hinge: oiled"
    call = f"StrReplace\n  path: /w/gate.yml\n  old_string: {old}\n  new_string: {new}"
    text = f"assistant:\n[Thinking] {thought}\nI will oil it.\n\nNow:\n[Tool call] {call}\n\n[Tool result] StrReplace\n"
    read = transcript(text.encode())
    assert read.said == [
        ("thinking", thought),
        ("assistant", "I will oil it.\n\nNow:"),
        ("tool_call", f"StrReplace\npath: /w/gate.yml\nold_string: {old}\nnew_string: {new}"),
    ]
    assert [(touch.path, touch.edited) for touch in read.touches] == [("/w/gate.yml", True)]
    # As release 0.1.0 named them, so that a stored session gains no duplicates.
    assert read.ids == ["thinking:1b60f01c36cb95", "assistant:ab3082d0a6cb3", "tool_call:f861d08921435"]
