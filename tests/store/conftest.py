import pytest

from brain_server.settings import load_settings
from brain_server.store import Store


@pytest.fixture
def open_store(tmp_path, database_url):
    def opened(**settings):
        usual = {
            "data_dir": tmp_path,
            "database_url": database_url,
            "allowed_repositories": "github.com/acme/*",
        }
        return Store.open(load_settings(_env_file=None, **usual | settings))

    return opened


@pytest.fixture
def store(open_store):
    with open_store() as store:
        yield store
