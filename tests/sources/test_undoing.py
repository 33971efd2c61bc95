"""A watcher publishes a turn, the person undoes it, and Brain stops telling it as done."""

from tests.end_to_end.test_watching import running
from tests.sources.stores import write
from tests.support.servers import WIDGET
from tests.support.waiting import eventually

# Each turn is a minute, a prompt and a reply.
KEPT = (1, "Add a cache", "Lookups use a cache of 500 entries.")
UNDONE = (2, "Move the cache to Redis", "The cache now lives in Redis. All tests pass.")
AFTER = (3, "Write the changelog", "The changelog has an entry.")


def at(minute):
    return f"2026-06-10T09:0{minute}:00Z"


def copilot(home, folder, standing, _written):
    """It cuts an undone turn out of its log."""
    lines = [{"type": "session.start", "data": {"context": {"cwd": folder}}}]
    for minute, *texts in standing:
        for kind, text in zip(("user.message", "assistant.message"), texts, strict=True):
            lines.append({"type": kind, "id": text, "timestamp": at(minute), "data": {"content": text}})
    write(home / ".copilot/session-state/copilot-1/events.jsonl", *lines)


def pi(home, folder, standing, written):
    """It keeps an undone turn as a branch."""
    lines = [{"type": "session", "id": "pi-1", "cwd": folder}]
    leaf = None
    for turn in written:
        minute, *texts = turn
        parent = leaf
        for role, text in zip(("user", "assistant"), texts, strict=True):
            place = {"id": text, "parentId": parent, "timestamp": at(minute)}
            lines.append({"type": "message", "message": {"role": role, "content": text}} | place)
            parent = text
        if turn in standing:
            leaf = parent
    write(home / ".pi/agent/sessions/--widget--/pi-1.jsonl", *lines)


def vscode(home, folder, standing, _written):
    """It writes its log afresh from time to time, and then an undone turn is gone."""
    storage = home / ".config/Code/User/workspaceStorage/5f1c"
    requests = []
    for minute, prompt, reply in standing:
        request = {"requestId": prompt, "timestamp": at(minute), "message": {"text": prompt}}
        requests.append(request | {"response": [{"value": reply}], "result": {}})
    write(storage / "workspace.json", {"folder": f"file://{folder}"})
    write(storage / "chatSessions/vscode-1.jsonl", {"kind": 0, "v": {"requests": requests}})


def test_a_turn_that_was_published_and_then_undone_is_no_outcome(serve, ana):
    server = serve()
    ben = server.caller("ben")
    clients = (copilot, pi, vscode)

    def save(standing, written):
        for client in clients:
            client(ana.home, str(ana.checkout()), standing, written)
        eventually(lambda: len(ben.search(f'"{written[-1][2]}"')) == len(clients))

    ana.checkout()
    with running(
        ana, "brain-sync", "--endpoint", server.url, "--repository", WIDGET, "--watch", "--yes"
    ) as says:
        says("Watching")
        save([KEPT, UNDONE], [KEPT, UNDONE])
        save([KEPT, AFTER], [KEPT, UNDONE, AFTER])

    for session in ben.call("browse")["sessions"]:
        entries = ben.call("read_session", sessionId=session["sessionId"])["entries"]
        assert [entry["text"] for entry in entries if entry.get("undone")] == list(UNDONE[1:]), session
    assert "Redis" not in ben.call("resume", project=WIDGET)["markdown"]
