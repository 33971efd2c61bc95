"""Who gets in, decided from the headers that a proxy would send."""

import json

import pytest
from starlette.datastructures import Headers

from brain_server.access.identity import Identities
from brain_server.access.site import Site, default_gateway
from brain_server.settings import load_settings
from brain_sync.format.errors import RefusedError

HOST, CAPABILITY = "brain.example.ts.net", "example.com/cap/brain"
ANA = {"tailscale-user-login": "Ana@Example.com"}


def admit(headers, peer="127.0.0.1", method="POST", **settings):
    settings = load_settings(_env_file=None, **{"public_hosts": HOST} | settings)
    headers = Headers({"host": HOST} | headers)
    Site(settings).check(method, headers, peer)
    caller = Identities(settings).caller(headers)
    return caller.actor, caller.level


def grant(*access, **more):
    return {
        "tailscale-app-capabilities": json.dumps({CAPABILITY: [{"access": list(access), **more}], "x/y": [1]})
    }


GRANTS = {"tailscale_app_capability": CAPABILITY}
REQUIRED = GRANTS | {"tailscale_require_capability": True, "tailscale_admin_users": "ana@example.com"}


@pytest.mark.parametrize(
    ("headers", "settings", "expected"),
    [
        (ANA, {}, ("ana@example.com", "append")),
        (ANA, {"tailscale_admin_users": "ANA@example.com"}, ("ana@example.com", "admin")),
        (ANA, {"person_aliases": "ana@example.com=ann@example.com"}, ("ann@example.com", "append")),
        (ANA | grant("admin"), {}, ("ana@example.com", "append")),
        (ANA | grant("admin"), GRANTS, ("ana@example.com", "admin")),
        (ANA | grant("read"), GRANTS, ("ana@example.com", "append")),
        (ANA | grant("read"), REQUIRED, ("ana@example.com", "read")),
        (grant("read", "append", actor="CI"), GRANTS, ("workload:ci", "append")),
        ({"tailscale-user-login": "=?utf-8?q?zo=C3=AB@example.com?="}, {}, ("zoë@example.com", "append")),
        (ANA | {"tailscale-user-name": "=?utf-8?q?a " * 50_000}, {}, ("ana@example.com", "append")),
        ({"x-brain-principal": "ana"}, {"auth_mode": "trusted-header"}, ("ana", "read")),
        (
            {"x-brain-principal": "ana", "x-brain-access": "Admin"},
            {"auth_mode": "trusted-header"},
            ("ana", "admin"),
        ),
        ({"host": "localhost:8788"}, {"auth_mode": "none"}, ("local", "admin")),
        (
            ANA | {"origin": f"https://{HOST}", "sec-fetch-site": "same-origin"},
            {},
            ("ana@example.com", "append"),
        ),
    ],
)
def test_a_caller_gets_the_level_that_is_theirs(headers, settings, expected):
    assert admit(headers, **settings) == expected


@pytest.mark.parametrize(
    ("headers", "settings", "reason"),
    [
        ({}, {}, "No Tailscale identity"),
        (ANA | {"tailscale-funnel-request": "?1"}, {}, "Funnel"),
        (ANA | {"host": "evil.example"}, {}, "BRAIN_PUBLIC_HOSTS"),
        (ANA | {"host": "127.0.0.1.evil.example"}, {}, "BRAIN_PUBLIC_HOSTS"),
        (ANA | {"host": "localhost", "x-forwarded-host": "evil.example"}, {}, "BRAIN_PUBLIC_HOSTS"),
        (ANA | {"origin": "https://evil.example"}, {}, "Another site"),
        (ANA | {"origin": "null"}, {}, "Another site"),
        (ANA | {"host": "localhost:8788", "origin": "http://localhost:3000"}, {}, "Another site"),
        (ANA | {"sec-fetch-site": "same-site"}, {}, "Another site"),
        (ANA, {"peer": "192.0.2.7"}, "BRAIN_TRUSTED_PROXIES"),
        (ANA, {"peer": None, "trusted_proxies": "loopback"}, "BRAIN_TRUSTED_PROXIES"),
        (ANA, {"tailscale_allowed_users": "ben@example.com"}, "BRAIN_TAILSCALE_ALLOWED_USERS"),
        (ANA, REQUIRED, "does not grant"),
        (grant("read", actor="ci"), {}, "No Tailscale identity"),
        (grant("append"), GRANTS, "needs a name"),
        (ANA | {"tailscale-app-capabilities": "{"}, GRANTS, "malformed"),
        ({"tailscale-user-login": "workload:ci"}, {}, "not in"),
        (
            {"x-brain-principal": "ana", "x-brain-access": "root"},
            {"auth_mode": "trusted-header"},
            "must be read",
        ),
        ({"x-brain-principal": "ana"}, {"auth_mode": "trusted-header", "peer": "192.0.2.7"}, "do not count"),
        (ANA, {"auth_mode": "token"}, "needs a token"),
        ({"authorization": "Bearer guess"}, {"auth_mode": "token"}, "unknown or was revoked"),
        ({"x-forwarded-for": "100.64.0.7"}, {"auth_mode": "none"}, "refuses proxied"),
        (ANA, {"auth_mode": "none"}, "refuses proxied"),
    ],
)
def test_an_outsider_is_refused_with_the_reason(headers, settings, reason):
    with pytest.raises(RefusedError, match=reason):
        admit(headers, **settings)


def test_a_link_from_another_site_may_be_followed():
    assert admit(ANA | {"sec-fetch-site": "cross-site"}, method="GET") == ("ana@example.com", "append")


def test_a_named_network_is_trusted_in_place_of_loopback():
    assert admit(ANA, peer="::ffff:192.0.2.7", trusted_proxies="192.0.2.0/24")
    with pytest.raises(RefusedError):
        admit(ANA, trusted_proxies="192.0.2.0/24")


def test_the_gateway_is_read_from_the_routing_table(tmp_path):
    (tmp_path / "route").write_text(
        "Iface Destination Gateway\neth0 000012AC 00000000 1\neth0 00000000 010012AC 3\n"
    )
    assert default_gateway(tmp_path / "route") == "172.18.0.1"
