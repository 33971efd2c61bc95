"""The server's settings, from `BRAIN_*` variables and `.env`."""

import ipaddress
import os
import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from brain_server.reloading import ReloadedFile
from brain_sync.endpoint import is_loopback
from brain_sync.format.aliases import Aliases
from brain_sync.format.errors import InvalidError
from brain_sync.format.redaction import team_rules
from brain_sync.format.replies import Mode
from brain_sync.format.repositories import EVERYTHING, Scope, scope_pattern

PROXY_WORDS = ("loopback", "socket", "gateway")
_PUBLISHER_SETTINGS = ("mcp_url", "token", "codex_path", "chat_url", "chat_model", "chat_key")


def _items(value: Any) -> Any:
    return [item.strip() for item in value.split(",") if item.strip()] if isinstance(value, str) else value


def _each(check: Callable[[str], str]) -> AfterValidator:
    def validate(items: list[str]) -> list[str]:
        try:
            return [check(item) for item in items]
        except InvalidError as error:
            raise ValueError(str(error)) from None

    return AfterValidator(validate)


def _renames(check: Callable[[str], str]) -> BeforeValidator:
    def validate(value: Any) -> dict[str, str]:
        pairs = value.items() if isinstance(value, dict) else [item.split("=") for item in _items(value)]
        if not all(len(pair) == 2 and all(name.strip() for name in pair) for pair in pairs):
            raise ValueError("write it as old=new, with commas between renames")
        try:
            names = {check(old.strip()): check(new.strip()) for old, new in pairs}
            return Aliases({old: new for old, new in names.items() if old != new}).renames
        except InvalidError as error:
            raise ValueError(str(error)) from None

    return BeforeValidator(validate)


def _host(name: str) -> str:
    if not re.fullmatch(r"(?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::\d{1,5})?", name):
        raise ValueError(f"{name!r} is not a host name. Write it like brain.example.ts.net, with no scheme")
    return name.lower()


def _proxy(name: str) -> str:
    return name.lower() if name.lower() in PROXY_WORDS else str(ipaddress.ip_network(name, strict=False))


_Word = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
_List = Annotated[list[str], NoDecode, BeforeValidator(_items)]
_Logins = Annotated[_List, _each(str.lower)]
_Path = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
_HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9-]+$")]


class Settings(BaseSettings):
    """docs/reference.md is made from these fields. Those from `max_request_bytes` on are limits."""

    model_config = SettingsConfigDict(
        env_prefix="BRAIN_",
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        str_strip_whitespace=True,
        use_attribute_docstrings=True,
    )

    data_dir: _Path = Path("data")
    """Where the data is. All under its `index/` can be deleted while stopped, and is rebuilt."""
    database_url: SecretStr | None = None
    """A PostgreSQL that several servers can share. Unset, it is SQLite in the data folder."""
    search_url: SecretStr | None = None
    """An OpenSearch cluster to share, with commas between nodes. Unset, the index is in the data folder."""
    search_ca_file: _Path | None = None
    """The certificate authority that signed the cluster's certificates, if it is your own."""
    search_shards: Annotated[int, Field(ge=1, le=256)] = 1
    """How many shards each of the cluster's indexes gets when it is next built."""
    host: str = "127.0.0.1"
    """The address to listen on."""
    port: Annotated[int, Field(ge=1, le=65535)] = 8788
    """The port to listen on."""
    socket: _Path | None = None
    """A unix socket to listen on instead."""
    mode: Annotated[Mode, _Word] = "team"
    """`team` or `personal`. A data folder remembers its mode."""
    allowed_repositories: Annotated[_List, _each(scope_pattern)] = []
    """What this Brain takes; `host/org/*` covers an organization. A team's needs it."""
    repository_aliases: Annotated[dict[str, str], NoDecode, _renames(scope_pattern)] = {}
    """Renames, as `old=new`. They apply to what is already stored too."""
    person_aliases: Annotated[dict[str, str], NoDecode, _renames(str.lower)] = {}
    """Renamed logins, as `old=new`."""
    redact_patterns_file: _Path | None = None
    """The team's own secrets to remove, one regular expression a line, re-read when it changes."""
    retention_days: PositiveInt | None = None
    """Sessions whose last entry is older than this expire."""
    visibility: Annotated[str, Field(min_length=1, max_length=100)] = "organization"
    """The label that people are shown before they publish."""
    embedding_model: str = "minishlab/potion-retrieval-32M"
    """A model2vec hub name or folder, or `none`. If it cannot be loaded, search uses keywords."""
    sentence_model: str = "Xenova/all-MiniLM-L6-v2"
    """A sentence encoder's hub name or folder, or `none`. It sharpens ranking in the background."""
    log_level: Annotated[Literal["debug", "info", "warning", "error"], _Word] = "info"
    """`debug`, `info`, `warning` or `error`. At `info` each request gets a line."""

    auth_mode: Annotated[Literal["tailscale", "token", "trusted-header", "account", "none"], _Word] = (
        "tailscale"
    )
    """`tailscale`, `token`, `trusted-header`, `account` (only the account that runs the server) or `none`."""
    public_hosts: Annotated[_List, _each(_host)] = []
    """The `Host` names accepted beside loopback ones. Links use the first."""
    trusted_proxies: Annotated[_List, _each(_proxy)] = ["loopback", "socket"]
    """Peers whose identity headers count: addresses, networks, `loopback`, `socket`, `gateway`."""
    tailscale_allowed_users: _Logins = []
    """The logins that get in. Unset, everyone; a personal Brain needs it."""
    tailscale_admin_users: _Logins = []
    """The logins that are admins."""
    tailscale_app_capability: Annotated[str, Field(pattern=r"^[\w.-]+/[\w./-]+$")] | None = None
    """The capability whose grants count. Until it is set, the header is ignored."""
    tailscale_require_capability: bool = False
    """The grant alone sets the level, and no grant means refused."""
    rights_file: _Path | None = None
    """Who may read which repository, re-read when it changes. Unset, every reader sees them all."""
    tokens_json: SecretStr | None = None
    """A fixed list of `{"tokenSha256", "principal", "access"}`, each with an optional `name` and `repositories`."""
    tokens_file: _Path | None = None
    """The same list in a file, re-read when it changes. Unset, `tokens.json` in the data folder."""
    sign_in_days: Annotated[int, Field(ge=1, le=365)] = 14
    """How long a browser stays signed in with a token."""
    trusted_principal_header: _HeaderName = "X-Brain-Principal"
    """The header in which a trusted proxy names the caller."""
    trusted_access_header: _HeaderName = "X-Brain-Access"
    """The header with the caller's level, which is `read` without it."""
    trusted_name_header: _HeaderName = "X-Brain-Name"
    """The header with the caller's display name."""

    max_request_bytes: PositiveInt = 1 << 20
    """An MCP request."""
    max_header_bytes: PositiveInt = 64 << 10
    """A request's headers."""
    max_record_bytes: PositiveInt = 64 << 10
    """A record."""
    max_list_items: PositiveInt = 200
    """The items in one list of a record, such as its decisions."""
    max_records_per_day: PositiveInt = 5_000
    """The records that one person writes in a day."""
    max_query_chars: PositiveInt = 10_000
    """A query."""
    search_timeout_seconds: PositiveFloat = 5
    """A search."""
    max_archive_bytes: PositiveInt = 10 << 30
    """One upload."""
    max_pending_bytes: PositiveInt = 10 << 30
    """One person's uploads in progress."""
    max_unpacked_bytes: PositiveInt = 20 << 30
    """What one upload unpacks to."""
    max_archive_entries: PositiveInt = 500_000
    """The entries in one upload."""
    idle_timeout_seconds: PositiveFloat = 30
    """How long a request may stall while it is being sent."""
    rate_limit_per_minute: PositiveInt = 12_000
    """One caller's requests, on each server."""
    audit_max_records: PositiveInt = 100_000
    """The audit records that are kept."""

    @property
    def index_dir(self) -> Path:
        return self.data_dir / "index"

    @property
    def inbox_dir(self) -> Path:
        """For uploads in progress. A server empties it as it starts."""
        return self.data_dir / "uploads"

    @property
    def machine_file(self) -> Path:
        """Holds the name under which `brain local` publishes this machine's sessions."""
        return self.data_dir / "machine"

    @property
    def base_url(self) -> str:
        """Where links point."""
        if self.public_hosts:
            return f"https://{self.public_hosts[0]}"
        return f"http://{'[::1]' if self.host == '::1' else '127.0.0.1'}:{self.port}"

    @cached_property
    def scope(self) -> Scope:
        """The allowed repositories, by today's names."""
        if not self.allowed_repositories:
            return EVERYTHING if self.mode == "personal" else Scope(())
        renamed = (self.repository_aliases.get(name, name) for name in self.allowed_repositories)
        return Scope(tuple(dict.fromkeys(renamed)))

    @cached_property
    def patterns_file(self) -> ReloadedFile[list[str]] | None:
        """The file of the team's patterns, if there is one."""
        if not self.redact_patterns_file:
            return None
        return ReloadedFile("BRAIN_REDACT_PATTERNS_FILE", self.redact_patterns_file, _parse_patterns)

    @property
    def redact_patterns(self) -> list[str]:
        """The team's patterns, as they are now."""
        return self.patterns_file.value if self.patterns_file else []

    @field_validator("database_url")
    @classmethod
    def _is_postgres(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not re.match(r"postgres(ql)?(\+psycopg)?://", url.get_secret_value()):
            raise ValueError("it must start with postgresql://. Leave it unset for SQLite in BRAIN_DATA_DIR")
        return url

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.tokens_json and self.tokens_file:
            raise ValueError("BRAIN_TOKENS_JSON and BRAIN_TOKENS_FILE are both set. Keep one")
        if self.tailscale_require_capability and not self.tailscale_app_capability:
            raise ValueError("BRAIN_TAILSCALE_REQUIRE_CAPABILITY needs BRAIN_TAILSCALE_APP_CAPABILITY")
        return self

    def check_for_serving(self) -> None:
        """What a server needs, beyond what the administration commands do."""
        if self.mode == "team" and not self.allowed_repositories:
            raise InvalidError(
                "BRAIN_ALLOWED_REPOSITORIES is required for a team. Set it to a list such as "
                "github.com/acme/*, or run `brain local` for a Brain of your own."
            )
        if self.auth_mode == "none" and not self.socket and not is_loopback(self.host):
            raise InvalidError(
                "BRAIN_AUTH_MODE=none makes every caller an admin, so BRAIN_HOST must be a loopback address."
            )
        if self.auth_mode == "account" and (self.socket or not is_loopback(self.host)):
            raise InvalidError(
                "BRAIN_AUTH_MODE=account knows callers by their connections on this machine, "
                "so BRAIN_HOST must be a loopback address and BRAIN_SOCKET must be unset."
            )
        if self.mode == "personal" and self.auth_mode == "tailscale" and not self.tailscale_allowed_users:
            raise InvalidError(
                "A personal Brain behind Tailscale needs BRAIN_TAILSCALE_ALLOWED_USERS set to your login."
            )


def _parse_patterns(data: bytes) -> list[str]:
    lines = data.decode("utf-8-sig").splitlines()
    team_rules(lines)  # which refuses a line that is no regular expression
    return lines


def unknown_settings() -> list[str]:
    """`BRAIN_*` variables that neither the server nor the publisher reads: most likely misspelt."""
    known = {*Settings.model_fields, *_PUBLISHER_SETTINGS}
    given = [name for name in os.environ if name.upper().startswith("BRAIN_")]
    return sorted(name for name in given if name.lower().removeprefix("brain_") not in known)


def load_settings(**overrides: Any) -> Settings:
    """Raises InvalidError, naming each wrong setting but never quoting a secret one."""
    try:
        settings = Settings(**overrides)
    except ValidationError as error:
        problems = [
            (f"BRAIN_{str(problem['loc'][0]).upper()} is wrong: " if problem["loc"] else "")
            + problem["msg"].removeprefix("Value error, ").rstrip(".")
            for problem in error.errors()
        ]
        raise InvalidError(". ".join(problems) + ".") from None
    except UnicodeDecodeError:
        raise InvalidError("The .env file is not UTF-8 text. Save it as UTF-8.") from None
    # Read now, so that a wrong file stops start-up and child processes inherit what it said.
    _ = settings.patterns_file
    return settings
