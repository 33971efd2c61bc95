"""Times as the reader's own clock shows them. The page's script names their zone in a cookie; else it is UTC."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime, tzinfo

from markupsafe import Markup

from brain_sync.format import times

ZONE_COOKIE = "brain-zone"  # an IANA name and today's offset, as `Asia/Seoul|+0900`
DAY = "{0.day} {0:%b %Y}"

_zone: ContextVar[tzinfo] = ContextVar("zone", default=UTC)


@contextmanager
def showing_times_in(zone: tzinfo) -> Iterator[None]:
    """For the filters below. A template's macros cannot see the page's context, so they are not passed it."""
    token = _zone.set(zone)
    try:
        yield
    finally:
        _zone.reset(token)


def local(moment: int, zone: tzinfo) -> datetime:
    """The moment on that zone's clock."""
    return times.to_datetime(min(moment, times.LATEST - times.DAY)).astimezone(zone)


def offset(moment: int, zone: tzinfo) -> int:
    """How far that zone's clock is ahead of UTC at the moment."""
    return times.from_datetime(local(moment, zone).replace(tzinfo=UTC)) - moment


def parse_typed(text: str, name: str, zone: tzinfo, *, end_of_day: bool = False) -> int:
    """A date or time from a form. Unless it names a zone, it is in the reader's."""
    moment = times.parse(text, name, end_of_day=end_of_day)
    names_zone = datetime.fromisoformat(text.strip().upper().replace("/", "-")).tzinfo is not None
    if names_zone or not times.DAY < moment < times.LATEST - times.DAY:
        return moment
    return times.from_datetime(times.to_datetime(moment).replace(tzinfo=zone))


def dated(value: int | str, pattern: str = "{0.day} {0:%b %Y, %H:%M %Z}") -> str:
    """`value` is the store's milliseconds, or a reply's ISO time."""
    return pattern.format(local(_moment(value), _zone.get()))


def ago(value: int | str) -> Markup:
    """A `<time>` that gives an age for the past month, and otherwise a date."""
    moment = _moment(value)
    now = times.now()
    is_recent = -times.HOUR < now - moment < 30 * times.DAY
    words = times.age(moment, now) if is_recent else dated(moment, DAY)
    return Markup('<time datetime="{}" title="{}">{}</time>').format(times.iso(moment), dated(moment), words)


def _moment(value: int | str) -> int:
    return value if isinstance(value, int) else times.from_datetime(datetime.fromisoformat(value))
