"""Checks on where a request comes from, made before anything it says about its sender is believed."""

import ipaddress
import socket
import struct
from pathlib import Path

from starlette.datastructures import Headers

from brain_server.settings import PROXY_WORDS, Settings
from brain_sync.endpoint import is_loopback
from brain_sync.format.errors import InvalidError, RefusedError
from brain_sync.format.text import one_line

_SAFE_METHODS = ("GET", "HEAD")
_FORWARDING = ("forwarded", "x-forwarded-", "x-real-ip", "via")


class Site:
    def __init__(self, settings: Settings) -> None:
        self._hosts = settings.public_hosts
        self._auth_mode = settings.auth_mode
        trusted = settings.trusted_proxies
        self._trusts_socket = "socket" in trusted
        networks = [name for name in trusted if name not in PROXY_WORDS]
        if "loopback" in trusted:
            networks += ["127.0.0.0/8", "::1"]
        if "gateway" in trusted:
            networks.append(default_gateway())
        self._networks = [ipaddress.ip_network(network) for network in networks]
        named = (
            settings.trusted_principal_header,
            settings.trusted_access_header,
            settings.trusted_name_header,
        )
        self._identity_headers = ("tailscale-", *(name.lower() for name in named))

    def check(self, method: str, headers: Headers, peer: str | None) -> None:
        """Raises RefusedError. `peer` is None on a unix socket."""
        if "tailscale-funnel-request" in headers:
            raise RefusedError("Brain is never served to the public internet. Turn Funnel off for it.")
        names = headers.keys()
        identity = [name for name in names if name.startswith(self._identity_headers)]
        is_proxied = identity or any(name.startswith(_FORWARDING) for name in names)
        if is_proxied and self._auth_mode in ("none", "account"):
            raise RefusedError(
                f"This Brain is for one person on this machine (BRAIN_AUTH_MODE={self._auth_mode}), so it refuses "
                "proxied requests. Choose another mode to share it."
            )
        trusted = self._trusts(peer)
        if identity and not trusted:
            raise RefusedError(
                f"Identity headers from {peer or 'the socket'} do not count. Connect through the proxy, "
                "or have the admin add it to BRAIN_TRUSTED_PROXIES."
            )
        if len(set(identity)) < len(identity):
            raise RefusedError("An identity header was sent twice. The proxy must replace the caller's copy.")
        self._check_origin(method, headers, self._host(headers, trusted))

    def _trusts(self, peer: str | None) -> bool:
        if peer is None:
            return self._trusts_socket
        address = ipaddress.ip_address(peer)
        if isinstance(address, ipaddress.IPv6Address) and address.ipv4_mapped:
            address = address.ipv4_mapped
        return any(address in network for network in self._networks)

    def _host(self, headers: Headers, trusted: bool) -> str:
        """The host that the caller asked for. Serve tells a unix socket `localhost`, and forwards the real one."""
        hosts = headers.getlist("host") or [""]
        if trusted:
            hosts += headers.getlist("x-forwarded-host")
        for host in map(str.lower, hosts):
            name = _without_port(host)
            if not (is_loopback(name.strip("[]")) or host in self._hosts or name in self._hosts):
                raise RefusedError(
                    f"Brain does not answer to the host {one_line(host, 100)!r}. "
                    "Its admin can add that to BRAIN_PUBLIC_HOSTS."
                )
        return hosts[-1].lower()

    def _check_origin(self, method: str, headers: Headers, host: str) -> None:
        # A device's identity rides on every request from it, including one that a hostile page sets off.
        schemes = ["https"] if headers.get("x-forwarded-proto") == "https" else ["https", "http"]
        ours = [f"{scheme}://{host.removesuffix(':443')}" for scheme in schemes]
        ours += [f"https://{name}" for name in self._hosts]
        foreign_origin = any(origin.lower() not in ours for origin in headers.getlist("origin"))
        foreign_page = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        if foreign_origin or (foreign_page and method not in _SAFE_METHODS):
            raise RefusedError("Another site's page may not use Brain. Open Brain's own address.")


def is_local(headers: Headers) -> bool:
    """Whether the caller asked for a loopback address over plain HTTP, and not through an HTTPS proxy."""
    hosts = headers.getlist("host") + headers.getlist("x-forwarded-host")
    names = [_without_port(host.lower()).strip("[]") for host in hosts]
    return headers.get("x-forwarded-proto") != "https" and all(map(is_loopback, names))


def base_url(settings: Settings, headers: Headers) -> str:
    """Brain's address as this caller reaches it. The gate has checked the host."""
    if settings.public_hosts:
        return settings.base_url
    return f"http://{headers['host']}"  # a container's port may be remapped


def _without_port(host: str) -> str:
    name, colon, port = host.rpartition(":")
    return name if colon and port.isdigit() else host


def default_gateway(routes: Path = Path("/proc/net/route")) -> str:
    """The address from which Docker's published ports reach a container."""
    table = routes.read_text() if routes.exists() else ""
    for line in table.splitlines()[1:]:
        _, destination, gateway, *_ = line.split()
        if destination == "00000000" and gateway != "00000000":
            return socket.inet_ntoa(struct.pack("=L", int(gateway, 16)))
    raise InvalidError("BRAIN_TRUSTED_PROXIES says gateway, but there is no default route. Give its address.")
