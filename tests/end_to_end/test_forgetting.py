import json

import pytest

from brain_server.search.query import Term
from brain_server.store.bodies import pack
from brain_sync.format.archive import open_archive
from brain_sync.format.text import NOTICE
from brain_sync.format.traffic import OMITTED
from tests.support.laptops import tool_turns
from tests.support.servers import WIDGET, ToolError

REGRET = "my zanzibarite diagnosis " * 20


def test_a_forgotten_session_is_hidden_at_once_then_erased_and_never_returns(
    serve, database_url, model, ana, ben
):
    server = serve(database_url=database_url, embedding_model=model)
    edit = tool_turns("Edit", {"file_path": f"{ana.checkout()}/zanzibarite.md"}, "Updated.")
    session = ana.chat("The opening.", "Done.", REGRET, *edit)
    ana.chat("Look up zanzibarite.", "A mineral.", session=session, agent="a1b2c3")
    fork = ana.chat("The opening.", "Done.", "Something else.", copy_of=session)
    ben.chat("Unrelated.", "Done.")
    ana.publish(server)
    ben.publish(server)
    owner, other = server.caller("ana"), server.caller("ben")
    ids = {found["uuid"]: found["sessionId"] for found in other.sessions()}

    def on_disk(needle):
        return [
            path.name for path in server.data.rglob("*") if path.is_file() and needle in path.read_bytes()
        ]

    def indexed():
        index, term = server.brain.follower.index, Term("zanzibarite", "zanzibarit")
        return [keywords.frequency(term) for keywords in (index.prose, index.tools, index.chapters)]

    assert all(indexed())
    assert database_url or on_disk(pack(REGRET.encode()))
    with pytest.raises(ToolError, match=r"Only ana@example.com"):
        other.call("forget", sessionId=ids[session])
    assert owner.call("forget", sessionId=ids[session])["forks"] == [ids[fork]]
    assert not other.search("mineral diagnosis")
    with pytest.raises(ToolError, match="no session"):
        other.call("read_session", sessionId=ids[session])

    other.settle(erasures=True)
    assert not any(indexed())
    assert on_disk(pack(REGRET.encode())) == on_disk(b"zanzibarite") == []
    assert len([path for path in (server.data / "index").iterdir() if path.is_dir()]) == 1
    assert "2 sessions left out: forgotten" in ana.publish(server, "--republish").stdout
    assert sorted(other.texts(found)[1] for found in other.sessions()) == ["Done.", "Done."]


def test_the_command_previews_then_forgets_only_the_caller_s_selection(server, ana, ben):
    for laptop in (ana, ben):
        laptop.chat("January.", at="2026-01-10T09:00:00Z")
        laptop.chat("March.")
        laptop.publish(server)

    def left():
        return sorted((found["person"][:3], found["title"]) for found in server.caller("viewer").sessions())

    selection = ("forget", "--repository", WIDGET, "--until", "2026-02-01")
    unasked = ana.sync(server, *selection)
    assert (unasked.returncode, "January." in unasked.stdout, len(left())) == (1, True, 4)
    assert "Name a session" in ana.run("forget", "--yes").stderr
    assert "or an admin" in ana.run("forget", "--person", "ben", "--yes").stderr
    assert json.loads(ana.run(*selection, "--yes", "--json").stdout)["forgotten"]
    assert left() == [("ana", "March."), ("ben", "January."), ("ben", "March.")]
    ana.token = "root"
    assert ana.run("forget", "--person", "ben@example.com", "--yes").returncode == 0
    assert left() == [("ana", "March.")]
    audited = server.caller("root").call("admin_requests", name="forget")["requests"]
    assert [request["detail"].partition(":")[0] for request in audited] == [
        "forgotten 2 sessions",
        "forgotten 1 session",
    ]


def test_a_fork_loses_even_the_entries_that_its_forgotten_original_never_sent(serve, ana):
    server, turns = serve(), ["Draft the okapi list", "Drafted.", "Add the waxwing", "Added."]
    session = ana.chat(*turns[:2])
    ana.publish(server)
    server.caller("ana").call("forget", sessionId=session)
    ana.chat(*turns, session=session)
    ana.chat(*turns, "Now fix the footer", copy_of=session)
    ana.publish(server)
    (fork,) = (caller := server.caller("ben")).sessions()
    assert (fork["title"], caller.texts(fork)) == ("Now fix the footer", ["Now fix the footer"])


def test_brain_s_own_traffic_does_not_leave_the_laptop(ana, tmp_path):
    remember = tool_turns("mcp__notes__remember", {"text": "Call me okapi"}, f"{NOTICE} Stored: okapi")
    command = tool_turns("Bash", {"command": "brain-sync resume | tail -1"}, "Next: the okapi")
    ana.chat("Carry on with the footer", *remember, *command, *tool_turns("Bash", {"command": "true"}, ""))
    done = ana.run("--repository", WIDGET, "--dry-run", "--output", path := tmp_path / "chats.zip")
    assert done.returncode == 0, done.stderr
    with open_archive(path) as archive:
        texts = {digest: text.decode() for digest, text in archive.bodies()}
        (session,) = archive.sessions()
    assert [texts[ref.body] for ref in session.entries[1:]] == [
        *("mcp__notes__remember", OMITTED, "Bash\ncommand: brain-sync resume", OMITTED),
        *("Bash\ncommand: true\0true", ""),
    ]


@pytest.mark.parametrize("from_terminal", [True, False])
def test_a_forgotten_session_s_title_leaves_the_laptop_s_state(serve, ana, from_terminal):
    def state():
        return "".join(path.read_text() for path in (ana.home / ".local").rglob("*.json"))

    server = serve()
    session = ana.chat("My zanzibarite diagnosis", branch="zanzibarite")
    ana.publish(server)
    assert "zanzibarite" in state()
    if from_terminal:
        ana.run("forget", session, "--yes")
    else:
        server.caller("ana").call("forget", sessionId=session)
        ana.publish(server)
    assert "zanzibarite" not in state()
    ana.chat("My zanzibarite diagnosis", "It has grown.", session=session)
    ana.run("--dry-run", "--repository", WIDGET)
    assert "zanzibarite" not in state()
