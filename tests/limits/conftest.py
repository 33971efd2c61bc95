import resource
import sys

import pytest

from tests.support.processes import workers
from tests.support.servers import ServerProcess

MEMORY_CAP = 768 << 20  # for each of the server's processes


def _capped(folder, **settings):
    if sys.platform != "linux":
        pytest.skip("capping another process's memory needs Linux")
    with ServerProcess(folder, **settings) as server:
        for pid in (server.process.pid, *workers(server.process.pid)):
            resource.prlimit(pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        yield server


@pytest.fixture(scope="session")
def _usual(tmp_path_factory):
    yield from _capped(tmp_path_factory.mktemp("usual"))


@pytest.fixture(scope="session")
def _strict(tmp_path_factory):
    yield from _capped(
        tmp_path_factory.mktemp("strict"),
        max_archive_bytes=400_000,
        max_pending_bytes=500_000,
        max_unpacked_bytes=4 << 20,
        max_archive_entries=100,
        idle_timeout_seconds=1,
        audit_max_records=20,
    )


def _unharmed(server):
    """Whatever a test sends, the same processes serve on and log no error."""
    before, logged = workers(server.process.pid), len(server.log.read_text())
    yield server
    assert server.caller().http.get("/healthz").status_code == 200
    assert workers(server.process.pid) == before
    assert '"level": "error"' not in server.log.read_text()[logged:]


@pytest.fixture
def usual(_usual):
    """A server with the default limits, under a cap on memory."""
    yield from _unharmed(_usual)


@pytest.fixture
def strict(_strict):
    """Likewise, with limits small enough to reach."""
    yield from _unharmed(_strict)
