"""Several servers on one PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import psycopg
import pytest
import tantivy

from brain_server.search.embedded.folders import live_generation
from brain_server.search.kinds import KINDS
from brain_server.settings import load_settings
from brain_server.store import Store
from brain_sync.format import protocol
from brain_sync.format.errors import UnavailableError
from tests.chaos import FULL
from tests.chaos.team import Team, refusable, repeating
from tests.support.postgres import Postgres, find_programs
from tests.support.servers import WIDGET, Server, ServerProcess, ToolError
from tests.support.uploads import archive, upload
from tests.support.waiting import eventually

pytestmark = pytest.mark.skipif(not find_programs(), reason="PostgreSQL's server programs are not installed")


@pytest.fixture(scope="module")
def database():
    """Not the shared one, since these tests crash it."""
    with Postgres(durable=True) as running:
        yield running


@pytest.fixture(scope="module")
def pair(database, model, tmp_path_factory):
    """Two servers that start together on an empty database."""
    settings = {"database_url": database.new_database(), "embedding_model": model}
    servers = [ServerProcess(tmp_path_factory.mktemp("server"), **settings) for _ in range(2)]
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        for server in servers:
            stack.callback(server.stop)
        yield list(pool.map(ServerProcess.start, servers))


@pytest.fixture(scope="module")
def _team():
    return Team(None)


@pytest.fixture
def team(_team, counts):
    """One team for the module, as its tests share a database."""
    _team.counts = counts
    return _team


def holds(server, word):
    """Whether the word is in any dictionary of its index, where deleted words linger."""
    index = server.data / "index"
    name = live_generation(index).name
    assert [path.name for path in index.iterdir() if path.is_dir()] == [name]
    parts = (tantivy.Index.open(str(index / name / kind.name)) for kind in KINDS)
    return any(part.searcher().doc_freq("text", word) for part in parts)


def test_servers_that_start_together_migrate_once(database, tmp_path):
    settings = load_settings(_env_file=None, database_url=database.new_database(), data_dir=tmp_path)

    def epoch(_):
        with Store.open(settings) as store:
            return store.log.head().epoch

    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(epoch, range(6)))) == 1


def test_a_record_is_in_the_next_briefing_from_the_other_server(pair):
    callers = [server.caller("ana") for server in pair]
    for number in range(10):
        writer, reader = callers if number % 2 else reversed(callers)
        writer.call("checkpoint", project=WIDGET, task="Move the queue", next=f"Run step {number}")
        assert f"Run step {number}" in reader.call("resume", project=WIDGET)["markdown"]


def test_a_forgotten_session_is_hidden_on_all_at_once_and_then_erased_from_every_index(pair, team):
    callers = [server.caller("ana") for server in pair]
    chats = team.chats(1, 10)
    (uuid,) = chats
    assert team.publish(callers[0], chats)
    for server, caller in zip(pair, callers, strict=True):
        caller.settle(erasures=True)
        assert caller.search(f"{uuid}x0")
        assert holds(server, f"{uuid}x0")
    assert team.forget(callers[1], uuid)
    for caller in callers:
        assert uuid not in [session["uuid"] for session in caller.search(f"{uuid}x0") + caller.sessions()]
        with pytest.raises(ToolError, match="no session"):
            caller.call("read_session", sessionId=uuid)
    assert upload(callers[0], archive(chats)).json()["forgotten"] == 1
    for server, caller in zip(pair, callers, strict=True):
        caller.settle(erasures=True)
        assert not holds(server, f"{uuid}x0")


def test_a_new_server_is_not_ready_until_it_has_caught_up(pair, team, tmp_path):
    url = pair[0].settings["database_url"]
    chats = team.chats(1, 10)
    assert team.publish(pair[0].caller("ana"), chats)
    with psycopg.connect(url) as connection:
        connection.execute("LOCK TABLE bodies")  # holds its indexer back, however fast this machine is
        with Server(tmp_path, database_url=url) as late:
            caller = late.caller("ana")
            response = caller.http.get("/healthz")
            assert (response.status_code, "catching up" in response.text) == (503, True)
            connection.rollback()
            eventually(lambda: caller.http.get("/healthz").status_code == 200)
            assert [session["uuid"] for session in caller.search(f'"{next(iter(chats))}x0"')] == list(chats)


def test_while_the_database_is_away_callers_are_told_to_retry_and_servers_recover(pair, database, team):
    callers = [server.caller("ana") for server in pair]
    chats = team.chats(1, 10)
    database.stop()
    try:
        for caller in callers:
            assert caller.http.get("/healthz").status_code == 503
            for tool, arguments in [
                ("browse", {}),
                ("resume", {"project": WIDGET}),
                ("remember", {"text": "a"}),
            ]:
                with pytest.raises(ToolError, match=r"database is not available .* try again"):
                    caller.call(tool, **arguments)
            question = caller.http.post(protocol.MISSING_SESSIONS, json={"sessions": []})
            for response in (upload(caller, archive(chats)), question):
                assert (response.status_code, "Retry-After" in response.headers) == (503, True)
    finally:
        database.start()
    for server, caller in zip(pair, callers, strict=True):
        assert team.note(caller)
        assert team.publish(caller, chats)
        team.check(server)
        assert caller.http.get("/healthz").status_code == 200


def test_writers_that_wait_their_turn_leave_connections_for_readers(pair):
    caller = pair[0].caller("ana")
    report = {"host": "laptop", "version": "1"}
    with ThreadPoolExecutor(24) as pool, psycopg.connect(pair[0].settings["database_url"]) as connection:
        connection.execute("SELECT FROM state FOR UPDATE")
        waiting = [pool.submit(caller.http.post, protocol.FINISHED, json=report) for _ in range(24)]
        for _ in range(10):
            assert caller.call("browse")
        connection.rollback()
        assert all(writer.result().is_success for writer in waiting)


@pytest.mark.skipif(not FULL, reason="it waits 20 s, so only the full chaos run has it")
def test_a_server_that_freezes_in_a_write_loses_its_turn(pair, team, tmp_path):
    settings = load_settings(_env_file=None, database_url=pair[0].settings["database_url"], data_dir=tmp_path)

    def freeze():
        with Store(settings) as store, store.log.write():
            assert team.note(pair[1].caller("ana"))

    with pytest.raises(UnavailableError, match="try again"):
        freeze()
    team.counts["frozen writers"] += 1


def test_eight_callers_lose_nothing_while_a_server_is_killed_and_the_database_crashes(pair, database, team):
    def write(server):
        team.note(callers[server])
        team.publish(callers[server], team.chats(1, 20))

    def read(server):
        with refusable():
            callers[server].search("queue timeout")
            callers[server].call("resume", project=WIDGET)

    def progress():
        goal = len(team.stored) + (20 if FULL else 4)
        eventually(lambda: len(team.stored) >= goal, 600)
        team.forget(callers[pair[1]], *team.some(1))

    callers = {server: server.caller("ana") for server in pair}
    jobs = [partial(job, server) for server in pair for job in (write, write, write, read)]
    with ThreadPoolExecutor(8) as pool, repeating(pool, *jobs, pause=0.2):
        progress()
        pair[0].process.kill()
        progress()
        database.stop("immediate")
        database.start()
        progress()
        pair[0].process.wait()
        pair[0].start()  # it must become ready while the writes go on
        progress()
    assert team.check(pair[0]) == team.check(pair[1])
    histories = [
        list(caller.pages("history", "records", project=WIDGET, limit=100)) for caller in callers.values()
    ]
    assert histories[0] == histories[1]
    assert team.notes.keys() <= {record["recordId"] for record in histories[0]}
    record, text = list(team.notes.items())[-1]
    for caller in callers.values():
        assert record in [found["recordId"] for found in caller.call("search", query=f'"{text}"')["records"]]
    team.counts["PostgreSQL trials"] += 1
    team.verify(pair[0])
