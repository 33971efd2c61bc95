"""HTTP with the standard library, for the start hook: httpx would spend much of its time on importing."""

import os
import ssl
import urllib.request
from typing import TypeVar

import msgspec

from brain_sync.endpoint import Endpoint
from brain_sync.format import protocol
from brain_sync.format.errors import BrainError
from brain_sync.version import __version__

T = TypeVar("T")

_TIMEOUT = 5  # seconds. The hook gives up sooner.


class QuickConnection:
    """Like `Connection`, it follows no redirect, and keeps local traffic from any proxy."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint, self._opener = endpoint, urllib.request.OpenerDirector()
        self._opener.add_handler(urllib.request.HTTPHandler())
        self._opener.add_handler(urllib.request.UnknownHandler())
        if endpoint.url.startswith("https:"):
            self._opener.add_handler(urllib.request.HTTPSHandler(context=_trusted()))
        if not endpoint.is_loopback:
            self._opener.add_handler(urllib.request.ProxyHandler())

    def ask(self, path: str, question: object, answer: type[T]) -> T:
        """POST the question as JSON, or GET if it is None."""
        headers = self._endpoint.headers | {
            "User-Agent": f"brain-sync/{__version__}",
            protocol.PROTOCOL_HEADER: str(protocol.PROTOCOL),
            "Content-Type": "application/json",
            "Accept": "application/json",
        }
        body = None if question is None else msgspec.json.encode(question)
        request = urllib.request.Request(self._endpoint.base_url + path, body, headers)
        with self._opener.open(request, timeout=_TIMEOUT) as response:
            if response.status != 200:
                raise BrainError(f"{self._endpoint.url} answered {response.status} {response.reason}.")
            return msgspec.json.decode(response.read(), type=answer)


def _trusted() -> ssl.SSLContext:
    """The authorities that httpx trusts, so that the hook works wherever `doctor` does."""
    if os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR"):
        return ssl.create_default_context()
    import certifi

    return ssl.create_default_context(cafile=certifi.where())
