import itertools

import pytest

from tests.admin.sites import Site


@pytest.fixture(autouse=True)
def _away_from_any_dotenv(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def sites(tmp_path):
    """Makes places for a Brain, on SQLite unless `database_url` is given."""
    numbers = itertools.count()
    return lambda **settings: Site(tmp_path / f"site{next(numbers)}", **settings)


@pytest.fixture
def site(sites, database_url):
    """A place with no Brain yet, on each database in turn."""
    return sites(database_url=database_url)


@pytest.fixture
def other(sites, database_url, request):
    """A second place, on the same kind of database."""
    return sites(database_url=database_url and request.getfixturevalue("postgres").new_database())
