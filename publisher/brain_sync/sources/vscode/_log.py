"""Replaying a session's log: a snapshot of one JSON document, and then changes to it."""

from collections.abc import Iterable
from enum import IntEnum

from brain_sync.sources._values import Record, integer, mapping, mappings, string

_MAX_LOST_REQUESTS = 1000


class _Kind(IntEnum):
    SNAPSHOT = 0
    SET = 1
    PUSH = 2  # onto a list, which is first cut to `i` items if that is given
    DELETE = 3


class Log:
    """Keeps the requests that a later change removes, since the person undid those."""

    def __init__(self, changes: Iterable[Record]) -> None:
        self.document: Record = {}
        self._seen: dict[str, Record] = {}  # every request, in the order of first sight
        for change in changes:
            self._apply(change)

    def requests(self) -> list[tuple[Record, bool]]:
        """Each request that was ever made, with whether it has been removed."""
        standing = {_name(request) for request in mappings(self.document, "requests")}
        return [(request, name not in standing) for name, request in self._seen.items()]

    def _apply(self, change: Record) -> None:
        kind = integer(change, "kind")
        path = change.get("k")
        if kind == _Kind.SNAPSHOT:
            self.document = mapping(change, "v")
            self._note(mappings(self.document, "requests"))
        elif isinstance(path, list) and path:
            self._change(kind, path, change)

    def _change(self, kind: int | None, path: list[object], change: Record) -> None:
        if path[0] == "requests" and len(path) > 1:
            self._make_room(path[1])
        holder: object = self.document
        for key in path[:-1]:
            holder = _item(holder, key)
        value = change.get("v")
        if kind == _Kind.PUSH:
            _put(holder, path[-1], _pushed(_item(holder, path[-1]), value, integer(change, "i")))
        elif kind in (_Kind.SET, _Kind.DELETE):
            _put(holder, path[-1], value)
        if path == ["requests"]:
            self._note(mappings(value))
        elif path[:-1] == ["requests"] and isinstance(value, dict):
            self._note([value])

    def _make_room(self, place: object) -> None:
        """Stand in for requests whose lines were damaged, so that later changes reach the right ones."""
        requests = self.document.setdefault("requests", [])
        if isinstance(requests, list) and isinstance(place, int) and place < _MAX_LOST_REQUESTS:
            lost: list[Record] = [{} for _ in range(len(requests), place + 1)]
            requests += lost
            self._note(lost)

    def _note(self, requests: list[Record]) -> None:
        for request in requests:
            self._seen[_name(request)] = request


def _name(request: Record) -> str:
    return string(request, "requestId") or str(id(request))


def _pushed(items: object, added: object, kept: int | None) -> list[object]:
    items = items if isinstance(items, list) else []
    if kept is not None:
        del items[max(kept, 0) :]
    if isinstance(added, list):
        items += added
    return items


def _item(holder: object, key: object) -> object:
    if isinstance(holder, dict) and isinstance(key, str):
        return holder.get(key)
    if isinstance(holder, list) and isinstance(key, int) and 0 <= key < len(holder):
        return holder[key]
    return None


def _put(holder: object, key: object, value: object) -> None:
    if isinstance(holder, dict) and isinstance(key, str):
        holder[key] = value
    if isinstance(holder, list) and isinstance(key, int) and 0 <= key < len(holder):
        holder[key] = value
