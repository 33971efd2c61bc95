"""The publisher's routes, as callers with different rights and publishers of different releases use them."""

import json

import pytest

from brain_sync.format import protocol, times
from brain_sync.format.sessions import body_digest
from brain_sync.format.traffic import OMITTED
from tests.support.servers import WIDGET, Server, ToolError, token_settings
from tests.support.sessions import archived, put
from tests.support.uploads import archive, pack, upload

PAYROLL, ANA = "github.com/acme/payroll", "ana@example.com"
PEOPLE = {"ana": "append", "ben": "append", "leaver": "append", "viewer": "read", "root": "admin"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Ana could once publish to PAYROLL, and now only Ben sees it."""
    folder = tmp_path_factory.mktemp("routes")
    (rights := folder / "rights.json").write_text(json.dumps({"restricted": {PAYROLL: ["ben@example.com"]}}))
    settings = {
        "allowed_repositories": f"{WIDGET},{PAYROLL}",
        "repository_aliases": f"github.com/acme/wages={PAYROLL}",
        "rights_file": rights,
    }
    with Server(folder, **settings, **token_settings(PEOPLE)) as running:
        yield running


def ask(caller, path, **question):
    return caller.http.post(path, json=question)


def test_a_hidden_repository_is_absent_from_a_sync_and_closed_to_it(server):
    ana = server.caller("ana")
    put(server.brain.store, "wages", ["The salaries"], repository=PAYROLL, version="1")
    assert "payroll" not in ana.http.get(protocol.HELLO).text
    assert "wages" in server.caller("ben").http.get(protocol.HELLO).text
    assert ask(ana, protocol.MISSING_SESSIONS, sessions=[["claude", "wages", "1"]]).json()["states"] == [
        "missing"
    ]
    digests = [body_digest(b"The salaries")]
    assert ask(ana, protocol.MISSING_BODIES, digests=digests).json()["digests"] == digests

    def refusals(repository):
        sent = upload(ana, archive({"new": ["Hello"]}, repository=repository))
        reported = ask(ana, protocol.BRANCHES, repository=repository, defaultBranch="main")
        return [(reply.status_code, reply.text.replace(repository, "")) for reply in (sent, reported)]

    assert refusals(PAYROLL) == refusals("github.com/acme/nothing")
    assert [status for status, _ in refusals(PAYROLL)] == [403, 403]
    assert upload(ana, archive({"wages": ["The salaries", "Moved out"]})).json()["refused"] == 1
    session = server.brain.store.sessions.find("wages")
    assert (session.repository, session.entry_count) == (PAYROLL, 1)


def test_people_can_forget_but_not_read_what_they_published_in_a_hidden_repository(server):
    ana, store = server.caller("ana"), server.brain.store
    for uuid, owner in (("hers-1", ANA), ("hers-2", ANA), ("his", "ben@example.com")):
        put(store, uuid, [f"Of {uuid}"], owner, repository=PAYROLL, title="Payroll", at=1_000)
    with pytest.raises(ToolError, match="no session"):
        ana.call("forget", sessionId="his")
    assert ana.call("forget", sessionId="hers-1")["outcome"] == "forgotten"
    selection = {"repositories": [PAYROLL], "until": "1971-01-01"}
    preview = ask(ana, protocol.FORGET, **selection)
    assert "payroll" not in preview.text.lower()
    ask(ana, protocol.FORGET, **selection, confirmed=[s["sessionId"] for s in preview.json()["sessions"]])
    assert not store.sessions.uuids_of(ANA, ["hers-1", "hers-2"])
    assert store.sessions.find("his")


def test_offboarding_takes_the_records_that_its_preview_showed(server):
    leaver, root = server.caller("leaver"), server.caller("root")
    leaver.call("remember", project=WIDGET, text="The quince host is slow")
    leaver.call("remember", kind="preference", text="Call me Medlar")
    assert ask(server.caller("ben"), protocol.FORGET, person="leaver").status_code == 403
    shown = ask(root, protocol.FORGET, person="Leaver").json()["records"]
    assert [(r["kind"], r["gist"]) for r in shown] == [
        ("preference", ""),
        ("fact", "The quince host is slow"),
    ]
    leaver.call("remember", project=WIDGET, text="Written after the preview")
    ask(root, protocol.FORGET, person="leaver", confirmed=[record["recordId"] for record in shown])
    left = server.brain.store.records.by_author("leaver@example.com", None)
    assert [record.content.text for record in left] == ["Written after the preview"]
    assert "quince" not in str(root.call("history", project=WIDGET))


def test_the_traffic_in_an_earlier_release_s_archive_is_for_its_owner_alone(server):
    shell = {"tool": "Bash"}
    call = ("tool_call", "Bash\ncommand: brain-sync search okapi", shell)
    put(server.brain.store, "stored whole", [call])
    session, texts = archived("talk", ["Look it up", call, ("tool_result", "a waxwing", shell), "Done."])
    ana = server.caller("ana")
    sent = [text.decode() for text in texts.values() if b"okapi" not in text]  # she holds that one already
    assert upload(ana, pack([session], sent)).status_code == 200
    shown = ["Look it up", "Bash\ncommand: brain-sync search", OMITTED, "Done."]
    assert server.caller("ben").texts({"sessionId": "talk"}) == shown
    assert "a waxwing" in ana.texts({"sessionId": "talk"})


@pytest.mark.parametrize(
    ("spoken", "remedy"),
    [
        (protocol.PROTOCOL - 1, "uv tool install"),
        ("x", "uv tool install"),
        (protocol.PROTOCOL + 1, "its admin"),
    ],
)
def test_a_publisher_of_another_protocol_is_told_what_to_do(server, spoken, remedy):
    ana = server.caller("ana")
    ana.http.headers[protocol.PROTOCOL_HEADER] = str(spoken)
    for reply in (ana.http.get(protocol.HELLO), upload(ana, archive({"unspoken": ["Hello"]}))):
        assert (reply.status_code, reply.headers[protocol.PROTOCOL_HEADER]) == (503, str(protocol.PROTOCOL))
        assert remedy in reply.json()["error"]
    assert not server.brain.store.sessions.uuids_of(ANA, ["unspoken"])


def test_a_publisher_lists_narrows_and_withdraws_only_its_own_sessions(server):
    ben, store = server.caller("ben"), server.brain.store
    put(store, "notes.md", ["A runbook"], "ben@example.com", source="document")
    put(store, "moved", ["A talk"], "ben@example.com")
    put(store, "moved", ["Her talk"], ANA)
    (listed,) = ben.http.get(protocol.STORED, params={"source": "document"}).json()["sessions"]
    assert (listed["uuid"], listed["repositories"]) == ("notes.md", [WIDGET])
    assert listed["bodies"] == [body_digest(b"A runbook")]

    closings = [
        {"source": "claude", "uuid": "moved", "repositories": [PAYROLL]},
        {"source": "document", "uuid": "notes.md", "withdraw": True},
        {"source": "claude", "uuid": "never stored", "withdraw": True},
    ]
    assert ask(server.caller("viewer"), protocol.CLOSE, sessions=closings).status_code == 403
    assert ask(ben, protocol.CLOSE, sessions=closings).json() == {
        "narrowed": ["moved"],
        "withdrawn": ["notes.md"],
    }
    assert not any(ask(ben, protocol.CLOSE, sessions=closings).json().values())
    assert server.caller("leaver").texts({"sessionId": "moved"}) == ["Her talk"]
    assert put(store, "notes.md", ["A runbook"], "ben@example.com", source="document").sessions == 1
    wrong = [{"source": "claude", "uuid": "moved", "repositories": ["a\nb"]}]
    assert ask(ben, protocol.CLOSE, sessions=wrong).status_code == 400


def test_merges_are_taken_from_those_who_may_publish_once_their_time_has_come(server):
    merged = [{"branch": "fix", "at": 5}, {"branch": "wrong-clock", "at": times.now() + times.DAY}]
    report = {"repository": WIDGET, "defaultBranch": "main", "merged": merged}
    assert ask(server.caller("viewer"), protocol.BRANCHES, **report).status_code == 403
    assert ask(server.caller("ana"), protocol.BRANCHES, **report).status_code == 204
    default, merges = server.brain.store.branches.of(WIDGET)
    assert (default, [(merge.branch, merge.at) for merge in merges]) == ("main", [("fix", 5)])
