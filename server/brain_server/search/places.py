"""How the index names a piece of text, which it does not hold itself."""

import hashlib
from enum import IntEnum
from typing import NamedTuple, Self

from msgspec import Struct

from brain_sync.format.sessions import Role

ROLE_BITS = {role: 1 << number for number, role in enumerate(Role)}  # stored in the index: append only
PROSE_ROLES = frozenset({Role.USER, Role.ASSISTANT, Role.SUMMARY})

SEQ_BITS = 28
LAST_SEQ = (1 << SEQ_BITS) - 1
_OFFSET_BITS = 30
_LAST_OFFSET = (1 << _OFFSET_BITS) - 1


class Voice(IntEnum):
    """What a passage is to its session. The numbers are stored in the index."""

    OTHER = 0
    OPENING = 1  # the first thing said
    REQUEST = 2  # a person's later words
    REMARK = 3  # the agent's, just before a step


class Row(NamedTuple):
    """The numbers that every part of an index keeps of a document. Each part takes its columns from here.

    Reading a column costs a good part of a search, so a `Place` is packed into the first three.
    """

    entry: int  # `session` and `seq`
    span: int  # `voice`, `start` and `end`
    digest: int
    role: int  # one of ROLE_BITS
    at: int


PLACE_COLUMNS = Row._fields[:3]


class Place(Struct, frozen=True, order=True, gc=False):
    """Characters `start` to `end` of an entry."""

    session: int
    seq: int
    start: int = 0
    end: int = 0
    digest: int = 0  # of a passage's text, under which its sentence vector is kept; 0 for tool text
    voice: int = Voice.OTHER

    @classmethod
    def unpacked(cls, entry: int, span: int = 0, digest: int = 0) -> Self:
        """The place that a row's PLACE_COLUMNS stand for."""
        return cls(
            session=entry >> SEQ_BITS,
            seq=entry & LAST_SEQ,
            start=span >> _OFFSET_BITS & _LAST_OFFSET,
            end=span & _LAST_OFFSET,
            digest=digest,
            voice=span >> 2 * _OFFSET_BITS,
        )

    def row(self, role: Role, at: int) -> Row:
        """What an index keeps of the document at this place."""
        span = self.voice << 2 * _OFFSET_BITS | self.start << _OFFSET_BITS | self.end
        return Row(entry_number(self.session, self.seq), span, self.digest, ROLE_BITS[role], at)


Scored = tuple[Place, float]


def entry_number(session: int, seq: int) -> int:
    """One number for an entry, such that a session's entries make a range."""
    return session << SEQ_BITS | seq


def digest_of(text: str) -> int:
    """A hash of 63 bits, which every part of the index can hold as an integer."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()) >> 1
