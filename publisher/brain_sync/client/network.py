"""httpx, with the two things that it lacks: a deadline for a whole call, and ranges in NO_PROXY."""

import ipaddress
import ssl
import threading
import urllib.request
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar
from urllib.parse import urlsplit

import httpx
from socksio import SOCKSError

from brain_sync.endpoint import is_loopback
from brain_sync.format.errors import InvalidError

T = TypeVar("T")

UNREACHABLE = (httpx.RequestError, SOCKSError, TimeoutError)  # httpx lets a garbled SOCKS reply through


def http_client(url: str, proxy: httpx.Proxy | None) -> httpx.Client:
    """A client for one server. Given a transport, httpx does not read the proxy settings itself."""
    if url.startswith("https:"):
        return httpx.Client(transport=httpx.HTTPTransport(proxy=proxy))
    # Loading the authorities takes longer than a hook's whole request, and plain HTTP has no use for them.
    trusting_nobody = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return httpx.Client(transport=httpx.HTTPTransport(proxy=proxy, verify=trusting_nobody))


def within(seconds: float, work: Callable[[], T]) -> T:
    """The work's result, or TimeoutError. The work is then left to end by itself.

    httpx times each read apart, and times neither a name lookup nor a SOCKS handshake.
    """
    outcome = Future[T]()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:  # noqa: BLE001 - it is raised again in the caller's thread
            outcome.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(seconds)
    if not outcome.done():
        raise TimeoutError(f"no answer within {seconds:g} s")
    return outcome.result()


def proxy_for(url: str) -> httpx.Proxy | None:
    """The system's proxy for an address. Traffic to this machine never takes one."""
    server = urlsplit(url)
    host = server.hostname or ""
    settings = urllib.request.getproxies()
    address = settings.get(server.scheme) or settings.get("all")
    if not address or is_loopback(host) or urllib.request.proxy_bypass(server.netloc):
        return None
    if any(_covers(entry.strip(), host) for entry in settings.get("no", "").split(",")):
        return None
    try:
        return httpx.Proxy(address if "://" in address else f"http://{address}")
    except (ValueError, httpx.InvalidURL):  # the setting is not shown, since it may hold a password
        raise InvalidError(
            "The proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY must be an http://, https:// or socks5:// "
            "address. Correct it, or add Brain's host to NO_PROXY."
        ) from None


def _covers(entry: str, host: str) -> bool:
    """For `*.ts.net` and `100.64.0.0/10`, by which people exempt a tailnet. httpx fails on an IPv6 range."""
    if entry.startswith("*"):
        return host.endswith(entry[1:].lower())
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False)
    except ValueError:
        return False
