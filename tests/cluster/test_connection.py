"""Addresses, TLS, passwords, zones, and a cluster that turns requests away."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from brain_server.search.cluster.catalog import Catalog, index_of
from brain_server.search.cluster.connection import Cluster, ClusterError, Write
from brain_server.search.kinds import PROSE
from brain_server.settings import load_settings
from brain_server.store.log import new_epoch
from brain_sync.format.errors import InvalidError, UnavailableError
from tests.cluster.proxy import Proxy, self_signed


def connect(url, timeout=60, before_writing=lambda: None, **settings):
    return closing(
        Cluster(load_settings(_env_file=None, search_url=url, **settings), timeout, before_writing)
    )


@pytest.mark.parametrize(
    "url",
    ["127.0.0.1:9200", "ftp://127.0.0.1", "https://ana:hunter2#x@127.0.0.1", "http://127.0.0.1,", "http://["],
)
def test_a_wrong_address_is_named_and_never_quoted(url):
    with pytest.raises(InvalidError, match="BRAIN_SEARCH_URL is wrong") as refusal:
        connect(url)
    assert "hunter2" not in str(refusal.value)


def test_a_password_is_not_sent_in_the_clear():
    with pytest.raises(InvalidError, match="only sent over https"):
        connect("http://ana:hunter2@search.invalid")


def test_tls_is_verified_and_the_password_is_sent(node, tmp_path):
    def ask(password, **settings):
        with connect(proxy.url.replace("//", f"//brain:{password}@"), **settings) as cluster:
            return cluster.request("GET", "/")["version"]["distribution"]

    certificate = self_signed(tmp_path / "node.pem")
    with Proxy(node, certificate, login="brain:p@ss,word") as proxy:
        assert ask("p%40ss%2Cword", search_ca_file=certificate) == "opensearch"
        with pytest.raises(ClusterError, match="certificate that is not trusted"):
            ask("p%40ss%2Cword")
        with pytest.raises(ClusterError, match="password or permissions"):
            ask("wrong", search_ca_file=certificate)
        with pytest.raises(InvalidError, match="BRAIN_SEARCH_CA_FILE"):
            ask("wrong", search_ca_file=tmp_path / "missing.pem")


def test_a_node_that_is_down_is_passed_over(node):
    with Proxy(node) as dead, Proxy(node) as live, connect(f"{dead.url}, {live.url}") as cluster:
        dead.is_down = True
        assert all(cluster.request("GET", "/") for _ in range(4))


def test_a_write_that_is_turned_away_is_sent_again_and_each_item_is_checked(node):
    with Proxy(node) as proxy, connect(proxy.url) as cluster:
        catalog = Catalog(cluster, new_epoch())
        index = index_of(catalog.create_generation("", 1), PROSE)
        writes = [Write(index, str(number), 1, {"words": "pelican"}) for number in range(5)]
        proxy.refusals = [429]
        proxy.item_failures = [429, 503]
        cluster.write(writes)
        cluster.refresh([index])
        assert (proxy.item_failures, cluster.count([(index, {"match_all": {}})])) == ([], [5])
        proxy.item_failures = [400]
        with pytest.raises(ClusterError, match="refused a request"):
            cluster.write(writes)
        catalog.drop(catalog.existing())
        with pytest.raises(ClusterError, match="lost part of the index"):
            cluster.write(writes)
        assert not catalog.existing()


@pytest.mark.parametrize(
    ("status", "reason"), [(429, "is busy"), (503, "is busy"), (200, "does not answer as OpenSearch does")]
)
def test_a_reply_that_is_not_json_is_named_for_what_it_means(node, status, reason):
    with Proxy(node) as proxy, connect(proxy.url, timeout=3) as cluster:
        proxy.refusals = [status] * 100
        with pytest.raises(ClusterError, match=reason):
            cluster.search("brain-*", {})


def test_a_question_that_is_turned_away_is_asked_again(node):
    with Proxy(node) as proxy, connect(proxy.url) as cluster:
        proxy.refusals = [429, 503]
        assert cluster.search("empty-*", {})["hits"]["hits"] == []
        proxy.refusals = [503]
        assert (cluster.count([("empty-*", {"match_all": {}})]), proxy.refusals) == ([0], [])


def test_a_server_that_loses_the_lead_while_it_waits_does_not_send_again(node):
    def confirm_lead():
        raise UnavailableError("lost the lead")

    with Proxy(node) as proxy, connect(proxy.url, before_writing=confirm_lead) as cluster:
        proxy.refusals = [503, 503]
        with pytest.raises(UnavailableError, match="lost the lead"):
            cluster.request("DELETE", "/empty-0")
        assert proxy.refusals == [503]


def test_the_state_can_be_read_all_the_while_that_the_first_indexes_are_made(node_url):
    with connect(node_url) as writing, connect(node_url) as reading, ThreadPoolExecutor(1) as pool:
        catalog = Catalog(writing, new_epoch())
        making = pool.submit(catalog.create_generation, "", 1)
        while not making.done():
            assert Catalog(reading, catalog.epoch).load() is None
        assert catalog.existing() == catalog.needed([making.result()])
        catalog.drop(catalog.existing())


def test_a_cluster_that_wants_a_copy_in_each_of_three_zones_takes_the_indexes(node, node_url):
    def configure(values):
        settings = {f"cluster.routing.allocation.awareness.{name}": value for name, value in values.items()}
        node.put("/_cluster/settings", json={"transient": settings}).raise_for_status()

    zones = {"attributes": "zone", "force.zone.values": "a,b,c", "balance": True}
    configure(zones)
    try:
        with connect(node_url) as cluster:
            catalog = Catalog(cluster, new_epoch())
            catalog.create_generation("", 1)
            indexes = node.get(f"/{catalog.prefix}-*/_settings").json().values()
            assert {index["settings"]["index"]["auto_expand_replicas"] for index in indexes} == {"0-2"}
            catalog.drop(catalog.existing())
    finally:
        configure(dict.fromkeys(zones))
