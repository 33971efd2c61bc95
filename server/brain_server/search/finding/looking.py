"""One caller's look into the index, and the time that it may take."""

import time
from dataclasses import dataclass

from brain_server.search.backend import SearchIndex
from brain_server.search.filters import IndexFilter
from brain_server.store.sessions import Sessions
from brain_sync.format.errors import LimitError


class Deadline:
    """It runs from the moment that a question is put, so waiting for a turn counts too."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._end = time.monotonic() + seconds

    @property
    def seconds_left(self) -> float:
        """0 once it has passed."""
        return max(self._end - time.monotonic(), 0)

    def check(self) -> None:
        """Raises LimitError if it has passed."""
        if time.monotonic() > self._end:
            raise self.missed("Use rarer words or add a filter.")

    def missed(self, remedy: str) -> LimitError:
        """The error that names the limit."""
        return LimitError(
            f"The search ran past its limit of {self._seconds:g} s (BRAIN_SEARCH_TIMEOUT_SECONDS). {remedy}"
        )


@dataclass(frozen=True)
class Look:
    index: SearchIndex
    where: IndexFilter  # the caller's filters and rights
    sessions: Sessions  # as the caller sees them
    deadline: Deadline
