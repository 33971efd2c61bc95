"""What the start of a rollout says about its thread."""

import re
from dataclasses import dataclass

from brain_sync.sources._json import unpacked
from brain_sync.sources._markup import inside
from brain_sync.sources._paths import is_absolute
from brain_sync.sources._render import message_text
from brain_sync.sources._values import Record, dig, integer, mapping, moment, string
from brain_sync.sources.base import Damage
from brain_sync.sources.codex._rollouts import Line, Rollout

_USERINFO = re.compile(r"(?<=://)[^/]{0,2000}@")
_OLD_CWD = re.compile(r"Current working directory: (.{1,4096})")


@dataclass(frozen=True, slots=True)
class Base:
    """The start of another rollout, which stands before this one's own lines."""

    rollout_id: str
    end_ordinal: int | None
    end_offset: int | None

    def holds(self, line: Line) -> bool:
        if line.ordinal is not None and self.end_ordinal is not None:
            return line.ordinal < self.end_ordinal
        return self.end_offset is None or line.offset < self.end_offset


@dataclass(frozen=True, slots=True)
class Header:
    thread_id: str
    started_at: int | None
    cwd: str
    origin: str
    branch: str
    model: str
    is_subagent: bool
    is_housekeeping: bool
    parent: str
    forked_from: str
    base: Base | None
    first_own_ordinal: int | None
    copies_parent: bool
    task: str  # the name that its parent gave a subagent


def read_header(rollout: Rollout) -> Header:
    damage = Damage()
    lines = rollout.lines(damage)
    first = next(lines, None)
    meta = first.payload if first and first.kind == "session_meta" else {}
    if damage and string(meta, "id") != rollout.thread_id:
        meta = {}  # its own was damaged, and this is the copy of its parent's
    second = next(lines, None)
    source = mapping(meta, "source")
    is_subagent = "subagent" in source or meta.get("thread_source") == "subagent"
    is_reviewer = "guardian" in (source.get("subagent"), dig(source, "subagent", "other"))
    return Header(
        thread_id=string(meta, "id") or rollout.thread_id,
        started_at=moment(meta.get("timestamp")),
        cwd=string(meta, "cwd"),
        origin=origin_of(meta),
        branch=string(meta, "git", "branch"),
        model=string(meta, "model"),
        is_subagent=is_subagent,
        is_housekeeping=is_reviewer or "internal" in source,
        parent=_parent(meta) if is_subagent else "",
        forked_from=string(meta, "forked_from_id"),
        base=_base(mapping(meta, "history_base")),
        first_own_ordinal=integer(meta, "subagent_history_start_ordinal"),
        copies_parent=second is not None and second.kind == "session_meta",
        task=_task(string(meta, "agent_path") or string(source, "subagent", "thread_spawn", "agent_path")),
    )


def origin_of(meta: Record) -> str:
    """The Git remote in a `session_meta`, without any credentials."""
    return _USERINFO.sub("", string(meta, "git", "repository_url"))


def find_cwd(rollout: Rollout) -> str:
    """The folder of a thread whose header names none: from its context, else from its first command."""
    workdir = ""
    for line in rollout.lines(Damage()):
        if cwd := _stated_cwd(line):
            return cwd
        if not is_absolute(workdir):
            arguments = unpacked(line.payload.get("arguments"))
            workdir = string(arguments, "workdir") or string(line.payload, "action", "working_directory")
    return workdir if is_absolute(workdir) else ""


def _stated_cwd(line: Line) -> str:
    if line.kind == "turn_context":
        return string(line.payload, "cwd")
    if line.payload.get("role") != "user":
        return ""
    context = inside("environment_context", message_text(line.payload.get("content")))
    old = _OLD_CWD.search(context)
    return inside("cwd", context) or (old[1].strip() if old else "")


def _parent(meta: Record) -> str:
    named = (
        string(meta, "source", "subagent", "thread_spawn", "parent_thread_id"),
        string(meta, "parent_thread_id"),
        string(meta, "forked_from_id"),
        string(meta, "session_id"),  # the root of its family
    )
    return next((thread for thread in named if thread and thread != meta.get("id")), "")


def _task(agent_path: str) -> str:
    return agent_path.rpartition("/")[2].replace("_", " ")


def _base(pointer: Record) -> Base | None:
    rollout_id = string(pointer, "thread_id")  # despite its name
    ends = integer(pointer, "end_ordinal_exclusive"), integer(pointer, "end_byte_offset")
    return Base(rollout_id, *ends) if rollout_id else None
