"""HTTP to one Brain. Every way that it can fail becomes a BrainError, here.

It is built on httpcore, the engine of httpx. The start hook uses it too, and would spend half of its time on
importing httpx.
"""

import os
import ssl
from collections.abc import Mapping
from functools import partial
from typing import IO, Any, NamedTuple, Self, TypeVar
from urllib.parse import quote, urlencode, urlsplit

import httpcore
import msgspec
from socksio import SOCKSError

from brain_sync.endpoint import Endpoint
from brain_sync.format import protocol
from brain_sync.format.errors import (
    BrainError,
    InvalidError,
    LimitError,
    NotFoundError,
    RefusedError,
    UnavailableError,
)
from brain_sync.version import __version__

T = TypeVar("T")

_ERRORS = {400: InvalidError, 401: RefusedError, 403: RefusedError, 404: NotFoundError, 413: LimitError}
_UNREACHABLE = (
    httpcore.NetworkError,
    httpcore.ProtocolError,
    httpcore.ProxyError,
    httpcore.TimeoutException,
    SOCKSError,
)
_CONNECTING = 10  # seconds
_IDLE = 5  # seconds that an unused connection is kept
_CHUNK = 1 << 16


class _RpcError(msgspec.Struct):
    message: str


class _Problem(msgspec.Struct):
    error: str | _RpcError


class Response(NamedTuple):
    status_code: int
    reason_phrase: str
    content: bytes

    @property
    def is_success(self) -> bool:
        return 200 <= self.status_code < 300


class Connection:
    """Threads may share it. It follows no redirect, and keeps local traffic from any proxy."""

    def __init__(self, endpoint: Endpoint, timeout: float = 60) -> None:
        self.endpoint, self._timeout, self._address = endpoint, timeout, urlsplit(endpoint.base_url)
        self._proxy = None if endpoint.is_loopback else _proxy_for(endpoint)
        self._headers = endpoint.headers | {
            "Host": self._address.netloc,
            "User-Agent": f"brain-sync/{__version__}",
            protocol.PROTOCOL_HEADER: str(protocol.PROTOCOL),
        }
        self._pool = httpcore.ConnectionPool(
            ssl_context=_trusted() if self._address.scheme == "https" else None,
            proxy=self._proxy,
            max_connections=None,
            keepalive_expiry=_IDLE,
        )

    def ask(self, path: str, question: object, answer: type[T], **options: Any) -> T:
        """POST JSON, and read the reply as `answer`."""
        headers = {"Content-Type": "application/json", "Accept": "application/json"} | options.pop(
            "headers", {}
        )
        return self.request(
            "POST", path, answer, content=msgspec.json.encode(question), headers=headers, **options
        )

    def send(
        self,
        method: str,
        path: str,
        *,
        content: bytes | IO[bytes] | None = None,
        params: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> Response:
        """The server's response, whatever its status."""
        url = httpcore.URL(
            scheme=self._address.scheme,
            host=self._address.hostname or "",
            port=self._address.port,
            target=quote(self._address.path + path, safe="/%") + (f"?{urlencode(params)}" if params else ""),
        )
        seconds = timeout or self._timeout
        patience = {"connect": min(seconds, _CONNECTING), "read": seconds, "write": seconds}
        body = content if isinstance(content, bytes | None) else iter(partial(content.read, _CHUNK), b"")
        try:
            response = self._pool.request(
                method,
                url,
                headers=[*(self._headers | dict(headers or {})).items()],
                content=body,
                extensions={"timeout": patience},
            )
        except _UNREACHABLE as error:
            raise self._unreachable(str(error) or type(error).__name__) from error
        reason = response.extensions["reason_phrase"].decode("ascii", "replace")
        return Response(response.status, reason, response.content)

    def request(self, method: str, path: str, answer: type[T], **options: Any) -> T:
        response = self.send(method, path, **options)
        if not response.is_success:
            raise self.failure(response)
        try:
            return msgspec.json.decode(response.content or b"null", type=answer)
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise InvalidError(
                f"{self.endpoint.url} did not answer as a Brain does. Check the address."
            ) from None

    def failure(self, response: Response) -> BrainError:
        status = response.status_code
        kind = UnavailableError if status >= 500 or status == 429 else _ERRORS.get(status, InvalidError)
        try:
            error = msgspec.json.decode(response.content, type=_Problem).error
        except (msgspec.DecodeError, UnicodeDecodeError):  # a proxy's page, or some other server's
            remedy = (
                "Try again shortly" if kind is UnavailableError else "Check that it is Brain's /mcp address"
            )
            return kind(f"{self.endpoint.url} answered {status} {response.reason_phrase}. {remedy}.")
        return kind((error if isinstance(error, str) else error.message)[:2000])

    def close(self) -> None:
        self._pool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _unreachable(self, reason: str) -> UnavailableError:
        route, remedy = "", "Check the address, that the server is running, and that you are on its network."
        if self._proxy:
            route = f" through the proxy {self._proxy.url.origin}"
            remedy += " To go round the proxy, add Brain's host to NO_PROXY."
        return UnavailableError(f"Cannot reach {self.endpoint.url}{route}: {reason}. {remedy}")


def _proxy_for(endpoint: Endpoint) -> httpcore.Proxy | None:
    from brain_sync.client.proxies import proxy_for  # slow to import, and a local Brain does without

    return proxy_for(endpoint.url)


def _trusted() -> ssl.SSLContext:
    """The authorities that SSL_CERT_FILE or SSL_CERT_DIR names, or else certifi's."""
    if os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR"):
        return ssl.create_default_context()
    import certifi

    return ssl.create_default_context(cafile=certifi.where())
