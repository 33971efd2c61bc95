"""The publisher's routes. They are plain HTTP, which keeps agents' tool lists short."""

import asyncio
import errno
import hashlib
import re
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import IO, TypeVar

import anyio
import msgspec
from anyio.to_thread import run_sync
from fastapi import APIRouter, Depends, Request, Response
from starlette.requests import ClientDisconnect

from brain_server.access.refusals import too_slow
from brain_server.access.site import base_url
from brain_server.services.caller_services import Services
from brain_server.settings import Settings
from brain_server.wheel import install_command
from brain_sync.format import protocol
from brain_sync.format.errors import InvalidError, LimitError, OutdatedError, UnavailableError
from brain_sync.format.text import count, size, storable
from brain_sync.version import __version__

T = TypeVar("T")

_PROGRESS_BYTES = 16 << 10  # an upload must bring this much in every idle timeout
_RENEW_SECONDS = 20
_PROTOCOL_NUMBER = re.compile("[0-9]{1,5}")


async def _check_protocol(request: Request) -> None:
    """A request that names no protocol is a person's own, such as one made with curl."""
    spoken = request.headers.get(protocol.PROTOCOL_HEADER, str(protocol.PROTOCOL))
    if spoken == str(protocol.PROTOCOL):
        return
    if _PROTOCOL_NUMBER.fullmatch(spoken) and int(spoken) > protocol.PROTOCOL:
        raise OutdatedError(
            f"This brain-sync is newer than the server, which is Brain {__version__}. Nothing is lost: "
            "your chats and notes wait until its admin upgrades it."
        )
    command = install_command(base_url(Services.of(request).settings, request.headers))
    raise OutdatedError(
        f"This brain-sync is too old for the server, which is Brain {__version__}. Nothing is lost: "
        f"your chats and notes wait until you upgrade it, with `{command}`."
    )


router = APIRouter(dependencies=[Depends(_check_protocol)])


def _owner(services: Services, request: Request) -> str:
    return services.publishing.owner(services.caller, request.query_params.get("machine", ""))


async def _body(request: Request, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(await request.body(), type=shape)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        raise InvalidError(f"The request is malformed ({str(error)[:200]}).") from None


def _json(reply: msgspec.Struct) -> Response:
    return Response(msgspec.json.encode(reply), media_type="application/json")


@router.get(protocol.HELLO)
async def hello(request: Request) -> Response:
    """This Brain's scope, patterns and limits."""
    return _json(Services.of(request).hello())


@router.post(protocol.MISSING_SESSIONS)
async def missing_sessions(request: Request) -> Response:
    """Which of these versions the caller has yet to send."""
    services = Services.of(request)
    owner = _owner(services, request)
    question = await _body(request, protocol.SessionsQuestion)
    states = await run_sync(
        services.publishing.session_states, owner, question.sessions, services.caller.rights
    )
    return _json(protocol.SessionsAnswer(states))


@router.post(protocol.MISSING_BODIES)
async def missing_bodies(request: Request) -> Response:
    """Which of these texts the caller's own sessions do not hold."""
    services = Services.of(request)
    owner = _owner(services, request)
    question = await _body(request, protocol.Digests)
    missing = await run_sync(
        services.publishing.missing_bodies, owner, question.digests, services.caller.rights
    )
    return _json(protocol.Digests(missing))


@router.get(protocol.STORED)
async def stored_sessions(request: Request) -> Response:
    """The caller's own sessions, with their audiences."""
    services = Services.of(request)
    owner = _owner(services, request)
    source = storable(request.query_params.get("source", ""))
    return _json(await run_sync(services.publishing.stored, owner, source, services.caller.rights))


@router.post(protocol.CLOSE)
async def close(request: Request) -> Response:
    """Narrow or withdraw the caller's own sessions."""
    services = Services.of(request)
    owner = _owner(services, request)
    asked = await _body(request, protocol.CloseRequest)
    closed = await run_sync(services.publishing.close_sessions, owner, asked, services.caller.rights)
    services.audit_record.detail = f"{len(closed.narrowed):,} narrowed, {len(closed.withdrawn):,} withdrawn"
    return _json(closed)


@router.post(protocol.FORGOTTEN_ENTRIES)
async def forgotten_entries(request: Request) -> Response:
    """Learn a forgotten session's entries, ahead of a fork that may copy them."""
    services = Services.of(request)
    owner = _owner(services, request)
    forgotten = await _body(request, protocol.ForgottenEntries)
    await run_sync(services.publishing.mark_forgotten, owner, forgotten)
    return Response(status_code=204)


@router.post(protocol.BRANCHES)
async def branches(request: Request) -> Response:
    """Take one clone's report of what has merged."""
    services = Services.of(request)
    report = await _body(request, protocol.BranchReport)
    await run_sync(services.publishing.take_branches, services.caller, report)
    return Response(status_code=204)


@router.post(protocol.FINISHED)
async def finished(request: Request) -> Response:
    """Note that a sync succeeded."""
    services = Services.of(request)
    owner = _owner(services, request)
    report = await _body(request, protocol.Finished)
    await run_sync(services.publishing.note_success, owner, report)
    return Response(status_code=204)


@router.post(protocol.FORGET)
async def forget(request: Request) -> Response:
    """Preview a selection, or forget what was confirmed."""
    services = Services.of(request)
    selection = await _body(request, protocol.ForgetRequest)
    reply = await run_sync(services.forget_many, selection)
    if selection.confirmed is not None:
        ids = [*(found.session_id for found in reply.sessions), *(found.record_id for found in reply.records)]
        services.audit_record.name = "forget"
        services.audit_record.detail = f"forgotten {reply}: {' '.join(ids)}"
    return _json(reply)


@router.post(protocol.UPLOAD)
async def upload(request: Request) -> Response:
    """One request carries one archive, so that any server can take it and a retry starts clean."""
    services = Services.of(request)
    publishing = services.publishing
    owner = _owner(services, request)
    stored = None
    upload_id = await run_sync(publishing.begin_upload, services.caller, _declared_length(services, request))
    try:
        stored = await _renewing(lambda: publishing.renew_upload(upload_id), _take(services, request, owner))
    finally:
        with anyio.CancelScope(shield=True):
            await run_sync(publishing.finish_upload, upload_id, stored)
    services.audit_record.detail = (
        f"{count(stored.sessions, 'session')}, {count(stored.entries, 'new entry', 'new entries')}"
    )
    return _json(stored)


def _declared_length(services: Services, request: Request) -> int:
    limit = services.settings.max_archive_bytes
    if "content-length" not in request.headers or protocol.DIGEST_HEADER not in request.headers:
        raise InvalidError(f"An upload needs the headers Content-Length and {protocol.DIGEST_HEADER}.")
    length = int(request.headers["content-length"])
    services.audit_record.request_bytes = length
    if length > limit:
        raise LimitError(
            f"The archive is over the limit of {size(limit)} (BRAIN_MAX_ARCHIVE_BYTES). "
            "Send it with `brain-sync --archive`, which splits it."
        )
    return length


async def _take(services: Services, request: Request, owner: str) -> protocol.Uploaded:
    publishing = services.publishing
    try:
        with tempfile.TemporaryDirectory(dir=publishing.inbox) as folder:
            path = Path(folder, "archive.zip")
            with path.open("wb") as file:
                await _receive(services.settings, request, file)
            return await run_sync(
                publishing.take, owner, path, services.caller.rights, limiter=request.app.state.ingesting
            )
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise UnavailableError(
            "The server's disk is full. Nothing was lost: tell its admin, then sync again."
        ) from error


async def _receive(settings: Settings, request: Request, file: IO[bytes]) -> None:
    digest = hashlib.sha256()
    since_progress = 0
    with anyio.move_on_after(settings.idle_timeout_seconds) as patience:
        try:
            async for chunk in request.stream():
                digest.update(chunk)
                await run_sync(file.write, chunk)
                since_progress += len(chunk)
                if since_progress >= _PROGRESS_BYTES:
                    patience.deadline = anyio.current_time() + settings.idle_timeout_seconds
                    since_progress = 0
        except ClientDisconnect:
            raise InvalidError("The upload was cut off. Nothing was published: send it again.") from None
    if patience.cancelled_caught:
        raise too_slow(settings)
    if digest.hexdigest() != request.headers[protocol.DIGEST_HEADER].lower():
        raise InvalidError("The archive does not match its SHA-256. Nothing was published: send it again.")


async def _renewing(renew: Callable[[], None], work: Awaitable[T]) -> T:
    """Await `work`, telling the store every so often that the upload is not abandoned."""
    task = asyncio.ensure_future(work)
    try:
        while True:
            await asyncio.wait([task], timeout=_RENEW_SECONDS)
            if task.done():
                return task.result()
            await run_sync(renew)
    finally:
        task.cancel()
