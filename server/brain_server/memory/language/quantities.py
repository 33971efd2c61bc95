"""Amounts, times and dates, read so that different spellings of one value are equal."""

import re
from typing import Literal, NamedTuple

Dimension = Literal[
    "number", "duration", "interval", "bytes", "rate", "money", "share", "reading", "when", "date"
]


class Quantity(NamedTuple):
    dimension: Dimension
    value: float | str


def _table(text: str) -> dict[str, float]:
    rows = (row.split("=") for row in text.split())
    return {name: float(factor) for names, factor in rows for name in names.split(",")}


_SECONDS = _table(
    """ms,msec,millis,millisecond=0.001 s,sec,second=1 m,min,minute=60 h,hr,hour=3600 d,day,night=86400
    w,wk,week=604800 fortnight=1209600 mo,month=2592000 quarter=7776000 y,yr,year=31536000"""
)
_BYTES = _table(
    """byte=1 kb,kib,ki,kilobyte=1024 mb,mib,mi,megabyte,meg=1048576 g,gb,gib,gi,gigabyte,gig=1073741824
    tb,tib,ti,terabyte=1099511627776"""
)
_READINGS = dict.fromkeys("°c °f c f degree hz khz mhz ghz kbps mbps gbps fps px dpi v".split(), 1.0)  # noqa: SIM905
_RATES = _table("rps,qps,tps=1 rpm,qpm=60 rph=3600")
_EVERY = _table(
    "hourly=3600 daily,nightly=86400 weekly=604800 fortnightly=1209600 monthly=2592000 quarterly=7776000 "
    "yearly,annually=31536000"
)
_SPELLED = _table(
    """zero=0 one=1 two=2 three=3 four=4 five=5 six=6 seven=7 eight=8 nine=9 ten=10 eleven=11 twelve=12
    fourteen=14 fifteen=15 sixteen=16 twenty=20 thirty=30 forty=40 fifty=50 sixty=60 ninety=90 twice=2 a,an=1"""
)
_SCALES = _table("k,thousand=1e3 million=1e6 billion=1e9")


def _any(table: dict[str, float]) -> str:
    return "|".join(sorted(table, key=len, reverse=True))


_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    "|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_DAY, _ZONE = r"\d{1,2}(?:st|nd|rd|th)?", r"(?: ?(?:utc|gmt|[cepm][sd]?t|cest?|bst|ist)\b)?"
QUANTITY = re.compile(
    rf"""(?:
      (?P<date>\d{{4}}-\d\d-\d\d | (?:{_DAY}\ (?:of\ )?(?:{_MONTH}) | (?:{_MONTH})\ {_DAY})(?:,?\ \d{{4}})?
        | q[1-4] | (?!may\b)(?:{_MONTH})(?<=[a-z]{{4}})(?:\ \d{{4}})? | \d{{1,2}}(?:st|nd|rd|th))
    | (?P<hour>\d{{1,2}})(?::(?P<minute>\d\d)|(?=\ ?[ap]m))(?:\ ?(?P<half>[ap])m)?{_ZONE.replace(" ", "[ ]")}
    | (?:every\ )?(?P<weekday>(?:mon|tues|wednes|thurs|fri|satur|sun)day|noon|midnight)s?
    | (?P<adverb>{_any(_EVERY)})(?!\ (?!at\b|on\b|now\b|for\b|by\b|from\b|in\b|and\b|to\b|instead\b)[a-z])
    | (?:every|once\ (?:an?|per))\ (?P<period>second|minute|hour|day|night|week|fortnight|month|quarter|year)
    | (?P<version>v\d+(?:\.\d+)*|\d+(?:\.\d+){{2,}}|\d+\.x)
    | (?P<every>(?:every|once\ (?:every|per|in))\ )?(?P<currency>[$€£¥])?
      (?P<amount>\d{{1,3}}(?:,\d{{3}})+|\d{{1,18}}(?:\.\d{{1,9}})?
        |(?:{_any(_SPELLED).replace("|an|a", "")})\b|an?(?=\ (?:minute|hour|day|week|fortnight|month|year)\b))
      (?:\ ?(?P<scale>{_any(_SCALES)})\b)?
      (?:[\ -]?(?:business\ |working\ |calendar\ )?
        (?P<unit>%|(?:percent|usd|eur|gbp|dollar|euro|cent|{_any(_SECONDS | _BYTES | _RATES | _READINGS)})(?=s?\b))s?)?
      (?:(?:\ ?[a-z]{{2,14}})??(?:\ ?/\ ?|\ (?:per|an?|each|every)\ )(?P<per>{_any(_SECONDS)})\b)?
    )(?![\w@]|[./:_-]\w*\d|[._/][a-z])""",
    re.IGNORECASE | re.VERBOSE,
)


def read(found: re.Match[str]) -> Quantity:
    """The value that a match of `QUANTITY` stands for."""
    parts = {name: text.lower() for name, text in found.groupdict().items() if text}
    if "date" in parts:
        pieces = re.findall(r"\d+|\b(?!of)[a-z]{3}|q", parts["date"])
        return Quantity("date", " ".join(sorted(pieces)))
    if "hour" in parts:
        hour = (
            int(parts["hour"]) % 12 + 12 * (parts["half"] == "p") if "half" in parts else int(parts["hour"])
        )
        return Quantity("when", f"{hour}:{parts.get('minute', '00')}")
    if "weekday" in parts:
        return Quantity("when", {"noon": "12:00", "midnight": "0:00"}.get(parts["weekday"], parts["weekday"]))
    if every := _EVERY.get(parts.get("adverb", "")) or _SECONDS.get(parts.get("period", "")):
        return Quantity("interval", every)
    if "version" in parts:
        return _bare(parts["version"].removeprefix("v").removesuffix(".x"))
    return _measure(parts)


def _bare(digits: str) -> Quantity:
    """As text, since versions 3.1 and 3.10 differ."""
    return Quantity("number", digits)


def _measure(parts: dict[str, str]) -> Quantity:
    digits, unit = parts["amount"].replace(",", ""), parts.get("unit", "")
    amount = (_SPELLED[digits] if digits in _SPELLED else float(digits)) * _SCALES.get(
        parts.get("scale", ""), 1
    )
    if "currency" in parts or unit in ("usd", "eur", "gbp", "dollar", "euro", "cent"):
        return Quantity("money", amount)
    if unit in ("%", "percent"):
        return Quantity("share", amount)
    if unit in _READINGS:
        return Quantity("reading", f"{amount:g} {unit.lstrip('°')}")
    if unit in _BYTES:
        return Quantity("bytes", amount * _BYTES[unit])
    if unit in _SECONDS:
        return Quantity("interval" if "every" in parts else "duration", round(amount * _SECONDS[unit], 6))
    if seconds := _RATES.get(unit) or _SECONDS.get(parts.get("per", "")):
        return Quantity("rate", round(amount / seconds, 9))
    return _bare(digits if "." in digits and "scale" not in parts else f"{amount:.0f}")
