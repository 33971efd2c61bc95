"""Putting a result after its call. Some versions write a quick tool's result a few lines too early."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from brain_sync.sources._values import Record, items, string

_MAX_HELD = 20  # records; a call that has not come by then was lost


class _Line(NamedTuple):
    record: Record
    calls: set[str]  # the ids of those that it makes
    answered: set[str]


class CallsFirst:
    def __init__(self) -> None:
        self._called: set[str] = set()
        self._held: list[_Line] = []  # from the first result that still waits for its call

    @property
    def held(self) -> list[Record]:
        """The records whose place is not certain yet."""
        return [line.record for line in self._held]

    def ordered(self, records: Iterable[Record]) -> Iterator[Record]:
        """The records whose place is certain. The others stay in `held`."""
        for record in records:
            calls, answered = _ids(record)
            self._called |= calls
            if not self._held and answered <= self._called:
                yield record
                continue
            self._hold(_Line(record, calls, answered))
            while self._held and (len(self._held) > _MAX_HELD or self._held[0].answered <= self._called):
                yield self._held.pop(0).record

    def _hold(self, line: _Line) -> None:
        answers = [held for held in self._held if line.calls & held.answered]
        others = [held for held in self._held if not line.calls & held.answered]
        self._held = [*others, line, *answers]


def _ids(record: Record) -> tuple[set[str], set[str]]:
    """Of the calls that it makes, and of those that it answers."""
    calls = set()
    answered = set()
    for block in items(record, "message", "content"):
        kind = string(block, "type")
        if kind == "tool_use":
            calls.add(string(block, "id"))
        elif kind == "tool_result":
            answered.add(string(block, "tool_use_id"))
    return calls, answered
