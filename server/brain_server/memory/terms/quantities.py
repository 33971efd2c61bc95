"""Amounts, times and dates, read so that different spellings of one value are equal."""

import re
from typing import NamedTuple

from brain_server.search.timewords import MONTHS, NUMBERS, WEEKDAYS, date_at

MOMENTS = {"clock", "date", "weekday"}


class Quantity(NamedTuple):
    value: float | str
    unit: str = ""  # as "bytes", "$" or "token/60s"; only those of one unit can be compared


def _table(text: str) -> dict[str, float]:
    rows = (row.split("=") for row in text.split())
    return {name: float(factor) for names, factor in rows for name in names.split(",")}


_SECONDS = _table("""ms,msec,millisecond=0.001 s,sec,second=1 m,min,minute=60 h,hr,hour=3600 d,day,night=86400
    w,wk,week=604800 fortnight=1209600 mo,month=2592000 quarter=7776000 y,yr,year=31536000""")
_BYTES = _table("""byte=1 kb,kib,ki,kilobyte=1024 mb,mib,mi,megabyte=1048576 g,gb,gib,gi,gigabyte=1073741824
    tb,tib,terabyte=1099511627776""")
_RATES = _table("rps,qps,tps=1 rpm,qpm=60 rph=3600")
_EVERY = _table("hourly=3600 daily,nightly=86400 weekly=604800 monthly=2592000 yearly,annually=31536000")
_SPELLED = {word: float(n) for n, word in enumerate(NUMBERS)} | _table("twenty=20 thirty=30 twice=2")
_SCALES = _table("k,thousand=1e3 million=1e6 billion=1e9")
_SIGNS = {"usd": "$", "dollar": "$", "eur": "€", "euro": "€", "gbp": "£", "percent": "%", "%": "%"}
_REQUESTS = ("", "req", "request", "call", "time")  # what a rate counts unless it says otherwise


def _any(*tables: dict[str, float] | dict[str, str]) -> str:
    return "|".join(sorted((name for table in tables for name in table), key=len, reverse=True))


_PERIOD = "(?:second|minute|hour|day|night|week|fortnight|month|quarter|year)"
_QUANTITY = re.compile(
    rf"""(?:
      (?P<hour>\d\d?)(?::(?P<minute>\d\d)|(?=\ ?[ap]m))(?:\ ?(?P<half>[ap])m)?(?:\ (?:utc|gmt|[cepm][sd]?t|cest?))?
    | (?:every\ )?(?P<weekday>{"|".join(WEEKDAYS)})s?
    | (?P<adverb>{_any(_EVERY)})(?!\ (?!(?:at|on|now|for|by|from|in|and|to|instead)\b)[a-z])
    | (?:every|once\ (?:an?|per))\ (?P<period>{_PERIOD})
    | v?(?P<version>(?<=v)\d{{1,9}}(?:\.\d{{1,9}}){{0,4}}|\d{{1,9}}(?:\.\d{{1,9}}){{2,4}})
    | (?P<every>(?:every|once\ (?:every|per))\ )?(?P<currency>[$€£¥])?
      (?P<amount>\d{{1,3}}(?:,\d{{3}}){{1,5}}|\d{{1,18}}(?:\.\d{{1,9}})?|(?:{_any(_SPELLED)})\b|an?(?=\ {_PERIOD}\b))
      (?:\ ?(?P<scale>{_any(_SCALES)})\b)?
      (?:[\ -]?(?:business\ |working\ |calendar\ )?
        (?P<unit>{_any(_SECONDS, _BYTES, _RATES, _SIGNS)})s?(?![a-z]))?
      (?:(?:\ ?(?P<counted>[a-z]{{2,14}}?)s?)??(?:\ ?/\ ?|\ (?:per|an?|each|every)\ )(?P<per>{_any(_SECONDS)})\b)?
    )(?![\w@]|[./:_-]\w{{0,30}}\d|[._/][a-z])""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
# Most words open no quantity, and this says so quickly.
_DAYS = "|".join(name[:3] for name in (*MONTHS, *WEEKDAYS))
_OPENING = re.compile(rf"(?i)v?\d|[$€£¥]|an? {_PERIOD}|every|once|{_any(_EVERY, _SPELLED)}|{_DAYS}")


def quantity_at(text: str, position: int) -> tuple[Quantity, int] | None:
    """The quantity that is spelled out at this position, and where it ends."""
    if not _OPENING.match(text, position):
        return None
    if dated := date_at(text, position):
        return Quantity(str(dated[0]), "date"), dated[1]
    found = _QUANTITY.match(text, position)
    if not found or text[found.end() : found.end() + 1].isalpha():
        return None
    return _quantity({name: part.lower() for name, part in found.groupdict("").items()}), found.end()


def _quantity(parts: dict[str, str]) -> Quantity:
    if parts["hour"]:
        hour = int(parts["hour"]) % 12 + 12 * (parts["half"] == "p") if parts["half"] else int(parts["hour"])
        return Quantity(f"{hour}:{parts['minute'] or '00'}", "clock")
    if parts["weekday"]:
        return Quantity(parts["weekday"], "weekday")
    if every := _EVERY.get(parts["adverb"]) or _SECONDS.get(parts["period"]):
        return Quantity(every, "every")
    if parts["version"]:
        return Quantity(parts["version"])
    digits, unit = parts["amount"].replace(",", ""), parts["unit"]
    amount = float(digits) if digits[0].isdigit() else _SPELLED.get(digits, 1)
    amount *= _SCALES.get(parts["scale"], 1)
    seconds = _RATES.get(unit) or _SECONDS.get(parts["per"])
    per = f"{'' if parts['counted'] in _REQUESTS else parts['counted']}/{seconds:g}s" if seconds else ""
    if unit in _BYTES:
        return Quantity(amount * _BYTES[unit], "bytes" + per)
    if unit in _SECONDS:
        return Quantity(round(amount * _SECONDS[unit], 6), ("every" if parts["every"] else "seconds") + per)
    if sign := parts["currency"] + _SIGNS.get(unit, "") + per:
        return Quantity(amount, sign)
    return Quantity(digits if "." in digits and not parts["scale"] else f"{amount:.0f}")  # 3.10 is not 3.1
