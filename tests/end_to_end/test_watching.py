"""The commands that keep running: `brain-sync --watch` and `brain local`."""

import re
import shutil
import signal
import subprocess
from contextlib import contextmanager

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
        assert f"claude mcp add --transport http --scope user brain http://127.0.0.1:{port}/mcp" in says(
            "--demo"
        )
        ana.chat("My very first question.")
        assert eventually(lambda: Caller(http).search("first question"))
        assert Caller(http).call("access")["mode"] == "personal"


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
