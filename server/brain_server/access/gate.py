"""The one door. Every request is checked, bounded and recorded here before any route sees it."""

import asyncio
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import parse_qsl, quote

import anyio
from anyio.to_thread import run_sync
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from brain_server.access.accounts import Address, is_own_connection
from brain_server.access.browsers import LOGIN, LOGOUT, Browsers
from brain_server.access.caller import Caller
from brain_server.access.identity import LOCAL_ADMIN, Identities, NotAdmittedError
from brain_server.access.rate import RateLimit
from brain_server.access.refusals import (
    Interrupted,
    RefusalPage,
    SignedOutError,
    TooManyError,
    explain,
    too_slow,
)
from brain_server.access.site import Site
from brain_server.settings import Settings
from brain_server.store.audit import AuditRecord
from brain_server.store.rights import NOTHING
from brain_server.wheel import WHEEL_PATH
from brain_sync.format import protocol, times
from brain_sync.format.errors import BrainError, InvalidError, LimitError, RefusedError, UnavailableError
from brain_sync.format.text import size

_SYNC_QUESTION_BYTES = 16 << 20
_REFUSALS_PER_MINUTE = 120  # that are recorded, so that a flood cannot push the audit out
_HOOK_HEADER = "Brain-Hook"
_STRANGER = Caller("anonymous", "", "read", NOTHING)
_ALWAYS_SENT = [(b"x-content-type-options", b"nosniff"), (b"x-frame-options", b"DENY")]


@dataclass
class Visit:
    """One request: who makes it, and its audit record, which a route may fill in further."""

    caller: Caller
    record: AuditRecord
    refusal: RefusedError | None = None  # only at `/mcp`, which tells it in place of any tool's answer


def visit(request: HTTPConnection) -> Visit:
    """What the gate made of a request that it let in."""
    found: Visit = request.scope["state"]["visit"]
    return found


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
        self._app = app
        self._settings = settings
        self._recorder = recorder
        self._identities = identities
        self._browsers = browsers
        self._refusal_page = refusal_page
        self._site = Site(settings)
        self._requests = RateLimit(settings.rate_limit_per_minute)
        self._refusals = RateLimit(_REFUSALS_PER_MINUTE)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        elif "/.well-known/" in scope["path"]:  # MCP clients probe these for OAuth, which Brain has none of
            await PlainTextResponse("Not found.", 404)(scope, receive, send)
        else:
            await self._serve(scope, receive, send)

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()
        status = 0
        request = HTTPConnection(scope)
        record = AuditRecord(at=times.now(), actor=_STRANGER.actor, name="", outcome="", hook=_hook(request))

        async def watched_send(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), *_ALWAYS_SENT]
            record.response_bytes += len(message.get("body", b""))
            await send(message)

        try:
            await self._admit(request, receive, record)
            if scope["path"] != protocol.UPLOAD:  # which streams, within limits of its own
                receive = _replaying(await self._whole_body(request, receive, record), receive)
            await self._app(scope, receive, watched_send)
        except BrainError as error:
            record.detail = str(error) if isinstance(error, RefusedError | TooManyError) else ""
            await explain(error, request, self._refusal_page)(scope, receive, watched_send)
        except asyncio.CancelledError:  # a shutdown has run out of patience
            if status:
                raise
            stopping = UnavailableError("Brain is stopping. Nothing was lost: try again shortly.")
            await explain(stopping, request, self._refusal_page)(scope, receive, watched_send)
        finally:
            record.duration_ms = round((time.perf_counter() - started) * 1000, 2)
            self._record(request, status, record)

    async def _admit(self, request: HTTPConnection, receive: Receive, record: AuditRecord) -> None:
        path = request.scope["path"]
        self._site.check(request.scope["method"], request.headers, _peer(request))
        if path == "/healthz":
            return
        try:
            admitted = Visit(await self._caller(request, receive, record), record)
            record.actor = admitted.caller.actor
        except NotAdmittedError as error:
            record.actor = error.actor
            if path != "/mcp":
                raise
            # Claude Code shows a 403 as "Needs authentication", for good and without the reason.
            admitted = Visit(_STRANGER, record, error)
            record.outcome = "refused"
            record.detail = str(error)
        counted_as = record.actor
        if record.actor == _STRANGER.actor:
            counted_as = f"{record.actor} {_peer(request)}"
        wait = self._requests.wait(counted_as)
        if wait:
            raise TooManyError(self._settings.rate_limit_per_minute, wait)
        request.scope.setdefault("state", {})["visit"] = admitted

    async def _caller(self, request: HTTPConnection, receive: Receive, record: AuditRecord) -> Caller:
        path = request.scope["path"]
        if path == WHEEL_PATH:  # an installer sends no token, and the wheel holds only Brain's own code
            return _STRANGER
        if self._settings.auth_mode == "account" and await run_sync(_is_from_own_account, request):
            return LOCAL_ADMIN
        is_page = path != "/mcp" and not path.startswith("/sync/")
        if not (self._browsers and is_page):
            return self._identities.caller(request.headers)
        if path in (LOGIN, LOGOUT):
            return _STRANGER
        if "authorization" in request.headers:
            return self._identities.caller(request.headers)
        try:
            return await run_sync(self._browsers.caller, request)
        except RefusedError as error:
            body = await self._whole_body(request, receive, record)
            raise SignedOutError(str(error), _interrupted(request, body)) from None

    async def _whole_body(self, request: HTTPConnection, receive: Receive, record: AuditRecord) -> bytes:
        is_sync = request.scope["path"].startswith("/sync/")
        limit = _SYNC_QUESTION_BYTES if is_sync else self._settings.max_request_bytes
        declared = int(request.headers.get("content-length", 0))
        body = bytearray()
        has_more = True
        with anyio.move_on_after(self._settings.idle_timeout_seconds):
            while has_more and max(declared, len(body)) <= limit:
                message = await receive()
                if message["type"] == "http.disconnect":
                    raise InvalidError("The request was cut off.")
                body += message.get("body", b"")
                has_more = message.get("more_body", False)
        record.request_bytes = max(declared, len(body))
        if record.request_bytes > limit:
            setting = "" if is_sync else " (BRAIN_MAX_REQUEST_BYTES)"
            raise LimitError(f"The request is over the limit of {size(limit)}{setting}. Send less at once.")
        if has_more:
            raise too_slow(self._settings)
        return bytes(body)

    def _record(self, request: HTTPConnection, status: int, record: AuditRecord) -> None:
        path = request.scope["path"]
        is_refused = status in (403, 429) or record.outcome == "refused"
        is_routine = path == "/healthz" or path.startswith("/static/")
        if is_routine and not is_refused:
            return
        is_outsider = is_refused or record.actor == _STRANGER.actor
        if is_outsider and self._refusals.wait(f"{record.actor} {_peer(request)}"):
            return
        if not record.name:
            # The route's pattern, never the path: a caller can write anything there.
            unrouted = "/mcp" if path == "/mcp" else "other"
            record.name = getattr(request.scope.get("route"), "path", unrouted)
        if is_refused:
            record.outcome = "refused"
        elif not record.outcome:
            record.outcome = "ok" if 0 < status < 400 else "error"
        self._recorder(record)


def _replaying(body: bytes, receive: Receive) -> Receive:
    """Gives a route the body that the gate has already read."""
    waiting = [{"type": "http.request", "body": body, "more_body": False}]

    async def replay() -> Message:
        return waiting.pop() if waiting else await receive()

    return replay


def _peer(request: HTTPConnection) -> str | None:
    return request.client.host if request.client else None


def _hook(request: HTTPConnection) -> str:
    """Only a short word is kept, since a caller can write anything in a header."""
    moment = request.headers.get(_HOOK_HEADER, "")
    if moment and not re.fullmatch("[a-z]{1,12}", moment):
        return "other"
    return moment


def _is_from_own_account(request: HTTPConnection) -> bool:
    return is_own_connection(Address(*request.scope["client"]), Address(*request.scope["server"]))


def _interrupted(request: HTTPConnection, body: bytes) -> Interrupted:
    address = quote(request.scope["path"])
    query = request.scope["query_string"].decode("latin-1")
    if query:
        address += f"?{query}"
    if request.scope["method"] != "POST":
        return Interrupted(address)
    return Interrupted(address, parse_qsl(body.decode(errors="replace"), keep_blank_values=True))
