"""Everywhere that a session ran, and that the sessions it comes from ran.

A session is as private as the most private of these places. A subagent holds its parent's words, and a fork
holds those of its original.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from brain_sync.publish.placing import Placement, Placer
from brain_sync.publish.state import SeenChat
from brain_sync.publish.visits import places_that_count
from brain_sync.sources.base import Place


class Stay(NamedTuple):
    """One place that a session ran in."""

    folder: str
    uuids: tuple[str, ...]  # of that session, and of its parent
    placement: Placement | None

    @property
    def in_scope(self) -> bool:
        """Whether the job publishes this place."""
        return self.placement is not None and self.placement.in_scope


class Lineage:
    """Answers for the chats that it was given, by what the placer knows now."""

    def __init__(self, chats: Iterable[SeenChat], placer: Placer) -> None:
        self._placer = placer
        self._copies: dict[str, list[SeenChat]] = defaultdict(list)  # a client may keep a chat twice
        for chat in chats:
            self._copies[chat.uuid].append(chat)
        self._stays: dict[str, list[Stay]] = {}

    def family(self, chat: SeenChat) -> list[str]:
        """The ids of the session and of all that it comes from, its own first."""
        found = [chat.uuid]
        for uuid in found:
            for copy in self._copies.get(uuid, ()):
                found += [source for source in copy.sources if source not in found]
        return found

    def stays(self, chat: SeenChat) -> list[Stay]:
        """Where the session began, and then every other place."""
        start = self._stay(chat.start, chat.uuids)
        others = [stay for uuid in self.family(chat) for stay in self._stays_of(uuid)]
        return list(dict.fromkeys([start, *others]))

    def is_known(self, chat: SeenChat) -> bool:
        """False if a transcript that it comes from could not be read to its end, and may name more places."""
        sources = [self._copies[uuid] for uuid in self.family(chat)[1:] if uuid in self._copies]
        return all(any(copy.places is not None for copy in copies) for copies in sources)

    def _stays_of(self, uuid: str) -> list[Stay]:
        if uuid not in self._stays:
            stays = [stay for chat in self._copies.get(uuid, ()) for stay in self._in_transcript(chat)]
            # Some clients keep only the latest folder, and a parent's transcript may be deleted.
            named = {place.folder for chat in self._copies.get(uuid, ()) for place in chat.all_places}
            earlier = sorted(self._placer.folders.seen_in(uuid) - named)
            self._stays[uuid] = stays + [self._stay(Place(folder), (uuid,)) for folder in earlier]
        return self._stays[uuid]

    def _in_transcript(self, chat: SeenChat) -> list[Stay]:
        return [self._stay(place, chat.uuids) for place in places_that_count(chat, self._placer)]

    def _stay(self, place: Place, uuids: tuple[str, ...]) -> Stay:
        return Stay(place.folder, uuids, self._placer.place(place.folder, place.origin, *uuids))


def repositories_of(stays: Iterable[Stay]) -> list[str]:
    """Those that are in scope, each once and in the order of the stays."""
    names = (stay.placement.repository for stay in stays if stay.placement and stay.in_scope)
    return list(dict.fromkeys(names))
