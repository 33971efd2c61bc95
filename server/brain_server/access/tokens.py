"""Bearer tokens. Only their hashes are kept, in a setting or in a file that is re-read when it changes."""

import hashlib
import secrets
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import msgspec
from filelock import FileLock
from msgspec import Meta, Struct

from brain_server.settings import Settings
from brain_sync.format.errors import InvalidError, NotFoundError
from brain_sync.format.replies import AccessLevel
from brain_sync.format.repositories import scope_pattern


class Token(Struct, rename="camel", omit_defaults=True, forbid_unknown_fields=True):
    token_sha256: Annotated[str, Meta(pattern=r"^[0-9a-fA-F]{64}\Z")]
    principal: Annotated[str, Meta(pattern=r"^[^\x00-\x20\x7f][^\x00-\x1f\x7f]{0,199}\Z")]
    access: AccessLevel
    name: str | None = ""
    repositories: list[str] | None = None  # confines its holder to these

    def __post_init__(self) -> None:
        self.name = self.name or ""
        try:
            if self.repositories:
                self.repositories = list(map(scope_pattern, self.repositories))
        except InvalidError as error:
            raise ValueError(str(error).rstrip(".")) from None  # to which msgspec adds the place

    @property
    def confinements(self) -> list[list[str]]:
        return [] if self.repositories is None else [self.repositories]

    @property
    def id(self) -> str:
        return self.token_sha256[:12].lower()


class Tokens:
    def __init__(self, settings: Settings) -> None:
        self._fixed = settings.tokens_json.get_secret_value() if settings.tokens_json else None
        self.path = settings.tokens_file or settings.data_dir / "tokens.json"
        self._cached: tuple[object, dict[str, Token]] | None = None

    def with_hash(self, token_sha256: str) -> Token | None:
        stamp = None if self._fixed else self._stamp()
        if not self._cached or self._cached[0] != stamp:
            self._cached = stamp, {token.token_sha256.lower(): token for token in self.all()}
        return self._cached[1].get(token_sha256)

    def all(self) -> list[Token]:
        where = "BRAIN_TOKENS_JSON" if self._fixed else f"BRAIN_TOKENS_FILE ({self.path})"
        try:
            if not self._fixed and not self.path.exists():
                return []
            text = self._fixed or self.path.read_text(encoding="utf-8-sig")
            return msgspec.json.decode(text, type=list[Token])
        except (msgspec.DecodeError, UnicodeDecodeError, OSError) as error:
            raise InvalidError(
                f'{where} is wrong: {error}. It must be a list of {{"tokenSha256", "principal", "access"}}.'
            ) from None

    def create(
        self, principal: str, access: str, name: str = "", repositories: Sequence[str] = ()
    ) -> tuple[Token, str]:
        """The stored token and its secret, which exists nowhere else."""
        secret = f"brain_token_{secrets.token_urlsafe(32)}"
        fields = {
            "tokenSha256": sha256(secret),
            "principal": principal.strip().lower(),
            "access": access.lower(),
        }
        try:
            token = msgspec.convert(fields | {"name": name}, Token)
        except msgspec.ValidationError:
            raise InvalidError(
                "Give a login as the principal, and read, append or admin as the access."
            ) from None
        token.repositories = list(map(scope_pattern, repositories)) or None
        with self._lock():
            self._save([*self.all(), token])
        return token, secret

    def revoke(self, which: str) -> list[Token]:
        """Remove the token with this id, or all of this principal's."""
        with self._lock():
            tokens = self.all()
            revoked = [token for token in tokens if which.lower() in (token.id, token.principal.lower())]
            if not revoked:
                raise NotFoundError(
                    f"No token has the id or principal {which!r}. `brain token list` shows them."
                )
            self._save([token for token in tokens if token not in revoked])
        return revoked

    def _stamp(self) -> object:
        if not self.path.exists():
            return None
        status = self.path.stat()
        return status.st_ino, status.st_mtime_ns, status.st_size

    def _lock(self) -> FileLock:
        if self._fixed:
            raise InvalidError(
                "BRAIN_TOKENS_JSON is fixed when the server starts. To manage tokens with `brain token`, "
                "save its value in a file and set BRAIN_TOKENS_FILE in its place."
            )
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return FileLock(f"{self.path}.lock")

    def _save(self, tokens: list[Token]) -> None:
        # Replaced whole, so that a running server never reads half a file.
        with tempfile.NamedTemporaryFile(dir=self.path.parent, delete=False) as draft:
            draft.write(msgspec.json.format(msgspec.json.encode(tokens)) + b"\n")
        Path(draft.name).replace(self.path)


def sha256(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
