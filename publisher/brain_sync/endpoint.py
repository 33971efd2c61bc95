"""Which Brain to talk to, and with what token."""

import ipaddress
import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from brain_sync import local
from brain_sync.config import Config
from brain_sync.format.errors import InvalidError, RefusedError

_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")
_USUAL_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Endpoint:
    """Raises if the address is malformed, or if the token would cross a network in the clear."""

    url: str  # the `/mcp` address
    token: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "url", mcp_url(self.url))
        if self.token and not (self.url.startswith("https:") or self.is_loopback):
            raise RefusedError(
                f"BRAIN_TOKEN is sent only over HTTPS or to this machine, and {self.url} is neither. "
                "Use the server's https:// address."
            )
        if not (self.token.isascii() and self.token.isprintable()):
            raise InvalidError("BRAIN_TOKEN holds characters that no token has. Copy it again.")

    @property
    def base_url(self) -> str:
        return self.url.removesuffix("/mcp")

    @property
    def is_loopback(self) -> bool:
        return is_loopback(urlsplit(self.url).hostname or "")

    @property
    def is_local(self) -> bool:
        """Whether this is an address of this account's `brain local`."""
        return self.url in _local_urls()

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"} if self.token else {}


def is_loopback(host: str) -> bool:
    """Whether a host's name or address means this machine."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def mcp_url(spelling: str) -> str:
    """The server's address with or without `/mcp` gives the same."""
    try:
        parts = urlsplit(spelling.strip())
        host = parts.netloc.lower().encode("idna").decode()
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and "@" not in host
    except ValueError:
        sound = False
    if not sound:
        raise InvalidError(
            "The endpoint must be a URL like https://brain.example.ts.net/mcp, with no user name or password."
        )
    return f"{parts.scheme}://{host}{parts.path.rstrip('/').removesuffix('/mcp')}/mcp"


def spellings(url: str) -> set[str]:
    """The `/mcp` addresses that surely name the same server as this one."""
    parts = urlsplit(url)
    host = parts.netloc.removesuffix(f":{parts.port}")
    hosts = _LOOPBACK_NAMES if host in _LOOPBACK_NAMES else (host,)
    port = parts.port or _USUAL_PORTS[parts.scheme]
    endings = [f":{port}"]
    if port == _USUAL_PORTS[parts.scheme]:
        endings.append("")
    return {f"{parts.scheme}://{name}{ending}{parts.path}" for name in hosts for ending in endings}


def chosen_url(given: str | None, config: Config) -> str:
    """From the flag, else BRAIN_MCP_URL, else what was saved, else `brain local`; empty if there is none."""
    own = _local_urls()
    named = given or os.environ.get("BRAIN_MCP_URL")
    if not named and own and config.endpoint in ("", *own):
        return own[-1]  # it may have moved to another port since it was saved
    if not (named or config.endpoint):
        return ""
    url = mcp_url(named or config.endpoint)
    # `localhost` can mean ::1, where another account may listen on the same port.
    return next((address for address in own if address in spellings(url)), url)


def agreed_scope(endpoint: Endpoint, config: Config) -> tuple[str, ...]:
    """The repositories whose text may go there. `brain local` has them all, and no later server on its port does."""
    return ("*",) if endpoint.is_local else config.agreed_with(endpoint.url)


def find_endpoint(given: str | None, config: Config) -> Endpoint:
    """The chosen address, with BRAIN_TOKEN or else the token that was saved for it."""
    url = chosen_url(given, config)
    if not url:
        raise InvalidError(
            "No server is set. Give --endpoint https://HOST/mcp, set BRAIN_MCP_URL, or run `brain-sync setup`."
        )
    return Endpoint(url, os.environ.get("BRAIN_TOKEN", "").strip() or config.tokens.get(url, ""))


def _local_urls() -> list[str]:
    return [mcp_url(announced) for announced in local.announced_urls()]
