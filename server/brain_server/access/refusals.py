"""How the gate tells a browser, an MCP client or any other program why it did not serve a request."""

import math
from collections.abc import Callable
from typing import NamedTuple

from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, Response

from brain_server.settings import Settings
from brain_sync.format import protocol
from brain_sync.format.errors import (
    BrainError,
    LimitError,
    NotFoundError,
    OutdatedError,
    RefusedError,
    UnavailableError,
)


class TooManyError(BrainError):
    def __init__(self, per_minute: int, wait: float) -> None:
        self.wait = math.ceil(wait)
        super().__init__(
            f"You are over the limit of {per_minute:,} requests a minute (BRAIN_RATE_LIMIT_PER_MINUTE). "
            f"Try again in {self.wait} s."
        )


class Interrupted(NamedTuple):
    """What a browser was doing when it had to sign in, and goes on with afterwards."""

    address: str
    form: list[tuple[str, str]] | None = None  # its fields, if it was sending one


class SignedOutError(RefusedError):
    """A page was asked for with no token and no sign-in that still holds."""

    def __init__(self, reason: str, interrupted: Interrupted) -> None:
        super().__init__(reason)
        self.interrupted = interrupted


# From a status, the reason, and what to go on with if signing in would help.
RefusalPage = Callable[[int, str, Interrupted | None], Response]

_STATUS = {  # the first that fits counts
    RefusedError: 403,
    NotFoundError: 404,
    LimitError: 413,
    TooManyError: 429,
    UnavailableError: 503,
}


def status_of(error: BrainError) -> int:
    """The HTTP status that stands for this kind of failure."""
    return next((status for kind, status in _STATUS.items() if isinstance(error, kind)), 400)


def too_slow(settings: Settings) -> LimitError:
    """The failure of a request that stopped arriving."""
    return LimitError(
        f"The request stalled past the limit of {settings.idle_timeout_seconds:g} s "
        "(BRAIN_IDLE_TIMEOUT_SECONDS). Check the connection and try again."
    )


def explain(error: BrainError, request: HTTPConnection, refusal_page: RefusalPage) -> Response:
    """The error in the form that this caller can show."""
    status = status_of(error)
    if "text/html" in request.headers.get("accept", ""):
        interrupted = error.interrupted if isinstance(error, SignedOutError) else None
        response = refusal_page(status, "" if interrupted else str(error), interrupted)
    elif request.scope["path"] == "/mcp":
        problem = {"jsonrpc": "2.0", "id": None, "error": {"code": -32600, "message": str(error)}}
        response = JSONResponse(problem, status)
    else:
        response = JSONResponse({"error": str(error)}, status)
    response.headers.setdefault("Content-Security-Policy", "default-src 'none'")
    if isinstance(error, OutdatedError):  # as a 503, on which a publisher of any release keeps its writes
        response.headers[protocol.PROTOCOL_HEADER] = str(protocol.PROTOCOL)
    if status in (429, 503):
        response.headers["Retry-After"] = str(getattr(error, "wait", 1))
    return response
