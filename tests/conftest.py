import multiprocessing
import os
import signal
import sys
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

from tests.support.laptops import PERSONAL, Laptop
from tests.support.model import distilled_model, sentence_encoder
from tests.support.postgres import Postgres, find_programs
from tests.support.servers import Server

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_configure():
    os.environ.pop(
        "PYTHONDONTWRITEBYTECODE", None
    )  # or hundreds of processes would each compile their imports
    # A shell ignores Ctrl-C for its background jobs, and the programs that tests interrupt would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if hasattr(os, "nice"):
        os.nice(19)  # a server's children run niced, and parallel tests would starve them


@pytest.fixture(scope="session", autouse=True)
def _nobody_s_home(tmp_path_factory):
    """Covers the fixtures that outlive a test, before `home` does."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(PERSONAL)]:
            patch.delenv(name)
        for name in ("HOME", "USERPROFILE"):
            patch.setenv(name, str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session", autouse=True)
def _quick_children(_nobody_s_home):
    """Servers in this process fork their children from one that has imported them, saving seconds each."""
    with pytest.MonkeyPatch.context() as patch:
        if sys.platform == "linux":
            context = multiprocessing.get_context("forkserver")
            context.set_forkserver_preload(["brain_server.services.brain", "model2vec.model", "psycopg"])
            patch.setattr("brain_server.child._context", context)
        yield


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """No test may see the agent folders or settings of whoever runs it."""
    folder = tmp_path_factory.mktemp("home")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    return folder


@pytest.fixture(scope="session")
def model(pytestconfig):
    """The folder of a real embedding model."""
    return str(distilled_model(pytestconfig.rootpath / ".cache" / "models"))


@pytest.fixture(scope="session")
def sentence_model(pytestconfig):
    """The folder of the default sentence encoder."""
    return str(sentence_encoder(pytestconfig.rootpath / ".cache" / "models"))


@pytest.fixture(scope="session")
def postgres():
    if not find_programs():
        pytest.skip("PostgreSQL's server programs are not installed")
    with Postgres() as running:
        yield running


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    """Runs a test on each database. Pass it as the setting of that name; it is None for SQLite."""
    return request.getfixturevalue("postgres").new_database() if request.param == "postgres" else None


@pytest.fixture
def serve(tmp_path):
    """Starts servers, `serve(**settings)` or `serve(ServerProcess, **settings)`, and stops them afterwards."""
    with ExitStack() as stack:
        folders = (tmp_path / f"server{number}" for number in range(100))
        yield lambda kind=Server, **settings: stack.enter_context(kind(next(folders), **settings))


@pytest.fixture
def server(serve, database_url):
    """A team's Brain, on each database in turn."""
    return serve(database_url=database_url)


@pytest.fixture
def ana(tmp_path):
    return Laptop(tmp_path / "ana", "ana")


@pytest.fixture
def ben(tmp_path):
    return Laptop(tmp_path / "ben", "ben")
