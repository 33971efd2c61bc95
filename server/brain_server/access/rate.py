"""A token bucket for each caller."""

import time

_MOST_CALLERS = 10_000


class RateLimit:
    """Allows a minute's worth at once, refilled evenly. Used from the event loop only."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._buckets: dict[str, tuple[float, float]] = {}  # what is left, and when that was

    def wait(self, caller: str) -> float:
        """Take one request: 0 if it may go ahead, or else the seconds until one may."""
        now = time.monotonic()
        per_second = self._per_minute / 60
        left, then = self._buckets.pop(caller, (self._per_minute, now))
        left = min(self._per_minute, left + (now - then) * per_second)
        may_go = left >= 1
        if may_go:
            left -= 1
        self._buckets[caller] = (left, now)
        if len(self._buckets) > _MOST_CALLERS:
            del self._buckets[next(iter(self._buckets))]  # the one that has been quiet the longest
        return 0 if may_go else (1 - left) / per_second
