"""A session on its way into the store, and the rows that its entries become."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from brain_sync.format.archive import ArchivedSession
from brain_sync.format.sessions import Role, SessionHeader, Status

CALLERS = frozenset({Role.TOOL_CALL, Role.USER})  # a person can run a command too
_MOST_DIGITS = 9  # of a version, so that it fits in a column
_ROLE_NAMES = {role: role.value for role in Role}  # far quicker than asking the enum


class EntryRow(NamedTuple):
    """A row of `entries` less its session, with its body named by digest."""

    seq: int
    key: int
    role: str
    at: int
    tool: str
    body: str
    call: int
    answers: int | None
    status: Status
    follows: int | None
    reader: int
    is_traffic: bool
    exit_code: int | None
    undone: bool


BODY_FIELD = EntryRow._fields.index("body")


@dataclass(frozen=True)
class Incoming(ArchivedSession):
    """With what a vault knows from the store that it was exported from. Entries are named by their keys."""

    published_at: int | None = None
    readers: Mapping[int, int] = field(default_factory=dict)
    follows: Mapping[int, int] = field(default_factory=dict)
    distilled: int = 0

    @staticmethod
    def of(session: ArchivedSession) -> "Incoming":
        return session if isinstance(session, Incoming) else Incoming(session.line, session.entries)

    @property
    def header(self) -> SessionHeader:
        return self.line.session

    def rows(self, stored: Mapping[int, EntryRow]) -> list[EntryRow]:
        """Each entry as this version gives it, at its place among those that are `stored`."""
        seqs = {key: row.seq for key, row in stored.items()}
        for ref in self.entries:
            seqs.setdefault(ref.key, len(seqs))
        follows = self._found_late(stored) if stored else self.follows
        # Ids can be used again, so a result answers the last call before it, and only failing that a later one.
        calls = {row.call: row.seq for row in stored.values() if row.call and row.role in CALLERS}
        calls |= {
            ref.call: seqs[ref.key] for ref in reversed(self.entries) if ref.call and ref.role in CALLERS
        }
        reader = version_number(self.header.reader_version)

        rows = []
        for ref in self.entries:
            seq = seqs[ref.key]
            answers = None
            if ref.call and ref.role in CALLERS:
                calls[ref.call] = seq
            elif ref.call and ref.role is Role.TOOL_RESULT:
                answers = calls.get(ref.call)
            rows.append(
                EntryRow(
                    seq,
                    ref.key,
                    _ROLE_NAMES[ref.role],
                    ref.at,
                    ref.tool,
                    ref.body,
                    ref.call,
                    answers,
                    ref.status,
                    follows.get(ref.key),
                    self.readers.get(ref.key, reader),
                    ref.is_traffic,
                    ref.exit_code,
                    ref.undone,
                )
            )
        return rows

    def _found_late(self, stored: Mapping[int, EntryRow]) -> dict[int, int]:
        """The seq that each new entry follows, if it comes before one that is stored."""
        late = {key: seq for key, seq in self.follows.items() if seq < len(stored)}
        waiting: list[int] = []
        previous = None
        for ref in self.entries:
            row = stored.get(ref.key)
            if not row:
                waiting.append(ref.key)
                continue
            place = row.seq if row.follows is None else row.follows
            if previous is None:
                previous = max(place - 1, -1)
            late |= dict.fromkeys(waiting, previous)
            waiting = []
            previous = place
        return late


@lru_cache(maxsize=256)
def version_number(version: str) -> int:
    """Of a reader or a redactor. The first release's were 1."""
    number = version.partition("/")[0]
    if not (number.isascii() and number.isdigit()) or len(number) > _MOST_DIGITS:
        return 1
    return max(int(number), 1)
