"""The commands that keep running: `brain-sync --watch` and `brain local`."""

import json
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager
from itertools import pairwise

import httpx

from brain_sync.format import times
from tests.support.servers import WIDGET, Caller, program
from tests.support.waiting import eventually, free_port


@contextmanager
def running(laptop, *command, **environment):
    """Yields a function that waits for words in the program's output. Ctrl-C must end it quietly."""
    log = laptop.home / "output.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            [program(command[0]), *command[1:]],
            env=laptop.environment | environment,
            cwd=laptop.home,
            stdout=output,
            stderr=output,
        )
    try:
        yield (
            lambda words: (
                eventually(lambda: words in log.read_text() or process.poll() is not None) and log.read_text()
            )
        )
    finally:
        process.send_signal(signal.SIGINT)
        process.wait(60)
    assert process.returncode in (0, 130)
    assert "Traceback" not in log.read_text()


def test_a_watcher_outlasts_a_restart_and_a_pause_and_keeps_to_what_was_previewed(serve, ana):
    server = serve(allowed_repositories="github.com/acme/*")
    session = ana.chat("first")

    def holds(word):
        return server.caller("ben").search(f'"{word}"')

    with running(
        ana, "brain-sync", "--endpoint", server.url, "--repository", "github.com/acme/*", "--watch", "--yes"
    ) as says:
        says("Watching")
        ana.chat("unpreviewed", cwd=ana.checkout("payroll", "https://github.com/acme/payroll"))
        ana.chat("first", "second", session=session)
        eventually(lambda: holds("second"))

        server.stop()
        ana.chat("first", "second", "third", session=session)
        says("Still watching")
        server.start()
        eventually(lambda: holds("third"))

        ana.run("pause")
        says("Paused")
        ana.chat("while paused")
        assert not holds("paused")
        ana.run("pause", "--off")
        eventually(lambda: holds("paused"))
    assert not holds("unpreviewed")


def test_a_delayed_message_is_published_when_its_time_comes(serve, ana):
    server = serve()
    ana.chat("held", at=times.iso(times.now() + 2 * times.SECOND))
    with running(
        ana,
        "brain-sync",
        "--endpoint",
        server.url,
        "--repository",
        "github.com/acme/widget",
        "--watch",
        "--yes",
        "--delay",
        "2s",
    ):
        [found] = eventually(lambda: server.caller("ben").search("held"))
        assert times.now() >= times.parse(found["endedAt"], "endedAt") + 2 * times.SECOND


def test_brain_local_points_to_the_demo_and_then_picks_up_the_first_session(ana):
    port = free_port()
    with (
        running(ana, "brain", "local", BRAIN_PORT=str(port), BRAIN_EMBEDDING_MODEL="none") as says,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as http,
    ):
        assert f"brain-sync mcp --endpoint http://127.0.0.1:{port}/mcp" in says("--demo")
        ana.chat("My very first question.")
        assert eventually(lambda: Caller(http).search("first question"))
        assert Caller(http).call("access")["mode"] == "personal"
        assert "very first question" in ana.run("resume", cwd=ana.checkout()).stdout


def test_the_demo_answers_its_own_suggestions_and_leaves_nothing_behind(ana, model, tmp_path):
    port, scratch = free_port(), tmp_path / "scratch"
    scratch.mkdir()
    ana.chat("A real session, which the demo must not read.")
    with (
        running(
            ana,
            "brain",
            "local",
            "--demo",
            "--port",
            str(port),
            BRAIN_EMBEDDING_MODEL=model,
            TMPDIR=str(scratch),
        ) as says,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as http,
    ):
        says("Then ask your agent")
        caller = Caller(http)
        caller.settle()
        assert {session["person"].split("@")[0] for session in caller.sessions()} == {"mira", "noor", "tomas"}
        assert "Add a lease" in caller.call("resume", project="ferry-api")["markdown"]
        assert (
            "tried"
            in caller.call("before_you_try", approach="a bigger connection pool for the webhook timeouts")[
                "signals"
            ]
        )
        assert "leftover cent" in caller.call("why", file="fares/rounding.py")["markdown"]
        held = caller.call("recall", query="How long is a seat held during checkout?")["markdown"]
        assert "8 minutes" in held
        assert "15 minutes" not in held
        manual = caller.call("manual", project="ferry-api")["markdown"]
        assert all(words in manual for words in ("whole cents", "make lint", "Seen in 3 sessions"))
    assert not list(scratch.glob("brain-demo-*"))


def test_a_watcher_sends_only_what_was_added_unless_the_server_lost_the_rest(serve, ana):
    server, turns = serve(), [f"Turn {number}" for number in range(600)]
    session = ana.chat(*turns)

    def grow(word):
        turns.append(word)
        ana.chat(*turns, session=session)
        [found] = eventually(lambda: server.caller("ben").search(f'"{word}"'))
        assert server.caller("ben").texts(found) == turns

    scope = ("--endpoint", server.url, "--repository", WIDGET)
    with running(ana, "brain-sync", *scope, "--watch", "--yes", "--json") as says:
        says("Watching")
        for word in ("alder", "birch", "cedar"):
            grow(word)
        whole, *_, last = map(int, re.findall(r'"bytesSent": (\d+)', says("bytesSent")))
        assert last < whole / 10
        server.stop()
        shutil.rmtree(server.data)
        server.start()
        grow("damson")


def test_a_watcher_withdraws_a_session_that_moves_out_of_scope_and_takes_up_a_new_pattern(
    serve, ana, tmp_path
):
    patterns = tmp_path / "patterns"
    patterns.write_text("# none yet\n")
    server = serve(redact_patterns_file=patterns)
    reader = server.caller("ben")
    session = ana.chat("Plan the footer")
    ana.chat("Find the footer", "Found.", session=session, agent="a1b2c3")
    diary = ana.checkout("diary", "https://github.com/ana/diary")
    with running(
        ana, "brain-sync", "--endpoint", server.url, "--repository", WIDGET, "--watch", "--yes"
    ) as says:
        says("Watching")
        assert len(reader.sessions()) == 2
        ana.move(session, diary, "Dear diary")
        says("Withdrew 2 sessions")
        assert not reader.sessions()

        patterns.write_text("customer = CUST-\\d{6}\n")
        eventually(lambda: "CUST" in reader.http.get("/sync/hello").text)
        ana.chat("Refund CUST-123456")
        [found] = eventually(reader.sessions)
        assert reader.texts(found) == ["Refund [REDACTED:customer]"]
        kept = [path for path in (ana.home / ".local").rglob("*.spool") if b"123456" in path.read_bytes()]
        assert not kept


def test_turns_that_are_rewound_while_watching_are_marked_as_undone(serve, ana):
    server = serve()
    reader = server.caller("ben")
    turns = ["Add a cache", "Added.", "Move it to Redis", "Moved."]
    session = ana.chat(*turns)
    path = ana.transcript(session)
    records = [json.loads(line) for line in path.read_text().splitlines()]
    for earlier, record in pairwise(records):
        record["parentUuid"] = earlier["uuid"]
    path.write_text("".join(json.dumps(record) + "\n" for record in records))

    def say_after(parent, text):
        message = {"role": "user", "content": text}
        record = records[0] | {"uuid": text, "parentUuid": parent, "message": message}
        with path.open("a") as file:
            file.write(json.dumps(record | {"timestamp": "2026-03-04T10:00:00Z"}) + "\n")
        [found] = eventually(lambda: reader.search(f'"{text}"'))
        entries = reader.call("read_session", sessionId=found["sessionId"])["entries"]
        return [entry["text"] for entry in entries if entry.get("undone")]

    with running(
        ana, "brain-sync", "--endpoint", server.url, "--repository", WIDGET, "--watch", "--yes"
    ) as says:
        says("Watching")
        assert say_after(records[-1]["uuid"], "Test Redis") == []
        assert say_after(records[1]["uuid"], "Write the changelog") == [*turns[2:], "Test Redis"]
