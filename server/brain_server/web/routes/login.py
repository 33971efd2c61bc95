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
from brain_server.access.identity import LOCAL_ADMIN
from brain_server.access.refusals import Interrupted
from brain_server.settings import Settings
from brain_server.web.templating import ASSETS, PRIVATE_HEADERS, templates
from brain_sync.format.errors import RefusedError

# The addresses of the stylesheet and the script need an identity, so these pages carry their own.
_STYLE = ASSETS["brain.css"].decode().replace("\r\n", "\n")
# A server never sees the part of an address after `#`. A redirect inherits it from the form's address.
_SCRIPT = "for (const form of document.forms) form.action += location.hash;"
_OWN_FIELDS = ("token", "next", "resend")


def _allowed(inline_text: str) -> str:
    digest = hashlib.sha256(inline_text.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"


_HEADERS = PRIVATE_HEADERS | {
    "Content-Security-Policy": (
        f"default-src 'none'; style-src {_allowed(_STYLE)}; script-src {_allowed(_SCRIPT)}; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    )
}


def render_refusal(settings: Settings, status: int, reason: str, interrupted: Interrupted | None) -> Response:
    """With something `interrupted`, the page offers to sign in and then go on with it."""
    fields = interrupted.form if interrupted else None
    html = templates.get_template("login.html").render(
        style=Markup(_STYLE),
        script=Markup(_SCRIPT),
        status=status,
        reason=reason,
        interrupted=interrupted,
        unsent=[(name, value) for name, value in fields or () if name not in _OWN_FIELDS],
        is_one_account=settings.auth_mode == "account",
    )
    return HTMLResponse(html, status, _HEADERS)


def sign_in_routes(settings: Settings, browsers: Browsers) -> APIRouter:
    """`/login` and `/logout`."""
    router = APIRouter()

    @router.get(LOGIN)
    async def form(request: Request) -> Response:
        destination = _own_page(request.query_params.get("next", ""))
        if visit(request).caller is LOCAL_ADMIN:  # the account's own browser needs no token
            return RedirectResponse(destination, 303, PRIVATE_HEADERS)
        return render_refusal(settings, 200, "", Interrupted(destination))

    @router.post(LOGIN)
    async def sign_in(request: Request) -> Response:
        body = await request.body()
        posted = parse_qsl(body.decode(errors="replace"), keep_blank_values=True)
        fields = dict(posted)
        interrupted = Interrupted(_own_page(fields.get("next", "")), posted if "resend" in fields else None)
        # After a 307 the browser posts the same fields again, and the interrupted form's are among them.
        status = 303 if interrupted.form is None else 307
        response = RedirectResponse(interrupted.address, status, PRIVATE_HEADERS)
        record = visit(request).record
        try:
            caller = await run_sync(browsers.sign_in, request, response, fields.get("token", "").strip())
        except RefusedError as error:
            record.detail = str(error)
            return render_refusal(settings, 403, str(error), interrupted)
        record.actor = caller.actor
        record.detail = "signed in"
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
