"""The text that an app which drives an agent puts round a person's prompt."""

import re

from brain_sync.format.patterns import deferred

_OPENING_TAG = deferred(r"<([A-Za-z][\w:-]{0,60})(?:\s[^<>]{0,1000})?>")
_CLOSING_TAG = deferred(r"</([A-Za-z][\w:-]{0,60})>\Z")
# People paste markup and write tags too, so a block is an app's only if its name or its voice says so.
_APP_WORD = deferred(
    r"(?:^|[_:-])(?:system|instructions?|context|reminders?|notifications?|notice|environment|env|workspace"
    r"|worktree|ide|editor|browser|hooks?|metadata|memory|memories|rules|guidelines|attachments?|attached"
    r"|session|mode|preamble|injected|agent|skills?|runtime|harness|scheduled|delegation)(?:$|[_:-])"
)
_APP_VOICE = deferred(r"\A\s{0,20}You(?: are|'re| run| have| must)\b|\b[Tt]he user\b")
_APP_NAMES = ("system", "heartbeat")
_OWN_WORDS = deferred(r"pasted|^user[_-](?:query|message|request|prompt|input)$")
_REQUEST = deferred(r"^## My request(?: for Codex)?:", re.MULTILINE)  # after all that Codex Desktop adds
_MAX_BLOCKS = 20
_VOICE_CHARS = 2000  # of a block, in which its voice must show


def split_wrapper(prompt: str) -> tuple[str, str]:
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
