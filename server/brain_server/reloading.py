"""A settings file whose changes count while the server runs."""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from brain_sync.format.errors import InvalidError

logger = logging.getLogger(__name__)

T = TypeVar("T")

_REREAD_SECONDS = 1.0


class _Reading(NamedTuple, Generic[T]):
    data: bytes
    value: T
    read_at: float
    problem: str = ""


class ReloadedFile(Generic[T]):
    """What a file says now. While it is wrong or missing, what it last said rightly still holds.

    Threads may share it, and it can be pickled for a child process.

    Raises:
        InvalidError: The file is wrong or missing at first.
    """

    def __init__(self, setting: str, path: Path, parse: Callable[[bytes], T]) -> None:
        """`parse` raises ValueError or InvalidError, with the reason, for content that it does not take."""
        self._setting = setting
        self._path = path
        self._parse = parse
        data = self._read()
        self._last = _Reading(data, self._parsed(data), time.monotonic())

    @property
    def value(self) -> T:
        return self._current().value

    @property
    def problem(self) -> str:
        """Why the file's present content is not in force, if it is not."""
        return self._current().problem

    def _current(self) -> _Reading[T]:
        last = self._last
        now = time.monotonic()
        if now - last.read_at < _REREAD_SECONDS:
            return last
        try:
            data = self._read()
            value = last.value if data == last.data else self._parsed(data)
            self._last = _Reading(data, value, now)
        except InvalidError as error:
            problem = f"{error} Until it is put right, its last good content holds."
            if problem != last.problem:
                logger.error("%s", problem)
            self._last = _Reading(last.data, last.value, now, problem)
        return self._last

    def _read(self) -> bytes:
        try:
            return self._path.read_bytes()
        except OSError as error:
            raise InvalidError(f"{self._setting} ({self._path}) cannot be read: {error.strerror}.") from None

    def _parsed(self, data: bytes) -> T:
        try:
            return self._parse(data)
        except (ValueError, RecursionError, InvalidError) as error:
            reason = str(error).rstrip(".")
            raise InvalidError(f"{self._setting} ({self._path}) is wrong: {reason}.") from None
