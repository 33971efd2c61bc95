"""Bounds on what arrives before the gate sees a request. uvicorn would wait for headers, and keep them, for ever."""

import asyncio
import socket
from http import HTTPStatus

from uvicorn import Server
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from brain_server.access.refusals import too_slow
from brain_server.settings import Settings
from brain_sync.format.text import size


class _Bounded(HttpToolsProtocol):
    settings: Settings
    _clock: asyncio.TimerHandle | None = None  # runs while the connection is busy but no request is served
    _framing = 0  # bytes since the last of a body: the request line, headers, chunk sizes and trailers
    _in_headers = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_clock()
        if self.server_state.lame_duck:
            self.shutdown()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_clock()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if not self._serving:
            self._start_clock()
        limit = self.settings.max_header_bytes
        while data and not self.transport.is_closing():
            room = limit - self._framing
            if not room:
                self._hang_up(
                    HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE,
                    f"The address and headers are over the limit of {size(limit)} (BRAIN_MAX_HEADER_BYTES).",
                )
                return
            piece = data[:room]
            data = data[room:]
            self._framing += len(piece)
            super().data_received(piece)

    def on_message_begin(self) -> None:
        self._in_headers = True
        super().on_message_begin()

    def on_header(self, name: bytes, value: bytes) -> None:
        # uvicorn would add trailers to the headers, and no proxy strips a forged identity from those.
        if self._in_headers:
            super().on_header(name, value)

    def on_headers_complete(self) -> None:
        self._in_headers = False
        self._framing = 0
        self._stop_clock()
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._framing = 0
        super().on_body(body)

    @property
    def _serving(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete

    def _start_clock(self) -> None:
        if self._clock:
            return
        self._clock = self.loop.call_later(
            self.settings.idle_timeout_seconds,
            lambda: self._hang_up(HTTPStatus.REQUEST_TIMEOUT, str(too_slow(self.settings))),
        )

    def _stop_clock(self) -> None:
        if self._clock:
            self._clock.cancel()
            self._clock = None

    def _hang_up(self, status: HTTPStatus, reason: str) -> None:
        if self._in_headers and not self._serving:  # otherwise nobody is waiting for this answer
            self.transport.write(
                f"HTTP/1.1 {status.value} {status.phrase}\r\ncontent-type: text/plain\r\n"
                f"content-length: {len(reason)}\r\nconnection: close\r\n\r\n{reason}".encode()
            )
        self.transport.close()


class BoundedServer(Server):
    """uvicorn misses a connection that it accepts just as it stops, and would wait for it until the drain times out."""

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.server_state.lame_duck = True
        await super().shutdown(sockets)


def bounded_protocol(settings: Settings) -> type[asyncio.Protocol]:
    """For uvicorn's `http` option, which takes a class."""
    return type("Bounded", (_Bounded,), {"settings": settings})
