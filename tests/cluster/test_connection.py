"""Addresses, TLS, passwords and a cluster that turns writes away."""

from contextlib import closing

import pytest

from brain_server.search.cluster.catalog import Catalog
from brain_server.search.cluster.connection import Cluster, ClusterError, Write
from brain_server.search.embedded.keywords import PROSE
from brain_server.settings import load_settings
from brain_server.store.log import new_epoch
from brain_sync.format.errors import InvalidError
from tests.cluster.proxy import Proxy, self_signed


def connect(url, **settings):
    return closing(Cluster(load_settings(_env_file=None, search_url=url, **settings), 60))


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


def test_each_item_of_a_bulk_write_is_checked(node):
    with Proxy(node) as proxy, connect(proxy.url) as cluster:
        catalog = Catalog(cluster, new_epoch())
        index = catalog.create_generation("", 1).index(PROSE)
        writes = [Write(index, str(number), 1, {"words": "pelican"}) for number in range(5)]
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
