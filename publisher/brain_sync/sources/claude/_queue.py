"""Prompts typed while the agent was busy.

The queue's own lines may be their only copy, or a user record or an attachment may carry them too.
Either way each gives one entry, with an id that does not depend on how much of the file exists yet.
"""

from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass

from brain_sync.format.sessions import Role
from brain_sync.sources._values import Record, moment, string
from brain_sync.sources.base import Entry
from brain_sync.sources.claude._prompts import human_words

_MAX_WAITING = 100


@dataclass(slots=True, eq=False)
class _Queued:
    entry: Entry  # with no text for a notification, which still takes its place in line
    waited: bool = False  # the agent spoke after it was typed
    delivered: bool = False


class Queue:
    def __init__(self) -> None:
        self._waiting: deque[_Queued] = deque(maxlen=_MAX_WAITING)
        self._sent: list[_Queued] = []
        self._absorbed: Counter[str] = Counter()
        self._just_absorbed: set[str] = set()
        self._ids: Counter[int | None] = Counter()

    def follow(self, record: Record) -> Iterator[Entry]:
        """Apply one `queue-operation`, and yield the prompt that the running turn took in, if any."""
        operation = string(record, "operation")
        text = human_words(record.get("content"))
        if operation == "enqueue":
            self._waiting.append(self._queued(text, record))
        elif operation == "dequeue" and self._waiting:
            self._sent.append(self._waiting.popleft())
        elif operation == "popAll":  # taken back into the editor
            self._waiting.clear()
        elif operation == "remove":
            item = self._take(text if record.get("content") else None) or self._queued(text, record)
            if item.entry.text and not item.delivered:
                self._absorbed[item.entry.text.strip()] += 1
                self._just_absorbed.add(item.entry.text.strip())
                yield item.entry

    def deliver(self, entry: Entry, *, attached: bool) -> Iterator[Entry]:
        """Pass on a prompt from a user record or an attachment, unless the queue already gave it."""
        text = entry.text.strip()
        if self._absorbed[text] and (attached or text in self._just_absorbed):
            self._absorbed[text] -= 1
            return
        for item in (*self._sent, *self._waiting):
            if not item.delivered and item.entry.text.strip() == text:
                item.delivered = True
                if item.waited:  # an earlier reading may have ended with it in `leftovers`
                    entry.id = item.entry.id
                break
        yield entry

    def agent_spoke(self) -> None:
        self._sent.clear()
        self._just_absorbed.clear()
        for item in self._waiting:
            item.waited = True

    def leftovers(self) -> list[Entry]:
        return [
            item.entry for item in self._waiting if item.waited and item.entry.text and not item.delivered
        ]

    def _queued(self, text: str, record: Record) -> _Queued:
        at = moment(record.get("timestamp"))
        self._ids[at] += 1
        return _Queued(Entry(Role.USER, text, at, f"queued:{at}:{self._ids[at]}"))

    def _take(self, text: str | None) -> _Queued | None:
        item = next((item for item in self._waiting if text in (None, item.entry.text)), None)
        if item:
            self._waiting.remove(item)
        return item
