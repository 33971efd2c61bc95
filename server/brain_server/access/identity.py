"""The four ways of learning who is calling. `Site` has already refused identity headers that do not count."""

import logging
from email.errors import HeaderParseError
from email.header import decode_header, make_header

import msgspec
from msgspec import Struct
from starlette.datastructures import Headers

from brain_server.access.caller import LEVELS, Caller
from brain_server.access.tokens import Tokens
from brain_server.settings import Settings
from brain_sync.format.aliases import Aliases
from brain_sync.format.errors import InvalidError, RefusedError
from brain_sync.format.replies import AccessLevel

logger = logging.getLogger(__name__)

LOCAL_ADMIN = Caller("local", "Local user", "admin")
_WORKLOAD = "workload:"
_LONGEST_NAME = 200


class _Grant(Struct):
    access: list[str] | str = []
    actor: str = ""


class Identities:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._people = settings, Aliases(settings.person_aliases)
        self._tokens = Tokens(settings)
        if settings.auth_mode == "token" and not self._tokens.all():
            if settings.tokens_file and not settings.tokens_file.exists():
                raise InvalidError(
                    f"BRAIN_TOKENS_FILE ({settings.tokens_file}) does not exist. `brain token create` makes it."
                )
            logger.warning("There are no tokens yet, so every caller is refused. Run `brain token create`.")

    def caller(self, headers: Headers) -> Caller:
        """Raises RefusedError, with the reason."""
        match self._settings.auth_mode:
            case "none":
                return LOCAL_ADMIN
            case "token":
                return self._from_token(headers)
            case "trusted-header":
                return self._from_proxy(headers)
            case "tailscale":
                return self._from_tailscale(headers)

    def _from_token(self, headers: Headers) -> Caller:
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not secret.strip():
            raise RefusedError(
                "This Brain needs a token. Send `Authorization: Bearer TOKEN`, or set BRAIN_TOKEN for brain-sync."
            )
        try:
            token = self._tokens.find(secret.strip())
        except InvalidError as error:
            logger.error("%s", error)
            raise RefusedError("The server cannot read its list of tokens. Tell its admin.") from error
        if not token:
            raise RefusedError("This token is unknown or was revoked. Ask the admin for a new one.")
        return self._person(token.principal, token.name, token.access)

    def _from_proxy(self, headers: Headers) -> Caller:
        settings = self._settings
        principal = _decoded(headers, settings.trusted_principal_header)
        if not principal:
            raise RefusedError(
                f"No identity came in {settings.trusted_principal_header}. Connect through the proxy."
            )
        asked = _decoded(headers, settings.trusted_access_header).lower() or "read"
        if not (level := _highest([asked])):
            raise RefusedError(f"{settings.trusted_access_header} must be read, append or admin.")
        return self._person(principal, _decoded(headers, settings.trusted_name_header), level)

    def _from_tailscale(self, headers: Headers) -> Caller:
        settings, grants = self._settings, self._grants(headers)
        granted = [word for g in grants for word in ([g.access] if isinstance(g.access, str) else g.access)]
        login = _decoded(headers, "tailscale-user-login").lower()
        if not login:
            return self._workload(grants, _highest(granted))
        logins = set(self._people.spellings(login))
        is_admin = bool(logins & set(settings.tailscale_admin_users))
        is_listed = not settings.tailscale_allowed_users or logins & set(settings.tailscale_allowed_users)
        if login.startswith(_WORKLOAD) or not (is_listed or is_admin):
            raise RefusedError(
                f"{login[:_LONGEST_NAME]} is not in BRAIN_TAILSCALE_ALLOWED_USERS. Ask the admin."
            )
        if not settings.tailscale_require_capability:
            granted.append("admin" if is_admin else "append")
        if not (level := _highest(granted)):
            raise RefusedError(
                f"The tailnet's policy does not grant you {settings.tailscale_app_capability}. Ask its admin."
            )
        return self._person(login, _decoded(headers, "tailscale-user-name"), level)

    def _workload(self, grants: list[_Grant], level: AccessLevel | None) -> Caller:
        if not level:
            raise RefusedError(
                "No Tailscale identity came with this request. Connect through `tailscale serve` from a "
                "signed-in device. A tagged device needs a capability grant."
            )
        actors = sorted({grant.actor.strip().lower() for grant in grants} - {""})
        if not actors and level != "read":  # nameless writers could forget each other's work
            raise RefusedError('A tagged device that writes needs a name. Add "actor" to its grant.')
        return self._person(_WORKLOAD + (actors[0] if actors else "unnamed"), "", level)

    def _grants(self, headers: Headers) -> list[_Grant]:
        capability = self._settings.tailscale_app_capability
        if not capability or not (value := _decoded(headers, "tailscale-app-capabilities")):
            return []
        try:
            ours = msgspec.json.decode(value, type=dict[str, msgspec.Raw]).get(capability)
            return msgspec.json.decode(ours, type=list[_Grant]) if ours else []
        except (msgspec.DecodeError, RecursionError):
            raise RefusedError(
                f'The grant of {capability} is malformed. Write it like {{"access": ["read"], "actor": "ci"}}.'
            ) from None

    def _person(self, login: str, name: str, level: AccessLevel) -> Caller:
        if len(login) > _LONGEST_NAME or not login.isprintable():
            raise RefusedError("The login is too long or holds control characters. Tell the proxy's admin.")
        actor = self._people.current(login.strip().lower())
        return Caller(actor, name[:_LONGEST_NAME] or actor, level)


def _highest(words: list[str]) -> AccessLevel | None:
    given = {word.lower() for word in words}
    return next((level for level in reversed(LEVELS) if level in given), None)


def _decoded(headers: Headers, name: str) -> str:
    """Serve sends non-ASCII as RFC 2047 words, which must not be sought in a value that is plain."""
    value = headers.get(name, "").strip()
    try:
        return (
            str(make_header(decode_header(value)))
            if value.startswith("=?")
            else value.encode("latin-1").decode()
        )
    except (HeaderParseError, LookupError, ValueError):
        raise RefusedError(
            f"The {name} header is neither UTF-8 nor RFC 2047. Tell the proxy's admin."
        ) from None
