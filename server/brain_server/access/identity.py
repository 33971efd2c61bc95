"""The ways of learning who is calling. `Site` has already refused identity headers that do not count."""

import logging
from collections.abc import Sequence
from email.errors import HeaderParseError
from email.header import decode_header, make_header

import msgspec
from msgspec import Struct
from starlette.datastructures import Headers

from brain_server.access.caller import LEVELS, Caller
from brain_server.access.rules import RightsFile
from brain_server.access.tokens import Tokens, sha256
from brain_server.settings import Settings
from brain_sync.format.aliases import Aliases
from brain_sync.format.errors import InvalidError, RefusedError
from brain_sync.format.replies import AccessLevel

logger = logging.getLogger(__name__)

LOCAL_ADMIN = Caller("local", "Local user", "admin")
OTHER_ACCOUNT = (
    "This Brain answers only the account that runs it, and this connection is not that account's. "
    "For a Brain of your own, run `brain local --port PORT`. From a container or across WSL, its owner needs a token."
)
_WORKLOAD = "workload:"
_LONGEST_NAME = 200


class _Grant(Struct):
    access: list[str] | str = []
    actor: str = ""
    repositories: list[str] | str | None = None


class NotAdmittedError(RefusedError):
    """The caller's identity is known, and has no access."""

    def __init__(self, actor: str, reason: str) -> None:
        super().__init__(reason)
        self.actor = actor[:_LONGEST_NAME]


class Identities:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._people = Aliases(settings.person_aliases)
        self._tokens = Tokens(settings)
        self.rights_file = RightsFile(settings)
        if settings.rights_file and settings.auth_mode == "none":
            logger.warning(
                "BRAIN_RIGHTS_FILE has no effect: with BRAIN_AUTH_MODE=none every caller is an admin."
            )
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
            case "token" | "account":  # in the second, the gate has already let the account's own programs in
                return self._from_token(headers)
            case "trusted-header":
                return self._from_proxy(headers)
            case "tailscale":
                return self._from_tailscale(headers)

    def _from_token(self, headers: Headers) -> Caller:
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and secret.strip():
            return self.holder(sha256(secret.strip()))
        if self._settings.auth_mode == "account":
            raise RefusedError(OTHER_ACCOUNT)
        raise RefusedError(
            "This Brain needs a token. Send `Authorization: Bearer TOKEN`, or set BRAIN_TOKEN for brain-sync."
        )

    def holder(self, token_sha256: str) -> Caller:
        try:
            token = self._tokens.with_hash(token_sha256)
        except InvalidError as error:
            logger.error("%s", error)
            raise RefusedError("The server cannot read its list of tokens. Tell its admin.") from error
        if not token:
            raise RefusedError("This token is unknown or was revoked. Ask the admin for a new one.")
        return self._person(token.principal, token.name or "", token.access, token.confinements)

    def _from_proxy(self, headers: Headers) -> Caller:
        settings = self._settings
        principal = _decoded(headers, settings.trusted_principal_header)
        if not principal:
            raise RefusedError(
                f"No identity came in {settings.trusted_principal_header}. Connect through the proxy."
            )
        asked = _decoded(headers, settings.trusted_access_header).lower() or "read"
        level = _highest([asked])
        if not level:
            raise NotAdmittedError(
                principal.lower(), f"{settings.trusted_access_header} must be read, append or admin."
            )
        return self._person(principal, _decoded(headers, settings.trusted_name_header), level)

    def _from_tailscale(self, headers: Headers) -> Caller:
        settings = self._settings
        grants = self._grants(headers)
        granted = [word for grant in grants for word in _listed(grant.access)]
        login = _decoded(headers, "tailscale-user-login").lower()
        if not login:
            return self._workload(grants, _highest(granted))
        logins = set(self._people.spellings(login))
        is_admin = bool(logins & set(settings.tailscale_admin_users))
        is_listed = not settings.tailscale_allowed_users or logins & set(settings.tailscale_allowed_users)
        if login.startswith(_WORKLOAD) or not (is_listed or is_admin):
            raise NotAdmittedError(
                login, f"{login[:_LONGEST_NAME]} is not in BRAIN_TAILSCALE_ALLOWED_USERS. Ask the admin."
            )
        if not settings.tailscale_require_capability:
            granted.append("admin" if is_admin else "append")
        level = _highest(granted)
        if not level:
            raise NotAdmittedError(
                login,
                f"The tailnet's policy does not grant you {settings.tailscale_app_capability}. Ask its admin.",
            )
        return self._person(login, _decoded(headers, "tailscale-user-name"), level, _confinements(grants))

    def _workload(self, grants: list[_Grant], level: AccessLevel | None) -> Caller:
        if not level:
            raise RefusedError(
                "No Tailscale identity came with this request. Connect through `tailscale serve` from a "
                "signed-in device. A tagged device needs a capability grant."
            )
        actors = sorted({grant.actor.strip().lower() for grant in grants} - {""})
        actor = _WORKLOAD + (actors[0] if actors else "unnamed")
        if not actors and level != "read":  # nameless writers could forget each other's work
            raise NotAdmittedError(
                actor, 'A tagged device that writes needs a name. Add "actor" to its grant.'
            )
        return self._person(actor, "", level, _confinements(grants))

    def _grants(self, headers: Headers) -> list[_Grant]:
        capability = self._settings.tailscale_app_capability
        if not capability:
            return []
        value = _decoded(headers, "tailscale-app-capabilities")
        if not value:
            return []
        try:
            ours = msgspec.json.decode(value, type=dict[str, msgspec.Raw]).get(capability)
            return msgspec.json.decode(ours, type=list[_Grant]) if ours else []
        except (msgspec.DecodeError, RecursionError):
            raise RefusedError(
                f'The grant of {capability} is malformed. Write it like {{"access": ["read"], "actor": "ci"}}.'
            ) from None

    def _person(
        self, login: str, name: str, level: AccessLevel, confinements: Sequence[Sequence[str]] = ()
    ) -> Caller:
        if len(login) > _LONGEST_NAME or not login.isprintable():
            raise RefusedError("The login is too long or holds control characters. Tell the proxy's admin.")
        try:
            return self.rights_file.rules.caller(login, name[:_LONGEST_NAME], level, confinements)
        except InvalidError as error:
            raise NotAdmittedError(login, f"Your grant is wrong: {error} Tell the tailnet's admin.") from None


def _confinements(grants: list[_Grant]) -> list[list[str]]:
    return [_listed(grant.repositories) for grant in grants if grant.repositories is not None]


def _listed(value: list[str] | str) -> list[str]:
    return [value] if isinstance(value, str) else value


def _highest(words: list[str]) -> AccessLevel | None:
    given = {word.lower() for word in words}
    return next((level for level in reversed(LEVELS) if level in given), None)


def _decoded(headers: Headers, name: str) -> str:
    """Serve sends non-ASCII as RFC 2047 words, which must not be sought in a value that is plain."""
    value = headers.get(name, "").strip()
    try:
        if not value.startswith("=?"):
            return value.encode("latin-1").decode()
        words, end, rest = value.rpartition("?=")  # the parser takes quadratic time over words that never end
        return str(make_header(decode_header(words + end))) + rest
    except (HeaderParseError, LookupError, ValueError):
        raise RefusedError(
            f"The {name} header is neither UTF-8 nor RFC 2047. Tell the proxy's admin."
        ) from None
