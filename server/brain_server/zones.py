"""The reader's time zone, in which briefings name days and read words such as "yesterday"."""

from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from brain_sync.format import times


def zone_named(*names: str) -> tzinfo:
    """The first that is known of some IANA names and offsets, such as `Asia/Tokyo` and `+09:00`. Else UTC."""
    for name in names:
        with suppress(ValueError):
            return datetime.strptime(name, "%z").tzinfo or UTC
        with suppress(ZoneInfoNotFoundError, ValueError, OSError):
            return ZoneInfo(name)
    return UTC


def day_in(zone: tzinfo, moment: int) -> str:
    """The date of a moment on that zone's calendar."""
    within_calendar = min(moment, times.LATEST - times.DAY)
    return times.to_datetime(within_calendar).astimezone(zone).date().isoformat()
