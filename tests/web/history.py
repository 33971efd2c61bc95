"""What the Brain of the page tests holds."""

from datetime import UTC, datetime, timedelta

from tests.support.laptops import tool_turns
from tests.support.servers import WIDGET

REPOSITORY_PAGE = f"/repository?name={WIDGET}"
LONG_ENTRIES = 20_000
HUGE_TEXT = "haystack " + "[*a **b " * 120_000 + "needle"
# Its addresses are on a domain that is reserved never to resolve.
ATTACK = (
    "\"'><script>alert(1)</script><img src=//evil.invalid/a onerror=alert(2)> hostile {{ 7*7 }} \u202egnp.exe"
)
HOSTILE_MARKDOWN = f"""{ATTACK}

[script](javascript:alert(3)) [cased](JaVaScRiPt:alert(4)) [entity](&#106;avascript:alert(5)) <javascript:alert(6)>
[data](data:text/html,hello) [far](//evil.invalid/b) [slanted](/\\evil.invalid/c) [ours](/shared)
![pixel](https://evil.invalid/d.png) ![inline](data:image/png;base64,AAAA)
[web](https://evil.invalid/e "\\" onclick=\\"alert(7)")

<iframe src="https://evil.invalid/f"></iframe><style>body {{ display: none }}</style><meta http-equiv=refresh content=0>

| a | b |
|:-:|--:|
| <b id=main>c</b> | d |

```"><script>alert(8)</script>
</code></pre><script>alert(9)</script>
```

```html
</span></code></pre><script>alert(10)</script>
```
"""


def write_history(server, ana, ben):
    """Returns each session's id, by a short name."""
    yesterday = (datetime.now(UTC) - timedelta(days=1)).isoformat()
    edit = {"file_path": str(ana.checkout() / "src/retry.py"), "old_string": "a", "new_string": "b"}
    uuids = {
        "retry": ana.chat(
            "Why do the webhook retries stall?",
            *tool_turns("Bash", {"command": "grep QueuePool worker.log"}, "TimeoutError: overflow reached"),
            *tool_turns("Edit", edit, "The file has been updated."),
            ("assistant", "The **lock** was held too long.\n\n```python\ndef drain():\n    return 1\n```"),
            at=yesterday,
        ),
        "regret": ana.chat("Draft the marzipan announcement", "Here is the marzipan draft."),
        "slip": ana.chat("Plan the surprise party", "Done."),
        "long": ana.chat(*(f"Step {number} of the migration" for number in range(LONG_ENTRIES))),
        "huge": ana.chat("Read these", *[("assistant", HUGE_TEXT)] * 2, *[("assistant", "<" * 30_000)] * 60),
        "hostile": ben.chat(
            ATTACK,
            HOSTILE_MARKDOWN,
            *tool_turns(ATTACK, {"command": ATTACK}, HOSTILE_MARKDOWN),
            *tool_turns("Edit", edit | {"file_path": ATTACK}, "ok"),
            ("assistant", HOSTILE_MARKDOWN),
            branch=ATTACK,
            at=datetime.now(UTC).isoformat(),
        ),
        "bens": ben.chat("Tune the webhook signatures", "They use HMAC now.", branch="signing"),
    }
    ana.chat("Find the open transactions", "There are two.", session=uuids["retry"], agent="a1", at=yesterday)
    ana.publish(server)
    ben.publish(server)
    _write_records(server.caller("ana"), server.caller("ben"))
    stored = {session["uuid"]: session["sessionId"] for session in server.caller("ana").sessions()}
    return {name: stored[uuid] for name, uuid in uuids.items()}


def _write_records(ana, ben):
    old = ana.call("remember", project=WIDGET, kind="decision", text="Deploy by hand on Fridays.")
    ben.call("remember", project=WIDGET, kind="decision", text="Ship from CI.", supersedes=old["recordId"])
    ana.call("remember", project=WIDGET, kind="fact", text="Webhook deliveries are retried for 24 hours.")
    ben.call("remember", project=WIDGET, kind="fact", text="Webhook deliveries are retried for 72 hours.")
    ana.call(
        "checkpoint",
        project=WIDGET,
        task="Stop the retries stalling",
        next="Add a lease to __claimed__ deliveries",
        decisions=["Commit before sending"],
        failed=["A bigger connection pool only moved the stall"],
        files=["src/retry.py"],
    )
    fields = {"decisions": [ATTACK], "failed": [HOSTILE_MARKDOWN], "files": [ATTACK], "branch": ATTACK}
    ben.call("checkpoint", project=WIDGET, task=ATTACK, state=HOSTILE_MARKDOWN, agent=ATTACK, **fields)


def every_page(server):
    """An address for each kind of page, showing the hostile text wherever that page can."""
    hostile = server.ids["hostile"]
    record = server.caller("ben").call("history", kind="checkpoint")["records"][0]["recordId"]
    return [
        "/",
        "/connect",
        "/search",
        "/search?q=hostile+script",
        "/search?q=%22%3E%3Cscript%3Ealert(1)%3C/script%3E&person=%22%3E%3Cimg+src%3Dx%3E&source=%3Cscript%3E",
        "/search?since=%3Cscript%3Ealert(1)%3C/script%3E",
        f"/sessions/{hostile}?seq=3",
        f"/sessions/{hostile}?find=%3Cscript%3E&steps=open",
        f"/sessions/{hostile}?q=%22%3E%3Cscript%3Ealert(1)",
        f"/sessions/{hostile}/forget",
        f"/sessions/{server.ids['long']}?page=2",
        "/repositories",
        REPOSITORY_PAGE,
        f"/manual?repository={WIDGET}",
        f"/failure?repository={WIDGET}&key=%3Cscript%3E",
        "/repository?name=%3Cscript%3Ealert(1)%3C/script%3E",
        f"/why?repository={WIDGET}&file=%3Cscript%3Ealert(1)%3C/script%3E",
        "/digest",
        "/digest?person=%3Cscript%3E&since=%3Cscript%3E",
        "/ask?q=hostile+%3Cscript%3Ealert(1)%3C/script%3E",
        "/ask?q=hostile+script&tool=before_you_try",
        "/about?name=hostile",
        "/about?name=ben",
        "/about?name=%3Cscript%3Ealert(1)%3C/script%3E",
        "/why?code=%3C/textarea%3E%3Cscript%3Ealert(1)%3C/script%3E",
        "/records",
        f"/records/{record}",
        f"/records/{record}/forget",
        "/shared",
        "/shared/records",
        "/admin",
        "/admin/audit",
        "/admin/helping",
        "/admin/forgotten",
        "/admin/status",
        "/%3Cscript%3Ealert(1)",
    ]
