"""Every Brain in these tests keeps its index in one real OpenSearch node.

Set OPENSEARCH_TEST_URL to use a node that is already running, which saves its start.
"""

import os

import httpx
import pytest

from tests.cluster.nodes import Node, is_installed


@pytest.fixture(scope="session")
def node_url():
    if url := os.environ.get("OPENSEARCH_TEST_URL"):
        yield url
        return
    if not is_installed():
        pytest.skip("OpenSearch is not installed: run tests/cluster/install")
    with Node() as node:
        yield node.url


@pytest.fixture(scope="session")
def node(node_url):
    with httpx.Client(base_url=node_url, trust_env=False, timeout=120) as client:
        yield client


@pytest.fixture(scope="module", autouse=True)
def _index_in_the_cluster(node_url):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BRAIN_SEARCH_URL", node_url)
        yield
