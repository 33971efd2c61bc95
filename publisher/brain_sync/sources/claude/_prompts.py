"""Telling a person's words from the rest of what Claude Code files under the user's role."""

from brain_sync.sources._markup import BRIEFING, Tags, inside
from brain_sync.sources._render import block_text, placeholder
from brain_sync.sources._values import Record, blocks, string

# These can share a string with a real prompt.
_ADDED = Tags(
    "system-reminder",
    "ide_opened_file",
    "ide_selection",
    "ide_diagnostics",
    "session-start-hook",
    "user-prompt-submit-hook",
    BRIEFING,
)
# A text that opens with one of these is the client's to its end.
_NOTICES = Tags(
    "local-command-(?:stdout|stderr|caveat)",
    "bash-(?:stdout|stderr)",
    "task-notification",
    "teammate-message",
)
_NOTICE_OPENINGS = ("[Request interrupted by user", "Stop hook feedback:", "Caveat: The messages below")
# Ordinary XML has these too, so they count only when they are the whole text.
_WAKE_UPS = Tags("tick", "goal")
_COMMAND = Tags("command-(?:name|message|args)")


def is_from_client(record: Record) -> bool:
    """Whether a user record's own flags say that no person wrote it."""
    return bool(
        record.get("isMeta")
        or record.get("promptSource") == "system"
        or string(record, "origin", "kind") not in ("", "human")
    )


def human_words(content: object) -> str:
    """What a person typed or attached, or nothing if the client wrote it all."""
    if isinstance(content, str):
        return _typed(content)
    parts = blocks(content)
    words = [_typed(block_text(part)) for part in parts]
    return "\n".join(filter(None, [*words, *map(placeholder, parts)]))


def without_reminders(result: str) -> str:
    """Drop the reminders appended to a tool's output. One in the middle is part of that output."""
    end = len(result.rstrip())
    while result.endswith("</system-reminder>", 0, end):
        start = result.rfind("<system-reminder>", 0, end)
        if start < 0:
            break
        end = start
        while end and result[end - 1].isspace():
            end -= 1
    return result[:end]


def _typed(text: str) -> str:
    if "<" not in text:  # as in most prompts
        return "" if text.isspace() or text.lstrip().startswith(_NOTICE_OPENINGS) else text
    text = _ADDED.removed(text)
    if _NOTICES.open(text) or _ADDED.open(text) or text.lstrip().startswith(_NOTICE_OPENINGS):
        return ""
    if _COMMAND.open(text):
        name = inside("command-name", text) or inside("command-message", text)
        return f"/{name.removeprefix('/')} {inside('command-args', text)}".strip()
    if text.startswith("<bash-input>"):
        return f"!{inside('bash-input', text)}"
    return text if _WAKE_UPS.removed(text).strip() else ""
