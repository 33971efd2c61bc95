"""Finding `brain local`, and sending nothing to whoever takes its port afterwards."""

import socket

import pytest

from brain_sync import Client
from brain_sync.config import editing_config
from brain_sync.format.errors import InvalidError, UnavailableError
from brain_sync.local import announcing_local, withdraw_local
from tests.support.waiting import free_port


def test_its_owner_finds_it_unless_another_brain_was_chosen(serve):
    brain = serve(auth_mode="none")
    with announcing_local(brain.url):
        with Client() as client:
            assert client.access().access_level == "admin"
        with editing_config() as config:
            config.endpoint = "https://team.invalid/mcp"
        assert Client().endpoint == "https://team.invalid/mcp"


@pytest.mark.parametrize("host", [None, "127.0.0.1", "localhost"])
def test_nothing_is_sent_to_its_port_once_it_has_stopped(host):
    with socket.create_server(("127.0.0.1", 0)) as newcomer:
        port = newcomer.getsockname()[1]
        with announcing_local(f"http://127.0.0.1:{port}"):
            pass
        named = host and f"http://{host}:{port}"
        with Client(named) as client, pytest.raises(UnavailableError, match="not running"):
            client.search("my diary")
        newcomer.setblocking(False)
        with pytest.raises(BlockingIOError):
            newcomer.accept()


def test_it_is_followed_to_a_new_port_and_its_old_one_stays_closed():
    old, new = (f"http://127.0.0.1:{free_port()}/mcp" for _ in range(2))
    with announcing_local(old), editing_config() as config:
        config.endpoint = old
    with announcing_local(new):
        assert Client().endpoint == new
        with Client(old) as client, pytest.raises(UnavailableError, match="not running"):
            client.search("my diary")


def test_another_server_takes_the_address_over_only_on_the_same_port():
    with announcing_local("http://127.0.0.1:4001"):
        pass
    withdraw_local("http://127.0.0.1:4002")
    assert Client().endpoint == "http://127.0.0.1:4001/mcp"
    withdraw_local("http://localhost:4001")
    with pytest.raises(InvalidError, match="No server"):
        Client()
