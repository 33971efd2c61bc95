"""Recognising a leaked secret in new text without keeping the secret."""

import hashlib
import secrets
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from brain_server.store.database import Database
from brain_server.store.log import Log
from brain_server.store.schema import scrubbed

MARK = "[REDACTED:scrubbed]"

_HINT_BITS = 24
_BASE = 0x9E3779B97F4A7C15  # odd, so its powers can be inverted modulo 2**64
_STRETCH = 2_000


class Fingerprint(NamedTuple):
    """`hint` is a rolling hash that rules out nearly every place cheaply; the slow `digest` decides."""

    salt: bytes
    length: int
    hint: int
    digest: bytes

    @classmethod
    def of(cls, secret: str) -> "Fingerprint":
        """A new one, with a salt of its own."""
        raw = secret.encode()
        salt = secrets.token_bytes(16)
        return cls(salt, len(raw), int(_hints(raw, len(raw))[0]), _digest(raw, salt))

    def places(self, text: bytes) -> Iterator[int]:
        """Each offset at which the secret starts."""
        if len(text) >= self.length:
            for start in np.flatnonzero(_hints(text, self.length) == self.hint).tolist():
                if _digest(text[start : start + self.length], self.salt) == self.digest:
                    yield start


def remove_scrubbed(text: str, fingerprints: Sequence[Fingerprint]) -> str:
    """The text with a mark in place of each of those secrets."""
    for fingerprint in fingerprints:
        raw = text.encode()
        start = next(fingerprint.places(raw), None)
        if start is not None:
            text = text.replace(raw[start : start + fingerprint.length].decode(), MARK)
    return text


def _digest(candidate: bytes, salt: bytes) -> bytes:
    return hashlib.pbkdf2_hmac("sha256", candidate, salt, _STRETCH)


def _hints(text: bytes, length: int) -> NDArray[np.uint64]:
    """A polynomial hash of every window of `length` bytes, from prefix sums that wrap at 2**64."""
    rising, falling = _powers(max(len(text), 4096).bit_length())
    sums = np.zeros(len(text) + 1, np.uint64)
    np.cumsum(np.frombuffer(text, np.uint8) * rising[: len(text)], out=sums[1:])
    windows = sums[length:] - sums[:-length]
    return (windows * falling[: len(windows)]) >> np.uint64(64 - _HINT_BITS)


@lru_cache(maxsize=4)
def _powers(bits: int) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
    """The base to the powers 1, 2, 3…, and to the powers 0, -1, -2…"""
    rising = np.cumprod(np.full(1 << bits, _BASE, np.uint64))
    falling = np.cumprod(np.full(1 << bits, pow(_BASE, -1, 1 << 64), np.uint64)) * np.uint64(_BASE)
    return rising.view(np.uint64), falling.view(np.uint64)


def fingerprints(connection: Connection) -> list[Fingerprint]:
    return sorted(Fingerprint(*row) for row in connection.execute(select(scrubbed)))


class ScrubbedSecrets:
    """The fingerprints of all that `brain scrub` has removed."""

    def __init__(self, database: Database, log: Log) -> None:
        self._database = database
        self._log = log

    def all(self) -> list[Fingerprint]:
        with self._database.read() as connection:
            return fingerprints(connection)

    def add(self, fingerprint: Fingerprint) -> bool:
        """Whether it is new. It takes the write lock, so every later write knows of it."""
        with self._log.write() as write:
            known = write.connection.execute(select(scrubbed).filter_by(salt=fingerprint.salt)).first()
            if not known:
                write.connection.execute(scrubbed.insert(), fingerprint._asdict())
        return not known
