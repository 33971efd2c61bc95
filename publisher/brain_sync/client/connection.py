"""HTTP to one Brain. Every way that it can fail becomes a BrainError, here."""

from typing import Any, Self, TypeVar

import httpx
import msgspec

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


class _RpcError(msgspec.Struct):
    message: str


class _Problem(msgspec.Struct):
    error: str | _RpcError


class Connection:
    def __init__(self, endpoint: Endpoint, timeout: float = 60) -> None:
        self.endpoint = endpoint
        ours = {"User-Agent": f"brain-sync/{__version__}", protocol.PROTOCOL_HEADER: str(protocol.PROTOCOL)}
        self._http = httpx.Client(
            base_url=endpoint.base_url,
            headers=ours | endpoint.headers,
            timeout=httpx.Timeout(timeout, connect=min(timeout, 10)),
            trust_env=not endpoint.is_loopback,  # a proxy in the environment must not see local traffic
        )

    def ask(self, path: str, question: object, answer: type[T], **options: Any) -> T:
        """POST JSON, and read the reply as `answer`."""
        headers = {"Content-Type": "application/json", "Accept": "application/json"} | options.pop(
            "headers", {}
        )
        return self.request(
            "POST", path, answer, content=msgspec.json.encode(question), headers=headers, **options
        )

    def send(self, method: str, path: str, **options: Any) -> httpx.Response:
        """The server's response, whatever its status."""
        try:
            return self._http.request(method, path, **options)
        except httpx.HTTPError as error:
            raise UnavailableError(
                f"Cannot reach {self.endpoint.url}: {str(error) or type(error).__name__}. "
                "Check the address, that the server is running, and that you are on its network."
            ) from error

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

    def failure(self, response: httpx.Response) -> BrainError:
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
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
