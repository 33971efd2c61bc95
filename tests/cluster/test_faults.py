"""Kills in the middle of an import. It starts a second node and takes minutes: set LONG_FAULT_TESTS=1."""

import os

import pytest

from tests.cluster.nodes import Node, is_installed
from tests.support.servers import ServerProcess
from tests.support.uploads import archive, upload
from tests.support.waiting import eventually

pytestmark = pytest.mark.skipif(
    not (os.environ.get("LONG_FAULT_TESTS") and is_installed()), reason="set LONG_FAULT_TESTS=1"
)

BATCHES, SESSIONS, ENTRIES = 6, 25, 200
LEADS = "now writes to the search cluster"


def batch(number):
    names = [f"s{number}x{session}" for session in range(SESSIONS)]
    return archive({name: [f"pelican {name} e{seq}" for seq in range(ENTRIES)] for name in names})


def test_killing_the_leader_and_then_a_node_loses_and_doubles_nothing(serve, postgres):
    def count(kind, **query):
        return one.http.post(f"/brain-*-{kind}/_count", json={"query": query or {"match_all": {}}}).json()[
            "count"
        ]

    def written():
        return one.http.get("/brain-*/_stats/indexing").json()["_all"]["primaries"]["indexing"]["index_total"]

    def kill_while_indexing(victim, numbers):
        before = written()
        assert upload(caller, batch(numbers[0])).is_success
        eventually(lambda: written() > before, 300)
        victim.kill()
        assert caller.call("stats")["indexLag"]
        assert all(upload(caller, batch(number)).is_success for number in numbers[1:])
        caller.settle()

    with Node() as one, Node(leader=one) as two:
        settings = {"database_url": postgres.new_database(), "search_url": f"{one.url},{two.url}"}
        leader = serve(ServerProcess, search_shards=2, **settings)
        eventually(lambda: LEADS in leader.log.read_text(), 300)
        survivor = serve(ServerProcess, search_shards=2, **settings)
        caller = survivor.caller("ana")
        one.http.get(
            "/_cluster/health?wait_for_status=green&wait_for_nodes=2&timeout=100s"
        ).raise_for_status()
        assert LEADS not in survivor.log.read_text()
        kill_while_indexing(leader, range(3))
        assert LEADS in survivor.log.read_text()
        kill_while_indexing(two, range(3, BATCHES))

        sessions = BATCHES * SESSIONS
        assert count("prose") == count("tools") == sessions * ENTRIES // 2
        assert (count("chapters"), count("sessions")) == (2 * sessions, sessions)
        for name in (f"s{number}x{session}" for number in range(BATCHES) for session in range(SESSIONS)):
            assert count("prose", term={"words": name}) == ENTRIES // 2
        assert [session["uuid"] for session in caller.search('"s3x7 e198"')] == ["s3x7"]

        two.start()
        one.http.get(
            "/_cluster/health?wait_for_status=green&wait_for_nodes=2&timeout=100s"
        ).raise_for_status()
        caller.call("forget", sessionId="s3x7")
        caller.settle(erasures=True)
        segments = one.http.get("/_cat/segments/brain-*-prose,brain-*-tools?format=json").json()
        assert {segment["prirep"] for segment in segments} == {"p", "r"}
        assert {segment["docs.deleted"] for segment in segments} == {"0"}
        survivor.stop()
