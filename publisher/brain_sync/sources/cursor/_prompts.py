"""The wrappers that Cursor puts round a prompt before the model sees it."""

import re
from datetime import UTC, datetime

from brain_sync.format.times import HOUR, MINUTE, from_datetime
from brain_sync.sources._markup import BRIEFING, Tags, inside
from brain_sync.sources._values import moment

_REMINDERS = Tags("system_reminder", BRIEFING)
_CONTEXT = Tags(
    *("timestamp", "user_info", "rules", "git_status", "attached_files", "code_selection", "system_reminder"),
    *("agent_transcripts", "agent_skills", "project_layout", "additional_data", "image_files"),
    *("open_and_recently_viewed_files", "cursor_commands", "hooks_context", "system_notification", BRIEFING),
)
_OPEN = "<user_query>"
_CLOSE = "</user_query>"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_TIME = re.compile(
    r"(?P<month>[a-z]{3})[a-z]{0,6}\.? (?P<day>\d\d?), (?P<year>\d{4}),? (?:at )?(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::\d\d)?\s*(?P<half>[ap]m)?\s*(?:\((?:utc|gmt)(?:(?P<sign>[+-])(?P<h>\d\d?)(?::(?P<m>\d\d))?)?\))?"
)


def human_words(text: str) -> str:
    # Attached files can quote the query's tag, and a person can paste context tags into the query.
    start = _CONTEXT.find_outside(_OPEN, text)
    if start < 0:
        return "" if text.lstrip().startswith("<user_info>") else _CONTEXT.removed(text).strip()
    query = text[start + len(_OPEN) :]
    return _REMINDERS.removed(query.rpartition(_CLOSE)[0] if _CLOSE in query else query).strip()


def sent_at(text: str) -> int | None:
    """The time in a prompt's `<timestamp>`, if it names its year. `strptime` would follow the locale."""
    stamp = inside("timestamp", text)[:100]
    found = _TIME.search(stamp.lower())
    if not found:
        return moment(stamp)
    hour = int(found["hour"])
    if found["half"]:
        hour = hour % 12 + (12 if found["half"] == "pm" else 0)
    try:
        month = _MONTHS.index(found["month"]) + 1
        local = datetime(int(found["year"]), month, int(found["day"]), hour, int(found["minute"]), tzinfo=UTC)
    except ValueError:
        return None
    offset = int(found["h"] or 0) * HOUR + int(found["m"] or 0) * MINUTE
    return moment(from_datetime(local) + (offset if found["sign"] == "-" else -offset))
