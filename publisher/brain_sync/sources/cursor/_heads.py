"""What the editor notes about its chats outside them: above all, which workspace each belongs to."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from brain_sync.sources._json import decode
from brain_sync.sources._locations import location
from brain_sync.sources._sqlite import reading, text
from brain_sync.sources._values import Record, mapping, mappings, string
from brain_sync.sources.cursor._state import ITEMS, State
from brain_sync.sources.cursor._workspaces import Workspace


class Head(NamedTuple):
    location: str = ""
    workspace_id: str = ""
    parent: str = ""
    is_subagent: bool = False
    archived: bool = False


def heads(path: Path, version: str, spaces: dict[str, Workspace]) -> dict[str, Head]:
    """By chat. The place for this changed several times, and one machine has a mixture: the newest wins."""
    found = {chat: Head(space.location) for space in spaces.values() for chat in space.shown}
    found |= {chat: Head(space.location) for space in spaces.values() for chat in space.listed}
    for chat, head in _global_heads(path, version):
        by_id = spaces[head.workspace_id].location if head.workspace_id in spaces else ""
        found[chat] = head._replace(location=head.location or by_id or found.get(chat, head).location)
    return found


def head_of(value: Record) -> Head:
    """From a header, or from a chat's own record, which has the same fields."""
    workspace = mapping(value, "workspaceIdentifier")
    return Head(
        string(value, "gitWorktree", "worktreePath")
        or location(workspace.get("uri") or workspace.get("configPath")),
        string(workspace, "id"),
        string(value, "subagentInfo", "parentComposerId"),
        bool(value.get("subagentInfo") or value.get("isBestOfNSubcomposer")),
        bool(value.get("isArchived")),
    )


@lru_cache(maxsize=4)
def _global_heads(path: Path, _version: str) -> list[tuple[str, Head]]:
    with reading(path) as database:
        state = State(database)
        listed = mappings(state.record("composer.composerHeaders", ITEMS), "allComposers")
        found = [(string(value, "composerId"), head_of(value)) for value in listed]
        if "composerHeaders" in state.tables:
            rows = database.execute("SELECT * FROM composerHeaders")
            names = [column[0] for column in rows.description]
            found += [_from_row(dict(zip(names, row, strict=True))) for row in rows]
    return found


def _from_row(row: Record) -> tuple[str, Head]:
    head = head_of(mapping(decode(row.get("value"))))
    return text(row.get("composerId")), head._replace(
        workspace_id=head.workspace_id or text(row.get("workspaceId")),
        is_subagent=head.is_subagent or bool(row.get("isSubagent")),
        archived=head.archived or bool(row.get("isArchived")),
    )
