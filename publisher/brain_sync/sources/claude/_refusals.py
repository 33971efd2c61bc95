"""Claude Code flags a call that failed and one that was refused alike. Only the wording tells them apart."""

import re
from typing import NamedTuple

from brain_sync.format.sessions import Status

_REFUSAL = re.compile(
    r"(?:<tool_use_error>|Error: )?(?:The user doesn't want to|\[Request interrupted by user"
    r"|(?:The )?[Uu]ser (?:rejected|denied|declined|refused|cancell?ed|chose to stay in plan mode)"
    r"|Claude requested permissions to|Permission (?:to use|for this) |PreToolUse:|Hook PreToolUse:"
    r"|This (?:Bash )?command [^\n]{0,100}requires? approval|[^\n]{0,300} was blocked\. For security)"
)
_REASON = re.compile(r"(?:reason for the rejection|the user said):")
_ADVICE = "Note: The user's next message may contain a correction"

# Version 2.0's editor extension sends the person's reason as the whole error, with nothing to mark it.
_ASKS_FIRST = ("Bash", "Edit", "MultiEdit", "Write", "ExitPlanMode")
_SPOKEN = re.compile(r"\bI\b|(?i:\b(?:please|wait|we|let's|don't|instead)\b|^no\b)")
_PRINTED = re.compile(r"(?i)^(?:<|exit code|\S{1,100}: )|error|fail|denied|not found|hook")
_MAX_SPOKEN_LINES = 3
_MAX_SPOKEN_CHARS = 2000


class Outcome(NamedTuple):
    status: Status
    text: str
    said: str = ""  # the reason that a person gave


def outcome(error: str, tool: str, version: str) -> Outcome:
    reason = None if error.startswith("Exit code") else _REASON.search(error, 0, 600)
    if reason:
        return Outcome("refused", error[: reason.end()], error[reason.end() :].partition(_ADVICE)[0].strip())
    if _REFUSAL.match(error):
        return Outcome("refused", error)
    if version.startswith("2.0.") and tool in _ASKS_FIRST and _is_spoken(error):
        return Outcome("refused", "The user refused.", error)
    return Outcome("failed", error)


def _is_spoken(text: str) -> bool:
    is_short = len(text) <= _MAX_SPOKEN_CHARS and text.count("\n") < _MAX_SPOKEN_LINES
    return is_short and bool(_SPOKEN.search(text)) and not _PRINTED.search(text)
