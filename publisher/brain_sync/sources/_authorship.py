"""Telling who wrote what stands in a prompt, by rules that hold for every agent.

Apps that drive an agent add text of their own to a prompt, and clients send notices as prompts.
An entry keeps its identity when it is corrected here, since it may have been stored before.
"""

import re
from collections.abc import Iterable, Iterator

from brain_sync.format.sessions import Role, entry_key
from brain_sync.format.wrappers import split_wrapper
from brain_sync.sources._json import decode
from brain_sync.sources.base import Entry, Touch

_NOTICE = re.compile(
    r"The user (?:wants to clarify these questions|has indicated they have provided enough answers)"
    r"|Tool loaded\.\Z|Unknown (?:skill|slash command): \S{1,100}\Z|Another Claude session sent a message"
    r"|Operation stopped by hook\b"
    r"|[^\n]{0,100} while you were working[^\n]{0,80} Please continue from where you left off\.?\Z"
)
_TASK_KEYS = frozenset({"task_id", "task_type", "taskId", "taskType", "tool_use_id", "description"})
_MAX_TASK_CHARS = 10_000


def attributed(events: Iterable[Entry | Touch]) -> Iterator[Entry | Touch]:
    """The events, with only a person's words left in the role `user`."""
    seen: set[str] = set()
    for event in events:
        if not isinstance(event, Entry) or event.role is not Role.USER or event.command:
            yield event
            continue
        added, words = split_wrapper(event.text)
        if not words or _NOTICE.match(words) or _is_task(words):
            event.recast(Role.SYSTEM)
        elif added:
            event.text = words
            if added not in seen:  # an app may send the same block with every prompt
                seen.add(added)
                yield Entry(Role.SYSTEM, added, event.at, f"wrapper:{entry_key(added):x}")
        yield event


def _is_task(text: str) -> bool:
    """Claude Code queues a background task as JSON, in the same line as typed prompts."""
    task = decode(text) if text.startswith("{") and len(text) < _MAX_TASK_CHARS else None
    return isinstance(task, dict) and len(_TASK_KEYS.intersection(task)) > 1
