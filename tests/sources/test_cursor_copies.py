"""A chat that is published from Cursor's database and from its transcript, through a real server."""

import json
import sqlite3
from contextlib import closing

from tests.sources.stores import slug, write

TURNS = [("Oil the hinge", "Oiled."), ("Again", "Oiled twice."), ("Again", "Oiled thrice.")]


def save_database(laptop, chat, turns):
    edit = {"name": "write", "status": "completed", "rawArgs": {"file_path": "a.py"}, "result": "Written"}
    bubbles = []
    for prompt, reply in turns:
        bubbles += [{"type": 1, "text": prompt}, {"toolFormerData": edit}, {"type": 2, "text": f"{reply}\n"}]
    composer = {
        "conversation": [{"bubbleId": f"b{number}", **bubble} for number, bubble in enumerate(bubbles)],
        "workspaceIdentifier": {"uri": {"fsPath": str(laptop.checkout())}},
    }
    path = write(laptop.home / ".config/Cursor/User/globalStorage/state.vscdb")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE cursorDiskKV (key TEXT UNIQUE, value BLOB)")
        database.execute(
            "INSERT INTO cursorDiskKV VALUES (?, ?)", [f"composerData:{chat}", json.dumps(composer)]
        )


def save_transcript(laptop, chat, turns):
    edit = {"type": "tool_use", "name": "Write", "input": {"path": "a.py"}}
    lines = []
    for prompt, reply in turns:
        lines.append({"role": "user", "message": {"content": f"<user_query>\n{prompt}\n</user_query>"}})
        lines.append({"role": "assistant", "message": {"content": [edit, {"type": "text", "text": reply}]}})
    write(
        laptop.home / ".cursor/projects" / slug(laptop.checkout()) / f"agent-transcripts/{chat}.jsonl", *lines
    )


def test_a_chat_is_not_doubled_whichever_copy_comes_first(serve, ana):
    server = serve()
    save_database(ana, "deleted", TURNS[:2])
    save_transcript(ana, "restored", TURNS[:2])
    ana.publish(server)
    save_database(ana, "restored", TURNS)
    save_transcript(ana, "deleted", TURNS)
    ana.publish(server)

    caller = server.caller(ana.token)
    sessions = caller.sessions()
    assert len(sessions) == 2
    for session in sessions:
        entries = caller.call("read_session", sessionId=session["sessionId"], roles=["all"])["entries"]
        said = [entry["text"].strip() for entry in entries if entry["role"] in ("user", "assistant")]
        assert said == [text for turn in TURNS for text in turn]
        assert sum(entry["role"] == "tool_call" for entry in entries) == len(TURNS)
