"""The one door. Every request is checked, bounded and recorded here before any route sees it."""

import asyncio
import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import anyio
from starlette.datastructures import Headers
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from brain_server.access.caller import Caller
from brain_server.access.identity import Identities
from brain_server.access.rate import RateLimit
from brain_server.access.site import Site
from brain_server.settings import Settings
from brain_server.store.audit import AuditRecord
from brain_sync.format import protocol, times
from brain_sync.format.errors import (
    BrainError,
    InvalidError,
    LimitError,
    NotFoundError,
    RefusedError,
    UnavailableError,
)
from brain_sync.format.text import size

_SYNC_QUESTION_BYTES = 16 << 20
_STRANGERS_PER_MINUTE = 120  # refusals that are recorded, so that a flood cannot push the audit out
_STRANGER = Caller("anonymous", "", "read")
_STATUS = {InvalidError: 400, RefusedError: 403, NotFoundError: 404, LimitError: 413, UnavailableError: 503}
_ALWAYS_SENT = [(b"x-content-type-options", b"nosniff"), (b"x-frame-options", b"DENY")]


class _TooManyError(BrainError):
    def __init__(self, per_minute: int, wait: float) -> None:
        self.wait = math.ceil(wait)
        super().__init__(
            f"You are over the limit of {per_minute:,} requests a minute (BRAIN_RATE_LIMIT_PER_MINUTE). "
            f"Try again in {self.wait} s."
        )


@dataclass
class Visit:
    """One request: who makes it, and its audit record, which a route may fill in further."""

    caller: Caller
    record: AuditRecord


def visit(request: HTTPConnection) -> Visit:
    found: Visit = request.scope["state"]["visit"]
    return found


def status_of(error: BrainError) -> int:
    return 429 if isinstance(error, _TooManyError) else _STATUS.get(type(error), 400)


class Gate:
    def __init__(self, app: ASGIApp, settings: Settings, recorder: Callable[[AuditRecord], None]) -> None:
        self._app, self._settings, self._recorder = app, settings, recorder
        self._site, self._identities = Site(settings), Identities(settings)
        self._rate, self._strangers = (
            RateLimit(settings.rate_limit_per_minute),
            RateLimit(_STRANGERS_PER_MINUTE),
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        elif "/.well-known/" in scope["path"]:  # MCP clients probe these for OAuth, which Brain has none of
            await PlainTextResponse("Not found.", 404)(scope, receive, send)
        else:
            await self._serve(scope, receive, send)

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status, headers = time.perf_counter(), 0, Headers(scope=scope)
        record = AuditRecord(at=times.now(), actor=_STRANGER.actor, name="", outcome="")

        async def watched_send(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), *_ALWAYS_SENT]
            record.response_bytes += len(message.get("body", b""))
            await send(message)

        try:
            self._admit(scope, headers, record)
            if scope["path"] != protocol.UPLOAD:  # which streams, within limits of its own
                receive = await self._whole_body(scope, headers, receive, record)
            await self._app(scope, receive, watched_send)
        except BrainError as error:
            record.detail = str(error) if isinstance(error, RefusedError | _TooManyError) else ""
            await _explain(error, scope, headers)(scope, receive, watched_send)
        except asyncio.CancelledError:  # a shutdown has run out of patience
            if status:
                raise
            stopping = UnavailableError("Brain is stopping. Nothing was lost: try again shortly.")
            await _explain(stopping, scope, headers)(scope, receive, watched_send)
        finally:
            record.duration_ms = round((time.perf_counter() - started) * 1000, 2)
            self._record(scope, status, record)

    def _admit(self, scope: Scope, headers: Headers, record: AuditRecord) -> None:
        self._site.check(scope["method"], headers, _peer(scope))
        if scope["path"] == "/healthz":
            return
        caller = self._identities.caller(headers)
        record.actor = caller.actor
        if wait := self._rate.wait(caller.actor):
            raise _TooManyError(self._settings.rate_limit_per_minute, wait)
        scope.setdefault("state", {})["visit"] = Visit(caller, record)

    async def _whole_body(
        self, scope: Scope, headers: Headers, receive: Receive, record: AuditRecord
    ) -> Receive:
        is_sync = scope["path"].startswith("/sync/")
        limit = _SYNC_QUESTION_BYTES if is_sync else self._settings.max_request_bytes
        body, more, declared = bytearray(), True, int(headers.get("content-length", 0))
        with anyio.move_on_after(self._settings.idle_timeout_seconds):
            while more and max(declared, len(body)) <= limit:
                message = await receive()
                if message["type"] == "http.disconnect":
                    raise InvalidError("The request was cut off.")
                body += message.get("body", b"")
                more = message.get("more_body", False)
        record.request_bytes = max(declared, len(body))
        if record.request_bytes > limit:
            setting = "" if is_sync else " (BRAIN_MAX_REQUEST_BYTES)"
            raise LimitError(f"The request is over the limit of {size(limit)}{setting}. Send less at once.")
        if more:
            raise too_slow(self._settings)
        waiting = [{"type": "http.request", "body": bytes(body), "more_body": False}]

        async def replay() -> Message:
            return waiting.pop() if waiting else await receive()

        return replay

    def _record(self, scope: Scope, status: int, record: AuditRecord) -> None:
        turned_away = status in (403, 429)
        if scope["path"] == "/healthz" and not turned_away:
            return
        if turned_away and self._strangers.wait(f"{record.actor} {_peer(scope)}"):
            return
        # The route's pattern, never the path: a caller can write anything there.
        record.name = record.name or getattr(scope.get("route"), "path", "")
        record.name = record.name or ("/mcp" if scope["path"] == "/mcp" else "other")
        record.outcome = record.outcome or (
            "refused" if turned_away else "ok" if 0 < status < 400 else "error"
        )
        self._recorder(record)


def too_slow(settings: Settings) -> LimitError:
    return LimitError(
        f"The request stalled past the limit of {settings.idle_timeout_seconds:g} s "
        "(BRAIN_IDLE_TIMEOUT_SECONDS). Check the connection and try again."
    )


def _peer(scope: Scope) -> str | None:
    return scope["client"][0] if scope.get("client") else None


def _explain(error: BrainError, scope: Scope, headers: Headers) -> Response:
    status, extra = status_of(error), {"Content-Security-Policy": "default-src 'none'"}
    if status in (429, 503):
        extra["Retry-After"] = str(getattr(error, "wait", 1))
    if "text/html" in headers.get("accept", ""):
        return PlainTextResponse(f"{error}\n", status, extra)
    if scope["path"] == "/mcp":  # in this shape, an MCP client can show the reason
        problem = {"jsonrpc": "2.0", "id": None, "error": {"code": -32600, "message": str(error)}}
        return JSONResponse(problem, status, extra)
    return JSONResponse({"error": str(error)}, status, extra)
