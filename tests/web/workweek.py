"""A week's work with the awkward things that real sessions have: parallel calls, refusals and pasted logs."""

from datetime import UTC, datetime, timedelta

from tests.support.laptops import tool_turns
from tests.support.servers import WIDGET

PASTED = "This fails:\n\n--- a/pool.py\n+++ b/pool.py\n- size = 10\n+ size = 40\n  # __keep__ *this*"
PLAN = "# Lease the deliveries\n\nA worker takes a lease before it sends, so that another can take over."
PROMPT = "List every transaction that stays open across a network call."
OLD_CODE = "def drain():\n    with db.begin():\n        post(batch)\n    return True"
NEW_CODE = "def drain():\n    claimed = claim_batch(limit=50)\n    post(claimed)\n    return True"
REFUSAL = "The user doesn't want to proceed with this tool use. The tool use was rejected."
RUNBOOK = "# Failover\n\nPromote the standby,\nthen restart `PgBouncer`.\n\n## Afterwards\n\nTell the harbour master.\n"
FERRIES = 13


def days_ago(days):
    return datetime.now(UTC) - timedelta(days=days)


def call(name, id, **arguments):
    return "assistant", [{"type": "tool_use", "id": id, "name": name, "input": arguments}]


def result(id, text, **more):
    return "user", [{"type": "tool_result", "tool_use_id": id, "content": text, **more}]


def write_week(server, laptop):
    """Returns each session's id, by a short name."""
    at = days_ago(2).isoformat()
    edit = {
        "file_path": str(laptop.checkout() / "src/retry.py"),
        "old_string": OLD_CODE,
        "new_string": NEW_CODE,
    }
    uuids = {
        "parallel": laptop.chat(
            PASTED,
            *(call("Bash", word, command=f"cat {word}") for word in ("first", "second", "third", "fourth")),
            result("third", "No such file", is_error=True),
            result("second", ""),
            result("fourth", REFUSAL, is_error=True),
            result("first", "Text of the first"),
            ("assistant", "Raising the pool from 10 to 40 did not help, so I reverted it."),
            *tool_turns("Task", {"description": "Survey the locks", "prompt": "Count the locks."}, "Nine."),
            *tool_turns("Task", {"description": "Find open transactions", "prompt": PROMPT}, "Two."),
            ("assistant", "There are two open transactions."),
            at=at,
        ),
        # A call ends its first page, and its result begins the second.
        "long": laptop.chat(
            f"Implement the following plan:\n\n{PLAN}",
            *(("assistant", "A quince." if number == 7 else f"Step {number}.") for number in range(1, 199)),
            *tool_turns("Bash", {"command": "make check"}, "Checked across the break"),
            ("user", "Now shorten the transaction"),
            *tool_turns("Edit", edit, "The file has been updated."),
            ("assistant", "It commits before it sends. Another QUINCE."),
            at=days_ago(3).isoformat(),
        ),
        "regret": laptop.chat("Draft the marzipan announcement", "Here it is."),
        "launched": laptop.chat(
            "<local-command-caveat>Caveat</local-command-caveat>", ("user", "Rename it"), "Done."
        ),
    }
    path = laptop.transcript(uuids["launched"])
    path.write_text(path.read_text().replace("2026-03-04", "2026-03-01", 1))
    laptop.chat(PROMPT, "There are two.", session=uuids["parallel"], agent="a1", at=at)
    for subject in ("Tune", "Upgrade", "Monitor"):
        laptop.chat(
            f"{subject} PgBouncer", f"`PgBouncer` sits behind `HAProxy`, so I did {subject.lower()} both."
        )
    for number in range(FERRIES):
        laptop.chat(
            f"When does ferry {number} sail to harbour {'abcdefghijklm'[number] * 5}?", f"At {number}."
        )
    laptop.publish(server)
    (runbook := laptop.checkout() / "runbook.md").write_text(RUNBOOK)
    assert laptop.run("add", runbook, "--endpoint", f"{server.url}/mcp", "--yes").returncode == 0
    server.caller("ana").settle()
    stored = {session["uuid"]: session["sessionId"] for session in server.caller("ana").sessions()}
    return {name: stored[uuid] for name, uuid in uuids.items()}


def remember(caller, text, **more):
    return caller.call("remember", project=WIDGET, kind="fact", text=text, **more)["recordId"]
