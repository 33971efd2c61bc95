"""Two nodes: replicas that lag, and kills in the middle of an import."""

from contextlib import closing

import pytest

from brain_server.search.cluster.catalog import Catalog, index_of
from brain_server.search.cluster.connection import FRESHEST, Cluster, Write
from brain_server.search.kinds import PROSE
from brain_server.settings import load_settings
from brain_server.store.log import new_epoch
from tests.cluster.nodes import Node
from tests.support.servers import ServerProcess
from tests.support.uploads import archive, upload
from tests.support.waiting import eventually

BATCHES = 4
SESSIONS = 15
ENTRIES = 200
LEADS = "now writes to the search cluster"


@pytest.fixture(scope="module")
def nodes():
    """They copy whole segments to each other, so a replica is always a little behind."""
    with Node() as one, Node(leader=one) as two:
        template = {"index_patterns": ["brain-*"], "template": {"settings": {"replication.type": "SEGMENT"}}}
        one.http.put("/_index_template/segments", json=template).raise_for_status()
        yield one, two


def await_replicas(node):
    node.http.get("/_cluster/health?wait_for_status=green&wait_for_nodes=2&timeout=100s").raise_for_status()


def batch(number):
    names = [f"s{number}x{session}" for session in range(SESSIONS)]
    return archive({name: [f"pelican {name} e{seq}" for seq in range(ENTRIES)] for name in names})


def test_a_delete_finds_what_has_not_reached_a_replica(nodes):
    urls = ",".join(node.url for node in nodes)
    with closing(Cluster(load_settings(_env_file=None, search_url=urls), 60)) as cluster:
        catalog = Catalog(cluster, new_epoch())
        index = index_of(catalog.create_generation("", 1), PROSE)
        await_replicas(nodes[0])
        for session in range(12):
            cluster.write(Write(index, f"{session}-{n}", session, {"session": session}) for n in range(50))
            cluster.delete([index], {"term": {"session": session}})
        cluster.refresh([index])
        assert cluster.search(index, {}, preference=FRESHEST)["hits"]["total"]["value"] == 0
        catalog.drop(catalog.existing())


def test_killing_the_leader_and_then_a_node_loses_and_doubles_nothing(nodes, serve, postgres):
    def count(kind, **query):
        reply = one.http.post(f"/brain-*-{kind}/_count", json={"query": query or {"match_all": {}}})
        return reply.json()["count"]

    def written():
        return one.http.get("/brain-*/_stats/indexing").json()["_all"]["primaries"]["indexing"]["index_total"]

    def kill_while_indexing(victim, numbers):
        before = written()
        assert upload(caller, batch(numbers[0])).is_success
        eventually(lambda: written() > before, 300)
        victim.kill()
        assert all(upload(caller, batch(number)).is_success for number in numbers[1:])
        caller.settle()

    one, two = nodes
    settings = {"database_url": postgres.new_database(), "search_url": f"{one.url},{two.url}"}
    leader = serve(ServerProcess, search_shards=2, **settings)
    eventually(lambda: LEADS in leader.log.read_text(), 300)
    survivor = serve(ServerProcess, search_shards=2, **settings)
    caller = survivor.caller("ana")
    await_replicas(one)
    assert LEADS not in survivor.log.read_text()
    kill_while_indexing(leader, range(2))
    assert LEADS in survivor.log.read_text()
    kill_while_indexing(two, range(2, BATCHES))

    sessions = BATCHES * SESSIONS
    assert count("prose") == count("tools") == sessions * ENTRIES // 2
    assert (count("chapters"), count("sessions")) == (2 * sessions, sessions)
    for name in (f"s{number}x{session}" for number in range(BATCHES) for session in range(SESSIONS)):
        assert count("prose", term={"words": name}) == ENTRIES // 2
    assert [session["uuid"] for session in caller.search('"s3x7 e198"')] == ["s3x7"]

    two.start()
    await_replicas(one)
    caller.call("forget", sessionId="s3x7")
    caller.settle(erasures=True)
    segments = one.http.get("/_cat/segments/brain-*-prose,brain-*-tools?format=json").json()
    assert {segment["prirep"] for segment in segments} == {"p", "r"}
    assert {segment["docs.deleted"] for segment in segments} == {"0"}
    survivor.stop()
