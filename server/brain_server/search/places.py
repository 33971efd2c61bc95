"""How the index names a piece of text, which it does not hold itself."""

import hashlib

from msgspec import Struct

from brain_sync.format.sessions import Role

ROLE_BITS = {role: 1 << number for number, role in enumerate(Role)}  # stored in the index: append only
PROSE_ROLES = frozenset({Role.USER, Role.ASSISTANT, Role.SUMMARY})


class Place(Struct, frozen=True, order=True, gc=False):
    """Characters `start` to `end` of an entry."""

    session: int
    seq: int
    start: int = 0
    end: int = 0
    digest: int = 0  # of a passage's text, under which its sentence vector is kept; 0 for tool text
    opens: bool = False  # it is the first thing said in its session


Scored = tuple[Place, float]


def digest_of(text: str) -> int:
    """63 bits, which every part of the index can hold as an integer."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()) >> 1
