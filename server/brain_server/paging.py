"""How much one reply may hold, and the cursors that lead on to the rest."""

import json
from collections.abc import Iterable
from typing import TypeVar

import msgspec

from brain_sync.format.errors import InvalidError

T = TypeVar("T")

REPLY_CHARS = 30_000  # about 8,000 tokens, with room for the reply's frame


def cost(value: object) -> int:
    """Characters of JSON. Escaping non-ASCII makes them count for about the tokens that they take."""
    return len(json.dumps(msgspec.to_builtins(value)))


def fitting(items: Iterable[T], room: int = REPLY_CHARS) -> list[T]:
    """The leading items that fit, and at least the first."""
    kept: list[T] = []
    for item in items:
        room -= cost(item)
        if room < 0 and kept:
            break
        kept.append(item)
    return kept


def make_cursor(*numbers: int) -> str:
    return ".".join(map(str, numbers))


def read_cursor(cursor: str, length: int) -> list[int]:
    parts = cursor.strip().split(".")
    if len(parts) != length or not all(
        part.isascii() and part.isdigit() and len(part) < 18 for part in parts
    ):
        raise InvalidError(
            "The cursor is not one that this tool gave. Pass `nextCursor` back, or leave it out."
        )
    return [int(part) for part in parts]
