"""Sessions in which a page could lose the reader's place, or say that something is not there."""

import json

from tests.support.laptops import tool_turns
from tests.support.sessions import put

FILLER = "\n\n".join(f"Paragraph {number} only takes up room." for number in range(60))
PATCHED = [f"src/part{number}.py" for number in range(10)]
DELETED = "src/legacy.py"
TITLE = "Why won't R&D's build pass?"


def _patch():
    body = "\n".join(
        f"+value_{line} = 'a line that is long enough to use up the room'" for line in range(300)
    )
    added = "".join(f"*** Add File: {path}\n{body}\n" for path in PATCHED)
    return f"*** Begin Patch\n{added}*** Delete File: {DELETED}\n*** End Patch"


def _patching_session(laptop):
    """In Codex, whose patches can change many files at once."""
    uuid = "019c0000-0000-7000-8000-000000000001"
    call = {"type": "custom_tool_call", "name": "apply_patch", "call_id": "c1", "input": _patch()}
    records = [
        ("session_meta", {"id": uuid, "cwd": str(laptop.checkout())}),
        ("event_msg", {"type": "user_message", "message": "Split the module"}),
        ("response_item", call),
        ("response_item", {"type": "custom_tool_call_output", "call_id": "c1", "output": "Success."}),
    ]
    lines = [{"timestamp": "2026-03-04T09:00:00Z", "type": kind, "payload": body} for kind, body in records]
    path = laptop.home / f".codex/sessions/2026/03/04/rollout-2026-03-04T09-00-00-{uuid}.jsonl"
    path.parent.mkdir(parents=True)
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return uuid


def write_sessions(server, laptop):
    """Returns each session's id, by a short name."""
    turns = [TITLE, "Set the **lease timeout** to `30s` as [the guide](https://docs.invalid/walrus) says."]
    for number in range(12):
        turns += [("user", "/context"), ("user", f"Request {number}")]
        turns += tool_turns("Bash", {"command": f"make step{number}"}, FILLER)
        turns += [("assistant", f"Reply {number} names the damson.\n\n{FILLER[:600]}")]
    turns += [
        (
            "assistant",
            f"The heron comes first.\n\n{FILLER}\n\nThe **heron** nests by the estuary.\n\n{FILLER}",
        )
    ]
    uuids = {
        "talk": laptop.chat(*turns, at="2026-03-04T23:30:00Z"),
        "patch": _patching_session(laptop),
        "undone": "undone",
    }
    laptop.publish(server)
    undone = {"undone": True}
    taken_back = [("user", "Rewrite it in Perl", undone), ("assistant", "It is Perl now.", undone)]
    put(server.brain.store, "undone", ["Tidy the parser", "Done.", *taken_back, "Keep Python", "Kept."])
    server.caller("ana").settle()
    stored = {session["uuid"]: session["sessionId"] for session in server.caller("ana").sessions()}
    return {name: stored[uuid] for name, uuid in uuids.items()}
