"""HTTP to one Brain. Every way that it can fail becomes a BrainError, here."""

from collections.abc import Mapping
from typing import IO, Any, Self, TypeVar

import httpx
import msgspec

from brain_sync import local
from brain_sync.client import rpc
from brain_sync.client.network import UNREACHABLE, http_client, proxy_for, within
from brain_sync.client.servers import note_hello
from brain_sync.endpoint import Endpoint
from brain_sync.format import protocol, times
from brain_sync.format.errors import (
    BrainError,
    InvalidError,
    LimitError,
    NotFoundError,
    OutdatedError,
    RefusedError,
    UnavailableError,
)
from brain_sync.version import __version__

T = TypeVar("T")

_ERRORS = {
    401: RefusedError,
    403: RefusedError,
    404: NotFoundError,
    413: LimitError,
    429: UnavailableError,
}
_HOOK_HEADER = "Brain-Hook"
_JSON = {"Content-Type": "application/json", "Accept": "application/json"}
_CONNECTING = 10  # seconds
_GREETING = 15  # seconds. A hello costs the server nothing, so a slow one means a broken route.
_SLOWEST_UPLOAD = 8 << 10  # bytes a second


class _RpcError(msgspec.Struct):
    message: str


class _Problem(msgspec.Struct):
    error: str | _RpcError


class Connection:
    """Threads may share it. It follows no redirect, and `timeout` bounds the whole of each call."""

    def __init__(self, endpoint: Endpoint, timeout: float = 60, *, hook: str = "") -> None:
        """`hook` names the moment that a hook asks about, which tells the audit that nobody chose to ask."""
        self.endpoint = endpoint
        self._timeout = timeout
        self._proxy = proxy_for(endpoint.url)
        self._http = http_client(endpoint.url, self._proxy)
        self._http.headers["User-Agent"] = f"brain-sync/{__version__}"
        self._http.headers[protocol.PROTOCOL_HEADER] = str(protocol.PROTOCOL)
        self._http.headers.update(endpoint.headers)
        if hook:
            self._http.headers[_HOOK_HEADER] = hook

    def hello(self) -> protocol.Hello:
        """Learn the server's terms, and keep them for when it is out of reach."""
        hello = self.request("GET", protocol.HELLO, protocol.Hello, timeout=min(self._timeout, _GREETING))
        note_hello(self.endpoint.url, hello)
        return hello

    def call(
        self,
        tool: str,
        arguments: Mapping[str, object],
        reply: type[T],
        meta: Mapping[str, object] | None = None,
    ) -> T:
        """Call a tool, and read its structured result as `reply`."""
        call = rpc.tool_call(tool, arguments, {rpc.TIME_ZONE: times.zone_name(), **(meta or {})})
        try:
            return self.ask(rpc.MCP, call, rpc.Answer).reply(reply)
        except msgspec.ValidationError as error:
            version = self.hello().version  # a server of another protocol answers this with how to upgrade
            raise OutdatedError(
                f"brain-sync {__version__} cannot read the reply of Brain {version}: {error}. "
                f"{self.endpoint.base_url}/connect has the command that installs the matching version."
            ) from None

    def ask(self, path: str, question: object, answer: type[T], **options: Any) -> T:
        """POST JSON, and read the reply as `answer`."""
        content = msgspec.json.encode(question)
        return self.request("POST", path, answer, content=content, headers=_JSON, **options)

    def request(self, method: str, path: str, answer: type[T], **options: Any) -> T:
        """As `send`, but any status other than success is raised, and the reply is read as `answer`."""
        response = self.send(method, path, **options)
        if not response.is_success:
            raise self.failure(response)
        try:
            return msgspec.json.decode(response.content or b"null", type=answer)
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise InvalidError(
                f"{self.endpoint.url} did not answer as a Brain does. Check the address."
            ) from None

    def send(
        self,
        method: str,
        path: str,
        *,
        content: bytes | IO[bytes] | None = None,
        params: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> httpx.Response:
        """The server's response, whatever its status. A file gets more time, in step with its size."""
        if self.endpoint.is_local:
            local.require_running(self.endpoint.url)
        seconds = timeout or self._timeout
        request = self._http.build_request(
            method,
            self.endpoint.base_url + path,
            content=content,
            params=params,
            headers=headers,
            timeout=httpx.Timeout(seconds, connect=min(seconds, _CONNECTING)),
        )
        if not isinstance(content, bytes | None):
            seconds += int(request.headers["Content-Length"]) // _SLOWEST_UPLOAD
        try:
            return within(seconds, lambda: self._http.send(request))
        except UNREACHABLE as error:
            raise self._unreachable(str(error) or type(error).__name__) from error

    def failure(self, response: httpx.Response) -> BrainError:
        """The error that a response without success stands for."""
        status = response.status_code
        kind = UnavailableError if response.is_server_error else _ERRORS.get(status, InvalidError)
        if protocol.PROTOCOL_HEADER in response.headers:
            kind = OutdatedError
        try:
            error = msgspec.json.decode(response.content, type=_Problem).error
        except (msgspec.DecodeError, UnicodeDecodeError):  # a proxy's page, or some other server's
            answered = f"{self.endpoint.url} answered {status} {response.reason_phrase}."
            if kind is UnavailableError:
                return UnavailableError(f"{answered} Try again shortly.")
            return kind(f"{answered} Check that it is Brain's /mcp address.")
        message = error if isinstance(error, str) else error.message
        return kind(message[:2000])

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _unreachable(self, reason: str) -> UnavailableError:
        route = self.endpoint.url
        remedy = "Check the address, that the server is running, and that you are on its network."
        if self._proxy:
            route += f" through the proxy {self._proxy.url}"  # httpx keeps the password out of this
            remedy += " To go round the proxy, add Brain's host to NO_PROXY."
        return UnavailableError(f"Cannot reach {route}: {reason.rstrip('.')}. {remedy}")
