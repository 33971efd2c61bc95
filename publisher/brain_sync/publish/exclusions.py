"""The sessions that a person keeps out of every sync."""

from collections.abc import Collection, Iterable
from functools import cache
from typing import NamedTuple

from brain_sync.config import Config, editing_config
from brain_sync.publish.checkouts import is_inside
from brain_sync.publish.plan import Plan, with_descendants

EXCLUDED = "excluded by you, or a fork of one that is (`brain-sync exclude` lists them)"


class Descent(NamedTuple):
    """What decides whether a session is excluded."""

    uuid: str
    folders: Collection[str]  # all that it ran in
    sources: Collection[str]  # its parent and what it was forked from, whose text it shares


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
    sessions = [
        Descent(
            session.header.uuid, [session.folder], [session.header.parent_uuid, session.header.forked_from]
        )
        for session in plan.sessions
    ]
    if uuids := excluded(sessions, config):
        plan.leave_out(uuids, EXCLUDED)


def keep_excluded(uuids: Iterable[str]) -> None:
    with editing_config() as config:
        config.excluded_sessions += sorted({uuid.lower() for uuid in uuids} - set(config.excluded_sessions))
