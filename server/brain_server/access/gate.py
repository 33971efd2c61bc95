"""The one door. Every request is checked, bounded and recorded here before any route sees it."""

import asyncio
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import quote

import anyio
from anyio.to_thread import run_sync
from starlette.datastructures import Headers
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from brain_server.access.browsers import LOGIN, LOGOUT, Browsers
from brain_server.access.caller import Caller
from brain_server.access.identity import Identities, NotAdmittedError
from brain_server.access.rate import RateLimit
from brain_server.access.site import Site
from brain_server.settings import Settings
from brain_server.store.audit import AuditRecord
from brain_server.store.rights import NOTHING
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
_STRANGER = Caller("anonymous", "", "read", NOTHING)
_ALWAYS_SENT = [(b"x-content-type-options", b"nosniff"), (b"x-frame-options", b"DENY")]


class _TooManyError(BrainError):
    def __init__(self, per_minute: int, wait: float) -> None:
        self.wait = math.ceil(wait)
        super().__init__(
            f"You are over the limit of {per_minute:,} requests a minute (BRAIN_RATE_LIMIT_PER_MINUTE). "
            f"Try again in {self.wait} s."
        )


class _SignedOutError(RefusedError):
    """A page was asked for with no token and no sign-in that still holds."""


_STATUS = {RefusedError: 403, NotFoundError: 404, LimitError: 413, _TooManyError: 429, UnavailableError: 503}


@dataclass
class Visit:
    """One request: who makes it, and its audit record, which a route may fill in further."""

    caller: Caller
    record: AuditRecord
    refusal: RefusedError | None = None  # only at `/mcp`, which tells it in place of any tool's answer


# From a status, the reason, and the page to go on to if signing in would help.
RefusalPage = Callable[[int, str, str | None], Response]


def visit(request: HTTPConnection) -> Visit:
    found: Visit = request.scope["state"]["visit"]
    return found


def status_of(error: BrainError) -> int:
    return next((status for kind, status in _STATUS.items() if isinstance(error, kind)), 400)


class Gate:
    def __init__(
        self,
        app: ASGIApp,
        settings: Settings,
        recorder: Callable[[AuditRecord], None],
        identities: Identities,
        browsers: Browsers | None,
        refusal_page: RefusalPage,
    ) -> None:
        self._app, self._settings, self._recorder = app, settings, recorder
        self._site, self._identities, self._browsers = Site(settings), identities, browsers
        self._refusal_page = refusal_page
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
            await self._admit(scope, headers, record)
            if scope["path"] != protocol.UPLOAD:  # which streams, within limits of its own
                receive = await self._whole_body(scope, headers, receive, record)
            await self._app(scope, receive, watched_send)
        except BrainError as error:
            record.detail = str(error) if isinstance(error, RefusedError | _TooManyError) else ""
            await self._explain(error, scope, headers)(scope, receive, watched_send)
        except asyncio.CancelledError:  # a shutdown has run out of patience
            if status:
                raise
            stopping = UnavailableError("Brain is stopping. Nothing was lost: try again shortly.")
            await self._explain(stopping, scope, headers)(scope, receive, watched_send)
        finally:
            record.duration_ms = round((time.perf_counter() - started) * 1000, 2)
            self._record(scope, status, record)

    async def _admit(self, scope: Scope, headers: Headers, record: AuditRecord) -> None:
        self._site.check(scope["method"], headers, _peer(scope))
        if scope["path"] == "/healthz":
            return
        try:
            admitted = Visit(await self._caller(scope, headers), record)
            record.actor = admitted.caller.actor
        except NotAdmittedError as error:
            record.actor = error.actor
            if scope["path"] != "/mcp":
                raise
            # Claude Code shows a 403 as "Needs authentication", for good and without the reason.
            admitted = Visit(_STRANGER, record, error)
            record.outcome, record.detail = "refused", str(error)
        is_stranger = record.actor == _STRANGER.actor
        if wait := self._rate.wait(f"{record.actor} {_peer(scope)}" if is_stranger else record.actor):
            raise _TooManyError(self._settings.rate_limit_per_minute, wait)
        scope.setdefault("state", {})["visit"] = admitted

    async def _caller(self, scope: Scope, headers: Headers) -> Caller:
        if self._browsers and scope["path"] in (LOGIN, LOGOUT):
            return _STRANGER
        if self._browsers and _is_page(scope) and "authorization" not in headers:
            try:
                return await run_sync(self._browsers.caller, HTTPConnection(scope))
            except RefusedError as error:
                raise _SignedOutError(error) from None
        return self._identities.caller(headers)

    def _explain(self, error: BrainError, scope: Scope, headers: Headers) -> Response:
        status, reason = status_of(error), str(error)
        wants_page = "text/html" in headers.get("accept", "")
        if wants_page and isinstance(error, _SignedOutError):
            response = self._refusal_page(status, "", _address(scope))
        elif wants_page:
            response = self._refusal_page(status, reason, None)
        elif scope["path"] == "/mcp":  # in this shape, an MCP client can show the reason
            problem = {"jsonrpc": "2.0", "id": None, "error": {"code": -32600, "message": reason}}
            response = JSONResponse(problem, status)
        else:
            response = JSONResponse({"error": reason}, status)
        response.headers.setdefault("Content-Security-Policy", "default-src 'none'")
        if status in (429, 503):
            response.headers["Retry-After"] = str(getattr(error, "wait", 1))
        return response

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
        turned_away = status in (403, 429) or record.outcome == "refused"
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


def _is_page(scope: Scope) -> bool:
    return scope["path"] != "/mcp" and not scope["path"].startswith("/sync/")


def _address(scope: Scope) -> str:
    """What to open after signing in. A form that was sent cannot be sent again by a redirect."""
    query = scope["query_string"].decode("latin-1")
    return quote(scope["path"]) + (query and f"?{query}") if scope["method"] == "GET" else "/"
