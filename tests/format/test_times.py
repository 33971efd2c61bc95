"""Days on a reader's calendar."""

import pytest

from brain_sync.format import times
from brain_sync.format.errors import InvalidError

WINTER_NIGHT = times.parse("2026-01-10T22:30:00Z", "A time")
SUMMER_NIGHT = times.parse("2026-06-10T22:30:00Z", "A time")


@pytest.mark.parametrize(
    ("zone", "days"),
    [
        (None, ["2026-01-10", "2026-06-10"]),
        ("+09:00", ["2026-01-11", "2026-06-11"]),
        ("Europe/Berlin +0100", ["2026-01-10", "2026-06-11"]),
        ("Nowhere/Known +0200", ["2026-01-11", "2026-06-11"]),
    ],
)
def test_a_day_is_the_reader_s(zone, days):
    with times.reader_zone(zone):
        assert [times.day(WINTER_NIGHT), times.day(SUMMER_NIGHT)] == days
    assert times.day(SUMMER_NIGHT) == "2026-06-10"


@pytest.mark.parametrize("name", ["Mars/Olympus", "../../etc/passwd", "+99:00", "Europe", "\0", "x" * 500])
def test_an_unknown_zone_is_refused(name):
    with pytest.raises(InvalidError, match="not a time zone"):
        times.zone(name)
