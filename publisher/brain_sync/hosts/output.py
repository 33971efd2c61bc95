"""Brain's text as a hook prints it: in the JSON that its agent reads, inside a tag that it cannot close."""

import json
import re
import sys
from typing import Literal

from brain_sync.format.text import printable
from brain_sync.hosts.events import Event

Tag = Literal["brain-briefing", "brain-hint"]

_LIMIT = 10_000  # Claude Code puts more characters than this in a file, and Codex cuts at as many bytes
_TAG = re.compile(r"<(?=[\s/]*+brain-(?:briefing|hint))", re.IGNORECASE)
_CUT = "\n[Cut short. Brain's tools have the rest.]"


def render(markdown: str, tag: Tag, event: Event, via: str, *, warning: str = "") -> str:
    """`warning` is for the person, in agents that can show one."""
    text = _TAG.sub("&lt;", printable(markdown).strip())
    ending = ""
    while True:
        output = _envelope(f"<{tag}>\n{text}{ending}\n</{tag}>", event, via, warning)
        if size_for(via, json.dumps(output, ensure_ascii=False)) < _LIMIT:
            return json.dumps(output, ensure_ascii=sys.platform == "win32")  # PowerShell garbles the rest
        text = text[: min(len(text) * 19 // 20, _LIMIT)]
        ending = _CUT


def size_for(via: str, text: str) -> int:
    """In characters as JavaScript counts them for Claude Code. For others, in bytes, which is stricter."""
    if via in ("claude-code", "plugin"):
        return len(text.encode("utf-16-le")) // 2
    return len(text.encode())


def _envelope(context: str, event: Event, via: str, warning: str) -> dict[str, object]:
    if via == "cursor" or event.is_from_cursor:
        return {"additional_context": context}
    if via == "copilot":
        return {"additionalContext": context}
    specific = {"hookEventName": event.name or "SessionStart", "additionalContext": context}
    output: dict[str, object] = {"hookSpecificOutput": specific}
    if warning:
        output["systemMessage"] = printable(warning[:500])
    return output
