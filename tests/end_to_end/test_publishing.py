"""`brain-sync` against a real server."""

import json
import random
import shutil
import zipfile

import pytest

from tests.support.servers import WIDGET
from tests.support.waiting import free_port

SCOPE = ("--repository", WIDGET)


def published(done):
    return json.loads(done.stdout)["published"]


def refusal(done):
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    return done.stderr


def test_one_person_publishes_and_another_finds_it_as_it_grows(server, ana):
    long_reply = " ".join(f"{random.Random(n).random()}" for n in range(9000))
    turns = ["Why do webhooks time out?", long_reply]
    session, archive = ana.chat(*turns), ana.home / "first.zip"
    ana.run("--dry-run", "--output", archive, *SCOPE)
    first = published(ana.publish(server, "--archive", archive, "--json"))
    [found] = server.caller("ben").search("webhook timeouts")
    assert (found["uuid"], found["person"], found["gitBranch"]) == (session, "ana@example.com", "main")

    ana.chat(*turns, "continue", "Fixed.", "continue", session=session)
    ana.chat(*turns, "A fork's own words.", copy_of=session)
    grown = published(ana.publish(server, "--json"))
    assert (grown["sessions"], grown["entries"]) == (2, 6)
    assert grown["bytesSent"] < first["bytesSent"] / 10  # the long reply was not sent again

    ana.publish(server, "--archive", archive)
    ana.publish(server)
    assert published(ana.publish(server, "--json")) == {
        "sessions": 0,
        "entries": 0,
        "unchanged": 2,
        "forgotten": 0,
        "bytesSent": 0,
    }
    assert server.caller("ben").texts(found) == [*turns, "continue", "Fixed.", "continue"]
    assert server.caller("ben").call("stats")["publishers"][0]["person"] == "ana@example.com"
    assert json.loads(ana.run("status", "--json").stdout)["lastSuccessAt"]


def test_the_server_says_what_is_missing_whatever_the_laptop_remembers(serve, ana):
    server = serve()
    ana.chat("Remember me.")
    ana.publish(server)
    shutil.rmtree(ana.home / ".local")
    assert published(ana.publish(server, "--json"))["unchanged"] == 1
    server.stop()
    shutil.rmtree(server.data)
    server.start()
    assert published(ana.run("--yes", "--json"))["sessions"] == 1  # by the saved endpoint and scope


def test_each_refusal_is_one_message_and_publishes_nothing(serve, ana):
    server, archive = serve(visibility="engineering"), ana.home / "both.zip"
    ana.chat("In scope.")
    ana.chat("Private.", cwd=ana.checkout("diary", "https://github.com/ana/diary"))
    ana.run("--dry-run", "--output", archive, *SCOPE, "--repository", "github.com/ana/diary")

    unasked = ana.sync(server, *SCOPE)
    assert "--yes" in refusal(unasked)
    assert "engineering: all who can read" in unasked.stdout
    assert "visibility is 'engineering'" in refusal(
        ana.sync(server, *SCOPE, "--yes", "--visibility", "private")
    )
    assert "personal" in refusal(ana.sync(server, "--machine", "laptop"))
    assert "does not take github.com/ana/diary" in refusal(ana.sync(server, "--archive", archive, "--yes"))
    with zipfile.ZipFile(archive) as sound, zipfile.ZipFile(ana.home / "forged.zip", "w") as forged:
        for name in sound.namelist():
            forged.writestr(name, sound.read(name).replace(b"In scope.", b"Tampered."))
    assert "does not match its hash" in refusal(
        ana.sync(server, "--archive", ana.home / "forged.zip", "--yes")
    )
    archive.write_bytes(archive.read_bytes()[:200])
    assert "damaged" in refusal(ana.sync(server, "--archive", archive, "--yes"))
    assert "Cannot reach" in refusal(
        ana.run("--endpoint", f"http://127.0.0.1:{free_port()}/mcp", *SCOPE, "--yes")
    )
    for ana.token, reason in (("viewer", "needs append"), ("stolen", "unknown or was revoked")):
        assert reason in refusal(ana.sync(server, *SCOPE, "--yes"))

    # Not even a hash left the laptop.
    assert {request["name"] for request in server.caller("root").call("admin_requests")["requests"]} <= {
        "/sync/hello",
        "/sync/stored",
        "other",
    }


@pytest.mark.parametrize(("answers", "expected"), [("n\n", []), ("l\n9\n1\ny\n", ["Older."])])
def test_at_the_prompt_one_can_decline_or_leave_sessions_out(serve, ana, answers, expected):
    server = serve()
    ana.chat("Older.", at="2026-03-01T09:00:00Z")
    ana.chat("Newer, and regretted.")
    done = ana.answer(answers, "--endpoint", server.url, *SCOPE)
    assert bool(done.returncode) == (not expected)
    if expected:
        ana.publish(server)  # a later sync respects the choice
    assert [session["title"] for session in server.caller("ben").sessions()] == expected


def test_a_team_s_patterns_are_applied_by_laptop_and_server_and_by_republishing(
    serve, database_url, ana, ben, tmp_path
):
    server = serve(database_url=database_url)
    ana.chat("Refund CUST-123456 today.", "Done.")
    ana.publish(server)
    ben.chat("Invoice CUST-654321 again.")
    ben.run("--dry-run", "--output", tmp_path / "early.zip", *SCOPE)
    (tmp_path / "patterns.txt").write_bytes(b"\xef\xbb\xbfcustomer = CUST-\\d+\r\n")
    server.restart(redact_patterns_file=tmp_path / "patterns.txt")

    ben.publish(server, "--archive", tmp_path / "early.zip")
    assert "customer 1" in ana.publish(server, "--republish").stdout
    assert "customer 1" in ana.run("--dry-run").stdout  # from the cached patterns
    reader = server.caller("viewer")
    reader.settle(erasures=True)
    stored = [text for session in reader.sessions() for text in (session["title"], *reader.texts(session))]
    assert sum("[REDACTED:customer]" in text for text in stored) == 4
    assert not reader.search("123456")


def test_a_personal_brain_files_sessions_by_machine_and_a_folder_keeps_its_mode(serve, ana):
    server = serve(mode="personal", allowed_repositories="")
    ana.chat("No origin here.", cwd=ana.home / "gone")
    assert ana.sync(server, "--machine", "Laptop").returncode == 0
    [session] = server.caller("ana").sessions(person="laptop")
    assert (session["person"], session["repository"]) == ("Laptop", f"local:{ana.home}/gone")
    assert server.caller("ana").call("forget", sessionId=session["sessionId"])["outcome"] == "forgotten"
    server.stop()
    server.settings |= {"mode": "team", "allowed_repositories": WIDGET}
    assert "belongs to a personal Brain" in refusal(server.command("serve"))
