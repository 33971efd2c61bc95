"""Amounts, times and dates, read so that different spellings of one value are equal."""

import re
from typing import Literal, NamedTuple

from brain_server.search.timewords import MONTHS, NUMBERS, WEEKDAYS, date_at

Dimension = Literal[
    "number", "version", "duration", "interval", "bytes", "rate", "money", "share", "clock", "day"
]


class Quantity(NamedTuple):
    """Two of them can be compared only if they have the same dimension and unit."""

    dimension: Dimension
    value: float | str
    unit: str = ""  # what cannot be converted: a currency, or the period of a limit


def _table(text: str) -> dict[str, float]:
    rows = (row.split("=") for row in text.split())
    return {name: float(factor) for names, factor in rows for name in names.split(",")}


_SECONDS = _table(
    """ms,msec,millisecond=0.001 s,sec,second=1 m,min,minute=60 h,hr,hour=3600 d,day,night=86400
    w,wk,week=604800 fortnight=1209600 mo,month=2592000 quarter=7776000 y,yr,year=31536000"""
)
_BYTES = _table(
    """byte=1 kb,kib,ki,kilobyte=1024 mb,mib,mi,megabyte=1048576 g,gb,gib,gi,gigabyte,gig=1073741824
    tb,tib,terabyte=1099511627776"""
)
_RATES = _table("rps,qps,tps=1 rpm,qpm=60 rph=3600")
_EVERY = _table(
    "hourly=3600 daily,nightly=86400 weekly=604800 monthly=2592000 quarterly=7776000 yearly,annually=31536000"
)
_SPELLED = {word: float(n) for n, word in enumerate(NUMBERS)} | _table(
    "fifteen=15 twenty=20 thirty=30 forty=40 fifty=50 sixty=60 ninety=90 twice=2"
)
_SCALES = _table("k,thousand=1e3 million=1e6 billion=1e9")
_CURRENCIES = {"usd": "$", "dollar": "$", "eur": "€", "euro": "€", "gbp": "£", "pound": "£"}
_REQUESTS = ("", "req", "request", "call", "time")  # what a rate counts unless it says otherwise


def _any(*tables: dict[str, float] | dict[str, str]) -> str:
    return "|".join(sorted((name for table in tables for name in table), key=len, reverse=True))


_PERIOD = "(?:second|minute|hour|day|night|week|fortnight|month|quarter|year)"
_QUANTITY = re.compile(
    rf"""(?:
      (?P<hour>\d\d?)(?::(?P<minute>\d\d)|(?=\ ?[ap]m))(?:\ ?(?P<half>[ap])m)?(?:\ (?:utc|gmt|[cepm][sd]?t|cest?))?
    | (?:every\ )?(?P<weekday>{"|".join(WEEKDAYS)})s?
    | (?P<noon>noon|midnight)
    | (?P<adverb>{_any(_EVERY)})(?!\ (?!(?:at|on|now|for|by|from|in|and|to|instead)\b)[a-z])
    | (?:every|once\ (?:an?|per))\ (?P<period>{_PERIOD})
    | v?(?P<version>(?<=v)\d{{1,9}}(?:\.\d{{1,9}}){{0,4}}|\d{{1,9}}(?:\.\d{{1,9}}){{2,4}})
    | (?P<every>(?:every|once\ (?:every|per))\ )?(?P<currency>[$€£¥])?
      (?P<amount>\d{{1,3}}(?:,\d{{3}}){{1,5}}|\d{{1,18}}(?:\.\d{{1,9}})?|(?:{_any(_SPELLED)})\b|an?(?=\ {_PERIOD}\b))
      (?:\ ?(?P<scale>{_any(_SCALES)})\b)?
      (?:[\ -]?(?:business\ |working\ |calendar\ )?
        (?P<unit>%|(?:percent|{_any(_SECONDS, _BYTES, _RATES, _CURRENCIES)})(?=s?\b))s?)?
      (?:(?:\ ?(?P<counted>[a-z]{{2,14}}?)s?)??(?:\ ?/\ ?|\ (?:per|an?|each|every)\ )(?P<per>{_any(_SECONDS)})\b)?
    )(?![\w@]|[./:_-]\w{{0,30}}\d|[._/][a-z])""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
# Most words open no quantity, and this says so quickly.
_OPENING = re.compile(
    rf"v?\d|[$€£¥]|an? {_PERIOD}|every|once|noon|midnight|{_any(_EVERY, _SPELLED)}"
    rf"|{'|'.join(name[:3] for name in (*MONTHS, *WEEKDAYS))}",
    re.IGNORECASE,
)


def quantity_at(text: str, position: int) -> tuple[Quantity, int] | None:
    """The quantity that is spelled out at this position, and where it ends."""
    if not _OPENING.match(text, position):
        return None
    if dated := date_at(text, position):
        return Quantity("day", "{}-{}-{}".format(*dated[0])), dated[1]
    found = _QUANTITY.match(text, position)
    if not found or text[found.end() : found.end() + 1].isalpha():
        return None
    return _quantity({name: part.lower() for name, part in found.groupdict("").items()}), found.end()


def _quantity(parts: dict[str, str]) -> Quantity:
    if parts["hour"]:
        hour = int(parts["hour"]) % 12 + 12 * (parts["half"] == "p") if parts["half"] else int(parts["hour"])
        return Quantity("clock", f"{hour}:{parts['minute'] or '00'}")
    if parts["noon"]:
        return Quantity("clock", "12:00" if parts["noon"] == "noon" else "0:00")
    if parts["weekday"]:
        return Quantity("day", parts["weekday"], "of the week")
    if every := _EVERY.get(parts["adverb"]) or _SECONDS.get(parts["period"]):
        return Quantity("interval", every)
    return Quantity("version", parts["version"]) if parts["version"] else _measure(parts)


def _measure(parts: dict[str, str]) -> Quantity:
    digits, unit = parts["amount"].replace(",", ""), parts["unit"]
    amount = (float(digits) if digits[0].isdigit() else _SPELLED.get(digits, 1)) * _SCALES.get(
        parts["scale"], 1
    )
    seconds = _RATES.get(unit) or _SECONDS.get(parts["per"])
    per = f"{'' if parts['counted'] in _REQUESTS else parts['counted']}/{seconds:g}s" if seconds else ""
    if currency := parts["currency"] or _CURRENCIES.get(unit):
        return Quantity("money", amount, currency + per)
    if unit in ("%", "percent"):
        return Quantity("share", amount, per)
    if unit in _BYTES:
        return Quantity("bytes", amount * _BYTES[unit], per)
    if unit in _SECONDS:
        return Quantity("interval" if parts["every"] else "duration", round(amount * _SECONDS[unit], 6), per)
    if per:
        return Quantity("rate", amount, per)
    # As text, since 3.1 and 3.10 may be versions.
    return Quantity("number", digits if "." in digits and not parts["scale"] else f"{amount:.0f}")
