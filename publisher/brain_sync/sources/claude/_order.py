"""Putting a result after its call. Some versions write a quick tool's result a few lines too early."""

from collections.abc import Iterable, Iterator

from brain_sync.sources._values import Record, mappings, string

_MAX_HELD = 20  # records; a call that has not come by then was lost


class CallsFirst:
    def __init__(self) -> None:
        self._called: set[str] = set()
        self.held: list[Record] = []  # from the first result that still waits for its call

    def ordered(self, records: Iterable[Record]) -> Iterator[Record]:
        """The records whose place is certain. The others stay in `held`."""
        for record in records:
            calls = _ids(record, "tool_use", "id")
            self._called |= calls
            if not self.held and not self._is_early(record):
                yield record
                continue
            self._hold(record, calls)
            while self.held and (len(self.held) > _MAX_HELD or not self._is_early(self.held[0])):
                yield self.held.pop(0)

    def _hold(self, record: Record, calls: set[str]) -> None:
        answers = [held for held in self.held if calls & _ids(held, "tool_result", "tool_use_id")]
        others = [held for held in self.held if held not in answers]
        self.held = [*others, record, *answers]

    def _is_early(self, record: Record) -> bool:
        return not _ids(record, "tool_result", "tool_use_id") <= self._called


def _ids(record: Record, kind: str, key: str) -> set[str]:
    blocks = mappings(record, "message", "content")
    return {string(block, key) for block in blocks if block.get("type") == kind}
