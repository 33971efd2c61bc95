"""Replaying a session's log, in which later lines replace, undo and compress the earlier ones."""

from collections import Counter
from collections.abc import Collection, Iterable
from itertools import dropwhile

from brain_sync.sources._values import Record, dig, mapping, mappings, string, strings
from brain_sync.sources.gemini._parts import spoken


class History:
    """Keeps what the client only shortens or drops to make room, and notes what the person rewinds."""

    def __init__(self) -> None:
        self.messages: dict[str, Record] = {}
        self.undone: set[str] = set()
        self.summary = ""
        self.folders: set[str] = set()  # those that were added to its workspace

    def apply(self, record: Record) -> None:
        target = string(record, "$rewindTo")
        if name := string(record, "id"):
            self.messages[name] = record
        elif target in self.messages:
            self.undone.update(dropwhile(lambda name: name != target, self.messages))
        elif removed := set(strings(record, "$patch", "removeIds")) & self.messages.keys():
            names = list(self.messages)
            last = max(place for place, name in enumerate(names) if name in removed)
            self._drop_copies(names[last + 1 :], removed)
        else:
            self._describe(mapping(record, "$set") or record)

    def _describe(self, facts: Record) -> None:
        self.summary = string(facts, "summary") or self.summary
        self.folders.update(strings(facts, "directories"))
        if not isinstance(dig(facts, "messages"), list):
            return
        listed = {
            string(message, "id") or f"place:{place}": message
            for place, message in enumerate(mappings(facts, "messages"))
        }
        new = {name: message for name, message in listed.items() if name not in self.messages}
        removed = self.messages.keys() - listed.keys()
        self.messages |= new
        self._drop_copies(new, removed)

    def _drop_copies(self, names: Iterable[str], removed: Collection[str]) -> None:
        """Compression saves the latest turns again under new ids, then removes the old ones."""
        originals = Counter(_content(self.messages[name]) for name in removed)
        for name in names:
            kind, words = _content(self.messages[name])
            if words and originals[kind, words]:
                originals[kind, words] -= 1
                del self.messages[name]


def _content(message: Record) -> tuple[str, str]:
    return string(message, "type"), spoken(message.get("content")).strip()
