"""Which lines of a session `/rewind` took back.

Lines form a tree. Parallel calls branch it too, so only this counts: two prompts follow the same turn.
The one whose branch was written to last is the conversation.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import msgspec

from brain_sync.sources._json import GrowingFile, line_records
from brain_sync.sources._values import Record, dig, string
from brain_sync.sources.base import Damage
from brain_sync.sources.claude._prompts import human_words, is_from_client

_START = ""  # what the first prompt follows


class _Link(msgspec.Struct, rename="camel", gc=False):
    """The little that is needed of most lines, which is much quicker to decode than all of them."""

    type: str = ""
    uuid: str = ""
    parent_uuid: str | msgspec.UnsetType | None = msgspec.UNSET
    logical_parent_uuid: str | None = None
    is_sidechain: bool = False
    timestamp: str = ""


_LINKS = msgspec.json.Decoder(_Link)


class Rewinds:
    def __init__(self, path: Path) -> None:
        self._file = GrowingFile(path)
        self._parents: dict[str, str] = {}  # in the order of the file
        self._turns: dict[str, str] = {}  # for each line, the turn that it is or that it follows
        self._prompts: dict[str, dict[str, str]] = defaultdict(dict)  # by the turn before, then by time
        self._forks: set[str] = set()  # the turns that several prompts follow

    def undone(self) -> frozenset[str]:
        """The uuids of the undone lines, as the file stands now."""
        for line in self._file.lines():
            for link, is_prompt in _links(line):
                self._add(link, is_prompt)
        if not self._forks:
            return frozenset()
        last_written = self._last_written()
        undone: set[str] = set()
        for turn in self._forks:
            *abandoned, _kept = sorted(self._prompts[turn].values(), key=last_written.__getitem__)
            if turn == _START:  # a line with nothing before or after it was never part of a chain
                parents = set(self._parents.values())
                abandoned = [prompt for prompt in abandoned if prompt in parents]
            undone.update(abandoned)
        for uuid, parent in self._parents.items():
            if parent in undone:
                undone.add(uuid)
        return frozenset(undone)

    def _add(self, link: _Link, is_prompt: bool) -> None:
        parent = link.parent_uuid or link.logical_parent_uuid or _START
        if not link.uuid or link.uuid in self._parents or link.is_sidechain:
            return
        is_loose_notice = parent == _START and link.type == "system" and bool(self._parents)
        if link.parent_uuid is msgspec.UNSET or is_loose_notice:
            parent = link.uuid  # there is no telling what it follows
        self._parents[link.uuid] = parent
        before = self._turns.get(parent, parent)
        is_turn = is_prompt or link.type == "assistant"
        self._turns[link.uuid] = link.uuid if is_turn else before
        if is_prompt:
            # Compaction can write a prompt again, with the time that it first had.
            self._prompts[before][link.timestamp] = link.uuid
            if len(self._prompts[before]) > 1:
                self._forks.add(before)

    def _last_written(self) -> dict[str, int]:
        """For each line, the place in the file of the last line in its branch."""
        places = {uuid: place for place, uuid in enumerate(self._parents)}
        for uuid, parent in reversed(self._parents.items()):
            if parent in places:
                places[parent] = max(places[parent], places[uuid])
        return places


def _links(line: bytes) -> Iterator[tuple[_Link, bool]]:
    """The line's links, each with whether it is a person's prompt."""
    try:
        link = _LINKS.decode(line)
    except (msgspec.DecodeError, ValueError, RecursionError):
        link = None
    if link and (link.type != "user" or b'"tool_use_id"' in line):
        yield link, False
        return
    for record in line_records(line, Damage()):
        yield _link_of(record), _is_prompt(record)


def _link_of(record: Record) -> _Link:
    return _Link(
        string(record, "type"),
        string(record, "uuid"),
        string(record, "parentUuid") if "parentUuid" in record else msgspec.UNSET,
        string(record, "logicalParentUuid"),
        record.get("isSidechain") is True,
        string(record, "timestamp"),
    )


def _is_prompt(record: Record) -> bool:
    if record.get("type") != "user" or record.get("isCompactSummary") or is_from_client(record):
        return False
    return bool(human_words(dig(record, "message", "content")))
