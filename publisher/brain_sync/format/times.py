"""Moments are whole milliseconds since the epoch inside Brain, and ISO 8601 at its edges."""

import os
import time
from datetime import UTC, date, datetime, timedelta

from brain_sync.format.errors import InvalidError

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
LATEST = 253_402_300_799_000  # the end of the year 9999, where `datetime` stops

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


def now() -> int:
    return time.time_ns() // 1_000_000


def from_datetime(moment: datetime) -> int:
    """A moment with no zone is read as UTC."""
    return ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH) // _MILLISECOND


def to_datetime(moment: int) -> datetime:
    return _EPOCH + moment * _MILLISECOND


def iso(moment: int) -> str:
    return to_datetime(moment).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def day(moment: int) -> str:
    return to_datetime(moment).date().isoformat()


def zone_name() -> str:
    """This machine's zone, as `Asia/Seoul +0900`.

    Only the name knows about summer time. Today's offset serves where either machine lacks the name.
    """
    setting = os.environ.get("TZ", os.path.realpath("/etc/localtime"))
    name = setting.lstrip(":").rpartition("zoneinfo/")[2]
    offset = time.strftime("%z")
    is_iana_name = name[:1].isalpha() and "/" in name and " " not in name
    return f"{name} {offset}" if is_iana_name else offset


def parse(text: str, name: str, *, end_of_day: bool = False, local: bool = False) -> int:
    """Read the ISO date or time that a caller gave as `name`.

    With `end_of_day`, a bare date stands for its last moment, so that `until` includes that day.
    One that names no zone is in UTC, or with `local` in this machine's.
    """
    spelled = text.strip().upper().replace("/", "-")
    try:
        moment = datetime.fromisoformat(spelled)
    except ValueError:
        raise InvalidError(
            f"{name} must be an ISO date or time, such as 2026-03-04 or 2026-03-04T09:00:00Z, "
            f"not {text[:60]!r}."
        ) from None
    if end_of_day and _is_date(spelled):
        moment = datetime.combine(moment, datetime.max.time())
    if local and not moment.tzinfo and _EPOCH.year < moment.year < date.max.year:  # where zones are defined
        moment = moment.astimezone()
    return min(max(from_datetime(moment), 0), LATEST)


def typed(text: str | None, name: str, *, end_of_day: bool = False) -> str | None:
    """A date or time that a person typed on this machine, as the moment that a server should be told."""
    return iso(parse(text, name, end_of_day=end_of_day, local=True)) if text else None


def local_day(moment: int) -> str:
    """The date on this machine's calendar."""
    return _local(moment).date().isoformat()


def local_time(moment: int) -> str:
    return f"{_local(moment):%H:%M}"


def _local(moment: int) -> datetime:
    return to_datetime(min(max(moment, DAY), LATEST - DAY)).astimezone()


def _is_date(text: str) -> bool:
    try:
        date.fromisoformat(text)
    except ValueError:
        return False
    return True


def age(moment: int, at: int) -> str:
    """How long before `at` the moment was, in the words a person would use."""
    elapsed = at - moment
    for unit, name, least in ((DAY, "day", 2), (HOUR, "hour", 1), (MINUTE, "minute", 1)):
        if (count := elapsed // unit) >= least:
            return f"{count} {name}{'' if count == 1 else 's'} ago"
    return "just now"
