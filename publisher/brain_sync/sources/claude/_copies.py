"""Claude Code writes some things twice: a block as it grows, and whole records after a compaction."""

from operator import attrgetter

from brain_sync.format.sessions import Role
from brain_sync.sources._events import Event, cut_off
from brain_sync.sources.base import Entry

_MAX_HELD = 100
_SAID = attrgetter("at", "role", "text")


class Reply:
    """Holds events back while one reply is written, since a later line can be a longer copy of a block."""

    def __init__(self) -> None:
        self._message_id = ""
        self._blocks: list[Entry] = []
        self.held: list[Event] = []

    def turn_to(self, message_id: str) -> list[Event]:
        """The events of the reply before, if this is another."""
        is_same = bool(message_id) and message_id == self._message_id
        self._message_id = message_id
        return [] if is_same else self._release()

    def new_blocks(self, line: list[Entry]) -> list[Entry]:
        """Those of a line that are no copy of an earlier one."""
        new = [entry for entry in line if not self._absorb(entry)]
        self._blocks += new
        return new

    def hold(self, events: list[Event]) -> list[Event]:
        """All that is held, if these events end the reply."""
        self.held += events
        if not self._blocks or len(self.held) > _MAX_HELD:
            return self._release()
        has_prompt = any(isinstance(event, Entry) and event.role is Role.USER for event in events)
        return self._release() if has_prompt else []

    def interrupt(self) -> None:
        """The person stopped it, perhaps in the middle of a word."""
        if self._blocks and self._blocks[-1].role is not Role.TOOL_CALL:
            self._blocks[-1].text = cut_off(self._blocks[-1].text)

    def _release(self) -> list[Event]:
        held = self.held
        self.held = []
        self._blocks = []
        return held

    def _absorb(self, entry: Entry) -> bool:
        """Whether it is a copy of an earlier block, which is then the longer of the two."""
        for earlier in self._blocks:
            if (earlier.role, earlier.call) != (entry.role, entry.call):
                continue
            shorter, longer = sorted((earlier, entry), key=lambda block: len(block.text))
            if entry.call or longer.text.startswith(shorter.text):
                earlier.text = longer.text
                earlier.command = longer.command
                earlier.edits = longer.edits
                return True
        return False


class Repeats:
    """Knows a record that was written twice: under its uuid, or under a new one after compaction."""

    def __init__(self) -> None:
        self.uuids: dict[str, str] = {}  # each to the uuid under which its record first came
        self.entry_ids: set[str] = set()
        self._by_content: dict[int, str] = {}

    def new(self, uuid: str, parent: str, events: list[Event]) -> list[Event]:
        """Those of a record's events that have not been given before."""
        entries = [event for event in events if isinstance(event, Entry)]
        is_copy = self._is_copy(uuid, parent, entries)
        ids = [entry.id for entry in entries if entry.id]
        repeated = self.entry_ids.intersection(ids)
        self.entry_ids.update(ids)
        if entries and not is_copy and not repeated:
            return events
        if is_copy or all(entry.id in repeated for entry in entries):
            return []
        return [event for event in events if not (isinstance(event, Entry) and event.id in repeated)]

    def _is_copy(self, uuid: str, parent: str, entries: list[Entry]) -> bool:
        """Whether another uuid had the same entries, at the same time and after the same record."""
        if not uuid:
            return False
        first = uuid
        if entries and entries[0].at:
            content = hash((self.uuids.get(parent, parent), *map(_SAID, entries)))
            first = self._by_content.setdefault(content, uuid)
        self.uuids[uuid] = first
        return first != uuid
