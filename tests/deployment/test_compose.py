"""The Compose files are valid, and open no way round the proxy."""

import json
from pathlib import Path

import pytest

from brain_server.settings import load_settings, unknown_settings

ROOT = Path(__file__).parents[2]
FILES = sorted(path.name for path in ROOT.glob("compose*.yaml"))


@pytest.mark.parametrize("name", FILES)
def test_ports_are_published_on_loopback_only(composed, name):
    ports = [port for service in composed(name).values() for port in service["ports"]]
    assert ports == ([] if "tailscale" in name else [["127.0.0.1", "9000", "8788"]])


@pytest.mark.parametrize("name", FILES)
def test_each_server_has_valid_settings_and_a_volume_of_its_own(composed, name, monkeypatch):
    servers = [service for service in composed(name).values() if "build" in service]
    for service in servers:
        for variable, value in service["environment"].items():
            monkeypatch.setenv(variable, value)
        settings = load_settings(_env_file=None)
        settings.check_for_serving()
        assert not unknown_settings()
        assert settings.trusted_proxies == ["socket" if settings.socket else "gateway"]
        assert str(settings.data_dir) == "/data"
    assert len({service["volumes"]["/data"] for service in servers}) == len(servers) > 0


def test_the_sidecar_serves_the_socket_and_keeps_its_key_to_itself(composed):
    services = composed("compose.tailscale.yaml")
    brain, sidecar = services["brain"], services["tailscale"]
    serve = json.loads((ROOT / sidecar["environment"]["TS_SERVE_CONFIG"].lstrip("/")).read_text())
    handler = serve["Web"]["${TS_CERT_DOMAIN}:443"]["Handlers"]["/"]
    assert handler["Proxy"] == f"unix:{brain['environment']['BRAIN_SOCKET']}"
    assert brain["volumes"]["/run/brain"] == sidecar["volumes"]["/run/brain"]
    assert "AllowFunnel" not in serve
    assert sidecar["environment"]["TS_AUTHKEY"] == "for-the-sidecar"
    assert "for-the-sidecar" not in str(brain)


def test_the_sidecar_s_health_check_asks_where_it_listens(composed):
    sidecar = composed("compose.tailscale.yaml")["tailscale"]
    assert sidecar["environment"]["TS_ENABLE_HEALTH_CHECK"] == "true"
    assert (
        sidecar["healthcheck"]["test"][-1] == f"http://{sidecar['environment']['TS_LOCAL_ADDR_PORT']}/healthz"
    )


def test_only_the_host_reaches_the_balancer_and_it_knows_every_server(composed):
    services, balancing = composed("compose.postgres.yaml"), (ROOT / "deploy/haproxy.cfg").read_text()
    front = services.pop("balancer")["networks"]
    assert not any(front & service["networks"] for service in services.values())
    password = services.pop("postgres")["environment"]["POSTGRES_PASSWORD"]
    for service in services.values():
        assert f"unix@{service['environment']['BRAIN_SOCKET']}\n" in balancing
        assert service["environment"]["PGPASSWORD"] == password


def test_the_cluster_s_file_adds_only_a_node_that_the_servers_alone_can_reach(composed):
    services, before = composed("compose.opensearch.yaml"), composed("compose.postgres.yaml")
    assert services.pop("opensearch")["networks"] == {"search"}
    for name in ("brain", "brain2"):
        assert services[name]["environment"].pop("BRAIN_SEARCH_URL") == "http://opensearch:9200"
        services[name]["networks"].remove("search")
    assert services == before


def test_postgres_has_no_default_password(composed):
    with pytest.raises(ValueError, match="Set POSTGRES_PASSWORD"):
        composed("compose.postgres.yaml", dotenv="")
