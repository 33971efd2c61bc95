"""A question's time words, such as "last week" or "in March", as a range."""

import calendar
import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import NamedTuple

from brain_sync.format import times
from brain_sync.format.times import DAY, HOUR


class Date(NamedTuple):
    """Each part is 0 if the text leaves it out."""

    year: int
    month: int
    day: int


class Period(NamedTuple):
    since: int
    until: int
    rest: str  # the question without its time words


MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_VAGUE = {"a": 1, "an": 1, "couple of": 2, "a couple of": 2, "few": 4, "a few": 4, "several": 5}
_UNITS = {
    "hour": HOUR,
    "day": DAY,
    "week": 7 * DAY,
    "fortnight": 14 * DAY,
    "month": 31 * DAY,
    "year": 366 * DAY,
}

_MONTH = "(?P<month>" + "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS) + "|sept)"
_COUNT = r"(?P<count>\d{1,3}|" + "|".join([*sorted(_VAGUE, key=len, reverse=True), *NUMBERS]) + ")"
_UNIT = f"(?P<unit>{'|'.join(_UNITS)})s?"
_DAY, _YEAR = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?", r"(?P<year>(?:19|20)\d\d)"
_DATES = (
    rf"{_YEAR}-(?P<month>\d\d)-(?P<day>\d\d)",
    rf"{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?",
    rf"{_MONTH} {_DAY}(?:,? ?{_YEAR})?",
    rf"{_MONTH},? {_YEAR}",
)
_INTRODUCED = re.compile(r"(?ai:since|after|before|in|on|over|during|from|within) ")
_FOLLOWS_A_YEAR = re.compile(r"\W*$|[,.;:?!]| (?ai:and|or|but|we|did|was|were|to|for|in|on|with|about)\b")

_Range = tuple[int, int]


def period(question: str, now: int) -> Period | None:
    """The dates that the question speaks of. Where a phrase has two readings, the range covers both."""
    for pattern, read in _PHRASES:
        if found := pattern.search(question):
            try:
                since, until = read(found, now)
            except ValueError:  # 31 February, or a number that only looks like a date
                continue
            rest = f"{question[: found.start()]} {question[found.end() :]}"
            edge = (found["edge"] or "").lower()
            open_ended = {
                "since": (since, now),
                "after": (until if until < now else since, now),
                "before": (0, since),
            }
            since, until = open_ended.get(edge, (since, until))
            return Period(max(since, 0), until, " ".join(rest.split()))
    return None


def _count(found: re.Match[str]) -> int:
    word = found["count"].lower()
    return int(word) if word.isdigit() else _VAGUE.get(word) or NUMBERS.index(word)


def _start_of(unit: str, now: int) -> int:
    today = times.to_datetime(now)
    into = {"week": today.weekday(), "month": today.day - 1, "year": today.timetuple().tm_yday - 1}
    return now - now % DAY - into[unit] * DAY


def _this(found: re.Match[str], now: int) -> _Range:
    return _start_of(found["unit"].lower(), now), now


def _last(found: re.Match[str], now: int) -> _Range:
    unit = found["unit"].lower()
    return _start_of(unit, _start_of(unit, now) - 1), now


def _past(found: re.Match[str], now: int) -> _Range:
    return now - (_count(found) if found["count"] else 1) * _UNITS[found["unit"].lower()], now


def _ago(found: re.Match[str], now: int) -> _Range:
    unit = _UNITS[found["unit"].lower()]
    middle, slack = now - _count(found) * unit, unit if unit <= DAY else unit * 2 // 3
    return middle - slack, min(middle + slack, now)


def _weekday(found: re.Match[str], now: int) -> _Range:
    back = (times.to_datetime(now).weekday() - WEEKDAYS.index(found["weekday"].lower())) % 7 or 7
    start = now - now % DAY - back * DAY
    return start, start + DAY


def _date(found: re.Match[str]) -> Date:
    parts = found.groupdict()
    name = (parts.get("month") or "0").lower()
    month = int(name) if name.isdigit() else [month[:3] for month in MONTHS].index(name[:3]) + 1
    return Date(int(parts.get("year") or 0), month, int(parts.get("day") or 0))


def _calendar(found: re.Match[str], now: int) -> _Range:
    year, month, day = _date(found)
    today = times.to_datetime(now)
    if not month and (year > today.year or not _FOLLOWS_A_YEAR.match(found.string, found.end())):
        raise ValueError("an amount, as in 'in 2048 byte chunks'")
    if month and not year and day and found["month"].islower() and not _INTRODUCED.match(found[0]):
        raise ValueError("a verb, as in 'migration 12 may lock'")
    year = year or today.year - (month > today.month)
    start = times.from_datetime(datetime(year, month or 1, day or 1, tzinfo=UTC))
    days = 1 if day else calendar.monthrange(year, month)[1] if month else 365 + calendar.isleap(year)
    return start, start + days * DAY


# Case is ignored in ASCII alone, or the Turkish "İ" would match "i" and then be in no table.
_PHRASES: list[tuple[re.Pattern[str], Callable[[re.Match[str], int], _Range]]] = [
    (
        re.compile(
            rf"\b(?ai:(?:(?P<edge>since|after|before) |(?:in|on|over|during|from|within) )?{pattern})\b"
        ),
        read,
    )
    for pattern, read in [
        *((pattern, _calendar) for pattern in _DATES),
        (
            rf"(?:(?<=\bin )|(?<=\bsince )|(?<=\bduring )|(?<=\blast )|(?<=\bbefore )|(?<=\bafter )){_MONTH}",
            _calendar,
        ),
        (rf"(?:(?<=\bin )|(?<=\bsince )|(?<=\bduring )){_YEAR}", _calendar),
        (rf"(?:the )?(?:last|past|previous) {_COUNT} {_UNIT}", _past),
        (rf"(?:the last|(?:the |this )?past) (?:{_COUNT} )?{_UNIT}", _past),
        (rf"{_COUNT} {_UNIT} ago", _ago),
        (r"(?:last|previous) (?P<unit>week|month|year)", _last),
        (r"this (?P<unit>week|month|year)", _this),
        (rf"(?:last |(?<=\bon )|(?<=\bsince ))(?P<weekday>{'|'.join(WEEKDAYS)})", _weekday),
        # The asker's zone is unknown, so a day is taken generously.
        (r"(?:yesterday|last night)", lambda _, now: (min(now - now % DAY - DAY, now - 36 * HOUR), now)),
        (
            r"(?:today|this morning|this afternoon)",
            lambda _, now: (min(now - now % DAY, now - 14 * HOUR), now),
        ),
        (r"(?:recently|lately)", lambda _, now: (now - 14 * DAY, now)),
    ]
]
