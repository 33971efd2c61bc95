"""Signing a browser in with a token. Its cookie is a random value that stands for the token, never the token."""

import secrets

from starlette.requests import HTTPConnection
from starlette.responses import Response

from brain_server.access.caller import Caller
from brain_server.access.identity import Identities
from brain_server.access.site import is_local
from brain_server.access.tokens import sha256
from brain_server.settings import Settings
from brain_server.store.sign_ins import SignIns
from brain_sync.format import times
from brain_sync.format.errors import RefusedError

LOGIN = "/login"
LOGOUT = "/logout"


class Browsers:
    def __init__(self, settings: Settings, identities: Identities, sign_ins: SignIns) -> None:
        self._lifetime = settings.sign_in_days * times.DAY
        self._identities = identities
        self._sign_ins = sign_ins

    def caller(self, request: HTTPConnection) -> Caller:
        """The token is looked up each time, so a sign-in has its present rights and ends with it."""
        cookie = request.cookies.get(_cookie_name(request))
        if not cookie:
            raise RefusedError(
                f"This Brain needs a token. In a browser, sign in at {LOGIN}. "
                "From a program, send `Authorization: Bearer TOKEN`."
            )
        token_sha256 = self._sign_ins.token_sha256(sha256(cookie))
        if not token_sha256:
            raise RefusedError(f"Your sign-in has ended. Sign in again at {LOGIN}.")
        return self._identities.holder(token_sha256)

    def sign_in(self, request: HTTPConnection, response: Response, token: str) -> Caller:
        caller = self._identities.holder(sha256(token))
        cookie = secrets.token_urlsafe(32)
        self._sign_ins.add(sha256(cookie), sha256(token), times.now() + self._lifetime)
        _set_cookie(request, response, cookie, self._lifetime // 1000)
        return caller

    def sign_out(self, request: HTTPConnection, response: Response) -> None:
        cookie = request.cookies.get(_cookie_name(request))
        if cookie:
            self._sign_ins.remove(sha256(cookie))
        _set_cookie(request, response, "", 0)


def _cookie_name(request: HTTPConnection) -> str:
    # The prefix keeps a neighbour in the same domain from planting one. Browsers allow it only with Secure.
    return "brain" if is_local(request.headers) else "__Host-brain"


def _set_cookie(request: HTTPConnection, response: Response, value: str, seconds: int) -> None:
    # Lax, so that a link from a chat or a briefing opens signed in. The gate refuses other sites' writes.
    secure = not is_local(request.headers)
    response.set_cookie(_cookie_name(request), value, seconds, secure=secure, httponly=True, samesite="lax")
