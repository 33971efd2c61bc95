"""Telling who wrote what stands in a prompt, by rules that hold for every agent.

Apps that drive an agent add text of their own to a prompt, and clients send notices as prompts.
An entry keeps its identity when it is corrected here, since it may have been stored before.
"""

import re
from collections.abc import Iterable, Iterator

from brain_sync.format.sessions import Role, entry_key
from brain_sync.sources._json import decode
from brain_sync.sources.base import Entry, Touch

_OPENING_TAG = re.compile(r"<([A-Za-z][\w:-]{0,60})(?:\s[^<>]{0,1000})?>")
_CLOSING_TAG = re.compile(r"</([A-Za-z][\w:-]{0,60})>\Z")
# People paste markup and write tags too, so a block is an app's only if its name or its voice says so.
_APP_WORD = re.compile(
    r"(?:^|[_:-])(?:system|instructions?|context|reminders?|notifications?|notice|environment|env|workspace"
    r"|worktree|ide|editor|browser|hooks?|metadata|memory|memories|rules|guidelines|attachments?|attached"
    r"|session|mode|preamble|injected|agent|skills?|runtime|harness|scheduled|delegation)(?:$|[_:-])"
)
_APP_VOICE = re.compile(r"\A\s{0,20}You(?: are|'re| run| have| must)\b|\b[Tt]he user\b")
_APP_NAMES = ("system", "heartbeat")
_OWN_WORDS = re.compile(r"pasted|^user[_-](?:query|message|request|prompt|input)$")
_REQUEST = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)  # after all that Codex Desktop adds
_MAX_BLOCKS = 20
_VOICE_CHARS = 2000  # of a block, in which its voice must show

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
        added, words = _split_wrapper(event.text)
        if not words or _NOTICE.match(words) or _is_task(words):
            event.recast(Role.SYSTEM)
        elif added:
            event.text = words
            if added not in seen:  # an app may send the same block with every prompt
                seen.add(added)
                yield Entry(Role.SYSTEM, added, event.at, f"wrapper:{entry_key(added):x}")
        yield event


def _split_wrapper(prompt: str) -> tuple[str, str]:
    """The blocks that an app put before or after a prompt, and the words between them."""
    before: list[str] = []
    after: list[str] = []
    words = prompt.strip()
    request = _REQUEST.search(words)
    if request and words.startswith(("# ", "<")):
        before.append(words[: request.start()].rstrip())
        words = words[request.end() :].lstrip()
    for _ in range(_MAX_BLOCKS):
        end = _block_end(words)
        start = _last_block_start(words)
        if end:
            before.append(words[:end])
            words = words[end:].lstrip()
        elif start and start + _block_end(words[start:]) == len(words):
            after.insert(0, words[start:])
            words = words[:start].rstrip()
        else:
            break
    return "\n".join(before + after), words


def _block_end(text: str) -> int:
    """Where an app's block that opens the text ends, or 0."""
    tag = _OPENING_TAG.match(text)
    if not tag:
        return 0
    closing = f"</{tag[1]}>"
    end = text.find(closing, tag.end())
    if end < 0 or not _is_apps_block(tag[1].lower(), text[tag.end() : end]):
        return 0
    return end + len(closing)


def _is_apps_block(name: str, body: str) -> bool:
    if name in _APP_NAMES:
        return True
    is_compound = "_" in name or "-" in name
    if not is_compound or _OWN_WORDS.search(name):
        return False
    return bool(_APP_WORD.search(name) or _APP_VOICE.search(body[:_VOICE_CHARS]))


def _last_block_start(text: str) -> int:
    closing = _CLOSING_TAG.search(text, max(0, len(text) - 70))
    return text.rfind(f"\n<{closing[1]}") + 1 if closing else 0


def _is_task(text: str) -> bool:
    """Claude Code queues a background task as JSON, in the same line as typed prompts."""
    task = decode(text) if text.startswith("{") and len(text) < _MAX_TASK_CHARS else None
    return isinstance(task, dict) and len(_TASK_KEYS.intersection(task)) > 1
