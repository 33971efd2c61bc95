"""The sessions that a person keeps out of every sync."""

from collections.abc import Collection, Iterable
from functools import cache
from typing import NamedTuple

from brain_sync.config import Config, editing_config
from brain_sync.publish import state
from brain_sync.publish.checkouts import is_inside
from brain_sync.publish.plan import Plan, with_descendants
from brain_sync.publish.state import SeenChat

EXCLUDED = "excluded by you, or a fork of one that is (`brain-sync exclude` lists them)"


class Copies:
    """Which sessions begin with the very same turn, as a fork that names no original does.

    Nothing shows which of them came first, so excluding one excludes all.
    """

    def __init__(self, chats: Iterable[SeenChat]) -> None:
        self._remembered = state.OPENINGS.load()
        self._by_opening = {opening: set(uuids) for opening, uuids in self._remembered.items()}
        for chat in chats:
            if chat.opening:
                self._by_opening.setdefault(chat.opening, set()).add(chat.uuid)

    def of(self, chat: SeenChat) -> set[str]:
        """The ids of the others."""
        return self._by_opening.get(chat.opening, set()) - {chat.uuid}

    def remember(self, excluded_uuids: set[str]) -> None:
        """Keep the openings of these sessions, since a fork outlives its original's transcript."""
        groups = self._by_opening.items()
        kept = self._remembered | {
            opening: sorted(uuids) for opening, uuids in groups if uuids & excluded_uuids
        }
        if kept != self._remembered:
            state.OPENINGS.save(kept)


class Descent(NamedTuple):
    """What decides whether a session is excluded."""

    uuid: str
    folders: Collection[str]  # all that it ran in
    sources: Collection[str]  # its parent, what it was forked from and its copies, whose text it shares


def excluded(sessions: list[Descent], config: Config, also: Iterable[str] = ()) -> set[str]:
    """The ids of those that are excluded. `also` holds more ids to exclude, or their starts."""
    prefixes = (*also, *config.excluded_sessions)

    @cache
    def is_excluded(folder: str) -> bool:
        return any(is_inside(folder, excluded_folder) for excluded_folder in config.excluded_folders)

    uuids = set()
    links = []
    for session in sessions:
        if any(map(is_excluded, session.folders)):
            uuids.add(session.uuid)
        # A parent's file may be gone while its subagents' remain.
        uuids.update(uuid for uuid in (session.uuid, *session.sources) if uuid.lower().startswith(prefixes))
        links += [(session.uuid, source) for source in session.sources if source]
    return with_descendants(uuids, links)


def leave_out_excluded(plan: Plan, config: Config) -> None:
    """Drop from a plan what has been excluded since it was made."""
    sessions = []
    for session in plan.sessions:
        header = session.header
        sources = [header.parent_uuid, header.forked_from, *session.copies]
        sessions.append(Descent(header.uuid, [session.folder], sources))
    if uuids := excluded(sessions, config):
        plan.leave_out(uuids, EXCLUDED)


def keep_excluded(uuids: Iterable[str]) -> None:
    with editing_config() as config:
        config.excluded_sessions += sorted({uuid.lower() for uuid in uuids} - set(config.excluded_sessions))
