"""A failure on a page is a page. Programs, which use the other routes, keep their plain replies."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exception_handlers import http_exception_handler
from fastapi.responses import PlainTextResponse
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException

from brain_server.access.refusals import status_of
from brain_server.web.visitor import Visitor
from brain_sync.format.errors import BrainError, RefusedError

_TITLES = {
    400: "That request is not valid",
    403: "Not allowed",
    404: "Not found",
    405: "Not a page",
    413: "Over a limit",
    503: "Not available right now",
}


class PageRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def explained(request: Request) -> Response:
            try:
                return await handle(request)
            except BrainError as error:
                if isinstance(error, RefusedError):
                    Visitor(request).record.detail = str(error)
                return _error_page(request, status_of(error), str(error))

        return explained


def install(app: FastAPI) -> None:
    app.exception_handler(HTTPException)(_no_such_page)
    app.exception_handler(Exception)(_unexpected)


async def _no_such_page(request: Request, error: HTTPException) -> Response:
    if not _wants_page(request):
        return await http_exception_handler(request, error)
    response = _error_page(request, error.status_code, "There is no page at this address.")
    response.headers.update(error.headers or {})
    return response


async def _unexpected(request: Request, _: Exception) -> Response:
    """Starlette raises the error again once this is sent, so it reaches the log."""
    if not _wants_page(request):
        return PlainTextResponse("Internal Server Error", 500)
    return _error_page(request, 500, "Brain could not make this page. The server's log has the cause.")


def _wants_page(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "") and "visit" in request.scope.get("state", {})


def _error_page(request: Request, status: int, message: str) -> Response:
    title = _TITLES.get(status, "Something went wrong")
    return Visitor(request).page("error", status, code=status, title=title, message=message)
