"""Which proxy, if any, lies between this machine and a Brain."""

import ipaddress
import urllib.request
from urllib.parse import SplitResult, unquote, urlsplit

import httpcore

from brain_sync.format.errors import InvalidError

_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}


def proxy_for(url: str) -> httpcore.Proxy | None:
    """By the usual variables, or where none is set, by the settings of macOS or Windows."""
    server, settings = urlsplit(url), urllib.request.getproxies()
    proxy = settings.get(server.scheme) or settings.get("all")
    if not proxy or any(_covers(entry, server) for entry in settings.get("no", "").replace(",", " ").split()):
        return None
    return None if urllib.request.proxy_bypass(server.netloc) else _proxy(proxy.strip())


def _covers(entry: str, server: SplitResult) -> bool:
    """Whether an entry of NO_PROXY (a domain, an address, either with a port, or a range) holds the server."""
    host = server.hostname or ""
    try:
        network = ipaddress.ip_network(entry.replace("[", "").replace("]", ""), strict=False)
        return ipaddress.ip_address(host) in network
    except ValueError:
        name = entry.lower().rpartition("://")[2].rstrip("/").lstrip("*.")
    written = f"[{host}]" if ":" in host else host
    spellings = (f".{written}", f".{written}:{server.port or _PORTS[server.scheme]}")
    return entry == "*" or any(spelling.endswith(f".{name}") for spelling in spellings)


def _proxy(setting: str) -> httpcore.Proxy:
    try:
        parts = urlsplit(setting if "://" in setting else f"http://{setting}")
        scheme = "socks5" if parts.scheme == "socks" else parts.scheme  # as GNOME writes it
        host, port = (parts.hostname or "").encode("idna"), parts.port or _PORTS[scheme]
    except (ValueError, KeyError):
        host = b""
    if not host:  # the setting is not shown, since it may hold a password
        raise InvalidError(
            "The proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY must be an http://, https:// or socks5:// "
            "address. Correct it, or add Brain's host to NO_PROXY."
        )
    name, password = (unquote(part or "").encode() for part in (parts.username, parts.password))
    url = httpcore.URL(scheme=scheme, host=host, port=port, target="/")
    return httpcore.Proxy(url, auth=(name, password) if name else None)
