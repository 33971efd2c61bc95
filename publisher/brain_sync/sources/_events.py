"""Rules for a session's events that hold for every agent."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from brain_sync.format.sessions import Role
from brain_sync.sources._authorship import attributed
from brain_sync.sources._plans import with_plans
from brain_sync.sources.base import Entry, Touch

Event = Entry | Touch

_BARE_COMMAND = re.compile(r"/[\w:-]{1,100}")
_ENDINGS = (" ", "\n", ".", ":", "!", "?", "`", "。")  # after which no word is left half written


def conversation(events: Iterable[Event]) -> Iterator[Event]:
    """The events, or none if nothing was ever said: notices and a bare `/exit` are not a session."""
    rest = corrected(events)
    opening = []
    for event in rest:
        opening.append(event)
        if isinstance(event, Entry) and _is_turn(event):
            yield from opening
            yield from rest


def corrected(events: Iterable[Event]) -> Iterator[Event]:
    """The events after the rules that every agent shares."""
    return _without_undone_edits(with_plans(attributed(events)))


def marked_undone(events: Iterable[Event], undone: bool) -> Iterator[Event]:
    """The events of one message, which the person may have taken back."""
    for event in events:
        if isinstance(event, Entry):
            event.undone = undone
        yield event


def stamped(events: Iterable[Event], at: int | None, message_id: str = "") -> Iterator[Event]:
    """The events of one message. Those that lack them get its time, and an id that is made from its own."""
    places: Counter[Role] = Counter()
    for event in events:
        if isinstance(event, Entry):
            event.at = event.at or at
            if message_id and not event.id:
                places[event.role] += 1
                event.id = f"{message_id}:{event.role}:{places[event.role]}"
        yield event


def cut_off(text: str) -> str:
    """A reply that was stopped for good, without its last word. Nothing would recognise half a secret."""
    if text.endswith(_ENDINGS):
        return text.rstrip()
    return "".join(text.rsplit(maxsplit=1)[:-1])


def with_unique_ids(events: Iterable[Event]) -> Iterator[Event]:
    """Number the repeats of an id. Some model providers start their call ids again on each turn."""
    uses: Counter[str] = Counter()
    calls: Counter[str] = Counter()
    for event in events:
        if isinstance(event, Entry) and event.id:
            uses[event.id] += 1
            event.id = _numbered(event.id, uses[event.id])
        if isinstance(event, Entry) and event.call:
            calls[event.call] += event.role is Role.TOOL_CALL
            event.call = _numbered(event.call, calls[event.call])
        yield event


def _numbered(name: str, uses: int) -> str:
    return f"{name}#{uses}" if uses > 1 else name


def _without_undone_edits(events: Iterable[Event]) -> Iterator[Event]:
    """A file that only an undone turn edited counts as read."""
    is_undone = False
    for event in events:
        if isinstance(event, Entry):
            is_undone = event.undone
            yield event
        else:
            yield Touch(event.path, edited=False) if is_undone else event


def _is_turn(entry: Entry) -> bool:
    if entry.role is Role.SYSTEM or not entry.text.strip():
        return False
    return not (entry.role is Role.USER and _BARE_COMMAND.fullmatch(entry.text))
