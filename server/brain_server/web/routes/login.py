"""Pages for a browser that the gate has not let in: signing in and out, and why it was refused."""

import base64
import hashlib
from urllib.parse import parse_qsl

from anyio.to_thread import run_sync
from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from markupsafe import Markup

from brain_server.access.browsers import LOGIN, LOGOUT, Browsers
from brain_server.access.gate import visit
from brain_server.web.templating import ASSETS, PRIVATE_HEADERS, templates
from brain_sync.format.errors import RefusedError

# The stylesheet's own address needs an identity, so these pages carry it within them.
_STYLE = ASSETS["brain.css"].replace(b"\r\n", b"\n")
_STYLE_HASH = base64.b64encode(hashlib.sha256(_STYLE).digest()).decode()
_HEADERS = PRIVATE_HEADERS | {
    "Content-Security-Policy": (
        f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    )
}


def refusal_page(status: int, reason: str, destination: str | None) -> Response:
    """With a `destination`, it offers to sign in and then go there."""
    html = templates.get_template("login.html").render(
        style=Markup(_STYLE.decode()), status=status, reason=reason, destination=destination
    )
    return HTMLResponse(html, status, _HEADERS)


def sign_in_routes(browsers: Browsers) -> APIRouter:
    router = APIRouter()

    @router.get(LOGIN)
    async def form(request: Request) -> Response:
        return refusal_page(200, "", _own_page(request.query_params.get("next", "")))

    @router.post(LOGIN)
    async def sign_in(request: Request) -> Response:
        fields = dict(parse_qsl((await request.body()).decode(errors="replace")))
        record, destination = visit(request).record, _own_page(fields.get("next", ""))
        response = RedirectResponse(destination, 303, PRIVATE_HEADERS)
        try:
            caller = await run_sync(browsers.sign_in, request, response, fields.get("token", "").strip())
        except RefusedError as error:
            record.detail = str(error)
            return refusal_page(403, str(error), destination)
        record.actor, record.detail = caller.actor, "signed in"
        return response

    @router.post(LOGOUT)
    def sign_out(request: Request) -> Response:
        response = RedirectResponse(LOGIN, 303, PRIVATE_HEADERS)
        browsers.sign_out(request, response)
        return response

    return router


def _own_page(address: str) -> str:
    """Only a path on this site, or a link to the form could send someone on to any other."""
    is_path = address.startswith("/") and not address.startswith(("//", "/\\")) and address.isprintable()
    return address if is_path else "/"
