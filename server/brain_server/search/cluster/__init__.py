"""The index in an OpenSearch cluster, which any number of servers share. docs/cluster.md describes it."""

from importlib.util import find_spec

from brain_sync.format.errors import InvalidError

if not find_spec("opensearchpy"):
    raise InvalidError("BRAIN_SEARCH_URL needs the OpenSearch client. Install brain-sync[opensearch].")
