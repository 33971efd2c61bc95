"""The sessions that a person keeps out of every sync."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from brain_sync.config import Config, editing_config
from brain_sync.publish.placing import is_inside
from brain_sync.publish.plan import Plan, with_descendants

EXCLUDED = "excluded by you, or a fork of one that is (`brain-sync exclude` lists them)"


class Lineage(NamedTuple):
    uuid: str
    cwd: str
    sources: tuple[str, ...]  # its parent and what it was forked from, whose text it shares


def excluded(sessions: list[Lineage], config: Config, also: Iterable[str] = ()) -> set[str]:
    """`also` holds more ids, or their starts."""
    prefixes = (*also, *config.excluded_sessions)
    in_excluded_folder = cache(lambda cwd: any(is_inside(cwd, folder) for folder in config.excluded_folders))
    uuids = {session.uuid for session in sessions if in_excluded_folder(session.cwd)}
    # A parent's file may be gone while its subagents' remain.
    uuids |= {uuid for s in sessions for uuid in (s.uuid, *s.sources) if uuid.lower().startswith(prefixes)}
    return with_descendants(uuids, [(s.uuid, source) for s in sessions for source in s.sources if source])


def leave_out_excluded(plan: Plan, config: Config) -> None:
    sessions = [
        Lineage(s.header.uuid, s.folder, (s.header.parent_uuid, s.header.forked_from)) for s in plan.sessions
    ]
    if uuids := excluded(sessions, config):
        plan.leave_out(uuids, EXCLUDED)


def keep_excluded(uuids: Iterable[str]) -> None:
    with editing_config() as config:
        config.excluded_sessions += sorted({uuid.lower() for uuid in uuids} - set(config.excluded_sessions))
