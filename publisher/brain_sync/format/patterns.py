"""Regular expressions that are compiled on first use.

An agent waits while a hook starts, and it needs only a few of the hundred patterns that it imports.
"""

import re
from typing import AnyStr, cast


class _Deferred:
    def __init__(self, source: str | bytes, flags: int) -> None:
        self._source = source
        self._flags = flags

    def __getattr__(self, name: str) -> object:
        value = getattr(re.compile(self._source, self._flags), name)
        setattr(self, name, value)  # so that it is found at once from now on
        return value


def deferred(source: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """As `re.compile`, for a pattern that is used through its methods."""
    return cast("re.Pattern[AnyStr]", _Deferred(source, flags))
