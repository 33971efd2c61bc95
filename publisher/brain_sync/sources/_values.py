"""Picking values out of JSON that has no schema. A value of the wrong type counts as missing."""

from datetime import datetime
from typing import Any

from brain_sync.format.times import LATEST, from_datetime

Record = dict[str, Any]

_EARLIEST = 10**12  # 2001: a smaller number is a duration or an uptime, not a time


def dig(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def string(value: object, *keys: str) -> str:
    for key in keys:  # not through `dig`: this runs a dozen times for each line of a history
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) else ""


def integer(value: object, *keys: str) -> int | None:
    found = dig(value, *keys)
    return found if type(found) is int else None


def mapping(value: object, *keys: str) -> Record:
    found = dig(value, *keys) if keys else value
    return found if isinstance(found, dict) else {}


def items(value: object, *keys: str) -> list[object]:
    found = dig(value, *keys)
    return found if isinstance(found, list) else []


def mappings(value: object, *keys: str) -> list[Record]:
    return [item for item in items(value, *keys) if isinstance(item, dict)]


def strings(value: object, *keys: str) -> list[str]:
    return [item for item in items(value, *keys) if isinstance(item, str)]


def blocks(content: object) -> list[Record]:
    """A message's content blocks, whether it was saved as a list or as one string."""
    listed = content if isinstance(content, list) else [content]
    return [{"type": "text", "text": item} if isinstance(item, str) else mapping(item) for item in listed]


def moment(value: object) -> int | None:
    """The time that an ISO string or a count of milliseconds gives."""
    if isinstance(value, str):
        try:
            value = from_datetime(datetime.fromisoformat(value.strip().upper()))
        except (ValueError, OverflowError):
            return None
    return int(value) if isinstance(value, int | float) and _EARLIEST <= value <= LATEST else None
